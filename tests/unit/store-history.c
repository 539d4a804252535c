/* The history in the SQLite store: what a query finds, and what the limits let go. */

#include "lib/base/time.h"
#include "store-rig.h"
#include "store/age-clock.h"

static bool output_is(Rig *rig, int64_t run, const char *text)
{
    g_autoptr(GPtrArray) runs = rig_read(rig, (HistoryQuery){ .run = run, .with_output = true });

    g_assert_cmpuint(runs->len, ==, 1);
    return bytes_are(((PastRun *)runs->pdata[0])->output, text);
}

static void check_queries(Rig *rig)
{
    ASSERT_HISTORY(rig, "5:ok 4:skipped 3:timeout 2:failed 1:ok", 0);
    ASSERT_HISTORY(rig, "4:skipped 3:timeout 1:ok", .job = "a");
    ASSERT_HISTORY(rig, "", .job = "a' OR 1 --");
    ASSERT_HISTORY(rig, "2:failed", .run = 2);
    ASSERT_HISTORY(rig, "", .run = 2, .job = "a");
    ASSERT_HISTORY(rig, "5:ok 4:skipped", .limit = 2);
    ASSERT_HISTORY(rig, "3:timeout 2:failed", .before = 4, .limit = 2);
    ASSERT_HISTORY(rig, "3:timeout", .job = "a", .only_started = true, .limit = 1);
    ASSERT_HISTORY(rig, "3:timeout 2:failed",
                   .statuses = 1 << ROTA_STATUS_FAILED | 1 << ROTA_STATUS_TIMEOUT);
}

TEST(test_queries)
{
    rig_open(rig);
    rig_run(rig, "a", ROTA_STATUS_OK, NULL);
    rig_run(rig, "b", ROTA_STATUS_FAILED, NULL);
    rig_run(rig, "a", ROTA_STATUS_TIMEOUT, NULL);
    rig_run(rig, "a", ROTA_STATUS_SKIPPED, NULL);
    rig_run(rig, "b", ROTA_STATUS_OK, NULL);
    check_queries(rig);
    rig_close(rig);
    check_queries(rig);
}

TEST(test_open_runs)
{
    rig_open(rig);
    RotaRecord started = rig_record(rig, "a");
    RotaRecord claimed = rig_record(rig, "b");
    RotaRecord parked = rig_record(rig, "c");

    rig_claim(rig, &started, &(JobState){ 0 });
    rig_claim(rig, &claimed, &(JobState){ 0 });
    rig_start(rig, &started);
    store_park(rig->store, &parked, 0);
    ASSERT_HISTORY(rig, "1:running", 0);
    ASSERT_HISTORY(rig, "", .statuses = 1 << ROTA_STATUS_INTERRUPTED);

    rig_close(rig);
    ASSERT_HISTORY(rig, "2:interrupted 1:interrupted", 0);
    ASSERT_HISTORY(rig, "1:interrupted", .only_started = true);
}

TEST(test_packed_run)
{
    rig_open(rig);
    rig_run(rig, "a", ROTA_STATUS_OK, NULL);
    ASSERT_HISTORY(rig, "1:ok", 0);
    RotaRecord run = rig_record(rig, "b");
    rig_claim_and_crash(rig, &run, &(JobState){ 0 });

    ASSERT_HISTORY(rig, "2:interrupted 1:ok", 0);
    ASSERT_HISTORY(rig, "2:interrupted", .limit = 1);
    ASSERT_HISTORY(rig, "2:interrupted", .run = 2, .job = "b");
    ASSERT_HISTORY(rig, "1:ok", .job = "a");
    ASSERT_HISTORY(rig, "1:ok", .run = 1);
    ASSERT_HISTORY(rig, "1:ok", .before = 2);
    ASSERT_HISTORY(rig, "1:ok", .only_started = true);
    ASSERT_HISTORY(rig, "1:ok", .statuses = 1 << ROTA_STATUS_OK);
    g_assert_cmpint(rig_sql(rig, "SELECT count(*) FROM marks"), ==, 1);
}

static void check_usage(Rig *rig)
{
    g_autoptr(GPtrArray) runs = rig_read(rig, (HistoryQuery){ 0 });
    const RotaRecord *unknown = ((PastRun *)runs->pdata[0])->record;
    const RotaRecord *known = ((PastRun *)runs->pdata[1])->record;

    g_assert_cmpint(known->cpu, ==, ROTA_HOUR + 1);
    g_assert_cmpint(known->peak_memory, ==, INT64_C(5) << 30);
    g_assert_cmpint(unknown->cpu, ==, 0);
    g_assert_cmpint(unknown->peak_memory, ==, 0);
}

TEST(test_usage)
{
    rig_open(rig);
    RotaRecord run = rig_record(rig, "a");
    rig_start(rig, &run);
    ASSERT_HISTORY(rig, "1:running", 0);
    run.cpu = ROTA_HOUR + 1;
    run.peak_memory = INT64_C(5) << 30;
    rig_end(rig, &run, ROTA_STATUS_OK, NULL);
    rig_run(rig, "a", ROTA_STATUS_OK, NULL);
    check_usage(rig);
    rig_close(rig);
    check_usage(rig);
}

TEST(test_output)
{
    g_autoptr(GBytes) so_far = g_bytes_new_static("so\0far\xff", 7);

    rig_open(rig);
    RotaRecord run = rig_record(rig, "a");
    rig_start(rig, &run);
    g_assert_true(output_is(rig, 1, NULL));
    rota_events_announce(
        rig->events, &(RotaEvent){ .kind = ROTA_EVENT_CAPTURED, .run = &run, .output = so_far });
    ASSERT_HISTORY(rig, "1:running", 0);
    rig_end(rig, &run, ROTA_STATUS_INTERRUPTED, NULL);

    g_autoptr(GPtrArray) with = rig_read(rig, (HistoryQuery){ .with_output = true });
    g_autoptr(GPtrArray) without = rig_read(rig, (HistoryQuery){ 0 });
    g_assert_true(g_bytes_equal(((PastRun *)with->pdata[0])->output, so_far));
    g_assert_null(((PastRun *)without->pdata[0])->output);
}

TEST(test_output_is_cut)
{
    g_autofree char *middle = g_strnfill(1000, '.');
    g_autofree char *output = g_strconcat("head", middle, "tail", NULL);

    rig->limits.output = 8;
    rig_open(rig);
    rig_run(rig, "a", ROTA_STATUS_OK, output);
    g_assert_true(output_is(rig, 1, "head\n[... left out ...]\ntail"));
}

TEST(test_large_output)
{
    g_autofree char *output = g_strnfill(33 << 20, 'x');

    rig->limits.output = 64 << 20;
    rig_open(rig);
    rig_run(rig, "a", ROTA_STATUS_OK, output);
    g_assert_true(output_is(rig, 1, output));
}

TEST(test_growing_record)
{
    rig->limits.runs = 2;
    rig_open(rig);
    rig_run(rig, "a", ROTA_STATUS_OK, NULL);
    RotaRecord skipped = rig_record(rig, "a");

    for (skipped.count = 1; skipped.count <= 3; skipped.count++) {
        rig_end(rig, &skipped, ROTA_STATUS_SKIPPED, NULL);
        g_autoptr(GPtrArray) runs = rig_read(rig, (HistoryQuery){ 0 });
        g_assert_cmpuint(runs->len, ==, 2);
        g_assert_cmpint(((PastRun *)runs->pdata[0])->record->count, ==, skipped.count);
    }
    rig_run(rig, "a", ROTA_STATUS_OK, NULL);
    ASSERT_HISTORY(rig, "3:ok 2:skipped", 0);
}

TEST(test_runs_limit)
{
    rig->limits.runs = 3;
    rig_open(rig);
    rig_run(rig, "rare", ROTA_STATUS_OK, NULL);
    for (int i = 0; i < 9; i++)
        rig_run(rig, "often", ROTA_STATUS_OK, NULL);
    ASSERT_HISTORY(rig, "10:ok 9:ok 8:ok 1:ok", 0);
}

TEST(test_runs_that_end_out_of_order)
{
    RotaRecord runs[5];

    rig->limits.runs = 4;
    rig_open(rig);
    for (int i = 0; i < 5; i++)
        runs[i] = rig_record(rig, "a");
    for (const char *at = "31402"; *at; at++)
        rig_end(rig, &runs[*at - '0'], ROTA_STATUS_OK, NULL);
    ASSERT_HISTORY(rig, "5:ok 4:ok 3:ok 2:ok", .job = "a");
}

TEST(test_last_outcome)
{
    rig->limits.runs = 2;
    rig_open(rig);
    rig_run(rig, "a", ROTA_STATUS_OK, NULL);
    for (int i = 0; i < 4; i++)
        rig_run(rig, "a", ROTA_STATUS_SKIPPED, NULL);
    ASSERT_HISTORY(rig, "5:skipped 1:ok", .job = "a");
    rig_run(rig, "a", ROTA_STATUS_OK, NULL);
    ASSERT_HISTORY(rig, "6:ok 5:skipped", .job = "a");
}

TEST(test_failures_apart)
{
    rig->limits.runs = 2;
    rig_open(rig);
    rig_run(rig, "a", ROTA_STATUS_FAILED, NULL);
    rig_run(rig, "a", ROTA_STATUS_TIMEOUT, NULL);
    for (int i = 0; i < 4; i++)
        rig_run(rig, "a", ROTA_STATUS_OK, NULL);
    ASSERT_HISTORY(rig, "6:ok 5:ok 2:timeout 1:failed", .job = "a");
    rig_run(rig, "a", ROTA_STATUS_MISSED, NULL);
    rig_run(rig, "a", ROTA_STATUS_INTERRUPTED, NULL);
    ASSERT_HISTORY(rig, "8:interrupted 7:missed 6:ok 5:ok", .job = "a");
}

static unsigned count_runs(Rig *rig)
{
    g_autoptr(GPtrArray) runs = rig_read(rig, (HistoryQuery){ 0 });

    return runs->len;
}

TEST(test_lowered_limit)
{
    rig_open(rig);
    for (int i = 0; i < 2000; i++) {
        g_autofree char *job = g_strdup_printf("job%d", i < 1000 ? 0 : i % 100);
        rig_run(rig, job, ROTA_STATUS_OK, NULL);
    }
    g_assert_cmpuint(count_runs(rig), ==, 1990);

    rig->limits.runs = 2;
    store_set_limits(rig->store, &rig->limits);
    WAIT_UNTIL(!rota_scheduler_is_alive(rig->scheduler));
    g_assert_cmpuint(count_runs(rig), ==, 200);
}

static void run_days_ago(Rig *rig, const char *job, int days)
{
    RotaRecord run = rig_record(rig, job);

    run.due -= days * ROTA_DAY;
    rig_end(rig, &run, ROTA_STATUS_OK, NULL);
}

TEST(test_age_limit)
{
    rig->limits.age = 10 * ROTA_DAY;
    rig_open(rig);
    run_days_ago(rig, "yearly", 400);
    run_days_ago(rig, "yearly", 35);
    run_days_ago(rig, "daily", 11);
    run_days_ago(rig, "daily", 9);
    run_days_ago(rig, "daily", 0);
    ASSERT_HISTORY(rig, "5:ok 4:ok 2:ok", 0);
    ASSERT_HISTORY(rig, "4:ok", .since = rota_clock_wall() - 20 * ROTA_DAY,
                   .until = rota_clock_wall() - ROTA_DAY);
}

TEST(test_run_from_the_future)
{
    rig->limits.age = 10 * ROTA_DAY;
    rig_open(rig);
    run_days_ago(rig, "a", -365);
    run_days_ago(rig, "a", 11);
    run_days_ago(rig, "a", 0);
    ASSERT_HISTORY(rig, "3:ok 1:ok", 0);
}

#define NOW (20000 * ROTA_DAY)

/* How far history has aged past NOW, when the wall clock reads `ahead` more than it should. */
static RotaDuration aged(AgeClock *clock, RotaUptime uptime, RotaDuration ahead)
{
    age_clock_advance(clock, NOW + uptime + ahead, uptime);
    return age_clock_window(clock, 0).oldest - NOW;
}

static void test_age_clock(void)
{
    AgeClock idle = age_clock_start(NOW, NOW, 0);
    g_assert_cmpint(aged(&idle, 30 * ROTA_DAY, 365 * ROTA_DAY), ==, 30 * ROTA_DAY);
    g_assert_cmpint(aged(&idle, 31 * ROTA_DAY, -365 * ROTA_DAY), ==, -334 * ROTA_DAY);
    g_assert_cmpint(aged(&idle, 31 * ROTA_DAY, 0), ==, 30 * ROTA_DAY);

    AgeClock was_off = age_clock_start(NOW, NOW + 3 * ROTA_DAY, 0);
    g_assert_cmpint(aged(&was_off, ROTA_HOUR, 3 * ROTA_DAY), ==, ROTA_DAY);
    g_assert_cmpint(aged(&was_off, 4 * ROTA_HOUR, 3 * ROTA_DAY), ==, 76 * ROTA_HOUR);

    AgeClock began_in_1970 = age_clock_start(0, NOW, 0);
    g_assert_cmpint(aged(&began_in_1970, 7 * ROTA_DAY, 0), ==, 7 * ROTA_DAY);
}

TEST(test_retired_job)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static("x", 1);

    rig->limits.age = 10 * ROTA_DAY;
    rig_open(rig);
    run_days_ago(rig, "long-gone", 11);
    run_days_ago(rig, "just-gone", 1);
    store_save_checkpoint(rig->store, "long-gone", &(Checkpoint){ .bytes = bytes });
    store_save_state(rig->store, "long-gone", &(JobState){ .retired = true });
    store_save_state(rig->store, "just-gone", &(JobState){ .retired = true });
    ASSERT_HISTORY(rig, "2:ok", 0);

    rig_close(rig);
    g_assert_cmpint(rig_sql(rig, "SELECT count(*) FROM jobs"), ==, 1);
    g_assert_cmpint(rig_sql(rig, "SELECT count(*) FROM checkpoints"), ==, 0);
}

static int64_t pages_after_runs(Rig *rig, int count)
{
    g_autofree char *output = g_strnfill(3000, 'x');

    rig_open(rig);
    for (int i = 0; i < count; i++) {
        RotaRecord run = rig_record(rig, i % 2 ? "odd" : "even");

        if (i % 100 == 0)
            rig_claim(rig, &run, &(JobState){ 0 });
        rig_start(rig, &run);
        rota_events_announce(rig->events,
                             &(RotaEvent){ .kind = ROTA_EVENT_SPAWNED, .run = &run, .pid = 9 });
        if (i % 100 == 0)
            count_runs(rig);
        rig_end(rig, &run, ROTA_STATUS_OK, output);
    }
    rig_close(rig);
    return rig_sql(rig, "PRAGMA page_count");
}

TEST(test_growth)
{
    rig->limits.runs = 50;
    int64_t full = pages_after_runs(rig, 300);

    g_assert_cmpint(pages_after_runs(rig, 3000), <=, full + 3);
    g_assert_cmpint(rig_sql(rig, "SELECT (SELECT count(*) FROM marks) + (SELECT count(*) FROM"
                                 " open_runs)"),
                    ==, 0);
}

TEST(test_nothing_stored)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(store_read_folder(rig->folder, &(HistoryQuery){ .limit = 1 }, &error));
    g_assert_error(error, ROTA_ERROR, ROTA_ERROR_NOT_FOUND);
    g_assert_false(g_file_test(rig->folder, G_FILE_TEST_EXISTS));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    rig_add("/history/a-query-finds-the-same-with-and-without-a-daemon", test_queries);
    rig_add("/history/an-open-run-is-running-or-else-interrupted", test_open_runs);
    rig_add("/history/a-packed-claim-with-no-history-is-interrupted", test_packed_run);
    rig_add("/history/a-run-keeps-its-processor-time-and-peak-memory", test_usage);
    rig_add("/history/output-is-any-bytes-and-outlasts-an-end-without-any", test_output);
    rig_add("/history/output-over-the-limit-keeps-its-head-and-tail", test_output_is_cut);
    rig_add("/history/a-sound-disk-gets-very-large-output", test_large_output);
    rig_add("/history/a-record-that-grows-counts-once", test_growing_record);
    rig_add("/history/each-job-keeps-its-newest-runs", test_runs_limit);
    rig_add("/history/runs-may-end-in-any-order", test_runs_that_end_out_of_order);
    rig_add("/history/skipped-slots-never-push-out-the-last-outcome", test_last_outcome);
    rig_add("/history/failures-and-other-runs-never-push-each-other-out", test_failures_apart);
    rig_add("/history/a-lowered-limit-reaches-every-job", test_lowered_limit);
    rig_add("/history/old-runs-go-but-for-a-jobs-last", test_age_limit);
    rig_add("/history/a-run-from-the-future-keeps-no-other-from-ageing", test_run_from_the_future);
    g_test_add_func("/history/it-ages-by-the-clock-but-never-in-a-jump", test_age_clock);
    rig_add("/history/a-removed-job-is-forgotten-with-its-last-run", test_retired_job);
    rig_add("/history/the-file-stops-growing", test_growth);
    rig_add("/history/reading-where-nothing-is-stored-makes-nothing", test_nothing_stored);
    return g_test_run();
}
