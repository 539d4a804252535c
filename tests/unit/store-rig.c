/* Drives a store as the daemon's jobs do. */

#include "store-rig.h"

#include <inttypes.h>
#include <sqlite3.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/base/time.h"

static void keep_line(const RotaLogLine *line, gpointer log)
{
    g_string_append_printf(log, "%s: %s\n", rota_log_level_name(line->level), line->message);
}

static void set_up(Rig *rig, gconstpointer unused G_GNUC_UNUSED)
{
    rig->scratch = g_dir_make_tmp("rota-store-XXXXXX", NULL);
    rig->folder = g_build_filename(rig->scratch, "state", NULL);
    rig->limits = (HistoryLimits){ .runs = 1000, .age = ROTA_NEVER, .output = 64 << 10 };
    rig->scheduler = rota_scheduler_new(NULL, NULL);
    rig->events = rota_events_new();
    rig->log = g_string_new(NULL);
    rota_log_set_handler(keep_line, rig->log);
}

static void tear_down(Rig *rig, gconstpointer unused G_GNUC_UNUSED)
{
    rig_close(rig);
    rig_shell(rig, "chmod -R u+w . && rm -r \"$PWD\"");
    rota_log_set_handler(NULL, NULL);
    g_string_free(rig->log, TRUE);
    rota_events_free(rig->events);
    rota_scheduler_free(rig->scheduler);
    g_free(rig->folder);
    g_free(rig->scratch);
}

void rig_add(const char *name, RigTest test)
{
    g_test_add(name, Rig, NULL, set_up, test, tear_down);
}

void rig_open(Rig *rig)
{
    g_autoptr(GError) error = NULL;

    rig_close(rig);
    rig->store =
        store_open(&(StoreSetup){ .folder = rig->folder, .boot = BOOT, .limits = rig->limits },
                   rig->scheduler, rig->events, &error);
    g_assert_no_error(error);
}

void rig_close(Rig *rig)
{
    g_clear_pointer(&rig->store, store_close);
}

void rig_turn(int64_t deadline)
{
    g_assert_cmpint(g_get_monotonic_time(), <, deadline);
    if (!g_main_context_iteration(NULL, FALSE))
        g_usleep(200);
}

RotaRecord rig_record(Rig *rig, const char *job)
{
    return (RotaRecord){
        .id = store_new_run_id(rig->store),
        .job = job,
        .cause = ROTA_CAUSE_SCHEDULE,
        .attempt = 1,
        .due = rota_clock_wall(),
        .started = ROTA_NEVER,
        .finished = ROTA_NEVER,
        .count = 1,
        .slot_kind = SLOT_CURRENT,
    };
}

static void note_answer(gpointer is_answered)
{
    *(bool *)is_answered = true;
}

void rig_claim(Rig *rig, const RotaRecord *run, const JobState *state)
{
    bool is_answered = false;

    store_claim(rig->store, &(Claim){ run, state }, 1, note_answer, &is_answered);
    WAIT_UNTIL(is_answered);
}

/* No transaction is under way while a claim is answered, so the files are at rest. */
static void copy_folder(gpointer data)
{
    rig_shell(data, "cp -r state crashed");
}

void rig_claim_and_crash(Rig *rig, const RotaRecord *run, const JobState *state)
{
    g_autofree char *copy = g_build_filename(rig->scratch, "crashed", NULL);

    store_claim(rig->store, &(Claim){ run, state }, 1, copy_folder, rig);
    WAIT_UNTIL(g_file_test(copy, G_FILE_TEST_EXISTS));
    rig_close(rig);
    rig_shell(rig, "rm state/* && mv crashed/* state && rmdir crashed");
}

void rig_start(Rig *rig, RotaRecord *run)
{
    run->started = run->due + 1;
    rota_events_announce(rig->events, &(RotaEvent){ .kind = ROTA_EVENT_STARTED, .run = run });
}

void rig_end(Rig *rig, RotaRecord *run, RotaStatus status, const char *output)
{
    g_autoptr(GBytes) bytes = output ? g_bytes_new(output, strlen(output)) : NULL;

    run->status = status;
    run->finished = run->due + 2;
    rota_events_announce(rig->events,
                         &(RotaEvent){ .kind = ROTA_EVENT_ENDED, .run = run, .output = bytes });
}

int64_t rig_run(Rig *rig, const char *job, RotaStatus status, const char *output)
{
    RotaRecord run = rig_record(rig, job);

    if (status != ROTA_STATUS_SKIPPED && status != ROTA_STATUS_MISSED)
        rig_start(rig, &run);
    rig_end(rig, &run, status, output);
    return run.id;
}

static void keep_runs(GPtrArray *runs, const GError *error, gpointer place)
{
    g_assert_no_error(error);
    *(GPtrArray **)place = g_ptr_array_ref(runs);
}

static void keep_mark(const Successes *successes, const GError *error, gpointer place)
{
    g_assert_no_error(error);
    *(RotaInstant *)place = successes->pruned_to;
}

RotaInstant rig_pruned_to(Rig *rig, const char *job)
{
    RotaInstant mark = -1;

    store_read_successes(rig->store, job, (TimeRange){ 1, ROTA_NEVER }, keep_mark, &mark);
    WAIT_UNTIL(mark >= 0);
    return mark;
}

GPtrArray *rig_read(Rig *rig, HistoryQuery query)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *runs = NULL;

    query.limit = query.limit ? query.limit : INT64_MAX;
    if (rig->store)
        store_read(rig->store, &query, keep_runs, (gpointer)&runs);
    else
        runs = store_read_folder(rig->folder, &query, &error);
    g_assert_no_error(error);
    WAIT_UNTIL(runs);
    return runs;
}

const char *rig_history(Rig *rig, HistoryQuery query)
{
    g_autoptr(GPtrArray) runs = rig_read(rig, query);
    g_autoptr(GString) text = g_string_new(NULL);

    for (unsigned i = 0; i < runs->len; i++) {
        const RotaRecord *run = ((PastRun *)runs->pdata[i])->record;

        g_string_append_printf(text, "%s%" PRId64 ":%s", i ? " " : "", run->id,
                               rota_status_name(run->status));
    }
    return g_intern_string(text->str);
}

void rig_shell(Rig *rig, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    int status = -1;
    g_spawn_sync(rig->scratch, (char *[]){ (char *)"/bin/sh", (char *)"-c", command, NULL }, NULL,
                 G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, NULL, &status, NULL);
    if (status != 0)
        g_error("this failed: %s", command);
}

static int keep_value(void *value, int count G_GNUC_UNUSED, char **texts,
                      char **names G_GNUC_UNUSED)
{
    *(int64_t *)value = texts[0] ? g_ascii_strtoll(texts[0], NULL, 10) : 0;
    return 0;
}

int64_t rig_sql(Rig *rig, const char *sql)
{
    g_autofree char *path = g_build_filename(rig->folder, "state.db", NULL);
    sqlite3 *database;
    int64_t value = 0;

    g_mkdir_with_parents(rig->folder, 0700);
    sqlite3_open(path, &database);
    if (sqlite3_exec(database, sql, keep_value, &value, NULL) != SQLITE_OK)
        g_error("%s", sqlite3_errmsg(database));
    sqlite3_close(database);
    return value;
}

bool bytes_are(GBytes *bytes, const char *text)
{
    g_autoptr(GBytes) expected = text ? g_bytes_new_static(text, strlen(text)) : NULL;

    return bytes && expected ? g_bytes_equal(bytes, expected) : bytes == expected;
}
