/* Every policy, as functions over the model. They act only through a RuleContext, on its thread. */

#pragma once

#include "model/request.h"
#include "rules/policy.h"

/* run.c */

/* Answers a request with a run, or with a record of why there is none. The result has the id. */
ActionResult request_submit(const Request *request);

/* Records that the request's slot, and the `count` - 1 after it, will not run. */
void request_decline(const Request *request, int64_t count, RotaStatus status, const char *reason);

/* Records that the run starts now, and gives it the checkpoint that it goes on from. */
void run_start(Run *run);

/* Has the run end with this status, now if it has not started. */
void run_stop(Run *run, RotaStatus status, const char *reason);

/* Announces the run's end, sets off what follows, and frees it. The last two may be NULL. */
void run_end(Run *run, RotaStatus status, const char *message, GBytes *output);

typedef bool (*RunFilter)(const Run *run);

/* Cancels the runs that `filter` is true of; all of them for NULL. */
void job_cancel(Job *job, const char *reason, RunFilter filter);

/* Cancels the held runs that a trigger, which is never held, would have to wait for. */
void job_replace_held(Job *job, int64_t trigger);

/* The triggered run that waits for its turn behind the job's others, or NULL. */
const Run *job_queued_trigger(const Job *job);

/* Tells followers and handlers how the last attempt of a run ended. `output` may be NULL. */
void job_conclude(Job *job, const RotaRecord *record, GBytes *output);

/* Does what the end of another job's run asks of this one. */
void job_receive(Job *job, const JobCall *call);

/* dependents.c */

/* As the last two, but they only add each Request to `requests`, with a reference to its values. */
void dependents_tell(Job *job, const RotaRecord *record, GBytes *output, GQueue *requests);
void dependents_receive(Job *job, const JobCall *call, GQueue *requests);

/* adoption.c */

/* Whether the job's state already belongs to its spec. */
bool job_follows_spec(const Job *job);

/* Makes a new or changed job live by its spec. Runs that have started go on under the old one. */
void job_adopt(Job *job, bool at_startup);

/* For a job that has left the file: only the runs that have started go on. */
void job_retire(Job *job);

/* Starts again from now, if the job's state lies ahead of the clock. */
void job_rewind(Job *job);

/* Moves what counts elapsed time along with a wall clock that was set. */
void job_follow_clock(Job *job, RotaDuration step);

/* zone-change.c */

/* Moves the job's state into its spec's zone, if it is in the machine's former one. */
void job_follow_zone(Job *job);

/* firing.c */

/* When the job next starts by the clock, jitter included; or ROTA_NEVER. */
RotaInstant job_next(const Job *job);

/* Deals with whatever of the job is due. False if that has to wait for the end of a run. */
bool job_fire(Job *job);

/* Records the slots up to now as skipped, so that they are never caught up. */
void job_skip_to_now(Job *job, const char *reason);

/* Ends a pause. Its slots are skipped, but not those that `catch-up: all` was owed before it. */
void job_release(Job *job, const char *reason);

/* actions.c */

/* Holds the runs that the job has, for it has just been paused or disabled. */
void job_hold(Job *job);

ActionResult job_act(Job *job, Action action);

/* checkpoints.c */

/* Whether it is a cursor that was saved under other options than those of `spec`. It may or may not
 * suit these, and a wrong guess would repeat work or leave some out, so the job's runs fail. */
bool checkpoint_is_in_doubt(const Checkpoint *checkpoint, const JobSpec *spec);

/* That in words, with the ways out. The caller frees the result. */
char *checkpoint_describe_doubt(const char *job);

/* Discards a checkpoint that was saved under other options, or warns of it if it is a cursor. */
void checkpoint_review(Job *job);

/* Keeps it for the job's present options, or discards it. */
ActionResult checkpoint_decide(Job *job, bool keeps);

/* Gives a starting run the checkpoint that it goes on from, if there is one for it. */
void checkpoint_lend(Run *run);

void checkpoint_save(Run *run, GBytes *bytes);

/* Whether a later attempt could go on from where this run is. */
bool checkpoint_resumes(const Run *run);

/* Keeps or discards the checkpoint of a run that has ended. */
void checkpoint_settle(Run *run);

/* outage.c */

/* Whether a run that has just started may go on when its node's lease has run out: nothing would
 * start in its place, for it has no retry, checkpoint or pool. */
bool run_outlives_lease(const Run *run);

/* The job's first slot after that instant, or ROTA_NEVER. A pause may end, so it does not count. */
RotaInstant job_slot_after(const JobSpec *job, const JobState *state, RotaInstant instant);

/* By when the node of such a run has stopped it: at its timeout or its job's next slot. */
RotaInstant run_latest_end(const Run *run, RotaInstant lease_end);

/* crashes.c */

/* Counts a run that has ended. True if it must not be resumed, as resuming has got it nowhere. */
bool crashes_count_end(Run *run);

/* Comes before the job takes these bytes for its checkpoint. */
void crashes_count_progress(Job *job, GBytes *bytes);

/* Why the job's runs go to a helper process for now, against its mode; NULL if they do not. The
 * text is static. */
const char *crashes_isolation(const JobState *state, const JobSpec *spec);

/* What all of them ask. */

static inline bool record_is_for_slot(const RotaRecord *record)
{
    return record->cause == ROTA_CAUSE_SCHEDULE || record->cause == ROTA_CAUSE_CATCH_UP;
}

static inline const Effects *effects_of(const Job *job)
{
    return job->context->effects;
}

static inline RotaInstant job_now(const Job *job)
{
    return effects_of(job)->now(job->context);
}

static inline int64_t job_new_stamp(const Job *job)
{
    return effects_of(job)->new_stamp(job->context);
}

static inline bool job_is_ticking(const Job *job)
{
    return !job->state.paused && !job->state.disabled && !job->state.retired;
}
