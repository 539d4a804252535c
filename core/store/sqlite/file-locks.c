/* Stands in for two of SQLite's system calls, to change the kind of lock that it takes. */

#include "store/sqlite/file-locks.h"

#include <fcntl.h>
#include <glib.h>
#include <sqlite3.h>
#include <stdlib.h>

/* These are global because SQLite's table of system calls is. */
static GMutex mutex;
static GHashTable *protected_paths; /* with links resolved, as SQLite has them */
static GHashTable *protected_fds;   /* a closed one stays until SQLite gets its number again */

static int open_file(const char *path, int flags, int mode)
{
    int fd = open(path, flags, mode);

    if (fd < 0)
        return fd;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    if (g_hash_table_contains(protected_paths, path))
        g_hash_table_add(protected_fds, GINT_TO_POINTER(fd));
    else
        g_hash_table_remove(protected_fds, GINT_TO_POINTER(fd));
    return fd;
}

static gboolean is_protected(int fd)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

    return g_hash_table_contains(protected_fds, GINT_TO_POINTER(fd));
}

static int control_file(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);

    if ((command != F_SETLK && command != F_GETLK) || !is_protected(fd))
        return fcntl(fd, command, argument);

    struct flock *lock = argument;
    lock->l_pid = 0; /* the kernel insists */
    return fcntl(fd, command == F_SETLK ? F_OFD_SETLK : F_OFD_GETLK, lock);
}

static void replace_system_calls(void)
{
    sqlite3_vfs *system = sqlite3_vfs_find("unix");

    protected_paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    protected_fds = g_hash_table_new(NULL, NULL);
    system->xSetSystemCall(system, "open", (sqlite3_syscall_ptr)open_file);
    system->xSetSystemCall(system, "fcntl", (sqlite3_syscall_ptr)control_file);
}

void file_locks_protect(const char *path)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    char *resolved = realpath(path, NULL);

    if (!resolved)
        return;
    if (!protected_paths)
        replace_system_calls();
    g_hash_table_add(protected_paths, g_strconcat(resolved, "-shm", NULL));
    g_hash_table_add(protected_paths, resolved);
}
