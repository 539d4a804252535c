/* rota-supervisor: what `rota run` becomes. It starts the daemon, and another whenever one crashes
 * or makes way, and holds their runs meanwhile. It loads no plugin, and has no log of its own.
 *
 * Its arguments are the daemon's command line. With none it is private: it holds the runs of the
 * process that started it, such as `rota once`. */

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/base/error.h"
#include "lib/base/print.h"
#include "lib/base/random.h"
#include "lib/base/thread.h"
#include "lib/base/time.h"
#include "lib/plugin/process.h"
#include "supervisor/notify.h"
#include "supervisor/poll-task.h"
#include "supervisor/server.h"

/* A daemon that dies within SHORT_LIFE is replaced at once, but only so many times in a row. */
enum { FREE_DEATHS = 3 };
#define SHORT_LIFE (2 * ROTA_SECOND)
#define FIRST_BACKOFF (100 * ROTA_MILLISECOND)
#define BACKOFF_IN_A_STOP ROTA_SECOND
#define LONGEST_BACKOFF (10 * ROTA_SECOND)

typedef struct {
    RotaScheduler *scheduler;
    char **command;
    Server *server;
    Notifier *notifier;
    SharedPage *page;
    int page_fd;

    RotaProcess daemon; /* its pid is 0 between two */
    RotaUptime daemon_began;
    struct pollfd watched;
    PollTask task; /* waits for the daemon's exit, or for the time to start the next */
    RotaUptime next_start;
    unsigned short_lives; /* in a row */

    unsigned stop_signals;
    RotaUptime drain_ends; /* 0 before the first */
    int exit_status;       /* -1 until it is to exit */
} Supervisor;

static int fail_to_start(const char *cause)
{
    fprintf(stderr, "rota: cannot start the daemon: %s\n", cause);
    return STATUS_FAILED;
}

/* Starting a daemon */

typedef struct {
    pid_t supervisor;
    int fds[3];
} Inheritance;

/* Between fork and exec. A daemon that outlived its supervisor could start nothing. */
static void prepare_child(gpointer data)
{
    const Inheritance *inheritance = data;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != inheritance->supervisor)
        _exit(STATUS_FAILED);
    for (size_t i = 0; i < G_N_ELEMENTS(inheritance->fds); i++)
        fcntl(inheritance->fds[i], F_SETFD, 0);
}

/* It keeps the terminal and the descriptors that `rota run` was given. */
static bool spawn_daemon(Supervisor *self, int socket_fd, GError **error)
{
    Inheritance given = { getpid(),
                          { socket_fd, self->page_fd, notifier_daemon_fd(self->notifier) } };
    g_autofree char *value =
        g_strdup_printf("%d %d %d %d", PROTOCOL_VERSION, given.fds[0], given.fds[1], given.fds[2]);
    g_auto(GStrv) variables = g_environ_setenv(g_get_environ(), SUPERVISOR_VARIABLE, value, TRUE);

    return g_spawn_async(NULL, self->command, variables,
                         G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN |
                             G_SPAWN_CHILD_INHERITS_STDIN,
                         prepare_child, &given, &self->daemon.pid, error);
}

static bool start_daemon(Supervisor *self, GError **error)
{
    int ends[2];

    self->page->stage = DAEMON_STARTING;
    self->daemon_began = rota_clock_uptime();
    notifier_reset(self->notifier);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return rota_throw(error, ROTA_ERROR_FAILED, "%s", g_strerror(errno));

    g_auto(Descriptor) ours = ends[0];
    g_auto(Descriptor) theirs = ends[1];
    if (!spawn_daemon(self, theirs, error)) {
        self->daemon.pid = 0;
        return false;
    }
    self->daemon.pidfd = (int)syscall(SYS_pidfd_open, self->daemon.pid, 0);
    self->daemon.status = -1;
    server_connect(self->server, g_steal_fd(&ours));
    return true;
}

/* After a daemon */

/* One that cannot start is tried again only for the sake of runs: to record them, and in a stop no
 * longer than they last. */
static bool wants_another(const Supervisor *self)
{
    const SharedPage *page = self->page;

    if (page->stage == DAEMON_STOPPED)
        return false;
    if (page->stage == DAEMON_STARTING && page->shutdown)
        return server_has_going_runs(self->server);
    if (page->stage == DAEMON_STARTING || page->shutdown)
        return server_has_open_runs(self->server);
    return true;
}

static RotaDuration backoff(Supervisor *self, bool has_crashed)
{
    bool was_short = rota_clock_uptime() - self->daemon_began < SHORT_LIFE ||
                     self->page->stage == DAEMON_STARTING;

    self->short_lives = has_crashed && was_short ? self->short_lives + 1 : 0;
    if (self->short_lives <= FREE_DEATHS)
        return 0;
    if (self->page->shutdown)
        return BACKOFF_IN_A_STOP;
    return MIN(FIRST_BACKOFF << MIN(self->short_lives - FREE_DEATHS - 1, 16), LONGEST_BACKOFF);
}

static void follow_exit(Supervisor *self, int status)
{
    SharedPage *page = self->page;
    bool has_crashed = page->stage != DAEMON_LEAVING || status != 0;

    /* It may have had no log yet, and the next one may get no further. A kill is not its doing. */
    if (page->stage == DAEMON_STARTING && WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL &&
        !page->shutdown) {
        g_autofree char *end = rota_process_describe_end(status);
        g_autofree char *cause = g_strconcat("it ", end, NULL);

        fail_to_start(cause);
    }
    self->daemon.pid = 0;
    server_disconnect(self->server);
    if (!wants_another(self)) {
        self->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        return;
    }
    if (page->stage == DAEMON_STARTING && self->drain_ends &&
        rota_clock_uptime() >= self->drain_ends)
        server_stop_runs(self->server);
    if (page->stage != DAEMON_STARTING) {
        page->last_served = rota_clock_uptime();
        page->crash = has_crashed ? status : -1;
        page->crashes += has_crashed;
    }
    self->next_start = rota_clock_uptime() + backoff(self, has_crashed);
}

static RotaPause take_turn(gpointer data)
{
    Supervisor *self = data;
    g_autoptr(GError) error = NULL;

    if (self->daemon.pid && rota_process_reap(&self->daemon, false))
        follow_exit(self, self->daemon.status);
    if (self->exit_status >= 0)
        return PAUSE_END;
    if (!self->daemon.pid && rota_clock_uptime() < self->next_start)
        return pause_for(NULL, 0, self->next_start);
    if (!self->daemon.pid && !start_daemon(self, &error)) {
        bool is_fork = g_error_matches(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FORK);

        follow_exit(
            self,
            W_EXITCODE(fail_to_start(is_fork ? rota_start_strerror(EAGAIN) : error->message), 0));
        return PAUSE_YIELD;
    }
    self->watched = (struct pollfd){ .fd = self->daemon.pidfd, .events = POLLIN };
    return pause_for(&self->watched, 1,
                     self->daemon.pidfd < 0 ? rota_clock_uptime() + ROTA_PROCESS_POLL : ROTA_NEVER);
}

/* Signals */

static void signal_daemon(const Supervisor *self, int number)
{
    if (self->daemon.pid)
        kill(self->daemon.pid, number);
}

/* As with systemd itself, the watchdog is not for a start or a stop. */
static void on_stuck(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    const Supervisor *self = data;

    if (self->page->stage == DAEMON_SERVING && !self->page->shutdown)
        signal_daemon(self, SIGKILL);
}

/* Between two daemons, the next one finds in the page what was asked for. */
static void take_signal(Supervisor *self, int number)
{
    if (number != SIGHUP && ++self->stop_signals == LAST_STOP_SIGNAL) {
        self->exit_status = STATUS_FAILED;
        return;
    }
    if (number != SIGHUP) {
        page_ask_shutdown(self->page, number, self->stop_signals);
        self->drain_ends = rota_time_add(
            rota_clock_uptime(), self->page->shutdown == SHUTDOWN_DRAIN ? self->page->drain : 0);
    }
    self->page->owes_reload |= number == SIGHUP && !self->daemon.pid;
    signal_daemon(self, number);
    self->next_start = 0;
    poll_task_wake(&self->task, ROTA_PRIORITY_IMMEDIATE);
}

static gboolean on_signal(int fd, GIOCondition events G_GNUC_UNUSED, gpointer self)
{
    struct signalfd_siginfo signal;

    if (read(fd, &signal, sizeof signal) == sizeof signal)
        take_signal(self, (int)signal.ssi_signo);
    return G_SOURCE_CONTINUE;
}

/* They are those that `rota run` has blocked. */
static int open_signals(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* The whole */

static SharedPage *make_page(int fd)
{
    void *page = fd >= 0 && ftruncate(fd, sizeof(SharedPage)) == 0
                     ? mmap(NULL, sizeof(SharedPage), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                     : MAP_FAILED;

    return page == MAP_FAILED ? NULL : page;
}

static void run_daemons(Supervisor *self, int signal_fd)
{
    guint source = g_unix_fd_add(signal_fd, G_IO_IN, on_signal, self);

    poll_task_init(&self->task, self->scheduler, ROTA_PRIORITY_IMMEDIATE, take_turn, self);
    poll_task_wake(&self->task, ROTA_PRIORITY_IMMEDIATE);
    while (self->exit_status < 0)
        g_main_context_iteration(NULL, TRUE);
    poll_task_clear(&self->task);
    g_source_remove(source);
    signal_daemon(self, SIGKILL);
    if (self->daemon.pid)
        rota_process_reap(&self->daemon, true);
}

static int supervise(RotaScheduler *scheduler, char **command)
{
    g_auto(Descriptor) signal_fd = open_signals();
    g_auto(Descriptor) page_fd = signal_fd < 0 ? -1 : memfd_create("rota", MFD_CLOEXEC);
    SharedPage *page = make_page(page_fd);

    if (!page)
        return fail_to_start(g_strerror(errno));
    page->id = random_id();
    page->crash = -1;

    g_autoptr(Server) server = server_new(scheduler, page);
    Supervisor self = { scheduler, command, server, NULL, page, page_fd, .exit_status = -1 };
    self.notifier = notifier_new(scheduler, on_stuck, &self);
    run_daemons(&self, signal_fd);
    g_clear_pointer(&self.notifier, notifier_free);
    return self.exit_status;
}

static int serve_caller(RotaScheduler *scheduler)
{
    if (getsid(0) != getpid() || fcntl(PRIVATE_SOCKET_FD, F_SETFD, FD_CLOEXEC) != 0) {
        fputs("rota-supervisor: only rota starts this program\n", stderr);
        return STATUS_USAGE;
    }

    g_autoptr(Server) server = server_new(scheduler, NULL);
    server_connect(server, PRIVATE_SOCKET_FD);
    while (server_is_connected(server))
        g_main_context_iteration(NULL, TRUE);
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(RotaScheduler) scheduler = rota_scheduler_new(NULL, &error);

    if (!scheduler)
        return fail_to_start(error->message);
    return argc > 1 ? supervise(scheduler, argv + 1) : serve_caller(scheduler);
}
