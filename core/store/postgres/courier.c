/* Carries errands between the scheduler's thread and a connection's. */

#include "store/postgres/courier.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "sched/host.h"

struct Courier {
    RotaScheduler *scheduler;
    Connection *connection;
    RotaFunc notified;
    gpointer data;

    GThread *thread;
    GAsyncQueue *waiting, *finished;
    int wake_fd;
};

static void free_errand(gpointer data)
{
    Errand *errand = data;

    errand->free(errand);
}

static void deliver(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Courier *courier = data;
    Errand *errand = g_async_queue_pop(courier->finished);

    errand->done(errand);
    errand->free(errand);
}

static void pass_on_notices(Courier *courier)
{
    bool was_open = courier->connection->pg != NULL;
    bool is_notified = connection_take_notices(courier->connection);

    if (courier->notified && (is_notified || (was_open && !courier->connection->pg)))
        rota_scheduler_post(courier->scheduler, courier->notified, courier->data);
}

/* False once the courier is being freed. */
static bool wait_for_news(Courier *courier)
{
    const Connection *connection = courier->connection;
    struct pollfd fds[] = {
        { connection->cancel_fd, POLLIN, 0 },
        { courier->wake_fd, POLLIN, 0 },
        { connection->pg ? PQsocket(connection->pg) : -1, POLLIN, 0 },
    };

    poll(fds, G_N_ELEMENTS(fds), -1);
    return !fds[0].revents;
}

static gpointer serve(gpointer data)
{
    Courier *courier = data;

    while (wait_for_news(courier)) {
        eventfd_t one;

        /* First, so that an errand does not begin on a connection that is known to be cut. */
        pass_on_notices(courier);
        if (eventfd_read(courier->wake_fd, &one) != 0)
            continue;

        Errand *errand = g_async_queue_pop(courier->waiting);
        errand->run(errand);
        g_async_queue_push(courier->finished, errand);
        rota_scheduler_post(courier->scheduler, deliver, courier);
        pass_on_notices(courier);
    }
    return NULL;
}

Courier *courier_new(RotaScheduler *scheduler, Connection *connection, RotaFunc notified,
                     gpointer data, GError **error)
{
    Courier *courier = g_new(Courier, 1);

    *courier = (Courier){
        .scheduler = scheduler,
        .connection = connection,
        .notified = notified,
        .data = data,
        .waiting = g_async_queue_new_full(free_errand),
        .finished = g_async_queue_new_full(free_errand),
        .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE),
    };
    if (courier->wake_fd < 0)
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot start a thread: %s", g_strerror(errno));
    else
        courier->thread = connection_start_thread(connection, serve, courier, error);
    if (!courier->thread)
        g_clear_pointer(&courier, courier_free);
    return courier;
}

void courier_free(Courier *courier)
{
    connection_stop_thread(courier->connection, courier->thread);
    rota_scheduler_unpost(courier->scheduler, deliver, courier);
    rota_scheduler_unpost(courier->scheduler, courier->notified, courier->data);
    g_async_queue_unref(courier->waiting);
    g_async_queue_unref(courier->finished);
    if (courier->wake_fd >= 0)
        close(courier->wake_fd);
    g_free(courier);
}

void courier_send(Courier *courier, Errand *errand)
{
    g_async_queue_push(courier->waiting, errand);
    eventfd_write(courier->wake_fd, 1);
}
