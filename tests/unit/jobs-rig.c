/* Puts a daemon's jobs together as `rota run` does, but on the virtual clock. */

#include "jobs-rig.h"

#include <ftw.h>
#include <stdio.h>

#include "jobs/live.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/calendar/instant.h"
#include "lib/sched/host.h"

enum { DEFAULT_MAX_RUNNING = 8 };

RotaDuration duration_of(const char *text)
{
    RotaDuration duration = 0;

    g_assert_true(rota_duration_parse(text, &duration, NULL));
    return duration;
}

RotaInstant instant_of(const char *text)
{
    g_autofree char *full = g_strconcat(strchr(text, '-') ? "" : "2027-01-05 ", text, NULL);
    g_autoptr(RotaZone) utc = rota_zone_get("UTC", NULL);
    RotaInstant instant = 0;

    g_assert_true(rota_instant_parse(full, utc, &instant, NULL));
    return instant;
}

static void write_file(const Rig *rig, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(rig->dir, name, NULL);

    /* Replacing a file would sync the disk, and writing in place would not shorten it. */
    remove(path);
    g_assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

void rig_break(Rig *rig, bool is_broken)
{
    g_autofree char *path = g_build_filename(rig->dir, "broken", NULL);

    if (is_broken)
        write_file(rig, "broken", "");
    else
        g_assert_no_errno(remove(path));
}

static void write_yaml(const Rig *rig, const char *jobs)
{
    g_auto(GStrv) lines = g_strsplit(jobs, "\n", -1);
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "plugin-path: ['%s']\ntimezone: UTC\ndefaults: {plugin: actor}\njobs:\n",
                    g_test_get_filename(G_TEST_BUILT, "tests/plugins/.libs", NULL));
    for (char **line = lines; *line; line++) {
        bool is_top = **line == '/';
        g_string_append_printf(text, "%s%s\n", is_top ? "" : "  ", *line + is_top);
    }
    write_file(rig, "rota.yaml", text->str);
}

void rig_load(Rig *rig, const char *jobs)
{
    g_autofree char *path = g_build_filename(rig->dir, "rota.yaml", NULL);
    g_autoptr(GError) error = NULL;

    if (jobs)
        write_yaml(rig, jobs);
    g_clear_pointer(&rig->config, config_unref);
    rig->config = config_load(path, catalog_lookup(rig->catalog), &error);
    catalog_end_load(rig->catalog);
    g_assert_no_error(error);
}

void rig_view_jobs(Rig *rig, JobViewFunc func, gpointer data)
{
    const Config *config = jobs_config(rig->jobs);

    for (size_t i = 0; i < config->job_count; i++)
        jobs_view(rig->jobs, config->jobs[i].name, func, data, NULL);
    jobs_view_removed(rig->jobs, func, data);
}

static void look_for_claims(const JobView *view, gpointer found)
{
    for (size_t i = 0; i < view->run_count; i++)
        *(bool *)found |=
            view->runs[i].phase == PHASE_CLAIMING || view->runs[i].phase == PHASE_ORPHANED;
}

void rig_settle(Rig *rig)
{
    int64_t deadline = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;

    for (;;) {
        bool is_claiming = false;

        rota_virtual_advance(rig->scheduler, 0);
        if (rig->jobs && rig->folder)
            rig_view_jobs(rig, look_for_claims, &is_claiming);
        if (!is_claiming && !(rig->jobs && rig->folder && rig->jobs->unanswered))
            return;
        g_assert_cmpint(g_get_monotonic_time(), <, deadline);
        g_usleep(100);
    }
}

/* The disk takes real time, during which the virtual clock must not run far ahead. */
void rig_pass(Rig *rig, const char *duration)
{
    for (RotaDuration left = duration_of(duration), stride; left > 0; left -= stride) {
        stride = rig->folder ? MIN(left, ROTA_SECOND) : left;
        rota_virtual_advance(rig->scheduler, stride);
        rig_settle(rig);
    }
}

/* The kernel reports a waking as it does a clock that was set. */
void rig_suspend(Rig *rig, const char *duration)
{
    rota_virtual_spend(rig->scheduler, duration_of(duration));
    rota_virtual_set_wall_time(rig->scheduler, rota_scheduler_wall_time(rig->scheduler));
    rig_settle(rig);
}

void rig_set_clock(Rig *rig, const char *instant)
{
    rota_virtual_set_wall_time(rig->scheduler, instant_of(instant));
    rig_settle(rig);
}

void rig_keep_state(Rig *rig)
{
    rig->folder = g_build_filename(rig->dir, "state", NULL);
}

void rig_start(Rig *rig, const char *jobs)
{
    g_autoptr(GError) error = NULL;

    /* A daemon that keeps nothing uses the same ids as the one before. */
    if (!rig->folder)
        g_tree_remove_all(rig->seen);
    rig_load(rig, jobs);
    StoreSetup setup = { .folder = rig->folder, .boot = rig->boot, .limits = rig->config->history };
    rig->store = store_open(&setup, rig->scheduler, rig->events, &error);
    g_assert_no_error(error);

    rig->has_stopped = false;
    rig->jobs = jobs_new(&(JobsSetup){ rig->scheduler, rig->events, rig->store, "node", rig->boot,
                                       .max_running = DEFAULT_MAX_RUNNING, NULL },
                         rig->config);
    rig_settle(rig);
}

static void list_names(GString *text, char sign, GStrv names)
{
    for (; *names; names++)
        g_string_append_printf(text, "%s%c%s", text->len ? " " : "", sign, *names);
}

const char *rig_reload(Rig *rig, const char *jobs)
{
    rig_load(rig, jobs);

    g_autoptr(JobChanges) changes = jobs_apply(rig->jobs, rig->config, NULL);
    g_autoptr(GString) text = g_string_new(NULL);

    list_names(text, '+', changes->added);
    list_names(text, '~', changes->changed);
    list_names(text, '-', changes->removed);
    rig_settle(rig);
    return g_string_chunk_insert(rig->texts, text->str);
}

static void on_stopped(bool clean, gpointer rig)
{
    g_assert_true(clean);
    ((Rig *)rig)->has_stopped = true;
}

void rig_begin_stop(Rig *rig, const char *drain)
{
    jobs_stop(rig->jobs, duration_of(drain), on_stopped, rig);
    rig_settle(rig);
}

void rig_stop(Rig *rig)
{
    rig_begin_stop(rig, "0");
    for (int i = 0; i < 100 && !rig->has_stopped; i++)
        rig_pass(rig, "1s");
    g_assert_true(rig->has_stopped);
    g_clear_pointer(&rig->jobs, jobs_free);
    g_clear_pointer(&rig->store, store_close);
    g_assert_false(rota_scheduler_is_alive(rig->scheduler));
}

void rig_restart(Rig *rig, const char *downtime, const char *jobs)
{
    rig_stop(rig);
    rota_virtual_spend(rig->scheduler, duration_of(downtime));
    rig_start(rig, jobs);
}

typedef struct {
    ActionResult result;
    bool has_come;
} Reply;

static void keep_result(const ActionResult *result, const GError *error, gpointer reply)
{
    g_assert_no_error(error);
    *(Reply *)reply = (Reply){ *result, true };
}

ActionResult rig_act(Rig *rig, Action action, const char *job)
{
    int64_t deadline = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    Reply reply = { 0 };

    jobs_act(rig->jobs, &(ActionRequest){ .action = action }, job, keep_result, &reply);
    for (rig_settle(rig); !reply.has_come; rig_settle(rig)) {
        g_assert_cmpint(g_get_monotonic_time(), <, deadline);
        g_usleep(100);
    }
    return reply.result;
}

/* The watchdog's thread logs too, on a machine that is busy enough. */
static void keep_line(const RotaLogLine *line, gpointer log)
{
    if (g_main_context_is_owner(NULL))
        g_string_append_printf(log, "%s\n", line->message);
}

static void set_up(Rig *rig, gconstpointer unused G_GNUC_UNUSED)
{
    *rig = (Rig){
        .dir = g_dir_make_tmp("rota-jobs-XXXXXX", NULL),
        .boot = 1,
        .scheduler = rota_virtual_new(instant_of("00:00")),
        .events = rota_events_new(),
        .catalog = catalog_new(CATALOG_IN_PLACE),
        .seen = story_new(),
        .log = g_string_new(NULL),
        .texts = g_string_chunk_new(1024),
    };
    g_main_context_acquire(NULL);
    rota_log_set_handler(keep_line, rig->log);
    rota_events_listen(rig->events, story_hear, rig);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

static void tear_down(Rig *rig, gconstpointer unused G_GNUC_UNUSED)
{
    if (rig->jobs)
        rig_stop(rig);
    rota_log_set_handler(NULL, NULL);
    g_main_context_release(NULL);
    nftw(rig->dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

    config_unref(rig->config);
    catalog_free(rig->catalog);
    rota_events_free(rig->events);
    rota_scheduler_free(rig->scheduler);
    g_tree_unref(rig->seen);
    g_string_free(rig->log, TRUE);
    g_string_chunk_free(rig->texts);
    g_free(rig->folder);
    g_free(rig->dir);
}

void rig_add_with(const char *name, RigTest test, gconstpointer data)
{
    g_test_add(name, Rig, data, set_up, test, tear_down);
}
