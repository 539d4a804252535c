/* Sets up and takes down the rig for the tests of runs. */

#include "run-rig.h"

#include <errno.h>
#include <ftw.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "lib/base/log.h"
#include "lib/plugin/process.h"

typedef struct {
    const char *mode;
    RigTest test;
} Case;

static void on_message(gpointer data, const RotaMessage *message)
{
    Heard *heard = data;

    if (message->kind == ROTA_MESSAGE_LOG) {
        g_string_append_printf(heard->log, "%s\n", message->bytes);
    } else if (message->kind == ROTA_MESSAGE_OUTPUT) {
        g_string_append_len(message->stream == STDOUT_FILENO ? heard->output : heard->errors,
                            message->bytes, (gssize)message->size);
    } else if (message->kind == ROTA_MESSAGE_PROGRESS) {
        heard->done = message->done;
        heard->total = message->total;
    } else if (message->kind == ROTA_MESSAGE_CHECKPOINT) {
        g_bytes_unref(heard->checkpoint);
        heard->checkpoint = g_bytes_new(message->bytes, message->size);
    } else if (message->kind == ROTA_MESSAGE_SPAWNED) {
        heard->child = (pid_t)message->pid;
    }
}

static void on_late_output(gpointer data, const char *bytes, size_t size)
{
    g_string_append_len(((Heard *)data)->late_output, bytes, (gssize)size);
}

static void on_late_end(gpointer data, const char *why_early G_GNUC_UNUSED)
{
    ((Heard *)data)->is_still_read = false;
}

static const BackgroundListener *on_leaves_output(gpointer data, gpointer *background_data)
{
    static const BackgroundListener listener = { .output = on_late_output, .ended = on_late_end };

    ((Heard *)data)->is_still_read = true;
    *background_data = data;
    return &listener;
}

static void on_finished(gpointer data, Ending ending, const char *message)
{
    Heard *heard = data;

    g_assert_nonnull(heard->execution);
    heard->execution = NULL;
    heard->ending = ending;
    heard->message = g_strdup(message);
}

static void free_heard(gpointer data)
{
    Heard *heard = data;

    g_string_free(heard->log, TRUE);
    g_string_free(heard->output, TRUE);
    g_string_free(heard->errors, TRUE);
    g_string_free(heard->late_output, TRUE);
    g_bytes_unref(heard->checkpoint);
    g_free(heard->message);
    g_free(heard);
}

Heard *rig_start(Rig *rig, const JobSpec *job)
{
    static const RunListener listener = { .message = on_message,
                                          .leaves_output = on_leaves_output,
                                          .finished = on_finished };
    Heard *heard = g_new0(Heard, 1);

    heard->log = g_string_new(NULL);
    heard->output = g_string_new(NULL);
    heard->errors = g_string_new(NULL);
    heard->late_output = g_string_new(NULL);
    g_ptr_array_add(rig->heard, heard);
    rig->params.job = job;
    heard->execution = runners_start(rig->runners, &rig->params, &listener, heard);
    return heard;
}

Heard *rig_run(Rig *rig, const char *keys)
{
    Heard *heard = rig_start(rig, rig_job(rig, keys));

    AWAIT_END(heard);
    return heard;
}

const Config *rig_load(Rig *rig, const char *jobs, GError **error)
{
    g_autofree char *plugins = g_test_build_filename(G_TEST_BUILT, "tests/plugins/.libs", NULL);
    g_autofree char *text = g_strdup_printf(
        "plugin-path: [., '%s']\ndefaults: {mode: %s}\njobs: {%s}\n", plugins, rig->mode, jobs);
    g_autofree char *path = rig_path(rig, "rota.yaml");

    rig_write(rig, "rota.yaml", text);
    Config *config = config_load(path, catalog_lookup(rig->catalog), error);
    catalog_end_load(rig->catalog);
    if (config)
        g_ptr_array_add(rig->configs, config);
    return config;
}

const JobSpec *rig_job(Rig *rig, const char *keys)
{
    g_autofree char *jobs = g_strdup_printf("job: {%s}", keys);
    g_autoptr(GError) error = NULL;
    const Config *config = rig_load(rig, jobs, &error);

    g_assert_no_error(error);
    return &config->jobs[0];
}

char *rig_path(const Rig *rig, const char *name)
{
    return g_build_filename(rig->dir, name, NULL);
}

char *rig_read(const Rig *rig, const char *name)
{
    g_autofree char *path = rig_path(rig, name);
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

void rig_write(const Rig *rig, const char *name, const char *text)
{
    g_autofree char *path = rig_path(rig, name);

    g_assert_true(
        g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL));
}

char *built_plugin(const char *name)
{
    return g_test_build_filename(G_TEST_BUILT, "tests/plugins/.libs", name, NULL);
}

bool group_is_alive(pid_t group)
{
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);

    for (const char *name; (name = g_dir_read_name(processes));) {
        RotaProcessStat stat;

        if (rota_process_stat((pid_t)g_ascii_strtoll(name, NULL, 10), &stat) && stat.is_alive &&
            stat.group == group)
            return true;
    }
    return false;
}

unsigned count_open_descriptors(void)
{
    g_autoptr(GDir) fds = g_dir_open("/proc/self/fd", 0, NULL);
    unsigned count = 0;

    while (g_dir_read_name(fds))
        count++;
    return count;
}

size_t count_allocated_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();

    return heap.uordblks + heap.hblkhd;
}

static gboolean tick(gpointer data G_GNUC_UNUSED)
{
    return G_SOURCE_CONTINUE;
}

void rig_iterate(int64_t deadline, const char *awaited)
{
    guint ticker = g_timeout_add(10, tick, NULL);

    if (g_get_monotonic_time() > deadline)
        g_error("gave up waiting for %s", awaited);
    g_main_context_iteration(NULL, TRUE);
    g_source_remove(ticker);
}

void assert_has_at(const char *text, const char *part, const char *place)
{
    if (!text || !strstr(text, part))
        g_error("%s: \"%s\" lacks \"%s\"", place, text ? text : "(null)", part);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

static void take_down(Rig *rig)
{
    job_cache_free(rig->params.cache);
    g_clear_pointer(&rig->runners, runners_free);
    rota_scheduler_free(rig->scheduler);
    catalog_free(rig->catalog);
    g_ptr_array_unref(rig->configs);
    g_ptr_array_unref(rig->heard);
    nftw(rig->dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(rig->dir);

    g_assert_cmpint(waitpid(-1, NULL, WNOHANG), ==, -1);
    g_assert_cmpint(errno, ==, ECHILD);
}

/* A warning fails the test, apart from the one that a busy machine can bring on any step. */
static void judge_log_line(const RotaLogLine *line, gpointer data G_GNUC_UNUSED)
{
    if (line->level >= ROTA_LOG_WARNING && !strstr(line->message, "has held the main loop"))
        g_error("%s", line->message);
}

static void run_case(gconstpointer data)
{
    const Case *chosen = data;
    Rig rig = { .mode = chosen->mode,
                .dir = g_dir_make_tmp("rota-runs-XXXXXX", NULL),
                .catalog = catalog_new(CATALOG_COPIES),
                .scheduler = rota_scheduler_new(NULL, NULL),
                .configs = g_ptr_array_new_with_free_func((GDestroyNotify)config_unref),
                .heard = g_ptr_array_new_with_free_func(free_heard) };

    rota_log_set_handler(judge_log_line, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    rig.runners = runners_new(rig.scheduler, NULL);
    rig.params = (RunParams){ .facts = { .job = "job", .run = 1, .attempt = 1, .dir = rig.dir },
                              .cache = job_cache_new() };
    chosen->test(&rig);
    take_down(&rig);
}

void rig_add(const char *mode, const char *name, RigTest test)
{
    g_autofree char *path = g_strdelimit(g_strdup_printf("/%s/%s", mode, name), "_", '-');

    g_test_add_data_func_full(path, g_memdup2(&(Case){ mode, test }, sizeof(Case)), run_case,
                              g_free);
}
