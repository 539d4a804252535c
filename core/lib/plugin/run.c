/* Takes a run from its first step to its cleanup. */

#include <errno.h>

#include "lib/base/error.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/plugin/exec.h"
#include "lib/plugin/run-private.h"

/* How long a run waits for processes that outlive its children, before it counts them as left
 * behind. Most, such as the tee of `exec > >(tee log)`, are about to end. */
#define SETTLING_TIME (100 * ROTA_MILLISECOND)

RotaRun *rota_run_new(const RotaPlugin *plugin, const RotaRunInput *input, RotaJobState *job_state,
                      const RotaRunHost *host, gpointer data)
{
    RotaRun *run = g_new(RotaRun, 1);

    *run = (RotaRun){ plugin,
                      input,
                      host,
                      data,
                      .phase = PHASE_NEW,
                      .next = input->is_watcher ? plugin->events : plugin->start,
                      .is_retry = g_strcmp0(input->facts[ROTA_FACT_CAUSE], "retry") == 0,
                      .command = input->command,
                      .grace_ends = ROTA_NEVER,
                      .job_state = job_state };
    run->checkpoint = input->checkpoint ? g_bytes_ref(input->checkpoint) : NULL;
    run->children = (Children){ host->send, data, input->facts[ROTA_FACT_TAG],
                                .since = rota_clock_uptime(), .run = run };
    g_mutex_init(&run->children.lock);
    return run;
}

void rota_run_free(RotaRun *run)
{
    children_clear(&run->children);
    g_clear_pointer(&run->context, context_free);
    g_free(run->wait.fds);
    g_clear_pointer(&run->watched, g_array_unref);
    g_clear_pointer(&run->lent, g_ptr_array_unref);
    g_clear_pointer(&run->checkpoint, g_bytes_unref);
    g_clear_pointer(&run->unknown_keys, g_hash_table_unref);
    g_free(run->state);
    g_free(run->message);
    g_free(run->intent.reason);
    g_free(run);
}

void rota_run_set_cgroup(RotaRun *run, int fd, bool is_inside)
{
    run->children.cgroup_fd = fd;
    run->children.is_in_cgroup = is_inside;
}

RotaUsage rota_run_usage(const RotaRun *run)
{
    return run->children.usage;
}

static RotaUptime now(const RotaRun *run)
{
    return run->host->now(run->host_data);
}

static void begin_grace(RotaRun *run)
{
    if (run->grace_ends == ROTA_NEVER)
        run->grace_ends = rota_time_add(now(run), run->input->grace);
}

static bool grace_is_over(const RotaRun *run)
{
    return run->kill_asked || (run->grace_ends != ROTA_NEVER && now(run) >= run->grace_ends);
}

static void end_steps(RotaRun *run)
{
    run->phase = PHASE_WINDING_DOWN;
    if (children_close(&run->children, run->is_stopping))
        begin_grace(run);
}

static void announce_call(const RotaRun *run, gconstpointer function)
{
    if (function && run->host && run->host->calling)
        run->host->calling(run->host_data, function);
}

/* The step's continuation; NULL if the run is over. */
static RotaStepFunc call_step(RotaRun *run, RotaStepFunc step)
{
    RunContext *context = run->context;

    announce_call(run, (gconstpointer)step);
    run->promised = NULL;
    run->wait.ended_before = run->children.ended;
    context_enter(context);

    RotaStepFunc next = step(run).next;
    context_leave(context);
    if (!next || next != run->promised)
        run_misuse(run, "returned a step that is not from its last call of rota_done(), "
                        "rota_yield() or their like");
    return run->has_failed || next == run_end_step ? NULL : next;
}

static void take_step(RotaRun *run)
{
    run->has_started |= run->next != run_begin_with_condition && !run->if_holds;
    run_offer_checkpoint(run);
    run->next = call_step(run, run->next);
    run_offer_checkpoint(run);
    if (run->host->step_returned)
        run->host->step_returned(run->host_data, !run->next);
    if (run->next)
        return;
    run->is_stopping = run->stop_asked;
    end_steps(run);
}

/* .stop gets its first step at once, so that no grace is too short for it. */
static void begin_stop(RotaRun *run)
{
    run->is_stopping = true;
    begin_grace(run);
    children_terminate(&run->children);
    if (!run->has_started || !run->plugin->stop) {
        end_steps(run);
        return;
    }
    run->wait.count = 0;
    run->next = run->plugin->stop;
    take_step(run);
}

bool run_need_context(RotaRun *run)
{
    if (!run->context && !(run->context = context_new()))
        run_set_failure(run, g_strconcat("cannot make a main context: ", g_strerror(errno), NULL));
    return run->context != NULL;
}

/* What its libraries do is not known. */
static void begin(RotaRun *run)
{
    const RotaPluginInfo *info = run->input->plugin;
    g_autoptr(GError) error = NULL;

    run->phase = PHASE_STEPPING;
    if (run->input->condition && !g_str_equal(info->name, rota_command_plugin.name))
        run->next = run_begin_with_condition;
    if (run->input->needs_check && !rota_run_check(run->plugin, run->input, &error))
        run_set_failure(run, g_strdup(error->message));
    else if (info->mentions_context || *info->libraries)
        run_need_context(run);
    if (run->has_failed)
        end_steps(run);
}

static bool any_child_has_ended(const RotaRun *run)
{
    const Children *children = &run->children;

    return children->ended > run->wait.ended_before || !children->all ||
           children->ended == g_hash_table_size(children->all);
}

static bool wait_is_over(RotaRun *run)
{
    StepWait *wait = &run->wait;

    if (wait->kind == WAIT_TURN)
        return true;
    if (wait->kind == WAIT_CHILD)
        return child_has_ended(wait->child);
    if (wait->kind == WAIT_ANY_CHILD)
        return any_child_has_ended(run);
    if (wait->kind == WAIT_WAKE && context_take_wake(run->context))
        return true;
    if (wait->kind == WAIT_SYNC)
        return run->syncs_done >= run->syncs;
    if (wait->count && poll(wait->fds, wait->count, 0) > 0)
        return true;
    return now(run) >= wait->deadline;
}

static void explain_killing(RotaRun *run)
{
    if (run->is_stopping && !run->message)
        run->message = g_strdup_printf("it did not stop within its grace of %s, and was killed",
                                       rota_duration_format(run->input->grace).text);
}

/* False if one of them has failed the run. */
static bool dispatch_callbacks(RotaRun *run)
{
    bool had_failed = run->has_failed;

    if (run->context && run->has_started)
        context_dispatch(run->context);
    return had_failed || !run->has_failed;
}

static void go_on(RotaRun *run)
{
    if (run->stop_asked && !run->is_stopping) {
        begin_stop(run);
    } else if (run->children.failure) {
        run_set_failure(run, g_strdup(run->children.failure));
        end_steps(run);
    } else if (run->is_stopping && grace_is_over(run)) {
        explain_killing(run);
        end_steps(run);
    } else if (!dispatch_callbacks(run)) {
        end_steps(run);
    } else if (wait_is_over(run)) {
        take_step(run);
    }
}

static RotaPause wait_until(RotaRun *run, RotaUptime deadline, const StepWait *wait)
{
    if (!run->watched)
        run->watched = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
    g_array_set_size(run->watched, 0);
    if (wait)
        g_array_append_vals(run->watched, wait->fds, (guint)wait->count);
    if (run->context && run->phase == PHASE_STEPPING) {
        RotaDuration timeout = context_watch(run->context, run->watched);

        deadline = MIN(deadline, rota_time_add(now(run), timeout));
    }
    if (children_watch(&run->children, run->watched))
        deadline = MIN(deadline, now(run) + ROTA_PROCESS_POLL);
    return (RotaPause){ .kind = ROTA_PAUSE_WAIT,
                        .fds = (struct pollfd *)(void *)run->watched->data,
                        .count = run->watched->len,
                        .deadline = deadline };
}

static RotaPause pause_between_steps(RotaRun *run)
{
    StepWait *wait = &run->wait;

    if (wait->kind == WAIT_WAKE && context_take_wake(run->context))
        wait->kind = WAIT_TURN;
    if (wait->kind == WAIT_EVENTS || wait->kind == WAIT_WAKE)
        return wait_until(run, MIN(wait->deadline, run->grace_ends), wait);
    if (wait->kind != WAIT_TURN && !wait_is_over(run))
        return wait_until(run, run->grace_ends, NULL);
    return (RotaPause){ .kind = ROTA_PAUSE_YIELD };
}

/* A run whose steps were cut short may have left the job state half way through something. */
static void clean_up(RotaRun *run)
{
    run->phase = PHASE_CLEANING_UP;
    if (!run->has_started)
        return;
    announce_call(run, (gconstpointer)run->plugin->cleanup);
    if (run->plugin->cleanup)
        run->plugin->cleanup(run);
    run_offer_checkpoint(run);
    if (run->is_stopping || run->was_misused || run->children.failure)
        rota_job_state_clear(run->job_state);
}

static bool is_settling(RotaRun *run)
{
    if (!children_have_leftovers(&run->children))
        return false;
    if (!run->settled_by)
        run->settled_by = now(run) + SETTLING_TIME;
    return now(run) < run->settled_by;
}

static Ending ending_of(const RotaRun *run)
{
    if (run->is_stopping)
        return ENDING_STOPPED;
    return run->has_failed && run->intent.ending != ENDING_GAVE_UP ? ENDING_FAILED
                                                                   : run->intent.ending;
}

/* Nothing of it may run beside its next attempt. */
static bool may_leave_processes(const RotaRun *run)
{
    return !run->has_failed && run->intent.ending != ENDING_GAVE_UP &&
           run->intent.ending != ENDING_DEFERRED;
}

static void tell_of_deferral(const RotaRun *run)
{
    RotaMessage message = { ROTA_MESSAGE_DEFER, .delay = run->intent.delay };

    if (run->checkpoint)
        message.bytes = g_bytes_get_data(run->checkpoint, &message.size);
    run->host->send(run->host_data, &message);
}

static RotaPause wind_down(RotaRun *run)
{
    if (!children_are_gone(&run->children)) {
        if (!grace_is_over(run))
            return wait_until(run, run->grace_ends, NULL);
        children_kill(&run->children);
        return wait_until(run, ROTA_NEVER, NULL);
    }
    if (is_settling(run))
        return wait_until(run, run->settled_by, NULL);

    /* Only now, so that a tee can pass on the last lines, which say why the run failed. */
    if (!may_leave_processes(run) && children_end_leftovers(&run->children)) {
        begin_grace(run);
        return wait_until(run, run->grace_ends, NULL);
    }
    if (children_were_killed(&run->children))
        explain_killing(run);
    children_hand_over(&run->children);
    clean_up(run);
    if (ending_of(run) == ENDING_DEFERRED)
        tell_of_deferral(run);
    return (RotaPause){ .kind = ROTA_PAUSE_END };
}

RotaPause rota_run_advance(RotaRun *run)
{
    if (run->phase == PHASE_NEW)
        begin(run);
    children_attend(&run->children);
    if (run->phase == PHASE_STEPPING)
        go_on(run);
    if (run->phase != PHASE_STEPPING)
        return wind_down(run);
    if (run->stop_asked && !run->is_stopping)
        return (RotaPause){ .kind = ROTA_PAUSE_YIELD };
    return pause_between_steps(run);
}

Ending rota_run_ending(const RotaRun *run, const char **message)
{
    Ending ending = ending_of(run);

    *message =
        ending == run->intent.ending && run->intent.reason ? run->intent.reason : run->message;
    return ending;
}

void rota_run_confirm_sync(RotaRun *run, int64_t number)
{
    if (number > run->syncs_done)
        run->syncs_done = number;
}

void rota_run_stop(RotaRun *run)
{
    run->stop_asked = true;
    children_terminate(&run->children);
}

void rota_run_kill(RotaRun *run)
{
    run->stop_asked = run->kill_asked = true;
    children_kill(&run->children);
}

/* .check and .next have no host, and can neither wait nor spawn, so they need few of a run's parts.
 */
static bool end_call(RotaRun *run, GError **error)
{
    g_autofree char *message = run->message;

    g_clear_pointer(&run->lent, g_ptr_array_unref);
    g_clear_pointer(&run->unknown_keys, g_hash_table_unref);
    g_free(run->state);
    g_free(run->intent.reason);
    return !run->has_failed || rota_invalid(error, "%s", message);
}

bool rota_run_check(const RotaPlugin *plugin, const RotaRunInput *input, GError **error)
{
    if (!plugin->check)
        return true;

    RotaJobState job_state = { 0 };
    RotaRun run = { plugin, input, .phase = PHASE_CHECKING, .job_state = &job_state };

    call_step(&run, plugin->check);
    rota_job_state_clear(&job_state);
    return end_call(&run, error);
}

bool rota_run_next(const RotaPlugin *plugin, const RotaRunInput *input, RotaJobState *job_state,
                   RotaInstant after, RotaInstant *slot, GError **error)
{
    RotaRun run = { plugin, input, .phase = PHASE_SCHEDULING, .job_state = job_state };

    *slot = plugin->next(&run, after);
    return end_call(&run, error);
}
