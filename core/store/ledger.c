/* Makes and frees the entries of a ledger. */

#include "store/ledger.h"

void account_init(Account *account, Ledger *ledger, const char *name)
{
    *account = (Account){
        .ledger = ledger,
        .name = g_strdup(name),
        .state.retired = true,
        .startup = ROTA_NEVER,
    };
}

void account_clear(Account *account)
{
    g_clear_pointer(&account->checkpoint.bytes, g_bytes_unref);
    rota_record_free(account->skipped);
    g_free(account->name);
}

void open_run_init(OpenRun *run, Account *account, const RotaRecord *record, OpenRun *previous)
{
    *run = (OpenRun){
        .account = account,
        .link.data = run,
        .record = *record,
        .phase = PHASE_DELAYED,
        .verdict = ROTA_STATUS_RUNNING,
    };
    run->record.job = account->name;
    run->record.message = NULL;
    rota_failure_ref(record->failure);
    g_queue_insert_after_link(&account->runs, previous ? &previous->link : account->runs.tail,
                              &run->link);
}

void open_run_clear(OpenRun *run)
{
    g_queue_unlink(&run->account->runs, &run->link);
    rota_failure_unref(run->record.failure);
    g_clear_pointer(&run->first_checkpoint.bytes, g_bytes_unref);
    g_free(run->reason);
}

void open_run_condemn(OpenRun *run, RotaStatus verdict, const char *reason)
{
    if (run->verdict != ROTA_STATUS_RUNNING && verdict != ROTA_STATUS_CANCELLED)
        return;
    run->verdict = verdict;
    g_free(run->reason);
    run->reason = g_strdup(reason);
}
