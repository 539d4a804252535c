/* Executes the supervisor, or reads what that has put in the environment. */

#include "daemon/supervision.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "lib/base/error.h"
#include "lib/base/paths.h"
#include "lib/plugin/process.h"

GStrv supervision_command(char **words)
{
    const char *given = (const char *)getauxval(AT_EXECFN); /* NOLINT(*-int-to-ptr) */
    char *program = g_find_program_in_path(given);
    GStrv command = g_strdupv(words);

    g_free(command[0]);
    command[0] = program ? program : g_strdup(given);
    return command;
}

static bool become_supervisor(const DaemonOptions *options, GError **error)
{
    g_autofree char *program = rota_path_of_helper(SUPERVISOR_PROGRAM);
    g_auto(GStrv) command = supervision_command(options->words);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    char **word = command;

    g_strv_builder_add(words, program);
    while (*word && !g_str_equal(*word, "--"))
        g_strv_builder_add(words, *word++);
    g_strv_builder_addv(words, (const char **)options->found);
    g_strv_builder_addv(words, (const char **)word);

    g_auto(GStrv) argv = g_strv_builder_end(words);
    execv(program, argv);
    return rota_throw(error, ROTA_ERROR_FAILED, "cannot start %s: %s", program, g_strerror(errno));
}

bool supervision_check_version(int64_t version, GError **error)
{
    return version == PROTOCOL_VERSION ||
           rota_throw(error, ROTA_ERROR_FAILED,
                      "the installed rota speaks protocol %d, and the running supervisor "
                      "protocol %" G_GINT64_FORMAT "; stop rota and start it again",
                      PROTOCOL_VERSION, version);
}

static int take_descriptor(char **text)
{
    int fd = (int)g_ascii_strtoll(*text, text, 10);

    return fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 ? fd : -1;
}

bool supervision_enter(Supervision *supervision, const DaemonOptions *options, GError **error)
{
    g_autofree char *value = g_strdup(g_getenv(SUPERVISOR_VARIABLE));
    char *rest;

    if (!value)
        return become_supervisor(options, error);
    g_unsetenv(SUPERVISOR_VARIABLE);
    if (!supervision_check_version(g_ascii_strtoll(value, &rest, 10), error))
        return false;
    supervision->socket_fd = take_descriptor(&rest);

    g_auto(Descriptor) page_fd = take_descriptor(&rest);
    supervision->notify_fd = take_descriptor(&rest);
    supervision->page =
        mmap(NULL, sizeof(SharedPage), PROT_READ | PROT_WRITE, MAP_SHARED, page_fd, 0);
    return supervision->page != MAP_FAILED ||
           rota_throw(error, ROTA_ERROR_FAILED, "cannot share memory with the supervisor: %s",
                      g_strerror(errno));
}
