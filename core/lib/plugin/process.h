/* One child process, which leads a session and a process group of its own, and its descriptors. */

#pragma once

#include <unistd.h>

#include "lib/plugin/message.h"
#include "lib/plugin/usage.h"

/* How often to poll what no descriptor announces: a sweep, or a process that has no pidfd,
 * as under valgrind. */
#define ROTA_PROCESS_POLL (25 * ROTA_MILLISECOND)

enum { ROTA_LAUNCH_FDS = 5 };

typedef struct {
    const char *program; /* a path: it is not looked up */
    char *const *argv;
    char *const *environment;
    const char *dir;          /* NULL for ours */
    int fds[ROTA_LAUNCH_FDS]; /* what its first descriptors are copies of; -1 for /dev/null */
    int fd_count;             /* all that come later are closed */
    int cgroup_fd;            /* the folder of the cgroup to start in; 0 for ours */
} RotaLaunch;

typedef struct {
    pid_t pid;
    int pidfd;       /* readable once it has exited; -1 if it is reaped, or none could be had */
    int status;      /* as waitpid(2) gives it; -1 until it is reaped */
    RotaUsage usage; /* once it is reaped: its own, with that of the children that it has reaped */
} RotaProcess;

/* Returns 0, or an errno value. */
int rota_process_start(RotaProcess *process, const RotaLaunch *launch);

/* The part of that which is in cgroup-spawn.c. */
int process_spawn_in_cgroup(pid_t *pid, const RotaLaunch *launch);

/* Whether it has exited. With `block`, it waits for that. */
bool rota_process_reap(RotaProcess *process, bool block);

/* Signals what is left of its group, before or after it is reaped. False if nothing is. */
bool rota_process_signal(const RotaProcess *process, int signal);

/* "exited with status 3" or "was killed by SIGSEGV (Segmentation fault)". The caller frees it. */
char *rota_process_describe_end(int status);

/* What /proc says of any process. */
typedef struct {
    bool is_alive; /* as opposed to a zombie, which stays for ever if nobody reaps it */
    pid_t parent, group, session;
    RotaUptime started; /* with the pid, it names one process for good */
} RotaProcessStat;

/* On failure errno says why. */
bool rota_process_stat(pid_t pid, RotaProcessStat *stat);

/* For g_auto(): closed at the end of its scope, unless it is -1. */
typedef int Descriptor;

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)

static inline void descriptor_close(int *fd)
{
    if (*fd >= 0)
        close(g_steal_fd(fd));
}

/* A sealed file in memory that holds a copy of the bytes, to be read from its start; or -1. The
 * caller owns it. `name` is only what /proc shows. */
int rota_descriptor_of_bytes(const char *name, const void *bytes, size_t size, GError **error);

/* Only our end is made not to block: programs do not expect that of their output. On failure errno
 * says why. */
bool rota_pipe_open(int *ours, int *theirs);

/* Sends one piece of a pipe's bytes as ROTA_MESSAGE_OUTPUT, unless `send` is NULL, and returns its
 * size. A pipe that has ended is closed. In these three the descriptor may be -1. */
size_t rota_pipe_read(int *fd, int stream, RotaMessageFunc send, gpointer data);

/* The same for all that it holds at this moment, which is as many bytes as the second says. */
void rota_pipe_drain(int *fd, int stream, RotaMessageFunc send, gpointer data);
size_t pipe_held(int fd);
