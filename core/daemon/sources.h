/* The files on disk that a Config was made from. */

#pragma once

#include "config/config.h"

/* A number that changes when one of them does, or when an include would find other files. With no
 * `config`, it covers `path` alone. Any thread may call it. */
uint64_t sources_fingerprint(const char *path, const Config *config);

/* Notices what happens in the folders where a change to those files would show. */
typedef struct SourceWatch SourceWatch;

/* `func` is called on the scheduler's thread, perhaps for something that does not matter. The
 * caller owns the result. */
SourceWatch *source_watch_new(RotaScheduler *scheduler, RotaFunc func, gpointer data,
                              GError **error);
void source_watch_free(SourceWatch *watch);

/* Watches the folders of this Config, as its links now resolve, and no others. One thread at a
 * time may call it. */
void source_watch_follow(SourceWatch *watch, const Config *config);

/* The same for one file, by its absolute path. */
void source_watch_follow_file(SourceWatch *watch, const char *path);
