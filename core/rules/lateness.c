/* Decides when a job is late: a run of it lasts too long, or it has gone too long without a
 * success. */

#include <inttypes.h>

#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "model/filter.h"
#include "rules/rules.h"

/* Without `warn-after`, a run is taken to hang once it has lasted this long, and so many times as
 * long as any success of this period or the last. */
#define LEAST_HANG ROTA_HOUR
#define HANG_FACTOR 3
#define RECENT_PERIOD (32 * ROTA_DAY)

/* ROTA_NEVER if it has not begun. `warn-after` counts through a run's deferrals, but a run that is
 * deferred does not hang. */
static RotaInstant start_of(const Job *job, const RotaRecord *record)
{
    return job->spec->policy.warn_after ? record_began(record) : record->started;
}

/* The oldest run that has begun, or NULL. Runs start in about their order. */
static const RotaRecord *find_running(const Job *job)
{
    unsigned left = MOST_WAITING + 1;

    for (const GList *link = job->runs.head; link && left-- > 0; link = link->next) {
        const RotaRecord *record = &((const Run *)link->data)->record;

        if (start_of(job, record) != ROTA_NEVER && record->status == ROTA_STATUS_RUNNING)
            return record;
    }
    return NULL;
}

static RotaDuration hang_time(const JobState *state)
{
    return MAX(LEAST_HANG, HANG_FACTOR * MAX(state->longest, state->longest_before));
}

const RotaRecord *lateness_find_hung_run(const Job *job)
{
    const RotaRecord *run = job->spec->policy.warn_after ? NULL : find_running(job);

    return run && job_now(job) - run->started >= hang_time(&job->state) ? run : NULL;
}

/* Whether work waits for the job's run that will never be recorded as missed, since it keeps. */
static bool holds_up_work(const Job *job)
{
    const Run *last = job->runs.length > 1 ? job->runs.tail->data : NULL;

    if (!job_is_ticking(job))
        return false;
    return job->is_behind || (last && last->takes_turn && run_is_waiting(last) &&
                              (record_follows(&last->record) || record_is_backlog(&last->record)));
}

/* For how long a run may last; ROTA_NEVER for no limit. */
static RotaDuration run_limit(const Job *job)
{
    if (job->spec->policy.warn_after)
        return job->spec->policy.warn_after;
    return holds_up_work(job) ? hang_time(&job->state) : ROTA_NEVER;
}

static RotaInstant run_deadline(const Job *job)
{
    RotaDuration limit = run_limit(job);
    const RotaRecord *run = limit == ROTA_NEVER ? NULL : find_running(job);

    return run ? rota_time_add(start_of(job, run), limit) : ROTA_NEVER;
}

/* No success is expected before `from`, or after `until`. */
static RotaInstant success_deadline(const Job *job)
{
    const Triggers *when = &job->spec->when;
    RotaInstant since = MAX(job->state.expected_since, job->state.last_success);

    if (!job->state.expected_since)
        return ROTA_NEVER;
    if (when->filter)
        since = MAX(since, bound_instant(when->filter->from, when->zone));

    RotaInstant time = rota_time_add(since, job->spec->policy.expect_success);
    return when->filter && time > bound_instant(when->filter->until, when->zone) ? ROTA_NEVER
                                                                                 : time;
}

static RotaInstant deadline(const Job *job)
{
    RotaInstant for_run = run_deadline(job), for_success = success_deadline(job);

    return job->state.retired ? ROTA_NEVER : MIN(for_run, for_success);
}

RotaInstant lateness_wakeup(const Job *job)
{
    RotaInstant time = deadline(job);

    if (!job->state.late)
        return time;
    return time > job_now(job) ? job_now(job) : ROTA_NEVER;
}

static void tell_of_lateness(Job *job)
{
    const RotaRecord *run = run_deadline(job) <= job_now(job) ? find_running(job) : NULL;
    RotaRecord about = run ? *run : (RotaRecord){ .job = job->name, .due = success_deadline(job) };
    g_autofree char *message =
        run ? g_strdup_printf("run %" PRId64 " has lasted for over %s, and is still going", run->id,
                              rota_duration_format_rough(run_limit(job)).text)
            : g_strdup_printf("it has had no success for %s%s",
                              rota_duration_format(job->spec->policy.expect_success).text,
                              job->state.paused ? ", and is paused" : "");

    about.message = message;
    rota_log_about(ROTA_LOG_ERROR, job->name, about.id, "late: %s", message);
    handlers_tell(job, ON_LATE, ROTA_CAUSE_LATE, &about, NULL);
}

/* Whether that has changed. */
static bool update(Job *job)
{
    bool is_late = deadline(job) <= job_now(job);

    if (is_late == job->state.late)
        return false;
    job->state.late = is_late;
    effects_of(job)->save(job);
    return true;
}

void lateness_review(Job *job)
{
    if (update(job) && job->state.late)
        tell_of_lateness(job);
}

static void note_duration(JobState *state, const RotaRecord *success)
{
    if (success->finished / RECENT_PERIOD != state->last_success / RECENT_PERIOD) {
        state->longest_before = state->longest;
        state->longest = 0;
    }
    if (success->started != ROTA_NEVER)
        state->longest = MAX(state->longest, success->finished - success->started);
    state->last_success = success->finished;
}

/* Those of `on-failure` hear of a recovery anyway, if the job had failed. */
void lateness_hear(Job *job, const RotaRecord *run)
{
    const Policy *policy = &job->spec->policy;
    bool has_succeeded = run->status == ROTA_STATUS_OK;

    if (has_succeeded)
        note_duration(&job->state, run);
    if (!job->state.late || !update(job))
        return;
    effects_of(job)->wake(job);
    if (has_succeeded && policy->notify == NOTIFY_CHANGE &&
        (policy->handlers[ON_LATE].count > 0 || !job_state_is_failing(&job->state)))
        handlers_tell(job, ON_LATE, ROTA_CAUSE_RECOVERY, run, NULL);
}

void lateness_adopt(Job *job)
{
    JobState *state = &job->state;
    bool expects = job->spec->policy.expect_success != ROTA_NEVER && job->spec->when.enabled;

    if (expects == (state->expected_since != 0) && state->expected_since <= job_now(job))
        return;
    state->expected_since = expects ? job_now(job) : 0;
    effects_of(job)->save(job);
}
