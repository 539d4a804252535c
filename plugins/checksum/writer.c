/* Writes a manifest: one walk measures the tree, and a second hashes it into a draft.
 *
 * The walk's order is fixed, so the last line of the draft says all that has been done. That keeps
 * the checkpoint small for a tree of any size. */

#include <inttypes.h>

#include "../common/blocking-call.h"
#include "../common/failure.h"
#include "../common/walk.h"
#include "checksum.h"
#include "draft.h"
#include "hasher.h"
#include "line.h"

/* The checkpoint: where the draft ends. */
typedef struct {
    int64_t size;
    int64_t files, bytes; /* what it lists */
    char digest[DIGEST_LENGTH + 1];
    char path[PATH_MAX]; /* a longer one cannot be opened */
} WriterPosition;

struct ManifestWriter {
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

static int root_of(RotaRun *run)
{
    return ((Checksum *)rota_run_state(run))->root;
}

static void restart_walk(RotaRun *run, ManifestWriter *writer)
{
    g_clear_pointer(&writer->walk, walk_free);
    writer->walk = walk_new(root_of(run), writer->position.path);
}

static RotaStep wait_for_disk(RotaRun *run, BlockingCallFunc func, RotaStepFunc next)
{
    ManifestWriter *writer = writer_of(run);

    g_clear_pointer(&writer->call, blocking_call_free);
    writer->call = blocking_call_start(func, draft_ref(writer->draft), draft_unref);
    return blocking_call_wait(run, writer->call, -1, next);
}

/* Only after a sync: a checkpoint must never count on lines that a power cut could take away. */
static const GError *save_mark(RotaRun *run, ManifestWriter *writer)
{
    const GError *error = blocking_call_error(writer->call);

    if (!error)
        rota_checkpoint_save(run, &writer->position, sizeof writer->position);
    writer->saved_files = writer->position.files;
    writer->next_save = g_get_monotonic_time() + G_USEC_PER_SEC;
    return error;
}

static RotaStep save_and_go_on(RotaRun *run)
{
    const GError *error = save_mark(run, writer_of(run));

    return error ? end_run(run, error) : hash_tree(run);
}

static RotaStep save_and_end(RotaRun *run)
{
    return end_run(run, save_mark(run, writer_of(run)));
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
    const GError *error = blocking_call_error(writer->call);

    if (error)
        return end_run(run, error);
    rota_progress(run, writer->position.bytes, writer->position.bytes);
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
    draft_remove(writer->draft);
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
static bool read_some(RotaRun *run, ManifestWriter *writer, GError **error)
{
    WalkEntry entry;

    if (writer->hasher) {
        if (!hasher_step(writer->hasher, error))
            g_clear_pointer(&writer->hasher, hasher_free);
        return true;
    }

    WalkEvent event = walk_step(writer->walk, &entry, error);
    if (event == WALK_FILE && !draft_is_own_file(writer->draft, &entry.status))
        writer->hasher = hasher_open(root_of(run), entry.path, error);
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

        if (!read_some(run, writer, &error))
            return publish(run, writer);
        if (is_shortage(error))
            return end_run(run, error);
        if (error && !can_do_without(run, error))
            return rota_fail(run, "%s; \"skip-unreadable: true\" would leave it out",
                             error->message);
        if (writer->hasher && writer->hasher->digest && !record(writer, &error))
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
        if (event == WALK_FILE && !draft_is_own_file(writer->draft, &entry.status))
            writer->total += entry.status.st_size;
        if (rota_should_yield(run))
            return rota_yield(run, measure_tree);
    }
    restart_walk(run, writer);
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
    g_autoptr(GError) error = NULL;

    writer->draft = draft_open(checksum->manifest, &error);
    if (!writer->draft)
        return end_run(run, error);
    resume(run, writer);
    if (!draft_truncate(writer->draft, writer->position.size, &error))
        return end_run(run, error);
    restart_walk(run, writer);
    return measure_tree(run);
}

RotaStep writer_stop(RotaRun *run)
{
    ManifestWriter *writer = writer_of(run);

    if (writer->call && !blocking_call_is_over(writer->call))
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
