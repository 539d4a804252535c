/* Queues what is printed, for the main loop to take. A thread empties the pipes, because a step
 * that filled one would otherwise wait for the very loop that it holds. */

#include "runners/std-streams.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/eventfd.h>

#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "lib/plugin/process.h"
#include "lib/sched/host.h"
#include "runners/execution.h"

enum {
    STREAMS = 2,
    PIPE_SIZE = 64 << 10,
    QUEUED_BEFORE_WAITING = 1 << 20, /* a run's thread then gives the loop time to catch up */
    MOST_QUEUED = 64 << 20,
    LONGEST_STRAY_LINE = 64 << 10,
};

#define LONGEST_WAIT G_TIME_SPAN_SECOND

typedef struct {
    gpointer run;    /* NULL if it is not known */
    bool is_guessed; /* it came by descriptor, so any thread may have written it */
    int stream;
    size_t size;
    char bytes[];
} Printed;

/* There is one of these, as a process has one pair of streams. */
static struct {
    RotaScheduler *scheduler;
    pid_t pid; /* 0 unless they are captured */
    int saved[STREAMS], pipes[STREAMS], stop_fd;
    FILE *saved_files[STREAMS], *files[STREAMS];
    GThread *reader;
    Runners *runners; /* NULL while nothing is delivered */
    bool is_delivering;
    Secrets *secrets;

    GMutex lock; /* guards the rest, and reading the pipes */
    GCond taken;
    gpointer step; /* the run whose step is on the loop */
    GQueue queue;  /* of Printed */
    size_t queued, dropped;
    bool is_posted;
    char buffer[PIPE_SIZE];
} capture;

static _Thread_local gpointer thread_run;
static _Thread_local bool is_muted;

/* A sanitizer ends the process straight after its report. */
void __sanitizer_set_death_callback(void (*)(void)) __attribute__((weak)); // NOLINT

static void on_posted(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
    g_mutex_lock(&capture.lock);
    capture.is_posted = false;
    g_mutex_unlock(&capture.lock);
    std_streams_deliver();
}

/* The caller of these three holds the lock. */

static void enqueue(const Printed *head, const char *bytes)
{
    if (capture.queued > MOST_QUEUED) {
        capture.dropped += head->size;
        return;
    }

    Printed *printed = g_malloc(sizeof *head + head->size);
    *printed = *head;
    memcpy(printed->bytes, bytes, head->size);
    capture.queued += sizeof *head + sizeof(GList) + head->size;
    g_queue_push_tail(&capture.queue, printed);
}

static void read_pipes(void)
{
    for (int i = 0; i < STREAMS && capture.pipes[i] >= 0; i++) {
        ssize_t size = read(capture.pipes[i], capture.buffer, sizeof capture.buffer);

        if (size > 0)
            enqueue(&(Printed){ capture.step, true, STDOUT_FILENO + i, (size_t)size },
                    capture.buffer);
    }
}

static void wake_loop(void)
{
    if (capture.is_posted || !capture.queue.length)
        return;
    capture.is_posted = true;
    rota_scheduler_post(capture.scheduler, on_posted, NULL);
}

static gpointer read_until_stopped(gpointer data G_GNUC_UNUSED)
{
    struct pollfd fds[] = { { capture.stop_fd, POLLIN, 0 },
                            { capture.pipes[0], POLLIN, 0 },
                            { capture.pipes[1], POLLIN, 0 } };

    while (poll(fds, G_N_ELEMENTS(fds), -1) < 0 || !fds[0].revents) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture.lock);

        read_pipes();
        wake_loop();

        /* A plugin has closed or replaced the descriptor. */
        for (size_t i = 1; i < G_N_ELEMENTS(fds); i++)
            fds[i].fd = fds[i].revents & POLLIN || !fds[i].revents ? fds[i].fd : -1;
    }
    return NULL;
}

/* False if it is no run's, or this is a fork. */
static bool queue_from_thread(int stream, const char *bytes, size_t size)
{
    if (!thread_run || getpid() != g_atomic_int_get(&capture.pid))
        return false;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture.lock);

    /* Not during a step, which may be waiting for this thread to let go of `stdout`. */
    if (capture.queued > QUEUED_BEFORE_WAITING && !capture.step)
        g_cond_wait_until(&capture.taken, &capture.lock, g_get_monotonic_time() + LONGEST_WAIT);
    if (!g_atomic_int_get(&capture.pid))
        return false;
    read_pipes();
    enqueue(&(Printed){ thread_run, false, stream, size }, bytes);
    if (thread_run != capture.step) {
        wake_loop();
        return true;
    }
    g_clear_pointer(&locker, g_mutex_locker_free);
    std_streams_deliver();
    return true;
}

static ssize_t write_file(void *cookie, const char *bytes, size_t size)
{
    int stream = GPOINTER_TO_INT(cookie);

    if (is_muted || queue_from_thread(stream, bytes, size))
        return (ssize_t)size;

    ssize_t written = write(stream, bytes, size);
    return MAX(written, 0);
}

/* It is never closed, since a library may have kept the pointer. */
static FILE *open_file(int stream)
{
    FILE *file = fopencookie(GINT_TO_POINTER(stream), "w", // NOLINT(performance-no-int-to-ptr)
                             (cookie_io_functions_t){ .write = write_file });

    if (file) {
        setvbuf(file, NULL, _IONBF, 0);
        file->_fileno = stream; /* for fileno() */
    }
    return file;
}

static bool prepare_stream(int index, int *write_end)
{
    capture.files[index] = open_file(STDOUT_FILENO + index);
    capture.saved[index] = fcntl(STDOUT_FILENO + index, F_DUPFD_CLOEXEC, 0);
    if (!capture.files[index] || capture.saved[index] < 0)
        return false;
    if (!write_end)
        return true;
    if (!rota_pipe_open(&capture.pipes[index], write_end))
        return false;
    fcntl(capture.pipes[index], F_SETPIPE_SZ, PIPE_SIZE);
    return true;
}

static void close_descriptors(void)
{
    for (int i = 0; i < STREAMS; i++) {
        descriptor_close(&capture.saved[i]);
        descriptor_close(&capture.pipes[i]);
    }
    descriptor_close(&capture.stop_fd);
}

static void replace_streams(int out, int err)
{
    /* C++ streams keep the FILE that they found. */
    fflush(stdout);
    setvbuf(stdout, NULL, _IONBF, 0);

    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    capture.saved_files[0] = stdout;
    capture.saved_files[1] = stderr;
    stdout = capture.files[0];
    stderr = capture.files[1];
    capture.pid = getpid();
    if (__sanitizer_set_death_callback)
        __sanitizer_set_death_callback(std_streams_rescue);
}

bool std_streams_capture(RotaScheduler *scheduler, bool split, GError **error)
{
    g_auto(Descriptor) out = -1;
    g_auto(Descriptor) err = -1;

    capture.scheduler = scheduler;
    capture.saved[0] = capture.saved[1] = capture.pipes[0] = capture.pipes[1] = -1;
    capture.stop_fd = eventfd(0, EFD_CLOEXEC);
    if (capture.stop_fd < 0 || !prepare_stream(0, &out) || !prepare_stream(1, split ? &err : NULL))
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot open a pipe: %s", g_strerror(errno));
    else
        capture.reader = rota_thread_start("rota-stdout", read_until_stopped, NULL, error);
    if (!capture.reader) {
        close_descriptors();
        return false;
    }
    replace_streams(out, split ? err : out);
    return true;
}

/* `excepted` will mask its own, and may be NULL. */
static void mask_for_all_runs(const Execution *excepted, char *bytes, size_t size)
{
    for (const GList *link = capture.runners->executions.head; link; link = link->next) {
        const Execution *execution = link->data;

        if (execution != excepted && execution->mask.own)
            mask_in_place(&(Mask){ .own = execution->mask.own }, bytes, size);
    }
}

static void mask_everything(char *bytes, size_t size)
{
    const Secrets *shared = capture.runners ? capture.runners->secrets : NULL;

    mask_in_place(&(Mask){ .shared = shared, .others = capture.secrets }, bytes, size);
    if (capture.runners)
        mask_for_all_runs(NULL, bytes, size);
}

static void log_stray_line(Runners *runners)
{
    GString *line = runners->stray_line;
    g_autoptr(GString) text = g_string_new(NULL);

    mask_everything(line->str, line->len);
    rota_text_append_printable(text, line->str, line->len);
    rota_log_line(
        &(RotaLogLine){ .level = ROTA_LOG_INFO, .is_output = true, .message = text->str });
    g_string_truncate(line, 0);
}

static void log_stray(Runners *runners, const Printed *printed)
{
    for (const char *at = printed->bytes; at < printed->bytes + printed->size; at++) {
        if (*at != '\n')
            g_string_append_c(runners->stray_line, *at);
        if (*at == '\n' || runners->stray_line->len == LONGEST_STRAY_LINE)
            log_stray_line(runners);
    }
}

/* A run on a thread that is the only run, as under `rota once`. */
static Execution *sole_thread_run(const Runners *runners)
{
    Execution *first = runners->executions.length == 1 ? runners->executions.head->data : NULL;

    return first && first->runner == &thread_runner && first->has_started ? first : NULL;
}

static void deliver(Runners *runners, Printed *printed)
{
    Execution *execution = printed->run ? printed->run : sole_thread_run(runners);

    if (!execution) {
        log_stray(runners, printed);
        return;
    }
    if (printed->is_guessed) {
        mask_for_all_runs(execution, printed->bytes, printed->size);
        execution->mask.others = capture.secrets;
    }
    report_output(execution, printed->stream, printed->bytes, printed->size);
    execution->mask.others = NULL;
}

static void rescue_text(char *bytes, size_t size)
{
    mask_everything(bytes, size);
    if (write(STDERR_FILENO, bytes, size) < 0)
        return;
}

/* The thread that is dying may hold the lock itself, so the wait for it is short. */
void std_streams_rescue(void)
{
    if (!g_atomic_int_compare_and_exchange(&capture.pid, getpid(), 0))
        return;
    dup2(capture.saved[0], STDOUT_FILENO);
    dup2(capture.saved[1], STDERR_FILENO);
    for (int tries = 0; !g_mutex_trylock(&capture.lock); poll(NULL, 0, 1)) {
        if (++tries == 100)
            return;
    }
    for (const GList *link = capture.queue.head; link; link = link->next)
        rescue_text(((Printed *)link->data)->bytes, ((Printed *)link->data)->size);
    for (int i = 0; i < STREAMS; i++) {
        ssize_t size = read(capture.pipes[i], capture.buffer, sizeof capture.buffer);

        rescue_text(capture.buffer, (size_t)MAX(size, 0));
    }
    g_mutex_unlock(&capture.lock);
}

void std_streams_release(void)
{
    if (!capture.reader)
        return;
    std_streams_deliver();
    eventfd_write(capture.stop_fd, 1);
    g_thread_join(g_steal_pointer(&capture.reader));
    std_streams_rescue();
    stdout = capture.saved_files[0];
    stderr = capture.saved_files[1];
    rota_scheduler_unpost(capture.scheduler, on_posted, NULL);
    g_queue_clear_full(&capture.queue, g_free);
    g_clear_pointer(&capture.secrets, secrets_free);
    close_descriptors();
}

void std_streams_add_secrets(const GPtrArray *values)
{
    if (capture.reader)
        secrets_add_recent(&capture.secrets, values);
}

void std_streams_attach(Runners *runners)
{
    std_streams_deliver();
    if (capture.runners && capture.runners->stray_line->len)
        log_stray_line(capture.runners);
    capture.runners = runners;
}

/* The caller owns what is in the queue. */
static GQueue take_queue(size_t *dropped)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture.lock);

    read_pipes();

    GQueue queue = capture.queue;
    g_queue_init(&capture.queue);
    *dropped = capture.dropped;
    capture.queued = capture.dropped = 0;
    if (queue.length)
        g_cond_broadcast(&capture.taken);
    return queue;
}

void std_streams_deliver(void)
{
    size_t dropped;

    if (!capture.pid || !capture.runners || capture.is_delivering)
        return;
    capture.is_delivering = true;

    GQueue queue = take_queue(&dropped);
    for (Printed *printed; (printed = g_queue_pop_head(&queue)); g_free(printed))
        deliver(capture.runners, printed);
    if (dropped)
        rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                       "%zu bytes that plugins printed were dropped: the main loop was held up",
                       dropped);
    capture.is_delivering = false;
}

void std_streams_mute(bool muted)
{
    is_muted = muted;
}

/* Only a plugin that has asked for a buffer leaves anything in one. */
void std_streams_set_thread_run(gpointer run)
{
    for (int i = 0; !run && i < STREAMS; i++) {
        if (capture.files[i] && __fpending(capture.files[i]))
            fflush(capture.files[i]);
    }
    thread_run = run;
}

/* Returns whether anything is queued. */
static bool set_step(gpointer run)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture.lock);

    capture.step = run;
    if (capture.queued > QUEUED_BEFORE_WAITING)
        g_cond_broadcast(&capture.taken);
    return capture.queue.length > 0;
}

void std_streams_enter_step(gpointer run)
{
    std_streams_set_thread_run(run);
    set_step(run);
}

/* More may be queued in the run's name during the first delivery. */
void std_streams_leave_step(void)
{
    std_streams_set_thread_run(NULL);
    std_streams_deliver();
    if (set_step(NULL))
        std_streams_deliver();
}
