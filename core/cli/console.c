/* Shares a terminal between lines of text and a progress bar that stays below them. */

#include "cli/console.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "base/time.h"

enum { BAR_WIDTH = 24 };

#define REDRAW_INTERVAL (50 * ROTA_MILLISECOND)

struct Console {
    RotaLogLevel least;
    GString *partial[2]; /* by stream: the start of a character; NULL unless it is a terminal */
    bool draws;

    GMutex lock; /* guards the rest, and standard error */
    char bar[80];
    bool is_drawn;
    bool is_mid_line; /* the job's last line has no end yet */
    RotaUptime drawn_at;
};

Console *console_new(RotaLogLevel least)
{
    Console *console = g_new0(Console, 1);

    console->least = least;
    console->draws = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    for (int i = 0; i < 2; i++)
        console->partial[i] = isatty(STDOUT_FILENO + i) ? g_string_new(NULL) : NULL;
    g_mutex_init(&console->lock);
    return console;
}

static void erase_bar(Console *console)
{
    if (console->is_drawn)
        fputs("\r\033[K", stderr);
    console->is_drawn = false;
}

static void draw_bar(Console *console)
{
    if (!*console->bar || console->is_mid_line)
        return;
    fprintf(stderr, "\r%s\033[K", console->bar);
    console->is_drawn = true;
}

void console_free(Console *console)
{
    erase_bar(console);
    for (int i = 0; i < 2; i++) {
        if (console->partial[i])
            g_string_free(console->partial[i], TRUE);
    }
    g_mutex_clear(&console->lock);
    g_free(console);
}

void console_log(const RotaLogLine *line, gpointer data)
{
    Console *console = data;

    if (line->level < console->least)
        return;

    g_autofree char *message = rota_text_printable(line->message);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&console->lock);
    bool is_plain = line->level == ROTA_LOG_INFO;

    erase_bar(console);
    fprintf(stderr, "%s%s: %s%s%s\n", console->is_mid_line ? "\n" : "",
            line->job ? line->job : "rota", is_plain ? "" : rota_log_level_name(line->level),
            is_plain ? "" : ": ", message);
    console->is_mid_line = false;
    draw_bar(console);
}

static bool write_all(int fd, const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, size));

        if (written < 0)
            return false;
        bytes += written;
        size -= (size_t)written;
    }
    return true;
}

/* How much of the text is left once a character that the end cuts through is taken off. */
static size_t whole_length(const GString *text)
{
    const char *end = text->str + text->len;
    const char *last = g_utf8_find_prev_char(text->str, end);
    bool is_cut = last && *last && end - last < 4 &&
                  g_utf8_get_char_validated(last, end - last) == (gunichar)-2;

    return is_cut ? (size_t)(last - text->str) : text->len;
}

static bool write_to_terminal(int fd, GString *partial, const char *bytes, size_t size)
{
    size_t length = whole_length(g_string_append_len(partial, bytes, (gssize)size));
    g_autofree char *printable = rota_text_printable_lines(partial->str, length);

    g_string_erase(partial, 0, (gssize)length);
    return write_all(fd, printable, strlen(printable));
}

bool console_output(Console *console, int stream, const char *bytes, size_t size)
{
    GString *partial = console->partial[stream - STDOUT_FILENO];

    /* It may go to a reader that has stalled, which must not hold up the log. */
    if (!partial && stream == STDOUT_FILENO)
        return write_all(stream, bytes, size);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&console->lock);
    erase_bar(console);
    if (!(partial ? write_to_terminal(stream, partial, bytes, size)
                  : write_all(stream, bytes, size)))
        return false;
    console->is_mid_line = bytes[size - 1] != '\n';
    draw_bar(console);
    return true;
}

static void format_bar(char *bar, size_t size, int64_t done, int64_t total)
{
    if (!total) {
        g_snprintf(bar, size, "%" PRId64 " so far", done);
        return;
    }

    double share = (double)MIN(done, total) / (double)total;
    g_autofree char *filled = g_strnfill((size_t)(share * BAR_WIDTH), '#');
    g_snprintf(bar, size, "[%-*s] %3d%%  %" PRId64 " of %" PRId64, BAR_WIDTH, filled,
               (int)(share * 100), done, total);
}

void console_progress(Console *console, int64_t done, int64_t total)
{
    if (!console->draws)
        return;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&console->lock);
    RotaUptime now = rota_clock_uptime();
    if (now - console->drawn_at < REDRAW_INTERVAL && (!total || done != total))
        return;
    console->drawn_at = now;
    format_bar(console->bar, sizeof console->bar, done, total);
    draw_bar(console);
}
