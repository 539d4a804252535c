/* Compares the files that a manifest lists with their digests. */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "../common/failure.h"
#include "../common/result.h"
#include "checksum.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Room for a tag, a digest and a path in which every byte is escaped. */
enum { LONGEST_LINE = DIGEST_LENGTH + 2 * PATH_MAX + 32 };

/* The checkpoint: how much of which manifest has been judged. */
typedef struct {
    int64_t size, modified; /* of the manifest; nanoseconds */
    int64_t offset, lines;
    int64_t good, bad; /* files */
} VerifierPosition;

struct ManifestVerifier {
    FILE *manifest;
    Hasher *hasher; /* NULL between files */
    char expected[DIGEST_LENGTH + 1];
    VerifierPosition position;
    int64_t saved_lines; /* as of the last checkpoint */
};

static void pass_line(ManifestVerifier *verifier)
{
    verifier->position.offset = ftello(verifier->manifest);
    verifier->position.lines++;
}

/* Ends the work on one file. `error` says what is wrong with it, if anything is. */
static void judge(RotaRun *run, ManifestVerifier *verifier, const GError *error)
{
    if (error) {
        g_autofree char *line = g_strconcat(error->message, "\n", NULL);
        rota_output(run, line, strlen(line));
    }
    verifier->position.good += !error;
    verifier->position.bad += !!error;
    g_clear_pointer(&verifier->hasher, hasher_free);
    pass_line(verifier);
}

static void read_block(RotaRun *run, ManifestVerifier *verifier)
{
    g_autoptr(GError) error = NULL;
    Hasher *hasher = verifier->hasher;

    if (hasher_step(hasher, &error) && !*hasher->digest)
        return;
    if (!error && !g_str_equal(hasher->digest, verifier->expected))
        set_failure(&error, "%s has changed", hasher->path);
    judge(run, verifier, error);
}

/* Opens the file that a line names. Returns false if the run cannot go on. */
static bool take_line(RotaRun *run, Checksum *checksum, char *line, GError **error)
{
    ManifestVerifier *verifier = checksum->verifier;
    g_autoptr(GError) cause = NULL;

    if (g_str_has_prefix(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    if (*line == '#' || strspn(line, " \t\r\n") == strlen(line)) {
        pass_line(verifier);
        return true;
    }
    line[strcspn(line, "\n")] = '\0';
    if (g_str_has_suffix(line, "\r"))
        line[strlen(line) - 1] = '\0';

    g_autofree char *path = line_parse(line, verifier->expected);
    if (!path)
        return failure(error,
                       "%s:%" PRId64 ": expected %d hex digits, two spaces and a name, "
                       "or SHA256 (NAME) = DIGITS",
                       checksum->manifest, verifier->position.lines + 1, DIGEST_LENGTH);
    verifier->hasher = hasher_open(checksum->root, path, &cause);
    if (is_shortage(cause))
        return failure(error, "%s", cause->message);
    if (cause)
        judge(run, verifier, cause);
    return true;
}

static void save_position(RotaRun *run, ManifestVerifier *verifier)
{
    if (verifier->position.lines > verifier->saved_lines)
        rota_checkpoint_save(run, &verifier->position, sizeof verifier->position);
    verifier->saved_lines = verifier->position.lines;
}

static RotaStep conclude(RotaRun *run, const Checksum *checksum)
{
    const VerifierPosition *position = &checksum->verifier->position;

    if (ferror(checksum->verifier->manifest))
        return rota_fail(run, "cannot read %s: %s", checksum->manifest, g_strerror(errno));

    /* A failed run keeps its checkpoint, but a retry has to look at every file again. */
    rota_checkpoint_save(run, "", 0);
    rota_progress(run, position->size, position->size);
    set_count(run, "files", position->good + position->bad);
    set_count(run, "mismatches", position->bad);
    if (position->bad > 0)
        return rota_fail(run, "%" PRId64 " of %" PRId64 " files did not match %s", position->bad,
                         position->good + position->bad, checksum->manifest);
    if (position->good == 0)
        return rota_fail(run, "%s lists no files", checksum->manifest);
    rota_log(run, ROTA_LOG_INFO, "verified %" PRId64 " file%s", position->good,
             position->good == 1 ? "" : "s");
    return rota_done(run);
}

static RotaStep verify(RotaRun *run)
{
    Checksum *checksum = rota_run_state(run);
    ManifestVerifier *verifier = checksum->verifier;
    g_autoptr(GError) error = NULL;
    char line[LONGEST_LINE];

    do {
        if (verifier->hasher)
            read_block(run, verifier);
        else if (!fgets(line, sizeof line, verifier->manifest))
            return conclude(run, checksum);
        else if (!take_line(run, checksum, line, &error))
            return end_run(run, error);
    } while (!rota_should_yield(run));
    rota_progress(run, verifier->position.offset, verifier->position.size);
    save_position(run, verifier);
    return rota_yield(run, verify);
}

static void resume(RotaRun *run, ManifestVerifier *verifier)
{
    VerifierPosition position;

    if (!load_checkpoint(run, &position, sizeof position))
        return;
    if (position.size != verifier->position.size ||
        position.modified != verifier->position.modified ||
        fseeko(verifier->manifest, position.offset, SEEK_SET) < 0) {
        rota_log(run, ROTA_LOG_WARNING, "starting again: the manifest has changed");
        return;
    }
    rota_log(run, ROTA_LOG_INFO, "resuming after line %" PRId64, position.lines);
    verifier->position = position;
}

static bool open_manifest(ManifestVerifier *verifier, const char *path, GError **error)
{
    struct stat status;

    if (stat(path, &status) < 0)
        return system_failure(error, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return failure(error, "%s is not a regular file", path);
    verifier->position.size = status.st_size;
    verifier->position.modified = status.st_mtim.tv_sec * ROTA_SECOND + status.st_mtim.tv_nsec;
    verifier->manifest = fopen(path, "re");
    return verifier->manifest || system_failure(error, "cannot read %s", path);
}

RotaStep verifier_start(RotaRun *run)
{
    Checksum *checksum = rota_run_state(run);
    g_autoptr(GError) error = NULL;

    checksum->verifier = g_new0(ManifestVerifier, 1);
    if (!open_manifest(checksum->verifier, checksum->manifest, &error))
        return end_run(run, error);
    resume(run, checksum->verifier);
    return verify(run);
}

void verifier_free(ManifestVerifier *verifier)
{
    g_clear_pointer(&verifier->hasher, hasher_free);
    g_clear_pointer(&verifier->manifest, fclose);
    g_free(verifier);
}
