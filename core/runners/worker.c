/* The host of a run in thread and in process mode. */

#include "runners/worker.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "lib/base/error.h"
#include "lib/base/time.h"
#include "lib/plugin/descriptors.h"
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

static void tell(Worker *worker, WireKind kind, int64_t first, const char *bytes, size_t size)
{
    wire_send(worker->wire, &(Message){ kind, first, 0, bytes, size });
}

static void tell_log(gpointer data, RotaLogLevel level, const char *message)
{
    tell(data, WIRE_LOG, level, message, strlen(message));
}

static void tell_output(gpointer data, int stream, const char *bytes, size_t size)
{
    tell(data, WIRE_OUTPUT, stream, bytes, size);
}

static void tell_checkpoint(gpointer data, GBytes *bytes)
{
    tell(data, WIRE_CHECKPOINT, 0, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static void tell_spawned(gpointer data, pid_t pid)
{
    Worker *worker = data;

    tell(worker, WIRE_SPAWNED, pid, NULL, 0);
    if (worker->await_noted)
        worker->await_noted(worker->data);
}

static void tell_left(gpointer data, int stream, int fd)
{
    Worker *worker = data;
    Message message = { .kind = WIRE_LEFT, .first = stream };

    if (fd < 0)
        wire_send(worker->wire, &message);
    else
        wire_pass(worker->wire, &message, fd);
    descriptor_close(&fd);
}

static void flush_progress(Worker *worker)
{
    if (worker->progress.kind != WIRE_PROGRESS)
        return;
    wire_send(worker->wire, &worker->progress);
    worker->progress_told = worker->progress;
    worker->progress = (Message){ 0 };
    worker->progress_at = rota_clock_uptime();
}

/* An inner loop may report every item. That is passed on for each hundredth, or now and then. */
static void note_progress(gpointer data, int64_t done, int64_t total)
{
    Worker *worker = data;
    bool has_leapt = total && done - worker->progress_told.first > total / 100;

    worker->progress = (Message){ .kind = WIRE_PROGRESS, .first = done, .second = total };
    if (has_leapt || rota_clock_uptime() - worker->progress_at >= PROGRESS_INTERVAL)
        flush_progress(worker);
}

static const RotaRunHost host = {
    .now = now,
    .slice_is_over = slice_is_over,
    .overdue = overdue,
    .log = tell_log,
    .output = tell_output,
    .progress = note_progress,
    .checkpoint = tell_checkpoint,
    .spawned = tell_spawned,
    .left = tell_left,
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

static void rest(Worker *worker, const RotaPause *pause)
{
    struct pollfd *fds = g_new(struct pollfd, pause->count + 1);
    RotaDuration left = CLAMP(pause->deadline - rota_clock_uptime(), 0, 365 * ROTA_DAY);
    struct timespec timeout = { (time_t)(left / ROTA_SECOND), (long)(left % ROTA_SECOND) };
    eventfd_t wakes;

    for (size_t i = 0; i < pause->count; i++)
        fds[i] = pause->fds[i];
    fds[pause->count] = (struct pollfd){ .fd = worker->wake_fd, .events = POLLIN };

    flush_progress(worker);
    tell(worker, WIRE_RESTING, true, NULL, 0);
    ppoll(fds, pause->count + 1, &timeout, NULL);
    tell(worker, WIRE_RESTING, false, NULL, 0);
    eventfd_read(worker->wake_fd, &wakes);
    g_free(fds);
}

Message worker_drive(Worker *worker)
{
    RotaDuration timeout = rota_priority_timeout(worker->input->priority);

    worker->step_began = rota_clock_uptime();
    for (RotaPause pause; (pause = rota_run_advance(worker->run)).kind != ROTA_PAUSE_END;) {
        if (pause.kind == ROTA_PAUSE_WAIT)
            rest(worker, &pause);
        worker->step_began = rota_clock_uptime();
        worker->expires = worker->step_began + timeout;
    }
    flush_progress(worker);

    RotaOutcome outcome = rota_run_outcome(worker->run);
    return message_of_ending(ending_of(outcome), outcome.message);
}

void worker_interrupt(Worker *worker, WireKind kind)
{
    if (kind == WIRE_KILL)
        rota_run_kill(worker->run);
    else
        rota_run_stop(worker->run);
    eventfd_write(worker->wake_fd, 1);
}

Message message_of_ending(Ending ending, const char *text)
{
    return (Message){ WIRE_END, ending, 0, text, text ? strnlen(text, ROTA_LONGEST_MESSAGE) : 0 };
}

Ending ending_of(RotaOutcome outcome)
{
    if (outcome.stopped)
        return ENDING_STOPPED;
    return outcome.failed ? ENDING_FAILED : ENDING_DONE;
}
