/* The calendar's entry table among threads. These tests are meant for ThreadSanitizer too. */

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "journal.h"

/* Waits for a semaphore, for a minute at most. */
static void await(sem_t *semaphore)
{
    struct timespec deadline = { .tv_sec = time(NULL) + 60 };

    g_assert_cmpint(sem_timedwait(semaphore, &deadline), ==, 0);
}

/* An entry whose firings block until the test lets them go. */
typedef struct {
    sem_t entered, released, destroyed;
    _Atomic RotaInstant due;
    atomic_int running;
} Gate;

static void wait_at_gate(RotaEntryId id G_GNUC_UNUSED, RotaInstant due, gpointer data)
{
    Gate *gate = data;

    g_assert_cmpint(++gate->running, ==, 1);
    gate->due = due;
    sem_post(&gate->entered);
    await(&gate->released);
    gate->running--;
}

static void destroy_gate(gpointer data)
{
    Gate *gate = data;

    g_assert_cmpint(gate->running, ==, 0);
    sem_post(&gate->destroyed);
}

static RotaEntryId add_gate(RotaCalendar *calendar, Gate *gate)
{
    *gate = (Gate){ 0 };
    sem_init(&gate->entered, 0, 0);
    sem_init(&gate->released, 0, 0);
    sem_init(&gate->destroyed, 0, 0);
    return rota_calendar_add(calendar, "@every 1s", ROTA_ENTRY_BLOCKS, wait_at_gate, gate,
                             destroy_gate, NULL);
}

static void note_firing(RotaEntryId id G_GNUC_UNUSED, RotaInstant due, gpointer data G_GNUC_UNUSED)
{
    note("%d", (int)((due - NEW_YEAR) / ROTA_SECOND));
}

static void test_blocked_entries_delay_no_other(void)
{
    RotaCalendar *calendar = rota_calendar_new(sched, "UTC", NULL);
    Gate gates[20];

    for (size_t i = 0; i < G_N_ELEMENTS(gates); i++)
        add_gate(calendar, &gates[i]);
    rota_calendar_add(calendar, "@every 1s", ROTA_ENTRY_DEFAULT, note_firing, NULL, NULL, NULL);
    rota_calendar_start(calendar);
    rota_virtual_advance(sched, 3 * ROTA_SECOND);
    assert_journal("1 2 3");
    for (size_t i = 0; i < G_N_ELEMENTS(gates); i++)
        await(&gates[i].entered);
    for (size_t i = 0; i < G_N_ELEMENTS(gates); i++)
        sem_post(&gates[i].released);

    rota_calendar_free(calendar);
    for (size_t i = 0; i < G_N_ELEMENTS(gates); i++)
        g_assert_cmpint(sem_trywait(&gates[i].destroyed), ==, 0);
}

static void test_slots_that_pass_during_a_firing_fire_once_after_it(void)
{
    Gate gate;
    g_autoptr(RotaCalendar) calendar = rota_calendar_new(sched, "UTC", NULL);

    add_gate(calendar, &gate);
    rota_calendar_start(calendar);
    rota_virtual_advance(sched, 5 * ROTA_SECOND);
    await(&gate.entered);
    g_assert_cmpint(gate.due, ==, NEW_YEAR + ROTA_SECOND);
    sem_post(&gate.released);
    while (sem_trywait(&gate.entered) != 0) {
        rota_virtual_flush(sched);
        g_thread_yield();
    }
    g_assert_cmpint(gate.due, ==, NEW_YEAR + 5 * ROTA_SECOND);
    sem_post(&gate.released);
}

static void test_an_entry_removed_while_it_blocks_is_destroyed_afterwards(void)
{
    Gate gate;
    g_autoptr(RotaCalendar) calendar = rota_calendar_new(sched, "UTC", NULL);
    RotaEntryId id = add_gate(calendar, &gate);

    rota_calendar_start(calendar);
    rota_virtual_advance(sched, ROTA_SECOND);
    await(&gate.entered);
    g_assert_true(rota_calendar_remove(calendar, id));
    g_assert_cmpint(sem_trywait(&gate.destroyed), !=, 0);
    sem_post(&gate.released);
    await(&gate.destroyed);
}

enum { CHANGERS = 4, ROUNDS = 100 };

static atomic_int firings, destructions, finished_changers;

/* A firing after the entry's end would use freed memory. */
static void signal_firing(RotaEntryId id G_GNUC_UNUSED, RotaInstant due G_GNUC_UNUSED,
                          gpointer semaphore)
{
    firings++;
    sem_post(semaphore);
}

static void free_semaphore(gpointer semaphore)
{
    destructions++;
    g_free(semaphore);
}

static void check_snapshot(RotaCalendar *calendar, RotaEntryId own)
{
    size_t count, found = 0;
    g_autofree RotaEntry *entries = rota_calendar_entries(calendar, &count);

    for (size_t i = 0; i < count; i++) {
        g_assert_true(i == 0 || entries[i - 1].next <= entries[i].next);
        found += entries[i].id == own;
    }
    g_assert_cmpuint(found, ==, 1);
}

static gpointer change_calendar(gpointer calendar)
{
    for (int round = 0; round < ROUNDS; round++) {
        sem_t *fired = g_new(sem_t, 1);
        sem_init(fired, 0, 0);
        RotaEntryId id = rota_calendar_add(calendar, "@every 1ms",
                                           round % 2 ? ROTA_ENTRY_BLOCKS : ROTA_ENTRY_DEFAULT,
                                           signal_firing, fired, free_semaphore, NULL);
        if (round % 10 == 0)
            rota_calendar_stop(calendar);
        rota_calendar_start(calendar);
        await(fired);
        check_snapshot(calendar, id);
        g_assert_true(rota_calendar_remove(calendar, id));
    }
    finished_changers++;
    g_main_context_wakeup(NULL);
    return NULL;
}

static void test_any_thread_may_change_a_running_calendar(void)
{
    g_autoptr(RotaScheduler) real = rota_scheduler_new(NULL, NULL);
    RotaCalendar *calendar = rota_calendar_new(real, "UTC", NULL);
    pthread_t threads[CHANGERS];

    for (int i = 0; i < CHANGERS; i++)
        g_assert_cmpint(pthread_create(&threads[i], NULL, change_calendar, calendar), ==, 0);
    while (finished_changers < CHANGERS)
        g_main_context_iteration(NULL, true);
    for (int i = 0; i < CHANGERS; i++)
        pthread_join(threads[i], NULL);
    rota_calendar_free(calendar);
    g_assert_cmpint(firings, >=, CHANGERS * ROUNDS);
    g_assert_cmpint(destructions, ==, CHANGERS * ROUNDS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST("entry-threads", blocked_entries_delay_no_other);
    ADD_TEST("entry-threads", slots_that_pass_during_a_firing_fire_once_after_it);
    ADD_TEST("entry-threads", an_entry_removed_while_it_blocks_is_destroyed_afterwards);
    ADD_TEST("entry-threads", any_thread_may_change_a_running_calendar);
    return g_test_run();
}
