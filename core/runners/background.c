/* Passes on what left-behind processes print. Where that cannot go on, because rota is stopping or
 * holds too many of their pipes, a `cat` to /dev/null takes its place. */

#include "runners/background.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "lib/base/log.h"
#include "lib/plugin/command.h"
#include "lib/plugin/descriptors.h"
#include "lib/plugin/process.h"
#include "runners/turns.h"

/* The pipes get one descriptor in so many, and leave the rest to the runs. Each may also keep its
 * run's output in memory, hence the other bound. */
enum { DESCRIPTORS_PER_PIPE = 16, MOST_PIPES = 1024 };

typedef struct {
    Background *background;
    GList link;
    GArray *pipes;
    GArray *watched; /* of struct pollfd */
    Mask mask;
    const BackgroundListener *listener;
    gpointer data;
    Turns turns;
} FinishedRun;

static void close_pipe(gpointer pipe)
{
    descriptor_close(&((LeftPipe *)pipe)->fd);
}

GArray *pipes_new(void)
{
    GArray *pipes = g_array_new(FALSE, FALSE, sizeof(LeftPipe));

    g_array_set_clear_func(pipes, close_pipe);
    return pipes;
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

/* Passes on one piece and returns its size; or -1 if the pipe has ended. */
static ssize_t read_output(FinishedRun *run, const LeftPipe *pipe)
{
    char bytes[ROTA_LARGEST_OUTPUT];
    ssize_t size = read(pipe->fd, bytes, sizeof bytes);

    if (size <= 0)
        return size < 0 && errno == EAGAIN ? 0 : -1;
    mask_output(&run->mask, pipe->stream, bytes, (size_t)size, tell, run);
    return size;
}

/* Passes on all that a pipe holds at this moment. False if it has ended. */
static bool drain(FinishedRun *run, const LeftPipe *pipe)
{
    int held = 0;
    ssize_t size;

    ioctl(pipe->fd, FIONREAD, &held);
    while ((size = read_output(run, pipe)) > 0 && held > 0)
        held -= (int)size;
    return size >= 0;
}

static void reap_discarders(Background *background)
{
    for (GSList **link = &background->discarders; *link;) {
        if (rota_process_reap((*link)->data, false)) {
            g_free((*link)->data);
            *link = g_slist_delete_link(*link, *link);
        } else {
            link = &(*link)->next;
        }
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
    background->discarders =
        g_slist_prepend(background->discarders, g_memdup2(&process, sizeof process));
    return true;
}

static void finish(FinishedRun *run, const char *why_early)
{
    if (run->listener)
        run->listener->ended(run->data, why_early);
    run->background->pipe_count -= run->pipes->len;
    g_queue_unlink(&run->background->runs, &run->link);
    turns_clear(&run->turns);
    mask_clear(&run->mask);
    g_array_unref(run->pipes);
    g_array_unref(run->watched);
    g_free(run);
}

/* What the mask holds back is lost with the rest, as it may be half of a secret. */
static void give_up(FinishedRun *run, const char *why)
{
    bool is_early = false;

    for (unsigned i = 0; i < run->pipes->len; i++) {
        const LeftPipe *pipe = &g_array_index(run->pipes, LeftPipe, i);
        g_autoptr(GError) error = NULL;

        if (!drain(run, pipe))
            continue;
        is_early = true;
        if (!start_discarder(run->background, pipe->fd, &error))
            rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                           "a process that a run left will get SIGPIPE if it prints: %s",
                           error->message);
    }
    if (!is_early)
        mask_end_output(&run->mask, tell, run);
    finish(run, is_early ? why : NULL);
}

static RotaPause take_turn(gpointer data)
{
    FinishedRun *run = data;

    g_array_set_size(run->watched, 0);
    for (unsigned i = run->pipes->len; i-- > 0;) {
        const LeftPipe *pipe = &g_array_index(run->pipes, LeftPipe, i);

        if (read_output(run, pipe) >= 0) {
            g_array_append_val(run->watched, ((struct pollfd){ .fd = pipe->fd, .events = POLLIN }));
        } else {
            g_array_remove_index(run->pipes, i);
            run->background->pipe_count--;
        }
    }
    if (run->watched->len)
        return pause_for((struct pollfd *)(void *)run->watched->data, run->watched->len,
                         ROTA_NEVER);
    mask_end_output(&run->mask, tell, run);
    finish(run, NULL);
    return PAUSE_END;
}

void background_add(Background *background, GArray *pipes, Mask *mask,
                    const BackgroundListener *listener, gpointer data)
{
    FinishedRun *run = g_new(FinishedRun, 1);

    *run = (FinishedRun){ .background = background,
                          .link.data = run,
                          .pipes = pipes,
                          .watched = g_array_new(FALSE, FALSE, sizeof(struct pollfd)),
                          .mask = *mask,
                          .listener = listener,
                          .data = data };
    *mask = (Mask){ 0 };
    g_queue_push_tail_link(&background->runs, &run->link);
    background->pipe_count += pipes->len;
    turns_init(&run->turns, background->scheduler, ROTA_PRIORITY_NORMAL, take_turn, run);
    rota_timer_unref(&run->turns.timer);
    turns_wake(&run->turns, ROTA_PRIORITY_NORMAL);

    reap_discarders(background);
    while (background->pipe_count > most_pipes())
        give_up(g_queue_peek_head(&background->runs), "too many runs have left processes");
}

void background_clear(Background *background)
{
    for (FinishedRun *run; (run = g_queue_peek_head(&background->runs));)
        give_up(run, "the daemon stopped");
    g_slist_free_full(g_steal_pointer(&background->discarders), g_free);
}
