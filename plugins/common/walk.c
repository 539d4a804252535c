/* Walks a tree with a stack of open folders. */

#include "walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "failure.h"

/* Each level holds a descriptor, and those are shared with every other job. */
enum { DEEPEST = 128 };

typedef struct {
    DIR *stream;
    GSequence *names;   /* those yet to be shown; kept sorted, so that no one step sorts them all */
    bool listed;        /* the stream has been read to its end */
    size_t path_length; /* of this folder's path, with its final slash */
    const char *from;   /* earlier names are left out; NULL off the way to TreeWalk.after */
} WalkLevel;

struct TreeWalk {
    int root;
    GQueue levels; /* the deepest first */
    GString *path;
    bool entering; /* `path` is a folder that the next step opens */
    GStrv after;   /* the names along that path */
};

static void level_free(gpointer data)
{
    WalkLevel *level = data;

    closedir(level->stream);
    g_sequence_free(level->names);
    g_free(level);
}

TreeWalk *walk_new(int root, const char *after)
{
    TreeWalk *walk = g_new0(TreeWalk, 1);

    walk->root = root;
    walk->path = g_string_new(NULL);
    walk->entering = true;
    walk->after = g_strsplit(after ? after : "", "/", -1);
    return walk;
}

void walk_free(TreeWalk *walk)
{
    g_queue_clear_full(&walk->levels, level_free);
    g_string_free(walk->path, TRUE);
    g_strfreev(walk->after);
    g_free(walk);
}

void walk_skip(TreeWalk *walk)
{
    walk->entering = false;
}

/* What has been removed since its folder was listed is simply not there. */
static WalkEvent report(const TreeWalk *walk, GError **error)
{
    if (errno == ENOENT)
        return WALK_BUSY;
    set_system_failure(error, "cannot read %s", walk->path->len ? walk->path->str : ".");
    return WALK_ERROR;
}

static DIR *open_folder(int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);

    if (!stream && fd >= 0)
        close(fd);
    return stream;
}

static WalkEvent enter(TreeWalk *walk, const WalkLevel *parent, GError **error)
{
    const char *name = parent ? walk->path->str + parent->path_length : ".";
    bool on_the_way = !parent || g_strcmp0(parent->from, name) == 0;

    walk->entering = false;
    if (walk->levels.length > DEEPEST) {
        set_failure(error, "%s is more than %d folders deep", walk->path->str, DEEPEST);
        return WALK_ERROR;
    }

    DIR *stream = open_folder(parent ? dirfd(parent->stream) : walk->root, name);
    if (!stream)
        return report(walk, error);
    if (parent)
        g_string_append_c(walk->path, '/');

    WalkLevel *level = g_new0(WalkLevel, 1);
    level->stream = stream;
    level->names = g_sequence_new(g_free);
    level->path_length = walk->path->len;
    level->from = on_the_way ? walk->after[walk->levels.length] : NULL;
    g_queue_push_head(&walk->levels, level);
    return WALK_BUSY;
}

static int compare_names(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static WalkEvent list_one(TreeWalk *walk, WalkLevel *level, GError **error)
{
    errno = 0;
    const struct dirent *found = readdir(level->stream);
    if (!found) {
        level->listed = true;
        return errno ? report(walk, error) : WALK_BUSY;
    }

    const char *name = found->d_name;
    if (!g_str_equal(name, ".") && !g_str_equal(name, "..") && g_strcmp0(name, level->from) >= 0)
        g_sequence_insert_sorted(level->names, g_strdup(name), compare_names, NULL);
    return WALK_BUSY;
}

static WalkEvent show_one(TreeWalk *walk, WalkLevel *level, WalkEntry *entry, GError **error)
{
    GSequenceIter *first = g_sequence_get_begin_iter(level->names);

    g_string_truncate(walk->path, level->path_length);
    g_string_append(walk->path, g_sequence_get(first));
    g_sequence_remove(first);
    entry->path = walk->path->str;
    entry->name = entry->path + level->path_length;

    if (fstatat(dirfd(level->stream), entry->name, &entry->status, AT_SYMLINK_NOFOLLOW) < 0)
        return report(walk, error);
    walk->entering = S_ISDIR(entry->status.st_mode);
    if (walk->entering)
        return WALK_FOLDER;
    if (!S_ISREG(entry->status.st_mode) || g_strcmp0(entry->name, level->from) == 0)
        return WALK_BUSY;
    return WALK_FILE;
}

WalkEvent walk_step(TreeWalk *walk, WalkEntry *entry, GError **error)
{
    WalkLevel *level = g_queue_peek_head(&walk->levels);

    if (walk->entering)
        return enter(walk, level, error);
    if (!level)
        return WALK_END;
    if (!level->listed)
        return list_one(walk, level, error);
    if (!g_sequence_is_empty(level->names))
        return show_one(walk, level, entry, error);
    level_free(g_queue_pop_head(&walk->levels));
    return WALK_BUSY;
}
