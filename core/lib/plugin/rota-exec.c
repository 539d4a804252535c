/* rota-exec: becomes a command, with the user and the niceness that posix_spawn cannot give it. */

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/plugin/command.h"
#include "lib/plugin/report.h"

typedef struct {
    const char *user, *dir, *report;
    int nice;
    char **argv, **additions;
} ExecRequest;

static bool change_niceness(int change, GError **error)
{
    errno = 0;
    if (nice(change) != -1 || errno == 0)
        return true;
    return rota_throw(error, ROTA_ERROR_FAILED, "cannot change the niceness by %d: %s%s", change,
                      g_strerror(errno), change < 0 ? "; only root may lower it" : "");
}

static const struct passwd *find_user(const char *name, GError **error)
{
    guint64 id;
    bool is_number = g_ascii_string_to_unsigned(name, 10, 0, G_MAXUINT32 - 1, &id, NULL);

    errno = 0;
    const struct passwd *user = getpwnam(name);
    if (!user && is_number)
        user = getpwuid((uid_t)id);

    /* Any other errno value is some library's way of saying that there is no such user. */
    if (!user && (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == EIO))
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot look up the user \"%s\": %s", name,
                       g_strerror(errno));
    else if (!user)
        rota_error_set(error, ROTA_ERROR_NOT_FOUND, "there is no user \"%s\"", name);
    return user;
}

static bool become(const struct passwd *user, GError **error)
{
    if (geteuid() != 0 && geteuid() == user->pw_uid)
        return true;
    if (initgroups(user->pw_name, user->pw_gid) == 0 && setgid(user->pw_gid) == 0 &&
        setuid(user->pw_uid) == 0)
        return true;
    return rota_throw(error, ROTA_ERROR_FAILED, "cannot become the user \"%s\": %s%s",
                      user->pw_name, g_strerror(errno),
                      geteuid() != 0 ? "; rota must run as root for that" : "");
}

static GStrv clean_environment(const struct passwd *user)
{
    GStrv pairs = g_environ_setenv(NULL, "HOME", user->pw_dir, TRUE);

    pairs = g_environ_setenv(pairs, "USER", user->pw_name, TRUE);
    pairs = g_environ_setenv(pairs, "LOGNAME", user->pw_name, TRUE);
    pairs = g_environ_setenv(pairs, "SHELL", "/bin/sh", TRUE);
    return g_environ_setenv(pairs, "PATH", ROTA_DEFAULT_PATH, TRUE);
}

/* Like all that follows, it returns only if it has failed. */
static void execute(const ExecRequest *request, char **base, const char *dir, GError **error)
{
    g_autofree char **environment = rota_command_environment(base, request->additions);
    g_autofree char *program = rota_command_find(request->argv[0], environment, dir, error);

    if (!program)
        return;
    if (chdir(dir) == 0)
        execve(program, request->argv, environment);
    rota_command_explain(program, errno, error);
}

static void execute_as_user(const ExecRequest *request, GError **error)
{
    const struct passwd *user = find_user(request->user, error);

    if (user && geteuid() == 0 && !rota_report_give(request->report, user->pw_uid))
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot give $ROTA_REPORT to the user \"%s\": %s",
                       user->pw_name, g_strerror(errno));
    if (*error || !become(user, error))
        return;

    /* System accounts such as "nobody" have a home that does not exist. */
    const char *home = g_file_test(user->pw_dir, G_FILE_TEST_IS_DIR) ? user->pw_dir : "/";
    g_auto(GStrv) base = clean_environment(user);
    execute(request, base, *request->dir ? request->dir : home, error);
}

static void execute_request(GBytes *bytes, GError **error)
{
    g_autoptr(GVariant) fields = g_variant_ref_sink(
        g_variant_new_from_bytes(G_VARIANT_TYPE(ROTA_EXEC_REQUEST), bytes, FALSE));
    ExecRequest request;

    g_variant_get(fields, "(^&ay^&ay^&ayi^a&ay^a&ay)", &request.user, &request.dir, &request.report,
                  &request.nice, &request.argv, &request.additions);
    if (change_niceness(request.nice, error)) {
        if (*request.user)
            execute_as_user(&request, error);
        else
            execute(&request, environ, request.dir, error);
    }
    g_free(request.argv);
    g_free(request.additions);
}

int main(void)
{
    g_autoptr(GMappedFile) request = g_mapped_file_new_from_fd(ROTA_EXEC_REQUEST_FD, FALSE, NULL);

    if (!request || fcntl(ROTA_EXEC_FAILURE_FD, F_SETFD, FD_CLOEXEC) != 0) {
        fputs("rota-exec: only rota starts this program\n", stderr);
        return 2;
    }
    close(ROTA_EXEC_REQUEST_FD);

    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(request);
    g_autoptr(GError) error = NULL;
    execute_request(bytes, &error);
    if (error)
        dprintf(ROTA_EXEC_FAILURE_FD, "%.*s", PIPE_BUF - 1, error->message);
    return 127;
}
