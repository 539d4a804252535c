/* The files plugin: an event for each whole file that arrives in a folder. */

#include <string.h>

#include "../common/failure.h"
#include "folder.h"

/* Each takes 8 bytes of the checkpoint, which may have 1 MB. */
#define MOST_DONE 130000

/* A folder that is removed is looked for so often, and for so long. */
#define RETRY_PERIOD (100 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_ABSENCE G_TIME_SPAN_MINUTE

/* Between two checkpoints: a second, and longer as they grow. Keys cover the files in between. */
#define SAVE_PERIOD(files) (G_TIME_SPAN_SECOND + (gint64)(files)*100)

/* Times are as in folder.h. */
typedef struct {
    WatchedFolder *folder;
    const char **patterns;
    gint64 next_scan, next_save;
    gint64 missing_since; /* 0 while the folder is there */
} State;

static RotaStep watch(RotaRun *run);

static gint64 option_time(RotaRun *run, const char *name)
{
    return rota_option_duration(run, name) / 1000;
}

/* A folder that has never been there is a mistake, and is told of at once. */
static bool scan(RotaRun *run, State *state, GError **error)
{
    g_autoptr(GError) cause = NULL;
    gint64 now = g_get_monotonic_time();

    if (folder_scan(state->folder, &cause)) {
        state->missing_since = 0;
        state->next_scan = g_get_monotonic_time() + option_time(run, "rescan");
        return true;
    }
    if (!state->missing_since)
        state->missing_since = now;
    if (!state->next_scan || now - state->missing_since > LONGEST_ABSENCE ||
        !g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return failure(error, "%s", cause->message);
    state->next_scan = now + RETRY_PERIOD;
    return true;
}

static void save(RotaRun *run, State *state)
{
    g_autoptr(GBytes) cursor = folder_take_cursor(state->folder);

    rota_checkpoint_save(run, g_bytes_get_data(cursor, NULL), g_bytes_get_size(cursor));
    state->next_save = g_get_monotonic_time() + SAVE_PERIOD(folder_count_done(state->folder));
}

static RotaStep confirm(RotaRun *run)
{
    folder_confirm(((State *)rota_run_state(run))->folder);
    return watch(run);
}

static RotaStep fire_next(RotaRun *run, State *state)
{
    Arrival file;

    if (!folder_take_next(state->folder, &file))
        return rota_yield(run, watch);
    if (folder_count_done(state->folder) >= MOST_DONE)
        return rota_fail(run,
                         "%s has %d files that are done, which is the limit; move or remove some",
                         rota_option_path(run, "dir"), MOST_DONE);

    /* With these two params, rota skips a run whose file changes while it waits. */
    g_autofree char *path = g_strconcat("path=", file.path, NULL);
    g_autofree char *version = g_strconcat("file_version=", file.version, NULL);
    return rota_fire(run, file.key, (const char *[]){ path, version, NULL }, confirm);
}

static RotaStep watch(RotaRun *run)
{
    State *state = rota_run_state(run);
    WatchedFolder *folder = state->folder;
    g_autoptr(GError) error = NULL;
    bool is_whole = folder_read_changes(folder);

    if ((!is_whole || g_get_monotonic_time() >= state->next_scan) && !scan(run, state, &error))
        return end_run(run, error);

    gint64 now = g_get_monotonic_time();
    if (folder_has_new_cursor(folder) && now >= state->next_save)
        save(run, state);
    if (folder_next_time(folder) <= now)
        return fire_next(run, state);

    gint64 until = MIN(folder_next_time(folder), state->next_scan);
    if (folder_has_new_cursor(folder))
        until = MIN(until, state->next_save);
    return rota_wait(run, &(struct pollfd){ .fd = folder_fd(folder), .events = POLLIN }, 1,
                     MAX(until - now, 0) * 1000, watch);
}

static RotaStep begin(RotaRun *run)
{
    State *state = rota_run_state(run);
    size_t size, count = rota_option_count(run, "match");
    const void *saved = rota_checkpoint_load(run, &size);
    g_autoptr(GBytes) cursor = g_bytes_new(saved, size);
    g_autoptr(GError) error = NULL;

    state->patterns = g_new0(const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        state->patterns[i] = rota_option_item(run, "match", i);
    state->folder = folder_new(rota_option_path(run, "dir"), state->patterns,
                               option_time(run, "settle"), cursor, &error);
    return state->folder ? watch(run) : end_run(run, error);
}

static void cleanup(RotaRun *run)
{
    State *state = rota_run_state(run);

    if (state->folder && folder_has_new_cursor(state->folder))
        save(run, state);
    g_clear_pointer(&state->folder, folder_free);
    g_free(state->patterns);
}

static RotaStep check(RotaRun *run)
{
    if (rota_option_count(run, "match") == 0)
        return rota_reject(run, "match", "there is no pattern, so no file would match; write one");
    for (size_t i = 0; i < rota_option_count(run, "match"); i++) {
        if (strpbrk(rota_option_item(run, "match", i), "/{"))
            return rota_reject(run, "match",
                               "a pattern is for one name in \"dir\", with no / or {; write a list "
                               "such as [\"*.csv\", \"*.tsv\"]");
    }
    return rota_done(run);
}

/* The checkpoint says which files are done, which no option changes. */
static const RotaOption options[] = {
    { "dir", ROTA_OPTION_PATH, .help = "The folder to watch", .required = true, .tuning = true },
    { "match", ROTA_OPTION_LIST, "[*]", "Patterns, of which a file's name must match one",
      .tuning = true },
    { "settle", ROTA_OPTION_DURATION, "2s", "How long a file must be left alone before it counts",
      .min = "1ms", .tuning = true },
    { "rescan", ROTA_OPTION_DURATION, "1m",
      "How often to look for what other machines have written", .min = "100ms", .tuning = true },
    { 0 },
};

ROTA_PLUGIN(.name = "files", .summary = "An event for each file that arrives in a folder",
            .options = options, .state_size = sizeof(State), .check = check, .cleanup = cleanup,
            .flags = ROTA_PLUGIN_BLOCKS, .events = begin);
