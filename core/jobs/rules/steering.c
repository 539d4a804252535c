/* Does to a job what an operator asks. */

#include "jobs/rules/rules.h"

static Steered trigger(Account *account)
{
    static const TriggerOutcome outcomes[] = {
        [ADMIT_START] = TRIGGER_STARTS,
        [ADMIT_WAIT] = TRIGGER_QUEUED,
        [ADMIT_STOP_OTHERS] = TRIGGER_REPLACES,
        [ADMIT_SKIP] = TRIGGER_SKIPPED,
    };
    RotaRecord record = account_new_record(account, ROTA_CAUSE_TRIGGER, account_now(account));

    account_replace_held(account, record.id);
    return (Steered){ .outcome = outcomes[account_request(account, &record)], .run = record.id };
}

static Steered cancel(Account *account)
{
    Steered result = { .cancelled = account->runs.length };

    account_cancel(account, "cancelled on request", NULL);
    return result;
}

void account_hold(Account *account)
{
    JobState *state = &account->state;
    const OpenRun *trigger = account_queued_trigger(account);

    /* Past every run's `due`, whatever has happened to the clock. */
    state->held_since = account_now(account);
    for (const GList *link = account->runs.head; link; link = link->next)
        state->held_since = MAX(state->held_since, ((const OpenRun *)link->data)->record.due + 1);
    if (trigger)
        account_replace_held(account, trigger->record.id);
}

static Steered set_paused(Account *account, bool paused)
{
    if (account->state.paused == paused)
        return (Steered){ .changed = false };

    account->state.paused = paused;
    if (paused)
        account_hold(account);
    else if (!account->state.retired)
        account_skip_to_now(account, "the job was paused");
    ledger_of(account)->save(account);
    return (Steered){ .changed = true };
}

Steered account_steer(Account *account, Steer steer)
{
    if (steer == STEER_TRIGGER)
        return trigger(account);
    if (steer == STEER_KEEP_CHECKPOINT || steer == STEER_CLEAR_CHECKPOINT)
        return checkpoint_steer(account, steer == STEER_KEEP_CHECKPOINT);
    return steer == STEER_CANCEL ? cancel(account) : set_paused(account, steer == STEER_PAUSE);
}
