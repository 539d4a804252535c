/* Works out which runs a job's news asks of its handlers. */

#include "lib/base/digest.h"
#include "lib/base/time.h"
#include "rules/rules.h"

/* How much of the end of a run's output its handlers are told, but for those of `on-output`. */
enum { TAIL_SIZE = 4096 };

static char *tail_as_text(GBytes *output, size_t most)
{
    size_t size = 0;
    const char *bytes = output ? g_bytes_get_data(output, &size) : NULL;
    size_t kept = MIN(size, most);

    return kept ? g_utf8_make_valid(bytes + size - kept, (gssize)kept) : NULL;
}

/* In JobState.untold, for the handler at this place in `on-failure`. */
static uint64_t bit_of(size_t handler)
{
    return UINT64_C(1) << MIN(handler, 63);
}

typedef struct {
    const JobList *handlers;
    RotaCause cause;
    uint64_t which; /* has the bit of each handler to call */
    JobCallKind kind;
} Audience;

static void call(Job *job, Audience audience, const RotaRecord *record, GBytes *output)
{
    if (audience.handlers->count == 0 || audience.which == 0)
        return;

    RotaCause cause = audience.cause;
    g_autofree char *tail = tail_as_text(output, cause == ROTA_CAUSE_OUTPUT ? SIZE_MAX : TAIL_SIZE);
    const char *status = cause == ROTA_CAUSE_LATE ? "late" : rota_status_name(record->status);
    g_autoptr(Values) values = news_to_values(
        &(News){ cause, job->name, record->id, status, record->message, tail,
                 rota_instant_format(record->due).text, record_date(record, job->spec).text });

    for (size_t i = 0; i < audience.handlers->count; i++) {
        if (audience.which & bit_of(i))
            dependents_call(job, audience.handlers->items[i]->name, audience.kind, values, NULL);
    }
}

void handlers_tell(Job *job, HandlerKind kind, RotaCause cause, const RotaRecord *record,
                   GBytes *output)
{
    const JobList *handlers = policy_handlers(&job->spec->policy, kind);

    call(job, (Audience){ handlers, cause, UINT64_MAX, JOB_CALL_NOTIFY }, record, output);
}

static uint64_t digest_of_names(const JobList *jobs)
{
    uint64_t digest = ROTA_DIGEST_START;

    for (size_t i = 0; i < jobs->count; i++)
        digest = rota_digest_text(digest, jobs->items[i]->name);
    return digest;
}

/* Under `notify: change` a handler hears of each outcome, until it has delivered the news. */
void handlers_tell_outcome(Job *job, const RotaRecord *record, GBytes *output, bool has_changed)
{
    const JobList *handlers = &job->spec->policy.handlers[ON_FAILURE];
    JobState *state = &job->state;
    bool has_failed = rota_status_is_failure(record->status);
    RotaCause cause = has_failed ? ROTA_CAUSE_FAILURE : ROTA_CAUSE_RECOVERY;

    if (job->spec->policy.notify == NOTIFY_ALWAYS) {
        state->untold = state->handlers = 0;
        if (has_failed)
            handlers_tell(job, ON_FAILURE, cause, record, output);
        return;
    }

    /* A handler that is new to the list has not heard that the job is failing. */
    uint64_t digest = digest_of_names(handlers);
    if (state->handlers != digest) {
        has_changed |= has_failed;
        state->untold = 0;
        state->handlers = digest;
    }
    for (size_t i = 0; has_changed && i < handlers->count; i++)
        state->untold |= bit_of(i);
    call(job,
         (Audience){ handlers, cause, state->untold,
                     has_changed ? JOB_CALL_NOTIFY : JOB_CALL_REMIND },
         record, output);
}

/* News that is repeated is only for a handler that can run, and is not at it already. */
void handler_hear(Job *handler, Values *values, bool is_repeat)
{
    News news = news_from_values(values);

    if (!is_repeat || (job_is_ticking(handler) && job_count_notices(handler, news.job) == 0))
        request_enqueue(
            &(Request){ handler, news.cause, job_now(handler), .values = values_ref(values) });
}

/* If its news has changed meanwhile, the handler owes the correction. */
void handlers_record_delivery(Job *job, const char *handler, const News *news)
{
    const JobList *handlers = &job->spec->policy.handlers[ON_FAILURE];
    bool is_true = job_state_is_failing(&job->state) == (news->cause == ROTA_CAUSE_FAILURE);

    if (job->spec->policy.notify != NOTIFY_CHANGE)
        return;
    for (size_t i = 0; i < handlers->count; i++) {
        if (g_str_equal(handlers->items[i]->name, handler))
            job->state.untold =
                is_true ? job->state.untold & ~bit_of(i) : job->state.untold | bit_of(i);
    }
    effects_of(job)->save(job);
}
