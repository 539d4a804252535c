/* The trigger operation: asks for a run, and may wait for its outcome, through a restart too. */

#include <inttypes.h>

#include "control/chain-watch.h"
#include "control/obstacle.h"
#include "control/typed-slots.h"
#include "control/waits.h"
#include "lib/calendar/instant.h"
#include "model/params.h"

typedef struct {
    char *job;
    Values *params;
    char *due;
    char *key;
    bool wait, wait_all;
    bool resumable;
    char *first_runs, *first_outcome; /* of a wait that an earlier daemon began */

    RotaInstant slot; /* that `due` stands for; once it is answered, the run's `due` */
    char *remark;     /* on the slot, until it has been given; NULL for none */
    char *repair;     /* the command for an earlier slot that needs a run; NULL for none */
    const char *outcome;
    GArray *runs;       /* the ids of the first attempts; NULL until it is answered */
    GArray *awaited;    /* the ids of the attempts that have yet to end; NULL for a repeat too */
    GSList *early;      /* of RotaRecord: the runs that were cancelled before the answer */
    RotaRecord *failed; /* of a job for all nodes, a failure that is to be told last */
    ChainWatch *watch;
    Json *answer; /* while it is found out whether the run can start */
} TriggerCall;

/* Waiting */

/* `outcome` is as in WatchedTrigger. */
static void watch_chain(Call *call, TriggerCall *trigger, const char *outcome)
{
    trigger->watch =
        chain_watch_new(call, &(WatchedTrigger){ trigger->job, trigger->runs, trigger->slot,
                                                 outcome, trigger->wait_all, trigger->repair });
}

static void give_attempt(Call *call, TriggerCall *trigger, const RotaRecord *run)
{
    Json *json = json_begin();

    put_run(json, run);
    json_put_text(json, "outcome", trigger->outcome);
    if (trigger->remark)
        json_put_text(json, "remark", trigger->remark);
    g_clear_pointer(&trigger->remark, g_free);
    call_give(call, json);
}

/* Replaces the attempt that has ended with the next, if there is one. False if it was not awaited.
 */
static bool advance_awaited(GArray *awaited, const RotaEvent *end)
{
    for (unsigned i = 0; i < awaited->len; i++) {
        if (g_array_index(awaited, int64_t, i) != end->run->id)
            continue;
        g_array_remove_index_fast(awaited, i);
        if (end->successor)
            g_array_append_val(awaited, end->successor->id);
        return true;
    }
    return false;
}

/* The last object is the outcome of the whole, so it is a failure if any node had one. */
static void await_attempt(Call *call, gpointer state, const RotaEvent *event)
{
    TriggerCall *trigger = state;

    if (event->kind != ROTA_EVENT_ENDED)
        return;
    if (!trigger->runs && event->run->status == ROTA_STATUS_CANCELLED)
        trigger->early = g_slist_prepend(trigger->early, rota_record_copy(event->run));
    if (!trigger->awaited || !advance_awaited(trigger->awaited, event))
        return;

    if (!event->successor && !record_is_done(event->run) && !trigger->failed)
        trigger->failed = rota_record_copy(event->run);
    else
        give_attempt(call, trigger, event->run);
    if (trigger->awaited->len > 0)
        return;
    if (trigger->failed)
        give_attempt(call, trigger, trigger->failed);
    if (trigger->wait_all)
        watch_chain(call, trigger, NULL);
    else
        call_end(call, NULL);
}

static GArray *list_runs(const ActionResult *result)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int64_t));

    return result->runs ? g_array_append_vals(ids, result->runs->data, result->runs->len)
                        : g_array_append_val(ids, result->run);
}

/* Tells the caller what to ask the next daemon, should this one go before the outcome. */
static void offer_resume(Call *call, const TriggerCall *trigger)
{
    g_autoptr(GString) runs = g_string_new(NULL);
    Json *json = json_begin();

    for (unsigned i = 0; i < trigger->runs->len; i++)
        g_string_append_printf(runs, "%s%" PRId64, i ? " " : "",
                               g_array_index(trigger->runs, int64_t, i));
    json_open_object(json, "resume");
    json_put_text(json, "operation", "trigger-outcome");
    json_open_object(json, "arguments");
    json_put_text(json, "job", trigger->job);
    json_put_text(json, "runs", runs->str);
    json_put_number(json, "slot", trigger->slot);
    json_put_text(json, "outcome", trigger->outcome);
    json_put_truth(json, "wait_all", trigger->wait_all);
    json_close_object(json);
    json_close_object(json);
    call_give(call, json);
}

static void await_outcome(Call *call, TriggerCall *trigger, const ActionResult *result)
{
    trigger->slot = result->due;
    trigger->runs = list_runs(result);
    if (trigger->resumable)
        offer_resume(call, trigger);
    if (result->is_repeat) {
        watch_chain(call, trigger, trigger->outcome);
        return;
    }
    trigger->awaited = list_runs(result);
    for (const GSList *each = trigger->early; each; each = each->next)
        await_attempt(call, trigger, &(RotaEvent){ ROTA_EVENT_ENDED, .run = each->data });
}

/* Asking */

static void finish_answer(Call *call, const char *obstacle)
{
    TriggerCall *trigger = call->state;

    json_put_text(trigger->answer, "waits_for", obstacle);
    call_answer(call, g_steal_pointer(&trigger->answer));
}

static void give_answer(Call *call, TriggerCall *trigger, const ActionResult *result)
{
    Json *json = trigger->answer = json_begin();

    json_put_text(json, "job", trigger->job);
    json_put_number(json, "id", result->run);
    json_put_text(json, "outcome", trigger->outcome);
    json_put_instant(json, "due", result->due);
    json_put_truth(json, "repairs", result->repairs);
    if (trigger->remark)
        json_put_text(json, "remark", trigger->remark);
    if (result->outcome == REQUEST_STARTS && !result->is_repeat)
        obstacle_find(call, trigger->job, result->run, finish_answer);
    else
        finish_answer(call, NULL);
}

static void on_triggered(const ActionResult *result, const GError *error, gpointer data)
{
    static const char *const outcomes[] = {
        [REQUEST_STARTS] = "started",
        [REQUEST_QUEUED] = "queued",
        [REQUEST_REPLACES] = "replacing",
        [REQUEST_SKIPPED] = "skipped",
    };
    g_autoptr(HeldCall) call = data;
    TriggerCall *trigger = call->state;

    if (result)
        trigger->outcome = result->is_repeat ? "repeated" : outcomes[result->outcome];
    if (result && (result->repairs || result->is_repeat || result->outcome == REQUEST_SKIPPED)) {
        g_clear_pointer(&trigger->remark, g_free);
        g_clear_pointer(&trigger->repair, g_free);
    }

    /* Whoever waits for the outcome needs no promise that the run would outlast a restart. */
    if (result && trigger->wait && result->outcome != REQUEST_SKIPPED)
        await_outcome(call, trigger, result);
    else if (error && call->redactor)
        call_fail(call, error->domain == ROTA_ERROR ? (RotaError)error->code : ROTA_ERROR_FAILED,
                  "%s", redact_text(call->redactor, trigger->job, error->message));
    else if (error || !result)
        call_end(call, error);
    else
        give_answer(call, trigger, result);
}

static void ask_for_run(Call *call, const TriggerCall *trigger)
{
    g_autoptr(Values) values = call_make_values(call, trigger->params);
    ActionRequest asked = { ACTION_TRIGGER, .slot = trigger->slot, .values = values,
                            .key = trigger->key };

    if (trigger->wait && !call->has_ended)
        call_follow(call, trigger->job);
    jobs_act(call->daemon->jobs, &asked, trigger->job, on_triggered, call_hold(call));
}

static void on_round_read(GPtrArray *runs, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    TriggerCall *trigger = call->state;

    if (error) {
        call_end(call, error);
        return;
    }
    if (runs->len > 0)
        trigger->slot = ((const PastRun *)runs->pdata[0])->record->due;
    ask_for_run(call, trigger);
}

/* A round that has no slot is due at an instant which is finer than any that is printed. */
static bool read_round(Call *call, const JobSpec *job, const char *due)
{
    RotaPeriod period;

    if (job_spec_clock(job) || job->when.after.count == 0 ||
        !store_is_durable(call->daemon->store) ||
        !rota_period_parse(due, slot_zone(job), &period, NULL) || period.is_day)
        return false;
    call_read_history(
        call, &(HistoryQuery){ job->name, .from = period.first, .until = period.last, .limit = 1 },
        on_round_read);
    return true;
}

static void find_slot(gpointer data)
{
    g_autoptr(HeldCall) call = data;
    g_autoptr(GError) error = NULL;
    TriggerCall *trigger = call->state;
    Jobs *jobs = call->daemon->jobs;
    const JobSpec *job = config_find_job(jobs_config(jobs), trigger->job, &error);
    const JobSpec *clock = job ? job_spec_clock(job) : NULL;
    JobState state = clock ? jobs_find_state(jobs, clock) : (JobState){ 0 };

    if (!job || !slot_parse(trigger->due, job, &state, &trigger->slot, &error)) {
        call_end(call, error);
        return;
    }
    if (clock && trigger->slot > rota_scheduler_wall_time(call->daemon->scheduler))
        trigger->remark = g_strdup("that slot has yet to come, and will run again in its time");
    if (!read_round(call, job, trigger->due))
        ask_for_run(call, trigger);
}

/* NULL unless the job is in the file, and has slots. */
static const JobSpec *find_job_with_slots(Call *call, const TriggerCall *trigger)
{
    const JobSpec *job = config_find_job(jobs_config(call->daemon->jobs), trigger->job, NULL);

    return job && job_spec_clock(job) ? job : NULL;
}

/* A plain trigger may be meant for an earlier slot, so its answer names one that needs a run. A
 * history that cannot be read does not keep the job from running. */
static void on_slots_read(const Successes *successes, const GError *error G_GNUC_UNUSED,
                          gpointer data)
{
    g_autoptr(HeldCall) call = data;
    TriggerCall *trigger = call->state;
    Jobs *jobs = call->daemon->jobs;
    const JobSpec *job = find_job_with_slots(call, trigger);
    RotaInstant slot = job ? waits_find_blocking_slot(jobs, job) : 0;

    if (job && !slot && successes) {
        g_autoptr(GHashTable) going = slots_find_going(jobs, job);
        slot = slots_span(jobs, job, successes->failed, going).last;
    }
    if (slot) {
        trigger->repair = slot_spell_trigger(job, slot);
        trigger->remark = g_strdup_printf(
            "this run is for no slot, and %s still needs a success; for that one: %s",
            slot_format(job, slot).text, trigger->repair);
    }
    ask_for_run(call, trigger);
}

static void read_slots(gpointer data)
{
    Call *call = data;
    const TriggerCall *trigger = call->state;

    store_read_successes(call->daemon->store, trigger->job,
                         (TimeRange){ 1, rota_scheduler_wall_time(call->daemon->scheduler) },
                         on_slots_read, call);
}

/* Each named token has keys of its own, so that none can learn of another's run, or prevent it. */
static bool qualify_key(TriggerCall *trigger, const Rights *rights, GError **error)
{
    if (!trigger->key || !rights || !rights->name)
        return true;
    if (!key_check(trigger->key, error))
        return false;

    KeyDigest digest = key_digest(rights->name, trigger->key);
    g_free(trigger->key);
    trigger->key = g_strconcat("token ", digest.text, NULL);
    return true;
}

/* The rules check them too, but an error that quotes a param must not get to redact_text(). */
static bool check_params(Call *call, const TriggerCall *trigger, GError **error)
{
    const JobSpec *job = config_find_job(jobs_config(call->daemon->jobs), trigger->job, NULL);

    return !call->redactor || !job || params_check_given(job, trigger->params, error);
}

static void begin(Call *call, gpointer state)
{
    TriggerCall *trigger = state;
    g_autoptr(GError) error = NULL;

    trigger->wait |= trigger->wait_all;
    if (!qualify_key(trigger, call->rights, &error) || !check_params(call, trigger, &error))
        call_end(call, error);
    else if (trigger->due)
        jobs_refresh(call->daemon->jobs, find_slot, call_hold(call));
    else if (find_job_with_slots(call, trigger) && !store_trouble(call->daemon->store))
        jobs_refresh(call->daemon->jobs, read_slots, call_hold(call));
    else
        ask_for_run(call, trigger);
}

static void clear(gpointer state)
{
    TriggerCall *trigger = state;

    g_clear_pointer(&trigger->runs, g_array_unref);
    g_clear_pointer(&trigger->awaited, g_array_unref);
    g_clear_pointer(&trigger->watch, chain_watch_free);
    g_slist_free_full(trigger->early, (GDestroyNotify)rota_record_free);
    rota_record_free(trigger->failed);
    if (trigger->answer)
        g_free(json_finish(trigger->answer));
    g_free(trigger->remark);
    g_free(trigger->repair);
}

static const Parameter parameters[] = {
    { "job", PARAMETER_TEXT, offsetof(TriggerCall, job), .is_required = true },
    { "params", PARAMETER_PARAMS, offsetof(TriggerCall, params), .is_required = false },
    { "due", PARAMETER_TEXT, offsetof(TriggerCall, due), .is_required = false },
    { "key", PARAMETER_TEXT, offsetof(TriggerCall, key), .is_required = false },
    { "wait", PARAMETER_TRUTH, offsetof(TriggerCall, wait), .is_required = false },
    { "wait_all", PARAMETER_TRUTH, offsetof(TriggerCall, wait_all), .is_required = false },
    { "resumable", PARAMETER_TRUTH, offsetof(TriggerCall, resumable), .is_required = false },
    { 0 },
};

const Operation operation_trigger = {
    .name = "trigger",
    .parameters = parameters,
    .state_size = sizeof(TriggerCall),
    .begin = begin,
    .on_event = await_attempt,
    .clear = clear,
};

/* A later attempt of a trigger has its `due`. */
static void await_live_runs(const JobView *view, gpointer data)
{
    TriggerCall *trigger = data;
    int64_t first = g_array_index(trigger->runs, int64_t, 0);

    for (size_t i = 0; i < view->run_count; i++) {
        const RotaRecord *run = view->runs[i].record;

        if (run->id == first || (run->id > first && run->attempt > 1 && run->due == trigger->slot))
            g_array_append_val(trigger->awaited, run->id);
    }
}

static void give_past_run(GPtrArray *runs, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    const TriggerCall *trigger = call->state;

    if (error || runs->len == 0) {
        call_end_without_runs(call, trigger->job, g_array_index(trigger->runs, int64_t, 0));
        return;
    }
    give_attempt(call, call->state, ((const PastRun *)runs->pdata[0])->record);
    call_end(call, NULL);
}

/* A ChainWatch needs the job to be in the file, and a daemon that stays to read the history. */
static void await_alone(Call *call, TriggerCall *trigger)
{
    trigger->wait_all = false;
    trigger->outcome = trigger->first_outcome;
    trigger->awaited = g_array_new(FALSE, FALSE, sizeof(int64_t));
    jobs_view(call->daemon->jobs, trigger->job, await_live_runs, trigger, NULL);
    if (trigger->awaited->len > 0)
        call_follow(call, trigger->job);
    else
        call_read_history(call,
                          &(HistoryQuery){ trigger->job, .from = trigger->slot,
                                           .until = trigger->slot, .limit = 1 },
                          give_past_run);
}

static void resume_waiting(gpointer data)
{
    g_autoptr(HeldCall) call = data;
    TriggerCall *trigger = call->state;
    Jobs *jobs = call->daemon->jobs;

    if (call->has_ended)
        return;
    if (config_find_job(jobs_config(jobs), trigger->job, NULL) &&
        (trigger->wait_all || !jobs_are_stopping(jobs)))
        watch_chain(call, trigger, trigger->first_outcome);
    else
        await_alone(call, trigger);
}

static void begin_resuming(Call *call, gpointer state)
{
    TriggerCall *trigger = state;
    g_auto(GStrv) ids = g_strsplit(trigger->first_runs, " ", -1);

    trigger->runs = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (char **id = ids; *id; id++)
        g_array_append_val(trigger->runs, (int64_t){ g_ascii_strtoll(*id, NULL, 10) });
    if (trigger->runs->len > 0)
        jobs_refresh(call->daemon->jobs, resume_waiting, call_hold(call));
    else
        call_fail(call, ROTA_ERROR_INVALID, "runs: it names no run");
}

static const Parameter resume_parameters[] = {
    { "job", PARAMETER_TEXT, offsetof(TriggerCall, job), .is_required = true },
    { "runs", PARAMETER_TEXT, offsetof(TriggerCall, first_runs), .is_required = true },
    { "slot", PARAMETER_COUNT, offsetof(TriggerCall, slot), .is_required = true },
    { "outcome", PARAMETER_TEXT, offsetof(TriggerCall, first_outcome), .is_required = true },
    { "wait_all", PARAMETER_TRUTH, offsetof(TriggerCall, wait_all), .is_required = false },
    { 0 },
};

const Operation operation_trigger_outcome = {
    .name = "trigger-outcome",
    .parameters = resume_parameters,
    .state_size = sizeof(TriggerCall),
    .begin = begin_resuming,
    .on_event = await_attempt,
    .clear = clear,
};
