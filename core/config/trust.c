/* Looks for a world-writable file or folder on the way to a path, through every link. */

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "config/config.h"
#include "lib/base/error.h"

/* As many as the kernel follows. */
enum { MOST_LINKS = 40 };

/* A path's mode if anyone may write to it, and otherwise 0. */
static mode_t mode_if_open(const char *path)
{
    struct stat status;
    struct statvfs mount;

    if (stat(path, &status) != 0 || !(status.st_mode & S_IWOTH))
        return 0;
    return statvfs(path, &mount) == 0 && (mount.f_flag & ST_RDONLY) ? 0 : status.st_mode;
}

static bool refuse(const char *what, const char *path, GError **error)
{
    g_autofree char *resolved = realpath(path, NULL);
    g_autofree char *quoted = g_shell_quote(resolved ? resolved : path);

    return rota_invalid(error, "any user could %s, so rota refuses it as root; run: chmod o-w %s",
                        what, quoted);
}

/* A sticky folder lets only an entry's owner replace it. */
static bool check_folder(const char *folder, GError **error)
{
    mode_t mode = mode_if_open(folder);

    return !S_ISDIR(mode) || (mode & S_ISVTX) ||
           refuse("replace it through a world-writable folder", folder, error);
}

static bool check_path(const char *path, unsigned *links, GError **error);

static bool check_link(const char *path, const char *folder, unsigned *links, GError **error)
{
    g_autofree char *target = g_file_read_link(path, NULL);
    g_autofree char *base = target ? realpath(folder, NULL) : NULL;

    if (!base || ++*links > MOST_LINKS)
        return true;

    g_autofree char *next = g_build_filename(*target == '/' ? "/" : base, target, NULL);
    return check_path(next, links, error);
}

static bool check_path(const char *path, unsigned *links, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);

    return g_str_equal(folder, path) ||
           (check_folder(folder, error) && check_link(path, folder, links, error) &&
            check_path(folder, links, error));
}

/* A sticky folder keeps what is in it safe, but anyone may add to it. */
static bool check_owner(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat status;

    return !mode_if_open(folder) || lstat(path, &status) != 0 || status.st_uid == 0 ||
           rota_invalid(error,
                        "it is not root's, and any user could have added it to %s, so rota refuses "
                        "it as root; move it to a folder that is not world-writable",
                        folder);
}

bool trust_check(const char *path, TrustKind kind, GError **error)
{
    unsigned links = 0;

    if (S_ISREG(mode_if_open(path)))
        return refuse("overwrite this world-writable file", path, error);
    return check_folder(path, error) && check_path(path, &links, error) &&
           (kind == TRUST_NAMED || check_owner(path, error));
}
