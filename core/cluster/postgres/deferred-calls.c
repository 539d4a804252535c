/* Keeps the calls from one job to another that is locked, and makes them when it is free.
 *
 * So a locked handler or follower holds up none of the jobs that call it. */

#include "cluster/postgres/transaction.h"

/* A follower also looks at each job that it is after. */
static bool is_held_up(const Transaction *transaction, const JobSpec *job, JobCallKind kind)
{
    const Locks *locks = &transaction->session->locks;

    for (size_t i = 0; kind == JOB_CALL_FOLLOW && i < job->when.after.count; i++) {
        if (locks_hold_up(locks, job->when.after.items[i]->name))
            return true;
    }
    return locks_hold_up(locks, job->name);
}

static bool defer(Transaction *transaction, const char *scope, const char *job, const JobCall *call)
{
    const JobSpec *spec = config_find_job(transaction->exchange->config, job, NULL);
    Json *row = transaction->deferred_calls;

    if (!spec || !is_held_up(transaction, spec, call->kind))
        return false;
    json_open_object(row, NULL);
    json_put_number(row, "id", transaction->context.effects->new_stamp(&transaction->context));
    json_put_text(row, "job", job);
    json_put_text(row, "scope", scope);
    json_put_number(row, "kind", call->kind);
    json_put_text(row, "caller", call->caller);
    if (call->values)
        put_failure(row, call->values);
    json_close_object(row);
    return true;
}

bool transaction_defer_call(Job *from, const char *job, const JobCall *call)
{
    return defer((Transaction *)from->context, ((JobRow *)from)->scope, job, call);
}

void transaction_save_deferred_calls(Transaction *transaction)
{
    transaction->has_written |= !json_is_empty(transaction->deferred_calls);
    connection_write(
        &transaction->session->connection,
        "INSERT INTO rota_deferred_calls SELECT * FROM"
        " json_populate_recordset(NULL::rota_deferred_calls, $1) ON CONFLICT DO NOTHING",
        g_steal_pointer(&transaction->deferred_calls));
}

static void make_call(Transaction *transaction, Answer *answer)
{
    const char *job = answer_text(answer);
    JobRow near = { .scope = (char *)answer_text(answer) };
    JobCall call = { .kind = (JobCallKind)answer_number(answer) };

    call.caller = answer_text(answer);
    g_autoptr(Values) failure = call.values = read_failure(answer);
    if (defer(transaction, near.scope, job, &call))
        return;

    g_autoptr(GSList) jobs = transaction_find_live(transaction, job, &near);
    for (const GSList *each = jobs; each; each = each->next)
        transaction->exchange->rules->receive(each->data, &call);
}

void transaction_make_deferred_calls(Transaction *transaction, const char *job)
{
    size_t count;

    if (!transaction_find(transaction, job, &count))
        return;

    g_auto(Answer) answer = ASK(
        &transaction->session->connection,
        "WITH taken AS (DELETE FROM rota_deferred_calls WHERE id IN (SELECT id"
        "  FROM rota_deferred_calls WHERE job = $1 ORDER BY id LIMIT 1000 FOR UPDATE SKIP LOCKED)"
        "  RETURNING *)"
        " SELECT job, scope, kind, caller, " FAILURE_COLUMNS " FROM taken ORDER BY id",
        job);
    while (answer_next(&answer)) {
        transaction->has_written = true;
        make_call(transaction, &answer);
    }
}
