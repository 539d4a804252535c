/* Reads an iCalendar file into libical's components, and refuses one that is not whole. */

#include <string.h>
#include <sys/stat.h>

#include "ical.h"

enum { LARGEST_FILE = 16 << 20 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define FIRST_LINE "BEGIN:VCALENDAR"
#define LAST_LINE "END:VCALENDAR"

/* A pipe or a device could hold its reader for ever. */
static bool read_text(const char *path, char **text, GError **error)
{
    struct stat status;
    size_t size;

    if (stat(path, &status) != 0)
        return system_failure(error, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return failure(error, "%s is not a regular file", path);
    if (status.st_size > LARGEST_FILE)
        return failure(error, "%s is larger than 16 MB; export fewer years", path);
    if (!g_file_get_contents(path, text, &size, error))
        return false;
    return strlen(*text) == size ||
           failure(error, "%s holds a NUL byte, as UTF-16 does; save it as UTF-8", path);
}

/* libical makes what it can of half a download, whose other events would then never run. */
static bool check_ends(const char *path, const char *text, GError **error)
{
    if (g_ascii_strncasecmp(text, FIRST_LINE, strlen(FIRST_LINE)) != 0)
        return failure(error,
                       "%s does not begin with " FIRST_LINE
                       "; export the calendar as an .ics file, in UTF-8",
                       path);
    if (g_ascii_strcasecmp(text + strlen(text) - strlen(LAST_LINE), LAST_LINE) != 0)
        return failure(error, "%s does not end with " LAST_LINE "; export or fetch it again", path);
    return true;
}

static gboolean split_list(const GMatchInfo *match, GString *text, gpointer unused G_GNUC_UNUSED)
{
    g_autofree char *folded = g_match_info_fetch(match, 0);
    g_autoptr(GString) line = g_string_new(folded);

    for (const char *const *fold = (const char *[]){ "\r", "\n ", "\n\t", NULL }; *fold; fold++)
        g_string_replace(line, *fold, "", 0);

    char *colon = strrchr(line->str, ':');
    if (!colon || !colon[1]) {
        g_string_append(text, folded);
        return FALSE;
    }
    *colon = '\0';
    for (char *rest = colon + 1; rest && *rest;) {
        const char *date = strsep(&rest, ",");

        g_string_append_printf(text, "%s:%s%s", line->str, date, rest && *rest ? "\n" : "");
    }
    return FALSE;
}

/* Outlook lists all of a series' exceptions in one line, and libical drops those after the 500th
 * without a word. So each gets a line of its own. The caller frees the result. */
static char *split_lists(const char *text, GError **error)
{
    g_autoptr(GRegex) list = g_regex_new("^(?:EX|R)DATE[;:][^\n]*+(?:\n[ \t][^\n]*+)*+",
                                         G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);

    return g_regex_replace_eval(list, text, -1, 0, 0, split_list, NULL, error);
}

icalproperty *event_replaces(icalcomponent *event)
{
    return icalcomponent_get_first_property(event, ICAL_RECURRENCEID_PROPERTY);
}

/* The same for all versions of an event. The caller frees it. */
static char *identify(icalcomponent *event)
{
    const char *uid = icalcomponent_get_uid(event);
    icalproperty *replaced = event_replaces(event);

    if (!uid)
        return g_strdup_printf("%p", (void *)event);
    return g_strconcat(uid, "\n", replaced ? icalproperty_get_value_as_string(replaced) : "", NULL);
}

/* An edit raises SEQUENCE. Events that have the same one all stay, as some sites reuse a UID. The
 * caller frees the result. */
static GPtrArray *choose_newest(const GPtrArray *events)
{
    g_autoptr(GHashTable) highest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *newest = g_ptr_array_new();

    for (unsigned i = 0; i < events->len; i++) {
        char *key = identify(events->pdata[i]);
        icalcomponent *rival = g_hash_table_lookup(highest, key);
        bool is_older = rival && icalcomponent_get_sequence(events->pdata[i]) <
                                     icalcomponent_get_sequence(rival);

        g_hash_table_insert(highest, key, is_older ? rival : events->pdata[i]);
    }
    for (unsigned i = 0; i < events->len; i++) {
        g_autofree char *key = identify(events->pdata[i]);

        if (icalcomponent_get_sequence(events->pdata[i]) ==
            icalcomponent_get_sequence(g_hash_table_lookup(highest, key)))
            g_ptr_array_add(newest, events->pdata[i]);
    }
    return newest;
}

/* Files that were joined have several calendars, under a root of libical's. */
static void gather_events(icalcomponent *parent, GPtrArray *events)
{
    for (icalcompiter each = icalcomponent_begin_component(parent, ICAL_ANY_COMPONENT);
         icalcompiter_deref(&each); icalcompiter_next(&each)) {
        icalcomponent *child = icalcompiter_deref(&each);

        if (icalcomponent_isa(child) == ICAL_VEVENT_COMPONENT)
            g_ptr_array_add(events, child);
        else if (icalcomponent_isa(child) == ICAL_VCALENDAR_COMPONENT)
            gather_events(child, events);
    }
}

GPtrArray *file_read_events(const char *path, icalcomponent **root, GError **error)
{
    g_autofree char *bytes = NULL;

    if (!read_text(path, &bytes, error))
        return NULL;

    char *text = bytes + (g_str_has_prefix(bytes, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    g_autofree char *split = NULL;
    if (!check_ends(path, g_strstrip(text), error) || !(split = split_lists(text, error)))
        return NULL;
    if (!(*root = icalparser_parse_string(split))) {
        set_failure(error, "%s has a BEGIN without its END; export it again", path);
        return NULL;
    }

    g_autoptr(GPtrArray) events = g_ptr_array_new();
    gather_events(*root, events);
    return choose_newest(events);
}
