/* Keeps a file with a line for each crash, whose fields have tabs between them. */

#include "runners/quarantine.h"

#include <fcntl.h>
#include <string.h>

#include "lib/base/digits.h"
#include "lib/plugin/process.h"

enum { DIGEST, RUN, CAUSE, JOB, FIELD_COUNT };

struct Quarantine {
    char *path; /* NULL for none */
    GArray *crashes;
    GStringChunk *texts;
};

static void read_line(Quarantine *quarantine, const char *line)
{
    g_auto(GStrv) fields = g_strsplit(line, "\t", FIELD_COUNT);

    if (g_strv_length(fields) < FIELD_COUNT || !g_utf8_validate(line, -1, NULL))
        return;

    Crash crash = {
        .digest = g_ascii_strtoull(fields[DIGEST], NULL, 10),
        .run = g_ascii_strtoll(fields[RUN], NULL, 10),
        .cause = g_string_chunk_insert(quarantine->texts, fields[CAUSE]),
        .job = g_string_chunk_insert(quarantine->texts, fields[JOB]),
    };
    g_array_prepend_val(quarantine->crashes, crash);
}

Quarantine *quarantine_new(const char *folder)
{
    Quarantine *quarantine = g_new0(Quarantine, 1);
    g_autofree char *text = NULL;

    /* Absolute, for a plugin may change the working folder. */
    g_autofree char *absolute = folder ? g_canonicalize_filename(folder, NULL) : NULL;
    quarantine->path = folder ? g_build_filename(absolute, "quarantine", NULL) : NULL;
    quarantine->crashes = g_array_new(FALSE, FALSE, sizeof(Crash));
    quarantine->texts = g_string_chunk_new(256);
    if (!folder || !g_file_get_contents(quarantine->path, &text, NULL, NULL))
        return quarantine;

    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line; line++)
        read_line(quarantine, *line);
    return quarantine;
}

void quarantine_free(Quarantine *quarantine)
{
    g_string_chunk_free(quarantine->texts);
    g_array_unref(quarantine->crashes);
    g_free(quarantine->path);
    g_free(quarantine);
}

const Crash *quarantine_find(const Quarantine *quarantine, uint64_t digest)
{
    for (unsigned i = 0; i < quarantine->crashes->len; i++) {
        const Crash *crash = &g_array_index(quarantine->crashes, Crash, i);

        if (crash->digest == digest)
            return crash;
    }
    return NULL;
}

const Crash *quarantine_find_run(const Quarantine *quarantine, const char *job, int64_t run)
{
    for (unsigned i = 0; i < quarantine->crashes->len; i++) {
        const Crash *crash = &g_array_index(quarantine->crashes, Crash, i);

        if (crash->run == run && g_str_equal(crash->job, job))
            return crash;
    }
    return NULL;
}

/* The newline comes first, so that a line which a full disk cut short spoils no other. */
bool quarantine_add(const Quarantine *quarantine, const Crash *crash)
{
    char line[1024] = "\n";

    if (!quarantine->path)
        return false;

    char *end = g_stpcpy(rota_digits(line + 1, crash->digest, 1), "\t");
    end = g_stpcpy(rota_digits(end, (uint64_t)crash->run, 1), "\t");
    g_stpcpy(g_stpcpy(end, crash->cause), "\t");
    g_strlcat(line, crash->job, sizeof line);

    g_auto(Descriptor) fd =
        open(quarantine->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    return fd >= 0 && write(fd, line, strlen(line)) == (ssize_t)strlen(line);
}
