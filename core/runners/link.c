/* Sends orders to the supervisor, and hands each of its reports to whoever listens for that run. */

#include "runners/link.h"

#include <errno.h>
#include <sys/socket.h>

#include "lib/base/error.h"
#include "lib/base/paths.h"
#include "lib/base/thread.h"
#include "lib/plugin/process.h"
#include "supervisor/poll-task.h"

/* For a supervisor that is frozen while this process has to end. */
enum { EXIT_TIMEOUT_MILLISECONDS = 5000 };

typedef struct {
    int64_t id;
    LinkFunc func;
    gpointer data;
} LinkListener;

struct SupervisorLink {
    Wire wire;
    const SharedPage *page; /* NULL for a private supervisor */
    RotaProcess process;    /* of a private supervisor; otherwise its pid is 0 */
    GArray *held;           /* until it is taken */
    GBytes *file;           /* likewise */
    uint64_t file_fingerprint;
    GHashTable *listeners;
    int64_t last_id;
    PositionFunc on_position;
    gpointer position_data;

    bool is_reading;
    struct pollfd watched;
    PollTask task;
};

static void tell_position(const SupervisorLink *link, int64_t sequence)
{
    if (link->on_position)
        link->on_position(sequence, link->position_data);
}

static void dispatch(SupervisorLink *link, const RotaMessage *message)
{
    WireLabel label = link->wire.label;
    const LinkListener *listener = g_hash_table_lookup(link->listeners, &label.run);

    if (!listener)
        return;
    tell_position(link, label.sequence);
    listener->func(listener->data, message, label.sequence);
    tell_position(link, 0);
}

static gboolean is_any(gpointer id G_GNUC_UNUSED, gpointer listener G_GNUC_UNUSED,
                       gpointer unused G_GNUC_UNUSED)
{
    return TRUE;
}

static void tell_of_loss(SupervisorLink *link)
{
    for (const LinkListener *each; (each = g_hash_table_find(link->listeners, is_any, NULL));)
        each->func(each->data, NULL, 0);
}

static RotaPause take_turn(gpointer data)
{
    SupervisorLink *link = data;
    RotaMessage message;

    wire_flush(&link->wire);

    Received received = wire_receive(&link->wire, &message);
    if (received == RECEIVED_MESSAGE) {
        dispatch(link, &message);
        return link->is_reading ? PAUSE_YIELD : PAUSE_END;
    }
    /* A daemon is killed with its supervisor, and must not end any run in the moment between. */
    if (received == RECEIVED_END) {
        if (link_is_private(link))
            tell_of_loss(link);
        return pause_for(NULL, 0, ROTA_NEVER);
    }
    link->watched = wire_watch(&link->wire);
    return pause_for(&link->watched, 1, ROTA_NEVER);
}

static void wake(SupervisorLink *link)
{
    if (link->is_reading && !link->task.id)
        poll_task_wake(&link->task, ROTA_PRIORITY_NORMAL);
}

/* False if the supervisor has gone, or is silent for that long. A negative timeout is none. */
static bool await_message(SupervisorLink *link, RotaMessage *message, int timeout)
{
    Received received;

    while ((received = wire_receive(&link->wire, message)) == RECEIVED_NOTHING) {
        struct pollfd watched = wire_watch(&link->wire);

        if (poll(&watched, 1, timeout) == 0)
            break;
        wire_flush(&link->wire);
    }
    return received == RECEIVED_MESSAGE;
}

static void clear_report(gpointer held)
{
    g_variant_unref(((HeldReport *)held)->report);
}

static SupervisorLink *make_link(RotaScheduler *scheduler, int fd)
{
    SupervisorLink *link = g_new0(SupervisorLink, 1);

    wire_init(&link->wire, fd, WIRE_PEER);
    link->held = g_array_new(FALSE, FALSE, sizeof(HeldReport));
    g_array_set_clear_func(link->held, clear_report);
    link->listeners = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    poll_task_init(&link->task, scheduler, ROTA_PRIORITY_NORMAL, take_turn, link);
    rota_timer_unref(&link->task.timer);
    return link;
}

static void receive_file(SupervisorLink *link, const RotaMessage *message)
{
    g_auto(Descriptor) fd = wire_take_descriptor(&link->wire);
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fd, FALSE, NULL);

    link->file = mapped ? g_mapped_file_get_bytes(mapped) : NULL;
    link->file_fingerprint = (uint64_t)message->first;
}

SupervisorLink *link_new(RotaScheduler *scheduler, int fd, const SharedPage *page)
{
    SupervisorLink *link = make_link(scheduler, fd);

    link->page = page;
    RotaMessage message = { 0 };

    while (await_message(link, &message, -1) && message.kind == REPORT_HELD) {
        HeldReport held = { link->wire.label.run, variant_of_message(&message, HELD_TYPE) };

        g_array_append_val(link->held, held);
        link->last_id = MAX(link->last_id, held.id);
    }
    if (message.kind == REPORT_ALL_HELD && message.second)
        receive_file(link, &message);
    return link;
}

/* Returns 0 or an errno value. */
static int start_private(const char *program, RotaProcess *process, int *our_end)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;

    g_auto(Descriptor) theirs = ends[1];
    RotaLaunch launch = { program, (char *[]){ (char *)program, NULL }, environ,
                          .fds = { -1, -1, -1, theirs }, .fd_count = PRIVATE_SOCKET_FD + 1 };
    *our_end = ends[0];
    return rota_process_start(process, &launch);
}

SupervisorLink *link_new_private(RotaScheduler *scheduler, GError **error)
{
    g_autofree char *program = rota_path_of_helper(SUPERVISOR_PROGRAM);
    g_auto(Descriptor) fd = -1;
    RotaProcess process = { 0 };
    int failure = start_private(program, &process, &fd);

    if (failure) {
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot start %s: %s", program,
                       rota_start_strerror(failure));
        return NULL;
    }

    SupervisorLink *link = make_link(scheduler, g_steal_fd(&fd));
    link->process = process;
    g_array_unref(link_take_held(link));
    return link;
}

void link_free(SupervisorLink *link)
{
    struct pollfd writable = { .fd = link->wire.fd, .events = POLLOUT };

    while (link->wire.out->len && poll(&writable, 1, EXIT_TIMEOUT_MILLISECONDS) != 0)
        wire_flush(&link->wire);
    poll_task_clear(&link->task);
    wire_clear(&link->wire);
    if (link->process.pid)
        rota_process_reap(&link->process, true);
    g_clear_pointer(&link->held, g_array_unref);
    g_clear_pointer(&link->file, g_bytes_unref);
    g_hash_table_unref(link->listeners);
    g_free(link);
}

bool link_is_private(const SupervisorLink *link)
{
    return link->process.pid != 0;
}

GArray *link_take_held(SupervisorLink *link)
{
    link->is_reading = true;
    wake(link);
    return g_steal_pointer(&link->held);
}

void link_keep_file(SupervisorLink *link, int fd, uint64_t fingerprint)
{
    link_send(link, 0, &(RotaMessage){ ORDER_FILE, .first = (int64_t)fingerprint }, fd);
}

GBytes *link_take_file(SupervisorLink *link, uint64_t *fingerprint)
{
    *fingerprint = link->file_fingerprint;
    return g_steal_pointer(&link->file);
}

int64_t link_listen(SupervisorLink *link, int64_t id, LinkFunc func, gpointer data)
{
    LinkListener *listener = g_new(LinkListener, 1);

    *listener = (LinkListener){ id ? id : ++link->last_id, func, data };
    g_hash_table_insert(link->listeners, &listener->id, listener);
    return listener->id;
}

void link_unlisten(SupervisorLink *link, int64_t id)
{
    g_hash_table_remove(link->listeners, &id);
}

void link_watch_position(SupervisorLink *link, PositionFunc func, gpointer data)
{
    link->on_position = func;
    link->position_data = data;
}

bool link_is_logged(const SupervisorLink *link, int64_t sequence)
{
    return link->page->logged >= sequence;
}

/* Confirmations come many at once, and can wait for the link's next turn. That also finds out that
 * the supervisor has gone. */
void link_send(SupervisorLink *link, int64_t id, const RotaMessage *order, int fd)
{
    if (fd >= 0)
        wire_attach(&link->wire, fd);
    wire_put(&link->wire, (WireLabel){ .run = id }, order);
    if (order->kind != ORDER_CONFIRM)
        wire_flush(&link->wire);
    if (link->wire.out->len || !link->task.source)
        wake(link);
}

void link_pause(SupervisorLink *link)
{
    link->is_reading = false;
    poll_task_clear(&link->task);
}

void link_finish(SupervisorLink *link)
{
    RotaMessage message;

    if (!link->is_reading)
        return;
    link_pause(link);
    link_send(link, 0, &(RotaMessage){ .kind = ORDER_FINISH }, -1);
    while (await_message(link, &message, EXIT_TIMEOUT_MILLISECONDS) &&
           message.kind != REPORT_FINISHED)
        dispatch(link, &message);
}
