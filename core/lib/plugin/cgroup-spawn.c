/* Starts a process inside a cgroup, which posix_spawn can do only from glibc 2.39. It forks, so it
 * is for the supervisor, which is small. */

#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/plugin/process.h"

/* Between the fork and the exec, where nothing may allocate or take a lock. On failure errno says
 * why. */

static bool enter_cgroup(int cgroup)
{
    g_auto(Descriptor) fd = openat(cgroup, "cgroup.procs", O_WRONLY);

    return fd >= 0 && write(fd, "0", 1) == 1;
}

/* Each source first goes above the places that are to be filled, where nothing can overwrite it.
 * `*failure_fd` ends up just after them. */
static bool arrange_descriptors(const RotaLaunch *launch, int *failure_fd)
{
    int count = launch->fd_count;
    int sources[ROTA_LAUNCH_FDS + 1];

    for (int i = 0; i <= count; i++) {
        int fd = i < count ? launch->fds[i] : *failure_fd;

        sources[i] = fcntl(fd < 0 ? open("/dev/null", O_RDWR) : fd, F_DUPFD, count + 1);
        if (sources[i] < 0)
            return false;
    }
    *failure_fd = sources[count];
    for (int i = 0; i <= count; i++) {
        if (dup3(sources[i], i, i == count ? O_CLOEXEC : 0) < 0)
            return false;
    }
    *failure_fd = count;
    closefrom(count + 1);
    return true;
}

static void reset_signals(void)
{
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

G_GNUC_NORETURN static void execute(const RotaLaunch *launch, bool is_inside, int failure_fd)
{
    setsid();
    reset_signals();
    if ((is_inside || enter_cgroup(launch->cgroup_fd)) &&
        arrange_descriptors(launch, &failure_fd) && (!launch->dir || chdir(launch->dir) == 0))
        execve(launch->program, launch->argv, launch->environment);

    int failure = errno;
    _exit(write(failure_fd, &failure, sizeof failure) > 0 ? 1 : 127);
}

/* In the parent */

/* Moving a process takes milliseconds, which being born there saves. But that needs Linux 5.7, and
 * a container's filter of system calls may forbid it. */
static pid_t fork_and_execute(const RotaLaunch *launch, int failure_fd)
{
    struct clone_args arguments = { .flags = CLONE_INTO_CGROUP,
                                    .exit_signal = SIGCHLD,
                                    .cgroup = (unsigned)launch->cgroup_fd };
    pid_t pid = (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
    bool is_inside = pid >= 0 || (errno != ENOSYS && errno != E2BIG && errno != EPERM);

    if (!is_inside)
        pid = fork();
    if (pid == 0)
        execute(launch, is_inside, failure_fd);
    return pid;
}

/* A successful exec closes the pipe with nothing in it. */
int process_spawn_in_cgroup(pid_t *pid, const RotaLaunch *launch)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    *pid = fork_and_execute(launch, ends[1]);

    int failure = *pid < 0 ? errno : 0;
    close(ends[1]);
    if (TEMP_FAILURE_RETRY(read(ends[0], &failure, sizeof failure)) > 0)
        TEMP_FAILURE_RETRY(waitpid(*pid, NULL, 0));
    close(ends[0]);
    return failure;
}
