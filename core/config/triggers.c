/* Reads when a job runs. Jobs that write a zone or a schedule alike share one. */

#include <string.h>

#include "config/reader.h"
#include "lib/base/quantity.h"
#include "lib/calendar/instant.h"

/* The outcome of looking a zone up. */
typedef struct {
    RotaZone *zone;
    const char *failure;
} KnownZone;

/* The outcome of parsing a text in a zone. */
typedef struct {
    const char *text;
    RotaZone *zone;
    RotaSchedule *schedule;
    const char *failure;
    const char *const *warnings; /* NULL until they are asked for */
} KnownSchedule;

static guint hash_schedule(gconstpointer key)
{
    const KnownSchedule *known = key;

    return g_str_hash(known->text) ^ g_direct_hash(known->zone);
}

static gboolean equal_schedules(gconstpointer first, gconstpointer second)
{
    const KnownSchedule *a = first, *b = second;

    return a->zone == b->zone && g_str_equal(a->text, b->text);
}

GHashTable *schedule_table_new(void)
{
    return g_hash_table_new(hash_schedule, equal_schedules);
}

/* An empty name stands for the machine's zone. */
static const KnownZone *find_zone(Reader *reader, const char *name)
{
    KnownZone *known = g_hash_table_lookup(reader->zones_by_name, name);
    g_autoptr(GError) error = NULL;

    if (known)
        return known;
    known = arena_new(&reader->scratch, KnownZone, 1);
    known->zone = rota_zone_get(*name ? name : NULL, &error);
    if (!*name)
        reader->loaded->config.machine_zone = known->zone;
    if (known->zone)
        g_ptr_array_add(reader->loaded->zones, known->zone);
    else
        known->failure = arena_take(&reader->scratch, g_strdup(error->message));
    g_hash_table_insert(reader->zones_by_name, (gpointer)name, known);
    return known;
}

/* UTC stands in for a zone that is refused, so that the job's schedules are still judged. */
static RotaZone *zone_or_utc(Reader *reader, const char *name, Place place)
{
    const KnownZone *known = find_zone(reader, name);

    if (known->zone)
        return known->zone;
    problems_add(reader->problems, place, "timezone: %s", known->failure);
    return find_zone(reader, "UTC")->zone;
}

void read_zone(Reader *reader, const Key *key, const Node *value, void *field)
{
    const char *name = reader_word(reader, key->name, value);

    *(RotaZone **)field = zone_or_utc(reader, name ? name : "UTC", value->place);
}

RotaZone *reader_settle_zone(Reader *reader)
{
    Triggers *when = &reader->job.spec->when;

    if (!when->zone)
        when->zone = zone_or_utc(reader, reader->job.name ? "" : "UTC", (Place){ 0, 1, 1 });
    return when->zone;
}

static KnownSchedule *find_schedule(Reader *reader, const char *text)
{
    KnownSchedule wanted = { .text = text, .zone = reader_settle_zone(reader) };
    KnownSchedule *known = g_hash_table_lookup(reader->schedules_by_text, &wanted);
    g_autoptr(GError) error = NULL;

    if (known)
        return known;
    known = arena_copy(&reader->scratch, &wanted, sizeof wanted);
    known->schedule = rota_schedule_parse_in(text, known->zone, &error);
    if (known->schedule)
        g_ptr_array_add(reader->loaded->schedules, known->schedule);
    else
        known->failure = arena_take(&reader->scratch, g_strdup(error->message));
    g_hash_table_add(reader->schedules_by_text, known);
    return known;
}

/* The job's schedules, in an array with room for `more`. */
static RotaSchedule **make_room(Reader *reader, Triggers *when, size_t more)
{
    RotaSchedule **schedules =
        arena_new(&reader->loaded->arena, RotaSchedule *, when->schedule_count + more);

    for (size_t i = 0; i < when->schedule_count; i++)
        schedules[i] = when->schedules[i];
    when->schedules = schedules;
    return schedules;
}

/* "@every" means `every`, so a job's own replaces a default's. Two from one hand are an error. */
static void set_interval(Reader *reader, const Node *item, RotaDuration interval, bool is_first)
{
    const Draft *job = &reader->job;
    bool is_own = job->own[JOB_SCHEDULE] != NULL;
    bool every_is_own = job->own[JOB_EVERY] != NULL;

    if (!is_first || (job->spec->when.every && is_own == every_is_own))
        reader_refuse(reader, "schedule", item,
                      "a job has one interval, and this is its second; remove one");
    else if (is_own || !every_is_own)
        job->spec->when.every = interval;
}

static void refuse_schedule(Reader *reader, const Node *item, const KnownSchedule *known)
{
    RotaDuration interval;

    if (rota_duration_parse(known->text, &interval, NULL) && interval > 0)
        reader_refuse(reader, "schedule", item,
                      "this is an interval, not a cron expression; write every: %s", known->text);
    else
        reader_refuse(reader, "schedule", item, "%s", known->failure);
}

/* Whether a list is one expression, which YAML has cut up at its commas. It is then reported. */
static bool refuse_pieces(Reader *reader, const Node *list)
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

void read_schedules(Reader *reader, const Key *key, const Node *value, void *field)
{
    Triggers *when = field;
    RotaSchedule **schedules = make_room(reader, when, node_item_count(value));
    unsigned intervals = 0;

    for (size_t i = 0; i < node_item_count(value); i++) {
        const Node *item = node_item(value, i);
        const char *text = reader_word(reader, key->name, item);

        if (!text || problems_are_a_flood(reader->problems))
            continue;
        if (g_ascii_strcasecmp(text, "@reboot") == 0) {
            when->at_boot = true;
            continue;
        }

        KnownSchedule *known = find_schedule(reader, text);
        if (!known->schedule) {
            if (refuse_pieces(reader, value))
                return;
            refuse_schedule(reader, item, known);
        } else if (rota_schedule_kind(known->schedule) == ROTA_SCHEDULE_INTERVAL) {
            set_interval(reader, item, rota_schedule_interval(known->schedule), intervals++ == 0);
        } else {
            schedules[when->schedule_count++] = known->schedule;
            review_schedule(reader, item, known->schedule, &known->warnings);
        }
    }
}

/* NULL, and reported, if the text is no instant. */
static RotaSchedule *parse_instant(Reader *reader, const Node *item, const char *text)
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

void read_instants(Reader *reader, const Key *key, const Node *value, void *field)
{
    Triggers *when = field;
    RotaSchedule **schedules = make_room(reader, when, node_item_count(value));

    for (size_t i = 0; i < node_item_count(value); i++) {
        const Node *item = node_item(value, i);
        const char *text = reader_word(reader, key->name, item);
        RotaSchedule *schedule;

        if (!text)
            continue;
        if (g_ascii_strcasecmp(text, "startup") == 0)
            when->at_startup = true;
        else if (g_ascii_strcasecmp(text, "boot") == 0)
            when->at_boot = true;
        else if ((schedule = parse_instant(reader, item, text)))
            schedules[when->schedule_count++] = schedule;
    }
}
