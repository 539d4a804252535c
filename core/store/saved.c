/* The containers in which a store hands back what it has read. */

#include "store/backend.h"

static void saved_job_free(gpointer data)
{
    SavedJob *job = data;

    g_free(job->name);
    g_bytes_unref(job->checkpoint.bytes);
    rota_record_free(job->last);
    g_free(job);
}

static void saved_run_free(gpointer data)
{
    SavedRun *run = data;

    rota_record_free(run->record);
    g_clear_pointer(&run->processes, g_array_unref);
    g_bytes_unref(run->output);
    g_free(run->cancelled);
    g_free(run);
}

Saved *saved_new(void)
{
    Saved *saved = g_new0(Saved, 1);

    saved->aged_to = ROTA_NEVER;
    saved->jobs = g_ptr_array_new_with_free_func(saved_job_free);
    saved->runs = g_ptr_array_new_with_free_func(saved_run_free);
    return saved;
}

void saved_free(Saved *saved)
{
    g_ptr_array_unref(saved->jobs);
    g_ptr_array_unref(saved->runs);
    g_free(saved);
}

static void past_run_free(gpointer data)
{
    PastRun *run = data;

    rota_record_free(run->record);
    g_bytes_unref(run->output);
    g_free(run);
}

GPtrArray *past_runs_new(void)
{
    return g_ptr_array_new_with_free_func(past_run_free);
}
