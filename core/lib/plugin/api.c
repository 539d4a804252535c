/* The functions of <rota/plugin.h>, but for those about options and children. */

#include <string.h>
#include <unistd.h>

#include "lib/base/time.h"
#include "lib/plugin/run-private.h"

/* Ending a step */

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

RotaStep run_end_step(RotaRun *run G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

RotaStep rota_done(RotaRun *run)
{
    run->promised = run_end_step;
    return (RotaStep){ run_end_step };
}

RotaStep rota_fail(RotaRun *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    run_set_failure(run, format ? run_format(format, arguments) : g_strdup("it failed"));
    va_end(arguments);
    return rota_done(run);
}

/* For a message about a run that is not taking steps. */
static const char *callback_name(const RotaRun *run)
{
    if (run->phase == PHASE_SCHEDULING)
        return ".next";
    return run->phase == PHASE_CHECKING ? ".check" : ".cleanup";
}

void run_intend(RotaRun *run, Ending ending, char *reason, RotaDuration delay)
{
    if (run->intent.ending == ENDING_GAVE_UP) {
        g_free(reason);
        return;
    }
    g_free(run->intent.reason);
    run->intent = (Intent){ ending, reason, delay };
}

static RotaStep end_as(RotaRun *run, const char *caller, Intent intent)
{
    if (run->phase != PHASE_STEPPING)
        run_misuse(run, "called %s() in its %s", caller, callback_name(run));
    run_intend(run, intent.ending, intent.reason, intent.delay);
    return rota_done(run);
}

RotaStep rota_skip(RotaRun *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *reason = format ? run_format(format, arguments) : NULL;
    va_end(arguments);
    return end_as(run, __func__, (Intent){ ENDING_SKIPPED, reason, 0 });
}

RotaStep rota_give_up(RotaRun *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *reason = format ? run_format(format, arguments) : g_strdup("it gave up");
    va_end(arguments);

    run_set_failure(run, reason);
    run_intend(run, ENDING_GAVE_UP, g_strdup(run->message), 0);
    return rota_done(run);
}

RotaStep rota_defer(RotaRun *run, RotaDuration time)
{
    if (time > ROTA_LONGEST_DEFERRAL)
        run_misuse(run, "gave rota_defer() more than ten years");
    return end_as(run, __func__, (Intent){ ENDING_DEFERRED, NULL, MAX(time, 0) });
}

static RotaStep go_on_with(RotaRun *run, RotaStepFunc next, const char *caller)
{
    if (!next)
        run_misuse(run, "gave %s() a null continuation", caller);
    else if (run->phase != PHASE_STEPPING)
        run_misuse(run, "called %s() in its %s, which cannot go on later", caller,
                   callback_name(run));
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
    run->wait.fds = g_renew(struct pollfd, run->wait.fds, count);
    run->wait.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (fds[i].fd >= 0)
            run->wait.fds[run->wait.count++] = (struct pollfd){ fds[i].fd, fds[i].events, 0 };
    }
}

RotaStep rota_yield(RotaRun *run, RotaStepFunc next)
{
    return go_on_with(run, next, "rota_yield");
}

RotaStep rota_sleep(RotaRun *run, RotaDuration time, RotaStepFunc next)
{
    RotaStep step = go_on_with(run, next, "rota_sleep");

    /* A child works in real time, and the run may be giving it that time. A grace is real too. */
    bool is_skipped = run->input->skips_sleep && !run->children.live && !run->is_stopping;
    await_events(run, NULL, 0, is_skipped ? 0 : MAX(time, 0));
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

RotaStep rota_wait_any_child(RotaRun *run, RotaStepFunc next)
{
    RotaStep step = go_on_with(run, next, __func__);

    run->wait.kind = WAIT_ANY_CHILD;
    return step;
}

RotaStep rota_suspend(RotaRun *run, RotaDuration timeout, RotaStepFunc next)
{
    RotaStep step = go_on_with(run, next, __func__);

    if (run->has_failed || !run_need_context(run))
        return rota_done(run);
    await_events(run, NULL, 0, timeout);
    run->wait.kind = WAIT_WAKE;
    return step;
}

RotaWaker *rota_waker(RotaRun *run)
{
    return run->phase == PHASE_STEPPING && run_need_context(run) ? context_waker(run->context)
                                                                 : NULL;
}

int rota_ready(RotaRun *run, int fd)
{
    int events = 0;

    for (size_t i = 0; i < run->wait.count; i++) {
        if (run->wait.fds[i].fd == fd)
            events |= run->wait.fds[i].revents;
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

/* Reporting */

/* .check and .next have no host, so what they report is dropped. */
static void tell_host(const RotaRun *run, RotaMessage message)
{
    if (run->host)
        run->host->send(run->host_data, &message);
}

void rota_log(RotaRun *run, RotaLogLevel level, const char *format, ...)
{
    if (!format) {
        run_misuse(run, "gave rota_log() a null format");
        return;
    }

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = run_format(format, arguments);
    va_end(arguments);

    /* From the habit of printf(). */
    if (g_str_has_suffix(message, "\n"))
        message[strlen(message) - 1] = '\0';
    tell_host(run, (RotaMessage){ ROTA_MESSAGE_LOG, .level = MIN(level, ROTA_LOG_ERROR),
                                  .bytes = message, .size = strlen(message) });
}

void rota_output(RotaRun *run, const void *data, size_t size)
{
    if (size && !data) {
        run_misuse(run, "gave rota_output() a size, but no bytes");
        return;
    }
    for (size_t done = 0; done < size; done += ROTA_LARGEST_OUTPUT)
        tell_host(run, (RotaMessage){ ROTA_MESSAGE_OUTPUT, .stream = STDOUT_FILENO,
                                      .bytes = (const char *)data + done,
                                      .size = MIN(size - done, ROTA_LARGEST_OUTPUT) });
}

void rota_progress(RotaRun *run, int64_t done, int64_t total)
{
    tell_host(run,
              (RotaMessage){ ROTA_MESSAGE_PROGRESS, .done = MAX(done, 0), .total = MAX(total, 0) });
}

/* State and checkpoints */

const void *run_lend(RotaRun *run, GBytes *bytes)
{
    if (!run->lent)
        run->lent = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_ptr_array_add(run->lent, bytes);
    return g_bytes_get_data(bytes, NULL);
}

/* A plugin that forgot to declare a size writes to its state all the same. Room for that lets the
 * run fail with a message, where NULL would bring the process down. */
static void *provide(RotaRun *run, void **state, size_t size, const char *getter, const char *field)
{
    enum { LIKELY_ENOUGH = 1 << 20 };

    if (!size)
        run_misuse(run, "called %s(), but declares no %s", getter, field);
    if (!*state)
        *state = g_malloc0(size ? size : LIKELY_ENOUGH);
    return *state;
}

void *rota_run_state(RotaRun *run)
{
    return provide(run, &run->state, run->plugin->state_size, __func__, ".state_size");
}

void *rota_job_state(RotaRun *run)
{
    run->job_state->close = run->plugin->close;
    return provide(run, &run->job_state->bytes, run->plugin->job_state_size, __func__,
                   ".job_state_size");
}

void rota_job_state_clear(RotaJobState *state)
{
    if (state->bytes && state->close)
        state->close(state->bytes);
    g_free(state->bytes);
    *state = (RotaJobState){ 0 };
}

static void send_checkpoint(RotaRun *run)
{
    RotaMessage message = { .kind = ROTA_MESSAGE_CHECKPOINT };

    message.bytes = g_bytes_get_data(run->checkpoint, &message.size);
    run->owes_checkpoint = false;
    tell_host(run, message);
}

void run_offer_checkpoint(RotaRun *run)
{
    if (run->owes_checkpoint && !run->has_failed && run->syncs_done >= run->syncs)
        send_checkpoint(run);
}

void rota_checkpoint_save(RotaRun *run, const void *data, size_t size)
{
    if (size > ROTA_LARGEST_CHECKPOINT)
        run_misuse(run, "saved a checkpoint of %zu bytes; the limit is 1 MB", size);
    else if (size && !data)
        run_misuse(run, "gave rota_checkpoint_save() a size, but no bytes");
    if (run->was_misused || !run->host)
        return;

    GBytes *older = run->checkpoint;
    run->checkpoint = g_bytes_new(data, size);
    g_bytes_unref(older);
    if (run->input->is_watcher)
        run->owes_checkpoint = true;
    else
        send_checkpoint(run);
}

RotaStep rota_checkpoint_sync(RotaRun *run, RotaStepFunc next)
{
    RotaStep step = go_on_with(run, next, __func__);

    if (run->has_failed)
        return step;
    run->wait.kind = WAIT_SYNC;
    run_offer_checkpoint(run);
    tell_host(run, (RotaMessage){ ROTA_MESSAGE_SYNC, .first = ++run->syncs });
    return step;
}

const void *rota_checkpoint_load(RotaRun *run, size_t *size)
{
    size_t saved = run->checkpoint ? g_bytes_get_size(run->checkpoint) : 0;

    if (size)
        *size = saved;
    if (!saved)
        return NULL;
    if (!run->lent || !g_ptr_array_find(run->lent, run->checkpoint, NULL))
        run_lend(run, g_bytes_ref(run->checkpoint));
    return g_bytes_get_data(run->checkpoint, NULL);
}

/* Events */

RotaStep rota_fire(RotaRun *run, const char *key, const char *const *params, RotaStepFunc next)
{
    g_autoptr(GString) event = g_string_append_c(g_string_new(key), '\0');
    RotaStep step = go_on_with(run, next, __func__);

    for (; params && *params; params++)
        g_string_append_c(g_string_append(event, *params), '\0');
    if (!run->input->is_watcher)
        run_misuse(run, "called rota_fire() in a job's run; only the steps of .events may");
    else if (event->len > ROTA_LARGEST_EVENT)
        run_misuse(run, "gave rota_fire() %zu bytes; the limit is 64 KiB", event->len);
    if (run->has_failed)
        return rota_done(run);
    run->wait.kind = WAIT_SYNC;
    tell_host(run, (RotaMessage){ ROTA_MESSAGE_FIRE, .first = ++run->syncs, .bytes = event->str,
                                  .size = event->len });
    return step;
}
