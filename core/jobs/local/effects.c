/* Carries out what the rules decide, for a daemon that is on its own. */

#include "jobs/local/local.h"

void local_arm(LiveJob *job)
{
    timetable_set(job, job_next(&job->base));
}

static RotaInstant now(RuleContext *context)
{
    return jobs_now(((Local *)context)->jobs);
}

static int64_t new_run_id(RuleContext *context)
{
    return store_new_run_id(((Local *)context)->jobs->setup.store);
}

static int64_t new_stamp(RuleContext *context)
{
    return ++((Local *)context)->stamp;
}

static GSList *find(Job *near, const char *name)
{
    LiveJob *job = jobs_find(local_of(near)->jobs, name);

    return job ? g_slist_prepend(NULL, &job->base) : NULL;
}

static void save(Job *job)
{
    store_save_state(local_of(job)->jobs->setup.store, job->name, &job->state);
}

static void save_checkpoint(Job *job, bool has_new_bytes G_GNUC_UNUSED)
{
    store_save_checkpoint(local_of(job)->jobs->setup.store, job->name, &job->checkpoint);
}

static void announce_end(Job *base, const RotaEvent *event)
{
    LocalJob *job = (LocalJob *)base;

    if (event->run->status != ROTA_STATUS_SKIPPED) {
        rota_record_free(job->last);
        job->last = rota_record_copy(event->run);
    }
    jobs_announce(job->job.jobs, event);
}

static void halt(Run *run)
{
    if (run->verdict == ROTA_STATUS_CANCELLED)
        store_save_cancel(local_of(run->job)->jobs->setup.store, &run->record, run->reason);
    run_carry_out_verdict((LiveRun *)run);
}

const Effects local_effects = {
    .now = now,
    .new_run_id = new_run_id,
    .new_stamp = new_stamp,
    .find = find,
    .save = save,
    .save_checkpoint = save_checkpoint,
    .announce_end = announce_end,
    .open = local_open,
    .submit = local_submit,
    .halt = halt,
    .close = local_close,
};
