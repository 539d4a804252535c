/* The statements with which a transaction locks jobs and reads them. */

#include "cluster/postgres/columns.h"

/* Every transaction that waits for locks takes them in this one order, so none can deadlock.
 * The server runs a locking query again for each row that it waited for, so each key has its own.
 * The LIMIT makes it look each listing up, however stale its statistics are. */
#define SELECT_JOBS(bytes, keys, match)                                                            \
    "SELECT j.name, j.scope, " STATE_COLUMNS ", is_behind, skipped_run, skipped_due,"              \
    " skipped_count, checkpoint_run, checkpoint_digest, checkpoint_params,"                        \
    " checkpoint_results, checkpoint_holder, kept, kept_failures,"                                 \
    " last_run, file, next, chain, l.boot, l.startup, " bytes " FROM (" keys ") k, LATERAL"        \
    " (SELECT * FROM rota_jobs WHERE " match                                                       \
    " AND name <> ALL(" TEXTS_OF("$3") ")"                                                         \
                                       "  ORDER BY scope FOR UPDATE) j"                            \
                                       " LEFT JOIN LATERAL (SELECT * FROM rota_listings WHERE "    \
                                       "job = j.name AND node = $2 LIMIT 1) l"                     \
                                       " ON true ORDER BY j.name, j.scope"

/* The LIMIT makes the server look each run up, where it might otherwise read the whole history. */
#define SELECT_RUNS(which)                                                                         \
    "SELECT q.scope, " OPEN_RECORD_COLUMNS ","                                                     \
    " place, takes_turn, awaits_others, is_ready, not_before, q.member, fence,"                    \
    " verdict, reason, done, total, q.output_end, is_lost,"                                        \
    " CASE WHEN is_lost THEN q.output END, CASE WHEN is_lost THEN processes END,"                  \
    " q.checkpoint, q.checkpoint_digest, q.checkpoint_results,"                                    \
    " outlives_lease, held_until, coalesce(last_alive, n.seen),"                                   \
    " (n.seen + n.lease) * (n.state <> 'stopped')::integer"                                        \
    " FROM rota_queue q LEFT JOIN rota_nodes n USING (member),"                                    \
    " LATERAL (SELECT * FROM rota_runs WHERE id = q.id LIMIT 1) r,"                                \
    " LATERAL (SELECT q.member IS NOT NULL"                                                        \
    "  AND q.member NOT IN (SELECT member FROM rota_members) AS is_lost) AS b"                     \
    " WHERE " which " ORDER BY place, q.id"

#define GIVEN_JOBS "SELECT DISTINCT job FROM json_array_elements_text($1) job ORDER BY job"
#define JOBS_OF_RUNS                                                                               \
    "SELECT DISTINCT job, scope FROM rota_queue WHERE id = ANY(" GIVEN_NUMBERS ") ORDER BY 1, 2"

/* The bytes of a checkpoint are needed by a run that starts, and after a crash to tell whether the
 * next are new. Otherwise empty bytes only say that there is one. */
#define CHECKPOINT_BYTES "(SELECT bytes FROM rota_checkpoints WHERE (job, scope) = (name, j.scope))"
#define NO_BYTES                                                                                   \
    "CASE WHEN crashes > 0 THEN " CHECKPOINT_BYTES                                                 \
    " WHEN checkpoint_run IS NOT NULL THEN ''::bytea END"

void db_begin(DbConnection *db)
{
    connection_run(db, "BEGIN");
}

static char *selection_to_json(const JobSelection *selection)
{
    if (selection->names)
        return names_to_json(selection->names);

    Json *json = json_begin_array();
    for (unsigned i = 0; i < selection->runs->len; i++)
        json_put_number(json, NULL, g_array_index(selection->runs, int64_t, i));
    return json_finish(json);
}

static void read_skipped(Answer *answer, Job *job)
{
    RotaRecord skipped = { .id = answer_number(answer), .job = job->name };

    skipped.due = answer_instant(answer);
    skipped.count = answer_number(answer);
    if (skipped.id)
        job->skipped = rota_record_copy(&skipped);
}

static void read_job(Answer *answer, JobRow *row)
{
    Job *job = &row->base;

    job->state = read_state(answer);
    job->is_behind = answer_truth(answer);
    read_skipped(answer, job);
    job->checkpoint.run = answer_number(answer);
    job->checkpoint.work_digest = (uint64_t)answer_number(answer);
    job->checkpoint.params_digest = (uint64_t)answer_number(answer);
    job->checkpoint.results = values_from_json(answer_text(answer));
    job->checkpoint_holder = answer_number(answer);
    row->kept[false] = answer_number(answer);
    row->kept[true] = answer_number(answer);
    row->last_run = answer_number(answer);
    row->file = (uint64_t)answer_number(answer);
    row->next = answer_instant(answer);
    job->chain = chain_from_json(answer_text(answer));
    row->read_boot = job->state.boot = (uint64_t)answer_number(answer);
    row->read_startup = job->startup = answer_instant(answer);
    row->read_cursor = job->state.cursor;
    job->checkpoint.bytes = answer_bytes(answer);
}

void db_lock_jobs(DbConnection *db, const NodeRow *node, const JobSelection *selection,
                  const char *const *except, Rows *rows)
{
    const char *sql = selection->names ? SELECT_JOBS(NO_BYTES, GIVEN_JOBS, "name = k.job")
                                       : SELECT_JOBS(CHECKPOINT_BYTES, JOBS_OF_RUNS,
                                                     "(name, scope) = (k.job, k.scope)");
    g_autofree char *selected = selection_to_json(selection);
    g_autofree char *excepted = names_to_json(except);
    g_auto(Answer) answer = ASK(db, sql, selected, node->name, excepted);

    while (answer_next(&answer)) {
        const char *name = answer_text(&answer);

        read_job(&answer, rows_add_job(rows, name, answer_text(&answer)));
    }
}

static void read_run(Answer *answer, RotaInstant now, RunRow *row)
{
    Run *run = &row->base;

    row->place = answer_number(answer);
    run->takes_turn = answer_truth(answer);
    run->awaits_others = answer_truth(answer);
    row->is_ready = answer_truth(answer);
    row->not_before = answer_number(answer);

    int64_t incarnation = answer_number(answer);
    run_row_assign(row, incarnation, answer_number(answer), run->record.node);
    run->verdict = read_status(answer);
    run->reason = g_strdup(answer_text(answer));
    row->progress.done = answer_number(answer);
    row->progress.total = answer_number(answer);
    row->progress.output_end = answer_number(answer);
    row->is_lost = answer_truth(answer);
    row->progress.output = answer_bytes(answer);
    row->processes = g_strdup(answer_text(answer));
    run->checkpoint.bytes = answer_bytes(answer);
    run->checkpoint.work_digest = (uint64_t)answer_number(answer);
    run->checkpoint.results = values_from_json(answer_text(answer));
    row->outlives_lease = answer_truth(answer);
    row->held_until = answer_number(answer);
    row->last_seen = answer_instant(answer);
    row->lease_end = answer_instant(answer);
    run->is_reported_lost = row->held_until != 0;

    bool is_delayed = row->not_before > now;
    run->phase = incarnation ? PHASE_RUNNING : is_delayed ? PHASE_DELAYED : PHASE_WAITING;
}

static void add_run(Rows *rows, Answer *answer)
{
    const char *scope = answer_text(answer);
    g_autoptr(RotaRecord) record = read_record(answer);
    JobRow *job = rows_find_job(rows, record->job, scope);

    /* A job's row that was created after the others were locked is not loaded. */
    if (job)
        read_run(answer, rows->now, rows_add_run(rows, job, record, NULL));
}

void db_load_runs(DbConnection *db, const JobSelection *selection, Rows *rows)
{
    const char *sql = selection->names
                          ? SELECT_RUNS("q.job IN (SELECT json_array_elements_text($1))")
                          : SELECT_RUNS("(q.job, q.scope) IN (" JOBS_OF_RUNS ")");
    g_autofree char *selected = selection_to_json(selection);
    g_auto(Answer) answer = ASK(db, sql, selected);

    while (answer_next(&answer))
        add_run(rows, &answer);
}

void db_take_numbers(DbConnection *db, DbSequence sequence, int64_t count, GArray *numbers)
{
    g_auto(Answer) answer =
        ASK(db, "SELECT nextval($1) FROM generate_series(1, $2::integer) ORDER BY 1 DESC",
            sequence == SEQUENCE_RUN_IDS ? "rota_run_ids" : "rota_stamps", NUMBER(count));

    while (answer_next(&answer)) {
        int64_t number = answer_number(&answer);
        g_array_append_val(numbers, number);
    }
}

GBytes *db_read_output(DbConnection *db, int64_t run)
{
    g_auto(Answer) answer = ASK(db, "SELECT output FROM rota_queue WHERE id = $1", NUMBER(run));

    return answer_next(&answer) ? answer_bytes(&answer) : NULL;
}

char *db_read_scope(DbConnection *db, int64_t run)
{
    g_auto(Answer) answer = ASK(db, "SELECT scope FROM rota_runs WHERE id = $1", NUMBER(run));

    return answer_next(&answer) ? g_strdup(answer_text(&answer)) : NULL;
}

RotaRecord *db_read_lost_run(DbConnection *db, const NodeRow *node, int64_t run, char **scope)
{
    g_auto(Answer) answer = ASK(db,
                                "SELECT scope, " RECORD_COLUMNS " FROM rota_runs r WHERE id = $1"
                                " AND node = $2 AND leftovers IS NOT NULL AND successor = 0",
                                NUMBER(run), node->name);

    if (!answer_next(&answer))
        return NULL;
    *scope = g_strdup(answer_text(&answer));
    return read_record(&answer);
}

/* Statuses 1, 6 and 7 are ok, skipped and missed. A run without a slot does not count among slots,
 * but format 1 does not say which those are. */
RotaRecord *db_look_up(DbConnection *db, const Lookup *lookup)
{
    g_auto(Answer) answer =
        ASK(db,
            "SELECT " RECORD_COLUMNS " FROM rota_runs r WHERE job = $1 AND due BETWEEN $2 AND $3"
            " AND closed IS NOT NULL "
            " AND (slot_kind IS DISTINCT FROM 0 OR $2 IN (0, $3))"
            " ORDER BY status IN (6, 7), $2 <> $3 AND status <> 1,"
            " CASE WHEN $2 = 0 THEN -due ELSE due END, id DESC LIMIT 1",
            lookup->job, NUMBER(lookup->due.first), NUMBER(lookup->due.last));

    return answer_next(&answer) ? read_record(&answer) : NULL;
}

bool db_find_key(DbConnection *db, UsedKey *key, RotaInstant oldest)
{
    g_auto(Answer) answer = ASK(
        db, "SELECT run, due, asked, arguments FROM rota_keys WHERE digest = $1 AND asked >= $2",
        key->digest.text, NUMBER(oldest));

    if (!answer_next(&answer))
        return false;
    key->run = answer_number(&answer);
    key->due = answer_number(&answer);
    key->asked = answer_number(&answer);
    key->arguments = (uint64_t)answer_number(&answer);
    return true;
}

void db_load_cursor(DbConnection *db, const JobRow *job, Checkpoint *cursor)
{
    g_auto(Answer) answer =
        ASK(db, "SELECT digest, bytes FROM rota_cursors WHERE (job, scope) = ($1, $2)",
            job->base.name, job->scope);

    if (!answer_next(&answer))
        return;
    cursor->work_digest = (uint64_t)answer_number(&answer);
    cursor->bytes = answer_bytes(&answer);
}

void db_take_calls(DbConnection *db, const char *job, DbCallFunc func, gpointer data)
{
    g_auto(Answer) answer = ASK(
        db,
        "WITH taken AS (DELETE FROM rota_deferred_calls WHERE id IN (SELECT id"
        "  FROM rota_deferred_calls WHERE job = $1 ORDER BY id LIMIT 1000 FOR UPDATE SKIP LOCKED)"
        "  RETURNING *)"
        " SELECT scope, kind, caller, run_values, run FROM taken ORDER BY id",
        job);

    while (answer_next(&answer)) {
        const char *scope = answer_text(&answer);
        JobCall call = { .kind = (JobCallKind)answer_number(&answer) };

        call.caller = answer_text(&answer);
        call.values = read_values(&answer);

        const char *text = answer_text(&answer);
        g_autoptr(json_t) object = text ? json_parse_object(text, NULL) : NULL;
        g_autoptr(RotaRecord) run = record_from_json(object);
        call.run = run;
        func(job, scope, &call, data);
        values_unref(call.values);
    }
}
