/* Fetches the files of `env-file` from the disk. */

#include "config/env-file.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/config.h"
#include "lib/base/error.h"

enum { LARGEST_FILE = 1 << 20 };

static bool is_missing(const char *path)
{
    struct stat status;

    return stat(path, &status) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Not by glob(), which would find wildcards in the name of the YAML file's folder too. */
static bool add_matches(GPtrArray *paths, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *pattern = g_path_get_basename(path);

    if (!strpbrk(pattern, WILDCARDS) || is_missing(folder))
        return true;

    g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        if (fnmatch(pattern, name, FNM_PERIOD) == 0)
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    }
    g_ptr_array_sort(paths, compare_paths);
    return dir != NULL;
}

GPtrArray *env_file_find(const char *item, GError **error)
{
    bool is_optional = *item == '-';
    const char *path = item + is_optional;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    if (!is_missing(path))
        g_ptr_array_add(paths, g_strdup(path));
    else if (!add_matches(paths, path, error))
        return NULL;
    if (paths->len > 0 || is_optional)
        return g_steal_pointer(&paths);
    rota_error_set(error, ROTA_ERROR_NOT_FOUND,
                   "there is no %s; create it, or write - before its path if it is optional", path);
    return NULL;
}

/* Whoever can set a variable such as LD_PRELOAD can run code. A file that is read at each run may
 * come and go, so another user could add it as they could add one that a glob finds. */
static bool check_trust(const char *path, GError **error)
{
    if (geteuid() != 0 || trust_check(path, TRUST_SEARCHED, error))
        return true;
    g_prefix_error(error, "cannot use %s: ", path);
    return false;
}

/* A pipe or a device could hold its reader for ever. */
static bool check_file(const char *path, GError **error)
{
    struct stat status;

    if (stat(path, &status) != 0) {
        int failure = errno;

        g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(failure),
                    "cannot read %s: %s", path, g_strerror(failure));
        return false;
    }
    if (S_ISDIR(status.st_mode))
        return rota_invalid(error, "%s is a folder; name its files, as in folder/*.env", path);
    if (!S_ISREG(status.st_mode))
        return rota_invalid(error, "%s is a pipe, a socket or a device; name a regular file", path);
    if (status.st_size > LARGEST_FILE)
        return rota_invalid(error, "%s is larger than the limit of 1 MiB; shorten it", path);
    return check_trust(path, error);
}

EnvFile *env_file_read(const char *path, GError **error)
{
    g_autofree char *bytes = NULL;
    size_t size;

    if (!check_file(path, error) || !g_file_get_contents(path, &bytes, &size, error))
        return NULL;
    return env_file_parse(path, bytes, size, error);
}
