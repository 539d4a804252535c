/* Answers each wish for a run with a run, or with a record of why there is none. */

#include <inttypes.h>

#include "jobs/rules/rules.h"

RotaRecord account_new_record(Account *account, RotaCause cause, RotaInstant due)
{
    return (RotaRecord){
        .id = ledger_of(account)->new_run_id(account->ledger),
        .job = account->name,
        .status = ROTA_STATUS_RUNNING,
        .cause = cause,
        .attempt = 1,
        .due = due,
        .started = ROTA_NEVER,
        .finished = ROTA_NEVER,
        .count = 1,
    };
}

static void keep_copy(RotaRecord **place, const RotaRecord *record)
{
    rota_record_free(*place);
    *place = record ? rota_record_copy(record) : NULL;
}

static bool is_for_slot(const RotaRecord *record)
{
    return record->cause == ROTA_CAUSE_SCHEDULE || record->cause == ROTA_CAUSE_CATCH_UP;
}

void account_pass_over(Account *account, const RotaRecord *wish, RotaStatus status,
                       const char *reason)
{
    bool may_grow = is_for_slot(wish) && status == ROTA_STATUS_SKIPPED;
    RotaRecord record = *wish;

    record.status = status;
    record.message = reason;
    record.finished = account_now(account);
    if (may_grow && account->skipped) {
        record.id = account->skipped->id;
        record.due = account->skipped->due;
        record.count += account->skipped->count;
    }
    if (is_for_slot(wish))
        keep_copy(&account->skipped, may_grow ? &record : NULL);

    ledger_of(account)->announce_end(
        account, &(RotaEvent){ .kind = ROTA_EVENT_ENDED, .run = &record, .added = wish->count });
    sequel_conclude(account, &record, NULL);
}

static void skip_for_overlap(Account *account, const RotaRecord *record)
{
    const OpenRun *first = account->runs.head->data;
    const char *doing = first->phase == PHASE_DELAYED ? "waiting to retry" : "still going";
    g_autofree char *reason = g_strdup_printf("run %" PRId64 " is %s", first->record.id, doing);

    account_pass_over(account, record, ROTA_STATUS_SKIPPED, reason);
}

void account_cancel(Account *account, const char *reason, RunFilter filter)
{
    /* From the newest, so that the end of one lets none of the others start. */
    for (GList *link = account->runs.tail, *previous; link; link = previous) {
        previous = link->prev;
        if (!filter || filter(link->data))
            run_stop(link->data, ROTA_STATUS_CANCELLED, reason);
    }
}

static bool is_replaceable(const OpenRun *run)
{
    return run->record.failure == NULL;
}

Admission account_request(Account *account, const RotaRecord *record)
{
    /* Each failure gets its own run of a handler. */
    Admission admission =
        record->failure ? ADMIT_START : policy_admit(&account->spec->policy, account->runs.length);

    if (admission == ADMIT_SKIP) {
        skip_for_overlap(account, record);
        return admission;
    }
    if (admission == ADMIT_STOP_OTHERS) {
        g_autofree char *reason = g_strdup_printf("replaced by run %" PRId64, record->id);
        account_cancel(account, reason, is_replaceable);
    }
    if (is_for_slot(record))
        keep_copy(&account->skipped, NULL);
    account->state.started = account_new_stamp(account);

    OpenRun *run = ledger_of(account)->open(account, record, NULL);
    run->takes_turn = admission != ADMIT_START;
    ledger_of(account)->submit(run, 0);
    return admission;
}
