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
    if (!check_ends(path, g_strstrip(text), error))
        return NULL;
    if (!(*root = icalparser_parse_string(text))) {
        set_failure(error, "%s has a BEGIN without its END; export it again", path);
        return NULL;
    }

    GPtrArray *events = g_ptr_array_new();
    gather_events(*root, events);
    return events;
}
