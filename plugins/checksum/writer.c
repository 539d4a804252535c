/* Writes a manifest: one walk measures the tree, and a second hashes it into a draft.
 *
 * The walk's order is fixed, so the last line of the draft says all that has been done. That keeps
 * the checkpoint small for a tree of any size. */

#include <inttypes.h>

#include "../common/errand.h"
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
} Mark;

struct Writer {
    Draft *draft;
    Walk *walk;
    Hasher *hasher; /* NULL between files */
    Errand *errand; /* the last that was started */
    Mark mark;
    int64_t saved_files; /* as of the last checkpoint */
    gint64 next_save;    /* by g_get_monotonic_time() */
    int64_t total;       /* bytes */
};

static RotaStep hash_tree(RotaRun *run);

static Writer *writer_of(RotaRun *run)
{
    return ((Checksum *)rota_run_state(run))->writer;
}

static int root_of(RotaRun *run)
{
    return ((Checksum *)rota_run_state(run))->root;
}

static void restart_walk(RotaRun *run, Writer *writer)
{
    g_clear_pointer(&writer->walk, walk_free);
    writer->walk = walk_new(root_of(run), writer->mark.path);
}

static RotaStep wait_for_disk(RotaRun *run, ErrandFunc func, RotaStepFunc next)
{
    Writer *writer = writer_of(run);

    g_clear_pointer(&writer->errand, errand_free);
    writer->errand = errand_start(func, draft_ref(writer->draft), draft_unref);
    return errand_wait(run, writer->errand, -1, next);
}

/* Only after a sync: a checkpoint must never count on lines that a power cut could take away. */
static const GError *save_mark(RotaRun *run, Writer *writer)
{
    const GError *error = errand_error(writer->errand);

    if (!error)
        rota_checkpoint_save(run, &writer->mark, sizeof writer->mark);
    writer->saved_files = writer->mark.files;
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

static RotaStep give_way(RotaRun *run, Writer *writer)
{
    int64_t done = writer->mark.bytes + (writer->hasher ? writer->hasher->done : 0);

    rota_progress(run, done, MAX(done, writer->total));
    if (writer->mark.files > writer->saved_files && g_get_monotonic_time() >= writer->next_save)
        return wait_for_disk(run, draft_sync, save_and_go_on);
    return rota_yield(run, hash_tree);
}

static RotaStep report(RotaRun *run)
{
    Checksum *checksum = rota_run_state(run);
    Writer *writer = checksum->writer;
    const GError *error = errand_error(writer->errand);

    if (error)
        return end_run(run, error);
    rota_progress(run, writer->mark.bytes, writer->mark.bytes);
    rota_log(run, ROTA_LOG_INFO, "wrote %s: %" PRId64 " file%s, %" PRId64 " bytes",
             checksum->manifest, writer->mark.files, writer->mark.files == 1 ? "" : "s",
             writer->mark.bytes);
    return rota_done(run);
}

/* sha256sum refuses an empty manifest, and an empty folder is often a disk that is not mounted. */
static RotaStep publish(RotaRun *run, Writer *writer)
{
    if (writer->mark.files > 0)
        return wait_for_disk(run, draft_publish, report);
    draft_remove(writer->draft);
    return rota_fail(run, "there are no files in %s, so no manifest was written",
                     rota_option_path(run, "dir"));
}

static bool record(Writer *writer, GError **error)
{
    g_autoptr(Hasher) hasher = g_steal_pointer(&writer->hasher);
    g_autofree char *line = line_format(hasher->digest, hasher->path);
    Mark *mark = &writer->mark;

    if (!draft_append(writer->draft, line, error))
        return false;
    mark->size += (int64_t)strlen(line);
    mark->files++;
    mark->bytes += hasher->done;
    g_strlcpy(mark->digest, hasher->digest, sizeof mark->digest);
    g_strlcpy(mark->path, hasher->path, sizeof mark->path);
    return true;
}

/* Reads a block, or looks for the next file. Returns false at the end of the tree. */
static bool read_some(RotaRun *run, Writer *writer, GError **error)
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
    Writer *writer = writer_of(run);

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
    Writer *writer = writer_of(run);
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

static void resume(RotaRun *run, Writer *writer)
{
    Mark mark;

    if (!load_mark(run, &mark, sizeof mark))
        return;

    g_autofree char *line = line_format(mark.digest, mark.path);
    if (!draft_has_line(writer->draft, mark.size, line)) {
        rota_log(run, ROTA_LOG_WARNING, "starting again: the unfinished manifest has changed");
        return;
    }
    rota_log(run, ROTA_LOG_INFO, "resuming after %s", mark.path);
    writer->mark = mark;
    writer->saved_files = mark.files;
    writer->total = mark.bytes;
}

RotaStep writer_start(RotaRun *run)
{
    Checksum *checksum = rota_run_state(run);
    Writer *writer = checksum->writer = g_new0(Writer, 1);
    g_autoptr(GError) error = NULL;

    writer->draft = draft_open(checksum->manifest, &error);
    if (!writer->draft)
        return end_run(run, error);
    resume(run, writer);
    if (!draft_truncate(writer->draft, writer->mark.size, &error))
        return end_run(run, error);
    restart_walk(run, writer);
    return measure_tree(run);
}

RotaStep writer_stop(RotaRun *run)
{
    Writer *writer = writer_of(run);

    if (writer->errand && !errand_is_over(writer->errand))
        return errand_wait(run, writer->errand, -1, writer_stop);
    if (writer->mark.files > writer->saved_files)
        return wait_for_disk(run, draft_sync, save_and_end);
    return rota_done(run);
}

void writer_free(Writer *writer)
{
    g_clear_pointer(&writer->errand, errand_free);
    g_clear_pointer(&writer->hasher, hasher_free);
    g_clear_pointer(&writer->walk, walk_free);
    g_clear_pointer(&writer->draft, draft_unref);
    g_free(writer);
}
