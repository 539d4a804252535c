/* The part of a held run that is the same for commands and helpers: its reports and its deadlines.
 */

#include "supervisor/held-run.h"

#include <string.h>

#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "supervisor/worker.h"

/* With so many bytes that no daemon has taken, a run's pipes are not read, and it waits. */
enum { MOST_UNSENT = 1 << 20 };

static void report(HeldRun *run, RotaMessage message)
{
    server_report(run->server, &run->part, &message);
}

static RotaMessage with_text(RotaMessage message, const char *text)
{
    message.bytes = text;
    message.size = text ? strlen(text) : 0;
    return message;
}

void held_run_conclude(HeldRun *run, Ending ending, const char *message)
{
    if (run->has_concluded)
        return;
    run->has_concluded = true;
    run->ending = ending;
    run->message = g_strdup(message);
}

void held_run_report(gpointer data, const RotaMessage *message)
{
    HeldRun *run = data;
    g_autofree char *text = message->kind == WIRE_END ? message_text(message) : NULL;

    if (message->kind == ROTA_MESSAGE_LEFT)
        left_pipes_collect(&run->left_pipes, message);
    else if (message->kind == WIRE_END)
        held_run_conclude(run, (Ending)message->first, text);
    else if (message->kind < ROTA_MESSAGE_KINDS)
        report(run, *message);
}

static bool is_full(gpointer run)
{
    return ((HeldRun *)run)->part.unsent >= MOST_UNSENT;
}

/* Stopping */

static RotaPause take_turn(gpointer data);

/* A run that ended while the supervisor was suspended must not count as stopped. A few turns read
 * all that its pipes can hold. */
static void catch_up(HeldRun *run)
{
    enum { MOST_TURNS = 12 };

    for (int i = 0; i < MOST_TURNS && !run->has_ended; i++)
        take_turn(run);
}

static void escalate_stop(RotaTimer *timer, gpointer data)
{
    HeldRun *run = data;

    if (++run->stop == STOP_GRACE_OVER)
        rota_timer_start(timer, ROTA_CLEANUP_TIME, 0);
    run->kind->stop(run);
    poll_task_wake(&run->task, ROTA_PRIORITY_IMMEDIATE);
}

void held_run_stop(HeldRun *run, const RotaMessage *order)
{
    RotaDuration grace = MAX(order->second, 0);

    rota_scheduler_update_now(run->server->scheduler);
    if (run->stop == STOP_NONE)
        catch_up(run);
    if (run->has_ended)
        return;
    if (run->stop == STOP_NONE) {
        report(run, (RotaMessage){
                        REPORT_STOPPING, { order->first }, { grace }, order->bytes, order->size });
        rota_timer_start(&run->stop_timer, grace, 0);
        escalate_stop(&run->stop_timer, run);
    } else if (run->stop == STOP_ASKED && grace < rota_timer_time_left(&run->stop_timer)) {
        rota_timer_start(&run->stop_timer, grace, 0);
    }
}

void held_run_stop_for(HeldRun *run, RotaStatus status, RotaDuration grace, const char *reason)
{
    RotaMessage order =
        with_text((RotaMessage){ ORDER_STOP, .first = status, .second = grace }, reason);

    held_run_stop(run, &order);
}

static void on_timeout(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    HeldRun *run = data;
    g_autofree char *reason =
        g_strdup_printf("timed out after %s", rota_duration_format(run->order.timeout).text);

    held_run_stop_for(run, ROTA_STATUS_TIMEOUT, run->order.grace, reason);
}

void held_run_review_lease(HeldRun *run)
{
    const SharedPage *page = run->server->page;

    rota_timer_stop(&run->lease_timer);
    if (!page || run->has_ended || run->order.safe_until == ROTA_NEVER)
        return;

    RotaDuration percent = page->lease / 100;
    RotaUptime kill_at = MAX(page->renewed + percent * LEASE_KILL_PERCENT, run->order.safe_until);
    RotaDuration left = kill_at - rota_scheduler_update_now(run->server->scheduler);
    RotaDuration grace =
        MIN(run->order.grace, percent * (LEASE_KILL_PERCENT - LEASE_LAST_STOP_PERCENT));

    if (left > grace)
        rota_timer_start(&run->lease_timer, left - grace, 0);
    else
        held_run_stop_for(run, ROTA_STATUS_INTERRUPTED, left, "its node could not renew its lease");
}

static void on_lease_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer run)
{
    held_run_review_lease(run);
}

/* From the start to the end */

static void close_run(HeldRun *run)
{
    run->is_closed = true;
    server_review(run);
}

static void on_pipes_ended(gpointer run, const char *why_early)
{
    report(run, with_text((RotaMessage){ .kind = REPORT_CLOSED }, why_early));
    close_run(run);
}

static void stop_executing(HeldRun *run)
{
    poll_task_clear(&run->task);
    rota_timer_stop(&run->timeout_timer);
    rota_timer_stop(&run->lease_timer);
    rota_timer_stop(&run->stop_timer);
    run->kind->clear(run);
    g_clear_pointer(&run->order.work, g_bytes_unref);
    run->has_ended = true;
    run->is_held_back = false;
}

static RotaPause end(HeldRun *run)
{
    static const PipeListener listener = { held_run_report, on_pipes_ended, is_full };
    RotaMessage ending = message_of_ending(run->ending, run->message);

    stop_executing(run);
    run->has_late_output = run->left_pipes && run->left_pipes->len;
    if (run->left_pipes)
        report(run, (RotaMessage){ REPORT_LEFT, .first = run->has_late_output });
    ending.second = rota_scheduler_now(run->server->scheduler);
    report(run, ending);
    if (run->has_late_output)
        left_pipes_add(run->server->left_pipes, g_steal_pointer(&run->left_pipes), &listener, run);
    else
        close_run(run);
    return PAUSE_END;
}

static RotaPause take_turn(gpointer data)
{
    HeldRun *run = data;

    run->is_held_back = is_full(run);
    if (run->is_held_back)
        return pause_for(NULL, 0, ROTA_NEVER);

    RotaPause pause = run->kind->turn(run);
    return pause.kind == ROTA_PAUSE_END ? end(run) : pause;
}

void held_run_resume(HeldRun *run)
{
    if (run->is_held_back && !is_full(run)) {
        run->is_held_back = false;
        poll_task_wake(&run->task, ROTA_PRIORITY_NORMAL);
    }
}

static HeldRun *held_run_new(Server *server, int64_t id, const RotaMessage *message)
{
    RotaArena texts = { 0 };
    Order order = order_unpack(message, &texts);
    const HeldKind *kind = order.helper ? &held_process : &held_command;
    HeldRun *run = g_malloc0(kind->size);

    *run = (HeldRun){ { .run = id }, server, kind, order, .texts = texts };
    poll_task_init(&run->task, server->scheduler, ROTA_PRIORITY_NORMAL, take_turn, run);
    rota_timer_init(&run->timeout_timer, server->scheduler, on_timeout, run);
    rota_timer_init(&run->lease_timer, server->scheduler, on_lease_timer, run);
    rota_timer_init(&run->stop_timer, server->scheduler, escalate_stop, run);
    g_hash_table_insert(server->runs, &run->part.run, run);
    return run;
}

void held_run_start(Server *server, int64_t id, const RotaMessage *order, int image_fd)
{
    HeldRun *run = held_run_new(server, id, order);
    RotaDuration spent = rota_scheduler_update_now(server->scheduler) - run->order.began;
    g_autoptr(GError) error = NULL;

    if (!run->kind->start(run, image_fd, &error)) {
        held_run_conclude(run, ENDING_FAILED, error->message);
        end(run);
        return;
    }
    poll_task_wake(&run->task, ROTA_PRIORITY_NORMAL);
    if (run->order.timeout != ROTA_NEVER)
        rota_timer_start(&run->timeout_timer, MAX(run->order.timeout - spent, 0), 0);
    held_run_review_lease(run);
}

void held_run_free(gpointer data)
{
    HeldRun *run = data;

    if (!run->has_ended)
        stop_executing(run);
    journal_drop(&run->server->journal, &run->part);
    g_clear_pointer(&run->left_pipes, g_array_unref);
    g_clear_pointer(&run->summary, g_bytes_unref);
    g_bytes_unref(run->order.note);
    rota_arena_clear(&run->texts);
    g_free(run->message);
    g_free(run);
}
