/* Passes a job's outcome on to the jobs that depend on it. */

#include "rules/rules.h"

GSList *dependents_reach(Job *from, const char *job, const JobCall *call)
{
    const Effects *effects = effects_of(from);

    return effects->defer_call && effects->defer_call(from, job, call) ? NULL
                                                                       : effects->find(from, job);
}

/* By name, since a removed job's spec belongs to an earlier file. */
void dependents_call(Job *from, const char *job, JobCallKind kind, Values *values,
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
        dependents_call(job, followers->items[i]->name, JOB_CALL_FOLLOW, NULL, run);
}

void dependents_tell_origins(Job *job, const RotaRecord *run)
{
    if (!record_follows(run))
        dependents_call(job, run->job, JOB_CALL_ENDED_BELOW, NULL, run);
    for (const char *const *pair = values_pairs(run->values); *pair; pair += 2) {
        const char *origin = value_name_after(pair[0], VALUE_ORIGIN);

        if (origin)
            dependents_call(job, origin, JOB_CALL_ENDED_BELOW, NULL, run);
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

void dependents_receive(Job *job, const JobCall *call)
{
    News news = news_from_values(call->values);

    if (call->kind == JOB_CALL_FOLLOW)
        rounds_hear(job, call->run);
    else if (call->kind == JOB_CALL_ENDED_BELOW)
        hear_from_below(job, call->run);
    else if (call->kind == JOB_CALL_DELIVERED)
        handlers_record_delivery(job, call->caller, &news);
    else
        handler_hear(job, call->values, call->kind == JOB_CALL_REMIND);
}

static void tell_of_delivery(Job *handler, const RotaRecord *run)
{
    News news = news_from_values(run->values);

    if (news_is_of_failing(&news))
        dependents_call(handler, news.job, JOB_CALL_DELIVERED, run->values, NULL);
}

void dependents_tell(Job *job, const RotaRecord *record, GBytes *output)
{
    bool succeeded = record->status == ROTA_STATUS_OK;
    bool was_failing = job_state_is_failing(&job->state);

    lateness_hear(job, record);
    if (succeeded && record_about(record))
        tell_of_delivery(job, record);
    if (succeeded)
        handlers_tell(job, ON_SUCCESS, ROTA_CAUSE_SUCCESS, record, output);
    backfill_hear(job, record);
    dependents_tell_followers(job, record);
    if (may_be_last(job, record))
        dependents_tell_origins(job, record);
    if (succeeded || rota_status_is_failure(record->status)) {
        job->state.failing = !succeeded;
        if (job->state.failing == job_state_is_failing(&job->state))
            handlers_tell_outcome(job, record, output, job->state.failing != was_failing);
    }
    effects_of(job)->save(job);
}
