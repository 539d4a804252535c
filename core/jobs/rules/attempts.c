/* Starts and ends a run, which may be followed by another attempt. */

#include "jobs/rules/rules.h"

#define STALLED_MESSAGE "; its last resumes made no progress, so it is not resumed again"

void run_start(OpenRun *run)
{
    Account *account = run->account;

    run->phase = PHASE_RUNNING;
    run->spec = account->spec;
    run->record.started = account_now(account);
    if (run->record.attempt == 1)
        account->state.started = account_new_stamp(account);
    run->isolation = crashes_isolation(&account->state, account->spec);
    checkpoint_lend(run);
}

void run_stop(OpenRun *run, RotaStatus status, const char *reason)
{
    if (open_run_is_waiting(run)) {
        run_end(run, status, reason, NULL);
        return;
    }
    open_run_condemn(run, status, reason);
    ledger_of(run->account)->halt(run);
}

/* A triggered run would have to wait for that attempt until the job is resumed. */
static bool retry_would_hold_trigger(const OpenRun *run)
{
    RotaRecord retry = { .cause = ROTA_CAUSE_RETRY, .due = run->record.due };
    const OpenRun *trigger = account_queued_trigger(run->account);

    return trigger && trigger != run && job_state_holds(&run->account->state, &retry);
}

static NextAttempt decide_next_attempt(const OpenRun *run, bool may_resume)
{
    const Account *account = run->account;

    if (account->state.retired || account->ledger->has_no_future || retry_would_hold_trigger(run))
        return (NextAttempt){ .again = false };
    return policy_next_attempt(&account->spec->policy, &run->record,
                               may_resume && checkpoint_resumes(run));
}

static OpenRun *open_attempt(OpenRun *ended, RotaCause cause)
{
    RotaRecord record = account_new_record(ended->account, cause, ended->record.due);

    record.attempt = ended->record.attempt + 1;
    record.resumes = ended->record.resumes + (cause == ROTA_CAUSE_RESUME);
    record.failure = ended->record.failure;

    OpenRun *next = ledger_of(ended->account)->open(ended->account, &record, ended);
    next->takes_turn = ended->takes_turn;
    return next;
}

static void conclude(OpenRun *run, bool may_resume, GBytes *output)
{
    const LedgerKind *ledger = ledger_of(run->account);
    NextAttempt next = decide_next_attempt(run, may_resume);
    OpenRun *successor = next.again ? open_attempt(run, next.cause) : NULL;
    RotaEvent event = {
        .kind = ROTA_EVENT_ENDED,
        .run = &run->record,
        .output = output,
        .added = 1,
        .successor = successor ? &successor->record : NULL,
        .successor_delay = next.delay,
    };

    ledger->announce_end(run->account, &event);
    checkpoint_settle(run);
    if (successor)
        ledger->submit(successor, next.delay);
    else if (!run->is_reported_lost || run->record.status != ROTA_STATUS_INTERRUPTED)
        sequel_conclude(run->account, &run->record, output);
}

void run_end(OpenRun *run, RotaStatus status, const char *message, GBytes *output)
{
    /* A cancel that crossed with a failure must still rule out another attempt. */
    bool has_crossed = run->verdict == ROTA_STATUS_CANCELLED && rota_status_is_failure(status);
    g_autofree char *both = has_crossed ? g_strjoin("; ", run->reason, message, NULL) : NULL;

    run->record.status = has_crossed ? ROTA_STATUS_CANCELLED : status;
    run->record.message = has_crossed ? both : message;
    if (run->record.finished == ROTA_NEVER)
        run->record.finished = account_now(run->account);

    bool is_stalled = crashes_note_end(run);
    g_autofree char *explained = is_stalled ? g_strconcat(message, STALLED_MESSAGE, NULL) : NULL;
    if (is_stalled)
        run->record.message = explained;
    conclude(run, !is_stalled, output);
    ledger_of(run->account)->close(run);
}
