/* A plugin that logs what it is given, and sets results. */

#include <rota/plugin.h>
#include <stdio.h>
#include <unistd.h>

static RotaStep await_order(RotaRun *run)
{
    char order[1000];

    snprintf(order, sizeof order, "%s/fail", rota_run_info(run, "dir"));
    if (unlink(order) == 0) {
        rota_result(run, "unsaved", "yes");
        return rota_fail(run, "as ordered");
    }
    snprintf(order, sizeof order, "%s/succeed", rota_run_info(run, "dir"));
    if (unlink(order) != 0)
        return rota_sleep(run, 10 * ROTA_MILLISECOND, await_order);
    rota_result(run, "late", "yes");
    return rota_done(run);
}

static RotaStep start(RotaRun *run)
{
    int *uses = rota_job_state(run);
    const char *key;

    if (rota_checkpoint_load(run, NULL)) {
        rota_log(run, ROTA_LOG_INFO, "resumed");
        return await_order(run);
    }
    rota_log(run, ROTA_LOG_INFO, "use %d, number %d", ++*uses, (int)rota_option_int(run, "number"));
    for (size_t i = 0; (key = rota_option_item(run, "ask", i)); i++) {
        const char *text = rota_run_info(run, key);

        rota_log(run, ROTA_LOG_INFO, "%s is [%s]", key, text ? text : "nothing");
    }
    for (size_t i = 0; (key = rota_option_key(run, "set", i)); i++)
        rota_result(run, key, rota_option_item(run, "set", i));
    if (!rota_option_bool(run, "wait"))
        return rota_done(run);
    rota_checkpoint_save(run, "x", 1);
    return await_order(run);
}

static const RotaOption options[] = {
    { .name = "ask", .type = ROTA_OPTION_LIST },
    { .name = "set", .type = ROTA_OPTION_MAP },
    { .name = "number", .type = ROTA_OPTION_INT },
    { .name = "wait", .type = ROTA_OPTION_BOOL },
    { 0 },
};

ROTA_PLUGIN(.name = "sayer", .options = options, .start = start, .job_state_size = sizeof(int));
