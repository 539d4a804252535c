/* The host of a run in thread and in process mode. */

#include "supervisor/worker.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "lib/base/error.h"
#include "lib/base/time.h"
#include "lib/plugin/process.h"
#include "lib/sched/host.h"

/* No other job waits for this thread, but it has slices too: plugins save their checkpoints when
 * they yield. */
#define SLICE (5 * ROTA_MILLISECOND)
#define PROGRESS_INTERVAL (50 * ROTA_MILLISECOND)

static RotaUptime now(gpointer data G_GNUC_UNUSED)
{
    return rota_clock_uptime();
}

static bool slice_is_over(gpointer data)
{
    return rota_clock_uptime() - ((Worker *)data)->step_began >= SLICE;
}

static bool overdue(gpointer data)
{
    Worker *worker = data;

    return worker->step_began >= worker->expires;
}

static void flush_progress(Worker *worker)
{
    if (worker->progress.kind != ROTA_MESSAGE_PROGRESS)
        return;
    wire_send(worker->wire, &worker->progress);
    worker->done_sent = worker->progress.done;
    worker->progress = (RotaMessage){ 0 };
    worker->progress_at = rota_clock_uptime();
}

/* An inner loop may report every item. That is passed on for each hundredth, or now and then. */
static void throttle_progress(Worker *worker, const RotaMessage *progress)
{
    bool has_leapt = progress->total && progress->done - worker->done_sent > progress->total / 100;

    worker->progress = *progress;
    if (has_leapt || rota_clock_uptime() - worker->progress_at >= PROGRESS_INTERVAL)
        flush_progress(worker);
}

static void send_message(gpointer data, const RotaMessage *message)
{
    Worker *worker = data;

    if (message->kind == ROTA_MESSAGE_PROGRESS)
        throttle_progress(worker, message);
    else
        wire_send(worker->wire, message);
    if (message->kind == ROTA_MESSAGE_SPAWNED && worker->inbox)
        g_free(g_async_queue_pop(worker->inbox));
}

static const RotaRunHost host = {
    .now = now, .slice_is_over = slice_is_over, .overdue = overdue, .send = send_message
};

bool worker_begin(Worker *worker, const RotaPlugin *plugin, const RotaRunInput *input,
                  RotaJobState *job_state, GError **error)
{
    worker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (worker->wake_fd < 0)
        return rota_throw(error, ROTA_ERROR_FAILED, "cannot open an eventfd: %s",
                          g_strerror(errno));
    worker->input = input;
    worker->run = rota_run_new(plugin, input, job_state, &host, worker);
    return true;
}

void worker_clear(Worker *worker)
{
    if (!worker->run)
        return;
    g_clear_pointer(&worker->run, rota_run_free);
    descriptor_close(&worker->wake_fd);
}

/* Only the pool of threads wants to know, and it does not count watchers. */
static void tell_of_wait(Worker *worker, bool is_waiting)
{
    if (!worker->inbox && !worker->input->is_watcher)
        wire_send(worker->wire, &(RotaMessage){ WIRE_WAITING, .first = is_waiting });
}

static void wait_for_events(Worker *worker, const RotaPause *pause)
{
    struct pollfd *fds = g_new(struct pollfd, pause->count + 1);
    RotaDuration left = CLAMP(pause->deadline - rota_clock_uptime(), 0, 365 * ROTA_DAY);
    struct timespec timeout = { (time_t)(left / ROTA_SECOND), (long)(left % ROTA_SECOND) };
    eventfd_t wakes;

    for (size_t i = 0; i < pause->count; i++)
        fds[i] = pause->fds[i];
    fds[pause->count] = (struct pollfd){ .fd = worker->wake_fd, .events = POLLIN };

    flush_progress(worker);
    tell_of_wait(worker, true);

    /* The kernel would let the wait run over, which a timer on the loop does not. */
    prctl(PR_SET_TIMERSLACK, 1UL);
    ppoll(fds, pause->count + 1, &timeout, NULL);
    prctl(PR_SET_TIMERSLACK, 0UL);
    tell_of_wait(worker, false);
    eventfd_read(worker->wake_fd, &wakes);
    g_free(fds);
}

RotaMessage worker_drive(Worker *worker)
{
    RotaDuration timeout = rota_priority_timeout(worker->input->priority);

    worker->step_began = rota_clock_uptime();
    for (RotaPause pause; (pause = rota_run_advance(worker->run)).kind != ROTA_PAUSE_END;) {
        if (pause.kind == ROTA_PAUSE_WAIT)
            wait_for_events(worker, &pause);
        worker->step_began = rota_clock_uptime();
        worker->expires = worker->step_began + timeout;
    }
    flush_progress(worker);

    const char *message;
    Ending ending = rota_run_ending(worker->run, &message);
    return message_of_ending(ending, message);
}

void worker_interrupt(Worker *worker, unsigned kind)
{
    if (kind == WIRE_KILL)
        rota_run_kill(worker->run);
    else
        rota_run_stop(worker->run);
    eventfd_write(worker->wake_fd, 1);
}

void worker_confirm_sync(Worker *worker, int64_t number)
{
    rota_run_confirm_sync(worker->run, number);
    eventfd_write(worker->wake_fd, 1);
}

RotaMessage message_of_ending(Ending ending, const char *text)
{
    return (RotaMessage){ WIRE_END, .first = ending, .bytes = text,
                          .size = text ? strnlen(text, ROTA_LONGEST_MESSAGE) : 0 };
}
