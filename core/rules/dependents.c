/* Works out which runs a job's outcome asks of its followers and its handlers. */

#include "lib/base/digest.h"
#include "lib/base/time.h"
#include "rules/rules.h"

/* How much of the end of its output a handler is told. It must fit an environment variable. */
enum { FAILURE_OUTPUT_SIZE = 4096 };

GSList *dependents_reach(Job *from, const char *job, const JobCall *call)
{
    const Effects *effects = effects_of(from);

    return effects->defer_call && effects->defer_call(from, job, call) ? NULL
                                                                       : effects->find(from, job);
}

/* By name, since a removed job's spec belongs to an earlier file. */
static void send_call(Job *from, const char *job, JobCallKind kind, Values *values,
                      const RotaRecord *run)
{
    JobCall call = { kind, from->name, values, run };
    g_autoptr(GSList) jobs = dependents_reach(from, job, &call);

    for (const GSList *each = jobs; each; each = each->next)
        dependents_receive(each->data, &call);
}

void dependents_tell_followers(Job *job, const RotaRecord *run)
{
    const JobList *followers = &job->spec->followers;

    for (size_t i = 0; i < followers->count && !job->state.retired; i++)
        send_call(job, followers->items[i]->name, JOB_CALL_FOLLOW, NULL, run);
}

void dependents_tell_origins(Job *job, const RotaRecord *run)
{
    if (!record_follows(run))
        send_call(job, run->job, JOB_CALL_ENDED_BELOW, NULL, run);
    for (const char *const *pair = values_pairs(run->values); *pair; pair += 2) {
        const char *origin = value_name_after(pair[0], VALUE_ORIGIN);

        if (origin)
            send_call(job, origin, JOB_CALL_ENDED_BELOW, NULL, run);
    }
}

/* Whether the jobs at the top may be waiting for just this run. */
static bool may_be_last(const Job *job, const RotaRecord *run)
{
    const JobList *followers = &job->spec->followers;

    return record_is_backlog(run) && record_follows(run) &&
           (run->status != ROTA_STATUS_OK || followers->count == 0 ||
            followers->items[0]->when.after.count > 1);
}

static void hear_from_below(Job *job, const RotaRecord *run)
{
    if (run->status != ROTA_STATUS_OK)
        backfill_hear(job, run);
    job->recheck = 0;
    effects_of(job)->wake(job);
}

static char *tail_as_text(GBytes *output)
{
    size_t size = 0;
    const char *bytes = output ? g_bytes_get_data(output, &size) : NULL;
    size_t kept = MIN(size, FAILURE_OUTPUT_SIZE);

    return kept ? g_utf8_make_valid(bytes + size - kept, (gssize)kept) : NULL;
}

/* In JobState.untold, for the handler at this place in `on-failure`. */
static uint64_t bit_of(size_t handler)
{
    return UINT64_C(1) << MIN(handler, 63);
}

/* News that is repeated is only for a handler that can run, and is not at it already. */
static void call_handler(Job *handler, Values *values, bool is_repeat)
{
    Failure news = failure_from_values(values);
    RotaCause cause = news.status == ROTA_STATUS_OK ? ROTA_CAUSE_RECOVERY : ROTA_CAUSE_FAILURE;

    if (!is_repeat || (job_is_ticking(handler) && job_count_notices(handler, news.job) == 0))
        request_enqueue(
            &(Request){ handler, cause, job_now(handler), .values = values_ref(values) });
}

/* `which` has the bit of each handler to call. */
static void call_handlers(Job *job, const RotaRecord *record, GBytes *output, uint64_t which,
                          JobCallKind kind)
{
    const JobList *handlers = &job->spec->policy.on_failure;

    if (handlers->count == 0 || which == 0)
        return;

    g_autofree char *tail = tail_as_text(output);
    g_autoptr(Values) values = failure_to_values(
        &(Failure){ job->name, record->id, record->status, record->message, tail,
                    rota_instant_format(record->due).text, record_date(record, job->spec).text });
    for (size_t i = 0; i < handlers->count; i++) {
        if (which & bit_of(i))
            send_call(job, handlers->items[i]->name, kind, values, NULL);
    }
}

static uint64_t digest_of_names(const JobList *jobs)
{
    uint64_t digest = ROTA_DIGEST_START;

    for (size_t i = 0; i < jobs->count; i++)
        digest = rota_digest_text(digest, jobs->items[i]->name);
    return digest;
}

/* Under `notify: change` a handler hears of each outcome, until it has delivered the news. */
void dependents_notify(Job *job, const RotaRecord *record, GBytes *output, bool has_changed)
{
    const Policy *policy = &job->spec->policy;
    JobState *state = &job->state;
    bool has_failed = rota_status_is_failure(record->status);

    if (policy->notify == NOTIFY_ALWAYS) {
        state->untold = state->handlers = 0;
        call_handlers(job, record, output, has_failed ? UINT64_MAX : 0, JOB_CALL_NOTIFY);
        return;
    }

    /* A handler that is new to the list has not heard that the job is failing. */
    uint64_t handlers = digest_of_names(&policy->on_failure);
    if (state->handlers != handlers) {
        has_changed |= has_failed;
        state->untold = 0;
        state->handlers = handlers;
    }
    for (size_t i = 0; has_changed && i < policy->on_failure.count; i++)
        state->untold |= bit_of(i);
    call_handlers(job, record, output, state->untold,
                  has_changed ? JOB_CALL_NOTIFY : JOB_CALL_REMIND);
}

/* A handler's run has succeeded. If its news has changed meanwhile, it owes the correction. */
static void record_delivery(Job *job, const char *handler, RotaStatus news)
{
    const JobList *handlers = &job->spec->policy.on_failure;
    bool is_true = job_state_is_failing(&job->state) == rota_status_is_failure(news);

    if (job->spec->policy.notify != NOTIFY_CHANGE)
        return;
    for (size_t i = 0; i < handlers->count; i++) {
        if (g_str_equal(handlers->items[i]->name, handler))
            job->state.untold =
                is_true ? job->state.untold & ~bit_of(i) : job->state.untold | bit_of(i);
    }
    effects_of(job)->save(job);
}

void dependents_receive(Job *job, const JobCall *job_call)
{
    if (job_call->kind == JOB_CALL_FOLLOW)
        rounds_hear(job, job_call->run);
    else if (job_call->kind == JOB_CALL_ENDED_BELOW)
        hear_from_below(job, job_call->run);
    else if (job_call->kind == JOB_CALL_DELIVERED)
        record_delivery(job, job_call->caller, failure_from_values(job_call->values).status);
    else
        call_handler(job, job_call->values, job_call->kind == JOB_CALL_REMIND);
}

void dependents_tell(Job *job, const RotaRecord *record, GBytes *output)
{
    bool succeeded = record->status == ROTA_STATUS_OK;
    bool was_failing = job_state_is_failing(&job->state);

    if (succeeded)
        job->state.last_success = record->finished;
    if (succeeded && record_failed_job(record))
        send_call(job, record_failed_job(record), JOB_CALL_DELIVERED, record->values, NULL);
    backfill_hear(job, record);
    dependents_tell_followers(job, record);
    if (may_be_last(job, record))
        dependents_tell_origins(job, record);
    if (succeeded || rota_status_is_failure(record->status)) {
        job->state.failing = !succeeded;
        if (job->state.failing == job_state_is_failing(&job->state))
            dependents_notify(job, record, output, job->state.failing != was_failing);
    }
    effects_of(job)->save(job);
}
