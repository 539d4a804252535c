/* Prepares a command, naming the true cause when it cannot run. */

#include "lib/plugin/command.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/thread.h"
#include "lib/plugin/input.h"

/* Whether a NAME=value pair is about `name`, which ends at its own "=" if it has one. */
static bool is_about(const char *pair, const char *name)
{
    if (*pair != *name)
        return false;

    size_t length = strcspn(name, "=");
    return strncmp(pair, name, length) == 0 && pair[length] == '=';
}

static bool any_is_about(char *const *pairs, const char *name)
{
    while (*pairs && !is_about(*pairs, name))
        pairs++;
    return *pairs != NULL;
}

/* A daemon that another rota started has that run's facts, which would pass for this run's. */
static bool is_withheld(const char *pair)
{
    for (size_t i = 0; i < ROTA_FACT_COUNT; i++) {
        if (is_about(pair, rota_fact_names[i].variable))
            return true;
    }
    return is_about(pair, "NOTIFY_SOCKET") || g_str_has_prefix(pair, "WATCHDOG_");
}

char **rota_command_environment(char *const *base, char *const *additions)
{
    GPtrArray *pairs = g_ptr_array_sized_new(64);

    for (; base && *base; base++) {
        if (!is_withheld(*base) && !any_is_about(additions, *base))
            g_ptr_array_add(pairs, *base);
    }
    for (; *additions; additions++) {
        if (!any_is_about(additions + 1, *additions))
            g_ptr_array_add(pairs, *additions);
    }
    g_ptr_array_add(pairs, NULL);
    return (char **)g_ptr_array_free(pairs, FALSE);
}

/* 0 if it is a folder or a program, as wanted, that we may use; otherwise an errno value. */
static int obstacle(const char *path, bool wants_folder)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode) != wants_folder)
        return wants_folder ? ENOTDIR : EISDIR;
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

static char *below(const char *dir, const char *path)
{
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(dir, path, NULL);
}

static char *refuse(const char *program, int failure, GError **error)
{
    const char *hint = failure == EACCES ? "; is it executable (chmod +x)?" : "";

    rota_error_set(error, ROTA_ERROR_FAILED, "cannot run %s: %s%s", program, g_strerror(failure),
                   hint);
    return NULL;
}

static char *search(const char *name, const char *path, const char *dir, GError **error)
{
    g_auto(GStrv) folders = g_strsplit(path, ":", -1);
    g_autofree char *forbidden = NULL;

    for (char **folder = folders; *folder; folder++) {
        g_autofree char *absolute = below(dir, *folder);
        g_autofree char *file = g_build_filename(absolute, name, NULL);
        int failure = obstacle(file, false);

        if (!failure)
            return g_steal_pointer(&file);
        if (failure == EACCES && !forbidden && g_file_test(file, G_FILE_TEST_EXISTS))
            forbidden = g_steal_pointer(&file);
    }
    if (forbidden)
        return refuse(forbidden, EACCES, error);
    rota_error_set(error, ROTA_ERROR_NOT_FOUND,
                   "cannot run \"%s\": there is no such program in PATH (%s)", name, path);
    return NULL;
}

char *rota_command_find(const char *name, char **environment, const char *dir, GError **error)
{
    const char *path = g_environ_getenv(environment, "PATH");
    int failure = obstacle(dir, true);

    if (failure) {
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot enter the folder %s: %s", dir,
                       g_strerror(failure));
        return NULL;
    }
    if (!strchr(name, '/'))
        return search(name, path ? path : ROTA_DEFAULT_PATH, dir, error);

    g_autofree char *file =
        below(dir, g_str_has_prefix(name, "./") && name[2] != '/' ? name + 2 : name);
    failure = obstacle(file, false);
    return failure ? refuse(file, failure, error) : g_steal_pointer(&file);
}

bool rota_command_explain(const char *program, int failure, GError **error)
{
    const char *cause = rota_start_strerror(failure);

    if (failure == ENOENT)
        cause = "its interpreter is missing; look at its #! line, and for Windows line endings";
    else if (failure == ENOEXEC)
        cause = "it is no program for this machine; a script needs a first line such as #!/bin/sh";
    return rota_throw(error, ROTA_ERROR_FAILED, "cannot run %s: %s", program, cause);
}
