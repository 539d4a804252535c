/* A bounded buffer, with the thread that empties it. */

#include "cli/log-sink.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    ROOM = 8 << 20,
    ROOM_FOR_BULK = 4 << 20,
    PIECE = 16 << 10, /* small enough that a slow reader is seen to get on */
};

#define PATIENCE (2 * G_TIME_SPAN_SECOND)

struct LogSink {
    int fd;
    GThread *thread;
    GMutex lock;
    GCond changed;
    GString *waiting;
    int pieces; /* written so far */
    bool is_closing;
    bool is_finished;
};

/* What cannot be written, to a closed pipe or a full disk, is lost. */
static void write_all(LogSink *sink, const GString *text)
{
    for (size_t done = 0; done < text->len;) {
        ssize_t count = write(sink->fd, text->str + done, MIN(text->len - done, PIECE));

        if (count >= 0) {
            done += (size_t)count;
            g_atomic_int_inc(&sink->pieces);
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){ .fd = sink->fd, .events = POLLOUT }, 1, -1);
        } else if (errno != EINTR) {
            return;
        }
    }
}

/* NULL once the sink is closed and empty. */
static GString *take_waiting(LogSink *sink)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lock);

    while (!sink->waiting && !sink->is_closing)
        g_cond_wait(&sink->changed, &sink->lock);
    if (!sink->waiting) {
        sink->is_finished = true;
        g_cond_broadcast(&sink->changed);
    }
    return g_steal_pointer(&sink->waiting);
}

static gpointer write_until_closed(gpointer sink)
{
    for (GString *text; (text = take_waiting(sink)); g_string_free(text, TRUE))
        write_all(sink, text);
    return NULL;
}

LogSink *log_sink_new(int fd)
{
    LogSink *sink = g_new0(LogSink, 1);

    sink->fd = fd;
    g_mutex_init(&sink->lock);
    g_cond_init(&sink->changed);
    sink->thread = g_thread_new("rota-log", write_until_closed, sink);
    return sink;
}

bool log_sink_write(LogSink *sink, const GString *line, bool is_bulk)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lock);

    if (!sink->waiting) {
        sink->waiting = g_string_new(NULL);
        g_cond_broadcast(&sink->changed);
    }
    if (sink->waiting->len > (is_bulk ? ROOM_FOR_BULK : ROOM))
        return false;
    g_string_append_len(sink->waiting, line->str, (gssize)line->len);
    return true;
}

static bool wait_until_finished(LogSink *sink)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lock);

    sink->is_closing = true;
    g_cond_broadcast(&sink->changed);
    while (!sink->is_finished) {
        int pieces = g_atomic_int_get(&sink->pieces);

        if (!g_cond_wait_until(&sink->changed, &sink->lock, g_get_monotonic_time() + PATIENCE) &&
            pieces == g_atomic_int_get(&sink->pieces))
            return false;
    }
    return true;
}

void log_sink_free(LogSink *sink)
{
    /* A thread that is stuck in write(2) keeps the sink, and ends with the process. */
    if (!wait_until_finished(sink))
        return;
    g_thread_join(sink->thread);
    g_mutex_clear(&sink->lock);
    g_cond_clear(&sink->changed);
    g_free(sink);
}
