/* The life of a run: from its request, through its attempts, to the requests that its end makes.
 *
 * Between request_submit() and run_start() a run waits with its coordinator. Between run_start()
 * and run_end() it is executed. */

#include <inttypes.h>

#include "rules/rules.h"

/* How many runs of a handler, or of a job under `overlap: allow`, may wait to start. */
#define MOST_WAITING 1000

#define STALLED_MESSAGE "; its last resumes made no progress, so it is not resumed again"

static RotaRecord new_record(const Request *request)
{
    Job *job = request->job;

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
    };
}

/* 1. A request that gets no run */

static void keep_copy(RotaRecord **place, const RotaRecord *record)
{
    rota_record_free(*place);
    *place = record ? rota_record_copy(record) : NULL;
}

/* Slots that are skipped one after another share a record. */
static void decline(Job *job, const RotaRecord *asked, RotaStatus status, const char *reason)
{
    bool may_grow = record_is_for_slot(asked) && status == ROTA_STATUS_SKIPPED;
    RotaRecord record = *asked;

    record.status = status;
    record.message = reason;
    record.finished = job_now(job);
    if (may_grow && job->skipped) {
        record.id = job->skipped->id;
        record.due = job->skipped->due;
        record.count += job->skipped->count;
    }
    if (record_is_for_slot(asked))
        keep_copy(&job->skipped, may_grow ? &record : NULL);

    effects_of(job)->announce_end(
        job, &(RotaEvent){ .kind = ROTA_EVENT_ENDED, .run = &record, .added = asked->count });
    job_conclude(job, &record, NULL);
}

void request_decline(const Request *request, int64_t count, RotaStatus status, const char *reason)
{
    RotaRecord record = new_record(request);

    record.count = count;
    decline(request->job, &record, status, reason);
}

static char *explain_overlap(const Job *job)
{
    const Run *first = job->runs.head->data;
    const char *doing =
        first->is_reported_lost
            ? "on a node that was lost, and may still be going; `rota cancel` ends the wait"
        : first->phase == PHASE_DELAYED ? "waiting to retry"
        : first->phase == PHASE_HELD    ? "held back"
                                        : "still going";

    return g_strdup_printf("run %" PRId64 " is %s", first->record.id, doing);
}

/* Runs start in about the order that they were asked for, so those that wait are the newest. A
 * handler always has room for a job that it has no run about, or one job could hide the rest. */
static bool has_too_many_waiting(const Job *job, const char *failed_job)
{
    unsigned waiting = 0;

    if (job->runs.length < MOST_WAITING || (failed_job && job_count_notices(job, failed_job) == 0))
        return false;
    for (const GList *link = job->runs.tail; link && waiting < MOST_WAITING; link = link->prev) {
        if (((const Run *)link->data)->record.started != ROTA_NEVER)
            return false;
        waiting++;
    }
    return true;
}

static char *explain_backlog(const RotaRecord *record)
{
    static const char reason[] = G_STRINGIFY(MOST_WAITING) " runs are waiting already";
    Failure failure = failure_from_values(record->values);

    if (!failure.job)
        return g_strdup(reason);
    return g_strdup_printf("not told of run %" PRId64 " of %s: %s", failure.run, failure.job,
                           reason);
}

/* Why the job takes no such run now; NULL if it does. The caller frees the result. */
static char *find_refusal(const Job *job, const RotaRecord *record, RequestOutcome outcome)
{
    if (record->cause != ROTA_CAUSE_TRIGGER && (job->state.paused || job->state.disabled))
        return g_strdup(job->state.paused ? "the job is paused" : "the job is disabled");
    if (outcome == REQUEST_SKIPPED)
        return explain_overlap(job);
    if (outcome == REQUEST_STARTS && has_too_many_waiting(job, record_failed_job(record)))
        return explain_backlog(record);
    return NULL;
}

/* A follower has no next slot to end the wait for a lost node, so its handlers hear of each turn.
 */
static RotaStatus status_of_refusal(const Job *job, const RotaRecord *record)
{
    bool awaits_lost_node = job->runs.head && ((const Run *)job->runs.head->data)->is_reported_lost;

    return record->cause == ROTA_CAUSE_AFTER && awaits_lost_node && job_is_ticking(job)
               ? ROTA_STATUS_MISSED
               : ROTA_STATUS_SKIPPED;
}

/* 2. A request that gets one, perhaps in the place of others */

static bool is_replaceable(const Run *run)
{
    return !record_failed_job(&run->record);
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
static void replace(Job *job, RunFilter filter, int64_t by)
{
    g_autofree char *reason = g_strdup_printf("replaced by run %" PRId64, by);
    const Run *retry = find_retry(job, filter);
    g_autofree char *message =
        retry ? g_strconcat("it failed, and its retry was ", reason, NULL) : NULL;
    RotaRecord failure = { retry ? retry->record.id : 0, .status = ROTA_STATUS_FAILED,
                           .message = message };

    job_cancel(job, reason, filter);
    if (message)
        job_conclude(job, &failure, NULL);
}

/* A retry of the opposite news would come after this news, and so have the last word. */
static void drop_outdated_news(Job *handler, const RotaRecord *record)
{
    Failure news = failure_from_values(record->values);
    unsigned left = job_count_notices(handler, news.job);
    g_autoptr(GSList) jobs = left ? effects_of(handler)->find(handler, news.job) : NULL;

    if (!jobs || ((const Job *)jobs->data)->spec->policy.notify != NOTIFY_CHANGE)
        return;
    for (GList *link = handler->runs.tail, *previous; link && left > 0; link = previous) {
        Run *run = link->data;

        previous = link->prev;
        if (g_strcmp0(record_failed_job(&run->record), news.job) != 0)
            continue;
        left--;
        if (run->record.attempt > 1 && run_is_waiting(run) &&
            (failure_from_values(run->record.values).status == ROTA_STATUS_OK) !=
                (news.status == ROTA_STATUS_OK))
            run_stop(run, ROTA_STATUS_CANCELLED, "its news is out of date");
    }
}

static bool is_held_in_the_way(const Run *run)
{
    return is_replaceable(run) && run_is_waiting(run) &&
           job_state_holds(&run->job->state, &run->record);
}

void job_replace_held(Job *job, int64_t trigger)
{
    if (!job_is_ticking(job) && job->spec->policy.overlap != OVERLAP_ALLOW)
        replace(job, is_held_in_the_way, trigger);
}

const Run *job_queued_trigger(const Job *job)
{
    const Run *last = job->runs.tail ? job->runs.tail->data : NULL;

    return last && last->record.cause == ROTA_CAUSE_TRIGGER && !run_has_its_turn(last) ? last
                                                                                       : NULL;
}

static void open_run(Job *job, const RotaRecord *record, RequestOutcome outcome)
{
    if (outcome == REQUEST_REPLACES)
        replace(job, is_replaceable, record->id);
    if (record_failed_job(record))
        drop_outdated_news(job, record);
    if (record_is_for_slot(record))
        keep_copy(&job->skipped, NULL);
    job->state.started = job_new_stamp(job);

    Run *run = effects_of(job)->open(job, record, NULL);
    run->takes_turn = outcome != REQUEST_STARTS;
    effects_of(job)->submit(run, 0);
}

ActionResult request_submit(const Request *request)
{
    Job *job = request->job;
    RotaRecord record = new_record(request);

    if (request->cause == ROTA_CAUSE_TRIGGER)
        job_replace_held(job, record.id);

    /* Each failure gets its own run of a handler. */
    RequestOutcome outcome = record_failed_job(&record)
                                 ? REQUEST_STARTS
                                 : policy_admit(&job->spec->policy, job->runs.length);
    g_autofree char *refusal = find_refusal(job, &record, outcome);

    if (refusal)
        decline(job, &record, status_of_refusal(job, &record), refusal);
    else
        open_run(job, &record, outcome);
    return (ActionResult){ .outcome = refusal ? REQUEST_SKIPPED : outcome, .run = record.id };
}

/* 3. The start, and a stop before the end */

void run_start(Run *run)
{
    Job *job = run->job;

    run->phase = PHASE_RUNNING;
    run->spec = job->spec;
    run->record.started = job_now(job);
    if (run->record.attempt == 1)
        job->state.started = job_new_stamp(job);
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

static NextAttempt decide_next_attempt(const Run *run, bool may_resume)
{
    const Job *job = run->job;

    if (job->state.retired || job->context->has_no_future || retry_would_hold_trigger(run))
        return (NextAttempt){ .again = false };
    return policy_next_attempt(&job->spec->policy, &run->record,
                               may_resume && checkpoint_resumes(run));
}

static Run *open_attempt(Run *ended, RotaCause cause)
{
    Request again = { ended->job, cause, ended->record.due, ended->record.values };
    RotaRecord record = new_record(&again);

    record.attempt = ended->record.attempt + 1;
    record.resumes = ended->record.resumes + (cause == ROTA_CAUSE_RESUME);

    Run *next = effects_of(ended->job)->open(ended->job, &record, ended);
    next->takes_turn = ended->takes_turn;
    return next;
}

static void follow_up(Run *run, bool may_resume, GBytes *output)
{
    const Effects *effects = effects_of(run->job);
    NextAttempt next = decide_next_attempt(run, may_resume);
    Run *successor = next.again ? open_attempt(run, next.cause) : NULL;
    RotaEvent event = {
        .kind = ROTA_EVENT_ENDED,
        .run = &run->record,
        .output = output,
        .added = 1,
        .successor = successor ? &successor->record : NULL,
        .successor_delay = next.delay,
    };

    effects->announce_end(run->job, &event);
    checkpoint_settle(run);
    if (successor)
        effects->submit(successor, next.delay);
    else if (!run->is_reported_lost || run->record.status != ROTA_STATUS_INTERRUPTED)
        job_conclude(run->job, &run->record, output);
}

void run_end(Run *run, RotaStatus status, const char *message, GBytes *output)
{
    /* A cancel that crossed with a failure must still rule out another attempt. */
    bool has_crossed = run->verdict == ROTA_STATUS_CANCELLED && rota_status_is_failure(status);
    g_autofree char *both = has_crossed ? g_strjoin("; ", run->reason, message, NULL) : NULL;

    run->record.status = has_crossed ? ROTA_STATUS_CANCELLED : status;
    run->record.message = has_crossed ? both : message;
    if (run->record.finished == ROTA_NEVER)
        run->record.finished = job_now(run->job);

    bool is_stalled = crashes_count_end(run);
    g_autofree char *explained = is_stalled ? g_strconcat(message, STALLED_MESSAGE, NULL) : NULL;
    if (is_stalled)
        run->record.message = explained;
    follow_up(run, !is_stalled, output);
    effects_of(run->job)->close(run);
}

/* 5. What the last attempt asks of other jobs */

static void submit_all(GQueue *requests)
{
    for (Request *request; (request = g_queue_pop_head(requests)); g_free(request)) {
        request_submit(request);
        values_unref(request->values);
    }
}

void job_conclude(Job *job, const RotaRecord *record, GBytes *output)
{
    GQueue requests = G_QUEUE_INIT;

    dependents_tell(job, record, output, &requests);
    submit_all(&requests);
}

void job_receive(Job *job, const JobCall *call)
{
    GQueue requests = G_QUEUE_INIT;

    dependents_receive(job, call, &requests);
    submit_all(&requests);
}
