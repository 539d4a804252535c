/* What `history` and `logs` share. */

#include "control/past.h"

#include <inttypes.h>

#include "control/wire.h"
#include "lib/base/error.h"

void past_read(Call *call, const HistoryQuery *query, HistoryFunc func)
{
    const Daemon *daemon = call_daemon(call);

    if (daemon->store) {
        store_read(daemon->store, query, func, call_hold(call));
        return;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) runs = store_read_folder(daemon->folder, query, &error);
    if (g_error_matches(error, ROTA_ERROR, ROTA_ERROR_NOT_FOUND)) {
        g_clear_error(&error);
        g_set_error_literal(&error, NO_DAEMON_ERROR, 0, "there is no history");
    }
    func(runs, error, call_hold(call));
}

void past_end_empty(Call *call, const char *job, int64_t run)
{
    Jobs *jobs = call_daemon(call)->jobs;
    g_autoptr(GError) error = NULL;

    if (jobs && job)
        config_find_job(jobs_config(jobs), job, &error);
    if (!error && run)
        rota_error_set(&error, ROTA_ERROR_NOT_FOUND,
                       "%s has no run %" PRId64 "; `rota history` lists those that are kept",
                       job ? job : "the history", run);
    call_end(call, error);
}
