/* When a step should yield, and how long tasks share the processor. */

#include "journal.h"

#define WORK_UNIT (MS / 10)

static void work_until_asked(RotaScheduler *scheduler)
{
    do
        rota_virtual_spend(scheduler, WORK_UNIT);
    while (!rota_task_should_yield(scheduler));
}

static RotaNext work_once(RotaScheduler *scheduler, gpointer word)
{
    work_until_asked(scheduler);
    return note_step_at(scheduler, word);
}

/* Adds the time that it takes to `data`. */
static RotaNext work_for_ever(RotaScheduler *scheduler, gpointer data)
{
    RotaUptime began = rota_scheduler_uptime(scheduler);

    work_until_asked(scheduler);
    *(RotaDuration *)data += rota_scheduler_uptime(scheduler) - began;
    return rota_task_continue(work_for_ever);
}

static RotaTaskId add_endless(RotaPriority priority, RotaDuration *worked)
{
    return rota_task_add_full(sched, priority, 0, ROTA_TIMEOUT_DEFAULT, ROTA_TASK_FAIR,
                              work_for_ever, worked, NULL);
}

static void note_slices(const RotaTrace *trace, gpointer data G_GNUC_UNUSED)
{
    if (trace->kind == ROTA_TRACE_SLICE_ENDED)
        note("|");
}

static void test_a_slice_is_five_milliseconds_unless_it_is_set(void)
{
    rota_task_add(sched, ROTA_PRIORITY_NORMAL, work_once, "a");
    rota_virtual_flush(sched);
    rota_scheduler_set_slice(sched, 20 * MS);
    rota_task_add(sched, ROTA_PRIORITY_NORMAL, work_once, "b");
    rota_virtual_flush(sched);
    assert_journal("a@5 b@25");
    g_assert_false(rota_task_should_yield(sched));
}

static RotaNext take_3ms(RotaScheduler *scheduler, gpointer word)
{
    rota_virtual_spend(scheduler, 3 * MS);
    return note_step(scheduler, word);
}

static void test_a_slice_ends_though_tasks_are_overdue(void)
{
    rota_scheduler_set_trace(sched, note_slices, NULL);
    for (int i = 0; i < 5; i++)
        rota_task_add(sched, ROTA_PRIORITY_IMMEDIATE, take_3ms, "x");
    rota_virtual_flush(sched);
    assert_journal("x x | x x | x |");
}

static void test_a_slice_of_zero_holds_one_step(void)
{
    rota_scheduler_set_trace(sched, note_slices, NULL);
    rota_scheduler_set_slice(sched, 0);
    rota_task_add(sched, ROTA_PRIORITY_NORMAL, note_step, "a");
    rota_task_add(sched, ROTA_PRIORITY_NORMAL, note_step, "b");
    rota_virtual_flush(sched);
    assert_journal("a | b |");
}

static RotaNext request_yield(RotaScheduler *scheduler, gpointer word)
{
    g_assert_false(rota_task_should_yield(scheduler));
    rota_scheduler_request_yield(scheduler);
    g_assert_true(rota_task_should_yield(scheduler));
    return note_step(scheduler, word);
}

static void test_a_requested_yield_ends_one_slice(void)
{
    rota_scheduler_set_trace(sched, note_slices, NULL);
    rota_task_add(sched, ROTA_PRIORITY_NORMAL, request_yield, "a");
    rota_task_add(sched, ROTA_PRIORITY_NORMAL, work_once, "b");
    rota_virtual_flush(sched);
    assert_journal("a | b@5 |");
}

static RotaNext add_rivals(RotaScheduler *scheduler, gpointer data G_GNUC_UNUSED)
{
    rota_task_add(scheduler, ROTA_PRIORITY_NORMAL, note_step, "equal");
    g_assert_false(rota_task_should_yield(scheduler));
    rota_task_add(scheduler, ROTA_PRIORITY_HIGH, note_step, "high");
    g_assert_true(rota_task_should_yield(scheduler));
    return rota_task_continue(note_step);
}

static void test_only_a_more_urgent_task_asks_for_a_yield(void)
{
    rota_task_add(sched, ROTA_PRIORITY_NORMAL, add_rivals, "rest");
    rota_virtual_flush(sched);
    assert_journal("high rest equal");
}

static void test_a_due_timer_of_any_kind_asks_for_a_yield(void)
{
    RotaTimer interval, wall, stopped;

    rota_scheduler_set_slice(sched, 10 * MS);
    rota_timer_init(&stopped, sched, note_timer_at, "stopped");
    rota_timer_init(&interval, sched, note_timer_at, "interval");
    rota_timer_init(&wall, sched, note_timer_at, "wall");
    rota_timer_start(&stopped, MS, 0);
    rota_timer_start(&interval, 2 * MS, 0);
    rota_timer_start_at(&wall, NEW_YEAR + 3 * MS);
    rota_timer_stop(&stopped);
    rota_task_add_full(sched, ROTA_PRIORITY_HIGH, 4 * MS, ROTA_TIMEOUT_DEFAULT, ROTA_TASK_DEFAULT,
                       note_step_at, "delayed", NULL);
    for (int i = 0; i < 4; i++)
        rota_task_add(sched, ROTA_PRIORITY_NORMAL, work_once, "x");
    rota_virtual_flush(sched);
    assert_journal("x@2 interval@2 x@3 wall@3 x@4 delayed@4 x@10");
}

static RotaNext post_twice(RotaScheduler *scheduler, gpointer word)
{
    rota_scheduler_post(scheduler, note_call, "one");
    rota_scheduler_post(scheduler, note_call, "two");
    g_assert_true(rota_task_should_yield(scheduler));
    return note_step(scheduler, word);
}

static void test_a_post_ends_the_slice(void)
{
    rota_scheduler_set_trace(sched, note_slices, NULL);
    rota_task_add(sched, ROTA_PRIORITY_NORMAL, post_twice, "a");
    rota_task_add(sched, ROTA_PRIORITY_NORMAL, note_step, "b");
    rota_virtual_flush(sched);
    assert_journal("a | one two b |");
}

static void test_a_post_can_be_taken_back(void)
{
    static char kept[] = "kept", dropped[] = "dropped";

    rota_scheduler_post(sched, note_call, dropped);
    rota_scheduler_post(sched, note_call, kept);
    rota_scheduler_post(sched, note_call, dropped);
    rota_scheduler_unpost(sched, note_call, dropped);
    g_assert_true(rota_scheduler_is_alive(sched));
    rota_virtual_flush(sched);
    assert_journal("kept");
    g_assert_false(rota_scheduler_is_alive(sched));
}

static void test_advance_returns_beside_an_endless_task(void)
{
    RotaDuration worked = 0;

    add_endless(ROTA_PRIORITY_NORMAL, &worked);
    rota_virtual_advance(sched, 12 * MS);
    g_assert_cmpint(worked, ==, 12 * MS + WORK_UNIT);
}

static void test_a_lower_priority_gets_a_slice_for_each_difference_of_timeouts(void)
{
    RotaDuration high = 0, normal = 0;

    add_endless(ROTA_PRIORITY_HIGH, &high);
    add_endless(ROTA_PRIORITY_NORMAL, &normal);
    rota_virtual_advance(sched, 4740 * MS);
    g_assert_cmpint(normal, ==, 0);
    rota_virtual_advance(sched, 20 * MS);
    g_assert_cmpint(normal, ==, 5 * MS);
    rota_virtual_advance(sched, 10 * 4760 * MS);
    g_assert_cmpint(normal, ==, 11 * 5 * MS);
}

typedef struct {
    RotaDuration period, cost, worst_lateness;
    int beats;
} Heart;

static RotaNext beat(RotaScheduler *scheduler, gpointer data)
{
    Heart *heart = data;
    RotaDuration lateness = rota_scheduler_uptime(scheduler) - ++heart->beats * heart->period;

    heart->worst_lateness = MAX(heart->worst_lateness, lateness);
    rota_virtual_spend(scheduler, heart->cost);
    return rota_task_done();
}

static void add_beat(RotaTimer *timer G_GNUC_UNUSED, gpointer heart)
{
    rota_task_add_full(sched, ROTA_PRIORITY_HIGH, 0, ROTA_TIMEOUT_DEFAULT, ROTA_TASK_FAIR, beat,
                       heart, NULL);
}

static void check_heart_beside_two_endless_tasks(Heart heart)
{
    RotaDuration a = 0, b = 0;
    RotaTimer timer;

    add_endless(ROTA_PRIORITY_LOW, &a);
    add_endless(ROTA_PRIORITY_LOW, &b);
    rota_timer_init(&timer, sched, add_beat, &heart);
    rota_timer_start(&timer, heart.period, heart.period);
    rota_virtual_advance(sched, 12 * ROTA_SECOND);

    g_assert_cmpint(heart.beats, ==, 12 * ROTA_SECOND / heart.period);
    g_assert_cmpint(heart.worst_lateness, <=, WORK_UNIT);
    g_assert_cmpint(ABS(a - b), <=, 5 * MS);
    g_assert_cmpint(a + b + heart.beats * heart.cost, >=, 12 * ROTA_SECOND);
    rota_scheduler_free(sched);
    sched = rota_virtual_new(NEW_YEAR);
}

/* Among these periods are all the ways to keep time with a slice of 5 ms. */
static void test_a_high_beat_is_on_time_while_two_long_tasks_share_evenly(void)
{
    static const int periods[] = { 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 45, 50 };

    for (size_t i = 0; i < G_N_ELEMENTS(periods); i++) {
        check_heart_beside_two_endless_tasks((Heart){ .period = periods[i] * MS });
        check_heart_beside_two_endless_tasks((Heart){ .period = periods[i] * MS, .cost = MS });
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST("slices", a_slice_is_five_milliseconds_unless_it_is_set);
    ADD_TEST("slices", a_slice_ends_though_tasks_are_overdue);
    ADD_TEST("slices", a_slice_of_zero_holds_one_step);
    ADD_TEST("slices", a_requested_yield_ends_one_slice);
    ADD_TEST("slices", only_a_more_urgent_task_asks_for_a_yield);
    ADD_TEST("slices", a_due_timer_of_any_kind_asks_for_a_yield);
    ADD_TEST("slices", a_post_ends_the_slice);
    ADD_TEST("slices", a_post_can_be_taken_back);
    ADD_TEST("slices", advance_returns_beside_an_endless_task);
    ADD_TEST("slices", a_lower_priority_gets_a_slice_for_each_difference_of_timeouts);
    ADD_TEST("slices", a_high_beat_is_on_time_while_two_long_tasks_share_evenly);
    return g_test_run();
}
