/* A virtual scheduler for each test, and a journal of what its callbacks did. */

#pragma once

#include "lib/sched/host.h"

#define MS ROTA_MILLISECOND

/* The virtual wall clock starts at 2027-01-01T00:00:00Z. */
#define NEW_YEAR (1798761600 * ROTA_SECOND)

extern RotaScheduler *sched;

/* Adds a test that runs with a new `sched` and an empty journal. It may free and clear `sched`. */
void journal_add_test(const char *path, GTestFunc test);

#define ADD_TEST(group, name) journal_add_test("/" group "/" #name, test_##name)

/* Adds a word to the journal. */
void note(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The words since the last call, with spaces between. The next call frees them. */
const char *journal_take(void);

#define assert_journal(expected) g_assert_cmpstr(journal_take(), ==, expected)

/* Callbacks whose data is a word to note. Those named _at add the uptime, as in "word@15" (ms). */
RotaNext note_step(RotaScheduler *scheduler, gpointer word);
RotaNext note_step_at(RotaScheduler *scheduler, gpointer word);
void note_timer_at(RotaTimer *timer, gpointer word);
void note_call(RotaScheduler *scheduler, gpointer word);
