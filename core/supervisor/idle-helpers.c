/* Keeps helpers between their job's runs, and sees them exit. */

#include <signal.h>

#include "lib/base/time.h"
#include "supervisor/held-run.h"

enum { MOST_IDLE = 32 };

#define IDLE_TIMEOUT (10 * ROTA_MINUTE)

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

static void dismiss(IdleHelper *idle)
{
    Server *server = idle->server;

    helper_pool_keep(server, detach(idle), 0);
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
void helper_pool_keep(Server *server, Helper *helper, int64_t key)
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

Helper *helper_pool_take(Server *server, int64_t key, bool split_output)
{
    IdleHelper *idle = find(server, key);

    if (!idle)
        return NULL;

    bool is_split = idle->helper->outputs[1] >= 0;
    if (is_split == split_output && !rota_process_reap(&idle->helper->process, false))
        return detach(idle);
    dismiss(idle);
    return NULL;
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

    helper_pool_dismiss_all(server);
    for (IdleHelper *idle; (idle = g_queue_peek_head(&server->helpers.exiting));) {
        g_autoptr(Helper) helper = detach(idle);

        helper_dismiss(helper, deadline);
    }
}
