/* Adds up numbers and can resume, unless it is given a flaw for `rota test` to find. */

#include <fcntl.h>
#include <inttypes.h>
#include <rota/plugin.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    int64_t next, sum;
} Position;

typedef struct {
    Position at;
    int fd;
} State;

static bool has(RotaRun *run, const char *flaw)
{
    return strcmp(rota_option_string(run, "flaw"), flaw) == 0;
}

static RotaStep finish(RotaRun *run)
{
    State *state = rota_run_state(run);
    char text[32];

    if (has(run, "stop-leak"))
        close(state->fd);
    snprintf(text, sizeof text, "%" PRId64, state->at.sum);
    rota_result(run, "sum", text);
    return rota_done(run);
}

static RotaStep add(RotaRun *run)
{
    static int64_t static_sum;
    State *state = rota_run_state(run);
    Position *at = &state->at;

    while (at->next < rota_option_int(run, "limit")) {
        at->sum += ++at->next;
        if (has(run, "static"))
            at->sum = static_sum += at->next;
        if (!rota_should_yield(run))
            continue;
        if (has(run, "crash") && at->next == 3)
            raise(SIGKILL);
        rota_checkpoint_save(run, at, has(run, "half") ? sizeof at->next : sizeof *at);
        return rota_yield(run, add);
    }
    return rota_sleep(run, ROTA_HOUR, finish);
}

static RotaStep start(RotaRun *run)
{
    State *state = rota_run_state(run);
    size_t size;
    const void *saved = rota_checkpoint_load(run, &size);

    state->fd = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    if (saved)
        memcpy(&state->at, saved, size);
    if (has(run, "child") && fork() == 0)
        _exit(execlp("sleep", "sleep", "987.25", NULL));
    return has(run, "defer") ? rota_defer(run, ROTA_DAY) : add(run);
}

static RotaStep stop(RotaRun *run)
{
    return has(run, "slow-stop") ? rota_sleep(run, ROTA_HOUR, finish) : rota_done(run);
}

static void cleanup(RotaRun *run)
{
    const State *state = rota_run_state(run);

    if (has(run, "crash-in-cleanup"))
        raise(SIGKILL);
    if (!has(run, "leak") && !has(run, "stop-leak"))
        close(state->fd);
}

static const RotaOption options[] = {
    { .name = "flaw", .fallback = "none" },
    { .name = "limit", .type = ROTA_OPTION_INT, .fallback = "5" },
    { 0 },
};

ROTA_PLUGIN(.name = "flawed", .options = options, .state_size = sizeof(State), .start = start,
            .stop = stop, .cleanup = cleanup);
