/* Supervises a run's children, never waiting for one. */

#include "lib/plugin/children.h"

#include <signal.h>

#include "lib/base/time.h"

enum { OUTPUTS = 2 };

void child_free(gpointer data)
{
    RotaChild *child = data;

    for (int i = 0; i < OUTPUTS; i++)
        descriptor_close(&child->outputs[i].fd);
    report_clear(&child->report);
    descriptor_close(&child->failure_fd);
    descriptor_close(&child->process.pidfd);
    g_free(child);
}

void children_clear(Children *children)
{
    /* A run that is given up on must not take with it the signals that are yet to be sent. */
    if (children->sweep && !rota_sweep_is_done(children->sweep))
        rota_sweep_flush();
    g_clear_pointer(&children->sweep, rota_sweep_free);
    g_clear_pointer(&children->leftovers, rota_sweep_free);
    g_clear_pointer(&children->all, g_hash_table_unref);
    g_list_free(children->live);
    g_mutex_clear(&children->lock);
    g_free(children->failure);
}

RotaChild *children_add(Children *children, RotaChild *child)
{
    child->has_group = true;
    child->seen = rota_clock_uptime();

    g_mutex_lock(&children->lock);
    if (!children->all)
        children->all = g_hash_table_new_full(NULL, NULL, child_free, NULL);
    g_hash_table_add(children->all, child);
    children->live = g_list_append(children->live, child);
    g_mutex_unlock(&children->lock);
    children->send(children->data,
                   &(RotaMessage){ ROTA_MESSAGE_SPAWNED, .pid = child->process.pid });
    return child;
}

bool children_contain(const Children *children, const RotaChild *child)
{
    return children->all && g_hash_table_contains(children->all, child);
}

static void read_output(Children *children, ChildOutput *output, int stream)
{
    size_t size = rota_pipe_read(&output->fd, stream, children->send, children->data);

    output->unread = size ? output->unread - MIN(output->unread, size) : 0;
}

static void read_failure(Children *children, RotaChild *child)
{
    char text[PIPE_BUF];
    ssize_t size = child->failure_fd < 0 ? 0 : read(child->failure_fd, text, sizeof text);

    if (size > 0 && !children->failure)
        children->failure = g_strndup(text, (size_t)size);
    descriptor_close(&child->failure_fd);
}

static void check_group(RotaChild *child)
{
    child->has_group = child->has_group && rota_process_signal(&child->process, 0);
    if (child->has_group)
        child->seen = rota_clock_uptime();
}

static void add_usage(RotaUsage *sum, RotaUsage part)
{
    sum->cpu += part.cpu;
    sum->peak_memory = MAX(sum->peak_memory, part.peak_memory);
}

/* Under the lock, or another thread might signal a number that has just been given up. */
static void follow_process(Children *children, RotaChild *child)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&children->lock);

    if (child->process.status == -1) {
        if (!rota_process_reap(&child->process, false))
            return;
        child->seen = rota_clock_uptime();
        add_usage(&children->usage, child->process.usage);
        /* A background process may write for ever, so the end of a pipe cannot be waited for. */
        for (int i = 0; i < OUTPUTS; i++)
            child->outputs[i].unread = pipe_held(child->outputs[i].fd);
        read_failure(children, child);
    }
    check_group(child);
}

void children_attend(Children *children)
{
    for (GList *link = children->live, *next; link; link = next) {
        RotaChild *child = link->data;
        bool was_running = child->process.status == -1;

        next = link->next;
        for (int output = 0; output < OUTPUTS; output++)
            read_output(children, &child->outputs[output], STDOUT_FILENO + output);
        follow_process(children, child);
        if (was_running && child->process.status != -1)
            report_drain(&child->report, children->run);
        else
            report_read(&child->report, children->run);
        children->ended += child_has_ended(child) && !child->is_counted;
        child->is_counted = child_has_ended(child);
        if (child->has_group || child->outputs[0].fd >= 0 || child->outputs[1].fd >= 0)
            continue;
        report_end(&child->report, children->run);
        g_mutex_lock(&children->lock);
        children->live = g_list_delete_link(children->live, link);
        g_mutex_unlock(&children->lock);
    }
}

bool child_has_ended(const RotaChild *child)
{
    return child->process.status != -1 && !child->outputs[0].unread && !child->outputs[1].unread;
}

static void watch(GArray *fds, int fd)
{
    if (fd >= 0)
        g_array_append_val(fds, ((struct pollfd){ .fd = fd, .events = POLLIN }));
}

bool children_watch(const Children *children, GArray *fds)
{
    bool needs_polling = children->is_closed && (children->sweep || children->leftovers);

    for (const GList *link = children->live; link; link = link->next) {
        const RotaChild *child = link->data;

        watch(fds, child->process.pidfd);
        watch(fds, child->outputs[0].fd);
        watch(fds, child->outputs[1].fd);
        watch(fds, child->report.fd);
        needs_polling |= child->process.status == -1 && child->process.pidfd < 0;
    }
    return needs_polling;
}

/* Puts every child in the sweep or, unless `whole_run`, those that still run. The tag would also
 * find what the others have left in the background. False if there was none to add. */
static bool add_to_sweep(Children *children, bool whole_run)
{
    bool has_added = false;
    GHashTableIter each;

    if (!children->all)
        return false;
    children->sweeps_whole_run |= whole_run;
    g_hash_table_iter_init(&each, children->all);
    for (gpointer key; g_hash_table_iter_next(&each, &key, NULL);) {
        RotaChild *child = key;

        if (child->is_swept || (!whole_run && child->process.status != -1))
            continue;
        if (!children->sweep)
            children->sweep = rota_sweep_new(whole_run ? children->tag : NULL, children->since);
        check_group(child);
        rota_sweep_add_session(children->sweep, child->process.pid, child->seen);
        child->is_swept = has_added = true;
    }
    if (has_added && whole_run && children->cgroup_fd)
        rota_sweep_set_cgroup(children->sweep, children->cgroup_fd);
    return has_added;
}

void children_terminate(Children *children)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&children->lock);

    if (!children->is_closed && add_to_sweep(children, true))
        rota_sweep_start(children->sweep, SIGTERM);
}

void children_kill(Children *children)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&children->lock);
    bool has_added = !children->is_closed && add_to_sweep(children, true);

    if (has_added || (children->sweep && !children->is_killing)) {
        children->is_killing = true;
        rota_sweep_start(children->sweep, SIGKILL);
    }
}

bool children_close(Children *children, bool leftovers)
{
    children_attend(children);

    g_mutex_lock(&children->lock);
    children->is_closed = true;
    if (add_to_sweep(children, leftovers))
        rota_sweep_start(children->sweep, SIGTERM);
    g_mutex_unlock(&children->lock);
    return !children_are_gone(children);
}

/* An earlier sweep, of the children that still ran, did not look for the run's tag. */
bool children_end_leftovers(Children *children)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&children->lock);
    GHashTableIter each;

    if (!children->all || children->sweeps_whole_run)
        return false;
    g_clear_pointer(&children->sweep, rota_sweep_free);
    g_clear_pointer(&children->leftovers, rota_sweep_free);
    children->is_killing = false;
    g_hash_table_iter_init(&each, children->all);
    for (gpointer child; g_hash_table_iter_next(&each, &child, NULL);)
        ((RotaChild *)child)->is_swept = false;
    add_to_sweep(children, true);
    rota_sweep_start(children->sweep, SIGTERM);
    return true;
}

bool children_are_gone(const Children *children)
{
    for (const GList *link = children->live; link; link = link->next) {
        if (!child_has_ended(link->data))
            return false;
    }
    return !children->sweep || rota_sweep_is_done(children->sweep);
}

bool children_were_killed(const Children *children)
{
    return children->sweep && sweep_has_killed(children->sweep);
}

/* kill(2) also counts a group of zombies, so /proc has to be asked. */
static void watch_leftovers(Children *children)
{
    for (const GList *link = children->live; link; link = link->next) {
        const RotaChild *child = link->data;

        if (!child->has_group || child->is_swept)
            continue;
        if (!children->leftovers)
            children->leftovers = rota_sweep_new(children->tag, children->since);
        rota_sweep_add_session(children->leftovers, child->process.pid, child->seen);
    }
    if (children->leftovers)
        rota_sweep_start(children->leftovers, 0);
}

bool children_have_leftovers(Children *children)
{
    if (!children->leftovers)
        watch_leftovers(children);
    for (const GList *link = children->live; link; link = link->next) {
        const RotaChild *child = link->data;

        if (child->outputs[0].fd >= 0 || child->outputs[1].fd >= 0)
            return true;
    }
    return children->leftovers && !rota_sweep_is_done(children->leftovers);
}

void children_hand_over(Children *children)
{
    for (const GList *link = children->live; link; link = link->next) {
        RotaChild *child = link->data;

        report_end(&child->report, children->run);
        for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
            int *fd = &child->outputs[stream - STDOUT_FILENO].fd;

            rota_pipe_drain(fd, stream, children->send, children->data);
            if (*fd >= 0)
                children->send(children->data, &(RotaMessage){ ROTA_MESSAGE_LEFT, .stream = stream,
                                                               .fd = g_steal_fd(fd) });
        }
    }
    if (children_have_leftovers(children))
        children->send(children->data,
                       &(RotaMessage){ ROTA_MESSAGE_LEFT, .stream = STDOUT_FILENO, .fd = -1 });
}
