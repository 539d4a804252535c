/* ical: a schedule of the events in an iCalendar file. */

#include "ical.h"

/* The job state: the file, as it was when it was first asked about. */
typedef struct {
    icalcomponent *root;
    Zones zones;
    GPtrArray *events; /* NULL until the file is read */
} Calendar;

static void calendar_close(void *state)
{
    Calendar *calendar = state;

    g_clear_pointer(&calendar->events, g_ptr_array_unref);
    g_clear_pointer(&calendar->root, icalcomponent_free);
    zones_clear(&calendar->zones);
}

static const char *title_of(icalcomponent *event)
{
    const char *title = icalcomponent_get_summary(event);

    return title ? title : "";
}

/* The same for texts that differ in case, or in how an accent is encoded. The caller frees it. */
static char *fold(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *folded = g_utf8_casefold(g_strstrip(valid), -1);

    return g_utf8_normalize(folded, -1, G_NORMALIZE_ALL_COMPOSE);
}

static bool is_wanted(RotaRun *run, icalcomponent *event)
{
    g_autofree char *title = fold(title_of(event));

    if (icalcomponent_get_status(event) == ICAL_STATUS_CANCELLED)
        return false;
    for (size_t i = 0; i < rota_option_count(run, "match"); i++) {
        g_autofree char *pattern = fold(rota_option_item(run, "match", i));

        if (g_pattern_match_simple(pattern, title))
            return true;
    }
    return false;
}

/* From each UID to a GSList of its changes. The caller frees the table. */
static GHashTable *index_changes(const GPtrArray *events)
{
    GHashTable *changes =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_slist_free);

    for (unsigned i = 0; i < events->len; i++) {
        const char *uid = icalcomponent_get_uid(events->pdata[i]);
        gpointer earlier = NULL;

        if (!uid || !event_replaces(events->pdata[i]))
            continue;
        g_hash_table_steal_extended(changes, uid, NULL, &earlier);
        g_hash_table_insert(changes, (gpointer)uid, g_slist_prepend(earlier, events->pdata[i]));
    }
    return changes;
}

static bool add_event(RotaRun *run, Calendar *calendar, icalcomponent *component,
                      GHashTable *changes, GError **error)
{
    SlotChoice choice = { rota_option_duration(run, "offset") / ROTA_SECOND,
                          g_str_equal(rota_option_string(run, "days"), "each") };
    const char *uid = event_replaces(component) ? NULL : icalcomponent_get_uid(component);
    CalendarEvent *event = event_new(component, uid ? g_hash_table_lookup(changes, uid) : NULL,
                                     &calendar->zones, choice, error);

    if (event)
        g_ptr_array_add(calendar->events, event);
    else
        g_prefix_error(error, "%s: event \"%s\": ", rota_option_path(run, "file"),
                       title_of(component));
    return event != NULL;
}

/* A pattern would pass over a title in another encoding without a word. */
static bool check_title(RotaRun *run, icalcomponent *event, GError **error)
{
    for (size_t i = 0; i < rota_option_count(run, "match"); i++) {
        if (!g_str_is_ascii(rota_option_item(run, "match", i)) &&
            !g_utf8_validate(title_of(event), -1, NULL))
            return failure(error, "%s has a title that is not in UTF-8; save it as UTF-8",
                           rota_option_path(run, "file"));
    }
    return true;
}

static bool calendar_read(RotaRun *run, Calendar *calendar, GError **error)
{
    g_autoptr(GPtrArray) components =
        file_read_events(rota_option_path(run, "file"), &calendar->root, error);

    if (!components)
        return false;

    g_autoptr(GHashTable) changes = index_changes(components);
    zones_init(&calendar->zones, rota_run_info(run, "timezone"));
    calendar->events = g_ptr_array_new_with_free_func((GDestroyNotify)event_free);
    for (unsigned i = 0; i < components->len; i++) {
        if (!check_title(run, components->pdata[i], error))
            return false;
        if (is_wanted(run, components->pdata[i]) &&
            !add_event(run, calendar, components->pdata[i], changes, error))
            return false;
    }
    return true;
}

static RotaStep check(RotaRun *run)
{
    Calendar *calendar = rota_job_state(run);
    g_autoptr(GError) error = NULL;

    if (calendar->events || calendar_read(run, calendar, &error))
        return rota_done(run);
    calendar_close(calendar);
    return rota_reject(run, "file", "%s", error->message);
}

static int64_t next(RotaRun *run, int64_t after)
{
    const Calendar *calendar = rota_job_state(run);
    int64_t first = INT64_MAX;

    check(run);
    for (unsigned i = 0; calendar->events && i < calendar->events->len; i++) {
        int64_t slot = event_next(calendar->events->pdata[i], after / ROTA_SECOND);

        first = MIN(first, slot);
    }
    return first < INT64_MAX / ROTA_SECOND ? first * ROTA_SECOND : INT64_MAX;
}

static const RotaOption options[] = {
    { .name = "file", .type = ROTA_OPTION_PATH, .help = "The .ics file", .required = true },
    { .name = "match",
      .type = ROTA_OPTION_LIST,
      .fallback = "*",
      .help = "Patterns, with * and ?, for the titles of the events that count" },
    { .name = "offset",
      .type = ROTA_OPTION_DURATION,
      .fallback = "0",
      .help = "How long after an event's start, or after midnight; before it if negative",
      .min = "-366d",
      .max = "366d" },
    { .name = "days",
      .type = ROTA_OPTION_STRING,
      .fallback = "each",
      .help = "Which days of an all-day event get a slot",
      .choices = (const char *const[]){ "each", "first", NULL } },
    { 0 },
};

ROTA_PLUGIN(.name = "ical", .summary = "A schedule of the events in an iCalendar file",
            .options = options, .check = check, .job_state_size = sizeof(Calendar),
            .close = calendar_close, .next = next);
