/* Turns the changes of a batch into rows. */

#include "store/sqlite/write.h"

#include "store/sqlite/packed-claims.h"
#include "store/sqlite/schema.h"

#define RECORD_VALUES(record)                                                                      \
    INTEGER((record)->id), TEXT((record)->job), INTEGER((record)->status),                         \
        INTEGER((record)->cause), INTEGER((record)->attempt), INTEGER((record)->resumes),          \
        INSTANT((record)->due), INSTANT((record)->started), INSTANT((record)->finished),           \
        INTEGER((record)->count), TEXT((record)->message)

#define RECORD_PLACES "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11"

#define STATE_PLACES                                                                               \
    "?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21"

static void write_state(Database *database, const char *job, const JobState *state)
{
    database_run(
        database,
        "INSERT INTO jobs (name, " STATE_COLUMNS ") VALUES (?1, " STATE_PLACES ")"
        " ON CONFLICT DO UPDATE SET (" STATE_COLUMNS ") = (" STATE_PLACES ")",
        VALUES(TEXT(job), INTEGER(state->schedule_digest), INTEGER(state->cursor),
               INTEGER(state->newest_slot), INTEGER(state->every), INTEGER(state->last_tick),
               INTEGER(state->boot), INTEGER(state->started), INTEGER(state->succeeded),
               INTEGER(state->last_success), INTEGER(state->paused), INTEGER(state->disabled),
               INTEGER(state->failing), INTEGER(state->retired), INTEGER(state->held_since),
               INTEGER(state->rewound_from), INTEGER(state->jitter), INTEGER(state->untold),
               INTEGER(state->zone_resume), INTEGER(state->crashes), INTEGER(state->suspect)));
}

static void write_checkpoint(Database *database, const char *job, const Checkpoint *checkpoint)
{
    if (!checkpoint->bytes) {
        database_run(database, "DELETE FROM checkpoints WHERE job = ?", VALUES(TEXT(job)));
        return;
    }
    database_run(database, "INSERT OR IGNORE INTO jobs (name) VALUES (?)", VALUES(TEXT(job)));
    database_run(database, "REPLACE INTO checkpoints VALUES (?, ?, ?, ?)",
                 VALUES(TEXT(job), INTEGER(checkpoint->work_digest), INTEGER(checkpoint->run),
                        BLOB(checkpoint->bytes)));
}

static void write_job(gpointer name, gpointer value, gpointer database)
{
    const JobChange *change = value;

    if (change->has_state)
        write_state(database, name, &change->state);
    if (change->has_checkpoint)
        write_checkpoint(database, name, &change->checkpoint);
}

/* A run cuts its own output, and says so in a line that the slack leaves room for. This is for one
 * that began under a larger limit. The caller owns the result. */
static GBytes *within_limit(GBytes *output, size_t limit)
{
    enum { SLACK = 128 };
    size_t size = 0;
    const char *bytes = output ? g_bytes_get_data(output, &size) : NULL;

    if (size <= limit + SLACK)
        return output ? g_bytes_ref(output) : NULL;

    GString *cut = g_string_new_len(bytes, (gssize)(limit / 2));
    g_string_append(cut, "\n[... left out ...]\n");
    g_string_append_len(cut, bytes + size - limit / 2, (gssize)(limit / 2));
    return g_string_free_to_bytes(cut);
}

static void write_processes(const Writing *writing, int64_t run, GArray *processes)
{
    for (unsigned i = 0; i < processes->len; i++) {
        const SavedProcess *process = &g_array_index(processes, SavedProcess, i);

        database_run(writing->database, "REPLACE INTO processes VALUES (?, ?, ?, ?)",
                     VALUES(INTEGER(run), INTEGER(process->seen), INTEGER(process->pid),
                            INTEGER(writing->home)));
    }
    database_run(writing->database,
                 "DELETE FROM processes WHERE run = ?1 AND seen < (SELECT seen FROM processes"
                 " WHERE run = ?1 ORDER BY seen DESC LIMIT 1 OFFSET ?2)",
                 VALUES(INTEGER(run), INTEGER(MOST_PROCESSES - 1)));
}

static void write_open_run(const Writing *writing, const RunChange *change, GBytes *output)
{
    const RotaRecord *record = change->record;
    Failure told = failure_from_values(record->values);
    const Failure *failure = &told;

    database_run(writing->database,
                 "INSERT INTO open_runs VALUES (" RECORD_PLACES
                 ", ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20)"
                 " ON CONFLICT DO UPDATE SET status = ?3, cause = ?4, attempt = ?5, resumes = ?6,"
                 " due = ?7, started = ?8, finished = ?9, count = ?10, message = ?11, stage = ?12,"
                 " not_before = ?13, output = coalesce(?19, output),"
                 " cancelled = coalesce(?20, cancelled)",
                 VALUES(RECORD_VALUES(record), INTEGER(change->stage), INTEGER(change->not_before),
                        TEXT(failure->job), INTEGER(failure->run), INTEGER(failure->status),
                        TEXT(failure->message), TEXT(failure->output), BLOB(output),
                        TEXT(change->cancelled)));
    if (change->processes)
        write_processes(writing, change->id, change->processes);
}

/* A record of slots that did not run ends again each time that it grows. */
static void write_ended_run(const Writing *writing, const RotaRecord *record, GBytes *output)
{
    Database *database = writing->database;
    const Value *values = VALUES(RECORD_VALUES(record), BLOB(output));

    if (database_run(database,
                     "INSERT OR IGNORE INTO runs VALUES (" RECORD_PLACES
                     ", coalesce(?12, (SELECT output FROM open_runs WHERE id = ?1)))",
                     values))
        prune_after_adding(database, &writing->keep, record);
    else
        database_run(database,
                     "UPDATE runs SET status = ?3, finished = ?9, count = ?10, message = ?11,"
                     " output = coalesce(?12, output) WHERE id = ?1",
                     values);
    database_run(database, "DELETE FROM open_runs WHERE id = ?", VALUES(INTEGER(record->id)));
    database_run(database, "DELETE FROM processes WHERE run = ?", VALUES(INTEGER(record->id)));
}

void write_batch(const Writing *writing, const Batch *batch)
{
    g_hash_table_foreach(batch->jobs, write_job, writing->database);
    for (unsigned i = 0; i < batch->runs->len; i++) {
        const RunChange *change = batch->runs->pdata[i];
        g_autoptr(GBytes) output = within_limit(change->output, writing->most_output);

        if (change->is_output_only)
            database_run(writing->database,
                         "UPDATE runs SET output = coalesce(?, output) WHERE id = ?",
                         VALUES(BLOB(output), INTEGER(change->id)));
        else if (change->stage == STAGE_ENDED)
            write_ended_run(writing, change->record, output);
        else
            write_open_run(writing, change, output);
    }
    if (batch->last_marks)
        packed_claims_delete_up_to(writing->database, batch->last_marks);
}

void write_times(const Writing *writing)
{
    database_run(writing->database, "UPDATE store SET alive = ?, aged_to = ?",
                 VALUES(INTEGER(writing->now), INTEGER(writing->aged_to)));
}

void write_ends_of_cut_off_runs(const Writing *writing)
{
    database_run(writing->database,
                 "UPDATE open_runs SET finished = " LAST_ALIVE " WHERE stage <> ?",
                 VALUES(INTEGER(STAGE_PARKED)));
}

void write_past_run(const Writing *writing, const RotaRecord *record, GBytes *output)
{
    database_run(writing->database, "INSERT OR IGNORE INTO runs VALUES (" RECORD_PLACES ", ?12)",
                 VALUES(RECORD_VALUES(record), BLOB(output)));
}
