/* The supervisor's end of the socket: it takes orders, and sends the journal. */

#include <fcntl.h>

#include "supervisor/held-run.h"

/* How much of the journal is put on the wire ahead of what the socket has taken. */
enum { MOST_AHEAD = 64 << 10 };

/* While orders keep coming, reports gather for this long, so that the daemon wakes once for many.
 */
#define GATHER_TIME (5 * ROTA_MILLISECOND)

/* How long a run is kept after its last message is sent. By then a daemon has stored that. */
#define FORGET_TIME (2 * ROTA_SECOND)

/* How long it is kept for a log that has yet to write its lines. */
#define LONGEST_LOG_WAIT (10 * ROTA_SECOND)

void server_report(Server *server, JournalPart *part, const RotaMessage *message)
{
    journal_add(&server->journal, part, message);
    if (server->is_connected && !server->task.id && !server->wire.out->len)
        poll_task_wake(&server->task, ROTA_PRIORITY_NORMAL);
}

void server_review(HeldRun *run)
{
    Server *server = run->server;

    if (!run->is_closed || !run->is_confirmed || run->done_link.data)
        return;
    run->done_link.data = run;
    run->done_at = rota_scheduler_now(server->scheduler);
    g_queue_push_tail_link(&server->done, &run->done_link);
    if (!rota_timer_is_active(&server->forget_timer))
        rota_timer_start(&server->forget_timer, FORGET_TIME, 0);
}

/* A run without late output has nothing left to store. */
static bool may_forget(const HeldRun *run)
{
    const Server *server = run->server;
    RotaDuration age = rota_scheduler_now(server->scheduler) - run->done_at;

    if (!server->is_connected || run->part.unsent || (run->has_late_output && age < FORGET_TIME))
        return false;
    return !server->page || server->page->logged >= run->part.last_sequence ||
           age >= LONGEST_LOG_WAIT;
}

static void forget_done(RotaTimer *timer, gpointer data)
{
    Server *server = data;

    for (GList *link = server->done.head, *next; link; link = next) {
        HeldRun *run = link->data;

        next = link->next;
        if (may_forget(run)) {
            g_queue_unlink(&server->done, link);
            g_hash_table_remove(server->runs, &run->part.run);
        }
    }
    if (server->done.length)
        rota_timer_start(timer, FORGET_TIME, 0);
}

/* Orders */

static void take_order_about(HeldRun *run, const RotaMessage *order)
{
    switch (order->kind) {
    case ORDER_STOP:
        held_run_stop(run, order);
        break;
    case ORDER_SAFE_UNTIL:
        run->order.safe_until = order->first;
        held_run_review_lease(run);
        break;
    case ORDER_SYNCED:
        if (!run->has_ended && run->kind == &held_process)
            held_process_confirm_sync(run, order->first);
        break;
    case ORDER_SUMMARY:
        g_clear_pointer(&run->summary, g_bytes_unref);
        run->summary = g_bytes_new(order->bytes, order->size);
        journal_trim(&run->server->journal, &run->part, order->first);
        break;
    case ORDER_CONFIRM:
        run->is_confirmed = true;
        server_review(run);
        break;
    default:
        break;
    }
}

static void start_run(Server *server, const RotaMessage *order)
{
    if (order->first == IMAGE_ATTACHED) {
        descriptor_close(&server->image_fd);
        server->image_fd = wire_take_descriptor(&server->wire);
    }
    held_run_start(server, server->wire.label.run, order,
                   order->first == IMAGE_NONE ? -1 : server->image_fd);
}

/* Closing any descriptor of a file undoes the process's locks on it, so that comes first. */
static void lock_folder(Server *server)
{
    descriptor_close(&server->lock_fd);
    server->lock_fd = wire_take_descriptor(&server->wire);
    fcntl(server->lock_fd, F_SETLK,
          &(struct flock){ .l_type = F_WRLCK, .l_start = SUPERVISOR_LOCK_BYTE, .l_len = 1 });
}

static void keep_file(Server *server, int64_t fingerprint)
{
    descriptor_close(&server->file_fd);
    server->file_fd = wire_take_descriptor(&server->wire);
    server->file_fingerprint = fingerprint;
}

static void finish(Server *server)
{
    descriptor_close(&server->lock_fd);
    left_pipes_give_up(server->left_pipes);
    server_report(server, &server->own_part, &(RotaMessage){ .kind = REPORT_FINISHED });
}

static void take_order(Server *server, const RotaMessage *order)
{
    HeldRun *run = g_hash_table_lookup(server->runs, &server->wire.label.run);

    if (run)
        take_order_about(run, order);
    else if (order->kind == ORDER_START)
        start_run(server, order);
    else if (order->kind == ORDER_DISMISS)
        helper_pool_dismiss(server, order->first);
    else if (order->kind == ORDER_LOCK)
        lock_folder(server);
    else if (order->kind == ORDER_FILE)
        keep_file(server, order->first);
    else if (order->kind == ORDER_FINISH)
        finish(server);
}

/* The socket */

static void send_journal(Server *server)
{
    Wire *wire = &server->wire;

    for (JournalPart *part;
         wire->out->len < MOST_AHEAD && (part = journal_put_next(&server->journal, wire));) {
        if (part != &server->own_part)
            held_run_resume((HeldRun *)part);
    }
    wire_flush(wire);
    server->last_sent = rota_scheduler_now(server->scheduler);
}

static RotaPause take_turn(gpointer data)
{
    Server *server = data;
    RotaMessage order;
    Received received = wire_receive(&server->wire, &order);

    if (received == RECEIVED_END) {
        server_disconnect(server);
        return PAUSE_END;
    }
    if (received == RECEIVED_MESSAGE)
        take_order(server, &order);
    if (received != RECEIVED_MESSAGE ||
        rota_scheduler_now(server->scheduler) - server->last_sent >= GATHER_TIME)
        send_journal(server);
    if (received == RECEIVED_MESSAGE || (server->journal.next && !server->wire.out->len))
        return PAUSE_YIELD;
    server->watched = wire_watch(&server->wire);
    return pause_for(&server->watched, 1, ROTA_NEVER);
}

static void put_held(gpointer id G_GNUC_UNUSED, gpointer data, gpointer wire)
{
    const HeldRun *run = data;
    g_autoptr(GVariant) held = g_variant_ref_sink(
        g_variant_new("(bbb@ay@ay)", run->has_ended, run->is_confirmed, run->has_late_output,
                      variant_of_bytes(run->order.note), variant_of_bytes(run->summary)));
    RotaMessage message = message_of_variant(REPORT_HELD, held);

    wire_put(wire, (WireLabel){ .run = run->part.run }, &message);
}

void server_connect(Server *server, int fd)
{
    server->is_connected = true;
    wire_init(&server->wire, fd, WIRE_PEER);
    g_hash_table_foreach(server->runs, put_held, &server->wire);

    int file_fd = server->file_fd < 0 ? -1 : fcntl(server->file_fd, F_DUPFD_CLOEXEC, 0);
    if (file_fd >= 0)
        wire_attach(&server->wire, file_fd);
    wire_put(&server->wire, (WireLabel){ 0 },
             &(RotaMessage){ REPORT_ALL_HELD, .first = server->file_fingerprint,
                             .second = file_fd >= 0 });
    poll_task_wake(&server->task, ROTA_PRIORITY_NORMAL);
}

/* The next daemon may have other code for a job, and knows no keys. */
static void forget_helper_key(gpointer id G_GNUC_UNUSED, gpointer run,
                              gpointer unused G_GNUC_UNUSED)
{
    ((HeldRun *)run)->order.helper_key = 0;
}

void server_disconnect(Server *server)
{
    if (!server->is_connected)
        return;
    server->is_connected = false;
    for (RotaMessage order; wire_receive(&server->wire, &order) == RECEIVED_MESSAGE;)
        take_order(server, &order);
    poll_task_clear(&server->task);
    wire_clear(&server->wire);
    journal_drop(&server->journal, &server->own_part);
    journal_rewind(&server->journal);
    g_hash_table_foreach(server->runs, forget_helper_key, NULL);
    helper_pool_dismiss_all(server);
}

bool server_is_connected(const Server *server)
{
    return server->is_connected;
}

static gboolean is_open(gpointer id G_GNUC_UNUSED, gpointer run, gpointer unused G_GNUC_UNUSED)
{
    return !((HeldRun *)run)->is_confirmed;
}

bool server_has_open_runs(const Server *server)
{
    return g_hash_table_find(server->runs, is_open, NULL) != NULL;
}

static gboolean is_going(gpointer id G_GNUC_UNUSED, gpointer run, gpointer unused G_GNUC_UNUSED)
{
    return !((HeldRun *)run)->has_ended;
}

bool server_has_going_runs(const Server *server)
{
    return g_hash_table_find(server->runs, is_going, NULL) != NULL;
}

static void interrupt(gpointer id G_GNUC_UNUSED, gpointer data, gpointer unused G_GNUC_UNUSED)
{
    HeldRun *run = data;

    held_run_stop_for(run, ROTA_STATUS_INTERRUPTED, run->order.grace, "rota was stopped");
}

void server_stop_runs(Server *server)
{
    g_hash_table_foreach(server->runs, interrupt, NULL);
}

Server *server_new(RotaScheduler *scheduler, const SharedPage *page)
{
    Server *server = g_new(Server, 1);

    *server = (Server){
        .scheduler = scheduler,
        .page = page,
        .runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, held_run_free),
        .left_pipes = left_pipes_new(scheduler),
        .lock_fd = -1,
        .image_fd = -1,
        .file_fd = -1,
        .cgroup_fd = -1,
    };
    server_claim_cgroup(server, NULL);
    helper_pool_init(server);
    rota_timer_init(&server->forget_timer, scheduler, forget_done, server);
    poll_task_init(&server->task, scheduler, ROTA_PRIORITY_NORMAL, take_turn, server);
    return server;
}

void server_free(Server *server)
{
    server_disconnect(server);
    left_pipes_free(server->left_pipes);
    rota_timer_stop(&server->forget_timer);
    g_hash_table_unref(server->runs);
    helper_pool_clear(server);
    descriptor_close(&server->lock_fd);
    descriptor_close(&server->image_fd);
    descriptor_close(&server->file_fd);
    descriptor_close(&server->cgroup_fd);
    g_free(server);
}
