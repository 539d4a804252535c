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

    return (Steered){ .outcome = outcomes[account_request(account, &record)], .run = record.id };
}

static Steered cancel(Account *account)
{
    Steered result = { .cancelled = account->runs.length };

    account_cancel(account, "cancelled on request", NULL);
    return result;
}

static Steered set_paused(Account *account, bool paused)
{
    if (account->state.paused == paused)
        return (Steered){ .changed = false };

    account->state.paused = paused;
    if (!paused && !account->state.retired)
        account_skip_to_now(account, "the job was paused");
    ledger_of(account)->save(account);
    return (Steered){ .changed = true };
}

Steered account_steer(Account *account, Steer steer)
{
    if (steer == STEER_TRIGGER)
        return trigger(account);
    return steer == STEER_CANCEL ? cancel(account) : set_paused(account, steer == STEER_PAUSE);
}
