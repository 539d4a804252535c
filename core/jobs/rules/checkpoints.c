/* Decides which run gets a job's checkpoint, and when it is discarded. */

#include "base/log.h"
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
    ledger_of(account)->save_checkpoint(account, true);
}

static void discard(Account *account)
{
    replace(account, &(Checkpoint){ 0 });
}

static bool is_stale(const Checkpoint *checkpoint, const JobSpec *spec)
{
    return checkpoint->bytes && checkpoint->work_digest != job_spec_work_digest(spec);
}

bool checkpoint_is_in_doubt(const Checkpoint *checkpoint, const JobSpec *spec)
{
    return is_cursor(spec) && is_stale(checkpoint, spec);
}

char *checkpoint_describe_doubt(const char *job)
{
    g_autofree char *quoted = job[strspn(job, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.")]
                                  ? g_shell_quote(job)
                                  : g_strdup(job);

    return g_strdup_printf("its checkpoint was saved under other options, or another "
                           "checkpoint_version; the job fails until `rota checkpoint %s --keep` "
                           "or `--clear`",
                           quoted);
}

/* Half-done work can be done again, so nobody is asked about it. */
static void discard_stale_work(Account *account)
{
    if (!is_cursor(account->spec) && is_stale(&account->checkpoint, account->spec))
        discard(account);
}

void checkpoint_review(Account *account)
{
    discard_stale_work(account);
    if (!checkpoint_is_in_doubt(&account->checkpoint, account->spec))
        return;

    g_autofree char *advice = checkpoint_describe_doubt(account->name);
    rota_log_about(ROTA_LOG_WARNING, account->name, 0, "%s", advice);
}

Steered checkpoint_steer(Account *account, bool keeps)
{
    Checkpoint *checkpoint = &account->checkpoint;

    if (!checkpoint->bytes || (keeps && !is_stale(checkpoint, account->spec)))
        return (Steered){ .changed = false };
    if (account->checkpoint_holder)
        return (Steered){ .run = account->checkpoint_holder };
    if (keeps) {
        checkpoint->work_digest = job_spec_work_digest(account->spec);
        ledger_of(account)->save_checkpoint(account, false);
    } else {
        discard(account);
    }
    return (Steered){ .changed = true };
}

void checkpoint_lend(OpenRun *run)
{
    Account *account = run->account;

    /* A run from before a reload may have saved one since. */
    discard_stale_work(account);
    if (!account->checkpoint_holder && !checkpoint_is_in_doubt(&account->checkpoint, account->spec))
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
    if (!run->work_digest)
        run->work_digest = job_spec_work_digest(run->spec);
    crashes_note_checkpoint(account, bytes);
    replace(account, &(Checkpoint){ bytes, run->work_digest, run->record.id });
}

bool checkpoint_resumes(const OpenRun *run)
{
    const Account *account = run->account;
    const Checkpoint *checkpoint = &account->checkpoint;

    if (!checkpoint->bytes || is_stale(checkpoint, account->spec))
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

    if (!is_cursor(run->spec ? run->spec : account->spec) &&
        (was_holder || run->record.attempt > 1))
        discard(account);
}
