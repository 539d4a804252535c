/* The checksum plugin: keeps a SHA-256 manifest of a folder tree. */

#include "checksum.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static RotaStep start(RotaRun *run)
{
    Checksum *checksum = rota_run_state(run);
    const char *dir = rota_option_path(run, "dir");
    const char *manifest = rota_option_path(run, "manifest");

    checksum->manifest = manifest ? g_strdup(manifest) : g_build_filename(dir, "SHA256SUMS", NULL);
    checksum->root = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (checksum->root < 0)
        return rota_fail(run, "cannot open the folder %s: %s", dir, g_strerror(errno));
    return rota_option_bool(run, "verify") ? verifier_start(run) : writer_start(run);
}

/* A verifier has nothing to save, since it does so at every yield. */
static RotaStep stop(RotaRun *run)
{
    Checksum *checksum = rota_run_state(run);

    return checksum->writer ? writer_stop(run) : rota_done(run);
}

static void cleanup(RotaRun *run)
{
    Checksum *checksum = rota_run_state(run);

    g_clear_pointer(&checksum->writer, writer_free);
    g_clear_pointer(&checksum->verifier, verifier_free);
    if (checksum->manifest && checksum->root >= 0)
        close(checksum->root);
    g_free(checksum->manifest);
}

static const RotaOption options[] = {
    { .name = "dir", .type = ROTA_OPTION_PATH, .help = "The top of the tree", .required = true },
    { .name = "manifest",
      .type = ROTA_OPTION_PATH,
      .help = "The manifest; SHA256SUMS in the folder if left out" },
    { .name = "verify",
      .type = ROTA_OPTION_BOOL,
      .fallback = "false",
      .help = "Compare the files with the manifest, and write nothing" },
    { .name = "skip-unreadable",
      .type = ROTA_OPTION_BOOL,
      .fallback = "false",
      .help = "Write a manifest without what cannot be read" },
    { 0 },
};

ROTA_PLUGIN(.name = "checksum", .summary = "Writes or verifies a SHA-256 manifest of a folder tree",
            .options = options, .state_size = sizeof(Checksum), .start = start, .stop = stop,
            .cleanup = cleanup, .checkpoint_version = 1);
