/* A manifest while it is being written: a locked file beside the real one, which it replaces. */

#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Counted, since a blocking call that syncs it may outlive the run. */
typedef struct ManifestDraft ManifestDraft;

/* Opens the draft that an earlier run left, or a new one. The caller owns a reference. */
ManifestDraft *draft_open(const char *manifest, GError **error);
ManifestDraft *draft_ref(ManifestDraft *draft);
void draft_unref(gpointer draft);

/* Whether a file is the draft, or the manifest that it will replace. */
bool draft_is_own_file(const ManifestDraft *draft, const struct stat *file);

/* Whether the draft's first `size` bytes end with `line`. */
bool draft_has_line(const ManifestDraft *draft, int64_t size, const char *line);

bool draft_truncate(ManifestDraft *draft, int64_t size, GError **error);
bool draft_append(ManifestDraft *draft, const char *line, GError **error);
void draft_remove(ManifestDraft *draft);

/* These wait for the disk, so they are for blocking_call_start(). */
bool draft_sync(gpointer data, GError **error);
bool draft_publish(gpointer data, GError **error);
