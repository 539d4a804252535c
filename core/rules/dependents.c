/* Sets off the other jobs that wait for a job's outcome. */

#include "rules/rules.h"

/* How much of the end of its output a handler is told. It must fit an environment variable. */
enum { FAILURE_OUTPUT_SIZE = 4096 };

/* Of a job for all nodes, a follower on one node waits for that node, and any other for any. */
static bool has_succeeded_since(Job *follower, const JobSpec *leader)
{
    g_autoptr(GSList) jobs = effects_of(follower)->find(follower, leader->name);

    for (const GSList *each = jobs; each; each = each->next) {
        if (((const Job *)each->data)->state.succeeded >= follower->state.started)
            return true;
    }
    return false;
}

static void call_if_ready(Job *follower)
{
    const JobList *after = &follower->spec->when.after;

    for (size_t i = 0; i < after->count; i++) {
        if (!has_succeeded_since(follower, after->items[i]))
            return;
    }
    request_submit(&(Request){ follower, ROTA_CAUSE_AFTER, job_now(follower), NULL });
}

/* By name, since a removed job's spec belongs to an earlier file. */
static void send_call(Job *from, const char *job, JobCallKind kind, Values *values)
{
    const Effects *context = effects_of(from);
    JobCall job_call = { kind, from->name, values };

    if (context->defer_call && context->defer_call(from, job, &job_call))
        return;

    g_autoptr(GSList) jobs = context->find(from, job);
    for (const GSList *each = jobs; each; each = each->next)
        job_receive(each->data, &job_call);
}

static void call_followers(Job *job)
{
    const JobList *followers = &job->spec->followers;

    for (size_t i = 0; i < followers->count; i++)
        send_call(job, followers->items[i]->name, JOB_CALL_FOLLOW, NULL);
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
        request_submit(&(Request){ handler, cause, job_now(handler), values });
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
        &(Failure){ job->name, record->id, record->status, record->message, tail });
    for (size_t i = 0; i < handlers->count; i++) {
        if (which & bit_of(i))
            send_call(job, handlers->items[i]->name, kind, values);
    }
}

/* Under `notify: change` a handler hears of each outcome, until it has delivered the news. */
static void notify(Job *job, const RotaRecord *record, GBytes *output, bool has_changed)
{
    const Policy *policy = &job->spec->policy;
    JobState *state = &job->state;

    if (policy->notify == NOTIFY_ALWAYS) {
        state->untold = 0;
        call_handlers(job, record, output, state->failing ? UINT64_MAX : 0, JOB_CALL_NOTIFY);
        return;
    }
    for (size_t i = 0; has_changed && i < policy->on_failure.count; i++)
        state->untold |= bit_of(i);
    call_handlers(job, record, output, state->untold,
                  has_changed ? JOB_CALL_NOTIFY : JOB_CALL_REMIND);
}

/* A handler's run has succeeded. It counts unless the news has changed meanwhile. */
static void note_delivery(Job *job, const char *handler, RotaStatus news)
{
    const JobList *handlers = &job->spec->policy.on_failure;

    if (!job->state.untold || job->state.failing != rota_status_is_failure(news))
        return;
    for (size_t i = 0; i < handlers->count; i++) {
        if (g_str_equal(handlers->items[i]->name, handler))
            job->state.untold &= ~bit_of(i);
    }
    effects_of(job)->save(job);
}

void job_receive(Job *job, const JobCall *job_call)
{
    if (job_call->kind == JOB_CALL_FOLLOW)
        call_if_ready(job);
    else if (job_call->kind == JOB_CALL_DELIVERED)
        note_delivery(job, job_call->caller, failure_from_values(job_call->values).status);
    else
        call_handler(job, job_call->values, job_call->kind == JOB_CALL_REMIND);
}

void dependents_conclude(Job *job, const RotaRecord *record, GBytes *output)
{
    bool succeeded = record->status == ROTA_STATUS_OK;
    bool was_failing = job->state.failing;

    if (succeeded) {
        job->state.succeeded = job_new_stamp(job);
        job->state.last_success = record->finished;
    }
    if (succeeded && record_failed_job(record))
        send_call(job, record_failed_job(record), JOB_CALL_DELIVERED, record->values);
    if (succeeded && !job->state.retired)
        call_followers(job);
    if (succeeded || rota_status_is_failure(record->status)) {
        job->state.failing = !succeeded;
        notify(job, record, output, job->state.failing != was_failing);
    }
    effects_of(job)->save(job);
}
