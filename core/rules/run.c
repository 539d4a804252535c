/* The life of a run: from its request, through its attempts, to the requests that its end makes.
 *
 * Between request_submit() and run_start() a run waits with its coordinator. Between run_start()
 * and run_end() it is executed. */

#include <inttypes.h>

#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "model/params.h"
#include "rules/rules.h"

#define STALLED_MESSAGE "; its last resumes made no progress, so it is not resumed again"

RotaRecord request_record(const Request *request)
{
    Job *job = request->job;
    bool is_by_clock = request->cause <= ROTA_CAUSE_BOOT;

    return (RotaRecord){
        .id = effects_of(job)->new_run_id(job->context),
        .job = job->name,
        .status = ROTA_STATUS_RUNNING,
        .cause = request->cause,
        .attempt = 1,
        .due = request->slot,
        .started = ROTA_NEVER,
        .finished = ROTA_NEVER,
        .count = 1,
        .values = request->values,
        .slot_kind = request->slot_kind,
        .ready = is_by_clock ? request->slot + job->jitter : job_now(job),
    };
}

/* 1. A request that gets no run */

static void keep_copy(RotaRecord **place, const RotaRecord *record)
{
    rota_record_free(*place);
    *place = record ? rota_record_copy(record) : NULL;
}

/* Slots that do not run one after another share a record, if it is for one reason. `hung_run` is
 * the one that they are missed for, or 0. The job's handlers hear of each such run once. */
static void decline(Job *job, const RotaRecord *asked, RotaStatus status, const char *reason,
                    int64_t hung_run)
{
    bool may_grow = record_is_for_slot(asked) && (status == ROTA_STATUS_SKIPPED || hung_run);
    bool is_as_before = job->state.hung_run == hung_run;
    RotaRecord record = *asked;

    record.status = status;
    record.message = reason;
    record.finished = job_now(job);
    if (may_grow && job->skipped && is_as_before) {
        record.id = job->skipped->id;
        record.due = job->skipped->due;
        record.ready = record.due + job->jitter;
        record.count += job->skipped->count;
    }
    if (record_is_for_slot(asked))
        keep_copy(&job->skipped, may_grow ? &record : NULL);
    if (record_is_for_slot(asked) || hung_run)
        job->state.hung_run = hung_run;

    effects_of(job)->announce_end(
        job, &(RotaEvent){ .kind = ROTA_EVENT_ENDED, .run = &record, .added = asked->count });
    if (hung_run && is_as_before)
        record.status = ROTA_STATUS_SKIPPED;
    job_conclude(job, &record, NULL);
}

void request_decline(const Request *request, int64_t count, RotaStatus status, const char *reason)
{
    RotaRecord record = request_record(request);

    record.count = count;
    decline(request->job, &record, status, reason, 0);
}

static char *explain_overlap(const Job *job)
{
    const Run *first = job->runs.head->data;
    const char *doing =
        first->is_reported_lost
            ? "on a node that was lost, and may still be going; `rota cancel` ends the wait"
        : run_is_deferred(first)        ? "deferred"
        : first->phase == PHASE_DELAYED ? "waiting to retry"
        : first->phase == PHASE_HELD    ? "held back"
                                        : "still going";

    return g_strdup_printf("run %" PRId64 " is %s", first->record.id, doing);
}

/* Runs start in about the order that they were asked for, so those that wait are the newest. */
unsigned job_count_waiting(const Job *job)
{
    unsigned waiting = 0;

    for (const GList *link = job->runs.tail; link && waiting < MOST_WAITING; link = link->prev) {
        const RotaRecord *record = &((const Run *)link->data)->record;

        if (record->started != ROTA_NEVER || record->cause == ROTA_CAUSE_RESUME)
            break;
        waiting++;
    }
    return waiting;
}

/* A handler always has room for a job that it has no run about, or one job could hide the rest. A
 * backlog is bounded where it is made. */
static bool has_too_many_waiting(const Job *job, const RotaRecord *record)
{
    const char *about = record_about(record);

    if (job->runs.length < MOST_WAITING || record_is_backlog(record) ||
        (about && job_count_notices(job, about) == 0))
        return false;
    return job_count_waiting(job) == MOST_WAITING;
}

static char *explain_backlog(const RotaRecord *record)
{
    static const char reason[] = G_STRINGIFY(MOST_WAITING) " runs are waiting already";
    News news = news_from_values(record->values);

    if (!news.job)
        return g_strdup(reason);
    return g_strdup_printf("not told of run %" PRId64 " of %s: %s", news.run, news.job, reason);
}

/* Why the job takes no such run now; NULL if it does. The caller frees the result. */
static char *find_refusal(const Job *job, const RotaRecord *record, RequestOutcome outcome)
{
    bool outlasts_pause = record->cause == ROTA_CAUSE_TRIGGER || record->cause == ROTA_CAUSE_EVENT;

    if (!outlasts_pause && (job->state.paused || job->state.disabled))
        return g_strdup(job->state.paused ? "the job is paused" : "the job is disabled");
    if (outcome == REQUEST_SKIPPED)
        return explain_overlap(job);
    if (outcome == REQUEST_STARTS && has_too_many_waiting(job, record))
        return explain_backlog(record);
    return NULL;
}

/* A follower has no next slot to end the wait for a lost node, so its handlers hear of each turn.
 */
static void refuse(Job *job, const RotaRecord *record, RequestOutcome outcome, const char *reason)
{
    bool is_blocked = outcome == REQUEST_SKIPPED && job_is_ticking(job) &&
                      (record_is_for_slot(record) || record->cause == ROTA_CAUSE_AFTER);
    bool awaits_lost_node = is_blocked && record->cause == ROTA_CAUSE_AFTER &&
                            ((const Run *)job->runs.head->data)->is_reported_lost;
    const RotaRecord *hung = is_blocked && !awaits_lost_node ? lateness_find_hung_run(job) : NULL;

    if (!hung) {
        decline(job, record, awaits_lost_node ? ROTA_STATUS_MISSED : ROTA_STATUS_SKIPPED, reason,
                0);
        return;
    }

    g_autofree char *message =
        g_strdup_printf("run %" PRId64 " has been going for %s, and may hang", hung->id,
                        rota_duration_format_rough(job_now(job) - hung->started).text);
    decline(job, record, ROTA_STATUS_MISSED, message, hung->id);
}

/* 2. A request that gets one, perhaps in the place of others */

static bool is_replaceable(const Run *run)
{
    return !record_about(&run->record) && !record_is_backlog(&run->record);
}

static const Run *find_retry(const Job *job, RunFilter filter)
{
    for (const GList *link = job->runs.head; link; link = link->next) {
        const Run *run = link->data;

        if (run->record.cause == ROTA_CAUSE_RETRY && run->verdict != ROTA_STATUS_CANCELLED &&
            filter(run))
            return run;
    }
    return NULL;
}

/* The failure before a retry that is replaced was the last attempt after all. */
static void replace(Job *job, RunFilter filter, const char *reason)
{
    const Run *retry = find_retry(job, filter);
    g_autoptr(RotaRecord) failure = retry ? rota_record_copy(&retry->record) : NULL;
    g_autofree char *message = g_strconcat("it failed, and its retry was ", reason, NULL);

    job_cancel(job, reason, filter);
    if (!failure)
        return;
    failure->status = ROTA_STATUS_FAILED;
    failure->message = message;
    job_conclude(job, failure, NULL);
}

static void replace_by(Job *job, RunFilter filter, int64_t by)
{
    g_autofree char *reason = g_strdup_printf("replaced by run %" PRId64, by);

    replace(job, filter, reason);
}

/* Under `overlap: queue` a follower waits with its leaders' newest success alone. One without a
 * slot does not take the place of one with. */
static void skip_outdated_round(Job *job, const RotaRecord *newer)
{
    for (GList *link = job->runs.tail; link; link = link->prev) {
        Run *run = link->data;
        const RotaRecord *older = &run->record;

        if (older->cause == ROTA_CAUSE_AFTER && is_replaceable(run) && run_is_waiting(run) &&
            !run_has_its_turn(run) && older->due <= newer->due &&
            (older->slot_kind == SLOT_NONE || newer->slot_kind != SLOT_NONE)) {
            g_autofree char *reason =
                g_strdup_printf("run %" PRId64 " follows a newer success in its place", newer->id);

            run_stop(run, ROTA_STATUS_SKIPPED, reason);
            return;
        }
    }
}

/* No run of a follower starts beside a leader of its round. One that would come again is dropped.
 */
static void make_way_for_leader(Job *follower, const char *leader)
{
    if (follower->runs.length == 0)
        return;

    g_autofree char *reason = g_strdup_printf("replaced, as %s runs again for this slot", leader);
    replace(follower, rounds_will_repeat, reason);
    rounds_review_runs(follower);
}

/* A job's only leader comes back to a round only if it is asked to. */
static void tell_followers_of_run(Job *job, SlotKind kind)
{
    JobCall call = { JOB_CALL_MAKE_WAY, .caller = job->name };

    for (size_t i = 0; i < job->spec->followers.count; i++) {
        const JobSpec *follower = job->spec->followers.items[i];
        g_autoptr(GSList) jobs = slot_is_rerun(kind) || follower->when.after.count > 1
                                     ? dependents_reach(job, follower->name, &call)
                                     : NULL;

        for (const GSList *each = jobs; each; each = each->next)
            make_way_for_leader(each->data, job->name);
    }
}

/* A retry of the opposite news would come after this news, and so have the last word. */
static void drop_outdated_news(Job *handler, const RotaRecord *record)
{
    News news = news_from_values(record->values);
    unsigned left = news_is_of_failing(&news) ? job_count_notices(handler, news.job) : 0;
    g_autoptr(GSList) jobs = left ? effects_of(handler)->find(handler, news.job) : NULL;

    if (!jobs || ((const Job *)jobs->data)->spec->policy.notify != NOTIFY_CHANGE)
        return;
    for (GList *link = handler->runs.tail, *previous; link && left > 0; link = previous) {
        Run *run = link->data;

        previous = link->prev;
        if (g_strcmp0(record_about(&run->record), news.job) != 0)
            continue;
        left--;

        News older = news_from_values(run->record.values);
        if (run->record.attempt > 1 && run_is_waiting(run) && news_is_of_failing(&older) &&
            older.cause != news.cause)
            run_stop(run, ROTA_STATUS_CANCELLED, "its news is out of date");
    }
}

static bool is_held_in_the_way(const Run *run)
{
    return !record_about(&run->record) && !record_gives_way(&run->record) && run_is_waiting(run) &&
           job_state_holds(&run->job->state, &run->record);
}

void job_replace_held(Job *job, int64_t trigger)
{
    if (!job_is_ticking(job) && job->spec->policy.overlap != OVERLAP_ALLOW)
        replace_by(job, is_held_in_the_way, trigger);
}

const Run *job_queued_trigger(const Job *job)
{
    const Run *last = job->runs.tail ? job->runs.tail->data : NULL;

    return last && last->record.cause == ROTA_CAUSE_TRIGGER && !run_has_its_turn(last) ? last
                                                                                       : NULL;
}

static void open_run(Job *job, const RotaRecord *record, RequestOutcome outcome)
{
    bool allows_overlap = job->spec->policy.overlap == OVERLAP_ALLOW;

    if (outcome == REQUEST_REPLACES)
        replace_by(job, is_replaceable, record->id);
    if (outcome == REQUEST_QUEUED && record->cause == ROTA_CAUSE_AFTER &&
        !record_is_backlog(record))
        skip_outdated_round(job, record);
    if (record_about(record))
        drop_outdated_news(job, record);
    if (record_is_for_slot(record))
        keep_copy(&job->skipped, NULL);

    Run *run = effects_of(job)->open(job, record, NULL);
    run->takes_turn = outcome != REQUEST_STARTS || (record_gives_way(record) && !allows_overlap);
    effects_of(job)->submit(run, 0);
    if (outcome == REQUEST_QUEUED && job->runs.length == 2)
        effects_of(job)->wake(job); /* for lateness_wakeup() */
    tell_followers_of_run(job, record->slot_kind);
}

ActionResult request_submit(const Request *request)
{
    Job *job = request->job;
    RotaRecord record = request_record(request);
    g_autoptr(Values) values = params_add_defaults(job->spec, request->values);

    record.values = values;
    if (request->cause == ROTA_CAUSE_TRIGGER)
        job_replace_held(job, record.id);

    RequestOutcome outcome = policy_admit(job, &record);
    g_autofree char *refusal =
        request->lack ? g_strdup(request->lack) : find_refusal(job, &record, outcome);

    if (request->lack)
        decline(job, &record, ROTA_STATUS_SKIPPED, refusal, 0);
    else if (refusal)
        refuse(job, &record, outcome, refusal);
    else
        open_run(job, &record, outcome);
    return (ActionResult){ refusal ? REQUEST_SKIPPED : outcome, record.id, .due = record.due };
}

/* 3. The start, and a stop before the end */

void run_start(Run *run)
{
    Job *job = run->job;

    run->phase = PHASE_RUNNING;
    run->spec = job->spec;
    run->record.started = job_now(job);

    run->isolation = crashes_isolation(&job->state, job->spec);
    checkpoint_lend(run);
}

void run_stop(Run *run, RotaStatus status, const char *reason)
{
    if (run_is_waiting(run)) {
        run_end(run, status, reason, NULL);
        return;
    }
    run_condemn(run, status, reason);
    effects_of(run->job)->halt(run);
}

void job_cancel(Job *job, const char *reason, RunFilter filter)
{
    /* From the newest, so that the end of one lets none of the others start. */
    for (GList *link = job->runs.tail, *previous; link; link = previous) {
        previous = link->prev;
        if (!filter || filter(link->data))
            run_stop(link->data, ROTA_STATUS_CANCELLED, reason);
    }
}

/* 4. The end, and the next attempt */

/* A triggered run would have to wait for that attempt until the job is resumed. */
static bool retry_would_hold_trigger(const Run *run)
{
    RotaRecord retry = { .cause = ROTA_CAUSE_RETRY, .due = run->record.due };
    const Run *trigger = job_queued_trigger(run->job);

    return trigger && trigger != run && job_state_holds(&run->job->state, &retry);
}

/* It is woken at its timeout, to end. */
static RotaDuration delay_of_deferral(const Run *run)
{
    const RotaRecord *record = &run->record;
    RotaDuration timeout = run->job->spec->policy.timeout;
    RotaDuration spent = record_time_spent(record) + record->finished - record->started;

    return MIN(run->continuation.delay, timeout == ROTA_NEVER ? timeout : MAX(timeout - spent, 0));
}

static NextAttempt decide_next_attempt(const Run *run, bool may_resume)
{
    const Job *job = run->job;

    if (run->record.status == ROTA_STATUS_DEFERRED)
        return (NextAttempt){ true, ROTA_CAUSE_RESUME, delay_of_deferral(run) };
    if (run->continuation.has_given_up || job->state.retired || job->context->has_no_future ||
        retry_would_hold_trigger(run))
        return (NextAttempt){ .again = false };
    return policy_next_attempt(&job->spec->policy, &run->record,
                               may_resume && checkpoint_resumes(run));
}

/* `timeout` and `warn-after` go on counting from the first deferral, and begin again with a retry.
 * The caller owns a reference. */
static Values *values_of_attempt(const Run *ended, RotaCause cause)
{
    const RotaRecord *last = &ended->record;
    bool counts = values_get(last->values, VALUE_BEGAN) != NULL;
    const Policy *policy = &ended->job->spec->policy;
    bool begins = last->status == ROTA_STATUS_DEFERRED &&
                  (policy->timeout != ROTA_NEVER || policy->warn_after);

    if (counts ? cause == ROTA_CAUSE_RESUME : !begins)
        return values_ref(last->values);

    ValuesBuilder *values = values_builder_new();
    values_builder_add(values, last->values);
    if (counts)
        g_tree_remove(values, VALUE_BEGAN);
    else
        values_builder_set_number(values, VALUE_BEGAN, last->started);
    return values_builder_end(values);
}

static Run *open_attempt(Run *ended, RotaCause cause, RotaDuration delay)
{
    const RotaRecord *last = &ended->record;
    g_autoptr(Values) values = values_of_attempt(ended, cause);
    RotaRecord record = request_record(
        &(Request){ ended->job, cause, last->due, values, .slot_kind = last->slot_kind });

    record.ready = rota_time_add(record.ready, delay);
    record.attempt = last->attempt + 1;
    record.resumes = last->resumes + (cause == ROTA_CAUSE_RESUME);

    Run *next = effects_of(ended->job)->open(ended->job, &record, ended);
    next->takes_turn = ended->takes_turn;
    checkpoint_hand_on(ended, next);
    return next;
}

static void follow_up(Run *run, bool may_resume, GBytes *output)
{
    const Effects *effects = effects_of(run->job);
    NextAttempt next = decide_next_attempt(run, may_resume);
    Run *successor = next.again ? open_attempt(run, next.cause, next.delay) : NULL;
    RotaEvent event = {
        .kind = ROTA_EVENT_ENDED,
        .run = &run->record,
        .output = output,
        .added = 1,
        .successor = successor ? &successor->record : NULL,
        .successor_delay = next.delay,
    };

    effects->announce_end(run->job, &event);
    /* Of a run that another daemon started, only the output is known. */
    if (run->spec ? run->has_printed : output != NULL)
        handlers_tell(run->job, ON_OUTPUT, ROTA_CAUSE_OUTPUT, &run->record, output);
    checkpoint_settle(run);
    reruns_remember(run->job, &run->record);
    if (successor) {
        effects->submit(successor, next.delay);
        rounds_review_runs(run->job);
    } else if (!run->is_reported_lost || run->record.status != ROTA_STATUS_INTERRUPTED) {
        job_conclude(run->job, &run->record, output);
    } else {
        dependents_tell_followers(run->job, &run->record);
    }
}

/* Why a run that has ended so counts as cancelled; NULL if it does not. A cancel that crossed with
 * its end must still rule out another attempt. */
static const char *find_cancel(const Run *run, RotaStatus status)
{
    bool is_deferred = status == ROTA_STATUS_DEFERRED;

    if (run->verdict == ROTA_STATUS_CANCELLED && (is_deferred || rota_status_is_failure(status)))
        return run->reason;
    if (is_deferred && run->job->state.retired)
        return "the job was removed";
    return is_deferred && run->job->context->has_no_future ? "no daemon could go on with it" : NULL;
}

void run_end(Run *run, RotaStatus status, const char *message, GBytes *output)
{
    const char *cancel = find_cancel(run, status);
    g_autofree char *both = cancel ? g_strjoin("; ", cancel, message, NULL) : NULL;

    run->record.status = cancel ? ROTA_STATUS_CANCELLED : status;
    run->record.message = cancel ? both : message;
    if (run->record.finished == ROTA_NEVER)
        run->record.finished = job_now(run->job);

    bool is_stalled = crashes_count_end(run);
    g_autofree char *explained = is_stalled ? g_strconcat(message, STALLED_MESSAGE, NULL) : NULL;
    if (is_stalled)
        run->record.message = explained;
    follow_up(run, !is_stalled, output);
    requests_answer(run->job->context);
    if (record_is_for_event(&run->record))
        events_review_runs(run->job);
    effects_of(run->job)->close(run);
}

/* 5. What the last attempt asks of other jobs */

/* One after the other, since a skipped round can skip another all the way down a chain. */
void requests_answer(RuleContext *context)
{
    if (context->is_answering)
        return;
    context->is_answering = true;
    for (Request *request; (request = g_queue_pop_head(&context->requests)); g_free(request)) {
        request_submit(request);
        values_unref(request->values);
        g_free(request->lack);
    }
    context->is_answering = false;
}

void job_conclude(Job *job, const RotaRecord *record, GBytes *output)
{
    dependents_tell(job, record, output);
    requests_answer(job->context);
}

void job_receive(Job *job, const JobCall *call)
{
    if (call->kind == JOB_CALL_MAKE_WAY)
        make_way_for_leader(job, call->caller);
    else
        dependents_receive(job, call);
    requests_answer(job->context);
}
