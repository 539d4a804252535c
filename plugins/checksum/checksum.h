/* What the two halves of the checksum plugin share. */

#pragma once

#include <glib.h>
#include <rota/plugin.h>

typedef struct Writer Writer;
typedef struct Verifier Verifier;

/* A run's state. It has a writer or a verifier, or neither if it failed at once. */
typedef struct {
    int root; /* the folder */
    char *manifest;
    Writer *writer;
    Verifier *verifier;
} Checksum;

/* Copies the checkpoint, if there is one of that size. */
static inline bool load_mark(RotaRun *run, void *mark, size_t size)
{
    size_t saved_size;
    const void *saved = rota_checkpoint_load(run, &saved_size);

    if (!saved || saved_size != size)
        return false;
    memcpy(mark, saved, size);
    return true;
}

RotaStep writer_start(RotaRun *run);
RotaStep writer_stop(RotaRun *run);
void writer_free(Writer *writer);

RotaStep verifier_start(RotaRun *run);
void verifier_free(Verifier *verifier);
