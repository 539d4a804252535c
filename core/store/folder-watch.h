/* Tells when the state folder, or a file in it, may have been deleted or replaced. */

#pragma once

#include <rota/rota.h>

typedef struct FolderWatch FolderWatch;

/* It watches nothing until it is renewed. `path` must outlast it. The caller owns it. */
FolderWatch *folder_watch_new(const char *path, RotaScheduler *scheduler, RotaFunc func,
                              gpointer data);
void folder_watch_free(FolderWatch *self);

/* Watches the folder that has the path now. If it is not held, `func` is called in a while in any
 * case, to try for it again. */
void folder_watch_renew(FolderWatch *self, bool is_held);
