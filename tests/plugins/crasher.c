/* Saves the same checkpoint in each run, then waits for ./crash to end its process in the way that
 * its option "by" names, or for ./go to succeed. */

#include <pthread.h>
#include <rota/plugin.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef EDITION
#define EDITION 0
#endif

static int *volatile nowhere;

static bool is_by(RotaRun *run, const char *way)
{
    return strcmp(rota_option_string(run, "by"), way) == 0;
}

static void *segfault(void *data)
{
    *nowhere = 1;
    return data;
}

static int overflow(const volatile char *outer)
{
    volatile char frame[256] = { *outer };

    return nowhere ? 0 : overflow(frame) + *frame;
}

static void crash(RotaRun *run)
{
    pthread_t thread;

    if (is_by(run, "segfault"))
        segfault(NULL);
    if (is_by(run, "overflow"))
        overflow("");
    if (is_by(run, "abort"))
        abort();
    if (is_by(run, "exit"))
        exit(0);
    if (is_by(run, "quick_exit"))
        quick_exit(0);
    if (is_by(run, "kill"))
        raise(SIGKILL);
    if (is_by(run, "own-thread") && pthread_create(&thread, NULL, segfault, NULL) == 0)
        pthread_join(thread, NULL);
    if (is_by(run, "close"))
        rota_job_state(run);
    if (is_by(run, "child") && fork() == 0)
        abort();
    if (is_by(run, "child"))
        wait(NULL);
}

static RotaStep await_order(RotaRun *run)
{
    if (access("crash", F_OK) == 0)
        crash(run);
    else if (access("go", F_OK) != 0)
        return rota_sleep(run, 10 * ROTA_MILLISECOND, await_order);
    return rota_done(run);
}

static RotaStep start(RotaRun *run)
{
    rota_checkpoint_save(run, "here", 4);
    rota_log(run, ROTA_LOG_INFO, "edition %d in process %d", EDITION, getpid());
    return await_order(run);
}

static RotaStep check(RotaRun *run)
{
    if (is_by(run, "check"))
        exit(0);
    return rota_done(run);
}

static void close_state(void *state)
{
    segfault(state);
}

static const RotaOption options[] = { { .name = "by", .fallback = "segfault" }, { 0 } };

ROTA_PLUGIN(.name = "crasher", .options = options, .start = start, .check = check,
            .job_state_size = 1, .close = close_state);
