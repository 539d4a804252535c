/* Adds to a work queue the wait for notifications, and a way to cancel a statement. */

#include "cluster/postgres/db-worker.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/sched/host.h"

struct DbWorker {
    RotaScheduler *scheduler;
    RotaWorkQueue *queue;
    DbConnection *db;
    RotaFunc notified;
    gpointer notified_data;
    DbRepeatFunc repeated;
    gpointer repeated_data;
};

/* It also precedes each piece of work, so none begins on a connection that is known to be cut. */
static int watch_connection(gpointer data)
{
    DbWorker *worker = data;
    DbConnection *db = worker->db;
    bool was_open = db->pg != NULL;
    bool is_notified = connection_take_notices(db);

    if (worker->notified && (is_notified || (was_open && !db->pg)))
        rota_scheduler_post(worker->scheduler, worker->notified, worker->notified_data);
    return db->pg ? PQsocket(db->pg) : -1;
}

DbWorker *db_worker_new(RotaScheduler *scheduler, DbConnection *db, RotaFunc notified,
                        gpointer data, GError **error)
{
    db->cancel_fd = eventfd(0, EFD_CLOEXEC);
    if (db->cancel_fd < 0) {
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot start a thread: %s", g_strerror(errno));
        return NULL;
    }

    DbWorker *worker = g_new(DbWorker, 1);
    *worker = (DbWorker){ scheduler, rota_work_queue_new(scheduler, "rota-postgres"), db, notified,
                          .notified_data = data };
    if (!rota_work_queue_start(worker->queue, watch_connection, worker, error))
        g_clear_pointer(&worker, db_worker_free);
    return worker;
}

void db_worker_free(DbWorker *worker)
{
    eventfd_write(worker->db->cancel_fd, 1);
    rota_work_queue_free(worker->queue, ROTA_WORK_FINISH_CURRENT);
    rota_scheduler_unpost(worker->scheduler, worker->notified, worker->notified_data);
    close(worker->db->cancel_fd);
    worker->db->cancel_fd = -1;
    g_free(worker);
}

void db_worker_submit(DbWorker *worker, const RotaWorkKind *kind, gpointer data)
{
    rota_work_submit(worker->queue, kind, data);
}

static void repeat_until_cancelled(gpointer data)
{
    DbWorker *worker = data;
    struct pollfd cancel = { worker->db->cancel_fd, POLLIN, 0 };
    RotaDuration pause;

    do
        pause = worker->repeated(worker->db, worker->repeated_data);
    while (poll(&cancel, 1, (int)(pause / ROTA_MILLISECOND)) <= 0);
}

void db_worker_repeat(DbWorker *worker, DbRepeatFunc func, gpointer data)
{
    static const RotaWorkKind repetition = { .run = repeat_until_cancelled };

    worker->repeated = func;
    worker->repeated_data = data;
    rota_work_submit(worker->queue, &repetition, worker);
}
