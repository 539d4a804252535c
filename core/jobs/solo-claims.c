/* Gathers runs into batches for the store to claim. */

#include "jobs/solo.h"

void claims_add(OpenRun *run)
{
    Solo *solo = solo_of(run->account);

    g_ptr_array_add(solo->unclaimed, run);
    jobs_wake(solo->jobs);
}

static void on_claimed(gpointer data)
{
    Solo *solo = data;
    g_autoptr(GPtrArray) batch = g_queue_pop_head(&solo->claiming);

    for (unsigned i = 0; i < batch->len; i++)
        solo_claimed(batch->pdata[i]);
}

void claims_send(Solo *solo)
{
    GPtrArray *batch = solo->unclaimed;
    g_autoptr(GArray) claims = g_array_sized_new(FALSE, FALSE, sizeof(Claim), batch->len);

    for (unsigned i = 0; i < batch->len; i++) {
        const OpenRun *run = batch->pdata[i];
        g_array_append_vals(claims, &(Claim){ &run->record, &run->account->state }, 1);
    }
    solo->unclaimed = g_ptr_array_new();
    g_queue_push_tail(&solo->claiming, batch);
    store_claim(solo->jobs->setup.store, &g_array_index(claims, Claim, 0), claims->len, on_claimed,
                solo);
}
