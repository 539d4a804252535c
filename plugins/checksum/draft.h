/* A manifest while it is being written: a locked file beside the real one, which it replaces. */

#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Counted, since an errand that syncs it may outlive the run. */
typedef struct Draft Draft;

/* Opens the draft that an earlier run left, or a new one. The caller owns a reference. */
Draft *draft_open(const char *manifest, GError **error);
Draft *draft_ref(Draft *draft);
void draft_unref(gpointer draft);

/* Whether a file is the draft, or the manifest that it will replace. */
bool draft_is_own_file(const Draft *draft, const struct stat *file);

/* Whether the draft's first `size` bytes end with `line`. */
bool draft_has_line(const Draft *draft, int64_t size, const char *line);

bool draft_truncate(Draft *draft, int64_t size, GError **error);
bool draft_append(Draft *draft, const char *line, GError **error);
void draft_remove(Draft *draft);

/* These wait for the disk, so they are for errands. */
bool draft_sync(gpointer data, GError **error);
bool draft_publish(gpointer data, GError **error);
