/* Writes a manifest: one walk measures the tree, and a second hashes it into a draft.
 *
 * The walk's order is fixed, so the last line of the draft says all that has been done. That keeps
 * the checkpoint small for a tree of any size. */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "../common/blocking-call.h"
#include "../common/failure.h"
#include "../common/result.h"
#include "../common/walk.h"
#include "checksum.h"

/* A locked file beside the manifest, which it replaces, so that a reader sees the old one or the
 * new one, even after a power cut. Counted, since a call that syncs it may outlive the run. */
typedef struct {
    char *path;
    char *manifest;
    int fd;
    struct stat status;
    struct stat manifest_status; /* zeros if there is none yet */
} ManifestDraft;

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool open_locked(ManifestDraft *draft, GError **error)
{
    struct stat named;

    draft->fd = open(draft->path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (draft->fd < 0 || fstat(draft->fd, &draft->status) < 0)
        return system_failure(error, "cannot write %s", draft->path);

    bool is_locked = flock(draft->fd, LOCK_EX | LOCK_NB) == 0;
    if (!is_locked && errno != EWOULDBLOCK)
        return system_failure(error, "cannot lock %s", draft->path);

    /* The lock's last holder may have published the very file that was just opened. */
    if (!is_locked || stat(draft->path, &named) < 0 || !is_same_file(&named, &draft->status))
        return failure(error, "another run is writing %s", draft->manifest);
    return true;
}

/* Opens the draft that an earlier run left, or a new one. */
static bool draft_open(ManifestDraft *draft, const char *manifest, GError **error)
{
    draft->manifest = g_strdup(manifest);
    draft->path = g_strconcat(manifest, ".partial", NULL);
    draft->fd = -1;
    if (stat(manifest, &draft->manifest_status) == 0 && !S_ISREG(draft->manifest_status.st_mode))
        return failure(error, "%s is not a regular file; \"manifest\" names the file to write",
                       manifest);
    if (!open_locked(draft, error))
        return false;
    if (draft->manifest_status.st_mode)
        fchmod(draft->fd, (draft->manifest_status.st_mode & ACCESSPERMS) | S_IWUSR);
    return true;
}

static void draft_clear(gpointer data)
{
    ManifestDraft *draft = data;

    if (draft->fd >= 0)
        close(draft->fd);
    g_free(draft->path);
    g_free(draft->manifest);
}

static void draft_unref(gpointer draft)
{
    g_atomic_rc_box_release_full(draft, draft_clear);
}

/* Whether the draft's first `size` bytes end with `line`. */
static bool draft_has_line(const ManifestDraft *draft, int64_t size, const char *line)
{
    size_t length = strlen(line);
    g_autofree char *found = g_malloc0(length + 1);

    return pread(draft->fd, found, length, size - (int64_t)length) >= 0 && g_str_equal(found, line);
}

static bool is_to_be_listed(const ManifestDraft *draft, const struct stat *file)
{
    return !is_same_file(file, &draft->status) && !is_same_file(file, &draft->manifest_status);
}

static bool draft_append(ManifestDraft *draft, const char *line, GError **error)
{
    while (*line) {
        ssize_t written = write(draft->fd, line, strlen(line));

        if (written < 0)
            return system_failure(error, "cannot write %s", draft->path);
        line += written;
    }
    return true;
}

static bool draft_sync(gpointer data, GError **error)
{
    ManifestDraft *draft = data;

    return fdatasync(draft->fd) == 0 || system_failure(error, "cannot write %s", draft->path);
}

static bool draft_publish(gpointer data, GError **error)
{
    ManifestDraft *draft = data;

    if (!draft_sync(draft, error))
        return false;
    return rename(draft->path, draft->manifest) == 0 ||
           system_failure(error, "cannot replace %s", draft->manifest);
}

/* The checkpoint: where the draft ends. */
typedef struct {
    int64_t size;
    int64_t files, bytes; /* what it lists */
    char digest[DIGEST_LENGTH + 1];
    char path[PATH_MAX]; /* a longer one cannot be opened */
} WriterPosition;

struct ManifestWriter {
    int root;
    ManifestDraft *draft;
    TreeWalk *walk;
    Hasher *hasher;     /* NULL between files */
    BlockingCall *call; /* the last that was started */
    WriterPosition position;
    int64_t saved_files; /* as of the last checkpoint */
    gint64 next_save;    /* by g_get_monotonic_time() */
    int64_t total;       /* bytes */
};

static RotaStep hash_tree(RotaRun *run);

static ManifestWriter *writer_of(RotaRun *run)
{
    return ((Checksum *)rota_run_state(run))->writer;
}

static void restart_walk(ManifestWriter *writer)
{
    g_clear_pointer(&writer->walk, walk_free);
    writer->walk = walk_new(writer->root, writer->position.path);
}

static RotaStep wait_for_disk(RotaRun *run, BlockingCallFunc func, RotaStepFunc next)
{
    ManifestWriter *writer = writer_of(run);

    g_clear_pointer(&writer->call, blocking_call_free);
    writer->call = blocking_call_start(func, g_atomic_rc_box_acquire(writer->draft), draft_unref);
    return blocking_call_wait(run, writer->call, -1, next);
}

/* Only after a sync: a checkpoint must never count on lines that a power cut could take away. */
static const GError *save_position(RotaRun *run, ManifestWriter *writer)
{
    const GError *error = writer->call->error;

    if (!error)
        rota_checkpoint_save(run, &writer->position, sizeof writer->position);
    writer->saved_files = writer->position.files;
    writer->next_save = g_get_monotonic_time() + G_USEC_PER_SEC;
    return error;
}

static RotaStep save_and_go_on(RotaRun *run)
{
    const GError *error = save_position(run, writer_of(run));

    return error ? end_run(run, error) : hash_tree(run);
}

static RotaStep save_and_end(RotaRun *run)
{
    return end_run(run, save_position(run, writer_of(run)));
}

static RotaStep give_way(RotaRun *run, ManifestWriter *writer)
{
    int64_t done = writer->position.bytes + (writer->hasher ? writer->hasher->done : 0);

    rota_progress(run, done, MAX(done, writer->total));
    if (writer->position.files > writer->saved_files && g_get_monotonic_time() >= writer->next_save)
        return wait_for_disk(run, draft_sync, save_and_go_on);
    return rota_yield(run, hash_tree);
}

static RotaStep report(RotaRun *run)
{
    Checksum *checksum = rota_run_state(run);
    ManifestWriter *writer = checksum->writer;
    const GError *error = writer->call->error;

    if (error)
        return end_run(run, error);
    rota_progress(run, writer->position.bytes, writer->position.bytes);
    set_count(run, "files", writer->position.files);
    set_count(run, "bytes", writer->position.bytes);
    rota_log(run, ROTA_LOG_INFO, "wrote %s: %" PRId64 " file%s, %" PRId64 " bytes",
             checksum->manifest, writer->position.files, writer->position.files == 1 ? "" : "s",
             writer->position.bytes);
    return rota_done(run);
}

/* sha256sum refuses an empty manifest, and an empty folder is often a disk that is not mounted. */
static RotaStep publish(RotaRun *run, ManifestWriter *writer)
{
    if (writer->position.files > 0)
        return wait_for_disk(run, draft_publish, report);
    unlink(writer->draft->path);
    return rota_fail(run, "there are no files in %s, so no manifest was written",
                     rota_option_path(run, "dir"));
}

static bool record(ManifestWriter *writer, GError **error)
{
    g_autoptr(Hasher) hasher = g_steal_pointer(&writer->hasher);
    g_autofree char *line = line_format(hasher->digest, hasher->path);
    WriterPosition *position = &writer->position;

    if (!draft_append(writer->draft, line, error))
        return false;
    position->size += (int64_t)strlen(line);
    position->files++;
    position->bytes += hasher->done;
    g_strlcpy(position->digest, hasher->digest, sizeof position->digest);
    g_strlcpy(position->path, hasher->path, sizeof position->path);
    return true;
}

/* Reads a block, or looks for the next file. Returns false at the end of the tree. */
static bool read_some(ManifestWriter *writer, GError **error)
{
    WalkEntry entry;

    if (writer->hasher) {
        if (!hasher_step(writer->hasher, error))
            g_clear_pointer(&writer->hasher, hasher_free);
        return true;
    }

    WalkEvent event = walk_step(writer->walk, &entry, error);
    if (event == WALK_FILE && is_to_be_listed(writer->draft, &entry.status))
        writer->hasher = hasher_open(writer->root, entry.path, error);
    return event != WALK_END;
}

static bool can_do_without(RotaRun *run, const GError *error)
{
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return true;
    if (!rota_option_bool(run, "skip-unreadable"))
        return false;
    rota_log(run, ROTA_LOG_WARNING, "%s", error->message);
    return true;
}

static RotaStep hash_tree(RotaRun *run)
{
    ManifestWriter *writer = writer_of(run);

    do {
        g_autoptr(GError) error = NULL;

        if (!read_some(writer, &error))
            return publish(run, writer);
        if (is_shortage(error))
            return end_run(run, error);
        if (error && !can_do_without(run, error))
            return rota_fail(run, "%s; \"skip-unreadable: true\" would leave it out",
                             error->message);
        if (writer->hasher && *writer->hasher->digest && !record(writer, &error))
            return end_run(run, error);
    } while (!rota_should_yield(run));
    return give_way(run, writer);
}

/* The total is only for progress, so errors are left for the second walk to meet. */
static RotaStep measure_tree(RotaRun *run)
{
    ManifestWriter *writer = writer_of(run);
    WalkEntry entry;
    WalkEvent event;

    while ((event = walk_step(writer->walk, &entry, NULL)) != WALK_END) {
        if (event == WALK_FILE && is_to_be_listed(writer->draft, &entry.status))
            writer->total += entry.status.st_size;
        if (rota_should_yield(run))
            return rota_yield(run, measure_tree);
    }
    restart_walk(writer);
    return hash_tree(run);
}

static void resume(RotaRun *run, ManifestWriter *writer)
{
    WriterPosition position;

    if (!load_checkpoint(run, &position, sizeof position))
        return;

    g_autofree char *line = line_format(position.digest, position.path);
    if (!draft_has_line(writer->draft, position.size, line)) {
        rota_log(run, ROTA_LOG_WARNING, "starting again: the unfinished manifest has changed");
        return;
    }
    rota_log(run, ROTA_LOG_INFO, "resuming after %s", position.path);
    writer->position = position;
    writer->saved_files = position.files;
    writer->total = position.bytes;
}

RotaStep writer_start(RotaRun *run)
{
    Checksum *checksum = rota_run_state(run);
    ManifestWriter *writer = checksum->writer = g_new0(ManifestWriter, 1);
    ManifestDraft *draft = writer->draft = g_atomic_rc_box_new0(ManifestDraft);
    g_autoptr(GError) error = NULL;

    writer->root = checksum->root;
    if (!draft_open(draft, checksum->manifest, &error))
        return end_run(run, error);
    resume(run, writer);

    /* ext4 flushes a file on close if it was ever cut to nothing, so leave a new one alone. */
    if (draft->status.st_size != writer->position.size &&
        ftruncate(draft->fd, writer->position.size) != 0)
        return rota_fail(run, "cannot write %s: %s", draft->path, g_strerror(errno));
    restart_walk(writer);
    return measure_tree(run);
}

RotaStep writer_stop(RotaRun *run)
{
    ManifestWriter *writer = writer_of(run);

    if (writer->call && !writer->call->is_over)
        return blocking_call_wait(run, writer->call, -1, writer_stop);
    if (writer->position.files > writer->saved_files)
        return wait_for_disk(run, draft_sync, save_and_end);
    return rota_done(run);
}

void writer_free(ManifestWriter *writer)
{
    g_clear_pointer(&writer->call, blocking_call_free);
    g_clear_pointer(&writer->hasher, hasher_free);
    g_clear_pointer(&writer->walk, walk_free);
    g_clear_pointer(&writer->draft, draft_unref);
    g_free(writer);
}
