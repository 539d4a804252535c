/* Hands a file to the reader of its format. */

#include <string.h>

#include "import/cron/crontab.h"
#include "import/systemd/unit.h"
#include "lib/base/error.h"

static const struct {
    const char *name;
    const char *noun, *sign; /* what its files are, and a line that only they have */
} formats[] = {
    [FROM_CRON] = { "cron" },
    [FROM_CRONIE] = { "cronie" },
    [FROM_BUSYBOX] = { "busybox" },
    [FROM_SUPERCRONIC] = { "supercronic" },
    [FROM_ANACRON] = { "anacron", "an anacrontab",
                       "^(\\d+|@[a-z]+)\\s+\\d+\\s+(?![\\d*?~,/-]+\\s)\\S+\\s+(?![\\d*])\\S" },
    [FROM_SYSTEMD] = { "systemd", "a systemd unit", "^\\[(Unit|Timer|Service)\\]" },
};

bool import_format_parse(const char *name, ImportFormat *format, GError **error)
{
    for (*format = FROM_CRON; *format < G_N_ELEMENTS(formats); ++*format) {
        if (g_ascii_strcasecmp(name, formats[*format].name) == 0)
            return true;
    }
    return rota_invalid(error,
                        "--from cannot be \"%s\"; write cron, cronie, busybox, supercronic, "
                        "anacron or systemd",
                        name);
}

/* The first that is no comment, variable or blank line; NULL if there is none. */
static const ImportLine *find_first_entry(const GArray *lines)
{
    for (unsigned i = 0; i < lines->len; i++) {
        const ImportLine *line = &g_array_index(lines, ImportLine, i);

        if (!strchr("#;", *line->text) && !crontab_find_equals(line->text))
            return line;
    }
    return NULL;
}

/* One message is of more use than one for each line of a file that is of another kind. */
static bool check_format(ImportPlace place, ImportFormat named, const GArray *lines)
{
    const ImportLine *line = find_first_entry(lines);

    if (!line)
        return true;
    place.line = line->number;
    for (ImportFormat other = FROM_CRON; other < G_N_ELEMENTS(formats); other++) {
        if (other != named && formats[other].sign &&
            g_regex_match_simple(formats[other].sign, line->text, 0, 0))
            return import_refuse(&place, "this is %s; import it with --from %s",
                                 formats[other].noun, formats[other].name);
    }
    return true;
}

static LineJoining joining_of(ImportFormat format)
{
    if (format == FROM_SYSTEMD)
        return JOIN_UNIT;
    return format == FROM_BUSYBOX || format == FROM_ANACRON ? JOIN_PLAIN : JOIN_NEVER;
}

void import_read(Import *import, const ImportOrigin *origin, GBytes *bytes)
{
    ImportPlace place = { import, g_str_equal(origin->path, "-") ? "<stdin>" : origin->path,
                          .line = 1 };
    const char *why_ignored = crontab_why_ignored(&place, origin, bytes);

    place.is_unused = why_ignored != NULL;

    g_autoptr(GArray) lines = import_split_lines(place, bytes, joining_of(origin->format));
    if (!check_format(place, origin->format, lines))
        return;
    if (origin->format == FROM_SYSTEMD)
        timer_read(&place, origin->path, lines, bytes);
    else
        crontab_read(&place, origin, lines, why_ignored);
}
