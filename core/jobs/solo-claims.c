/* Gathers runs into batches for the store to claim. */

#include "jobs/solo.h"

void claims_add(OpenRun *run)
{
    Solo *solo = solo_of(run->account);

    g_ptr_array_add(solo->unclaimed, run);
    jobs_wake(solo->jobs);
}

static void take_claimed(Solo *solo, OpenRun *run)
{
    if (run->verdict != ROTA_STATUS_RUNNING)
        run_end(run, run->verdict, run->reason, NULL);
    else if (solo->jobs->is_stopping)
        solo_park(run);
    else
        solo_proceed(run);
}

static void on_claimed(gpointer data)
{
    Solo *solo = data;
    g_autoptr(GPtrArray) batch = g_queue_pop_head(&solo->claiming);

    for (unsigned i = 0; i < batch->len; i++)
        take_claimed(solo, batch->pdata[i]);
}

void claims_end_run(OpenRun *run, RotaStatus status, const char *message, GBytes *output)
{
    Solo *solo = solo_of(run->account);
    unsigned before = solo->unclaimed->len;

    run_end(run, status, message, output);
    if (solo->unclaimed->len > before)
        claims_send(solo);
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
