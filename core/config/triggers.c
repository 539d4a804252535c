/* Reads when a job runs: its zone, and its triggers through the table of their kinds. */

#include "config/reader.h"

/* The outcome of looking a zone up. */
typedef struct {
    RotaZone *zone;
    const char *failure;
} KnownZone;

/* An empty name stands for the machine's zone. */
static const KnownZone *find_zone(ConfigReader *reader, const char *name)
{
    KnownZone *known = g_hash_table_lookup(reader->zones_by_name, name);
    g_autoptr(GError) error = NULL;

    if (known)
        return known;
    known = rota_arena_new(&reader->scratch, KnownZone, 1);
    known->zone = rota_zone_get(*name ? name : NULL, &error);
    if (!*name)
        reader->loaded->config.machine_zone = known->zone;
    if (known->zone)
        g_ptr_array_add(reader->loaded->zones, known->zone);
    else
        known->failure = rota_arena_take(&reader->scratch, g_strdup(error->message));
    g_hash_table_insert(reader->zones_by_name, (gpointer)name, known);
    return known;
}

/* UTC stands in for a zone that is refused, so that the job's schedules are still judged. */
static RotaZone *zone_or_utc(ConfigReader *reader, const char *name, FilePlace place)
{
    const KnownZone *known = find_zone(reader, name);

    if (known->zone)
        return known->zone;
    problems_add(reader->problems, place, "timezone: %s", known->failure);
    return find_zone(reader, "UTC")->zone;
}

void read_zone(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const char *name = reader_word(reader, key->name, value);

    *(RotaZone **)field = zone_or_utc(reader, name ? name : "UTC", value->place);
}

RotaZone *reader_settle_zone(ConfigReader *reader)
{
    Triggers *when = &reader->job.spec->when;

    if (!when->zone)
        when->zone = zone_or_utc(reader, reader->job.name ? "" : "UTC", (FilePlace){ 0, 1, 1 });
    return when->zone;
}

void read_trigger(ConfigReader *reader, const Key *key, const Node *value,
                  void *field G_GNUC_UNUSED)
{
    for (const TriggerKind *const *kind = trigger_kinds; *kind; kind++) {
        if ((*kind)->keys && g_strv_contains((*kind)->keys, key->name)) {
            (*kind)->read(reader, key, value);
            return;
        }
    }
    g_assert_not_reached();
}

/* Most jobs have one trigger, so the array has no room to spare. */
Trigger *reader_trigger(ConfigReader *reader, const TriggerKind *kind)
{
    Triggers *when = &reader->job.spec->when;
    const Trigger *found = triggers_find(when, kind);

    if (found)
        return &when->items[found - when->items];

    Trigger *items = rota_arena_new(&reader->loaded->arena, Trigger, when->count + 1);
    for (unsigned i = 0; i < when->count; i++)
        items[i] = when->items[i];
    items[when->count].kind = kind;
    when->items = items;
    return &items[when->count++];
}
