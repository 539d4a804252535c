/* The state folder, which one daemon at a time may have. Any thread may call these. */

#pragma once

#include <rota/rota.h>

typedef struct Folder Folder;

typedef enum {
    FOLDER_HELD,
    FOLDER_TAKEN,    /* by another daemon; that is for good, even if the other stops */
    FOLDER_UNUSABLE, /* it cannot be made or written to */
} FolderHold;

/* It is not yet held. The caller owns it, and freeing it lets go of the folder. */
Folder *folder_new(const char *path);
void folder_free(Folder *folder);

const char *folder_path(const Folder *folder);

/* Makes the folder if it is missing and locks it, or makes sure that it is still locked. The error
 * is set for anything but FOLDER_HELD. */
FolderHold folder_hold(Folder *folder, GError **error);

/* The same for a daemon that is starting. It waits a moment for the lock of one that has died. */
FolderHold folder_take(Folder *folder, GError **error);

/* The lock file, for the supervisor; or -1. The caller owns it. */
int folder_open_lock(const char *path);

/* Whether a supervisor has the folder, and so a daemon is there or is about to be. */
bool folder_is_supervised(const char *path);

/* A number that no copy of the folder has, nor the folder itself in another boot. Its path would
 * not do: that may name several. It is 0 if there is no such folder. */
uint64_t folder_home(const char *path, uint64_t boot);

/* The same of its lock file, which no two daemons have at once; 0 if it is not held. */
uint64_t folder_lock_home(Folder *folder, uint64_t boot);

/* Records in a held folder whether its daemon is in a cluster, for those who read it later. */
void folder_set_clustered(const Folder *folder, bool is_clustered);
bool folder_is_clustered(const char *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Folder, folder_free)
