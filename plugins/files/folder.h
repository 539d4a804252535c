/* What is known of the files in a watched folder: which are done, and which are settling. */

#pragma once

#include <glib.h>
#include <stdbool.h>

/* Times are microseconds, as g_get_monotonic_time() gives them. */
typedef struct WatchedFolder WatchedFolder;

/* `path` and the `patterns`, which end with NULL, must last as long as the folder does. `cursor` is
 * from folder_take_cursor(). The caller owns the result. */
WatchedFolder *folder_new(const char *path, const char *const *patterns, gint64 settle,
                          GBytes *cursor, GError **error);
void folder_free(WatchedFolder *folder);

/* It is readable when folder_read_changes() has work. */
int folder_fd(const WatchedFolder *folder);

/* False if changes may have been lost, or the folder is gone: it then needs a scan. */
bool folder_read_changes(WatchedFolder *folder);

/* Watches whatever is at the path now, and looks at every file there. */
bool folder_scan(WatchedFolder *folder, GError **error);

/* When the next file has settled; G_MAXINT64 if none is settling. */
gint64 folder_next_time(const WatchedFolder *folder);

typedef struct {
    const char *path;
    const char *key;     /* the same for as long as the file is */
    const char *version; /* as the param `file_version` has it */
} Arrival;

/* Looks at that file, and describes it if it is whole and new. The texts last until the next call.
 */
bool folder_take_next(WatchedFolder *folder, Arrival *arrival);

/* Marks the file that was just taken as done. */
void folder_confirm(WatchedFolder *folder);

/* How many files are done, and still there. */
unsigned folder_count_done(const WatchedFolder *folder);

/* Whether those have changed since they were last taken as a cursor, which the caller owns. */
bool folder_has_new_cursor(const WatchedFolder *folder);
GBytes *folder_take_cursor(WatchedFolder *folder);
