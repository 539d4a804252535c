/* rota-helper: holds one plugin on the daemon's behalf, so that the plugin can harm only this. */

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/base/thread.h"
#include "lib/plugin/descriptors.h"
#include "lib/plugin/sweep.h"
#include "runners/helper.h"
#include "runners/worker.h"

/* The main thread belongs to the plugin, which may never give it back. A second one listens. */
typedef struct {
    Wire wire;
    const char *path;
    RotaImage *image;
    RotaPluginInfo *info;
    RotaJobState job_state;
    GAsyncQueue *inbox; /* copies of RotaMessage, from the listener to the main thread */

    GMutex lock;        /* guards the rest */
    Worker *worker;     /* NULL between runs */
    unsigned interrupt; /* the last of WIRE_RUN, WIRE_STOP and WIRE_KILL */
    bool is_busy;
} Service;

static void post(Service *service, const RotaMessage *message)
{
    RotaMessage *copy = g_memdup2(message, sizeof *message);

    copy->bytes = g_memdup2(message->bytes, message->size);
    g_async_queue_push(service->inbox, copy);
}

static void free_copy(RotaMessage *message)
{
    g_free((char *)message->bytes);
    g_free(message);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaMessage, free_copy)

static void hear(Service *service, const RotaMessage *message)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->lock);
    bool interrupts = message->kind == WIRE_STOP || message->kind == WIRE_KILL;

    if (interrupts || message->kind == WIRE_RUN)
        service->interrupt = message->kind;
    if (interrupts && service->worker)
        worker_interrupt(service->worker, message->kind);
    if (!interrupts)
        post(service, message);
    service->is_busy |= message->kind < WIRE_STOP;
}

/* When the daemon hangs up or dies, an idle helper gets time to close its job state. A busy one
 * kills itself and its children. */
static gpointer listen_to_daemon(gpointer data)
{
    Service *service = data;

    for (RotaMessage message; wire_receive(&service->wire, &message) == RECEIVED_MESSAGE;)
        hear(service, &message);

    g_mutex_lock(&service->lock);
    if (service->worker)
        worker_interrupt(service->worker, WIRE_KILL);
    if (service->is_busy) {
        rota_sweep_flush();
        kill(0, SIGKILL);
    }
    alarm(HELPER_FAREWELL / ROTA_SECOND + 1);
    post(service, &(RotaMessage){ .kind = WIRE_END });
    g_mutex_unlock(&service->lock);
    return NULL;
}

static void await_ack(gpointer data)
{
    free_copy(g_async_queue_pop(((Service *)data)->inbox));
}

static void set_worker(Service *service, Worker *worker)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->lock);

    service->worker = worker;
    if (worker && service->interrupt != WIRE_RUN)
        worker_interrupt(worker, service->interrupt);
}

/* Comes before each last word, since the daemon may hang up as soon as it has that. */
static void become_idle(Service *service)
{
    fflush(NULL);
    g_mutex_lock(&service->lock);
    service->is_busy = false;
    g_mutex_unlock(&service->lock);
}

static void answer(Service *service, RotaMessage ending)
{
    become_idle(service);
    wire_send(&service->wire, &ending);
}

/* Until there is a thread to listen, each request fails for want of one. NULL if the daemon hangs
 * up first. */
static GThread *start_listening(Service *service)
{
    for (RotaMessage message; wire_receive(&service->wire, &message) == RECEIVED_MESSAGE;) {
        g_autoptr(GError) error = NULL;

        hear(service, &message);

        GThread *listener = rota_thread_start("listener", listen_to_daemon, service, &error);
        if (listener)
            return listener;

        g_autoptr(RotaMessage) request = g_async_queue_try_pop(service->inbox);
        if (request)
            answer(service, message_of_ending(ENDING_FAILED, error->message));
    }
    return NULL;
}

static bool serve_run(Service *service, const RotaPlugin *plugin, const RotaRunInput *input,
                      RotaUptime expires, GError **error)
{
    Worker worker = {
        .wire = &service->wire, .expires = expires, .await_ack = await_ack, .data = service
    };

    if (!worker_begin(&worker, plugin, input, &service->job_state, error))
        return false;
    set_worker(service, &worker);
    RotaMessage ending = worker_drive(&worker);
    set_worker(service, NULL);
    answer(service, ending);
    worker_clear(&worker);
    return true;
}

static bool describe(Service *service, GError **error)
{
    const RotaPlugin *plugin = rota_image_open(service->image, error);

    if (plugin && !service->info)
        service->info = rota_plugin_info_new(service->path, plugin, service->image, error);
    return service->info != NULL;
}

/* On failure nothing has been sent, and the caller answers with the error. */
static bool serve(Service *service, const RotaMessage *request, GError **error)
{
    if (!describe(service, error))
        return false;
    if (request->kind == WIRE_DESCRIBE) {
        become_idle(service);
        send_description(&service->wire, service->info);
        return true;
    }

    const RotaPlugin *plugin = rota_image_load(service->image, error);
    if (!plugin)
        return false;

    g_autoptr(RotaRunInput) input = unpack_input(request, service->info);
    if (!input)
        return rota_invalid(error, "%s has changed since it was read", service->path);
    if (request->kind == WIRE_RUN)
        return serve_run(service, plugin, input, request->first, error);
    if (!rota_run_check(plugin, input, error))
        return false;
    answer(service, message_of_ending(ENDING_DONE, NULL));
    return true;
}

static void serve_all(Service *service)
{
    for (;;) {
        g_autoptr(RotaMessage) request = g_async_queue_pop(service->inbox);
        g_autoptr(GError) error = NULL;

        if (request->kind == WIRE_END)
            return;
        if (!serve(service, request, &error))
            answer(service, message_of_ending(ENDING_FAILED, error->message));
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
    Service service = { .path = argv[1], .image = image, .inbox = inbox };

    /* A line that was printed just before a crash is the one that matters. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGPIPE, SIG_IGN);
    wire_init(&service.wire, HELPER_WIRE_FD, WIRE_WORKER);

    GThread *listener = start_listening(&service);
    if (listener) {
        serve_all(&service);
        g_thread_join(listener);
    }
    rota_job_state_clear(&service.job_state);
    g_clear_pointer(&service.info, rota_plugin_info_unref);
    wire_clear(&service.wire);
    return 0;
}
