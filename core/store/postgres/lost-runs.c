/* Deals with the runs of nodes that are gone, some of which may still be going. */

#include "base/log.h"
#include "base/time.h"
#include "store/postgres/books.h"

static char *describe_loss(const Row *row)
{
    return g_strdup_printf("node %s was lost", row->node);
}

RotaInstant books_last_alive(const Books *books, const Row *row)
{
    return MAX(row->open.record.started, MIN(row->last_seen, books->now));
}

static void end_lost(Books *books, Row *row)
{
    g_autofree char *message = describe_loss(row);

    row->open.record.finished = books_last_alive(books, row);
    books->exchange->rules->end(&row->open, ROTA_STATUS_INTERRUPTED, message, row->progress.output);
}

static void hold(Books *books, Row *row, RotaInstant until)
{
    g_autofree char *message = describe_loss(row);
    RotaRecord lost = row->open.record;

    row->held_until = until;
    row->has_changed = row->open.is_reported_lost = true;
    rota_log_about(
        ROTA_LOG_WARNING, lost.job, lost.id,
        "%s, but may still be running it, so its place is held%s%s; `rota cancel` frees it",
        message, until == ROTA_NEVER ? "" : " until ",
        until == ROTA_NEVER ? "" : rota_instant_format(until).text);

    lost.status = ROTA_STATUS_INTERRUPTED;
    lost.message = message;
    lost.finished = books->now;
    books->exchange->rules->conclude(row->open.account, &lost, row->progress.output);
}

/* Until when its place is held. A cancel frees it, but a run that replaces it has to wait. */
static RotaInstant latest_end(const Books *books, const Row *row)
{
    bool is_cancelled = row->open.verdict == ROTA_STATUS_CANCELLED &&
                        row->open.account->spec->policy.overlap != OVERLAP_REPLACE;

    if (row->held_until)
        return row->held_until;
    if (!row->outlives_lease || !row->lease_end || is_cancelled)
        return 0;
    return books->exchange->rules->latest_end(&row->open, MIN(row->lease_end, books->now));
}

static void review(Books *books, Row *row)
{
    RotaInstant until = latest_end(books, row);

    if (until <= books->now)
        end_lost(books, row);
    else if (!row->held_until)
        hold(books, row, until);
}

static void for_each_lost(Books *books, Entry *entry, void (*func)(Books *books, Row *row))
{
    for (GList *link = entry->account.runs.tail, *previous; link; link = previous) {
        previous = link->prev;
        if (((Row *)link->data)->is_bereaved)
            func(books, link->data);
    }
}

void books_end_bereaved(Books *books, Entry *entry)
{
    for_each_lost(books, entry, end_lost);
}

void books_review_lost_runs(Books *books, Entry *entry)
{
    for_each_lost(books, entry, review);
}

void books_reclaim(Books *books, Row *row)
{
    row_set_holder(row, books->session->member, row->fence, books->session->node);
    row->is_bereaved = false;
    row->held_until = 0;
}

/* Only the job's newest outcome still says anything to its followers and handlers. */
static void amend(Books *books, Entry *entry, const RotaRecord *record, const Progress *progress)
{
    Outcome outcome = { rota_record_copy(record), *progress, .added = 1 };

    if (progress->output)
        g_bytes_ref(progress->output);
    g_array_append_val(books->outcomes, outcome);
    g_array_append_vals(books->closings, &(Closing){ entry, NULL }, 1);
    entry->kept[true]--;
    entry->kept[rota_status_is_failure(record->status)]++;
    entry->has_changed = true;
    if (entry->last_run == record->id)
        books->exchange->rules->conclude(&entry->account, record, progress->output);
}

bool books_amend_outcome(Books *books, const Note *note)
{
    g_auto(Answer) answer = ASK(&books->session->connection,
                                "SELECT scope, " RECORD_COLUMNS " FROM rota_runs r WHERE id = $1"
                                " AND node = $2 AND leftovers IS NOT NULL AND successor = 0",
                                NUMBER(note->run), books->session->node);

    if (!answer_next(&answer))
        return false;

    Entry *entry = books_find_entry(books, note->job, answer_text(&answer));
    RotaRecord record = read_record(&answer);
    if (!entry || record.status != ROTA_STATUS_INTERRUPTED)
        return false;
    record.status = note->status;
    record.message = note->message;
    record.finished = note->finished;
    amend(books, entry, &record, &note->progress);
    return true;
}
