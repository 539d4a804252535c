/* Locks the state folder.
 *
 * Two bytes of its lock file are locked. The first keeps other daemons out, by a lock of the open
 * file description, which a plugin does not undo by reading the file. Such a lock tells nobody who
 * has it, so the second has a POSIX lock, which does. The supervisor has one on a third byte. */

#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/digest.h"
#include "lib/base/error.h"
#include "lib/plugin/process.h"
#include "supervisor/protocol.h"

#define CLUSTER_FILE "clustered"
#define LOCK_OF(byte) (&(struct flock){ .l_type = F_WRLCK, .l_start = (byte), .l_len = 1 })

enum { EXCLUSION_BYTE, PID_BYTE };
enum { TAKE_TRIES = 50, TAKE_PAUSE_MICROSECONDS = 20000 };

struct Folder {
    char *path, *lock_path;
    GMutex mutex;
    void *mapping; /* has the first lock; NULL if the folder is not held */
    int fd;        /* has the second */
    GError *taken;
    bool is_supervised;
};

Folder *folder_new(const char *path)
{
    Folder *folder = g_new0(Folder, 1);

    folder->path = g_strdup(path);
    folder->lock_path = g_build_filename(path, "lock", NULL);
    folder->fd = -1;
    g_mutex_init(&folder->mutex);
    return folder;
}

static void unlock(Folder *folder)
{
    if (folder->mapping)
        munmap(g_steal_pointer(&folder->mapping), 1);
    if (folder->fd >= 0)
        close(folder->fd);
    folder->fd = -1;
}

void folder_free(Folder *folder)
{
    unlock(folder);
    g_mutex_clear(&folder->mutex);
    g_clear_error(&folder->taken);
    g_free(folder->lock_path);
    g_free(folder->path);
    g_free(folder);
}

const char *folder_path(const Folder *folder)
{
    return folder->path;
}

static FolderHold unusable(const Folder *folder, const char *verb, GError **error)
{
    rota_error_set(error, ROTA_ERROR_FAILED,
                   "cannot %s the state folder %s: %s; name another with --state, or use "
                   "--state none",
                   verb, folder->path, g_strerror(errno));
    return FOLDER_UNUSABLE;
}

/* -1 if nobody has that byte. The kernel gives 0 for a process of another container. */
static pid_t find_holder(int fd, int byte)
{
    struct flock *lock = LOCK_OF(byte);

    return fcntl(fd, F_GETLK, lock) == 0 && lock->l_type != F_UNLCK ? lock->l_pid : -1;
}

/* -1 if there is none but this daemon's own. */
static pid_t find_other_supervisor(const Folder *folder)
{
    pid_t supervisor = find_holder(folder->fd, SUPERVISOR_LOCK_BYTE);

    return supervisor == getppid() ? -1 : supervisor;
}

/* It names the supervisor, since that is the process to signal. */
static FolderHold fail_as_taken(Folder *folder)
{
    pid_t supervisor = find_other_supervisor(folder);
    pid_t holder = supervisor >= 0 ? supervisor : find_holder(folder->fd, PID_BYTE);

    folder->is_supervised = supervisor >= 0;

    g_autofree char *who = holder < 0   ? g_strdup("")
                           : holder > 0 ? g_strdup_printf(" (pid %d)", holder)
                                        : g_strdup(" (in another container)");
    rota_error_set(&folder->taken, ROTA_ERROR_FAILED,
                   "another rota%s is already running on the state folder %s; stop it, or name "
                   "another folder with --state",
                   who, folder->path);
    return FOLDER_TAKEN;
}

/* A descriptor would hand the lock on to any child that a plugin forks, which may outlive the
 * daemon. A mapping keeps the open file description just as well, and can be withheld from it. */
static FolderHold exclude_others(Folder *folder, GError **error)
{
    if (find_other_supervisor(folder) >= 0)
        return fail_as_taken(folder);
    if (fcntl(folder->fd, F_OFD_SETLK, LOCK_OF(EXCLUSION_BYTE)) != 0)
        return errno == EAGAIN || errno == EACCES ? fail_as_taken(folder)
                                                  : unusable(folder, "lock", error);

    void *mapping = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, folder->fd, 0);
    if (mapping == MAP_FAILED)
        return unusable(folder, "lock", error);
    madvise(mapping, 1, MADV_DONTFORK);
    folder->mapping = mapping;
    close(folder->fd);
    folder->fd = open(folder->lock_path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    return folder->fd >= 0 ? FOLDER_HELD : unusable(folder, "lock", error);
}

static FolderHold lock_anew(Folder *folder, GError **error)
{
    unlock(folder);
    if (g_mkdir_with_parents(folder->path, 0700) != 0)
        return unusable(folder, "make", error);
    folder->fd = open(folder->lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (folder->fd < 0)
        return unusable(folder, "write to", error);

    FolderHold hold = exclude_others(folder, error);
    if (hold != FOLDER_HELD)
        unlock(folder);
    return hold;
}

/* A lock that cannot be examined, for want of rights, is not given up. */
static bool is_still_locked(const Folder *folder)
{
    struct stat held;
    struct stat named;

    if (folder->fd < 0 || fstat(folder->fd, &held) != 0)
        return false;
    if (stat(folder->lock_path, &named) != 0)
        return errno != ENOENT && errno != ENOTDIR;
    return held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

FolderHold folder_hold(Folder *folder, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&folder->mutex);
    FolderHold hold = folder->taken             ? FOLDER_TAKEN
                      : is_still_locked(folder) ? FOLDER_HELD
                                                : lock_anew(folder, error);

    if (hold == FOLDER_HELD)
        fcntl(folder->fd, F_SETLK, LOCK_OF(PID_BYTE)); /* again, in case a plugin has undone it */
    if (hold == FOLDER_TAKEN)
        g_propagate_error(error, g_error_copy(folder->taken));
    return hold;
}

/* A daemon outlives its supervisor by a moment, and a child that a dead daemon was spawning shares
 * its mappings until it has been executed. */
FolderHold folder_take(Folder *folder, GError **error)
{
    for (int i = 0; i < TAKE_TRIES; i++) {
        if (folder_hold(folder, NULL) != FOLDER_TAKEN || folder->is_supervised)
            break;
        g_clear_error(&folder->taken);
        g_usleep(TAKE_PAUSE_MICROSECONDS);
    }
    return folder_hold(folder, error);
}

int folder_open_lock(const char *path)
{
    g_autofree char *file = g_build_filename(path, "lock", NULL);

    return open(file, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
}

bool folder_is_supervised(const char *path)
{
    g_auto(Descriptor) fd = folder_open_lock(path);

    return fd >= 0 && find_holder(fd, SUPERVISOR_LOCK_BYTE) >= 0;
}

static uint64_t home_of(const struct stat *file, uint64_t boot)
{
    return rota_digest_number(rota_digest_number(boot, file->st_dev), file->st_ino);
}

uint64_t folder_home(const char *path, uint64_t boot)
{
    struct stat status;

    return stat(path, &status) == 0 ? home_of(&status, boot) : 0;
}

uint64_t folder_lock_home(Folder *folder, uint64_t boot)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&folder->mutex);
    struct stat status;

    return folder->fd >= 0 && fstat(folder->fd, &status) == 0 ? home_of(&status, boot) : 0;
}

void folder_set_clustered(const Folder *folder, bool is_clustered)
{
    g_autofree char *path = g_build_filename(folder->path, CLUSTER_FILE, NULL);

    if (!is_clustered)
        unlink(path);
    else if (!folder_is_clustered(folder->path))
        g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

bool folder_is_clustered(const char *path)
{
    g_autofree char *file = g_build_filename(path, CLUSTER_FILE, NULL);

    return g_file_test(file, G_FILE_TEST_EXISTS);
}
