/* Deals with the runs of nodes that are gone, some of which may still be going. */

#include "cluster/transaction.h"
#include "lib/base/log.h"
#include "lib/base/time.h"

static char *describe_loss(const RunRow *row)
{
    if (row->base.verdict == ROTA_STATUS_CANCELLED)
        return g_strdup_printf(
            "node %s was lost and has not been told, so the run may have gone on", row->node);
    return g_strdup_printf("node %s was lost", row->node);
}

RotaInstant transaction_last_alive(const Transaction *transaction, const RunRow *row)
{
    return MAX(row->base.record.started, MIN(row->last_seen, transaction->rows.now));
}

/* Whether the row is for one node alone, and that node is lost. One that has stopped is expected
 * back. */
static bool is_stranded(const Transaction *transaction, const JobRow *job)
{
    return job->is_gone && job->base.runs.length > 0 &&
           db_is_lost(transaction->session->db, job->scope);
}

/* Has another node's handler take the news of a lost node's run. Any other news has gone to all. */
static void pass_on_news(Transaction *transaction, const JobRow *handler, const RotaRecord *record)
{
    const char *failed = record_about(record);
    const JobSpec *spec =
        failed ? config_find_job(transaction->exchange->config, failed, NULL) : NULL;

    if (!spec || !spec->policy.nodes.all)
        return;

    g_autoptr(GSList) others =
        transaction_find_live(transaction, handler->base.name, handler->scope);
    if (others && others->data != handler)
        job_receive(others->data, &(JobCall){ JOB_CALL_NOTIFY, failed, .values = record->values });
}

/* No node could take a later attempt, so this is the last, and calls the job's handlers. */
static void end_stranded(Transaction *transaction, RunRow *row, const char *message)
{
    if (row->base.verdict != ROTA_STATUS_CANCELLED)
        pass_on_news(transaction, (JobRow *)row->base.job, &row->base.record);
    transaction->context.has_no_future = true;
    run_end(&row->base, ROTA_STATUS_INTERRUPTED, message, row->progress.output);
    transaction->context.has_no_future = false;
}

static void end_waiting(Transaction *transaction, JobRow *job)
{
    g_autofree char *message =
        g_strdup_printf("node %s was lost before the run started", job->scope);

    for (GList *link = job->base.runs.head, *next; link; link = next) {
        next = link->next;
        if (run_is_waiting(link->data))
            end_stranded(transaction, link->data, message);
    }
}

static void end_lost(Transaction *transaction, RunRow *row)
{
    g_autofree char *message = describe_loss(row);

    row->base.record.finished = transaction_last_alive(transaction, row);
    if (is_stranded(transaction, (JobRow *)row->base.job))
        end_stranded(transaction, row, message);
    else
        run_end(&row->base, ROTA_STATUS_INTERRUPTED, message, row->progress.output);
}

static void hold_place(Transaction *transaction, RunRow *row, RotaInstant until)
{
    g_autofree char *message = g_strdup_printf("node %s was lost", row->node);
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
    lost.finished = transaction->rows.now;
    job_conclude(row->base.job, &lost, row->progress.output);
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
    return run_latest_end(&row->base, MIN(row->lease_end, transaction->rows.now));
}

static void review(Transaction *transaction, RunRow *row)
{
    RotaInstant until = latest_end(transaction, row);

    if (until <= transaction->rows.now)
        end_lost(transaction, row);
    else if (!row->held_until)
        hold_place(transaction, row, until);
}

static void for_each_lost(Transaction *transaction, JobRow *job,
                          void (*func)(Transaction *transaction, RunRow *row))
{
    for (GList *link = job->base.runs.tail, *previous; link; link = previous) {
        previous = link->prev;
        if (((RunRow *)link->data)->is_lost)
            func(transaction, link->data);
    }
}

static void end_if_given_up(Transaction *transaction, RunRow *row)
{
    if (row->base.verdict == ROTA_STATUS_CANCELLED || row->base.job->state.retired)
        end_lost(transaction, row);
}

void transaction_end_lost_runs(Transaction *transaction, JobRow *job)
{
    for_each_lost(transaction, job, end_if_given_up);
}

void transaction_review_lost_runs(Transaction *transaction, JobRow *job)
{
    for_each_lost(transaction, job, review);
    if (is_stranded(transaction, job))
        end_waiting(transaction, job);
}

void transaction_reclaim(Transaction *transaction, RunRow *row)
{
    const NodeRow *node = &transaction->session->node;

    run_row_assign(row, node->incarnation, row->fence, node->name);
    row->is_lost = false;
    row->held_until = 0;
}

/* Only the job's newest outcome still says anything to its followers and handlers. */
static void amend(Rows *rows, JobRow *job, const RotaRecord *record, const Progress *progress)
{
    EndedRun ended = { job, .outcome = { rota_record_copy(record), *progress, .added = 1 } };

    if (progress->output)
        g_bytes_ref(progress->output);
    g_array_append_val(rows->ended, ended);
    job->kept[true]--;
    job->kept[rota_status_is_failure(record->status)]++;
    job->has_changed = true;
    reruns_remember(&job->base, record);
    if (job->last_run == record->id)
        job_conclude(&job->base, record, progress->output);
}

bool transaction_amend_outcome(Transaction *transaction, const Update *update)
{
    const Session *session = transaction->session;
    g_autofree char *scope = NULL;
    g_autoptr(RotaRecord) lost = db_read_lost_run(session->db, &session->node, update->run, &scope);
    JobRow *job = lost ? rows_find_job(&transaction->rows, update->job, scope) : NULL;

    if (!job || lost->status != ROTA_STATUS_INTERRUPTED)
        return false;
    lost->status = update->status;
    lost->message = update->message;
    lost->finished = update->finished;
    lost->cpu = update->cpu;
    lost->peak_memory = update->peak_memory;
    values_unref(lost->results);
    lost->results = values_ref(update->results);
    amend(&transaction->rows, job, lost, &update->progress);
    return true;
}
