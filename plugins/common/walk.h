/* Walks a folder tree in steps so small that a run can yield between any two.
 *
 * The order is depth first, with each folder's names sorted by their bytes. Links are never
 * followed, even one that takes a folder's place during the walk. */

#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

typedef struct TreeWalk TreeWalk;

typedef enum {
    WALK_BUSY,   /* nothing to show yet */
    WALK_FILE,   /* a regular file */
    WALK_FOLDER, /* its contents come next, unless walk_skip() is called */
    WALK_ERROR,  /* something could not be read; the walk may go on without it */
    WALK_END,
} WalkEvent;

/* The text lasts until the next step. */
typedef struct {
    const char *path; /* relative to the root */
    const char *name;
    struct stat status;
} WalkEntry;

/* `root` is a folder's descriptor, which must stay open. With `after`, the walk leaves out that
 * path and every file before it. The caller owns the result. */
TreeWalk *walk_new(int root, const char *after);
void walk_free(TreeWalk *walk);

WalkEvent walk_step(TreeWalk *walk, WalkEntry *entry, GError **error);

/* Leaves out the contents of the folder that the last step showed. */
void walk_skip(TreeWalk *walk);
