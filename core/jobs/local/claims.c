/* Gathers runs into batches for the store to claim. */

#include "jobs/local/local.h"

void claims_add(Run *run)
{
    Local *local = local_of(run->job);

    g_ptr_array_add(local->unclaimed, run);
    jobs_wake(local->jobs);
}

static void on_claimed(gpointer data)
{
    Local *local = data;
    g_autoptr(GPtrArray) batch = g_queue_pop_head(&local->claiming);

    for (unsigned i = 0; i < batch->len; i++)
        local_claimed(batch->pdata[i]);
}

void claims_send(Local *local)
{
    GPtrArray *batch = local->unclaimed;
    g_autoptr(GArray) claims = g_array_sized_new(FALSE, FALSE, sizeof(Claim), batch->len);

    for (unsigned i = 0; i < batch->len; i++) {
        const Run *run = batch->pdata[i];
        g_array_append_vals(claims, &(Claim){ &run->record, &run->job->state }, 1);
    }
    local->unclaimed = g_ptr_array_new();
    g_queue_push_tail(&local->claiming, batch);
    store_claim(local->jobs->setup.store, &g_array_index(claims, Claim, 0), claims->len, on_claimed,
                local);
}
