/* The state folder, which one daemon at a time may have. */

#pragma once

#include <rota/rota.h>

typedef enum {
    FOLDER_HELD,
    FOLDER_TAKEN,    /* by another daemon */
    FOLDER_UNUSABLE, /* it cannot be made or written to */
} FolderHold;

/* Makes the folder if it is missing and locks it, or makes sure that `*lock` still holds it.
 * `*lock` starts as -1, and the caller closes it. The error is set for anything but FOLDER_HELD. */
FolderHold folder_hold(const char *folder, int *lock, GError **error);

/* A number that no copy of the folder has, nor the folder itself in another boot. Its path would
 * not do: that may name several. It is 0 if there is no such folder. */
uint64_t folder_home(const char *folder, uint64_t boot);

/* Notes in a folder that is held whether its daemon is in a cluster, for those who read it later.
 */
void folder_mark_clustered(const char *folder, bool is_clustered);
bool folder_is_clustered(const char *folder);
