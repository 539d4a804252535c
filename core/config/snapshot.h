/* What a load has read of the YAML files, from which the same Config can be made when they have
 * changed. Plugins and zones are not in it. */

#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Snapshot Snapshot;

/* One for a load to record in; or with the bytes of snapshot_pack(), to replay. The caller owns it.
 */
Snapshot *snapshot_new(GBytes *packed);
void snapshot_free(Snapshot *snapshot);

/* The caller owns the result. */
GBytes *snapshot_pack(const Snapshot *snapshot);

/* For the reader. In these three, `snapshot` may be NULL. */

bool snapshot_is_replayed(const Snapshot *snapshot);

typedef enum {
    SNAPSHOT_MAIN = 'm', /* the main file's absolute path */
    SNAPSHOT_INODE = 'i',
    SNAPSHOT_BYTES = 'b',
    SNAPSHOT_MATCHES = 'g', /* of a glob, each followed by a NUL */
} SnapshotPart;

void snapshot_record(Snapshot *snapshot, SnapshotPart part, const char *path, const GString *text);

/* Appends what was recorded to `text`. False if nothing is being replayed. */
bool snapshot_replay(const Snapshot *snapshot, SnapshotPart part, const char *path, GString *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)
