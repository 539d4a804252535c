/* The table of operations. */

#include "control/operation.h"
#include "lib/base/error.h"

static const Operation *const operations[] = {
    &operation_daemon,   &operation_status,  &operation_job,    &operation_history,
    &operation_logs,     &operation_trigger, &operation_cancel, &operation_pause,
    &operation_resume,   &operation_reload,  &operation_trace,  &operation_web,
    &operation_overview, &operation_refresh, &operation_nodes,  &operation_checkpoint,
};

const Operation *operation_find(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        if (g_str_equal(operations[i]->name, name))
            return operations[i];
    }
    rota_error_set(error, ROTA_ERROR_NOT_FOUND,
                   "the daemon, which is rota " PACKAGE_VERSION ", has no operation \"%s\"", name);
    return NULL;
}
