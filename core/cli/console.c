/* Shares a terminal between lines of text and a progress bar that stays below them. */

#include "cli/console.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/print.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

#define REDRAW_INTERVAL (50 * ROTA_MILLISECOND)

struct Console {
    RotaLogLevel least;
    int fds[2]; /* copies of the standard ones, which are taken over for what the plugin prints */
    GString *partial[2]; /* by stream: the start of a character; NULL unless it is a terminal */
    bool draws;

    GMutex lock; /* guards the rest, and standard error */
    ProgressText bar;
    bool is_drawn;
    bool is_mid_line; /* the job's last line has no end yet */
    RotaUptime drawn_at;
};

Console *console_new(RotaLogLevel least)
{
    Console *console = g_new0(Console, 1);

    console->least = least;
    console->draws = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    for (int i = 0; i < 2; i++) {
        console->fds[i] = fcntl(STDOUT_FILENO + i, F_DUPFD_CLOEXEC, 0);
        console->partial[i] = isatty(STDOUT_FILENO + i) ? g_string_new(NULL) : NULL;
    }
    g_mutex_init(&console->lock);
    return console;
}

static void erase_bar(Console *console)
{
    if (console->is_drawn)
        dprintf(console->fds[1], "\r\033[K");
    console->is_drawn = false;
}

static void draw_bar(Console *console)
{
    if (!*console->bar.text || console->is_mid_line)
        return;
    dprintf(console->fds[1], "\r%s\033[K", console->bar.text);
    console->is_drawn = true;
}

void console_free(Console *console)
{
    erase_bar(console);
    for (int i = 0; i < 2; i++) {
        close(console->fds[i]);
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
    dprintf(console->fds[1], "%s%s: %s%s%s\n", console->is_mid_line ? "\n" : "",
            line->job ? line->job : "rota", is_plain ? "" : rota_log_level_name(line->level),
            is_plain ? "" : ": ", message);
    console->is_mid_line = false;
    draw_bar(console);
}

static bool write_to_terminal(int fd, GString *partial, const char *bytes, size_t size)
{
    g_string_append_len(partial, bytes, (gssize)size);

    size_t length = rota_text_whole_size(partial->str, partial->len);
    g_autofree char *printable = rota_text_printable_lines(partial->str, length);

    g_string_erase(partial, 0, (gssize)length);
    return write_all(fd, printable, strlen(printable));
}

bool console_output(Console *console, int stream, const char *bytes, size_t size)
{
    GString *partial = console->partial[stream - STDOUT_FILENO];
    int fd = console->fds[stream - STDOUT_FILENO];

    /* It may go to a reader that has stalled, which must not hold up the log. */
    if (!partial && stream == STDOUT_FILENO)
        return write_all(fd, bytes, size);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&console->lock);
    erase_bar(console);
    if (!(partial ? write_to_terminal(fd, partial, bytes, size) : write_all(fd, bytes, size)))
        return false;
    console->is_mid_line = bytes[size - 1] != '\n';
    draw_bar(console);
    return true;
}

bool console_draws(const Console *console)
{
    return console->draws;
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
    console->bar = progress_format(done, total);
    draw_bar(console);
}
