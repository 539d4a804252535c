/* How `rota run` comes to be two processes: the supervisor, and the daemon that is its child. */

#pragma once

#include "daemon/daemon.h"
#include "supervisor/protocol.h"

/* What a daemon gets from its supervisor. It lasts as long as the process. */
typedef struct {
    int socket_fd;
    int notify_fd; /* -1 without systemd */
    SharedPage *page;
} Supervision;

/* In a process that a supervisor has started, this takes what it was given. Any other becomes the
 * supervisor, and returns only if it cannot. */
bool supervision_enter(Supervision *supervision, const DaemonOptions *options, GError **error);

/* This process's argv, with the path that it was started by in front. So it names what
 * is installed there now. The caller frees it. */
GStrv supervision_command(char **words);

/* Fails unless a daemon of this build can work under a supervisor of that version. */
bool supervision_check_version(int64_t version, GError **error);
