/* The SQLite store on a disk that is full, unwritable or damaged. */

#include <signal.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "store-rig.h"

static bool has_trouble(Rig *rig, const char *words)
{
    return store_trouble(rig->store) && strstr(store_trouble(rig->store), words);
}

static bool has_logged(Rig *rig, const char *words)
{
    return strstr(rig->log->str, words) != NULL;
}

/* Its claim must be answered, whatever the disk does. */
static void claim_and_run(Rig *rig, const char *job, const char *output)
{
    RotaRecord run = rig_record(rig, job);

    rig_claim(rig, &run, &(JobState){ .cursor = run.id });
    rig_start(rig, &run);
    rig_end(rig, &run, ROTA_STATUS_OK, output);
}

static void await_recovery(Rig *rig)
{
    g_assert_true(has_logged(rig, "error: history is not being kept: "));
    WAIT_UNTIL(!store_trouble(rig->store));
    g_assert_true(has_logged(rig, "info: history is being kept again"));
}

static unsigned count_runs(Rig *rig)
{
    g_autoptr(GPtrArray) runs = rig_read(rig, (HistoryQuery){ 0 });

    return runs->len;
}

static void store_one_run(Rig *rig)
{
    rig_open(rig);
    claim_and_run(rig, "a", NULL);
    rig_close(rig);
}

/* To SQLite, the limit on a file's size is as good as a full disk. */
static void let_files_grow(bool may_grow)
{
    struct rlimit limit;

    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = may_grow ? limit.rlim_max : 0;
    g_assert_cmpint(setrlimit(RLIMIT_FSIZE, &limit), ==, 0);
}

TEST(test_full_disk)
{
    rig_open(rig);
    claim_and_run(rig, "a", NULL);
    let_files_grow(false);
    for (int i = 0; i < 3; i++)
        claim_and_run(rig, "a", NULL);
    store_save_state(rig->store, "a", &(JobState){ .paused = true });
    let_files_grow(true);

    g_assert_true(has_trouble(rig, "state.db"));
    await_recovery(rig);
    ASSERT_HISTORY(rig, "4:ok 3:ok 2:ok 1:ok", 0);
    rig_open(rig);
    g_autoptr(Saved) saved = store_take_saved(rig->store);
    g_assert_true(((SavedJob *)saved->jobs->pdata[0])->state.paused);
    g_assert_cmpuint(saved->runs->len, ==, 0);
}

TEST(test_long_trouble)
{
    g_autofree char *output = g_strnfill(64 << 10, 'x');

    rig_open(rig);
    RotaRecord early = rig_record(rig, "early");
    rig_claim(rig, &early, &(JobState){ 0 });
    let_files_grow(false);
    claim_and_run(rig, "rare", NULL);
    rig_end(rig, &early, ROTA_STATUS_FAILED, NULL);
    for (int i = 0; i < 600; i++)
        claim_and_run(rig, "loud", output);
    let_files_grow(true);

    await_recovery(rig);
    g_autofree char *warning =
        g_strdup_printf("warning: %u runs are missing", 602 - count_runs(rig));
    g_assert_true(has_logged(rig, warning));
    ASSERT_HISTORY(rig, "2:ok 1:failed", .before = 3);
    ASSERT_HISTORY(rig, "602:ok", .limit = 1);
    g_assert_cmpint(rig_pruned_to(rig, "loud"), >, 0);
}

TEST(test_folder_that_cannot_be_made)
{
    rig_shell(rig, "touch state");
    rig_open(rig);
    g_assert_true(has_trouble(rig, "cannot make the state folder"));
    g_assert_false(store_holds_folder(rig->store));
    claim_and_run(rig, "a", NULL);

    rig_shell(rig, "rm state");
    await_recovery(rig);
    g_assert_cmpuint(count_runs(rig), ==, 1);
}

TEST(test_read_only_folder)
{
    enum { NOBODY = 65534 };
    bool is_root = geteuid() == 0;

    store_one_run(rig);
    rig_shell(rig, "chmod -R a=rX .");
    if (is_root && seteuid(NOBODY) != 0) {
        g_test_skip("root may write anywhere, and cannot become another user here");
        return;
    }
    rig_open(rig);
    g_autoptr(Saved) saved = store_take_saved(rig->store);
    g_assert_true(has_trouble(rig, "cannot write to the state folder"));
    g_assert_cmpint(((SavedJob *)saved->jobs->pdata[0])->state.cursor, ==, 1);
    claim_and_run(rig, "a", NULL);
    ASSERT_HISTORY(rig, "1:ok", 0);

    g_assert_true(!is_root || seteuid(0) == 0);
    rig_shell(rig, "chmod -R u+w .");
    await_recovery(rig);
    ASSERT_HISTORY(rig, "2:ok 1:ok", 0);
}

TEST(test_locked_by_another_program)
{
    g_autofree char *path = g_build_filename(rig->folder, "state.db", NULL);
    sqlite3 *other;

    store_one_run(rig);
    sqlite3_open(path, &other);
    g_assert_cmpint(sqlite3_exec(other, "BEGIN IMMEDIATE", NULL, NULL, NULL), ==, SQLITE_OK);
    rig_open(rig);
    claim_and_run(rig, "a", NULL);
    g_assert_true(has_trouble(rig, "another program has locked it"));

    sqlite3_close(other);
    await_recovery(rig);
    ASSERT_HISTORY(rig, "2:ok 1:ok", 0);
}

TEST(test_folder_that_goes_away)
{
    rig_open(rig);
    claim_and_run(rig, "a", NULL);
    ASSERT_HISTORY(rig, "1:ok", 0);
    rig_shell(rig, "rm -r state");
    claim_and_run(rig, "a", NULL);
    ASSERT_HISTORY(rig, "2:ok 1:ok", 0);
    rig_shell(rig, "mv state elsewhere");
    claim_and_run(rig, "a", NULL);
    ASSERT_HISTORY(rig, "3:ok 2:ok 1:ok", 0);
}

TEST(test_claim_after_rebuild)
{
    rig_open(rig);
    RotaRecord first = rig_record(rig, "a");
    RotaRecord second = rig_record(rig, "b");

    rig_claim(rig, &first, &(JobState){ .cursor = 7 });
    rig_shell(rig, "rm -r state");
    rig_claim_and_crash(rig, &second, &(JobState){ 0 });
    ASSERT_HISTORY(rig, "2:interrupted 1:interrupted", 0);
}

TEST(test_deleted_in_trouble)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static("x", 1);

    rig_open(rig);
    store_save_state(rig->store, "nap", &(JobState){ .paused = true });
    store_save_checkpoint(rig->store, "nap", &(Checkpoint){ .bytes = bytes });
    count_runs(rig);
    let_files_grow(false);
    claim_and_run(rig, "nap2", NULL);
    rig_shell(rig, "rm -r state");
    let_files_grow(true);
    await_recovery(rig);

    rig_open(rig);
    g_autoptr(Saved) saved = store_take_saved(rig->store);
    const SavedJob *nap = saved->jobs->pdata[0];
    g_assert_true(nap->state.paused && bytes_are(nap->checkpoint.bytes, "x"));
}

TEST(test_rebuilt_keys)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static("x", 1);

    rig->limits.runs = 1;
    rig_open(rig);
    claim_and_run(rig, "a", NULL);
    g_assert_cmpint(rig_pruned_to(rig, "a"), ==, 0);
    claim_and_run(rig, "a", NULL);

    RotaRecord run = rig_record(rig, "b");
    rig_start(rig, &run);
    store_save_run_checkpoint(rig->store, &run, &(Checkpoint){ .bytes = bytes });
    store_save_key(rig->store,
                   &(UsedKey){ key_digest("b", "key"), run.id, run.due, .asked = run.due });

    RotaInstant mark = rig_pruned_to(rig, "a");
    g_assert_cmpint(mark, >, 0);
    rig_shell(rig, "rm -r state");
    claim_and_run(rig, "c", NULL);
    rig_open(rig);

    g_autoptr(Saved) saved = store_take_saved(rig->store);
    g_assert_cmpint(rig_pruned_to(rig, "a"), ==, mark);
    g_assert_cmpint(g_array_index(saved->keys, UsedKey, 0).run, ==, run.id);
    g_assert_true(bytes_are(((SavedRun *)saved->runs->pdata[0])->checkpoint.bytes, "x"));
}

static void store_many_runs(Rig *rig, size_t output_size)
{
    g_autofree char *output = g_strnfill(output_size, 'x');

    rig_open(rig);
    for (int i = 0; i < 900; i++)
        rig_run(rig, "a", ROTA_STATUS_OK, output);
    store_save_state(rig->store, "a", &(JobState){ .paused = true, .last_success = 77 });
    rig_close(rig);
}

/* Overwrites that leaf of the history, and returns how many runs it had. */
static int64_t damage_leaf(Rig *rig, const char *path)
{
    g_autofree char *sql = g_strdup_printf(
        "SELECT pageno << 16 | ncell FROM dbstat WHERE name = 'runs' AND path = '%s'", path);
    int64_t leaf = rig_sql(rig, sql);

    rig_shell(rig, "yes | dd of=state/state.db bs=4096 seek=%d count=1 conv=notrunc status=none",
              (int)(leaf >> 16) - 1);
    return leaf & 0xffff;
}

TEST(test_salvage)
{
    static const char *const leaves[] = { "/000/", "/004/" };

    for (size_t i = 0; i < G_N_ELEMENTS(leaves); i++) {
        store_many_runs(rig, 10);
        int64_t lost = damage_leaf(rig, leaves[i]);

        rig_open(rig);
        g_assert_cmpint(lost, >, 0);
        g_assert_cmpint(count_runs(rig), ==, 900 - lost);
        g_assert_cmpint(rig_pruned_to(rig, "a"), ==, 77);
        rig_close(rig);
        g_assert_cmpint(rig_sql(rig, "SELECT kept FROM jobs"), ==, 900 - lost);
        rig_shell(rig, "rm -r state");
    }
}

TEST(test_salvage_without_room)
{
    struct rlimit limit;

    store_many_runs(rig, 3000);
    int64_t lost = damage_leaf(rig, "/000/000/");
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = 1 << 20;
    setrlimit(RLIMIT_FSIZE, &limit);
    rig_open(rig);
    let_files_grow(true);

    g_assert_null(store_trouble(rig->store));
    g_assert_true(has_logged(rig, "no room for a copy of the runs' output"));
    g_assert_cmpint(count_runs(rig), ==, 900 - lost);
    rig_close(rig);
    g_assert_true(rig_sql(rig, "SELECT paused FROM jobs"));
}

static void check_left_alone(Rig *rig)
{
    rig_shell(rig, "cp state/state.db before");
    rig_open(rig);
    g_assert_true(has_trouble(rig, "is damaged") && store_is_unread(rig->store));
    rig_close(rig);
    rig_shell(rig, "cmp state/state.db before && test ! -s state/state.db-wal && rm -r state");
}

TEST(test_damage)
{
    static const char *const commands[] = {
        "echo 'not a database' >state/state.db",
        "truncate -s 5000 state/state.db",
        "dd if=/dev/zero of=state/state.db bs=16 count=1 conv=notrunc status=none",
        "yes | dd of=state/state.db bs=4096 seek=2 count=1 conv=notrunc status=none",
        "dd if=/dev/zero of=state/state.db bs=512 seek=23 count=1 conv=notrunc status=none",
    };
    static const char *const statements[] = {
        "PRAGMA application_id = 5",
        "DELETE FROM store",
        "INSERT INTO marks VALUES (1, x'0102')",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        store_one_run(rig);
        rig_shell(rig, "%s", commands[i]);
        check_left_alone(rig);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++) {
        store_one_run(rig);
        rig_sql(rig, statements[i]);
        check_left_alone(rig);
    }
}

TEST(test_damaged_file_moved_away)
{
    rig_shell(rig, "mkdir state && echo 'not a database' >state/state.db");
    rig_open(rig);
    rig_shell(rig, "mv state/state.db damaged");
    await_recovery(rig);
    g_assert_false(store_is_unread(rig->store));
    claim_and_run(rig, "a", NULL);
    g_assert_cmpuint(count_runs(rig), ==, 1);
}

static void move_deeper(Rig *rig, size_t length)
{
    g_autofree char *name = g_strnfill(length, 'x');
    g_autofree char *parent = rig->folder;

    rig->folder = g_build_filename(parent, name, "a b?c#d%41é", NULL);
}

TEST(test_paths)
{
    move_deeper(rig, 250);
    store_one_run(rig);
    ASSERT_HISTORY(rig, "1:ok", 0);
    rig_shell(rig, "test \"$(stat -c %%a '%s' '%s/state.db' | xargs)\" = '700 600'", rig->folder,
              rig->folder);

    move_deeper(rig, 250);
    rig_open(rig);
    g_assert_true(has_trouble(rig, "no path of over 500 bytes"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    signal(SIGXFSZ, SIG_IGN);
    rig_add("/trouble/what-a-full-disk-refused-is-written-later", test_full_disk);
    rig_add("/trouble/long-trouble-drops-history-and-says-how-much", test_long_trouble);
    rig_add("/trouble/a-folder-is-made-once-it-can-be", test_folder_that_cannot_be_made);
    rig_add("/trouble/a-read-only-folder-is-still-read", test_read_only_folder);
    rig_add("/trouble/another-programs-lock-stops-no-claim", test_locked_by_another_program);
    rig_add("/trouble/a-folder-that-goes-away-is-made-anew", test_folder_that_goes_away);
    rig_add("/trouble/a-claim-outlasts-that-and-a-crash", test_claim_after_rebuild);
    rig_add("/trouble/the-state-outlasts-deleting-a-full-folder", test_deleted_in_trouble);
    rig_add("/trouble/so-do-keys-own-checkpoints-and-what-was-pruned", test_rebuilt_keys);
    rig_add("/trouble/a-bad-page-costs-only-the-runs-on-it", test_salvage);
    rig_add("/trouble/without-room-for-a-copy-the-output-goes-first", test_salvage_without_room);
    rig_add("/trouble/a-file-whose-state-is-damaged-is-never-written-to", test_damage);
    rig_add("/trouble/history-resumes-when-it-is-moved-away", test_damaged_file_moved_away);
    rig_add("/trouble/a-long-odd-path-works-and-is-private", test_paths);
    return g_test_run();
}
