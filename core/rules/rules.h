/* Every policy, as functions over the model. They act only through a RuleContext, on its thread. */

#pragma once

#include "model/request.h"
#include "model/trigger.h"
#include "rules/policy.h"

/* How many runs of a handler, of events or of a job under `overlap: allow` may wait to start. */
#define MOST_WAITING 1000

/* How many runs may wait below a job that does not wait for its followers. */
enum { MOST_AHEAD = 100 };

/* run.c */

/* The record of the request's first attempt, with a new id. */
RotaRecord request_record(const Request *request);

/* How many of the job's newest runs have yet to start, up to MOST_WAITING. */
unsigned job_count_waiting(const Job *job);

/* Answers a request with a run, or with a record of why there is none. The result has the id. */
ActionResult request_submit(const Request *request);

/* Answers those that are enqueued, unless a caller further up is doing so. */
void requests_answer(RuleContext *context);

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

/* As the last two, but they only enqueue the requests. */
void dependents_tell(Job *job, const RotaRecord *record, GBytes *output);
void dependents_receive(Job *job, const JobCall *call);

/* The part of dependents_tell() that may be done twice. */
void dependents_tell_followers(Job *job, const RotaRecord *run);

/* Has each of those Jobs receive a call from this one. */
void dependents_call(Job *from, const char *job, JobCallKind kind, Values *values,
                     const RotaRecord *run);

/* The Jobs of that name that are to get the call now. The caller frees the list. */
GSList *dependents_reach(Job *from, const char *job, const JobCall *call);

/* Tells the jobs whose catching up or backfill a run came of that it has ended. */
void dependents_tell_origins(Job *job, const RotaRecord *run);

/* handlers.c: like the next file, it only enqueues its requests. `output` may be NULL. */

void handlers_tell(Job *job, HandlerKind kind, RotaCause cause, const RotaRecord *record,
                   GBytes *output);

/* For `on-failure`. `has_changed` says that the job has begun or ceased to fail. */
void handlers_tell_outcome(Job *job, const RotaRecord *record, GBytes *output, bool has_changed);

/* Answer JOB_CALL_NOTIFY or JOB_CALL_REMIND, and JOB_CALL_DELIVERED. */
void handler_hear(Job *handler, Values *values, bool is_repeat);
void handlers_record_delivery(Job *job, const char *handler, const News *news);

/* lateness.c */

/* Sets JobState.late, which has to be done at lateness_wakeup(). */
void lateness_review(Job *job);
RotaInstant lateness_wakeup(const Job *job);

/* Takes in the last attempt of a run, before the job's `failing` does. It sets `last_success`. */
void lateness_hear(Job *job, const RotaRecord *run);

/* Begins or ends the wait for a success, as the job's spec has it. */
void lateness_adopt(Job *job);

/* The run that has lasted so long that the slots which it blocks are missed; or NULL. */
const RotaRecord *lateness_find_hung_run(const Job *job);

/* round-slots.c */

typedef struct {
    RotaInstant round;
    int side; /* -1 or 1 if the run is for a slot before or after its job's nearest to the round */
} RoundPlace;

RoundPlace rounds_place(Job *job, const JobSpec *leader, const RotaRecord *run);

/* The first of a leader's slots that can serve for the round. */
RotaInstant rounds_nearest_slot(Job *job, const JobSpec *leader, RotaInstant round);

/* Whether the leader has a run in the round that has not ended. */
bool rounds_has_running(Job *job, const JobSpec *leader, RotaInstant round);

/* Whether the run waits for a round that a leader is running again, and that will so come again. */
bool rounds_will_repeat(const Run *run);

/* Sets Run.awaits_others of the job's runs that follow others. */
void rounds_review_runs(Job *job);

/* What to read from the history for a slot: the job's own run, and each leader's. The caller owns
 * the array of Lookup. */
GArray *rounds_list_lookups(Job *job, RotaInstant slot);

/* rounds.c: like the next three files, it only enqueues its requests. */

/* Takes in the last attempt of a leader's run, or a record of why there was none. */
void rounds_hear(Job *job, const RotaRecord *run);

/* Has the open rounds reviewed when the job is next fired, by when its leaders are at hand. */
void rounds_want_review(Job *job);

/* Does so; or returns a slot for which it needs rounds_add_history() first. Otherwise 0. */
RotaInstant rounds_review(Job *job);
void rounds_add_history(Job *job, RotaInstant slot, const GPtrArray *runs);

/* Lets the rounds after `now` come again, for the clock has gone back. */
void rounds_rewind(Job *job, RotaInstant now);

/* Whether an open round of `job` is without a success of that leader's that it can use. */
bool round_lacks(const JobSpec *job, const ChainState *chain, const Round *round,
                 const JobSpec *leader);

/* That in words, which name the leader. The caller frees the result. */
char *round_describe_lack(const JobSpec *job, const ChainState *chain, const Round *round,
                          const JobSpec *leader);

/* inputs.c */

/* Adds what the job gets from these runs of its leaders, and what it passes on. */
void inputs_inherit(const JobSpec *job, const GPtrArray *runs, ValuesBuilder *values);

/* The leaders whose runs are among `runs`, of one round, but do not come of a rerun above them that
 * another does. The caller frees the set of their names. */
GHashTable *inputs_find_outdated(const JobSpec *job, const GPtrArray *runs, bool is_unslotted);

/* reruns.c. A `history` is what rounds_list_lookups() asks for, as an array of RotaRecord. */

/* Keeps or forgets the slot that a plain trigger takes, by an attempt that has ended. */
void reruns_remember(Job *job, const RotaRecord *run);

/* The caller owns the request's values, even if it fails, as it does for unfit ones. */
bool reruns_make_trigger(Job *job, const ActionRequest *asked, const GPtrArray *history,
                         Request *request, GError **error);

/* For request_enqueue(). `history` is NULL for a job whose slots are its own. */
Request reruns_make_backfill(Job *job, RotaInstant slot, const GPtrArray *history);

/* backfill.c */

bool backfill_begin(Job *job, const ActionRequest *asked, ActionResult *result, GError **error);

/* Returns Backfill.asked, or 0 if none was under way. */
RotaInstant backfill_cancel(Job *job);

/* Asks for the next slot's run, if its time has come; or returns that slot, if it needs
 * backfill_add_history() first. Otherwise 0. */
RotaInstant backfill_advance(Job *job);
void backfill_add_history(Job *job, RotaInstant slot, const GPtrArray *history);

/* When that is next worth calling, or ROTA_NEVER. */
RotaInstant backfill_wakeup(const Job *job);

/* Takes in the last attempt of a run of the job, or of one below it that has failed. */
void backfill_hear(Job *job, const RotaRecord *run);

/* Whether the next of the job's past slots has to wait for the followers of the last. A backfill
 * waits even for held runs. Catching up does not, as that would stop the job's schedule. */
bool job_awaits_followers(Job *job, bool with_held);

/* events.c */

/* For the actions of a watcher. */
ActionResult events_act(Job *job, const ActionRequest *asked);

/* Sets Run.awaits_others of the run for the job's next event. */
void events_review_runs(Job *job);

/* Lets that run go, if the file no longer has it wait. */
void events_adopt(Job *job);

/* Ends the failure of a watcher that has not failed again. It only enqueues its requests. */
void events_review_failure(Job *job);

/* When one of those reviews is next due, or ROTA_NEVER. */
RotaInstant events_wakeup(const Job *job);

/* repeats.c */

/* False unless the request has a key that has been used. `error` is set too if that was with other
 * arguments. */
bool repeat_answer(Job *job, const ActionRequest *asked, ActionResult *result, GError **error);

/* Call it in the step that made the run, so that both are stored together. */
void repeat_remember(Job *job, const ActionRequest *asked, const ActionResult *result);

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

/* When it is next to be fired; ROTA_NEVER if not before one of its runs has ended. */
RotaInstant job_wakeup(const Job *job);

/* Deals with whatever of the job is due. */
void job_fire(Job *job);

/* Tells the job's triggers of an interrupted run, as TriggerKind.interrupted says. */
void job_note_interruption(Job *job, const RotaRecord *run, bool may_start);

/* The answer to Effects.recall: of RotaRecord, each run that was found. */
void job_recalled(Job *job, RotaInstant slot, const GPtrArray *runs);

/* Records the slots up to now as skipped, so that they are never caught up. */
void job_skip_to_now(Job *job, const char *reason);

/* Ends a pause at that instant. Its slots are skipped, but not those that `catch-up: all` was owed
 * before it. */
void job_release(Job *job, RotaInstant end, const char *reason);

/* actions.c */

/* Holds the runs that the job has, for it has just been paused or disabled. */
void job_hold(Job *job);

/* Resumes a job whose pause has come to its end. */
void job_review_pause(Job *job);

/* A trigger for a slot needs its `history`, as reruns.c does. It fails, with nothing done, if the
 * action is refused. */
bool job_act(Job *job, const ActionRequest *asked, const GPtrArray *history, ActionResult *result,
             GError **error);

/* checkpoints.c */

/* Whether it is a cursor that was saved under other options than those of `spec`. It may or may not
 * suit these, and a wrong guess would repeat work or leave some out, so the job's runs fail. */
bool checkpoint_is_in_doubt(const Checkpoint *checkpoint, const JobSpec *spec);

/* That in words, with the ways out. The caller frees the result. */
char *checkpoint_describe_doubt(const char *job);

/* Discards a checkpoint that was saved under other options, or warns of it if it is a cursor. */
void checkpoint_review(Job *job);

/* Keeps it for the job's present options, or else for its default params; or discards it. */
ActionResult checkpoint_decide(Job *job, bool keeps);

/* Gives a starting run the checkpoint that it goes on from, if there is one, and its results. */
void checkpoint_lend(Run *run);

/* `results` are those that the run had set by then. */
void checkpoint_save(Run *run, GBytes *bytes, Values *results);

/* Whether what a run that has started saves is kept: no run that overlaps it has its checkpoint. */
bool checkpoint_is_kept_for(const Run *run);

/* Takes back what was lent to a run that a crash has cut off. */
void checkpoint_recover(Run *run);

/* Gives the next attempt the checkpoint that is the run's own, if it has one. */
void checkpoint_hand_on(Run *ended, Run *next);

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

/* Comes before these bytes take the place of a checkpoint's `old` ones, which may be NULL. */
void crashes_count_progress(Job *job, GBytes *old, GBytes *bytes);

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

/* Takes the request's values and its `lack`. */
static inline void request_enqueue(const Request *request)
{
    g_queue_push_tail(&request->job->context->requests, g_memdup2(request, sizeof *request));
}

/* The slots of `clock`, which is the job itself or one above it. */
static inline SlotSeries job_find_series(Job *job, const JobSpec *clock)
{
    g_autoptr(GSList) jobs = clock == job->spec ? NULL : effects_of(job)->find(job, clock->name);

    return series_of(clock, &(jobs ? (const Job *)jobs->data : job)->state);
}

/* A follower's own slots belong to no round, unless its leaders have none. */
static inline SlotKind job_own_slot_kind(const Job *job)
{
    return job->spec->chain.clock ? SLOT_NONE : SLOT_CURRENT;
}

static inline bool job_is_ticking(const Job *job)
{
    return !job->state.paused && !job->state.disabled && !job->state.retired;
}
