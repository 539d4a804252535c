/* The system calls by which rota deals with another process. */

#include "lib/plugin/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/base/error.h"

/* One of the child's first descriptors may be the source of a later one. So each source first goes
 * to a place above them all, where nothing can overwrite it. Returns 0 or an errno value. */
static int arrange_descriptors(posix_spawn_file_actions_t *actions, const RotaLaunch *launch)
{
    int spare = launch->fd_count;
    int sources[ROTA_LAUNCH_FDS];
    int failure = 0;

    for (int i = 0; i < launch->fd_count; i++)
        spare = MAX(spare, launch->fds[i] + 1);
    for (int i = 0; !failure && i < launch->fd_count; i++) {
        sources[i] = launch->fds[i];
        if (sources[i] >= 0 && sources[i] < i) {
            failure = posix_spawn_file_actions_adddup2(actions, sources[i], spare);
            sources[i] = spare++;
        }
    }
    for (int i = 0; !failure && i < launch->fd_count; i++)
        failure = sources[i] < 0
                      ? posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0)
                      : posix_spawn_file_actions_adddup2(actions, sources[i], i);
    if (!failure)
        failure = posix_spawn_file_actions_addclosefrom_np(actions, launch->fd_count);

    /* Here that stands for a number at or above the process's limit. */
    return failure == EBADF ? EMFILE : failure;
}

static void arrange_signals(posix_spawnattr_t *attributes)
{
    sigset_t all, none;

    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
}

static int spawn(pid_t *pid, const RotaLaunch *launch)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;

    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    arrange_signals(&attributes);

    int failure = arrange_descriptors(&actions, launch);
    if (!failure && launch->dir)
        failure = posix_spawn_file_actions_addchdir_np(&actions, launch->dir);
    if (!failure)
        failure = posix_spawn(pid, launch->program, &actions, &attributes, launch->argv,
                              launch->environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

int rota_process_start(RotaProcess *process, const RotaLaunch *launch)
{
    int failure = launch->cgroup_fd ? process_spawn_in_cgroup(&process->pid, launch)
                                    : spawn(&process->pid, launch);

    process->pidfd = failure ? -1 : (int)syscall(SYS_pidfd_open, process->pid, 0);
    process->status = -1;
    return failure;
}

bool rota_process_reap(RotaProcess *process, bool block)
{
    /* If a plugin's waitpid(-1) has taken the true status, this one stands, and is a failure. */
    int status = W_EXITCODE(255, 0);
    struct rusage counts = { 0 };

    if (process->status != -1)
        return true;
    if (TEMP_FAILURE_RETRY(wait4(process->pid, &status, block ? 0 : WNOHANG, &counts)) == 0)
        return false;
    process->status = status;
    process->usage = usage_of(&counts);
    descriptor_close(&process->pidfd);
    return true;
}

bool rota_process_signal(const RotaProcess *process, int signal)
{
    /* The kernel gives a group's number to a new process only when the group is empty. */
    if (process->status != -1 && getpgid(process->pid) >= 0)
        return false;
    return kill(-process->pid, signal) == 0 || errno != ESRCH;
}

char *rota_process_describe_end(int status)
{
    if (WIFEXITED(status))
        return g_strdup_printf("exited with status %d", WEXITSTATUS(status));

    const char *name = sigabbrev_np(WTERMSIG(status));
    if (!name)
        return g_strdup_printf("was killed by signal %d", WTERMSIG(status));
    return g_strdup_printf("was killed by SIG%s (%s)", name, sigdescr_np(WTERMSIG(status)));
}

bool rota_process_stat(pid_t pid, RotaProcessStat *stat)
{
    /* They are counted from the end of the name, which may hold ")". */
    enum { STATE, PARENT, GROUP, SESSION, THREADS = 17, STARTED = 19 };
    char path[32], text[1024] = "";
    int64_t fields[STARTED + 1];

    g_snprintf(path, sizeof path, "/proc/%d/stat", pid);
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof text - 1) <= 0 || !strrchr(text, ')'))
        return false;

    char *state = strrchr(text, ')') + 2, *at = state + 1;
    for (int i = PARENT; i <= STARTED; i++)
        fields[i] = g_ascii_strtoll(at, &at, 10);
    *stat = (RotaProcessStat){
        /* A process whose first thread has exited reads as a zombie while the others go on. */
        .is_alive = !strchr("ZX", *state) || fields[THREADS] > 1,
        .parent = (pid_t)fields[PARENT],
        .group = (pid_t)fields[GROUP],
        .session = (pid_t)fields[SESSION],
        .started = fields[STARTED] * (ROTA_SECOND / sysconf(_SC_CLK_TCK)),
    };
    return true;
}

/* Bytes go to a process in a sealed file, and come from it in a pipe. */

static bool fill(int fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(fd, bytes + done, size - done, (off_t)done);

        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) == 0;
}

int rota_descriptor_of_bytes(const char *name, const void *bytes, size_t size, GError **error)
{
    g_autofree char *short_name = g_strndup(name, 200);
    g_auto(Descriptor) fd = memfd_create(short_name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (fd >= 0 && fill(fd, bytes, size))
        return g_steal_fd(&fd);
    rota_error_set(error, ROTA_ERROR_FAILED, "cannot hold %s in memory: %s", name,
                   g_strerror(errno));
    return -1;
}

bool rota_pipe_open(int *ours, int *theirs)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *ours = ends[0];
    *theirs = ends[1];
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

size_t rota_pipe_read(int *fd, int stream, RotaMessageFunc send, gpointer data)
{
    char bytes[ROTA_LARGEST_OUTPUT];
    ssize_t size = *fd < 0 ? 0 : read(*fd, bytes, sizeof bytes);

    if (size == 0 || (size < 0 && errno != EAGAIN))
        descriptor_close(fd);
    if (size > 0 && send)
        send(data, &(RotaMessage){ ROTA_MESSAGE_OUTPUT, .stream = stream, .bytes = bytes,
                                   .size = (size_t)size });
    return (size_t)MAX(size, 0);
}

size_t pipe_held(int fd)
{
    int held;

    return fd >= 0 && ioctl(fd, FIONREAD, &held) == 0 ? (size_t)held : 0;
}

/* The last read finds the pipe's end, if that is all that is left. */
void rota_pipe_drain(int *fd, int stream, RotaMessageFunc send, gpointer data)
{
    size_t held = pipe_held(*fd);

    for (size_t size; (size = rota_pipe_read(fd, stream, send, data)) && held;)
        held -= MIN(held, size);
}
