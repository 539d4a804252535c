/* Folds writes into a batch. */

#include "store/sqlite/batch.h"

#include <string.h>

static void job_change_free(gpointer data)
{
    JobChange *change = data;

    checkpoint_clear(&change->checkpoint);
    checkpoint_clear(&change->cursor);
    g_free(change->chain);
    g_free(change);
}

static void run_change_free(gpointer data)
{
    RunChange *change = data;

    rota_record_free(change->record);
    g_bytes_unref(change->output);
    g_clear_pointer(&change->processes, g_array_unref);
    g_free(change->cancelled);
    checkpoint_clear(&change->checkpoint);
    g_free(change);
}

Batch *batch_new(void)
{
    Batch *batch = g_new0(Batch, 1);

    batch->jobs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, job_change_free);
    batch->runs = g_ptr_array_new();
    batch->runs_by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, run_change_free);
    return batch;
}

void batch_free(Batch *batch)
{
    g_hash_table_unref(batch->jobs);
    g_ptr_array_unref(batch->runs);
    g_hash_table_unref(batch->runs_by_id);
    g_clear_pointer(&batch->keys, g_array_unref);
    g_free(batch);
}

unsigned batch_size(const Batch *batch)
{
    return g_hash_table_size(batch->jobs) + batch->runs->len + (batch->keys ? batch->keys->len : 0);
}

static JobChange *change_of_job(Batch *batch, const char *job)
{
    JobChange *change = g_hash_table_lookup(batch->jobs, job);

    if (change)
        return change;

    size_t size = strlen(job) + 1;
    change = g_malloc0(sizeof *change + size);
    g_hash_table_insert(batch->jobs, memcpy(change->name, job, size), change);
    return change;
}

void batch_set_state(Batch *batch, const char *job, const JobState *state)
{
    JobChange *change = change_of_job(batch, job);

    change->has_state = true;
    change->state = *state;
}

void batch_set_chain(Batch *batch, const char *job, const char *chain)
{
    JobChange *change = change_of_job(batch, job);

    g_free(change->chain);
    change->has_chain = true;
    change->chain = g_strdup(chain);
}

void batch_set_checkpoint(Batch *batch, const char *job, const Checkpoint *checkpoint)
{
    JobChange *change = change_of_job(batch, job);

    change->has_checkpoint = true;
    checkpoint_copy(&change->checkpoint, checkpoint);
}

void batch_set_cursor(Batch *batch, const char *job, const Checkpoint *cursor)
{
    if (cursor->bytes)
        checkpoint_copy(&change_of_job(batch, job)->cursor, cursor);
}

/* NULL leaves the output as it is. */
static void set_output(RunChange *change, GBytes *output)
{
    if (!output)
        return;
    g_bytes_unref(change->output);
    change->output = g_bytes_ref(output);
}

RunChange *batch_set_run(Batch *batch, const RotaRecord *record, RunStage stage, GBytes *output)
{
    RunChange *change = g_hash_table_lookup(batch->runs_by_id, &record->id);

    if (!change) {
        change = g_new0(RunChange, 1);
        change->id = record->id;
        g_hash_table_insert(batch->runs_by_id, &change->id, change);
        g_ptr_array_add(batch->runs, change);
    }
    change->record = rota_record_replace(change->record, record);
    change->stage = stage;
    if (stage == STAGE_ENDED)
        checkpoint_clear(&change->checkpoint);
    set_output(change, output);
    return change;
}

void run_change_cancel(RunChange *change, const char *reason)
{
    g_free(change->cancelled);
    change->cancelled = g_strdup(reason);
}

void run_change_set_checkpoint(RunChange *change, const Checkpoint *checkpoint)
{
    if (checkpoint->bytes)
        checkpoint_copy(&change->checkpoint, checkpoint);
}

void batch_add_key(Batch *batch, const UsedKey *key)
{
    if (!batch->keys)
        batch->keys = g_array_new(FALSE, FALSE, sizeof *key);
    g_array_append_vals(batch->keys, key, 1);
}

static void mark_pruned(Batch *batch, const char *job, RotaInstant due)
{
    JobChange *change = change_of_job(batch, job);

    change->pruned_to = MAX(change->pruned_to, due);
}

void batch_set_late_output(Batch *batch, const RotaRecord *ended, GBytes *output)
{
    RunChange *change = g_hash_table_lookup(batch->runs_by_id, &ended->id);

    if (change)
        set_output(change, output);
    else
        batch_set_run(batch, ended, STAGE_ENDED, output)->is_output_only = true;
}

void batch_claim(Batch *batch, const Claim *claim)
{
    batch_set_state(batch, claim->run->job, claim->state);
    batch_set_run(batch, claim->run, STAGE_CLAIMED, NULL);
}

static void merge_job(gpointer name, gpointer value, gpointer batch)
{
    const JobChange *later = value;

    if (later->has_state)
        batch_set_state(batch, name, &later->state);
    if (later->has_chain)
        batch_set_chain(batch, name, later->chain);
    if (later->has_checkpoint)
        batch_set_checkpoint(batch, name, &later->checkpoint);
    batch_set_cursor(batch, name, &later->cursor);
    if (later->pruned_to)
        mark_pruned(batch, name, later->pruned_to);
}

static void merge_run(gpointer value, gpointer batch)
{
    const RunChange *later = value;

    if (later->is_output_only) {
        batch_set_late_output(batch, later->record, later->output);
        return;
    }

    RunChange *change = batch_set_run(batch, later->record, later->stage, later->output);
    change->not_before = later->not_before;
    run_change_set_checkpoint(change, &later->checkpoint);
    if (later->cancelled)
        run_change_cancel(change, later->cancelled);
    for (unsigned i = 0; later->processes && i < later->processes->len; i++)
        processes_add(&change->processes, &g_array_index(later->processes, SavedProcess, i));
}

void batch_merge(Batch *batch, const Batch *later)
{
    g_hash_table_foreach(later->jobs, merge_job, batch);
    g_ptr_array_foreach(later->runs, merge_run, batch);
    for (unsigned i = 0; later->keys && i < later->keys->len; i++)
        batch_add_key(batch, &g_array_index(later->keys, UsedKey, i));
    batch->is_barrier |= later->is_barrier;
    batch->last_packed = MAX(batch->last_packed, later->last_packed);
}

/* A run at or below `written_id` may be open on disk, where only its end can close it. */
unsigned batch_drop_history(Batch *batch, int64_t written_id)
{
    g_autoptr(GHashTable) jobs_seen = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned first_kept = batch->runs->len; /* what is kept gathers from here to the end */

    for (unsigned i = batch->runs->len; i-- > 0;) {
        RunChange *change = batch->runs->pdata[i];
        const char *job = change->record->job;
        bool has_ended = change->stage == STAGE_ENDED;

        if (has_ended && change->id > written_id && g_hash_table_contains(jobs_seen, job)) {
            if (change->record->status == ROTA_STATUS_OK && change->record->slot_kind != SLOT_NONE)
                mark_pruned(batch, job, change->record->due);
            g_hash_table_remove(batch->runs_by_id, &change->id);
            continue;
        }
        if (has_ended)
            g_clear_pointer(&change->output, g_bytes_unref);
        if (has_ended && !change->is_output_only && !record_was_passed_over(change->record))
            g_hash_table_add(jobs_seen, (gpointer)job);
        batch->runs->pdata[--first_kept] = change;
    }
    g_ptr_array_remove_range(batch->runs, 0, first_kept);
    return first_kept;
}
