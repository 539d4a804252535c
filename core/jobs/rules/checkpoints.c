/* Decides which run gets a job's checkpoint, and when it is discarded. */

#include "config/spec.h"
#include "jobs/rules/rules.h"

static bool is_cursor(const JobSpec *spec)
{
    return spec->plugin->flags & ROTA_PLUGIN_KEEPS_CHECKPOINT;
}

static void replace(Account *account, const Checkpoint *checkpoint)
{
    g_autoptr(GBytes) old = account->checkpoint.bytes;

    if (!old && !checkpoint->bytes)
        return;
    account->checkpoint = *checkpoint;
    if (checkpoint->bytes)
        g_bytes_ref(checkpoint->bytes);
    ledger_of(account)->save_checkpoint(account);
}

static void discard(Account *account)
{
    replace(account, &(Checkpoint){ 0 });
}

void checkpoint_review(Account *account)
{
    if (account->checkpoint.bytes &&
        account->checkpoint.work_digest != job_spec_work_digest(account->spec))
        discard(account);
}

void checkpoint_lend(OpenRun *run)
{
    Account *account = run->account;

    /* A run from before a reload may have saved one since. */
    checkpoint_review(account);
    if (!account->checkpoint_holder)
        account->checkpoint_holder = run->record.id;

    /* Two runs must not both go on with the same half-done work, but both may read a cursor. */
    if (account->checkpoint.bytes &&
        (account->checkpoint_holder == run->record.id || is_cursor(account->spec))) {
        run->first_checkpoint = account->checkpoint;
        g_bytes_ref(account->checkpoint.bytes);
    }
}

void checkpoint_save(OpenRun *run, GBytes *bytes)
{
    Account *account = run->account;

    if (!account->checkpoint_holder)
        account->checkpoint_holder = run->record.id;
    if (account->checkpoint_holder != run->record.id && !is_cursor(run->spec))
        return;
    if (!run->first_checkpoint.work_digest)
        run->first_checkpoint.work_digest = job_spec_work_digest(run->spec);
    replace(account, &(Checkpoint){ bytes, run->first_checkpoint.work_digest, run->record.id });
}

bool checkpoint_resumes(const OpenRun *run)
{
    const Account *account = run->account;
    const Checkpoint *checkpoint = &account->checkpoint;

    if (!checkpoint->bytes || checkpoint->work_digest != job_spec_work_digest(account->spec))
        return false;
    if (checkpoint->run == run->record.id)
        return true;

    /* A cursor that an earlier run left says nothing of how far this one is. */
    return account->checkpoint_holder == run->record.id &&
           (!is_cursor(account->spec) || run->record.cause == ROTA_CAUSE_RESUME);
}

void checkpoint_settle(OpenRun *run)
{
    Account *account = run->account;
    RotaStatus status = run->record.status;
    bool was_holder = account->checkpoint_holder == run->record.id;

    if (was_holder)
        account->checkpoint_holder = 0;
    if (account->checkpoint_holder || (status != ROTA_STATUS_OK && status != ROTA_STATUS_CANCELLED))
        return;

    /* A cancel undoes what this run did to a cursor, and not the work of all the runs before it. */
    if (!is_cursor(run->spec ? run->spec : account->spec)) {
        if (was_holder || run->record.attempt > 1)
            discard(account);
    } else if (status == ROTA_STATUS_CANCELLED && run->spec) {
        replace(account, &run->first_checkpoint);
    }
}
