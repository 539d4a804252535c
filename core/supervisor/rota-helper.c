/* rota-helper: holds one plugin on the daemon's behalf, so that the plugin can harm only this. */

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/base/error.h"
#include "lib/base/thread.h"
#include "lib/plugin/cgroup-files.h"
#include "lib/plugin/sweep.h"
#include "supervisor/helper.h"
#include "supervisor/schedule-worker.h"
#include "supervisor/worker.h"

/* The main thread belongs to the plugin, which may never give it back. A second one listens. */
typedef struct {
    Wire wire;
    const char *path;
    RotaImage *image;
    RotaPluginInfo *info;
    RotaJobState job_state;
    ScheduleWorker schedules;
    GAsyncQueue *inbox; /* copies of RotaMessage, from the listener to the main thread */

    GMutex lock;        /* guards the rest */
    Worker *worker;     /* NULL between runs */
    unsigned interrupt; /* the last of WIRE_RUN, WIRE_STOP and WIRE_KILL */
    bool is_busy;
} HelperState;

static void post(HelperState *helper, const RotaMessage *message)
{
    RotaMessage *copy = g_malloc(sizeof *copy + message->size);

    *copy = *message;
    if (message->size)
        copy->bytes = memcpy(copy + 1, message->bytes, message->size);
    g_async_queue_push(helper->inbox, copy);
}

static void handle_message(HelperState *helper, const RotaMessage *message)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&helper->lock);
    bool interrupts = message->kind == WIRE_STOP || message->kind == WIRE_KILL;

    if (interrupts || message->kind == WIRE_RUN)
        helper->interrupt = message->kind;
    if (interrupts && helper->worker)
        worker_interrupt(helper->worker, message->kind);
    if (message->kind == WIRE_SYNCED && helper->worker)
        worker_confirm_sync(helper->worker, message->first);
    if (!interrupts && message->kind != WIRE_SYNCED)
        post(helper, message);
    helper->is_busy |= message->kind < WIRE_STOP;
}

/* When the daemon hangs up or dies, an idle helper gets time to close its job state. A busy one
 * kills itself and its children. */
static gpointer listen_to_daemon(gpointer data)
{
    HelperState *helper = data;

    for (RotaMessage message; wire_receive(&helper->wire, &message) == RECEIVED_MESSAGE;)
        handle_message(helper, &message);

    g_mutex_lock(&helper->lock);
    if (helper->worker)
        worker_interrupt(helper->worker, WIRE_KILL);
    if (helper->is_busy) {
        rota_sweep_flush();
        kill(0, SIGKILL);
    }
    alarm(HELPER_EXIT_TIMEOUT / ROTA_SECOND + 1);
    post(helper, &(RotaMessage){ .kind = WIRE_END });
    g_mutex_unlock(&helper->lock);
    return NULL;
}

static void set_worker(HelperState *helper, Worker *worker)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&helper->lock);

    helper->worker = worker;
    if (worker && helper->interrupt != WIRE_RUN)
        worker_interrupt(worker, helper->interrupt);
}

/* Comes before each answer, since the daemon may hang up as soon as it has that. */
static void become_idle(HelperState *helper)
{
    fflush(NULL);
    g_mutex_lock(&helper->lock);
    helper->is_busy = false;
    g_mutex_unlock(&helper->lock);
}

static void answer(HelperState *helper, RotaMessage ending)
{
    become_idle(helper);
    wire_send(&helper->wire, &ending);
}

/* Until there is a thread to listen, each request fails for want of one. NULL if the daemon hangs
 * up first. */
static GThread *start_listening(HelperState *helper)
{
    for (RotaMessage message; wire_receive(&helper->wire, &message) == RECEIVED_MESSAGE;) {
        g_autoptr(GError) error = NULL;

        handle_message(helper, &message);

        GThread *listener = rota_thread_start("listener", listen_to_daemon, helper, &error);
        if (listener)
            return listener;

        g_autofree RotaMessage *request = g_async_queue_try_pop(helper->inbox);
        if (request)
            answer(helper, message_of_ending(ENDING_FAILED, error->message));
    }
    return NULL;
}

/* The supervisor may have moved the helper since its last run. */
static int open_own_cgroup(void)
{
    g_autofree char *path = rota_cgroup_own_path();

    return path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

/* The processor time is that of all runs so far, as it is when the supervisor reaps a helper. */
static void put_usage(HelperState *helper, const RotaRun *run, bool has_own_peak)
{
    int64_t peak = has_own_peak ? rota_usage_own_peak() : 0;

    wire_put(
        &helper->wire, (WireLabel){ 0 },
        &(RotaMessage){ ROTA_MESSAGE_USAGE, .cpu = rota_usage_own_cpu(),
                        .peak_memory = peak ? MAX(peak, rota_run_usage(run).peak_memory) : 0 });
}

/* Whether nothing of its runs is left for another job to meet: no job state, no thread of the
 * plugin's, and no process that could print through the helper. A child that it has reaped may have
 * left one. */
static bool is_free(const HelperState *helper)
{
    enum { OWN_THREADS = 2, FOLDER_LINKS = 2 };
    struct rusage reaped;
    struct stat threads;
    siginfo_t child;

    return !helper->job_state.bytes && getrusage(RUSAGE_CHILDREN, &reaped) == 0 &&
           reaped.ru_minflt == 0 && waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0 &&
           stat("/proc/self/task", &threads) == 0 && threads.st_nlink <= FOLDER_LINKS + OWN_THREADS;
}

static bool serve_run(HelperState *helper, const RotaPlugin *plugin, const RotaRunInput *input,
                      const RotaMessage *request, GError **error)
{
    Worker worker = { .wire = &helper->wire, .expires = request->first, .inbox = helper->inbox };
    g_auto(Descriptor) cgroup = request->second ? open_own_cgroup() : -1;
    bool has_own_peak = rota_usage_reset_peak();

    if (!worker_begin(&worker, plugin, input, &helper->job_state, error))
        return false;
    if (cgroup >= 0)
        rota_run_set_cgroup(worker.run, cgroup, true);
    set_worker(helper, &worker);
    RotaMessage ending = worker_drive(&worker);
    set_worker(helper, NULL);
    put_usage(helper, worker.run, has_own_peak);
    ending.second = is_free(helper);
    answer(helper, ending);
    worker_clear(&worker);
    return true;
}

static bool describe(HelperState *helper, GError **error)
{
    const RotaPlugin *plugin = rota_image_open(helper->image, error);

    if (plugin && !helper->info)
        helper->info = rota_plugin_info_new(helper->path, plugin, helper->image, error);
    return helper->info != NULL;
}

/* On failure nothing has been sent, and the caller answers with the error. */
static bool serve(HelperState *helper, const RotaMessage *request, GError **error)
{
    if (!describe(helper, error))
        return false;
    if (request->kind == WIRE_DESCRIBE) {
        become_idle(helper);
        send_description(&helper->wire, helper->info);
        return true;
    }

    const RotaPlugin *plugin = rota_image_load(helper->image, error);
    if (!plugin)
        return false;

    g_autoptr(RotaRunInput) input = unpack_input(request, helper->info);
    if (!input)
        return rota_invalid(error, "%s has changed since it was read", helper->path);
    if (request->kind == WIRE_RUN)
        return serve_run(helper, plugin, input, request, error);

    RotaMessage done = message_of_ending(ENDING_DONE, NULL);
    if (request->kind == WIRE_NEXT
            ? !schedule_worker_next(&helper->schedules, plugin, input, request, &done.second, error)
            : !rota_run_check(plugin, input, error))
        return false;
    answer(helper, done);
    return true;
}

static void serve_all(HelperState *helper)
{
    for (;;) {
        g_autofree RotaMessage *request = g_async_queue_pop(helper->inbox);
        g_autoptr(GError) error = NULL;

        if (request->kind == WIRE_END)
            return;
        if (!serve(helper, request, &error))
            answer(helper, message_of_ending(ENDING_FAILED, error->message));
    }
}

int main(int argc, char **argv)
{
    if (argc < 2 || getsid(0) != getpid() || fcntl(HELPER_WIRE_FD, F_SETFD, FD_CLOEXEC) != 0) {
        fputs("rota-helper: only rota starts this program\n", stderr);
        return 2;
    }

    bool has_copy = fcntl(HELPER_IMAGE_FD, F_SETFD, FD_CLOEXEC) == 0;
    g_autoptr(RotaImage) image = rota_image_adopt(argv[1], has_copy ? HELPER_IMAGE_FD : -1);
    g_autoptr(GAsyncQueue) inbox = g_async_queue_new();
    HelperState helper = { .path = argv[1], .image = image, .inbox = inbox };

    /* A line that was printed just before a crash is the one that matters. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGPIPE, SIG_IGN);
    wire_init(&helper.wire, HELPER_WIRE_FD, WIRE_WORKER);

    GThread *listener = start_listening(&helper);
    if (listener) {
        serve_all(&helper);
        g_thread_join(listener);
    }
    rota_job_state_clear(&helper.job_state);
    schedule_worker_clear(&helper.schedules);
    g_clear_pointer(&helper.info, rota_plugin_info_unref);
    wire_clear(&helper.wire);
    return 0;
}
