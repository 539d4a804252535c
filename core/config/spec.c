/* Compares, hashes and describes jobs. */

#include "config/spec.h"

#include "config/keys.h"
#include "lib/base/digest.h"
#include "lib/base/quantity.h"
#include "model/trigger.h"

bool job_list_equal(const JobList *a, const JobList *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        if (!g_str_equal(a->items[i]->name, b->items[i]->name))
            return false;
    }
    return a->count == b->count;
}

static bool equal_triggers(const Triggers *a, const Triggers *b)
{
    for (unsigned i = 0; i < a->count; i++) {
        const Trigger *mine = &a->items[i], *theirs = triggers_find(b, mine->kind);

        if (!theirs || !mine->kind->equal(mine, theirs))
            return false;
    }
    return a->count == b->count;
}

static bool equal_values(const RotaSetting *a, const RotaSetting *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        const RotaText *x = &a->items[i], *y = &b->items[i];

        if (x->source != y->source || g_strcmp0(x->key, y->key) != 0 ||
            !g_str_equal(x->text, y->text))
            return false;
    }
    return a->count == b->count;
}

static bool has_setting(const RotaSettings *settings, const RotaSetting *wanted)
{
    for (size_t i = 0; i < settings->count; i++) {
        if (g_str_equal(settings->items[i].option->name, wanted->option->name))
            return equal_values(&settings->items[i], wanted);
    }
    return false;
}

static bool equal_settings(const RotaSettings *a, const RotaSettings *b)
{
    for (size_t i = 0; i < a->count; i++) {
        if (!has_setting(b, &a->items[i]))
            return false;
    }
    return a->count == b->count;
}

bool job_spec_equal(const JobSpec *a, const JobSpec *b)
{
    return g_str_equal(a->name, b->name) && g_str_equal(a->dir, b->dir) &&
           keys_equal(job_keys, a, b) && equal_triggers(&a->when, &b->when) &&
           equal_settings(&a->settings, &b->settings);
}

/* Here and below, the parts are summed so that their order does not matter. */
uint64_t triggers_format_1_digest(const Triggers *when)
{
    ScheduleList schedules = triggers_schedules(when);
    uint64_t sum = 0;

    for (size_t i = 0; i < schedules.count; i++)
        sum += rota_digest_number(ROTA_DIGEST_START, rota_schedule_digest(schedules.items[i]));
    return rota_digest_number(ROTA_DIGEST_START, sum);
}

uint64_t triggers_schedule_digest(const Triggers *when)
{
    ScheduleList schedules = triggers_schedules(when);
    uint64_t digest = triggers_format_1_digest(when);

    for (size_t i = 0; i < schedules.count; i++) {
        if (rota_schedule_zone(schedules.items[i]) == when->zone)
            return digest + rota_zone_nameless_digest(when->zone);
    }
    return digest;
}

uint64_t job_spec_schedule_digest(const JobSpec *job)
{
    return triggers_schedule_digest(&job->when);
}

static uint64_t digest_setting(const RotaSetting *setting)
{
    uint64_t name = rota_digest_text(ROTA_DIGEST_START, setting->option->name);
    uint64_t sum = 0;

    for (size_t i = 0; i < setting->count && !setting->option->secret; i++) {
        const RotaText *item = &setting->items[i];
        uint64_t slot = item->key ? rota_digest_text(name, item->key) : rota_digest_number(name, i);

        /* The hash's last bytes stir it little, and sums of such hashes would collide. */
        if (item->source == ROTA_TEXT_LITERAL)
            sum += rota_digest_number(ROTA_DIGEST_START, rota_digest_text(slot, item->text));
    }
    return sum;
}

uint64_t job_spec_work_digest(const JobSpec *job)
{
    uint64_t digest = rota_digest_text(ROTA_DIGEST_START, job->plugin->name);
    uint64_t sum = 0;

    for (size_t i = 0; i < job->settings.count; i++)
        sum += digest_setting(&job->settings.items[i]);
    return rota_digest_number(rota_digest_number(digest, job->plugin->checkpoint_version), sum);
}

const RotaZone *job_spec_zone_at(const JobSpec *job, RotaInstant slot)
{
    ScheduleList schedules = triggers_schedules(&job->when);

    for (size_t i = 0; i < schedules.count; i++) {
        const RotaZone *zone = rota_schedule_zone(schedules.items[i]);

        if (zone && zone != job->when.zone &&
            rota_schedule_next(schedules.items[i], slot - 1) == slot)
            return zone;
    }
    return job->when.zone;
}

/* Describes either the triggers that jitter delays, or the others. */
static void describe_triggers(const Triggers *when, bool with_jitter, GString *words)
{
    for (const TriggerKind *const *kind = trigger_kinds; *kind; kind++) {
        const Trigger *trigger = triggers_find(when, *kind);

        if (trigger && (*kind)->takes_jitter == with_jitter)
            (*kind)->describe(trigger, when, words->len ? g_string_append(words, "; ") : words);
    }
}

char *job_spec_describe(const JobSpec *job)
{
    const Triggers *when = &job->when;
    GString *words = g_string_new(when->count ? NULL : "when asked for");

    describe_triggers(when, true, words);
    if (when->count && words->len && when->jitter)
        g_string_append_printf(words, ", up to %s late", rota_duration_format(when->jitter).text);
    describe_triggers(when, false, words);
    return g_string_free(words, FALSE);
}
