/* The trigger that runs a job on cron expressions, at instants and when a plugin says. */

#include <string.h>

#include "config/reader.h"
#include "config/spec.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/calendar/instant.h"
#include "lib/calendar/words.h"
#include "rules/slots.h"

extern const TriggerKind trigger_calendar;

/* The outcome of parsing a text in a zone. Jobs that write a schedule alike share one. */
typedef struct {
    const char *text;
    RotaZone *zone;
    RotaSchedule *schedule;
    const char *failure;
    const char *const *warnings; /* NULL until they are asked for */
} KnownSchedule;

static guint hash_known(gconstpointer key)
{
    const KnownSchedule *known = key;

    return g_str_hash(known->text) ^ g_direct_hash(known->zone);
}

static gboolean equal_known(gconstpointer first, gconstpointer second)
{
    const KnownSchedule *a = first, *b = second;

    return a->zone == b->zone && g_str_equal(a->text, b->text);
}

static KnownSchedule *find_schedule(ConfigReader *reader, const char *text)
{
    KnownSchedule wanted = { .text = text, .zone = reader_settle_zone(reader) };
    g_autoptr(GError) error = NULL;

    if (!reader->schedules_by_text)
        reader->schedules_by_text = g_hash_table_new(hash_known, equal_known);

    KnownSchedule *known = g_hash_table_lookup(reader->schedules_by_text, &wanted);
    if (known)
        return known;
    known = rota_arena_copy(&reader->scratch, &wanted, sizeof wanted);
    known->schedule = rota_schedule_parse_in(text, known->zone, &error);
    if (known->schedule)
        g_ptr_array_add(reader->loaded->schedules, known->schedule);
    else
        known->failure = rota_arena_take(&reader->scratch, g_strdup(error->message));
    g_hash_table_add(reader->schedules_by_text, known);
    return known;
}

static void refuse_schedule(ConfigReader *reader, const Node *item, const KnownSchedule *known)
{
    RotaDuration interval;

    if (rota_duration_parse(known->text, &interval, NULL) && interval > 0)
        reader_refuse(reader, "schedule", item,
                      "this is an interval, not a cron expression; write every: %s", known->text);
    else
        reader_refuse(reader, "schedule", item, "%s", known->failure);
}

/* Whether a list is one expression, which YAML has cut up at its commas. It is then reported. */
static bool refuse_pieces(ConfigReader *reader, const Node *list)
{
    enum { MOST_PIECES = 100 };

    if (list->kind != NODE_LIST || list->count < 2 || list->count > MOST_PIECES)
        return false;

    g_autoptr(GString) whole = g_string_new(NULL);
    for (size_t i = 0; i < list->count; i++)
        g_string_append_printf(whole, "%s%s", i ? "," : "",
                               node_is_scalar(&list->items[i]) ? list->items[i].text : "");

    g_autoptr(RotaSchedule) schedule = rota_schedule_parse(whole->str, "UTC", NULL);
    if (schedule)
        reader_refuse(reader, "schedule", list,
                      "in brackets, a comma ends an item; quote the expression: \"%s\"",
                      whole->str);
    return schedule != NULL;
}

/* Writes the schedules of `schedule` to `found`, and returns how many there are. */
static size_t read_expressions(ConfigReader *reader, const Key *key, const Node *value,
                               RotaSchedule **found)
{
    size_t count = 0, intervals = 0;

    for (size_t i = 0; i < node_item_count(value); i++) {
        const Node *item = node_item(value, i);
        const char *text = item->kind == NODE_MAP ? NULL : reader_word(reader, key->name, item);

        if (item->kind == NODE_MAP &&
            (found[count] = reader_read_plugin_schedule(reader, "schedule", item)))
            review_plugin_schedule(reader, item, found[count++]);
        if (!text || problems_are_too_many(reader->problems) ||
            startup_read_item(reader, key, text))
            continue;

        KnownSchedule *known = find_schedule(reader, text);
        if (!known->schedule) {
            if (refuse_pieces(reader, value))
                break;
            refuse_schedule(reader, item, known);
        } else if (rota_schedule_kind(known->schedule) == ROTA_SCHEDULE_INTERVAL) {
            interval_read_item(reader, item, rota_schedule_interval(known->schedule),
                               intervals++ == 0);
        } else {
            found[count++] = known->schedule;
            review_schedule(reader, item, known->schedule, &known->warnings);
        }
    }
    return count;
}

/* NULL, and reported, if the text is no instant. */
static RotaSchedule *parse_instant(ConfigReader *reader, const Node *item, const char *text)
{
    g_autoptr(GError) error = NULL;
    RotaSchedule *schedule = rota_instant_parse_schedule(text, reader_settle_zone(reader), &error);

    if (!schedule) {
        bool is_word = g_ascii_isalpha(*text) || *text == '@';
        bool is_time = g_ascii_isdigit(*text) && strcspn(text, ":") <= 2;

        reader_refuse(reader, "at", item, "%s%s", error->message,
                      is_word   ? ", or else startup or boot"
                      : is_time ? "; for a time of every day use \"schedule\""
                                : "");
        return NULL;
    }
    g_ptr_array_add(reader->loaded->schedules, schedule);
    review_instant(reader, item, rota_schedule_next(schedule, INT64_MIN));
    return schedule;
}

/* The same for `at`. */
static size_t read_instants(ConfigReader *reader, const Key *key, const Node *value,
                            RotaSchedule **found)
{
    size_t count = 0;

    for (size_t i = 0; i < node_item_count(value); i++) {
        const Node *item = node_item(value, i);
        const char *text = reader_word(reader, key->name, item);

        if (text && !startup_read_item(reader, key, text) &&
            (found[count] = parse_instant(reader, item, text)))
            count++;
    }
    return count;
}

void calendar_add(ConfigReader *reader, RotaSchedule *const *schedules, size_t count)
{
    ScheduleList earlier = triggers_schedules(&reader->job.spec->when);
    RotaSchedule **all =
        rota_arena_new(&reader->loaded->arena, RotaSchedule *, earlier.count + count);

    for (size_t i = 0; i < earlier.count + count; i++)
        all[i] = i < earlier.count ? earlier.items[i] : schedules[i - earlier.count];
    reader_trigger(reader, &trigger_calendar)->schedules =
        (ScheduleList){ all, earlier.count + count };
}

static void read_schedules(ConfigReader *reader, const Key *key, const Node *value)
{
    RotaSchedule **found = rota_arena_new(&reader->scratch, RotaSchedule *, node_item_count(value));
    size_t count = key == &job_keys[JOB_AT] ? read_instants(reader, key, value, found)
                                            : read_expressions(reader, key, value, found);

    if (count > 0)
        calendar_add(reader, found, count);
}

static bool equal_schedules(const RotaSchedule *a, const RotaSchedule *b)
{
    return rota_schedule_digest(a) == rota_schedule_digest(b) &&
           rota_schedule_edition(a) == rota_schedule_edition(b) &&
           (!rota_schedule_zone(a) ||
            rota_zone_equal(rota_schedule_zone(a), rota_schedule_zone(b)));
}

static bool equal(const Trigger *first, const Trigger *second)
{
    ScheduleList a = first->schedules, b = second->schedules;

    for (size_t i = 0; a.count == b.count && i < a.count; i++) {
        if (!equal_schedules(a.items[i], b.items[i]))
            return false;
    }
    return a.count == b.count;
}

static void describe(const Trigger *trigger, const Triggers *when G_GNUC_UNUSED, GString *words)
{
    for (size_t i = 0; i < trigger->schedules.count; i++) {
        g_autofree char *phrase = rota_schedule_describe(trigger->schedules.items[i]);
        g_string_append_printf(words, "%s%s", i ? "; " : "", phrase);
    }
}

/* The instant after which a schedule's slots are not dealt with. */
static RotaInstant resume_point(const RotaSchedule *schedule, const Triggers *when,
                                const JobState *state)
{
    RotaInstant handled = MAX(state->newest_slot, state->cursor);
    RotaInstant after = rota_schedule_resume_point(schedule, handled, state->cursor);

    if (state->zone_resume && rota_schedule_is_fixed_in(schedule, when->zone))
        return MAX(after, state->zone_resume);
    return after;
}

static RotaInstant next_slot(const Trigger *trigger, const Triggers *when, const JobState *state)
{
    RotaInstant next = ROTA_NEVER;

    for (size_t i = 0; i < trigger->schedules.count; i++) {
        const RotaSchedule *schedule = trigger->schedules.items[i];
        RotaInstant slot = rota_schedule_next(schedule, resume_point(schedule, when, state));

        next = MIN(next, slot);
    }
    return next;
}

static bool can_tell(const Trigger *trigger, const Triggers *when, const JobState *state,
                     GError **error)
{
    for (size_t i = 0; i < trigger->schedules.count; i++) {
        const RotaSchedule *schedule = trigger->schedules.items[i];

        if (rota_schedule_kind(schedule) == ROTA_SCHEDULE_PLUGIN &&
            !rota_schedule_can_tell(schedule, resume_point(schedule, when, state), error))
            return false;
    }
    return true;
}

/* A new job, or a changed schedule, has no past slots. A digest of format 1 is only replaced. */
static bool reset(const Trigger *trigger G_GNUC_UNUSED, const Triggers *when, JobState *state,
                  RotaInstant now)
{
    uint64_t digest = triggers_schedule_digest(when);

    if (!state->retired && state->schedule_digest == digest)
        return false;
    if (state->retired || state->schedule_digest != triggers_format_1_digest(when))
        slots_restart_schedules(state, now);
    state->schedule_digest = digest;
    return true;
}

const TriggerKind trigger_calendar = {
    .keys = (const char *const[]){ "schedule", "at", NULL },
    .read = read_schedules,
    .equal = equal,
    .describe = describe,
    .next = next_slot,
    .can_tell = can_tell,
    .reset = reset,
    .has_schedules = true,
    .takes_jitter = true,
};
