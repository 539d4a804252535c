/* Sets off the other jobs that wait for a job's outcome. */

#include "jobs/rules/rules.h"

/* How much of the end of its output a handler is told. It must fit an environment variable. */
enum { FAILURE_OUTPUT_SIZE = 4096 };

static void call(Account *account, RotaCause cause, RotaFailure *failure)
{
    RotaRecord record = account_new_record(account, cause, account_now(account));

    record.failure = failure;
    if (account->state.paused)
        account_pass_over(account, &record, ROTA_STATUS_SKIPPED, "the job is paused");
    else if (account->state.disabled)
        account_pass_over(account, &record, ROTA_STATUS_SKIPPED, "the job is disabled");
    else
        account_request(account, &record);
}

/* Of a job for all nodes, a follower on one node waits for that node, and any other for any. */
static bool has_succeeded_since(Account *follower, const JobSpec *leader)
{
    g_autoptr(GSList) accounts = ledger_of(follower)->find(follower, leader->name);

    for (const GSList *each = accounts; each; each = each->next) {
        if (((const Account *)each->data)->state.succeeded >= follower->state.started)
            return true;
    }
    return false;
}

static void call_if_ready(gpointer data, gpointer unused G_GNUC_UNUSED)
{
    Account *follower = data;
    const JobList *after = &follower->spec->when.after;

    for (size_t i = 0; i < after->count; i++) {
        if (!has_succeeded_since(follower, after->items[i]))
            return;
    }
    call(follower, ROTA_CAUSE_AFTER, NULL);
}

static void call_handler(gpointer handler, gpointer data)
{
    RotaFailure *failure = data;

    call(handler, failure->status == ROTA_STATUS_OK ? ROTA_CAUSE_RECOVERY : ROTA_CAUSE_FAILURE,
         failure);
}

/* By name, since a removed job's spec belongs to an earlier file. */
static void for_each_account(Account *near, const JobList *jobs, GFunc func, gpointer data)
{
    for (size_t i = 0; i < jobs->count; i++) {
        g_autoptr(GSList) accounts = ledger_of(near)->find(near, jobs->items[i]->name);
        g_slist_foreach(accounts, func, data);
    }
}

static char *tail_as_text(GBytes *output)
{
    size_t size = 0;
    const char *bytes = output ? g_bytes_get_data(output, &size) : NULL;
    size_t kept = MIN(size, FAILURE_OUTPUT_SIZE);

    return kept ? g_utf8_make_valid(bytes + size - kept, (gssize)kept) : NULL;
}

static void call_handlers(Account *account, const RotaRecord *record, GBytes *output)
{
    g_autofree char *tail = tail_as_text(output);
    g_autoptr(RotaFailure) failure =
        rota_failure_new(account->name, record->id, record->status, record->message, tail);

    for_each_account(account, &account->spec->policy.on_failure, call_handler, failure);
}

void sequel_conclude(Account *account, const RotaRecord *record, GBytes *output)
{
    bool succeeded = record->status == ROTA_STATUS_OK;
    bool notifies = policy_notifies(&account->spec->policy, record->status, account->state.failing);

    if (succeeded) {
        account->state.succeeded = account_new_stamp(account);
        account->state.last_success = record->finished;
    }
    if (succeeded || rota_status_is_failure(record->status))
        account->state.failing = !succeeded;
    ledger_of(account)->save(account);

    if (succeeded && !account->state.retired)
        for_each_account(account, &account->spec->followers, call_if_ready, NULL);
    if (notifies)
        call_handlers(account, record, output);
}
