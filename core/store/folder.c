/* Locks the state folder. */

#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/error.h"

#define CLUSTER_MARK "clustered"

static FolderHold unusable(const char *verb, const char *folder, GError **error)
{
    rota_error_set(error, ROTA_ERROR_FAILED,
                   "cannot %s the state folder %s: %s; name another with --state, or use "
                   "--state none",
                   verb, folder, g_strerror(errno));
    return FOLDER_UNUSABLE;
}

/* The kernel tells no pid for a process of another container. */
static FolderHold taken(int fd, const char *folder, GError **error)
{
    struct flock holder = { .l_type = F_WRLCK };
    bool is_known = fcntl(fd, F_GETLK, &holder) == 0 && holder.l_pid > 0;
    g_autofree char *who =
        is_known ? g_strdup_printf("pid %d", holder.l_pid) : g_strdup("in another container");

    rota_error_set(error, ROTA_ERROR_FAILED,
                   "another rota (%s) is already running on the state folder %s; stop it, or name "
                   "another folder with --state",
                   who, folder);
    return FOLDER_TAKEN;
}

/* Unlike flock(), this kind of lock never passes to a child, not even between fork and exec. */
static FolderHold lock_file(int fd, const char *folder, GError **error)
{
    if (fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0)
        return FOLDER_HELD;
    if (errno == EAGAIN || errno == EACCES)
        return taken(fd, folder, error);
    return unusable("lock", folder, error);
}

static bool is_file_at(int fd, const char *path)
{
    struct stat held;
    struct stat named;

    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

FolderHold folder_hold(const char *folder, int *lock, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "lock", NULL);

    /* The lock is lost when a plugin so much as reads the file, so it is taken again. */
    if (*lock >= 0 && is_file_at(*lock, path))
        return lock_file(*lock, folder, error);
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return unusable("make", folder, error);

    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return unusable("write to", folder, error);

    FolderHold hold = lock_file(fd, folder, error);
    int unwanted = hold == FOLDER_HELD ? *lock : fd;
    if (unwanted >= 0)
        close(unwanted);
    if (hold == FOLDER_HELD)
        *lock = fd;
    return hold;
}

uint64_t folder_home(const char *folder, uint64_t boot)
{
    struct stat status;

    if (stat(folder, &status) != 0)
        return 0;
    return rota_digest_number(rota_digest_number(boot, status.st_dev), status.st_ino);
}

void folder_mark_clustered(const char *folder, bool is_clustered)
{
    g_autofree char *path = g_build_filename(folder, CLUSTER_MARK, NULL);

    if (is_clustered)
        g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
    else
        unlink(path);
}

bool folder_is_clustered(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, CLUSTER_MARK, NULL);

    return g_file_test(path, G_FILE_TEST_EXISTS);
}
