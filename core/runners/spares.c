/* Looks after the helpers that have no run. */

#include "runners/spares.h"

#include <signal.h>

#include "lib/base/time.h"
#include "lib/plugin/descriptors.h"
#include "runners/memory.h"

enum { MOST_WARM = 32 };

#define WARM_FOR (10 * ROTA_MINUTE)

typedef struct {
    HelperPool *pool;
    GList link; /* in the pool's warm queue while it has a memory, then in the other */
    Helper *helper;
    JobMemory *memory;   /* which keeps it; NULL once it is leaving */
    RotaUptime deadline; /* of its warmth, or of its farewell */
    Turns turns;
    struct pollfd watched[3];
} Spare;

static Helper *unwrap(Spare *spare)
{
    Helper *helper = spare->helper;

    turns_clear(&spare->turns);
    g_queue_unlink(spare->memory ? &spare->pool->warm : &spare->pool->leaving, &spare->link);
    g_free(spare);
    return helper;
}

/* Hanging up tells the helper to close its job state and exit. */
static void send_away(gpointer data)
{
    Spare *spare = data;

    g_queue_unlink(&spare->pool->warm, &spare->link);
    g_queue_push_tail_link(&spare->pool->leaving, &spare->link);
    spare->memory = NULL;
    spare->deadline = rota_scheduler_update_now(spare->turns.scheduler) + HELPER_FAREWELL;
    wire_clear(&spare->helper->wire);
    turns_wake(&spare->turns, ROTA_PRIORITY_NORMAL);
}

/* What is printed between runs belongs to none of them. */
static struct pollfd drop_output(int *fd)
{
    char bytes[ROTA_LARGEST_OUTPUT];

    if (*fd >= 0 && read(*fd, bytes, sizeof bytes) == 0)
        descriptor_close(fd);
    return (struct pollfd){ .fd = *fd, .events = POLLIN };
}

static RotaPause take_turn(gpointer data)
{
    Spare *spare = data;
    RotaProcess *process = &spare->helper->process;
    RotaUptime now = rota_scheduler_now(spare->turns.scheduler);
    bool has_exited = rota_process_reap(process, false);

    if (spare->memory && (has_exited || now >= spare->deadline)) {
        job_memory_forget(spare->memory);
        return PAUSE_YIELD;
    }
    if (has_exited) {
        helper_free(unwrap(spare));
        return PAUSE_END;
    }
    if (now >= spare->deadline) {
        rota_process_signal(process, SIGKILL);
        spare->deadline = now + HELPER_FAREWELL;
    }
    spare->watched[0] = drop_output(&spare->helper->outlets[0]);
    spare->watched[1] = drop_output(&spare->helper->outlets[1]);
    spare->watched[2] = (struct pollfd){ .fd = process->pidfd, .events = POLLIN };
    return pause_for(spare->watched, G_N_ELEMENTS(spare->watched), spare->deadline);
}

void spare_keep(Execution *execution, Helper *helper)
{
    Runners *runners = execution->runners;
    Spare *spare = g_new0(Spare, 1);

    *spare = (Spare){ .pool = &runners->helpers,
                      .link.data = spare,
                      .helper = helper,
                      .memory = execution->order.memory,
                      .deadline = rota_scheduler_now(runners->scheduler) + WARM_FOR };
    g_queue_push_tail_link(&spare->pool->warm, &spare->link);
    turns_init(&spare->turns, runners->scheduler, ROTA_PRIORITY_NORMAL, take_turn, spare);
    rota_timer_unref(&spare->turns.timer);
    turns_wake(&spare->turns, ROTA_PRIORITY_NORMAL);
    job_memory_keep(spare->memory, execution->order.job, spare, send_away);
    if (runners->helpers.warm.length > MOST_WARM)
        job_memory_forget(((Spare *)runners->helpers.warm.head->data)->memory);
}

Helper *spare_take(Execution *execution)
{
    Spare *spare = job_memory_take(execution->order.memory, execution->order.job);

    if (!spare)
        return NULL;

    bool is_split = spare->helper->outlets[1] >= 0;
    if (is_split == execution->order.split_output &&
        !rota_process_reap(&spare->helper->process, false))
        return unwrap(spare);
    send_away(spare);
    return NULL;
}

void helper_pool_clear(HelperPool *pool)
{
    RotaUptime deadline = rota_clock_uptime() + HELPER_FAREWELL;

    for (Spare *spare; (spare = g_queue_peek_head(&pool->warm));)
        job_memory_forget(spare->memory);
    for (Spare *spare; (spare = g_queue_peek_head(&pool->leaving));) {
        g_autoptr(Helper) helper = unwrap(spare);

        helper_dismiss(helper, deadline);
    }
}
