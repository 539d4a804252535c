/* Writes a manifest so that a reader sees the old one or the new one, even after a power cut. */

#include "draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "../common/failure.h"

struct ManifestDraft {
    char *path;
    char *manifest;
    int fd;
    struct stat status;
    struct stat manifest_status; /* zeros if there is none yet */
};

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool open_locked(ManifestDraft *draft, GError **error)
{
    struct stat named;

    draft->fd = open(draft->path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (draft->fd < 0 || fstat(draft->fd, &draft->status) < 0)
        return system_failure(error, "cannot write %s", draft->path);

    bool is_locked = flock(draft->fd, LOCK_EX | LOCK_NB) == 0;
    if (!is_locked && errno != EWOULDBLOCK)
        return system_failure(error, "cannot lock %s", draft->path);

    /* The lock's last holder may have published the very file that was just opened. */
    if (!is_locked || stat(draft->path, &named) < 0 || !is_same_file(&named, &draft->status))
        return failure(error, "another run is writing %s", draft->manifest);
    return true;
}

static bool inspect_manifest(ManifestDraft *draft, GError **error)
{
    if (stat(draft->manifest, &draft->manifest_status) < 0 ||
        S_ISREG(draft->manifest_status.st_mode))
        return true;
    return failure(error, "%s is not a regular file; \"manifest\" names the file to write",
                   draft->manifest);
}

ManifestDraft *draft_open(const char *manifest, GError **error)
{
    ManifestDraft *draft = g_atomic_rc_box_new0(ManifestDraft);

    draft->manifest = g_strdup(manifest);
    draft->path = g_strconcat(manifest, ".partial", NULL);
    draft->fd = -1;
    if (!inspect_manifest(draft, error) || !open_locked(draft, error)) {
        draft_unref(draft);
        return NULL;
    }
    if (draft->manifest_status.st_mode)
        fchmod(draft->fd, (draft->manifest_status.st_mode & ACCESSPERMS) | S_IWUSR);
    return draft;
}

ManifestDraft *draft_ref(ManifestDraft *draft)
{
    return g_atomic_rc_box_acquire(draft);
}

static void clear(gpointer data)
{
    ManifestDraft *draft = data;

    if (draft->fd >= 0)
        close(draft->fd);
    g_free(draft->path);
    g_free(draft->manifest);
}

void draft_unref(gpointer draft)
{
    g_atomic_rc_box_release_full(draft, clear);
}

bool draft_is_own_file(const ManifestDraft *draft, const struct stat *file)
{
    return is_same_file(file, &draft->status) || is_same_file(file, &draft->manifest_status);
}

bool draft_has_line(const ManifestDraft *draft, int64_t size, const char *line)
{
    size_t length = strlen(line);
    g_autofree char *found = g_malloc0(length + 1);

    return pread(draft->fd, found, length, size - (int64_t)length) >= 0 && g_str_equal(found, line);
}

bool draft_truncate(ManifestDraft *draft, int64_t size, GError **error)
{
    /* ext4 flushes a file on close if it was ever cut to nothing, so leave a new one alone. */
    return draft->status.st_size == size || ftruncate(draft->fd, size) == 0 ||
           system_failure(error, "cannot write %s", draft->path);
}

bool draft_append(ManifestDraft *draft, const char *line, GError **error)
{
    while (*line) {
        ssize_t written = write(draft->fd, line, strlen(line));

        if (written < 0)
            return system_failure(error, "cannot write %s", draft->path);
        line += written;
    }
    return true;
}

void draft_remove(ManifestDraft *draft)
{
    unlink(draft->path);
}

bool draft_sync(gpointer data, GError **error)
{
    ManifestDraft *draft = data;

    return fdatasync(draft->fd) == 0 || system_failure(error, "cannot write %s", draft->path);
}

bool draft_publish(gpointer data, GError **error)
{
    ManifestDraft *draft = data;

    if (!draft_sync(draft, error))
        return false;
    return rename(draft->path, draft->manifest) == 0 ||
           system_failure(error, "cannot replace %s", draft->manifest);
}
