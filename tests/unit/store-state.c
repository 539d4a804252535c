/* What the SQLite store hands to the next daemon: after a stop, a crash or an upgrade. */

#include <inttypes.h>
#include <string.h>

#include "store-rig.h"
#include "store/folder.h"

#define DUE (1798761600 * ROTA_SECOND)

/* No two fields are alike, so that none can be read as another. */
/* clang-format off */
static const JobState sample_states[] = {
    { UINT64_MAX - 1, DUE, INT64_MIN, ROTA_HOUR, DUE - 5, BOOT, 8, 9, 10, true, false, true, false,
      15, 16, 17, UINT64_MAX - 3, 22, 24, UINT64_MAX - 4, 27, 28, UINT64_MAX - 5, true,
      32, 34, 36, 37, 38, 39, 40, true, UINT64_MAX - 6 },
    { 11, DUE + 1, DUE + 2, ROTA_DAY, DUE - 6, UINT64_MAX, 12, 13, 14, false, true, true, false,
      18, 19, 20, 21, 23, 25, 26, 29, 30, 31, false,
      33, 35, 41, 42, 43, 44, 45, false, 46 },
};
/* clang-format on */

/* Of the fields that every format has. */
static void assert_state(const JobState *state, const JobState *expected)
{
    size_t size = offsetof(JobState, retired) + sizeof(bool);

    g_assert_true(memcmp(state, expected, size) == 0);
}

static const SavedJob *find_job(const Saved *saved, const char *name)
{
    for (unsigned i = 0; i < saved->jobs->len; i++) {
        if (g_str_equal(((SavedJob *)saved->jobs->pdata[i])->name, name))
            return saved->jobs->pdata[i];
    }
    g_error("job %s was not saved", name);
}

static Saved *reopen(Rig *rig)
{
    rig_open(rig);
    g_assert_cmpstr(store_trouble(rig->store), ==, NULL);
    return store_take_saved(rig->store);
}

static RotaRecord sample_record(Rig *rig, const char *job, RotaCause cause)
{
    RotaRecord run = rig_record(rig, job);

    run.cause = cause;
    run.due = DUE + run.id * ROTA_SECOND;
    return run;
}

/* Leaves something in every table. A fixture is the dump of what this leaves, which the first test
 * copies to the folder that ROTA_TEST_DUMP names. */
static void write_sample(Rig *rig)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static("half way", 8);
    g_autoptr(Values) failure =
        news_to_values(&(News){ ROTA_CAUSE_FAILURE, "backup", 1, "failed", "why", "end",
                                "2027-01-05T00:00:00Z", "2027-01-05" });
    RotaRecord failed = sample_record(rig, "backup", ROTA_CAUSE_TRIGGER);
    RotaRecord running = sample_record(rig, "backup", ROTA_CAUSE_RESUME);
    RotaRecord parked = sample_record(rig, "page", ROTA_CAUSE_FAILURE);
    RotaRecord packed = sample_record(rig, "tick", ROTA_CAUSE_CATCH_UP);

    rig_start(rig, &failed);
    failed.message = "exit status 3";
    rig_end(rig, &failed, ROTA_STATUS_FAILED, "no space");
    running.attempt = 3;
    running.resumes = 2;
    rig_start(rig, &running);
    rota_events_announce(
        rig->events, &(RotaEvent){ .kind = ROTA_EVENT_CAPTURED, .run = &running, .output = bytes });
    rota_events_announce(rig->events,
                         &(RotaEvent){ .kind = ROTA_EVENT_SPAWNED, .run = &running, .pid = 4321 });
    parked.values = failure;
    store_park(rig->store, &parked, DUE + ROTA_HOUR);
    store_save_state(rig->store, "backup", &sample_states[0]);
    store_save_checkpoint(rig->store, "backup",
                          &(Checkpoint){ bytes, UINT64_MAX - 2, .run = running.id });
    rig_history(rig, (HistoryQuery){ 0 });
    rig_claim_and_crash(rig, &packed, &sample_states[1]);
}

static const char *describe(const RotaRecord *run)
{
    g_autofree char *text =
        g_strdup_printf("%" PRId64 " %s %s %s attempt %u resumes %u count %" PRId64 ": %s", run->id,
                        run->job, rota_status_name(run->status), rota_cause_name(run->cause),
                        run->attempt, run->resumes, run->count, run->message ? run->message : "-");

    g_assert_cmpint(run->due, ==, DUE + run->id * ROTA_SECOND);
    return g_intern_string(text);
}

static void check_sample_jobs(const Saved *saved)
{
    const SavedJob *backup = find_job(saved, "backup");

    assert_state(&backup->state, &sample_states[0]);
    g_assert_true(bytes_are(backup->checkpoint.bytes, "half way"));
    g_assert_cmpuint(backup->checkpoint.work_digest, ==, UINT64_MAX - 2);
    g_assert_cmpint(backup->checkpoint.run, ==, 2);
    g_assert_cmpstr(describe(backup->last), ==,
                    "1 backup failed trigger attempt 1 resumes 0 count 1: exit status 3");
    g_assert_cmpint(backup->last->started, ==, backup->last->due + 1);
    g_assert_cmpint(backup->last->finished, ==, backup->last->due + 2);
    assert_state(&find_job(saved, "tick")->state, &sample_states[1]);
    g_assert_null(find_job(saved, "tick")->last);
}

static void check_sample_runs(const SavedRun *running, const SavedRun *parked,
                              const SavedRun *packed)
{
    News failure = news_from_values(parked->record->values);

    g_assert_cmpstr(describe(running->record), ==,
                    "2 backup running resume attempt 3 resumes 2 count 1: -");
    g_assert_true(!running->parked && bytes_are(running->output, "half way"));
    g_assert_cmpuint(running->processes->len, ==, 1);
    g_assert_cmpint(g_array_index(running->processes, SavedProcess, 0).pid, ==, 4321);

    g_assert_cmpstr(describe(parked->record), ==,
                    "3 page running failure attempt 1 resumes 0 count 1: -");
    g_assert_true(parked->parked && parked->not_before == DUE + ROTA_HOUR);
    g_assert_true(failure.run == 1 && g_str_equal(failure.status, "failed"));
    g_assert_cmpstr(failure.job, ==, "backup");
    g_assert_cmpstr(failure.message, ==, "why");
    g_assert_cmpstr(failure.output, ==, "end");

    g_assert_cmpstr(describe(packed->record), ==,
                    "4 tick running catch-up attempt 1 resumes 0 count 1: -");
    g_assert_true(!packed->parked && packed->record->started == ROTA_NEVER);
}

/* Twice, since the first opening turns the packed claims into rows. */
static void check_sample(Rig *rig)
{
    ASSERT_HISTORY(rig, "4:interrupted 2:interrupted 1:failed", 0);
    for (int opening = 0; opening < 2; opening++) {
        g_autoptr(Saved) saved = reopen(rig);
        g_autoptr(GPtrArray) past =
            rig_read(rig, (HistoryQuery){ .job = "backup", .before = 2, .with_output = true });

        check_sample_jobs(saved);
        g_assert_cmpuint(saved->runs->len, ==, 3);
        check_sample_runs(saved->runs->pdata[0], saved->runs->pdata[1], saved->runs->pdata[2]);
        g_assert_true(bytes_are(((PastRun *)past->pdata[0])->output, "no space"));
    }
    g_assert_cmpint(store_new_run_id(rig->store), ==, 5);
    rig_close(rig);
    g_assert_true(rig_sql(rig, "SELECT sum(kept) = 0 AND sum(kept_failures) = 1 FROM jobs"));
}

TEST(test_everything_comes_back)
{
    rig_open(rig);
    write_sample(rig);
    if (g_getenv("ROTA_TEST_DUMP"))
        rig_shell(rig, "cp -r '%s' \"$ROTA_TEST_DUMP\"", rig->folder);
    check_sample(rig);
}

static void assert_rest_of_state(const JobState *state, const JobState *expected)
{
    g_assert_cmpint(state->held_since, ==, expected->held_since);
    g_assert_cmpint(state->rewound_from, ==, expected->rewound_from);
    g_assert_cmpint(state->zone_resume, ==, expected->zone_resume);
    g_assert_cmpint(state->jitter, ==, expected->jitter);
    g_assert_cmpuint(state->untold, ==, expected->untold);
    g_assert_cmpuint(state->crashes, ==, expected->crashes);
    g_assert_cmpuint(state->suspect, ==, expected->suspect);
    g_assert_cmpint(state->gap_from, ==, expected->gap_from);
    g_assert_cmpint(state->gap_until, ==, expected->gap_until);
    g_assert_cmpuint(state->handlers, ==, expected->handlers);
    g_assert_cmpint(state->has_cursor, ==, expected->has_cursor);
}

TEST(test_format_2_comes_back)
{
    rig_open(rig);
    RotaRecord cancelled = sample_record(rig, "backup", ROTA_CAUSE_TRIGGER);
    RotaRecord packed = sample_record(rig, "tick", ROTA_CAUSE_SCHEDULE);

    rig_start(rig, &cancelled);
    store_save_cancel(rig->store, &cancelled, "no longer wanted");
    store_save_state(rig->store, "backup", &sample_states[0]);
    rig_history(rig, (HistoryQuery){ 0 });
    rig_claim_and_crash(rig, &packed, &sample_states[1]);

    g_autoptr(Saved) saved = reopen(rig);
    assert_rest_of_state(&find_job(saved, "backup")->state, &sample_states[0]);
    assert_rest_of_state(&find_job(saved, "tick")->state, &sample_states[1]);
    g_assert_cmpstr(((SavedRun *)saved->runs->pdata[0])->cancelled, ==, "no longer wanted");
    g_assert_null(((SavedRun *)saved->runs->pdata[1])->cancelled);
}

static int64_t size_of_schema(Rig *rig)
{
    return rig_sql(rig, "SELECT sum(length(m.name || c.name || c.type) * (c.cid + 1))"
                        " FROM sqlite_master m, pragma_table_info(m.name) c");
}

/* A fixture's processes were started from another folder, and would be passed over. */
static void claim_processes(Rig *rig)
{
    g_autofree char *sql = g_strdup_printf("UPDATE processes SET home = %" PRId64,
                                           (int64_t)folder_home(rig->folder, BOOT));

    rig_sql(rig, sql);
}

TEST(test_fixtures)
{
    rig_open(rig);
    rig_close(rig);
    int64_t current = rig_sql(rig, "PRAGMA user_version");
    int64_t current_size = size_of_schema(rig);

    g_assert_cmpint(current, >, 1);
    for (int version = 1; version < current; version++) {
        g_autofree char *name = g_strdup_printf("store-%d.sql", version);
        g_autofree char *path = g_test_build_filename(G_TEST_DIST, "tests", "data", name, NULL);
        g_autofree char *sql = NULL;

        g_assert_true(g_file_get_contents(path, &sql, NULL, NULL));
        rig_shell(rig, "rm -r state");
        rig_sql(rig, sql);
        claim_processes(rig);
        check_sample(rig);
        g_assert_cmpint(rig_sql(rig, "PRAGMA user_version"), ==, current);
        g_assert_cmpint(
            rig_sql(rig, "SELECT due - pruned_to FROM jobs, runs WHERE id = 1 AND name = job"), ==,
            1);
        g_assert_cmpint(size_of_schema(rig), ==, current_size);
    }
}

TEST(test_newer_format)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GError) read_error = NULL;

    rig_open(rig);
    write_sample(rig);
    rig_sql(rig, "PRAGMA user_version = 1000");
    rig_shell(rig, "cp state/state.db before");

    g_assert_null(store_open(&(StoreSetup){ .folder = rig->folder, .limits = rig->limits },
                             rig->scheduler, rig->events, &error));
    g_assert_nonnull(strstr(error->message, "written by a newer rota (format 1000;"));
    g_assert_null(store_read_folder(rig->folder, &(HistoryQuery){ .limit = 1 }, &read_error));
    g_assert_error(read_error, ROTA_ERROR, ROTA_ERROR_FAILED);
    rig_shell(rig, "cmp state/state.db before && test ! -s state/state.db-wal");
}

TEST(test_id)
{
    rig_open(rig);
    uint64_t id = store_id(rig->store);

    rig_open(rig);
    g_assert_cmpuint(store_id(rig->store), ==, id);
    rig_close(rig);
    rig_shell(rig, "rm -r state");
    rig_open(rig);
    g_assert_cmpuint(store_id(rig->store), !=, id);
}

TEST(test_claim_beats_older_state)
{
    rig_open(rig);
    RotaRecord run = rig_record(rig, "a");

    store_save_state(rig->store, "a", &(JobState){ .cursor = 1 });
    rig_history(rig, (HistoryQuery){ 0 });
    store_save_state(rig->store, "a", &(JobState){ .cursor = 2 });
    rig_claim_and_crash(rig, &run, &(JobState){ .cursor = 3 });

    g_autoptr(Saved) after_crash = reopen(rig);
    g_assert_cmpint(find_job(after_crash, "a")->state.cursor, ==, 3);
    store_save_state(rig->store, "a", &(JobState){ .cursor = 4 });
    g_autoptr(Saved) after_stop = reopen(rig);
    g_assert_cmpint(find_job(after_stop, "a")->state.cursor, ==, 4);
}

TEST(test_claim_of_parked_run)
{
    rig_open(rig);
    RotaRecord run = rig_record(rig, "a");

    store_park(rig->store, &run, 0);
    rig_open(rig);
    rig_claim_and_crash(rig, &run, &(JobState){ 0 });

    g_autoptr(Saved) saved = reopen(rig);
    g_assert_cmpuint(saved->runs->len, ==, 1);
    g_assert_false(((SavedRun *)saved->runs->pdata[0])->parked);
}

TEST(test_what_claims_wait_for)
{
    rig_open(rig);
    rig_run(rig, "a", ROTA_STATUS_MISSED, NULL);
    RotaRecord slot = rig_record(rig, "a");
    rig_claim_and_crash(rig, &slot, &(JobState){ 0 });
    ASSERT_HISTORY(rig, "2:interrupted 1:missed", 0);

    rig_open(rig);
    rig_end(rig, &slot, ROTA_STATUS_FAILED, NULL);
    RotaRecord retry = sample_record(rig, "a", ROTA_CAUSE_RETRY);
    rig_claim_and_crash(rig, &retry, &(JobState){ 0 });
    ASSERT_HISTORY(rig, "3:interrupted 2:failed 1:missed", 0);
}

TEST(test_checkpoints)
{
    g_autoptr(GBytes) largest = g_bytes_new_take(g_strnfill(1 << 20, 'x'), 1 << 20);
    g_autoptr(GBytes) empty = g_bytes_new(NULL, 0);

    rig_open(rig);
    store_save_checkpoint(rig->store, "replaced", &(Checkpoint){ .bytes = empty });
    store_save_checkpoint(rig->store, "discarded", &(Checkpoint){ .bytes = largest });
    rig_open(rig);
    store_save_checkpoint(rig->store, "replaced", &(Checkpoint){ .bytes = largest });
    store_save_checkpoint(rig->store, "discarded", &(Checkpoint){ 0 });
    store_save_checkpoint(rig->store, "empty", &(Checkpoint){ .bytes = empty });

    g_autoptr(Saved) saved = reopen(rig);
    g_assert_true(g_bytes_equal(find_job(saved, "replaced")->checkpoint.bytes, largest));
    g_assert_null(find_job(saved, "discarded")->checkpoint.bytes);
    g_assert_true(bytes_are(find_job(saved, "empty")->checkpoint.bytes, ""));
}

static unsigned count_processes(Rig *rig, const char *folder, uint64_t boot)
{
    g_autofree char *path = g_build_filename(rig->scratch, folder, NULL);
    StoreSetup setup = { .folder = path, .boot = boot, .limits = rig->limits };
    Store *store = store_open(&setup, rig->scheduler, rig->events, NULL);
    g_autoptr(Saved) saved = store_take_saved(store);

    store_close(store);
    return ((SavedRun *)saved->runs->pdata[0])->processes->len;
}

TEST(test_processes_of_another_home)
{
    rig_open(rig);
    write_sample(rig);
    rig_shell(rig, "cp -r state copy");
    g_assert_cmpuint(count_processes(rig, "state", BOOT + 1), ==, 0);
    g_assert_cmpuint(count_processes(rig, "copy", BOOT), ==, 0);
    g_assert_cmpuint(count_processes(rig, "state", BOOT), ==, 1);
}

TEST(test_many_processes)
{
    rig_open(rig);
    RotaRecord run = rig_record(rig, "a");

    rig_start(rig, &run);
    for (pid_t pid = 1; pid <= 1000; pid++) {
        rota_events_announce(rig->events,
                             &(RotaEvent){ .kind = ROTA_EVENT_SPAWNED, .run = &run, .pid = pid });
        if (pid % 100 == 0)
            rig_history(rig, (HistoryQuery){ 0 });
    }

    g_autoptr(Saved) saved = reopen(rig);
    const GArray *processes = ((SavedRun *)saved->runs->pdata[0])->processes;
    g_assert_cmpuint(processes->len, ==, MOST_PROCESSES);
    g_assert_cmpint(g_array_index(processes, SavedProcess, 0).pid, ==, 1001 - MOST_PROCESSES);
    g_assert_cmpint(rig_sql(rig, "SELECT length(processes) FROM open_runs"), ==,
                    (int64_t)MOST_PROCESSES * LONGEST_PROCESS_WORD);
}

TEST(test_writes_land_unasked)
{
    rig_open(rig);
    rig_run(rig, "a", ROTA_STATUS_OK, NULL);
    WAIT_UNTIL(!rota_scheduler_is_alive(rig->scheduler));

    g_autoptr(GPtrArray) runs = store_read_folder(rig->folder, &(HistoryQuery){ .limit = 9 }, NULL);
    g_assert_cmpuint(runs->len, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    rig_add("/state/every-field-comes-back-after-a-crash", test_everything_comes_back);
    rig_add("/state/so-does-what-format-2-adds", test_format_2_comes_back);
    rig_add("/state/a-fixture-of-each-earlier-format-opens-whole", test_fixtures);
    rig_add("/state/a-newer-format-is-refused-untouched", test_newer_format);
    rig_add("/state/each-store-has-an-id-of-its-own", test_id);
    rig_add("/state/a-claim-beats-older-states-and-yields-to-newer", test_claim_beats_older_state);
    rig_add("/state/a-claimed-run-is-no-longer-parked", test_claim_of_parked_run);
    rig_add("/state/no-claim-overtakes-missed-slots-or-its-cause", test_what_claims_wait_for);
    rig_add("/state/checkpoints-are-replaced-and-discarded", test_checkpoints);
    rig_add("/state/pids-are-handed-on-in-the-same-boot-and-folder-alone",
            test_processes_of_another_home);
    rig_add("/state/the-newest-of-many-processes-are-kept", test_many_processes);
    rig_add("/state/writes-land-unasked-and-leave-no-timer", test_writes_land_unasked);
    return g_test_run();
}
