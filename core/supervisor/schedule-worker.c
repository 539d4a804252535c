/* Calls a plugin's .next in a helper, with the job state of the schedule that is asked about. */

#include "supervisor/schedule-worker.h"

#include "lib/base/error.h"
#include "lib/base/time.h"

static void free_state(gpointer state)
{
    rota_job_state_clear(state);
    g_free(state);
}

static RotaJobState *state_for(ScheduleWorker *worker, const RotaMessage *request)
{
    g_autoptr(GBytes) key = g_bytes_new(request->bytes, request->size);

    if (!worker->states)
        worker->states = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                               (GDestroyNotify)g_bytes_unref, free_state);
    if (!g_hash_table_contains(worker->states, key))
        g_hash_table_insert(worker->states, g_bytes_ref(key), g_new0(RotaJobState, 1));
    return g_hash_table_lookup(worker->states, key);
}

bool schedule_worker_next(ScheduleWorker *worker, const RotaPlugin *plugin,
                          const RotaRunInput *input, const RotaMessage *request, RotaInstant *slot,
                          GError **error)
{
    RotaInstant after = request->first;

    if (!rota_run_next(plugin, input, state_for(worker, request), after, slot, error))
        return false;
    return *slot > after ||
           rota_invalid(error,
                        "its .next does not move forward: asked for the slot after %s, it gave %s; "
                        "return a later time in nanoseconds, or INT64_MAX for none",
                        rota_instant_format(after).text, rota_instant_format(*slot).text);
}

void schedule_worker_clear(ScheduleWorker *worker)
{
    g_clear_pointer(&worker->states, g_hash_table_unref);
}
