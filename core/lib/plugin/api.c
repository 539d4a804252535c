/* The functions of <rota/plugin.h>, but for those about children. */

#include <string.h>
#include <unistd.h>

#include "lib/base/quantity.h"
#include "lib/base/suggest.h"
#include "lib/base/time.h"
#include "lib/plugin/run-private.h"

/* Ending a step */

/* Formats a message and cuts it to ROTA_LONGEST_MESSAGE. The caller frees it. */
G_GNUC_PRINTF(1, 0) static char *run_format(const char *format, va_list arguments)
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

/* A .check has no host, so what it reports is dropped. */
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
    tell_host(run, (RotaMessage){ ROTA_MESSAGE_CHECKPOINT,
                                  .bytes = g_bytes_get_data(run->checkpoint, NULL), .size = size });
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

/* Options and facts. A wrong question gets a harmless answer, and fails the run. */

#define TYPE(name) (1U << ROTA_OPTION_##name)
#define ANY_TYPE (~0U)

static void refuse_name(RotaRun *run, const char *name)
{
    const RotaPluginInfo *plugin = run->input->plugin;
    RotaSuggestion suggestion = { .typed = name };

    for (size_t i = 0; i < plugin->option_count; i++)
        rota_suggestion_offer(&suggestion, plugin->options[i].name);

    g_autofree char *hint = rota_suggestion_hint(&suggestion, "");
    run_misuse(run, "asked for the option \"%s\", which it does not declare%s", name, hint);
}

/* NULL after a mistake. */
static const RotaValue *find(RotaRun *run, const char *name, unsigned types, const char *getter)
{
    const RotaPluginInfo *plugin = run->input->plugin;
    const RotaOption *option = name ? rota_plugin_info_find(plugin, name) : NULL;

    if (!option) {
        refuse_name(run, name ? name : "(null)");
        return NULL;
    }
    if (!(types & (1U << option->type))) {
        run_misuse(run, "read the %s option \"%s\" with %s()", rota_option_type_name(option->type),
                   name, getter);
        return NULL;
    }
    return &run->input->values[option - plugin->options];
}

/* A plugin that is sure of an option does not test for NULL, so a mistake gives empty text. */
static const char *item_of(const RotaValue *value, size_t index)
{
    if (!value)
        return index == 0 ? "" : NULL;
    return index < value->count ? value->items[index] : NULL;
}

static int64_t number_of(const RotaValue *value, bool (*parse)(const char *, int64_t *, GError **))
{
    int64_t number = 0;

    if (value && value->count)
        parse(value->items[0], &number, NULL);
    return number;
}

bool rota_option_is_set(RotaRun *run, const char *name)
{
    const RotaValue *value = find(run, name, ANY_TYPE, __func__);

    return value && value->items;
}

const char *rota_option_string(RotaRun *run, const char *name)
{
    return item_of(find(run, name, TYPE(STRING) | TYPE(PATH), __func__), 0);
}

const char *rota_option_path(RotaRun *run, const char *name)
{
    return item_of(find(run, name, TYPE(PATH), __func__), 0);
}

int64_t rota_option_int(RotaRun *run, const char *name)
{
    return number_of(find(run, name, TYPE(INT), __func__), rota_int_parse);
}

RotaDuration rota_option_duration(RotaRun *run, const char *name)
{
    return number_of(find(run, name, TYPE(DURATION), __func__), rota_duration_parse);
}

int64_t rota_option_size(RotaRun *run, const char *name)
{
    return number_of(find(run, name, TYPE(SIZE), __func__), rota_size_parse);
}

bool rota_option_bool(RotaRun *run, const char *name)
{
    const RotaValue *value = find(run, name, TYPE(BOOL), __func__);
    bool truth = false;

    if (value && value->count)
        rota_bool_parse(value->items[0], &truth, NULL);
    return truth;
}

size_t rota_option_count(RotaRun *run, const char *name)
{
    const RotaValue *value = find(run, name, TYPE(LIST) | TYPE(MAP), __func__);

    return value ? value->count : 0;
}

const char *rota_option_item(RotaRun *run, const char *name, size_t index)
{
    return item_of(find(run, name, TYPE(LIST) | TYPE(MAP), __func__), index);
}

const char *rota_option_key(RotaRun *run, const char *name, size_t index)
{
    const RotaValue *value = find(run, name, TYPE(MAP), __func__);

    if (!value)
        return item_of(NULL, index);
    return index < value->count ? value->keys[index] : NULL;
}

const char *rota_run_info(RotaRun *run, const char *key)
{
    for (size_t i = 0; key && i < ROTA_FACT_COUNT; i++) {
        if (g_strcmp0(rota_fact_names[i].key, key) == 0)
            return run->input->facts[i];
    }
    return key ? rota_input_find_given(run->input, key) : NULL;
}
