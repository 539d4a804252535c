/* A queue of work for one thread. */

#include "lib/sched/work.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/thread.h"
#include "lib/sched/host.h"

typedef struct {
    const RotaWorkKind *kind;
    gpointer data;
    GError *error;
} Work;

/* Counts references: the owner has one, and so has the thread. */
struct RotaWorkQueue {
    RotaScheduler *scheduler;
    const char *name;
    RotaWorkWatchFunc watch;
    gpointer watch_data;
    int wake_fd;     /* -1 unless the thread is kept while there is no work */
    GThread *thread; /* until it is joined */

    GMutex lock; /* guards what follows */
    GQueue waiting, finished;
    bool is_served; /* the thread will read `waiting` again */
    bool is_closed;
};

static void work_free(gpointer data)
{
    Work *work = data;

    if (work->kind->free)
        work->kind->free(work->data);
    g_clear_error(&work->error);
    g_free(work);
}

static void queue_clear(gpointer data)
{
    RotaWorkQueue *queue = data;

    g_queue_clear_full(&queue->finished, work_free);
    if (queue->wake_fd >= 0)
        close(queue->wake_fd);
    g_mutex_clear(&queue->lock);
}

static void deliver(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    RotaWorkQueue *queue = data;

    g_mutex_lock(&queue->lock);
    Work *work = g_queue_pop_head(&queue->finished);
    bool has_thread_ended = !queue->is_served;
    g_mutex_unlock(&queue->lock);

    if (has_thread_ended)
        g_clear_pointer(&queue->thread, g_thread_join);
    if (work->kind->done)
        work->kind->done(work->data, work->error);
    work_free(work);
}

/* Under the lock. */
static void finish(RotaWorkQueue *queue, Work *work)
{
    g_queue_push_tail(&queue->finished, work);
    if (!queue->is_closed)
        rota_scheduler_post(queue->scheduler, deliver, queue);
}

static void sleep_until_woken(const RotaWorkQueue *queue, int watched_fd)
{
    struct pollfd fds[] = { { queue->wake_fd, POLLIN, 0 }, { watched_fd, POLLIN, 0 } };
    eventfd_t count;

    poll(fds, G_N_ELEMENTS(fds), -1);
    eventfd_read(queue->wake_fd, &count);
}

/* Runs one piece of work, or sleeps until there may be one. False when the thread is to end. */
static bool serve_once(RotaWorkQueue *queue)
{
    int watched_fd = queue->watch ? queue->watch(queue->watch_data) : -1;

    g_mutex_lock(&queue->lock);
    Work *work = g_queue_pop_head(&queue->waiting);
    bool may_sleep = queue->wake_fd >= 0 && !queue->is_closed;
    g_mutex_unlock(&queue->lock);

    if (work)
        work->kind->run(work->data);
    else if (may_sleep)
        sleep_until_woken(queue, watched_fd);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    if (work)
        finish(queue, work);
    queue->is_served = queue->waiting.length > 0 || (queue->wake_fd >= 0 && !queue->is_closed);
    return queue->is_served;
}

static gpointer serve(gpointer queue)
{
    while (serve_once(queue))
        continue;
    g_atomic_rc_box_release_full(queue, queue_clear);
    return NULL;
}

/* Under the lock, which a thread that has ceased to serve does not take again. */
static bool start_thread(RotaWorkQueue *queue, GError **error)
{
    g_clear_pointer(&queue->thread, g_thread_join);
    queue->thread = rota_thread_start(queue->name, serve, g_atomic_rc_box_acquire(queue), error);
    queue->is_served = queue->thread != NULL;
    if (queue->thread)
        return true;
    g_atomic_rc_box_release(queue);
    return false;
}

RotaWorkQueue *rota_work_queue_new(RotaScheduler *scheduler, const char *name)
{
    RotaWorkQueue *queue = g_atomic_rc_box_new(RotaWorkQueue);

    *queue = (RotaWorkQueue){ .scheduler = scheduler, .name = name, .wake_fd = -1 };
    g_mutex_init(&queue->lock);
    return queue;
}

bool rota_work_queue_start(RotaWorkQueue *queue, RotaWorkWatchFunc watch, gpointer data,
                           GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);

    queue->watch = watch;
    queue->watch_data = data;
    queue->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (queue->wake_fd < 0)
        return rota_throw(error, ROTA_ERROR_FAILED, "cannot start a thread: %s", g_strerror(errno));
    return start_thread(queue, error);
}

static void wake(const RotaWorkQueue *queue)
{
    if (queue->wake_fd >= 0)
        eventfd_write(queue->wake_fd, 1);
}

void rota_work_submit(RotaWorkQueue *queue, const RotaWorkKind *kind, gpointer data)
{
    Work *work = g_new(Work, 1);

    *work = (Work){ .kind = kind, .data = data };
    g_mutex_lock(&queue->lock);
    if (queue->is_served || start_thread(queue, &work->error))
        g_queue_push_tail(&queue->waiting, work);
    else
        finish(queue, work);
    g_mutex_unlock(&queue->lock);
    wake(queue);
}

bool rota_work_cancel(RotaWorkQueue *queue, gpointer data)
{
    g_mutex_lock(&queue->lock);
    GList *link = queue->waiting.head;
    while (link && ((Work *)link->data)->data != data)
        link = link->next;
    if (link)
        g_queue_unlink(&queue->waiting, link);
    g_mutex_unlock(&queue->lock);

    bool was_waiting = link != NULL;
    g_list_free_full(link, work_free);
    return was_waiting;
}

/* The caller frees what is returned, outside the lock. */
static GList *take_all(GQueue *works)
{
    GList *taken = works->head;

    g_queue_init(works);
    return taken;
}

void rota_work_queue_free(RotaWorkQueue *queue, RotaWorkEnd end)
{
    g_mutex_lock(&queue->lock);
    queue->is_closed = true;
    GList *dropped = take_all(&queue->finished);
    if (end != ROTA_WORK_FINISH_ALL)
        dropped = g_list_concat(dropped, take_all(&queue->waiting));
    g_mutex_unlock(&queue->lock);

    wake(queue);
    rota_scheduler_unpost(queue->scheduler, deliver, queue);
    if (end == ROTA_WORK_ABANDON)
        g_clear_pointer(&queue->thread, g_thread_unref);
    else
        g_clear_pointer(&queue->thread, g_thread_join);
    g_list_free_full(dropped, work_free);
    g_atomic_rc_box_release_full(queue, queue_clear);
}
