/* What the two halves of the checksum plugin share. */

#pragma once

#include <glib.h>
#include <openssl/evp.h>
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

/* hasher.c: one file's SHA-256, taken a block at a time. */

enum { DIGEST_LENGTH = 64 }; /* in hexadecimal digits */

typedef struct {
    char *path;
    int fd;
    EVP_MD_CTX *sum;
    int64_t done;                   /* bytes */
    char digest[DIGEST_LENGTH + 1]; /* in hexadecimal; empty until the whole file has been read */
} Hasher;

/* `path` is relative to the folder `root`, and names a regular file. The caller owns the result. */
Hasher *hasher_open(int root, const char *path, GError **error);
void hasher_free(Hasher *hasher);

bool hasher_step(Hasher *hasher, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hasher, hasher_free)

/* line.c: one line of a manifest, as sha256sum(1) writes it with or without --tag. */

/* The line with its newline. The caller frees it. */
char *line_format(const char *digest, const char *path);

/* Takes apart a line that has no newline. Returns the path, which the caller frees, or NULL if the
 * line is malformed. `digest` gets lower-case digits. */
char *line_parse(const char *line, char digest[DIGEST_LENGTH + 1]);
