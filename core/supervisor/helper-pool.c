/* Keeps helpers between runs, and hands them to the next.
 *
 * One in which a run has left something, such as job state, is for that job alone. The others serve
 * any job of their plugin, so that a crowd of short runs takes turns in a few. */

#include <signal.h>

#include "lib/base/time.h"
#include "supervisor/held-run.h"

enum { MOST_IDLE = 32 };

#define IDLE_TIMEOUT (10 * ROTA_MINUTE)

/* While runs wait, a new helper is started for the first of them: so long after the last new one,
 * which is about what it takes to start; or so long after the last that came free. */
#define START_PERIOD ROTA_MILLISECOND
#define LONGEST_TURN (10 * ROTA_MILLISECOND)

typedef struct {
    Server *server;
    Helper *helper;
    int64_t key;         /* 0 once it has been told to exit */
    RotaUptime deadline; /* for its next run, or for its exit */
    GList link;
    PollTask task;
} IdleHelper;

static GQueue *queue_of(const IdleHelper *idle)
{
    return idle->key ? &idle->server->helpers.idle : &idle->server->helpers.exiting;
}

/* Frees all but the helper. */
static Helper *detach(IdleHelper *idle)
{
    Helper *helper = idle->helper;

    poll_task_clear(&idle->task);
    g_queue_unlink(queue_of(idle), &idle->link);
    g_free(idle);
    return helper;
}

static void keep(Server *server, Helper *helper, int64_t key);

static void dismiss(IdleHelper *idle)
{
    Server *server = idle->server;

    keep(server, detach(idle), 0);
}

static RotaPause attend(gpointer data)
{
    IdleHelper *idle = data;
    Helper *helper = idle->helper;
    RotaUptime now = rota_scheduler_now(idle->server->scheduler);

    if (rota_process_reap(&helper->process, false)) {
        helper_free(detach(idle));
        return PAUSE_END;
    }
    if (idle->key && now >= idle->deadline) {
        dismiss(idle);
        return PAUSE_END;
    }
    if (now >= idle->deadline) {
        rota_process_signal(&helper->process, SIGKILL);
        idle->deadline = now + HELPER_EXIT_TIMEOUT;
    }

    /* What is printed between runs belongs to none of them. */
    rota_pipe_read(&helper->outputs[0], STDOUT_FILENO, NULL, NULL);
    rota_pipe_read(&helper->outputs[1], STDERR_FILENO, NULL, NULL);
    return helper_pause(helper, false, idle->deadline);
}

static IdleHelper *find(const Server *server, int64_t key)
{
    for (const GList *link = server->helpers.idle.tail; link; link = link->prev) {
        if (((IdleHelper *)link->data)->key == key)
            return link->data;
    }
    return NULL;
}

/* Hanging up tells a helper to close its job state and exit. */
static void keep(Server *server, Helper *helper, int64_t key)
{
    IdleHelper *idle = g_new(IdleHelper, 1);
    RotaUptime now = rota_scheduler_update_now(server->scheduler);

    *idle = (IdleHelper){ server, helper, key, now + (key ? IDLE_TIMEOUT : HELPER_EXIT_TIMEOUT),
                          .link.data = idle };
    if (!key)
        wire_clear(&helper->wire);
    g_queue_push_tail_link(queue_of(idle), &idle->link);
    poll_task_init(&idle->task, server->scheduler, ROTA_PRIORITY_NORMAL, attend, idle);
    poll_task_wake(&idle->task, ROTA_PRIORITY_NORMAL);
    if (server->helpers.idle.length > MOST_IDLE)
        dismiss(g_queue_peek_head(&server->helpers.idle));
}

static IdleHelper *find_free(const Server *server, uint64_t plugin_key)
{
    for (const GList *link = server->helpers.idle.tail; link && plugin_key; link = link->prev) {
        if (((IdleHelper *)link->data)->helper->plugin_key == plugin_key)
            return link->data;
    }
    return NULL;
}

Helper *helper_pool_take(HeldRun *run)
{
    IdleHelper *idle = find(run->server, run->order.helper_key);

    if (!idle && !(idle = find_free(run->server, run->order.plugin_key)))
        return NULL;
    if (!rota_process_reap(&idle->helper->process, false))
        return detach(idle);
    dismiss(idle);
    return NULL;
}

/* Runs that wait */

static void restart_pace(Server *server, RotaDuration time)
{
    rota_scheduler_update_now(server->scheduler);
    rota_timer_start(&server->helpers.pace_timer, time, 0);
}

bool helper_pool_wait(HeldRun *run)
{
    HelperPool *pool = &run->server->helpers;
    GList *before = pool->waiting.tail;

    if (!run->order.plugin_key)
        return false;
    if (!rota_timer_is_active(&pool->pace_timer)) {
        restart_pace(run->server, START_PERIOD);
        return false;
    }
    while (before && ((HeldRun *)before->data)->order.expires > run->order.expires)
        before = before->prev;
    run->waiting_link.data = run;
    g_queue_insert_after_link(&pool->waiting, before, &run->waiting_link);
    return true;
}

void helper_pool_leave(HeldRun *run)
{
    if (g_steal_pointer(&run->waiting_link.data))
        g_queue_unlink(&run->server->helpers.waiting, &run->waiting_link);
}

static void end_wait(HeldRun *run, Helper *helper)
{
    if (!run->waiting_link.prev)
        restart_pace(run->server, helper ? LONGEST_TURN : START_PERIOD);
    helper_pool_leave(run);
    held_process_go_on(run, helper);
}

static void on_pace_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Server *server = data;

    if (server->helpers.waiting.head)
        end_wait(server->helpers.waiting.head->data, NULL);
}

void helper_pool_keep(Server *server, Helper *helper, int64_t key)
{
    for (GList *link = server->helpers.waiting.head; link && helper->plugin_key;
         link = link->next) {
        if (((HeldRun *)link->data)->order.plugin_key == helper->plugin_key) {
            end_wait(link->data, helper);
            return;
        }
    }
    keep(server, helper, key);
}

void helper_pool_init(Server *server)
{
    rota_timer_init(&server->helpers.pace_timer, server->scheduler, on_pace_timer, server);
}

void helper_pool_dismiss(Server *server, int64_t key)
{
    IdleHelper *idle = find(server, key);

    if (idle)
        dismiss(idle);
}

void helper_pool_dismiss_all(Server *server)
{
    for (IdleHelper *idle; (idle = g_queue_peek_head(&server->helpers.idle));)
        dismiss(idle);
}

void helper_pool_clear(Server *server)
{
    RotaUptime deadline = rota_clock_uptime() + HELPER_EXIT_TIMEOUT;

    rota_timer_stop(&server->helpers.pace_timer);
    helper_pool_dismiss_all(server);
    for (IdleHelper *idle; (idle = g_queue_peek_head(&server->helpers.exiting));) {
        g_autoptr(Helper) helper = detach(idle);

        helper_dismiss(helper, deadline);
    }
}
