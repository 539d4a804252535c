/* The prune plugin: removes a folder's old files.
 *
 * It lists the files, then goes through them from the newest, keeping them until one breaks a
 * limit. That one and all older ones go, apart from those that "min-count" protects. */

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

#include "../common/blocking-call.h"
#include "../common/failure.h"
#include "../common/result.h"
#include "../common/walk.h"

/* Giving back a file's blocks takes the file system a while, so above this size a thread does it.
 */
enum { LARGE_FILE = 1024 * 1024 };

typedef struct {
    struct timespec modified;
    ino_t inode;
    int64_t size;
    char path[];
} PruneFile;

typedef struct {
    int64_t files, bytes;
} FileTotals;

/* A limit that the job does not set is as wide as can be. */
typedef struct {
    int64_t oldest; /* seconds since 1970 */
    FileTotals most;
    int64_t fewest;
} PruneLimits;

typedef struct {
    int root;
    TreeWalk *walk;
    GSequence *files; /* yet to be judged, the newest first; NULL if the run never began */
    PruneLimits limits;
    FileTotals seen, removed;
    const char *unmet; /* a limit that a protected file breaks; NULL for none */
    int64_t failures;
    char *first_failure;
    BlockingCall *call; /* the last that was started */
} Prune;

/* The option that a file breaks, or NULL. `seen` counts the file and all newer ones. */
static const char *broken_limit(const PruneLimits *limits, const FileTotals *seen,
                                const PruneFile *file)
{
    if (seen->bytes > limits->most.bytes)
        return "max-size";
    if (seen->files > limits->most.files)
        return "max-count";
    return file->modified.tv_sec < limits->oldest ? "max-age" : NULL;
}

static int compare_times(const struct timespec *a, const struct timespec *b)
{
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? -1 : 1;
    return (int)(a->tv_nsec - b->tv_nsec);
}

/* Among files of one age a later name counts as newer, as it is where names hold dates. */
static int newest_first(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    const PruneFile *first = a, *second = b;
    int order = compare_times(&second->modified, &first->modified);

    return order ? order : strcmp(second->path, first->path);
}

/* Opens the folder that holds `path` one name at a time, so that no link on the way is followed. */
static int open_parent(int root, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    int fd = fcntl(root, F_DUPFD_CLOEXEC, 0);

    for (char **name = names; fd >= 0 && name[1]; name++) {
        int inner = openat(fd, *name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

        close(fd);
        fd = inner;
    }
    return fd;
}

/* Returns a descriptor that keeps the file's blocks until it is closed, or -1. A file that was
 * written or replaced since it was listed is not the old one any more, and gives ENOENT. */
static int unlink_unchanged(int parent, const PruneFile *file)
{
    g_autofree char *name = g_path_get_basename(file->path);
    int fd = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat now;

    if (fd < 0)
        return -1;
    if (fstat(fd, &now) < 0 || now.st_ino != file->inode ||
        compare_times(&now.st_mtim, &file->modified) != 0)
        errno = ENOENT;
    else if (unlinkat(parent, name, 0) == 0)
        return fd;
    close(fd);
    return -1;
}

static bool release(gpointer fd, GError **error G_GNUC_UNUSED)
{
    close(*(int *)fd);
    return true;
}

static bool remove_file(Prune *prune, const PruneFile *file, GError **error)
{
    int parent = open_parent(prune->root, file->path);
    int fd = parent < 0 ? -1 : unlink_unchanged(parent, file);

    if (parent >= 0)
        close(parent);
    if (fd < 0)
        return system_failure(error, "cannot remove %s", file->path);
    if (file->size < LARGE_FILE)
        return release(&fd, NULL);
    g_clear_pointer(&prune->call, blocking_call_free);
    prune->call = blocking_call_start(release, g_memdup2(&fd, sizeof fd), g_free);
    if (prune->call->is_over && prune->call->error)
        close(fd);
    return true;
}

static void count_failure(RotaRun *run, Prune *prune, const GError *error)
{
    rota_log(run, ROTA_LOG_ERROR, "%s", error->message);
    if (prune->failures++ == 0)
        prune->first_failure = g_strdup(error->message);
}

static const char *verb(RotaRun *run)
{
    return rota_option_bool(run, "dry-run") ? "would remove" : "removed";
}

static void keep_or_remove(RotaRun *run, Prune *prune, const PruneFile *file)
{
    g_autoptr(GError) error = NULL;

    prune->seen.files++;
    prune->seen.bytes += MIN(file->size, INT64_MAX - prune->seen.bytes);

    const char *limit = broken_limit(&prune->limits, &prune->seen, file);
    if (!limit)
        return;
    if (prune->seen.files <= prune->limits.fewest) {
        prune->unmet = limit;
        return;
    }
    if (!rota_option_bool(run, "dry-run") && !remove_file(prune, file, &error)) {
        if (!g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
            count_failure(run, prune, error);
        return;
    }

    g_autofree char *line = g_strdup_printf("%s %s\n", verb(run), file->path);
    rota_output(run, line, strlen(line));
    prune->removed.files++;
    prune->removed.bytes += MIN(file->size, INT64_MAX - prune->removed.bytes);
}

static RotaStep report(RotaRun *run, const Prune *prune)
{
    g_autofree char *summary =
        g_strdup_printf("%s %" PRId64 " of %" PRId64 " files, %" PRId64 " bytes", verb(run),
                        prune->removed.files, prune->seen.files, prune->removed.bytes);

    set_count(run, "removed", prune->removed.files);
    set_count(run, "removed_bytes", prune->removed.bytes);
    set_count(run, "kept", prune->seen.files - prune->removed.files);
    if (prune->failures > 0)
        return rota_fail(run, "%s; %" PRId64 " could not be read or removed: %s%s", summary,
                         prune->failures, prune->first_failure,
                         prune->failures > 1 ? ", and so on" : "");
    if (prune->unmet)
        rota_log(run, ROTA_LOG_WARNING,
                 "%s; \"%s\" cannot be met, because \"min-count\" keeps the newest %" PRId64,
                 summary, prune->unmet, MIN(prune->limits.fewest, prune->seen.files));
    else
        rota_log(run, ROTA_LOG_INFO, "%s", summary);
    return rota_done(run);
}

static RotaStep apply_limits(RotaRun *run)
{
    Prune *prune = rota_run_state(run);
    int64_t total = prune->seen.files + g_sequence_get_length(prune->files);

    while (!g_sequence_is_empty(prune->files)) {
        GSequenceIter *newest = g_sequence_get_begin_iter(prune->files);

        keep_or_remove(run, prune, g_sequence_get(newest));
        g_sequence_remove(newest);
        rota_progress(run, prune->seen.files, total);
        if (prune->call && !prune->call->is_over)
            return blocking_call_wait(run, prune->call, -1, apply_limits);
        if (rota_should_yield(run))
            return rota_yield(run, apply_limits);
    }
    return report(run, prune);
}

static bool matches(RotaRun *run, const char *name)
{
    for (size_t i = 0; i < rota_option_count(run, "match"); i++) {
        if (fnmatch(rota_option_item(run, "match", i), name, FNM_PERIOD) == 0)
            return true;
    }
    return false;
}

static PruneFile *file_new(const WalkEntry *entry)
{
    size_t path_size = strlen(entry->path) + 1;
    PruneFile *file = g_malloc(sizeof *file + path_size);

    file->modified = entry->status.st_mtim;
    file->inode = entry->status.st_ino;
    file->size = entry->status.st_size;
    memcpy(file->path, entry->path, path_size);
    return file;
}

static RotaStep list(RotaRun *run)
{
    Prune *prune = rota_run_state(run);

    do {
        g_autoptr(GError) error = NULL;
        WalkEntry entry;
        WalkEvent event = walk_step(prune->walk, &entry, &error);

        if (event == WALK_END)
            return apply_limits(run);
        if (event == WALK_ERROR)
            count_failure(run, prune, error);
        if (event == WALK_FOLDER && (!rota_option_bool(run, "recursive") || *entry.name == '.'))
            walk_skip(prune->walk);
        if (event == WALK_FILE && matches(run, entry.name))
            g_sequence_insert_sorted(prune->files, file_new(&entry), newest_first, NULL);
    } while (!rota_should_yield(run));
    return rota_yield(run, list);
}

static PruneLimits read_limits(RotaRun *run)
{
    PruneLimits limits = { INT64_MIN, { INT64_MAX, INT64_MAX }, 1 };
    int64_t now = g_get_real_time() / G_USEC_PER_SEC;

    if (rota_option_is_set(run, "max-age"))
        limits.oldest = now - rota_option_duration(run, "max-age") / ROTA_SECOND;
    if (rota_option_is_set(run, "max-count"))
        limits.most.files = rota_option_int(run, "max-count");
    if (rota_option_is_set(run, "max-size"))
        limits.most.bytes = rota_option_size(run, "max-size");
    if (rota_option_is_set(run, "min-count"))
        limits.fewest = rota_option_int(run, "min-count");
    else if (limits.most.files == 0)
        limits.fewest = 0;
    return limits;
}

static RotaStep start(RotaRun *run)
{
    Prune *prune = rota_run_state(run);
    const char *dir = rota_option_path(run, "dir");

    prune->root = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (prune->root < 0)
        return rota_fail(run, "cannot open the folder %s: %s", dir, g_strerror(errno));
    prune->limits = read_limits(run);
    prune->walk = walk_new(prune->root, NULL);
    prune->files = g_sequence_new(g_free);
    return list(run);
}

static void cleanup(RotaRun *run)
{
    Prune *prune = rota_run_state(run);

    if (!prune->files)
        return;
    g_clear_pointer(&prune->call, blocking_call_free);
    g_sequence_free(prune->files);
    walk_free(prune->walk);
    g_free(prune->first_failure);
    close(prune->root);
}

/* As in "*.log, *.gz" or "*.{log,gz}", which would quietly match nothing. */
static bool is_several_patterns(const char *pattern)
{
    const char *brace = strchr(pattern, '{');

    return strstr(pattern, ",*") || strstr(pattern, " *.") || (brace && strchr(brace, ','));
}

static RotaStep check_patterns(RotaRun *run)
{
    if (rota_option_count(run, "match") == 0)
        return rota_reject(run, "match", "it is empty, so no file would count; list a pattern");
    for (size_t i = 0; i < rota_option_count(run, "match"); i++) {
        const char *pattern = rota_option_item(run, "match", i);

        if (strchr(pattern, '/'))
            return rota_reject(run, "match",
                               "it is tried on a file's name, which has no \"/\"; "
                               "use \"dir\" or \"recursive\" to reach other folders");
        if (is_several_patterns(pattern))
            return rota_reject(
                run, "match",
                "there are several patterns in \"%s\"; write a list, as in "
                "[\"*.log\", \"*.gz\"], or [,] and [ ] for a name's own comma and space",
                pattern);
    }
    return rota_done(run);
}

static RotaStep check(RotaRun *run)
{
    PruneLimits limits = read_limits(run);

    if (!rota_option_is_set(run, "max-age") && !rota_option_is_set(run, "max-count") &&
        !rota_option_is_set(run, "max-size"))
        return rota_fail(run, "nothing says which files to remove; "
                              "give \"max-age\", \"max-count\" or \"max-size\"");
    if (limits.fewest > limits.most.files)
        return rota_reject(run, "min-count", "it is above \"max-count\"; lower it");
    return check_patterns(run);
}

static const RotaOption options[] = {
    { .name = "dir", .type = ROTA_OPTION_PATH, .help = "The folder to prune", .required = true },
    { .name = "match",
      .type = ROTA_OPTION_LIST,
      .fallback = "*",
      .help = "Shell patterns for the names of the files that count" },
    { .name = "recursive",
      .type = ROTA_OPTION_BOOL,
      .fallback = "false",
      .help = "Look in the folders below as well" },
    { .name = "max-age", .type = ROTA_OPTION_DURATION, .help = "Remove files older than this" },
    { .name = "max-count",
      .type = ROTA_OPTION_INT,
      .help = "Keep no more files than this",
      .min = "0" },
    { .name = "max-size", .type = ROTA_OPTION_SIZE, .help = "Keep no more bytes than this" },
    { .name = "min-count",
      .type = ROTA_OPTION_INT,
      .help = "Always keep this many of the newest; 1 if left out, or 0 under max-count: 0",
      .min = "0" },
    { .name = "dry-run",
      .type = ROTA_OPTION_BOOL,
      .fallback = "false",
      .help = "Only say what would be removed" },
    { 0 },
};

ROTA_PLUGIN(.name = "prune", .summary = "Removes old files by age, count or total size",
            .options = options, .state_size = sizeof(Prune), .start = start, .check = check,
            .cleanup = cleanup);
