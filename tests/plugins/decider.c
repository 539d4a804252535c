/* A plugin that counts its attempts in its checkpoint, and ends each as the list `do` says. */

#include <rota/plugin.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static RotaStep report_sync(RotaRun *run)
{
    rota_log(run, ROTA_LOG_INFO, "synced");
    if (access("kill", F_OK) == 0 && unlink("kill") == 0)
        raise(SIGKILL);
    return rota_done(run);
}

static RotaStep start(RotaRun *run)
{
    const unsigned char *saved = rota_checkpoint_load(run, NULL);
    unsigned char count = saved ? *saved : 0;
    const char *action = rota_option_item(run, "do", count++);

    rota_log(run, ROTA_LOG_INFO, "step %d", count);
    if (!saved)
        rota_result(run, "first", rota_run_info(run, "attempt"));
    rota_checkpoint_save(run, &count, sizeof count);
    if (!action)
        return rota_done(run);
    if (strcmp(action, "skip") == 0)
        return rota_skip(run, "%d new files", 0);
    if (strcmp(action, "give-up") == 0)
        return rota_give_up(run, "no such %s", "account");
    if (strcmp(action, "sync") == 0)
        return rota_checkpoint_sync(run, report_sync);
    if (strcmp(action, "defer") == 0)
        return rota_defer(run, rota_option_duration(run, "for"));
    return rota_fail(run, "as told");
}

static const RotaOption options[] = {
    { .name = "do", .type = ROTA_OPTION_LIST },
    { .name = "for", .type = ROTA_OPTION_DURATION, .fallback = "10ms" },
    { 0 },
};

ROTA_PLUGIN(.name = "decider", .options = options, .start = start);
