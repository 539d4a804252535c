/* The order, the delays and the ends of tasks. */

#include "journal.h"
#include "lib/base/log.h"

static RotaTaskId victim;

static void note_destroy(gpointer word)
{
    note("~%s", (const char *)word);
}

static RotaTaskId add(RotaPriority priority, const char *word)
{
    return rota_task_add(sched, priority, note_step, (gpointer)word);
}

static RotaTaskId add_owned(RotaDuration delay, RotaTaskFunc step, const char *word)
{
    return rota_task_add_full(sched, ROTA_PRIORITY_NORMAL, delay, ROTA_TIMEOUT_DEFAULT,
                              ROTA_TASK_DEFAULT, step, (gpointer)word, note_destroy);
}

static void add_timed(RotaDuration delay, RotaDuration timeout, const char *word)
{
    rota_task_add_full(sched, ROTA_PRIORITY_NORMAL, delay, timeout, ROTA_TASK_DEFAULT, note_step_at,
                       (gpointer)word, NULL);
}

static void test_urgent_tasks_run_first_and_equals_by_id(void)
{
    add(ROTA_PRIORITY_IDLE, "idle");
    add(ROTA_PRIORITY_LOW, "low");
    RotaTaskId first = add(ROTA_PRIORITY_NORMAL, "first");
    RotaTaskId second = add(ROTA_PRIORITY_NORMAL, "second");
    add(ROTA_PRIORITY_HIGH, "high");
    add(ROTA_PRIORITY_IMMEDIATE, "immediate");
    assert_journal("");
    rota_virtual_flush(sched);
    assert_journal("immediate high first second low idle");
    g_assert_cmpuint(first, <, second);
}

static void test_each_priority_has_its_timeout(void)
{
    static const RotaDuration timeouts[] = { -1, 250, 5000, 10000, (1 << 30) - 1 };

    for (size_t i = 0; i < G_N_ELEMENTS(timeouts); i++) {
        add_timed(0, timeouts[i] * MS + 1, "after");
        add((RotaPriority)((int)i + ROTA_PRIORITY_IMMEDIATE), "task");
        add_timed(0, timeouts[i] * MS - 1, "before");
        rota_virtual_flush(sched);
        assert_journal("before@0 task after@0");
    }
}

static void test_a_waiting_task_comes_to_outrank_urgent_ones(void)
{
    add(ROTA_PRIORITY_LOW, "low");
    rota_virtual_spend(sched, 9749 * MS);
    add(ROTA_PRIORITY_HIGH, "early");
    rota_virtual_spend(sched, MS);
    add(ROTA_PRIORITY_HIGH, "late");
    rota_virtual_flush(sched);
    assert_journal("early low late");
}

static void test_a_delayed_task_joins_at_its_start(void)
{
    add_timed(20 * MS, ROTA_TIMEOUT_DEFAULT, "b");
    add_timed(10 * MS, ROTA_TIMEOUT_DEFAULT, "a");
    rota_virtual_advance(sched, 10 * MS - 1);
    g_assert_cmpuint(rota_scheduler_first_task(sched), ==, 0);
    assert_journal("");
    rota_virtual_advance(sched, ROTA_SECOND);
    assert_journal("a@10 b@20");
}

static void test_a_delayed_task_expires_from_its_start_however_late_it_joins(void)
{
    add_timed(10 * MS, 100 * MS, "delayed");
    add_timed(0, 109 * MS, "before");
    add_timed(0, 111 * MS, "after");
    rota_virtual_spend(sched, 50 * MS);
    rota_virtual_flush(sched);
    assert_journal("before@50 delayed@50 after@50");
}

static RotaNext note_overdue(RotaScheduler *scheduler, gpointer word)
{
    rota_virtual_spend(scheduler, ROTA_SECOND);
    note("%s:%d", (const char *)word, rota_task_is_overdue(scheduler));
    return rota_task_done();
}

static void test_a_step_is_overdue_if_it_began_past_its_expiration(void)
{
    rota_task_add(sched, ROTA_PRIORITY_HIGH, note_overdue, "a");
    rota_task_add(sched, ROTA_PRIORITY_HIGH, note_overdue, "b");
    rota_virtual_flush(sched);
    rota_task_add(sched, ROTA_PRIORITY_IMMEDIATE, note_overdue, "c");
    rota_virtual_flush(sched);
    assert_journal("a:0 b:1 c:1");
    g_assert_false(rota_task_is_overdue(sched));
}

static RotaNext first_half(RotaScheduler *scheduler, gpointer word)
{
    note("%s1", (const char *)word);
    rota_virtual_spend(scheduler, MS);
    return rota_task_continue(note_step);
}

static void test_a_continued_task_keeps_its_id_and_expiration(void)
{
    RotaTaskId id = add_owned(0, first_half, "a");

    add(ROTA_PRIORITY_NORMAL, "b");
    rota_virtual_advance(sched, 0);
    g_assert_cmpuint(rota_scheduler_first_task(sched), ==, id);
    rota_virtual_flush(sched);
    assert_journal("a1 a ~a b");
}

static void test_a_fair_task_goes_behind_its_equals(void)
{
    rota_task_add_full(sched, ROTA_PRIORITY_NORMAL, 0, ROTA_TIMEOUT_DEFAULT, ROTA_TASK_FAIR,
                       first_half, "a", NULL);
    add(ROTA_PRIORITY_LOW, "low");
    add(ROTA_PRIORITY_NORMAL, "b");
    add_timed(0, 5001 * MS, "tied");
    rota_virtual_flush(sched);
    assert_journal("a1 b tied@1 a low");
}

static void test_cancel_ends_a_ready_or_delayed_task_at_once(void)
{
    RotaTaskId ready = add_owned(0, note_step, "ready");
    RotaTaskId delayed = add_owned(MS, note_step, "delayed");

    g_assert_true(rota_task_cancel(sched, ready));
    g_assert_true(rota_task_cancel(sched, delayed));
    assert_journal("~ready ~delayed");
    g_assert_false(rota_scheduler_is_alive(sched));
    g_assert_false(rota_task_cancel(sched, ready));
    rota_virtual_advance(sched, ROTA_SECOND);
    assert_journal("");
}

static void test_a_stale_id_is_harmless(void)
{
    RotaTaskId ended = add(ROTA_PRIORITY_NORMAL, "a");

    rota_virtual_flush(sched);
    add(ROTA_PRIORITY_NORMAL, "b");
    g_assert_false(rota_task_cancel(sched, ended));
    g_assert_false(rota_task_cancel(sched, 0));
    g_assert_false(rota_task_cancel(sched, UINT64_MAX));
    rota_virtual_flush(sched);
    assert_journal("a b");
}

static RotaNext cancel_victim(RotaScheduler *scheduler, gpointer word)
{
    g_assert_true(rota_task_cancel(scheduler, victim));
    g_assert_false(rota_task_cancel(scheduler, victim));
    note_call(scheduler, word);
    return rota_task_continue(note_step);
}

static void test_a_step_may_cancel_another_task(void)
{
    add_owned(0, cancel_victim, "a");
    victim = add_owned(0, note_step, "b");
    rota_virtual_flush(sched);
    assert_journal("~b a a ~a");
}

static void test_cancel_beats_the_continuation_of_the_same_step(void)
{
    victim = add_owned(0, cancel_victim, "a");
    rota_virtual_flush(sched);
    assert_journal("a ~a");
}

/* The low half of an id is the task's place in memory. */
static void test_cancelled_tasks_behind_a_waiting_one_give_back_their_memory(void)
{
    add(ROTA_PRIORITY_IDLE, "c");
    add_timed(0, MS, "a");
    add_timed(0, 3 * MS, "b");
    for (int i = 0; i < 20000; i++) {
        RotaTaskId id = rota_task_add_full(sched, ROTA_PRIORITY_NORMAL, 0, 2 * MS + i % 2 * MS,
                                           ROTA_TASK_DEFAULT, note_step, "never", NULL);
        g_assert_cmpuint((uint32_t)id, <, 2000);
        rota_task_cancel(sched, id);
    }
    rota_virtual_flush(sched);
    assert_journal("a@0 b@0 c");
}

static void add_another(gpointer data G_GNUC_UNUSED)
{
    add_owned(0, note_step, "late");
}

static void test_freeing_destroys_every_task_once(void)
{
    add_owned(0, note_step, "ready");
    add_owned(MS, note_step, "delayed");
    rota_task_add_full(sched, ROTA_PRIORITY_LOW, 0, 0, ROTA_TASK_DEFAULT, note_step, NULL,
                       add_another);
    rota_scheduler_free(sched);
    sched = NULL;
    assert_journal("~ready ~delayed ~late");
}

static RotaNext fail(RotaScheduler *scheduler, gpointer data G_GNUC_UNUSED)
{
    return rota_task_fail(scheduler, "code %d", 7);
}

static void note_log(const RotaLogLine *line, gpointer data G_GNUC_UNUSED)
{
    note("[%s]", line->message);
}

static void test_a_failed_task_is_reported_and_the_rest_go_on(void)
{
    rota_log_set_handler(note_log, NULL);
    add_owned(0, fail, "a");
    add_owned(0, note_step, "b");
    rota_virtual_flush(sched);
    assert_journal("[a task failed: code 7] ~a b ~b");
}

static void note_trace(const RotaTrace *trace, gpointer data G_GNUC_UNUSED)
{
    static const char *const kinds[] = { "scheduled", "run",       "yielded", "done",
                                         "failed",    "cancelled", "begun",   "ended" };

    g_assert_cmpint(trace->task == 0, ==, trace->task_data == NULL);
    note("%s%s@%d%s", kinds[trace->kind], trace->task ? (const char *)trace->task_data : "",
         (int)(trace->time / MS), trace->message ? trace->message : "");
}

static void test_the_trace_hook_sees_every_event(void)
{
    rota_log_set_handler(note_log, NULL);
    rota_scheduler_set_trace(sched, note_trace, NULL);
    rota_task_add(sched, ROTA_PRIORITY_NORMAL, first_half, "A");
    rota_task_add(sched, ROTA_PRIORITY_NORMAL, fail, "B");
    rota_task_cancel(sched, add(ROTA_PRIORITY_NORMAL, "C"));
    assert_journal("scheduledA@0 scheduledB@0 scheduledC@0 cancelledC@0");
    rota_virtual_flush(sched);
    assert_journal("begun@0 runA@0 A1 yieldedA@1 runA@1 A doneA@1 "
                   "runB@1 [a task failed: code 7] failedB@1code 7 ended@1");

    rota_scheduler_set_trace(sched, NULL, NULL);
    add(ROTA_PRIORITY_NORMAL, "D");
    assert_journal("");
}

static void note_priority(RotaScheduler *scheduler, gpointer data G_GNUC_UNUSED)
{
    note("%d", rota_scheduler_priority(scheduler));
}

static RotaNext borrow_priority(RotaScheduler *scheduler, gpointer data)
{
    note_priority(scheduler, data);
    rota_scheduler_with_priority(scheduler, ROTA_PRIORITY_IMMEDIATE, note_priority, data);
    note_priority(scheduler, data);
    return rota_task_done();
}

static void test_the_current_priority_follows_steps_and_calls(void)
{
    rota_task_add(sched, ROTA_PRIORITY_LOW, borrow_priority, NULL);
    rota_virtual_flush(sched);
    note_priority(sched, NULL);
    assert_journal("1 -2 1 0");
}

static RotaNext pause_scheduler(RotaScheduler *scheduler, gpointer word)
{
    rota_scheduler_pause(scheduler);
    return note_step(scheduler, word);
}

static void test_pause_holds_steps_but_not_timers(void)
{
    RotaTimer timer;

    rota_timer_init(&timer, sched, note_timer_at, "timer");
    rota_timer_start(&timer, MS, 0);
    rota_task_add(sched, ROTA_PRIORITY_NORMAL, pause_scheduler, "a");
    add(ROTA_PRIORITY_NORMAL, "b");
    rota_virtual_advance(sched, ROTA_SECOND);
    assert_journal("a timer@1");
    rota_scheduler_continue(sched);
    rota_virtual_flush(sched);
    assert_journal("b");
}

static void test_the_first_task_is_the_one_that_would_run(void)
{
    RotaTaskId low = add(ROTA_PRIORITY_LOW, "low"), high = add(ROTA_PRIORITY_HIGH, "high");

    g_assert_cmpuint(rota_scheduler_first_task(sched), ==, high);
    rota_task_cancel(sched, high);
    g_assert_cmpuint(rota_scheduler_first_task(sched), ==, low);
    rota_task_cancel(sched, low);
    g_assert_cmpuint(rota_scheduler_first_task(sched), ==, 0);
}

static void test_an_unknown_priority_is_refused(void)
{
    g_test_expect_message("rota", G_LOG_LEVEL_CRITICAL, "*assertion*");
    g_assert_cmpuint(add((RotaPriority)3, "never"), ==, 0);
    g_test_assert_expected_messages();
    g_assert_false(rota_scheduler_is_alive(sched));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST("tasks", urgent_tasks_run_first_and_equals_by_id);
    ADD_TEST("tasks", each_priority_has_its_timeout);
    ADD_TEST("tasks", a_waiting_task_comes_to_outrank_urgent_ones);
    ADD_TEST("tasks", a_delayed_task_joins_at_its_start);
    ADD_TEST("tasks", a_delayed_task_expires_from_its_start_however_late_it_joins);
    ADD_TEST("tasks", a_step_is_overdue_if_it_began_past_its_expiration);
    ADD_TEST("tasks", a_continued_task_keeps_its_id_and_expiration);
    ADD_TEST("tasks", a_fair_task_goes_behind_its_equals);
    ADD_TEST("tasks", cancel_ends_a_ready_or_delayed_task_at_once);
    ADD_TEST("tasks", a_stale_id_is_harmless);
    ADD_TEST("tasks", a_step_may_cancel_another_task);
    ADD_TEST("tasks", cancel_beats_the_continuation_of_the_same_step);
    ADD_TEST("tasks", cancelled_tasks_behind_a_waiting_one_give_back_their_memory);
    ADD_TEST("tasks", freeing_destroys_every_task_once);
    ADD_TEST("tasks", a_failed_task_is_reported_and_the_rest_go_on);
    ADD_TEST("tasks", the_trace_hook_sees_every_event);
    ADD_TEST("tasks", the_current_priority_follows_steps_and_calls);
    ADD_TEST("tasks", pause_holds_steps_but_not_timers);
    ADD_TEST("tasks", the_first_task_is_the_one_that_would_run);
    ADD_TEST("tasks", an_unknown_priority_is_refused);
    return g_test_run();
}
