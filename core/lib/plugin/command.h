/* What a command needs before it can start, whether rota or rota-exec starts it. */

#pragma once

#include <rota/rota.h>

/* rota-exec reads a GVariant of this type from its descriptor ROTA_EXEC_REQUEST_FD: the user, the
 * folder, $ROTA_REPORT, the niceness, argv, and the NAME=value pairs to add. An empty user or
 * folder is none. If it cannot become the command, it writes why to ROTA_EXEC_FAILURE_FD. */
#define ROTA_EXEC_REQUEST "(ayayayiaayaay)"
enum { ROTA_EXEC_REQUEST_FD = 3, ROTA_EXEC_FAILURE_FD };

/* For a command with no PATH of its own. */
#define ROTA_DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* `additions` laid over `base`, from which rota's variables and systemd's are dropped. The caller
 * frees the array alone: its strings are those of the arguments. */
char **rota_command_environment(char *const *base, char *const *additions);

/* The file that `name` means to a process in `dir` with that environment. The caller frees it. */
char *rota_command_find(const char *name, char **environment, const char *dir, GError **error);

/* Sets the error for an exec of `program`, which exists, that failed with this errno. False. */
bool rota_command_explain(const char *program, int failure, GError **error);
