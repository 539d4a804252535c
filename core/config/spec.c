/* Compares, hashes and describes jobs. */

#include "config/spec.h"

#include "lib/base/digest.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/calendar/words.h"

static bool equal_lists(JobList a, JobList b)
{
    for (size_t i = 0; a.count == b.count && i < a.count; i++) {
        if (!g_str_equal(a.items[i]->name, b.items[i]->name))
            return false;
    }
    return a.count == b.count;
}

static bool equal_schedules(const RotaSchedule *a, const RotaSchedule *b)
{
    return rota_schedule_digest(a) == rota_schedule_digest(b) &&
           (!rota_schedule_zone(a) ||
            rota_zone_equal(rota_schedule_zone(a), rota_schedule_zone(b)));
}

static bool equal_triggers(const Triggers *a, const Triggers *b)
{
    if (a->schedule_count != b->schedule_count)
        return false;
    for (size_t i = 0; i < a->schedule_count; i++) {
        if (!equal_schedules(a->schedules[i], b->schedules[i]))
            return false;
    }
    return a->every == b->every && a->at_startup == b->at_startup && a->at_boot == b->at_boot &&
           equal_lists(a->after, b->after) && a->delay == b->delay && a->jitter == b->jitter &&
           g_str_equal(rota_zone_name(a->zone), rota_zone_name(b->zone)) &&
           a->enabled == b->enabled;
}

static bool equal_placements(const Placement *a, const Placement *b)
{
    for (size_t i = 0; a->label_count == b->label_count && i < a->label_count; i++) {
        if (!g_str_equal(a->labels[i], b->labels[i]))
            return false;
    }
    return a->label_count == b->label_count && a->all == b->all;
}

static bool equal_policies(const Policy *a, const Policy *b)
{
    return a->priority == b->priority && a->mode == b->mode && a->timeout == b->timeout &&
           a->grace == b->grace && a->overlap == b->overlap &&
           g_strcmp0(a->pool ? a->pool->name : NULL, b->pool ? b->pool->name : NULL) == 0 &&
           a->retry.attempts == b->retry.attempts && a->retry.delay == b->retry.delay &&
           a->retry.backoff == b->retry.backoff && a->retry.max_delay == b->retry.max_delay &&
           a->catch_up == b->catch_up && equal_lists(a->on_failure, b->on_failure) &&
           a->notify == b->notify && equal_placements(&a->nodes, &b->nodes);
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

static bool equal_work(const JobSpec *a, const JobSpec *b)
{
    if (a->plugin->image != b->plugin->image || !g_str_equal(a->plugin->path, b->plugin->path))
        return false;
    for (size_t i = 0; i < a->settings.count; i++) {
        if (!has_setting(&b->settings, &a->settings.items[i]))
            return false;
    }
    return a->settings.count == b->settings.count;
}

bool job_spec_equal(const JobSpec *a, const JobSpec *b)
{
    return g_str_equal(a->name, b->name) && g_strcmp0(a->description, b->description) == 0 &&
           g_str_equal(a->dir, b->dir) && equal_triggers(&a->when, &b->when) &&
           equal_policies(&a->policy, &b->policy) && equal_work(a, b);
}

/* Here and below, a sum is what makes the order of the parts not matter. */
uint64_t triggers_format_1_digest(const Triggers *when)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < when->schedule_count; i++)
        sum += rota_digest_number(ROTA_DIGEST_START, rota_schedule_digest(when->schedules[i]));
    return rota_digest_number(ROTA_DIGEST_START, sum);
}

uint64_t triggers_schedule_digest(const Triggers *when)
{
    uint64_t digest = triggers_format_1_digest(when);

    for (size_t i = 0; i < when->schedule_count; i++) {
        if (rota_schedule_zone(when->schedules[i]) == when->zone)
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

RotaInstant job_spec_next_slot(const JobSpec *job, RotaInstant start, RotaInstant after)
{
    const Triggers *when = &job->when;
    RotaInstant next = ROTA_NEVER;

    if (!when->enabled)
        return next;
    for (size_t i = 0; i < when->schedule_count; i++) {
        RotaInstant slot = rota_schedule_next(when->schedules[i], MAX(start, after));
        next = MIN(next, slot);
    }
    if (when->every) {
        RotaInstant slot = rota_time_add(start, when->delay >= 0 ? when->delay : when->every);

        if (slot <= after)
            slot = rota_time_add(after, when->every - (after - slot) % when->every);
        next = MIN(next, slot);
    }

    RotaInstant first = rota_time_add(start, MAX(when->delay, 0));
    return (when->at_startup || when->at_boot) && first > after ? MIN(next, first) : next;
}

const RotaZone *job_spec_zone_at(const JobSpec *job, RotaInstant slot)
{
    for (size_t i = 0; i < job->when.schedule_count; i++) {
        const RotaSchedule *schedule = job->when.schedules[i];
        const RotaZone *zone = rota_schedule_zone(schedule);

        if (zone && zone != job->when.zone && rota_schedule_next(schedule, slot - 1) == slot)
            return zone;
    }
    return job->when.zone;
}

/* Begins the next part of a description. */
static GString *and_then(GString *words)
{
    return words->len ? g_string_append(words, "; ") : words;
}

static void describe_first_runs(const Triggers *when, GString *words)
{
    RotaDurationText delay = rota_duration_format(MAX(when->delay, 0));

    if (when->every)
        g_string_append_printf(and_then(words), "every %s", rota_duration_format(when->every).text);
    if (when->every && when->delay >= 0)
        g_string_append_printf(words, ", first after %s", delay.text);
    if (!when->at_startup && !when->at_boot)
        return;

    const char *event = !when->at_boot ? "startup" : when->at_startup ? "startup and boot" : "boot";
    if (when->delay > 0)
        g_string_append_printf(and_then(words), "%s after %s", delay.text, event);
    else
        g_string_append_printf(and_then(words), "at %s", event);
}

char *job_spec_describe(const JobSpec *job)
{
    const Triggers *when = &job->when;
    GString *words = g_string_new(NULL);

    for (size_t i = 0; i < when->schedule_count; i++) {
        g_autofree char *phrase = rota_schedule_describe(when->schedules[i]);
        g_string_append(and_then(words), phrase);
    }
    describe_first_runs(when, words);
    if (words->len && when->jitter)
        g_string_append_printf(words, ", up to %s late", rota_duration_format(when->jitter).text);
    for (size_t i = 0; i < when->after.count; i++) {
        const char *joint = i == 0 ? "after " : i + 1 < when->after.count ? ", " : " and ";
        g_string_append_printf(i ? words : and_then(words), "%s%s", joint,
                               when->after.items[i]->name);
    }
    if (!words->len)
        g_string_append(words, "when asked for");
    return g_string_free(words, FALSE);
}
