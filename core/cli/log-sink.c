/* A bounded buffer, with the thread that empties it. */

#include "cli/log-sink.h"

#include <poll.h>
#include <unistd.h>

#include "cli/print.h"
#include "lib/base/thread.h"

enum {
    ROOM = 8 << 20,
    ROOM_FOR_BULK = 4 << 20,
    PIECE = 16 << 10, /* small enough that a slow reader is seen to get on */
};

/* How long a flush waits for the reader to take one piece. */
#define PATIENCE (2 * G_TIME_SPAN_SECOND)

/* A pause after each batch, so that a busy daemon's lines share a write and a wake-up. */
#define BREATHER (2 * G_TIME_SPAN_MILLISECOND)

struct LogSink {
    int fd;
    GThread *thread;
    int pieces;  /* atomic: how many have been written */
    int is_busy; /* atomic: some lines are yet to be written */

    GMutex lock; /* guards the rest */
    GCond changed;
    GString *waiting; /* NULL for nothing */
    bool is_writing;
    bool is_stalled; /* a flush gave up, and no batch has ended since */
    bool is_closing;
};

/* What cannot be written, to a closed pipe or a full disk, is lost. */
static void write_batch(LogSink *sink, const GString *batch)
{
    for (size_t done = 0; done < batch->len; done += PIECE) {
        if (!write_all(sink->fd, batch->str + done, MIN(batch->len - done, PIECE)))
            return;
        g_atomic_int_inc(&sink->pieces);
    }
}

/* NULL once the sink is closed. */
static GString *take_batch(LogSink *sink)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lock);

    sink->is_writing = sink->is_stalled = false;
    g_atomic_int_set(&sink->is_busy, sink->waiting != NULL);
    g_cond_broadcast(&sink->changed);
    while (!sink->waiting && !sink->is_closing)
        g_cond_wait(&sink->changed, &sink->lock);
    sink->is_writing = true;
    return g_steal_pointer(&sink->waiting);
}

static gpointer write_until_closed(gpointer sink)
{
    for (GString *batch; (batch = take_batch(sink));) {
        write_batch(sink, batch);
        g_string_free(batch, TRUE);
        g_usleep(BREATHER);
    }
    return NULL;
}

LogSink *log_sink_new(int fd)
{
    LogSink *sink = g_new0(LogSink, 1);
    g_autoptr(GError) error = NULL;

    sink->fd = fd;
    g_mutex_init(&sink->lock);
    g_cond_init(&sink->changed);
    sink->thread = rota_thread_start("rota-log", write_until_closed, sink, &error);
    if (!sink->thread)
        _exit((int)complain(STATUS_FAILED, "%s", error->message));
    return sink;
}

bool log_sink_has_room(LogSink *sink, bool is_bulk)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lock);

    return !sink->waiting || sink->waiting->len < (is_bulk ? ROOM_FOR_BULK : ROOM);
}

void log_sink_write(LogSink *sink, const GString *line)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lock);

    if (!sink->waiting) {
        sink->waiting = g_string_new(NULL);
        g_atomic_int_set(&sink->is_busy, true);
        g_cond_broadcast(&sink->changed);
    }
    g_string_append_len(sink->waiting, line->str, (gssize)line->len);
}

void log_sink_write_last(LogSink *sink, const GString *line)
{
    enum { MOST_MILLISECONDS = 200 };

    for (int i = 0; i < MOST_MILLISECONDS && g_atomic_int_get(&sink->is_busy); i++)
        poll(NULL, 0, 1);
    write_all(sink->fd, line->str, line->len);
}

bool log_sink_flush(LogSink *sink)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lock);

    while ((sink->waiting || sink->is_writing) && !sink->is_stalled) {
        int pieces = g_atomic_int_get(&sink->pieces);

        if (!g_cond_wait_until(&sink->changed, &sink->lock, g_get_monotonic_time() + PATIENCE))
            sink->is_stalled = sink->is_writing && pieces == g_atomic_int_get(&sink->pieces);
    }
    return !sink->is_stalled;
}

void log_sink_free(LogSink *sink)
{
    /* A thread that is stuck in write(2) keeps the sink, and ends with the process. */
    if (!log_sink_flush(sink))
        return;

    g_mutex_lock(&sink->lock);
    sink->is_closing = true;
    g_cond_broadcast(&sink->changed);
    g_mutex_unlock(&sink->lock);
    g_thread_join(sink->thread);
    g_mutex_clear(&sink->lock);
    g_cond_clear(&sink->changed);
    g_free(sink);
}
