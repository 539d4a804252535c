/* A plugin that goes wrong, in the way that its option "do" names. */

#include <rota/plugin.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "supervisor/helper.h"

static bool does(RotaRun *run, const char *deed)
{
    return strcmp(rota_option_string(run, "do"), deed) == 0;
}

static RotaStep misuse(RotaRun *run)
{
    static const char too_large[(1 << 20) + 1];

    if (does(run, "undeclared"))
        rota_log(run, ROTA_LOG_INFO, "%zu", strlen(rota_option_string(run, "numbr")));
    if (does(run, "wrong-getter"))
        rota_option_bool(run, "number");
    if (does(run, "no-state"))
        *(int *)rota_run_state(run) = 1;
    if (does(run, "large-checkpoint"))
        rota_checkpoint_save(run, too_large, sizeof too_large);
    if (does(run, "no-argv"))
        rota_spawn(run, &(RotaSpawn){ 0 });
    if (does(run, "no-child"))
        return rota_wait_child(run, NULL, misuse);
    if (does(run, "null-continuation"))
        return rota_yield(run, NULL);
    return does(run, "made-up-step") ? (RotaStep){ misuse } : rota_done(run);
}

/* Returns when the file "go" appears beside the YAML file. */
static void block(RotaRun *run)
{
    char go[1000];

    snprintf(go, sizeof go, "%s/go", rota_run_info(run, "dir"));
    rota_log(run, ROTA_LOG_INFO, "blocking in %d", getpid());
    while (access(go, F_OK) != 0)
        usleep(2000);
}

/* Writes a message's header as the helper would. */
static void forge(uint32_t kind, uint32_t size, int64_t first)
{
    struct {
        uint32_t kind, size;
        int64_t first, second;
    } header = { kind, size, first, 0 };

    if (write(HELPER_WIRE_FD, &header, sizeof header) < 0)
        abort();
}

static void crash(RotaRun *run)
{
    if (does(run, "segfault")) {
        signal(SIGSEGV, SIG_DFL); /* a sanitizer would turn it into an exit */
        raise(SIGSEGV);
    }
    if (does(run, "abort"))
        abort();
    if (does(run, "exit"))
        exit(0);
    if (does(run, "huge-message"))
        forge(ROTA_MESSAGE_OUTPUT, UINT32_MAX, STDOUT_FILENO);
    if (does(run, "false-child")) {
        forge(ROTA_MESSAGE_SPAWNED, 0, rota_option_int(run, "number"));
        abort();
    }
}

static RotaStep start(RotaRun *run)
{
    const char *argv[] = { "sh", "-c", rota_option_string(run, "child"), NULL };

    if (argv[2])
        rota_spawn(run, &(RotaSpawn){ .argv = argv });
    if (rota_option_is_set(run, "print")) {
        printf("out %s\n", rota_option_string(run, "print"));
        fprintf(stderr, "err\n");
        rota_checkpoint_save(run, "saved", 5);
    }
    if (does(run, "block"))
        block(run);
    if (does(run, "take-a-second"))
        sleep(1);
    crash(run);
    return misuse(run);
}

static RotaStep check(RotaRun *run)
{
    if (does(run, "abort-in-check"))
        abort();
    if (does(run, "tell-checker"))
        return rota_fail(run, "checked by %d.", getpid());
    if (does(run, "all-in-check") && !rota_ready(run, 0) && !rota_checkpoint_load(run, NULL)) {
        RotaChild *child = rota_spawn(run, &(RotaSpawn){ .argv = (const char *[]){ "true", 0 } });

        rota_child_status(run, child);
        return rota_wait(run, &(struct pollfd){ .events = POLLIN }, 1, -1, check);
    }
    return does(run, "yield-in-check") ? rota_yield(run, check) : rota_done(run);
}

static const RotaOption options[] = {
    { .name = "do", .required = true },
    { .name = "number", .type = ROTA_OPTION_INT },
    { .name = "child" },
    { .name = "print" },
    { 0 },
};

ROTA_PLUGIN(.name = "rogue", .options = options, .start = start, .check = check);
