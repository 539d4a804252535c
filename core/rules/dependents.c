/* Works out which runs a job's outcome asks of its followers and its handlers. */

#include "lib/base/digest.h"
#include "rules/rules.h"

/* How much of the end of its output a handler is told. It must fit an environment variable. */
enum { FAILURE_OUTPUT_SIZE = 4096 };

static void ask(GQueue *requests, Job *job, RotaCause cause, Values *values)
{
    Request request = { job, cause, job_now(job), values_ref(values) };

    g_queue_push_tail(requests, g_memdup2(&request, sizeof request));
}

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

static void call_if_ready(Job *follower, GQueue *requests)
{
    const JobList *after = &follower->spec->when.after;

    for (size_t i = 0; i < after->count; i++) {
        if (!has_succeeded_since(follower, after->items[i]))
            return;
    }
    ask(requests, follower, ROTA_CAUSE_AFTER, NULL);
}

/* By name, since a removed job's spec belongs to an earlier file. */
static void send_call(Job *from, const char *job, JobCallKind kind, Values *values,
                      GQueue *requests)
{
    const Effects *effects = effects_of(from);
    JobCall job_call = { kind, from->name, values };

    if (effects->defer_call && effects->defer_call(from, job, &job_call))
        return;

    g_autoptr(GSList) jobs = effects->find(from, job);
    for (const GSList *each = jobs; each; each = each->next)
        dependents_receive(each->data, &job_call, requests);
}

static void call_followers(Job *job, GQueue *requests)
{
    const JobList *followers = &job->spec->followers;

    for (size_t i = 0; i < followers->count; i++)
        send_call(job, followers->items[i]->name, JOB_CALL_FOLLOW, NULL, requests);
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
static void call_handler(Job *handler, Values *values, bool is_repeat, GQueue *requests)
{
    Failure news = failure_from_values(values);
    RotaCause cause = news.status == ROTA_STATUS_OK ? ROTA_CAUSE_RECOVERY : ROTA_CAUSE_FAILURE;

    if (!is_repeat || (job_is_ticking(handler) && job_count_notices(handler, news.job) == 0))
        ask(requests, handler, cause, values);
}

/* `which` has the bit of each handler to call. */
static void call_handlers(Job *job, const RotaRecord *record, GBytes *output, uint64_t which,
                          JobCallKind kind, GQueue *requests)
{
    const JobList *handlers = &job->spec->policy.on_failure;

    if (handlers->count == 0 || which == 0)
        return;

    g_autofree char *tail = tail_as_text(output);
    g_autoptr(Values) values = failure_to_values(
        &(Failure){ job->name, record->id, record->status, record->message, tail });
    for (size_t i = 0; i < handlers->count; i++) {
        if (which & bit_of(i))
            send_call(job, handlers->items[i]->name, kind, values, requests);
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
static void notify(Job *job, const RotaRecord *record, GBytes *output, bool has_changed,
                   GQueue *requests)
{
    const Policy *policy = &job->spec->policy;
    JobState *state = &job->state;

    if (policy->notify == NOTIFY_ALWAYS) {
        state->untold = state->handlers = 0;
        call_handlers(job, record, output, state->failing ? UINT64_MAX : 0, JOB_CALL_NOTIFY,
                      requests);
        return;
    }

    /* A handler that is new to the list has not heard that the job is failing. */
    uint64_t handlers = digest_of_names(&policy->on_failure);
    if (state->handlers != handlers) {
        has_changed |= state->failing;
        state->untold = 0;
        state->handlers = handlers;
    }
    for (size_t i = 0; has_changed && i < policy->on_failure.count; i++)
        state->untold |= bit_of(i);
    call_handlers(job, record, output, state->untold,
                  has_changed ? JOB_CALL_NOTIFY : JOB_CALL_REMIND, requests);
}

/* A handler's run has succeeded. If its news has changed meanwhile, it owes the correction. */
static void record_delivery(Job *job, const char *handler, RotaStatus news)
{
    const JobList *handlers = &job->spec->policy.on_failure;
    bool is_true = job->state.failing == rota_status_is_failure(news);

    if (job->spec->policy.notify != NOTIFY_CHANGE)
        return;
    for (size_t i = 0; i < handlers->count; i++) {
        if (g_str_equal(handlers->items[i]->name, handler))
            job->state.untold =
                is_true ? job->state.untold & ~bit_of(i) : job->state.untold | bit_of(i);
    }
    effects_of(job)->save(job);
}

void dependents_receive(Job *job, const JobCall *job_call, GQueue *requests)
{
    if (job_call->kind == JOB_CALL_FOLLOW)
        call_if_ready(job, requests);
    else if (job_call->kind == JOB_CALL_DELIVERED)
        record_delivery(job, job_call->caller, failure_from_values(job_call->values).status);
    else
        call_handler(job, job_call->values, job_call->kind == JOB_CALL_REMIND, requests);
}

void dependents_tell(Job *job, const RotaRecord *record, GBytes *output, GQueue *requests)
{
    bool succeeded = record->status == ROTA_STATUS_OK;
    bool was_failing = job->state.failing;

    if (succeeded) {
        job->state.succeeded = job_new_stamp(job);
        job->state.last_success = record->finished;
    }
    if (succeeded && record_failed_job(record))
        send_call(job, record_failed_job(record), JOB_CALL_DELIVERED, record->values, requests);
    if (succeeded && !job->state.retired)
        call_followers(job, requests);
    if (succeeded || rota_status_is_failure(record->status)) {
        job->state.failing = !succeeded;
        notify(job, record, output, job->state.failing != was_failing, requests);
    }
    effects_of(job)->save(job);
}
