/* A SQLite store in a scratch folder, with ways to feed it and to read it back. */

#pragma once

#include "store/state.h"

#define BOOT 77

typedef struct {
    char *scratch;
    char *folder; /* a test may replace it while the store is closed */
    HistoryLimits limits;
    RotaScheduler *scheduler;
    RotaEvents *events;
    Store *store;
    GString *log;
} Rig;

typedef void (*RigTest)(Rig *rig, gconstpointer unused);

#define TEST(name) static void name(Rig *rig, gconstpointer unused G_GNUC_UNUSED)

/* Adds a test, whose store is not yet open. */
void rig_add(const char *name, RigTest test);

/* Closes the store if it is open, and opens it. */
void rig_open(Rig *rig);
void rig_close(Rig *rig);

/* Runs the loop once, and fails the test if `deadline`, by GLib's clock, has passed. */
void rig_turn(int64_t deadline);

#define WAIT_UNTIL(condition)                                                                      \
    for (int64_t deadline = g_get_monotonic_time() + G_TIME_SPAN_MINUTE; !(condition);)            \
    rig_turn(deadline)

/* The first attempt at a slot that is due now, with a new id. */
RotaRecord rig_record(Rig *rig, const char *job);

void rig_claim(Rig *rig, const RotaRecord *run, const JobState *state);

/* Claims, then goes on with the store that a crash at the moment of the answer would leave. It is
 * not yet open. */
void rig_claim_and_crash(Rig *rig, const RotaRecord *run, const JobState *state);

void rig_start(Rig *rig, RotaRecord *run);

/* `output` may be NULL. */
void rig_end(Rig *rig, RotaRecord *run, RotaStatus status, const char *output);

/* A whole run, or a skipped slot. Returns its id. */
int64_t rig_run(Rig *rig, const char *job, RotaStatus status, const char *output);

/* From the store if it is open, or else from its folder. No limit means all. The caller owns it. */
GPtrArray *rig_read(Rig *rig, HistoryQuery query);

/* The same as text, such as "2:failed 1:ok", which lasts for ever. */
const char *rig_history(Rig *rig, HistoryQuery query);

#define ASSERT_HISTORY(rig, expected, ...)                                                         \
    g_assert_cmpstr(rig_history(rig, (HistoryQuery){ __VA_ARGS__ }), ==, expected)

/* Successes.pruned_to of a job, in the open store. */
RotaInstant rig_pruned_to(Rig *rig, const char *job);

/* Runs a shell command in the scratch folder, which must succeed. */
void rig_shell(Rig *rig, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Runs SQL on the closed store's file. Returns the last value that it gave, or 0. */
int64_t rig_sql(Rig *rig, const char *sql);

/* Whether `bytes` are that text, or both are NULL. */
bool bytes_are(GBytes *bytes, const char *text);
