/* Reads a run's {file:} secrets on a thread, since their disk may hang. */

#pragma once

#include "lib/plugin/input.h"

typedef struct SecretFiles SecretFiles;
typedef struct SecretRead SecretRead;

/* The caller owns it, and first cancels every read. Freeing it never waits for a disk. */
SecretFiles *secret_files_new(RotaScheduler *scheduler);
void secret_files_free(SecretFiles *files);

/* Gives the input back. `error` is NULL if all of its files were read. */
typedef void (*SecretReadFunc)(gpointer data, RotaRunInput *input, const GError *error);

/* Takes an input that has unread files. The result lasts until `func` is called, which is later. */
SecretRead *secret_files_read(SecretFiles *files, RotaRunInput *input, SecretReadFunc func,
                              gpointer data);

/* Its function is then not called, and its input is freed. */
void secret_read_cancel(SecretRead *read);
