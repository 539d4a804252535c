/* Deals with the runs of nodes that are gone, some of which may still be going. */

#include "cluster/postgres/transaction.h"
#include "lib/base/log.h"
#include "lib/base/time.h"

static char *describe_loss(const RunRow *row)
{
    return g_strdup_printf("node %s was lost", row->node);
}

RotaInstant transaction_last_alive(const Transaction *transaction, const RunRow *row)
{
    return MAX(row->base.record.started, MIN(row->last_seen, transaction->now));
}

static void end_lost(Transaction *transaction, RunRow *row)
{
    g_autofree char *message = describe_loss(row);

    row->base.record.finished = transaction_last_alive(transaction, row);
    transaction->exchange->rules->end(&row->base, ROTA_STATUS_INTERRUPTED, message,
                                      row->progress.output);
}

static void hold(Transaction *transaction, RunRow *row, RotaInstant until)
{
    g_autofree char *message = describe_loss(row);
    RotaRecord lost = row->base.record;

    row->held_until = until;
    row->has_changed = row->base.is_reported_lost = true;
    rota_log_about(
        ROTA_LOG_WARNING, lost.job, lost.id,
        "%s, but may still be running it, so its place is held%s%s; `rota cancel` frees it",
        message, until == ROTA_NEVER ? "" : " until ",
        until == ROTA_NEVER ? "" : rota_instant_format(until).text);

    lost.status = ROTA_STATUS_INTERRUPTED;
    lost.message = message;
    lost.finished = transaction->now;
    transaction->exchange->rules->conclude(row->base.job, &lost, row->progress.output);
}

/* Until when its place is held. A cancel frees it, but a run that replaces it has to wait. */
static RotaInstant latest_end(const Transaction *transaction, const RunRow *row)
{
    bool is_cancelled = row->base.verdict == ROTA_STATUS_CANCELLED &&
                        row->base.job->spec->policy.overlap != OVERLAP_REPLACE;

    if (row->held_until)
        return row->held_until;
    if (!row->outlives_lease || !row->lease_end || is_cancelled)
        return 0;
    return transaction->exchange->rules->latest_end(&row->base,
                                                    MIN(row->lease_end, transaction->now));
}

static void review(Transaction *transaction, RunRow *row)
{
    RotaInstant until = latest_end(transaction, row);

    if (until <= transaction->now)
        end_lost(transaction, row);
    else if (!row->held_until)
        hold(transaction, row, until);
}

static void for_each_lost(Transaction *transaction, JobRow *entry,
                          void (*func)(Transaction *transaction, RunRow *row))
{
    for (GList *link = entry->job.runs.tail, *previous; link; link = previous) {
        previous = link->prev;
        if (((RunRow *)link->data)->is_lost)
            func(transaction, link->data);
    }
}

void transaction_end_lost(Transaction *transaction, JobRow *entry)
{
    for_each_lost(transaction, entry, end_lost);
}

void transaction_review_lost_runs(Transaction *transaction, JobRow *entry)
{
    for_each_lost(transaction, entry, review);
}

void transaction_reclaim(Transaction *transaction, RunRow *row)
{
    row_set_holder(row, transaction->session->incarnation, row->fence, transaction->session->node);
    row->is_lost = false;
    row->held_until = 0;
}

/* Only the job's newest outcome still says anything to its followers and handlers. */
static void amend(Transaction *transaction, JobRow *entry, const RotaRecord *record,
                  const Progress *progress)
{
    Outcome outcome = { rota_record_copy(record), *progress, .added = 1 };

    if (progress->output)
        g_bytes_ref(progress->output);
    g_array_append_val(transaction->outcomes, outcome);
    g_array_append_vals(transaction->closings, &(Closing){ entry, NULL }, 1);
    entry->kept[true]--;
    entry->kept[rota_status_is_failure(record->status)]++;
    entry->has_changed = true;
    if (entry->last_run == record->id)
        transaction->exchange->rules->conclude(&entry->job, record, progress->output);
}

bool transaction_amend_outcome(Transaction *transaction, const Update *update)
{
    g_auto(Answer) answer = ASK(&transaction->session->connection,
                                "SELECT scope, " RECORD_COLUMNS " FROM rota_runs r WHERE id = $1"
                                " AND node = $2 AND leftovers IS NOT NULL AND successor = 0",
                                NUMBER(update->run), transaction->session->node);

    if (!answer_next(&answer))
        return false;

    JobRow *entry = transaction_find_entry(transaction, update->job, answer_text(&answer));
    RotaRecord record = read_record(&answer);
    if (!entry || record.status != ROTA_STATUS_INTERRUPTED)
        return false;
    record.status = update->status;
    record.message = update->message;
    record.finished = update->finished;
    amend(transaction, entry, &record, &update->progress);
    return true;
}
