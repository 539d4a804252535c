/* Timers of both clocks. */

#include "journal.h"

static RotaTimer a, b, c;

static void start(RotaTimer *timer, const char *word, RotaDuration timeout, RotaDuration repeat)
{
    rota_timer_init(timer, sched, note_timer_at, (gpointer)word);
    rota_timer_start(timer, timeout, repeat);
}

static void start_at(RotaTimer *timer, const char *word, RotaInstant instant)
{
    rota_timer_init(timer, sched, note_timer_at, (gpointer)word);
    rota_timer_start_at(timer, instant);
}

static void test_a_timer_fires_after_its_timeout_then_at_each_repeat(void)
{
    start(&a, "once", 15 * MS, 0);
    start(&b, "b", 10 * MS, 20 * MS);
    rota_virtual_advance(sched, 50 * MS);
    assert_journal("b@10 once@15 b@30 b@50");
    g_assert_false(rota_timer_is_active(&a));
    g_assert_true(rota_timer_is_active(&b));
}

static void test_a_stopped_timer_does_not_fire(void)
{
    start(&a, "a", MS, MS);
    rota_timer_stop(&a);
    rota_timer_stop(&a);
    g_assert_false(rota_timer_is_active(&a));
    rota_virtual_advance(sched, ROTA_SECOND);
    assert_journal("");
}

static void test_again_restarts_with_the_repeat(void)
{
    start(&a, "a", 100 * MS, 30 * MS);
    start(&b, "b", 50 * MS, 0);
    rota_virtual_advance(sched, 10 * MS);
    g_assert_true(rota_timer_again(&a));
    g_assert_false(rota_timer_again(&b));
    rota_virtual_advance(sched, 60 * MS);
    assert_journal("a@40 b@50 a@70");
}

static void test_a_new_repeat_takes_effect_at_the_next_firing(void)
{
    start(&a, "a", 10 * MS, 10 * MS);
    rota_timer_set_repeat(&a, 25 * MS);
    g_assert_cmpint(rota_timer_repeat(&a), ==, 25 * MS);
    rota_virtual_advance(sched, 40 * MS);
    rota_timer_set_repeat(&a, 0);
    rota_virtual_advance(sched, ROTA_SECOND);
    assert_journal("a@10 a@35 a@60");
}

static void test_time_left_counts_down_to_zero(void)
{
    start(&a, "a", 10 * MS, 0);
    start_at(&b, "b", NEW_YEAR + 20 * MS);
    rota_virtual_spend(sched, 4 * MS);
    g_assert_cmpint(rota_timer_time_left(&a), ==, 6 * MS);
    rota_virtual_spend(sched, 10 * MS);
    g_assert_cmpint(rota_timer_time_left(&a), ==, 0);
    g_assert_cmpint(rota_timer_time_left(&b), ==, 6 * MS);
    rota_timer_stop(&b);
    g_assert_cmpint(rota_timer_time_left(&b), ==, 0);
}

static void test_an_unreferenced_timer_fires_but_keeps_nothing_alive(void)
{
    start(&a, "a", MS, MS);
    rota_timer_ref(&a);
    rota_timer_unref(&a);
    rota_timer_unref(&a);
    rota_virtual_advance(sched, MS);
    assert_journal("a@1");
    rota_timer_start(&a, MS, 0);
    g_assert_false(rota_scheduler_is_alive(sched));
    rota_timer_ref(&a);
    g_assert_true(rota_scheduler_is_alive(sched));
    rota_virtual_advance(sched, MS);
    g_assert_false(rota_scheduler_is_alive(sched));
}

static void test_starting_an_active_timer_restarts_it(void)
{
    start(&a, "later", 10 * MS, 0);
    start(&b, "sooner", ROTA_HOUR, 0);
    start_at(&c, "other-clock", NEW_YEAR + MS);
    rota_timer_start(&a, 500 * MS, 0);
    rota_timer_start(&b, 20 * MS, 0);
    rota_timer_start(&c, 30 * MS, 0);
    rota_virtual_advance(sched, ROTA_DAY);
    assert_journal("sooner@20 other-clock@30 later@500");
    g_assert_false(rota_scheduler_is_alive(sched));
}

static void test_equal_deadlines_fire_in_start_order(void)
{
    start(&a, "a", 100 * MS, 0);
    start_at(&b, "b", NEW_YEAR + 100 * MS);
    start(&c, "c", 100 * MS, 0);
    rota_virtual_advance(sched, 90 * MS);
    rota_timer_start(&a, 10 * MS, 0);
    rota_virtual_advance(sched, 10 * MS);
    assert_journal("b@100 c@100 a@100");
}

static void test_a_deadline_that_would_overflow_saturates(void)
{
    rota_virtual_advance(sched, ROTA_SECOND);
    start(&a, "a", ROTA_NEVER - 1, 0);
    start(&b, "b", 0, ROTA_NEVER);
    rota_virtual_advance(sched, ROTA_NEVER);
    assert_journal("b@1000");
    g_assert_cmpint(rota_timer_time_left(&a), ==, ROTA_NEVER);
    g_assert_cmpint(rota_timer_time_left(&b), ==, ROTA_NEVER);
}

static void take_3ms(RotaTimer *timer, gpointer word)
{
    g_assert_cmpint(rota_timer_time_left(timer), >, 0);
    note_timer_at(timer, word);
    rota_virtual_spend(sched, 3 * MS);
}

static void test_a_repeating_timer_is_rearmed_first_and_does_not_drift(void)
{
    rota_timer_init(&a, sched, take_3ms, "a");
    rota_timer_start(&a, 10 * MS, 10 * MS);
    rota_virtual_spend(sched, 12 * MS);
    rota_virtual_advance(sched, 25 * MS);
    assert_journal("a@12 a@20 a@30");
}

static void test_a_repeating_timer_skips_missed_periods(void)
{
    start(&a, "a", 10 * MS, 10 * MS);
    rota_virtual_spend(sched, 75 * MS);
    rota_virtual_advance(sched, 15 * MS);
    assert_journal("a@75 a@80 a@90");
}

static void start_zero_timer(RotaTimer *timer, gpointer word)
{
    note_timer_at(timer, word);
    rota_timer_start(&c, 0, 0);
}

static void test_a_zero_timer_from_a_callback_waits_for_the_next_round(void)
{
    rota_timer_init(&a, sched, start_zero_timer, "a");
    rota_timer_start(&a, 0, 0);
    start(&b, "b", 0, 0);
    start(&c, "c", 0, 0);
    rota_task_add(sched, ROTA_PRIORITY_IDLE, note_step, "step1");
    rota_task_add(sched, ROTA_PRIORITY_IDLE, note_step, "step2");
    rota_virtual_flush(sched);
    assert_journal("a@0 b@0 step1 c@0 step2");
}

static RotaNext start_around_a_refresh(RotaScheduler *scheduler, gpointer data G_GNUC_UNUSED)
{
    rota_virtual_spend(scheduler, 3 * MS);
    g_assert_cmpint(rota_scheduler_now(scheduler), ==, 0);
    start(&a, "cached", 10 * MS, 0);
    g_assert_cmpint(rota_scheduler_update_now(scheduler), ==, 3 * MS);
    start(&b, "fresh", 10 * MS, 0);
    return rota_task_done();
}

static void test_the_time_is_cached_and_can_be_refreshed(void)
{
    rota_task_add(sched, ROTA_PRIORITY_NORMAL, start_around_a_refresh, NULL);
    rota_virtual_advance(sched, ROTA_SECOND);
    assert_journal("cached@10 fresh@13");
}

static void test_freeing_the_scheduler_stops_its_timers(void)
{
    start(&a, "a", ROTA_DAY, 0);
    start_at(&b, "b", NEW_YEAR);
    g_clear_pointer(&sched, rota_scheduler_free);
    g_assert_false(rota_timer_is_active(&a));
    g_assert_false(rota_timer_is_active(&b));
    rota_timer_stop(&a);
}

static void test_a_clock_set_forward_fires_only_wall_timers(void)
{
    start_at(&a, "passed", NEW_YEAR + ROTA_MINUTE);
    start_at(&b, "nearer", NEW_YEAR + ROTA_HOUR + 5 * MS);
    start(&c, "interval", 10 * MS, 0);
    rota_virtual_set_wall_time(sched, NEW_YEAR + ROTA_HOUR);
    rota_virtual_advance(sched, ROTA_SECOND);
    assert_journal("passed@0 nearer@5 interval@10");
}

static void test_a_clock_set_back_puts_wall_timers_off(void)
{
    start_at(&a, "a", NEW_YEAR + 1);
    rota_virtual_flush(sched);
    rota_virtual_set_wall_time(sched, NEW_YEAR - ROTA_SECOND);
    start_at(&b, "b", NEW_YEAR - 400 * MS);
    start_at(&c, "c", -ROTA_DAY);
    rota_virtual_advance(sched, ROTA_MINUTE);
    assert_journal("c@0 b@600 a@1000");
}

static void test_watchers_hear_of_a_set_clock_before_timers_fire(void)
{
    static char word[] = "set";

    rota_scheduler_watch_clock(sched, note_call, word);
    start_at(&a, "a", NEW_YEAR + ROTA_HOUR);
    rota_virtual_advance(sched, MS);
    rota_virtual_set_wall_time(sched, NEW_YEAR + ROTA_DAY);
    rota_virtual_flush(sched);
    assert_journal("set a@1");

    rota_scheduler_unwatch_clock(sched, note_call, word);
    rota_virtual_set_wall_time(sched, NEW_YEAR);
    rota_virtual_flush(sched);
    assert_journal("");
}

static void check_turn(RotaTimer *timer, gpointer data)
{
    RotaTimer **expected = data;

    g_assert_true(timer == (*expected)++);
}

static void test_a_burst_of_timers_keeps_its_order(void)
{
    enum { COUNT = 100000, GROUPS = 100, SIZE = COUNT / GROUPS };
    g_autofree RotaTimer *timers = g_new(RotaTimer, COUNT);
    RotaTimer *expected = timers;

    for (int i = 0; i < COUNT; i++) {
        int group = i * 37 % GROUPS;
        RotaTimer *timer = &timers[group * SIZE + i / GROUPS];

        rota_timer_init(timer, sched, check_turn, &expected);
        rota_timer_start_at(timer, NEW_YEAR + ROTA_HOUR + group * MS / 20);
    }
    rota_virtual_advance(sched, ROTA_DAY);
    g_assert_true(expected == timers + COUNT);
}

static void test_a_crowd_of_timers_may_lose_its_first_and_then_all(void)
{
    RotaTimer timers[1000];
    RotaTimer *expected = &timers[1];

    for (size_t i = 0; i < G_N_ELEMENTS(timers); i++) {
        rota_timer_init(&timers[i], sched, check_turn, &expected);
        rota_timer_start(&timers[i], ROTA_HOUR + (RotaDuration)i * MS, 0);
    }
    rota_timer_stop(&timers[0]);
    rota_virtual_advance(sched, ROTA_HOUR + 2 * MS);
    g_assert_true(expected == &timers[3]);
    for (size_t i = 3; i < G_N_ELEMENTS(timers); i++) {
        rota_timer_stop(&timers[i]);
        rota_virtual_flush(sched);
    }
    rota_virtual_advance(sched, ROTA_DAY);
    g_assert_true(expected == &timers[3]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST("timers", a_timer_fires_after_its_timeout_then_at_each_repeat);
    ADD_TEST("timers", a_stopped_timer_does_not_fire);
    ADD_TEST("timers", again_restarts_with_the_repeat);
    ADD_TEST("timers", a_new_repeat_takes_effect_at_the_next_firing);
    ADD_TEST("timers", time_left_counts_down_to_zero);
    ADD_TEST("timers", an_unreferenced_timer_fires_but_keeps_nothing_alive);
    ADD_TEST("timers", starting_an_active_timer_restarts_it);
    ADD_TEST("timers", equal_deadlines_fire_in_start_order);
    ADD_TEST("timers", a_deadline_that_would_overflow_saturates);
    ADD_TEST("timers", a_repeating_timer_is_rearmed_first_and_does_not_drift);
    ADD_TEST("timers", a_repeating_timer_skips_missed_periods);
    ADD_TEST("timers", a_zero_timer_from_a_callback_waits_for_the_next_round);
    ADD_TEST("timers", the_time_is_cached_and_can_be_refreshed);
    ADD_TEST("timers", freeing_the_scheduler_stops_its_timers);
    ADD_TEST("timers", a_clock_set_forward_fires_only_wall_timers);
    ADD_TEST("timers", a_clock_set_back_puts_wall_timers_off);
    ADD_TEST("timers", watchers_hear_of_a_set_clock_before_timers_fire);
    ADD_TEST("timers", a_burst_of_timers_keeps_its_order);
    ADD_TEST("timers", a_crowd_of_timers_may_lose_its_first_and_then_all);
    return g_test_run();
}
