/* Passes on what the processes that a run has left print, so that they neither die of SIGPIPE nor
 * block. When rota stops, or holds too many of their pipes, a `cat` to /dev/null takes over. */

#include <fcntl.h>
#include <sys/resource.h>

#include "lib/base/log.h"
#include "lib/plugin/command.h"
#include "lib/plugin/process.h"
#include "runners/execution.h"

/* The pipes get one descriptor in so many, and leave the rest to the runs. Each may also keep its
 * run's output in memory, hence the other bound. */
enum { DESCRIPTORS_PER_PIPE = 16, MOST_PIPES = 1024 };

typedef struct {
    int fd;
    int stream; /* STDOUT_FILENO or STDERR_FILENO */
} LeftPipe;

typedef struct {
    Background *background;
    GList link;
    GArray *pipes;
    GArray *watched; /* of struct pollfd */
    Mask mask;
    const BackgroundListener *listener;
    gpointer data;
    PollTask task;
} FinishedRun;

static void close_pipe(gpointer pipe)
{
    descriptor_close(&((LeftPipe *)pipe)->fd);
}

void background_keep_pipe(Execution *execution, int fd, int stream)
{
    if (!execution->left_pipes) {
        execution->left_pipes = g_array_new(FALSE, FALSE, sizeof(LeftPipe));
        g_array_set_clear_func(execution->left_pipes, close_pipe);
    }
    if (fd < 0)
        return;

    /* It may have come from a helper, which could have sent anything. */
    fcntl(fd, F_SETFL, O_NONBLOCK);
    g_array_append_val(execution->left_pipes, ((LeftPipe){ fd, stream }));
}

static unsigned most_pipes(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    return (unsigned)CLAMP(limit.rlim_cur / DESCRIPTORS_PER_PIPE, 2, MOST_PIPES);
}

static void tell(gpointer data, int stream G_GNUC_UNUSED, const char *bytes, size_t size)
{
    FinishedRun *run = data;

    if (run->listener)
        run->listener->output(run->data, bytes, size);
}

static void on_output(gpointer data, const RotaMessage *output)
{
    FinishedRun *run = data;

    mask_output(&run->mask, (int)output->stream, output->bytes, output->size, tell, run);
}

static void reap_discarders(GArray *discarders)
{
    for (unsigned i = discarders->len; i-- > 0;) {
        if (rota_process_reap(&g_array_index(discarders, RotaProcess, i), false))
            g_array_remove_index_fast(discarders, i);
    }
}

static bool start_discarder(Background *background, int fd, GError **error)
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
    g_array_append_val(background->discarders, process);
    return true;
}

/* At an early end, what the mask holds back is lost, as it may be half of a secret. */
static void finish(FinishedRun *run, const char *why_early)
{
    if (!why_early)
        mask_end_output(&run->mask, tell, run);
    if (run->listener)
        run->listener->ended(run->data, why_early);
    run->background->pipe_count -= run->pipes->len;
    g_queue_unlink(&run->background->runs, &run->link);
    poll_task_clear(&run->task);
    mask_clear(&run->mask);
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

        rota_pipe_drain(&pipe->fd, pipe->stream, on_output, run);
        if (pipe->fd < 0)
            continue;
        is_early = true;
        if (!start_discarder(run->background, pipe->fd, &error))
            rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                           "a process that a run left will get SIGPIPE if it prints: %s",
                           error->message);
    }
    finish(run, is_early ? why : NULL);
}

static RotaPause take_turn(gpointer data)
{
    FinishedRun *run = data;

    g_array_set_size(run->watched, 0);
    for (unsigned i = run->pipes->len; i-- > 0;) {
        LeftPipe *pipe = &g_array_index(run->pipes, LeftPipe, i);

        rota_pipe_read(&pipe->fd, pipe->stream, on_output, run);
        if (pipe->fd >= 0) {
            g_array_append_val(run->watched, ((struct pollfd){ .fd = pipe->fd, .events = POLLIN }));
        } else {
            g_array_remove_index(run->pipes, i);
            run->background->pipe_count--;
        }
    }
    if (run->watched->len)
        return pause_for((struct pollfd *)(void *)run->watched->data, run->watched->len,
                         ROTA_NEVER);
    finish(run, NULL);
    return PAUSE_END;
}

void background_add(Execution *execution, const BackgroundListener *listener, gpointer data)
{
    Background *background = &execution->runners->background;
    FinishedRun *run = g_new(FinishedRun, 1);

    *run = (FinishedRun){ .background = background,
                          .link.data = run,
                          .pipes = g_steal_pointer(&execution->left_pipes),
                          .watched = g_array_new(FALSE, FALSE, sizeof(struct pollfd)),
                          .mask = execution->mask,
                          .listener = listener,
                          .data = data };
    execution->mask = (Mask){ 0 };
    g_queue_push_tail_link(&background->runs, &run->link);
    background->pipe_count += run->pipes->len;
    poll_task_init(&run->task, execution->runners->scheduler, ROTA_PRIORITY_NORMAL, take_turn, run);
    rota_timer_unref(&run->task.timer);
    poll_task_wake(&run->task, ROTA_PRIORITY_NORMAL);

    reap_discarders(background->discarders);
    while (background->pipe_count > most_pipes())
        give_up(g_queue_peek_head(&background->runs), "too many runs have left processes");
}

void background_clear(Background *background)
{
    for (FinishedRun *run; (run = g_queue_peek_head(&background->runs));)
        give_up(run, "the daemon stopped");
    g_array_unref(background->discarders);
}
