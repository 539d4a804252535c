/* Keeps the calls from one job to another that is locked, and makes them when it is free.
 *
 * So a locked handler or follower holds up none of the jobs that call it. */

#include "store/postgres/books.h"

/* A follower also looks at each job that it is after. */
static bool is_held_up(const Books *books, const JobSpec *job, JobCallKind kind)
{
    const Locks *locks = &books->session->locks;

    for (size_t i = 0; kind == JOB_CALL_FOLLOW && i < job->when.after.count; i++) {
        if (locks_hold_up(locks, job->when.after.items[i]->name))
            return true;
    }
    return locks_hold_up(locks, job->name);
}

static bool defer(Books *books, const char *scope, const char *job, const JobCall *call)
{
    const JobSpec *spec = config_find_job(books->exchange->config, job, NULL);
    Json *row = books->deferred_calls;

    if (!spec || !is_held_up(books, spec, call->kind))
        return false;
    json_open_object(row, NULL);
    json_put_number(row, "id", books->ledger.kind->new_stamp(&books->ledger));
    json_put_text(row, "job", job);
    json_put_text(row, "scope", scope);
    json_put_number(row, "kind", call->kind);
    json_put_text(row, "caller", call->caller);
    if (call->failure)
        put_failure(row, call->failure);
    json_close_object(row);
    return true;
}

bool books_defer_call(Account *from, const char *job, const JobCall *call)
{
    return defer((Books *)from->ledger, ((Entry *)from)->scope, job, call);
}

void books_save_deferred_calls(Books *books)
{
    books->has_written |= !json_is_empty(books->deferred_calls);
    connection_write(
        &books->session->connection,
        "INSERT INTO rota_deferred_calls SELECT * FROM"
        " json_populate_recordset(NULL::rota_deferred_calls, $1) ON CONFLICT DO NOTHING",
        g_steal_pointer(&books->deferred_calls));
}

static void make_call(Books *books, Answer *answer)
{
    const char *job = answer_text(answer);
    Entry near = { .scope = (char *)answer_text(answer) };
    JobCall call = { .kind = (JobCallKind)answer_number(answer) };

    call.caller = answer_text(answer);
    g_autoptr(RotaFailure) failure = call.failure = read_failure(answer);
    if (defer(books, near.scope, job, &call))
        return;

    g_autoptr(GSList) accounts = books_find_live(books, job, &near);
    for (const GSList *each = accounts; each; each = each->next)
        books->exchange->rules->receive(each->data, &call);
}

void books_make_deferred_calls(Books *books, const char *job)
{
    size_t count;

    if (!books_find(books, job, &count))
        return;

    g_auto(Answer) answer = ASK(
        &books->session->connection,
        "WITH taken AS (DELETE FROM rota_deferred_calls WHERE id IN (SELECT id"
        "  FROM rota_deferred_calls WHERE job = $1 ORDER BY id LIMIT 1000 FOR UPDATE SKIP LOCKED)"
        "  RETURNING *)"
        " SELECT job, scope, kind, caller, " FAILURE_COLUMNS " FROM taken ORDER BY id",
        job);
    while (answer_next(&answer)) {
        books->has_written = true;
        make_call(books, &answer);
    }
}
