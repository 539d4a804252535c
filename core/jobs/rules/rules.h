/* Every policy, as decisions on the accounts of a ledger. They use whichever thread has it. */

#pragma once

#include "jobs/rules/policy.h"
#include "store/ledger.h"

extern const Rules rules;

/* adoption.c */

/* Whether the account's marks already belong to its spec. */
bool account_follows_spec(const Account *account);

/* Makes a new or changed job live by its spec. Runs that have started go on under the old one. */
void account_adopt(Account *account, bool at_startup);

/* For a job that has left the file: only the runs that have started go on. */
void account_retire(Account *account);

/* Starts again from now, if the account's marks lie ahead of the clock. */
void account_rewind(Account *account);

/* Moves what counts elapsed time along with a wall clock that was set. */
void account_follow_clock(Account *account, RotaDuration step);

/* zone-change.c */

/* Moves the account's marks into its spec's zone, if they are in the machine's former one. */
void account_follow_zone(Account *account);

/* firing.c */

/* When the job next starts by the clock, jitter included; or ROTA_NEVER. */
RotaInstant account_next(const Account *account);

/* Deals with whatever of the job is due. False if that has to wait for the end of a run. */
bool account_fire(Account *account);

/* Records the slots up to now as skipped, so that they are never caught up. */
void account_skip_to_now(Account *account, const char *reason);

/* request.c */

/* A first attempt's record, with a new id. */
RotaRecord account_new_record(Account *account, RotaCause cause, RotaInstant due);

/* Makes a run of a record under the job's `overlap`, or records it as skipped. */
Admission account_request(Account *account, const RotaRecord *record);

/* Records slots or a request that will not run. */
void account_pass_over(Account *account, const RotaRecord *wish, RotaStatus status,
                       const char *reason);

typedef bool (*RunFilter)(const OpenRun *run);

/* Cancels the runs that `filter` is true of; all of them for NULL. */
void account_cancel(Account *account, const char *reason, RunFilter filter);

/* Cancels the held runs that a trigger, which is never held, would have to wait for. */
void account_replace_held(Account *account, int64_t trigger);

/* The triggered run that waits for its turn behind the job's others, or NULL. */
const OpenRun *account_queued_trigger(const Account *account);

/* steering.c */

/* Holds the runs that the job has, for it has just been paused or disabled. */
void account_hold(Account *account);

Steered account_steer(Account *account, Steer steer);

/* attempts.c */

/* Notes that the run starts now, and gives it the checkpoint that it goes on from. */
void run_start(OpenRun *run);

/* Has the run end with this status, now if it has not started. */
void run_stop(OpenRun *run, RotaStatus status, const char *reason);

/* Announces the run's end, sets off what follows, and frees it. The last two may be NULL. */
void run_end(OpenRun *run, RotaStatus status, const char *message, GBytes *output);

/* checkpoints.c */

/* Whether it is a cursor that was saved under other options than those of `spec`. It may or may not
 * suit these, and a wrong guess would repeat work or leave some out, so the job's runs fail. */
bool checkpoint_is_in_doubt(const Checkpoint *checkpoint, const JobSpec *spec);

/* That in words, with the ways out. The caller frees the result. */
char *checkpoint_describe_doubt(const char *job);

/* Discards a checkpoint that was saved under other options, or warns of it if it is a cursor. */
void checkpoint_review(Account *account);

/* Keeps it for the job's present options, or discards it. */
Steered checkpoint_steer(Account *account, bool keeps);

/* Gives a starting run the checkpoint that it goes on from, if there is one for it. */
void checkpoint_lend(OpenRun *run);

void checkpoint_save(OpenRun *run, GBytes *bytes);

/* Whether a later attempt could go on from where this run is. */
bool checkpoint_resumes(const OpenRun *run);

/* Keeps or discards the checkpoint of a run that has ended. */
void checkpoint_settle(OpenRun *run);

/* outage.c */

/* Whether a run that has just started may go on when its node's lease has run out: nothing would
 * start in its place, for it has no retry, checkpoint or pool. */
bool run_outlives_lease(const OpenRun *run);

/* The job's first slot after that instant, or ROTA_NEVER. A pause may end, so it does not count. */
RotaInstant job_slot_after(const JobSpec *job, const JobState *marks, RotaInstant instant);

/* By when the node of such a run has stopped it: at its timeout or its job's next slot. */
RotaInstant run_latest_end(const OpenRun *run, RotaInstant lease_end);

/* crashes.c */

/* Counts a run that has ended. True if it must not be resumed, as resuming has got it nowhere. */
bool crashes_note_end(OpenRun *run);

/* Comes before the account takes these bytes for its checkpoint. */
void crashes_note_checkpoint(Account *account, GBytes *bytes);

/* Why the job's runs go to a helper process for now, against its mode; NULL if they do not. The
 * text is static. */
const char *crashes_isolation(const JobState *state, const JobSpec *spec);

/* sequel.c */

/* Tells followers and handlers how the last attempt of a run ended. `output` may be NULL. */
void sequel_conclude(Account *account, const RotaRecord *record, GBytes *output);

/* Does what the end of another job's run asks of this one. */
void account_receive(Account *account, const JobCall *call);

/* What all of them ask. */

static inline bool record_is_for_slot(const RotaRecord *record)
{
    return record->cause == ROTA_CAUSE_SCHEDULE || record->cause == ROTA_CAUSE_CATCH_UP;
}

static inline const LedgerKind *ledger_of(const Account *account)
{
    return account->ledger->kind;
}

static inline RotaInstant account_now(const Account *account)
{
    return ledger_of(account)->now(account->ledger);
}

static inline int64_t account_new_stamp(const Account *account)
{
    return ledger_of(account)->new_stamp(account->ledger);
}

static inline bool account_is_ticking(const Account *account)
{
    return !account->state.paused && !account->state.disabled && !account->state.retired;
}

static inline bool account_owes_boot_run(const Account *account)
{
    return account->spec->when.at_boot && account->state.boot != account->ledger->boot;
}
