/* Writes to the standard streams. */

#include "lib/base/print.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/text.h"

/* The variable alone proves nothing: it is inherited by whatever a service starts. */
bool leads_to_journal(int fd)
{
    struct stat status;

    if (fstat(fd, &status) != 0)
        return false;

    g_autofree char *stream =
        g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return g_strcmp0(g_getenv("JOURNAL_STREAM"), stream) == 0;
}

static void print_error(ExitStatus status, const char *prefix, const char *message)
{
    g_autofree char *printable = rota_text_printable_lines(message, strlen(message));
    g_auto(GStrv) lines = g_strsplit(printable, "\n", 0);
    const char *priority = status != STATUS_OK && leads_to_journal(STDERR_FILENO) ? "<3>" : "";

    fflush(stdout);
    for (char **line = lines; *line; line++)
        fprintf(stderr, "%s%s%s\n", priority, line == lines ? prefix : "", *line);
}

ExitStatus complain(ExitStatus status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    print_error(status, "rota: ", message);
    return status;
}

ExitStatus complain_of_file(const GError *error)
{
    print_error(STATUS_USAGE, "", error->message);
    return STATUS_USAGE;
}

bool wants_colour(int fd)
{
    const char *no_colour = g_getenv("NO_COLOR");

    return isatty(fd) && !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

bool write_all(int fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, bytes + done, size - done);

        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

void list_add_text(JsonList *list, const char *object)
{
    printf("%s\n  %s", list->count++ ? "," : "[", object);
}

void list_add(JsonList *list, Json *object)
{
    g_autofree char *text = json_finish(object);

    list_add_text(list, text);
}

void list_end(const JsonList *list)
{
    puts(list->count ? "\n]" : "[]");
}

static const char full_bar[] = "########################";

int progress_percent(int64_t done, int64_t total)
{
    return (int)((double)MIN(done, total) * 100 / (double)total);
}

ProgressText progress_format(int64_t done, int64_t total)
{
    int width = (int)sizeof full_bar - 1;
    ProgressText out;

    if (!total) {
        g_snprintf(out.text, sizeof out.text, "%" PRId64 " so far", done);
        return out;
    }

    int percent = progress_percent(done, total);
    g_snprintf(out.text, sizeof out.text, "[%-*.*s] %3d%%  %" PRId64 " of %" PRId64, width,
               percent * width / 100, full_bar, percent, done, total);
    return out;
}
