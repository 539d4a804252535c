/* Answers each wish for a run with a run, or with a record of why there is none. */

#include <inttypes.h>

#include "jobs/rules/rules.h"

/* How many runs of a handler, or of a job under `overlap: allow`, may wait to start. */
#define MOST_WAITING 1000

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

void account_pass_over(Account *account, const RotaRecord *wish, RotaStatus status,
                       const char *reason)
{
    bool may_grow = record_is_for_slot(wish) && status == ROTA_STATUS_SKIPPED;
    RotaRecord record = *wish;

    record.status = status;
    record.message = reason;
    record.finished = account_now(account);
    if (may_grow && account->skipped) {
        record.id = account->skipped->id;
        record.due = account->skipped->due;
        record.count += account->skipped->count;
    }
    if (record_is_for_slot(wish))
        keep_copy(&account->skipped, may_grow ? &record : NULL);

    ledger_of(account)->announce_end(
        account, &(RotaEvent){ .kind = ROTA_EVENT_ENDED, .run = &record, .added = wish->count });
    sequel_conclude(account, &record, NULL);
}

static void skip_for_overlap(Account *account, const RotaRecord *record)
{
    const OpenRun *first = account->runs.head->data;
    const char *doing = first->phase == PHASE_DELAYED ? "waiting to retry"
                        : first->phase == PHASE_HELD  ? "held back"
                                                      : "still going";
    g_autofree char *reason = g_strdup_printf("run %" PRId64 " is %s", first->record.id, doing);

    account_pass_over(account, record, ROTA_STATUS_SKIPPED, reason);
}

/* Runs start in about the order that they were asked for, so those that wait are the newest. A
 * handler always has room for a job that it has no run about, or one job could hide the rest. */
static bool has_too_many_waiting(const Account *account, const RotaFailure *failure)
{
    unsigned waiting = 0;

    if (account->runs.length < MOST_WAITING ||
        (failure && account_count_notices(account, failure->job) == 0))
        return false;
    for (const GList *link = account->runs.tail; link && waiting < MOST_WAITING;
         link = link->prev) {
        if (((const OpenRun *)link->data)->record.started != ROTA_NEVER)
            return false;
        waiting++;
    }
    return true;
}

static void skip_for_backlog(Account *account, const RotaRecord *record)
{
    const RotaFailure *failure = record->failure;
    g_autofree char *about =
        failure ? g_strdup_printf("not told of run %" PRId64 " of %s: ", failure->run, failure->job)
                : NULL;
    g_autofree char *reason =
        g_strdup_printf("%s%d runs are waiting already", about ? about : "", MOST_WAITING);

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

static void replace(Account *account, RunFilter filter, int64_t by)
{
    g_autofree char *reason = g_strdup_printf("replaced by run %" PRId64, by);

    account_cancel(account, reason, filter);
}

static bool is_held_in_the_way(const OpenRun *run)
{
    return is_replaceable(run) && open_run_is_waiting(run) &&
           job_state_holds(&run->account->state, &run->record);
}

void account_replace_held(Account *account, int64_t trigger)
{
    if (!account_is_ticking(account) && account->spec->policy.overlap != OVERLAP_ALLOW)
        replace(account, is_held_in_the_way, trigger);
}

const OpenRun *account_queued_trigger(const Account *account)
{
    const OpenRun *last = account->runs.tail ? account->runs.tail->data : NULL;

    return last && last->record.cause == ROTA_CAUSE_TRIGGER && !open_run_has_its_turn(last) ? last
                                                                                            : NULL;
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
    if (admission == ADMIT_START && has_too_many_waiting(account, record->failure)) {
        skip_for_backlog(account, record);
        return ADMIT_SKIP;
    }
    if (admission == ADMIT_STOP_OTHERS)
        replace(account, is_replaceable, record->id);
    if (record_is_for_slot(record))
        keep_copy(&account->skipped, NULL);
    account->state.started = account_new_stamp(account);

    OpenRun *run = ledger_of(account)->open(account, record, NULL);
    run->takes_turn = admission != ADMIT_START;
    ledger_of(account)->submit(run, 0);
    return admission;
}
