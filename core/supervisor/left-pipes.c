/* Gives each run that has left pipes a task that reads them. */

#include "supervisor/left-pipes.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "lib/base/log.h"
#include "lib/plugin/command.h"
#include "lib/plugin/process.h"

/* The pipes get one descriptor in so many, and leave the rest to the runs. Each may also keep its
 * run's output in memory, hence the other bound. */
enum { DESCRIPTORS_PER_PIPE = 16, MOST_PIPES = 1024 };

typedef struct {
    int fd;
    int stream; /* STDOUT_FILENO or STDERR_FILENO */
} LeftPipe;

struct LeftPipes {
    RotaScheduler *scheduler;
    GQueue runs; /* the oldest first */
    unsigned pipe_count;
    GArray *discarders; /* of RotaProcess: each reads one pipe that was given up, until it ends */
};

typedef struct {
    LeftPipes *all;
    GList link;
    GArray *pipes;
    GArray *watched; /* of struct pollfd */
    const PipeListener *listener;
    gpointer data;
    PollTask task;
} FinishedRun;

void left_pipes_collect(GArray **pipes, const RotaMessage *left)
{
    if (!*pipes) {
        *pipes = g_array_new(FALSE, FALSE, sizeof(LeftPipe));
        g_array_set_clear_func(*pipes, (GDestroyNotify)descriptor_close);
    }
    if (left->fd < 0)
        return;

    /* It may have come from a helper, which could have sent anything. */
    fcntl((int)left->fd, F_SETFL, O_NONBLOCK);
    g_array_append_val(*pipes, ((LeftPipe){ (int)left->fd, (int)left->stream }));
}

static unsigned most_pipes(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    return (unsigned)CLAMP(limit.rlim_cur / DESCRIPTORS_PER_PIPE, 2, MOST_PIPES);
}

static void reap_discarders(GArray *discarders)
{
    for (unsigned i = discarders->len; i-- > 0;) {
        if (rota_process_reap(&g_array_index(discarders, RotaProcess, i), false))
            g_array_remove_index_fast(discarders, i);
    }
}

static bool start_discarder(LeftPipes *self, int fd, GError **error)
{
    g_autofree char *program = rota_command_find("cat", NULL, "/", error);
    RotaLaunch launch = { program, (char *[]){ "cat", NULL }, (char *[]){ NULL },
                          "/",     .fds = { fd, -1, -1 },     .fd_count = 3 };
    RotaProcess process;

    if (!program)
        return false;
    fcntl(fd, F_SETFL, 0);

    int failure = rota_process_start(&process, &launch);
    if (failure)
        return rota_command_explain(program, failure, error);
    descriptor_close(&process.pidfd);
    g_array_append_val(self->discarders, process);
    return true;
}

static void finish(FinishedRun *run, const char *why_early)
{
    run->listener->ended(run->data, why_early);
    run->all->pipe_count -= run->pipes->len;
    g_queue_unlink(&run->all->runs, &run->link);
    poll_task_clear(&run->task);
    g_array_unref(run->pipes);
    g_array_unref(run->watched);
    g_free(run);
}

static void give_up(FinishedRun *run, const char *why)
{
    bool is_early = false;

    for (unsigned i = 0; i < run->pipes->len; i++) {
        LeftPipe *pipe = &g_array_index(run->pipes, LeftPipe, i);
        g_autoptr(GError) error = NULL;

        rota_pipe_drain(&pipe->fd, pipe->stream, run->listener->output, run->data);
        if (pipe->fd < 0)
            continue;
        is_early = true;
        if (!start_discarder(run->all, pipe->fd, &error))
            rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                           "a process that a run left will get SIGPIPE if it prints: %s",
                           error->message);
    }
    finish(run, is_early ? why : NULL);
}

static RotaPause take_turn(gpointer data)
{
    FinishedRun *run = data;

    if (run->listener->is_full && run->listener->is_full(run->data))
        return pause_for(NULL, 0, rota_scheduler_now(run->all->scheduler) + ROTA_PROCESS_POLL);
    g_array_set_size(run->watched, 0);
    for (unsigned i = run->pipes->len; i-- > 0;) {
        LeftPipe *pipe = &g_array_index(run->pipes, LeftPipe, i);

        rota_pipe_read(&pipe->fd, pipe->stream, run->listener->output, run->data);
        if (pipe->fd >= 0) {
            g_array_append_val(run->watched, ((struct pollfd){ .fd = pipe->fd, .events = POLLIN }));
        } else {
            g_array_remove_index(run->pipes, i);
            run->all->pipe_count--;
        }
    }
    if (run->watched->len)
        return pause_for((struct pollfd *)(void *)run->watched->data, run->watched->len,
                         ROTA_NEVER);
    finish(run, NULL);
    return PAUSE_END;
}

void left_pipes_add(LeftPipes *self, GArray *pipes, const PipeListener *listener, gpointer data)
{
    FinishedRun *run = g_new(FinishedRun, 1);

    *run = (FinishedRun){ .all = self,
                          .link.data = run,
                          .pipes = pipes,
                          .watched = g_array_new(FALSE, FALSE, sizeof(struct pollfd)),
                          .listener = listener,
                          .data = data };
    g_queue_push_tail_link(&self->runs, &run->link);
    self->pipe_count += pipes->len;
    poll_task_init(&run->task, self->scheduler, ROTA_PRIORITY_NORMAL, take_turn, run);
    rota_timer_unref(&run->task.timer);
    poll_task_wake(&run->task, ROTA_PRIORITY_NORMAL);

    reap_discarders(self->discarders);
    while (self->pipe_count > most_pipes())
        give_up(g_queue_peek_head(&self->runs), "too many runs have left processes");
}

void left_pipes_give_up(LeftPipes *self)
{
    for (FinishedRun *run; (run = g_queue_peek_head(&self->runs));)
        give_up(run, "the daemon stopped");
}

LeftPipes *left_pipes_new(RotaScheduler *scheduler)
{
    LeftPipes *self = g_new0(LeftPipes, 1);

    self->scheduler = scheduler;
    self->discarders = g_array_new(FALSE, FALSE, sizeof(RotaProcess));
    return self;
}

void left_pipes_free(LeftPipes *self)
{
    left_pipes_give_up(self);
    g_array_unref(self->discarders);
    g_free(self);
}
