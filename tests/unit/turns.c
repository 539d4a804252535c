/* The order in which runs take their turns when one of them waits for a descriptor. */

#include <sys/eventfd.h>
#include <unistd.h>

#include "supervisor/poll-task.h"

typedef struct {
    PollTask task;
    char name;
    unsigned taken;
    GString *order;
    RotaDuration cost;   /* of its turn */
    struct pollfd waits; /* for this after its first turn, unless it is -1 */
} Taker;

static RotaPause take_turn(gpointer data)
{
    Taker *taker = data;

    g_string_append_c(taker->order, taker->name);
    rota_virtual_spend(taker->task.scheduler, taker->cost);

    /* As the main loop does between two slices. */
    g_main_context_iteration(NULL, FALSE);
    if (taker->waits.fd >= 0 && taker->taken++ == 0)
        return pause_for(&taker->waits, 1, ROTA_NEVER);
    return PAUSE_END;
}

/* a, b and c come in that order. What a waits for is there once b has taken `cost`. */
static void assert_order(RotaDuration cost, const char *expected)
{
    g_autoptr(RotaScheduler) scheduler = rota_virtual_new(0);
    g_autoptr(GString) order = g_string_new(NULL);
    int ready = eventfd(1, EFD_CLOEXEC);
    Taker takers[] = {
        { .name = 'a', .order = order, .waits = { ready, POLLIN, 0 } },
        { .name = 'b', .order = order, .waits.fd = -1, .cost = cost },
        { .name = 'c', .order = order, .waits.fd = -1 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(takers); i++) {
        rota_virtual_spend(scheduler, ROTA_MILLISECOND);
        poll_task_init(&takers[i].task, scheduler, ROTA_PRIORITY_NORMAL, take_turn, &takers[i]);
        poll_task_wake(&takers[i].task, ROTA_PRIORITY_NORMAL);
    }
    rota_virtual_flush(scheduler);
    g_assert_cmpstr(order->str, ==, expected);
    close(ready);
}

static void test_short_wait(void)
{
    assert_order(ROTA_MILLISECOND, "abac");
}

static void test_long_wait(void)
{
    assert_order(ROTA_SECOND, "abca");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/turns/a-run-keeps-its-place-through-an-early-wait", test_short_wait);
    g_test_add_func("/turns/a-later-wait-ends-behind-its-equals", test_long_wait);
    return g_test_run();
}
