/* Gathers runs into batches for the store to claim. */

#include "jobs/job.h"

void claims_add(Run *run)
{
    g_ptr_array_add(run->job->jobs->unclaimed, run);
    jobs_wake(run->job->jobs);
}

static void take_claimed(Run *run)
{
    if (run->verdict != ROTA_STATUS_RUNNING)
        run_end(run, run->verdict, run->reason);
    else if (run->job->jobs->is_stopping)
        run_park(run);
    else
        run_proceed(run);
}

static void on_claimed(gpointer data)
{
    Jobs *jobs = data;
    g_autoptr(GPtrArray) batch = g_queue_pop_head(&jobs->claiming);

    for (unsigned i = 0; i < batch->len; i++)
        take_claimed(batch->pdata[i]);
}

void claims_send(Jobs *jobs)
{
    GPtrArray *batch = jobs->unclaimed;
    g_autoptr(GArray) claims = g_array_sized_new(FALSE, FALSE, sizeof(Claim), batch->len);

    for (unsigned i = 0; i < batch->len; i++) {
        const Run *run = batch->pdata[i];
        g_array_append_vals(claims, &(Claim){ &run->record, &run->job->state }, 1);
    }
    jobs->unclaimed = g_ptr_array_new();
    g_queue_push_tail(&jobs->claiming, batch);
    store_claim(jobs->setup.store, &g_array_index(claims, Claim, 0), claims->len, on_claimed, jobs);
}
