/* Merges every commit into one batch, and drops the runs that have ended. */

#include "store/sqlite/mirror.h"

struct Mirror {
    Batch *state;  /* its runs are only in `runs_by_id`, from which they are quick to remove */
    GQueue packed; /* of PackedClaims, oldest first */
};

static void add_saved_job(Batch *batch, const SavedJob *job)
{
    batch_set_state(batch, job->name, &job->state);
    if (job->chain)
        batch_set_chain(batch, job->name, job->chain);
    if (job->checkpoint.bytes)
        batch_set_checkpoint(batch, job->name, &job->checkpoint);
    batch_set_cursor(batch, job->name, &job->cursor);
}

static void add_saved_run(Batch *batch, const SavedRun *run)
{
    RunStage stage = run->parked                          ? STAGE_PARKED
                     : run->record->started == ROTA_NEVER ? STAGE_CLAIMED
                                                          : STAGE_STARTED;
    RunChange *change = batch_set_run(batch, run->record, stage, run->output);

    change->not_before = run->not_before;
    run_change_cancel(change, run->cancelled);
    run_change_set_checkpoint(change, &run->checkpoint);
    for (unsigned i = 0; run->processes && i < run->processes->len; i++)
        processes_add(&change->processes, &g_array_index(run->processes, SavedProcess, i));
}

Mirror *mirror_new(const Saved *saved)
{
    Mirror *mirror = g_new0(Mirror, 1);

    mirror->state = batch_new();
    for (unsigned i = 0; i < saved->jobs->len; i++)
        add_saved_job(mirror->state, saved->jobs->pdata[i]);
    for (unsigned i = 0; i < saved->runs->len; i++)
        add_saved_run(mirror->state, saved->runs->pdata[i]);
    g_ptr_array_set_size(mirror->state->runs, 0);
    return mirror;
}

void mirror_free(Mirror *mirror)
{
    batch_free(mirror->state);
    g_queue_clear_full(&mirror->packed, (GDestroyNotify)packed_claims_free);
    g_free(mirror);
}

void mirror_add_packed(Mirror *mirror, const PackedClaims *packed)
{
    PackedClaims copy = { packed->number, g_bytes_ref(packed->bytes) };

    g_queue_push_tail(&mirror->packed, g_memdup2(&copy, sizeof copy));
}

/* Job names may come and go without end, so a retired job is dropped unless it has a pause or a
 * checkpoint to return to. */
static void forget_if_retired(gpointer name, gpointer value, gpointer jobs)
{
    if (!((const JobChange *)value)->state.retired)
        return;

    const JobChange *job = g_hash_table_lookup(jobs, name);
    if (!job->state.paused && !job->checkpoint.bytes && !job->cursor.bytes)
        g_hash_table_remove(jobs, name);
}

void mirror_add_batch(Mirror *mirror, const Batch *batch)
{
    g_autoptr(GPtrArray) open_runs = g_ptr_array_new();

    for (unsigned i = 0; i < batch->runs->len; i++) {
        RunChange *change = batch->runs->pdata[i];

        if (change->stage == STAGE_ENDED)
            g_hash_table_remove(mirror->state->runs_by_id, &change->id);
        else
            g_ptr_array_add(open_runs, change);
    }
    batch_merge(mirror->state, &(Batch){ .jobs = batch->jobs, .runs = open_runs });
    g_ptr_array_set_size(mirror->state->runs, 0);
    g_hash_table_foreach(batch->jobs, forget_if_retired, mirror->state->jobs);
    while (mirror->packed.head &&
           ((PackedClaims *)mirror->packed.head->data)->number <= batch->last_packed)
        packed_claims_free(g_queue_pop_head(&mirror->packed));
}

static void list_run(gpointer id G_GNUC_UNUSED, gpointer change, gpointer runs)
{
    g_ptr_array_add(runs, change);
}

void mirror_write(const Mirror *mirror, const WriteContext *context)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new();

    g_hash_table_foreach(mirror->state->runs_by_id, list_run, runs);
    write_batch(context, &(Batch){ .jobs = mirror->state->jobs, .runs = runs });
    for (const GList *link = mirror->packed.head; link; link = link->next)
        packed_claims_write(context->database, link->data);
}
