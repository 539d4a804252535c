/* The ways in which a step can end, a mistake among them. */

#include <string.h>

#include "lib/base/time.h"
#include "lib/plugin/run-private.h"

char *run_format(const char *format, va_list arguments)
{
    char *text = g_strdup_vprintf(format, arguments);

    if (!text)
        return g_strdup(format);
    if (strlen(text) > ROTA_LONGEST_MESSAGE)
        text[ROTA_LONGEST_MESSAGE] = '\0';
    return text;
}

void run_set_failure(RotaRun *run, char *message)
{
    if (run->has_failed) {
        g_free(message);
        return;
    }
    if (strlen(message) > ROTA_LONGEST_MESSAGE)
        message[ROTA_LONGEST_MESSAGE] = '\0';
    g_free(run->message);
    run->message = message;
    run->has_failed = true;
}

void run_misuse(RotaRun *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *mistake = run_format(format, arguments);
    va_end(arguments);

    run->was_misused = true;
    run_set_failure(run, g_strdup_printf("plugin \"%s\" %s", run->input->plugin->name, mistake));
}

RotaStep run_end_marker(RotaRun *run G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

RotaStep rota_done(RotaRun *run)
{
    run->promised = run_end_marker;
    return (RotaStep){ run_end_marker };
}

RotaStep rota_fail(RotaRun *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    run_set_failure(run, format ? run_format(format, arguments) : g_strdup("it failed"));
    va_end(arguments);
    return rota_done(run);
}

static RotaStep go_on_with(RotaRun *run, RotaStepFunc next, const char *caller)
{
    if (!next)
        run_misuse(run, "gave %s() a null continuation", caller);
    else if (run->phase != PHASE_STEPPING)
        run_misuse(run, "called %s() in its %s, which cannot go on later", caller,
                   run->phase == PHASE_CHECKING ? ".check" : ".cleanup");
    if (run->has_failed)
        return rota_done(run);

    run->wait.kind = WAIT_TURN;
    run->promised = next;
    return (RotaStep){ next };
}

/* `fds` is the plugin's own array. */
static void await_events(RotaRun *run, const struct pollfd *fds, size_t count, RotaDuration timeout)
{
    if (run->has_failed)
        return;
    run->wait.kind = WAIT_EVENTS;
    run->wait.deadline =
        timeout < 0 ? ROTA_NEVER : rota_time_add(run->host->now(run->host_data), timeout);
    g_array_set_size(run->wait.fds, 0);
    for (size_t i = 0; i < count; i++) {
        struct pollfd fd = { .fd = fds[i].fd, .events = fds[i].events };

        if (fd.fd >= 0)
            g_array_append_val(run->wait.fds, fd);
    }
}

RotaStep rota_yield(RotaRun *run, RotaStepFunc next)
{
    return go_on_with(run, next, "rota_yield");
}

RotaStep rota_sleep(RotaRun *run, RotaDuration time, RotaStepFunc next)
{
    RotaStep step = go_on_with(run, next, "rota_sleep");

    await_events(run, NULL, 0, MAX(time, 0));
    return step;
}

RotaStep rota_wait(RotaRun *run, const struct pollfd *fds, size_t count, RotaDuration timeout,
                   RotaStepFunc next)
{
    if (count && !fds) {
        run_misuse(run, "gave rota_wait() a count, but no descriptors");
        return rota_done(run);
    }

    RotaStep step = go_on_with(run, next, "rota_wait");
    await_events(run, fds, count, timeout);
    return step;
}

RotaStep rota_wait_child(RotaRun *run, RotaChild *child, RotaStepFunc next)
{
    if (!children_contain(&run->children, child))
        run_misuse(run, "gave rota_wait_child() no child of this run; did rota_spawn() fail?");

    RotaStep step = go_on_with(run, next, "rota_wait_child");
    run->wait.kind = WAIT_CHILD;
    run->wait.child = child;
    return step;
}

int rota_ready(RotaRun *run, int fd)
{
    int events = 0;

    for (unsigned i = 0; run->phase != PHASE_CHECKING && i < run->wait.fds->len; i++) {
        const struct pollfd *polled = &g_array_index(run->wait.fds, struct pollfd, i);

        if (polled->fd == fd)
            events |= polled->revents;
    }
    return events;
}

bool rota_should_yield(RotaRun *run)
{
    if (run->phase != PHASE_STEPPING)
        return false;
    return run->input->yield_always || run->was_misused ||
           atomic_load_explicit(&run->stop_asked, memory_order_relaxed) ||
           run->host->slice_is_over(run->host_data);
}

bool rota_overdue(RotaRun *run)
{
    return run->phase == PHASE_STEPPING && run->host->overdue(run->host_data);
}
