/* Prepares the descriptors, the allocator and the signals that the process has inherited. */

#include "daemon/process.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/print.h"

enum {
    /* A command in thread mode holds seven, and more for the moment in which it starts. */
    DESCRIPTORS_A_RUN = 8,
    DESCRIPTORS_SET_ASIDE = 128, /* for the store, plugins and control clients */
};

enum { LARGE_BLOCK = 256 * 1024 };

/* Otherwise the next file to be opened, the database perhaps, would get the log. */
static void fill_standard_descriptors(void)
{
    int fd;

    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

static void reap_orphans(pid_t daemon)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == daemon)
            _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
}

G_GNUC_NORETURN static void act_as_init(pid_t daemon, const sigset_t *all)
{
    for (;;) {
        siginfo_t info;
        int number = sigwaitinfo(all, &info);

        /* The terminal's signals go to the whole group, so the daemon has those already. */
        if (number == SIGCHLD)
            reap_orphans(daemon);
        else if (number > 0 && info.si_code != SI_KERNEL)
            kill(daemon, number);
    }
}

/* The daemon cannot reap orphans itself: waitpid(-1) would take its own children's statuses too. */
static void hand_over_to_child(void)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);

    pid_t daemon = fork();
    if (daemon < 0)
        _exit((int)complain(STATUS_FAILED, "cannot fork: %s", g_strerror(errno)));
    if (daemon > 0)
        act_as_init(daemon, &all);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

void process_prepare(void)
{
    fill_standard_descriptors();

    /* Left to itself, malloc raises this with each large block that is freed, and then keeps the
     * room of checkpoints and outputs for good, in every thread's arena. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);

    /* If it is inherited as ignored, the kernel throws away every child's status. */
    signal(SIGCHLD, SIG_DFL);
    if (getpid() == 1)
        hand_over_to_child();
}

void process_trim_memory(void)
{
    malloc_trim(0);
}

unsigned process_most_runs(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);

    unsigned descriptors = (unsigned)MIN(limit.rlim_cur, G_MAXINT);
    unsigned spare = descriptors - MIN(descriptors / 2, DESCRIPTORS_SET_ASIDE);
    return MAX(spare / DESCRIPTORS_A_RUN, 1);
}
