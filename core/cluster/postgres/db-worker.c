/* Carries errands between the scheduler's thread and a connection's. */

#include "cluster/postgres/db-worker.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/sched/host.h"

struct DbWorker {
    RotaScheduler *scheduler;
    Connection *connection;
    RotaFunc notified;
    gpointer data;

    GThread *thread;
    GAsyncQueue *waiting, *finished;
    int wake_fd;
};

static void free_work(gpointer data)
{
    DbWork *work = data;

    work->free(work);
}

static void deliver(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    DbWorker *worker = data;
    DbWork *work = g_async_queue_pop(worker->finished);

    work->done(work);
    work->free(work);
}

static void pass_on_notices(DbWorker *worker)
{
    bool was_open = worker->connection->pg != NULL;
    bool is_notified = connection_take_notices(worker->connection);

    if (worker->notified && (is_notified || (was_open && !worker->connection->pg)))
        rota_scheduler_post(worker->scheduler, worker->notified, worker->data);
}

/* False once the courier is being freed. */
static bool wait_for_news(DbWorker *worker)
{
    const Connection *connection = worker->connection;
    struct pollfd fds[] = {
        { connection->cancel_fd, POLLIN, 0 },
        { worker->wake_fd, POLLIN, 0 },
        { connection->pg ? PQsocket(connection->pg) : -1, POLLIN, 0 },
    };

    poll(fds, G_N_ELEMENTS(fds), -1);
    return !fds[0].revents;
}

static gpointer serve(gpointer data)
{
    DbWorker *worker = data;

    while (wait_for_news(worker)) {
        eventfd_t one;

        /* First, so that an errand does not begin on a connection that is known to be cut. */
        pass_on_notices(worker);
        if (eventfd_read(worker->wake_fd, &one) != 0)
            continue;

        DbWork *work = g_async_queue_pop(worker->waiting);
        work->run(work);
        g_async_queue_push(worker->finished, work);
        rota_scheduler_post(worker->scheduler, deliver, worker);
        pass_on_notices(worker);
    }
    return NULL;
}

DbWorker *db_worker_new(RotaScheduler *scheduler, Connection *connection, RotaFunc notified,
                        gpointer data, GError **error)
{
    DbWorker *worker = g_new(DbWorker, 1);

    *worker = (DbWorker){
        .scheduler = scheduler,
        .connection = connection,
        .notified = notified,
        .data = data,
        .waiting = g_async_queue_new_full(free_work),
        .finished = g_async_queue_new_full(free_work),
        .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE),
    };
    if (worker->wake_fd < 0)
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot start a thread: %s", g_strerror(errno));
    else
        worker->thread = connection_start_thread(connection, serve, worker, error);
    if (!worker->thread)
        g_clear_pointer(&worker, db_worker_free);
    return worker;
}

void db_worker_free(DbWorker *worker)
{
    connection_stop_thread(worker->connection, worker->thread);
    rota_scheduler_unpost(worker->scheduler, deliver, worker);
    rota_scheduler_unpost(worker->scheduler, worker->notified, worker->data);
    g_async_queue_unref(worker->waiting);
    g_async_queue_unref(worker->finished);
    if (worker->wake_fd >= 0)
        close(worker->wake_fd);
    g_free(worker);
}

void db_worker_send(DbWorker *worker, DbWork *work)
{
    g_async_queue_push(worker->waiting, work);
    eventfd_write(worker->wake_fd, 1);
}
