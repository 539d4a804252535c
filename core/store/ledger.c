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
    g_clear_pointer(&account->notices, g_hash_table_unref);
    rota_record_free(account->skipped);
    g_free(account->name);
}

unsigned account_count_notices(const Account *handler, const char *job)
{
    return handler->notices ? GPOINTER_TO_UINT(g_hash_table_lookup(handler->notices, job)) : 0;
}

static void add_notices(Account *handler, const char *job, int change)
{
    int count = (int)account_count_notices(handler, job) + change;

    if (!handler->notices)
        handler->notices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (count > 0)
        g_hash_table_insert(handler->notices, g_strdup(job), GINT_TO_POINTER(count));
    else
        g_hash_table_remove(handler->notices, job);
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
    if (rota_failure_ref(record->failure))
        add_notices(account, record->failure->job, 1);
    g_queue_insert_after_link(&account->runs, previous ? &previous->link : account->runs.tail,
                              &run->link);
}

void open_run_clear(OpenRun *run)
{
    g_queue_unlink(&run->account->runs, &run->link);
    if (run->record.failure)
        add_notices(run->account, run->record.failure->job, -1);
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
