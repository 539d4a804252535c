/* Parts a text into its units, by the path that `systemctl cat` puts above each as a comment. */

#include "import/systemd/unit.h"

/* A drop-in's path is no heading, so its lines go to the unit above it. */
#define HEADING "^\\x{feff}?\\s*# (/.*/)([^/\\s]+\\.(timer|service))\\s*$"

/* With the comments, which an ImportLine of a unit lacks. The caller frees them. */
static GStrv split_lines(GBytes *bytes)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    g_autofree char *text = g_utf8_make_valid(size > 0 ? data : "", (gssize)size);
    char *to = text;

    for (const char *from = text; *from; from++) {
        if (from[0] != '\r' || from[1] != '\n')
            *to++ = *from;
    }
    *to = '\0';
    return g_strsplit_set(text, "\r\n", MOST_IMPORT_LINES);
}

/* Gives the unit the lines from `*next` on that are above the line `end`. */
static void add_lines_above(UnitFile *unit, const GArray *lines, unsigned *next, unsigned end)
{
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(ImportLine));

    for (; *next < lines->len && g_array_index(lines, ImportLine, *next).number < end; ++*next)
        g_array_append_val(own, g_array_index(lines, ImportLine, *next));
    unit_add_lines(unit, unit->place, own);
}

GPtrArray *stream_split(ImportPlace place, const GArray *lines, GBytes *bytes)
{
    g_auto(GStrv) written = split_lines(bytes);
    g_autoptr(GRegex) heading = g_regex_new(HEADING, 0, 0, NULL);
    GPtrArray *units = g_ptr_array_new_with_free_func((GDestroyNotify)unit_free);
    UnitFile *unit = unit_new(&place, "job.timer", false);
    unsigned next = 0;

    g_ptr_array_add(units, unit);
    for (unsigned i = 0; written[i]; i++) {
        g_auto(GStrv) parts = g_regex_split(heading, written[i], 0);

        /* Many a file begins with its own path, or with that of the file it was copied from. */
        if (g_strv_length(parts) < 3 || (units->len > 1 && unit->place.line == i))
            continue;
        place.line = i + 1;
        add_lines_above(unit, lines, &next, place.line);
        unit = unit_new(&place, parts[2], g_str_has_suffix(parts[1], "/systemd/user/"));
        g_ptr_array_add(units, unit);
    }
    add_lines_above(unit, lines, &next, G_MAXUINT);
    return units;
}
