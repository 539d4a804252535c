/* Carries out what the rules decide, for a daemon that is on its own. */

#include "jobs/solo.h"

void solo_arm(Job *job)
{
    timetable_set(job, account_next(&job->account));
}

static RotaInstant now(Ledger *ledger)
{
    return jobs_now(((Solo *)ledger)->jobs);
}

static int64_t new_run_id(Ledger *ledger)
{
    return store_new_run_id(((Solo *)ledger)->jobs->setup.store);
}

static int64_t new_stamp(Ledger *ledger)
{
    return ++((Solo *)ledger)->stamp;
}

static GSList *find(Account *near, const char *name)
{
    Job *job = roster_find(solo_of(near)->jobs, name);

    return job ? g_slist_prepend(NULL, &job->account) : NULL;
}

static void save(Account *account)
{
    store_save_state(solo_of(account)->jobs->setup.store, account->name, &account->state);
}

static void save_checkpoint(Account *account, bool has_new_bytes G_GNUC_UNUSED)
{
    store_save_checkpoint(solo_of(account)->jobs->setup.store, account->name, &account->checkpoint);
}

static void announce_end(Account *account, const RotaEvent *event)
{
    SoloJob *job = (SoloJob *)account;

    if (event->run->status != ROTA_STATUS_SKIPPED) {
        rota_record_free(job->last);
        job->last = rota_record_copy(event->run);
    }
    jobs_announce(job->job.jobs, event);
}

static void halt(OpenRun *run)
{
    if (run->verdict == ROTA_STATUS_CANCELLED)
        store_save_cancel(solo_of(run->account)->jobs->setup.store, &run->record, run->reason);
    run_carry_out_verdict((Run *)run);
}

const LedgerKind solo_ledger = {
    .now = now,
    .new_run_id = new_run_id,
    .new_stamp = new_stamp,
    .find = find,
    .save = save,
    .save_checkpoint = save_checkpoint,
    .announce_end = announce_end,
    .open = solo_open,
    .submit = solo_submit,
    .halt = halt,
    .close = solo_close,
};
