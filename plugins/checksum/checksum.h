/* What the two halves of the checksum plugin share. */

#pragma once

#include <glib.h>
#include <rota/plugin.h>

typedef struct ManifestWriter ManifestWriter;
typedef struct ManifestVerifier ManifestVerifier;

/* A run's state. It has a writer or a verifier, or neither if it failed at once. */
typedef struct {
    int root; /* the folder */
    char *manifest;
    ManifestWriter *writer;
    ManifestVerifier *verifier;
} Checksum;

/* Copies the checkpoint, if there is one of that size. */
static inline bool load_checkpoint(RotaRun *run, void *position, size_t size)
{
    size_t saved_size;
    const void *saved = rota_checkpoint_load(run, &saved_size);

    if (!saved || saved_size != size)
        return false;
    memcpy(position, saved, size);
    return true;
}

RotaStep writer_start(RotaRun *run);
RotaStep writer_stop(RotaRun *run);
void writer_free(ManifestWriter *writer);

RotaStep verifier_start(RotaRun *run);
void verifier_free(ManifestVerifier *verifier);
