/* A plugin that uses one part of the interface, chosen by its option "do", and logs what it saw. */

#include <inttypes.h>
#include <rota/plugin.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SAY(...) rota_log(run, ROTA_LOG_INFO, __VA_ARGS__)

typedef struct {
    int64_t count;
    pid_t thread;
    int pipe[2];
    RotaChild *child;
} State;

typedef struct {
    int runs;
    char witness[1000]; /* the file that .close makes */
} Warm;

static int loads;

static const char *shown(const char *text)
{
    return text ? text : "-";
}

static RotaStep show_options(RotaRun *run)
{
    SAY("text=%s int=%" PRId64 " bool=%d duration=%" PRId64 " size=%" PRId64 " set=%d",
        shown(rota_option_string(run, "text")), rota_option_int(run, "int"),
        rota_option_bool(run, "bool"), rota_option_duration(run, "duration"),
        rota_option_size(run, "size"), rota_option_is_set(run, "text"));
    SAY("path=%s", rota_option_path(run, "path"));
    for (size_t i = 0; i <= rota_option_count(run, "list"); i++)
        SAY("list %s", shown(rota_option_item(run, "list", i)));
    for (size_t i = 0; i <= rota_option_count(run, "map"); i++)
        SAY("map %s=%s", shown(rota_option_key(run, "map", i)),
            shown(rota_option_item(run, "map", i)));
    return rota_done(run);
}

static RotaStep show_info(RotaRun *run)
{
    static const char *const keys[] = { "job",  "run",   "attempt",    "due",   "cause",
                                        "node", "fence", "failed.job", "atempt" };

    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        SAY("%s=%s", keys[i], shown(rota_run_info(run, keys[i])));
    SAY("overdue=%d loads=%d", rota_overdue(run), loads);
    return rota_done(run);
}

static RotaStep tell_secrets(RotaRun *run)
{
    const char *text = rota_option_string(run, "text");

    SAY("length %zu: %s and %s", strlen(text), text, rota_option_string(run, "password"));
    for (const char *at = text; *at; at++)
        rota_output(run, at, 1);
    rota_output(run, "|", 1);
    rota_output(run, text, 2);
    return rota_fail(run, "refused %s", text);
}

static RotaStep count(RotaRun *run)
{
    State *state = rota_run_state(run);

    if (gettid() != state->thread)
        return rota_fail(run, "moved to another thread");
    while (state->count < rota_option_int(run, "int")) {
        rota_progress(run, ++state->count, rota_option_int(run, "int"));
        if (rota_should_yield(run)) {
            rota_output(run, "y", 1);
            return rota_yield(run, count);
        }
    }
    return rota_done(run);
}

static RotaStep wake(RotaRun *run)
{
    SAY("woke");
    return rota_done(run);
}

static RotaStep sleep_a_while(RotaRun *run)
{
    SAY("asleep");
    return rota_sleep(run, rota_option_duration(run, "duration"), wake);
}

static RotaStep read_pipe(RotaRun *run)
{
    State *state = rota_run_state(run);
    struct pollfd fd = { .fd = state->pipe[0], .events = POLLIN };

    SAY("ready=%d", rota_ready(run, fd.fd));
    if (state->count++ == 0 && write(state->pipe[1], "x", 1) == 1)
        return rota_wait(run, &fd, 1, -1, read_pipe);
    close(state->pipe[0]);
    close(state->pipe[1]);
    return rota_done(run);
}

static RotaStep wait_on_pipe(RotaRun *run)
{
    State *state = rota_run_state(run);

    if (pipe(state->pipe) != 0)
        return rota_fail(run, "no pipe");
    return rota_wait(run, &(struct pollfd){ .fd = state->pipe[0], .events = POLLIN }, 1,
                     ROTA_MILLISECOND, read_pipe);
}

static RotaStep save_and_sleep(RotaRun *run)
{
    size_t size;
    const char *older = rota_checkpoint_load(run, &size);
    static char largest[1 << 20] = "newer";

    rota_checkpoint_save(run, largest, sizeof largest);
    SAY("older=%.*s newer=%s", (int)size, older ? older : "",
        (const char *)rota_checkpoint_load(run, NULL));
    return rota_sleep(run, ROTA_DAY, wake);
}

static RotaStep spin(RotaRun *run)
{
    if (((State *)rota_run_state(run))->count++ == 0)
        SAY("spinning");
    while (!rota_should_yield(run))
        continue;
    return rota_yield(run, spin);
}

static RotaStep keep_warm(RotaRun *run)
{
    Warm *warm = rota_job_state(run);

    snprintf(warm->witness, sizeof warm->witness, "%s", rota_option_path(run, "path"));
    SAY("runs=%d", ++warm->runs);
    return rota_sleep(run, rota_option_duration(run, "duration"), wake);
}

static RotaStep tell_status(RotaRun *run)
{
    int status = rota_child_status(run, ((State *)rota_run_state(run))->child);

    SAY("status=%d signal=%d", WIFEXITED(status) ? WEXITSTATUS(status) : -1,
        WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    return rota_done(run);
}

/* With "bool", it goes on as soon as the file at "path" exists, and leaves its child running. */
static RotaStep await_child(RotaRun *run)
{
    if (!rota_option_bool(run, "bool"))
        return rota_wait_child(run, ((State *)rota_run_state(run))->child, tell_status);
    if (access(rota_option_path(run, "path"), F_OK) == 0)
        return rota_done(run);
    return rota_sleep(run, ROTA_MILLISECOND, await_child);
}

static RotaStep spawn(RotaRun *run)
{
    static const char input[1 << 20];
    State *state = rota_run_state(run);
    const char *shell[] = { "sh", "-c", rota_option_string(run, "text"), NULL };
    const char *program[] = { rota_option_string(run, "program"), NULL };

    state->child =
        rota_spawn(run, &(RotaSpawn){ .argv = *program ? program : shell,
                                      .env = (const char *[]){ "ADDED=yes", NULL },
                                      .dir = rota_option_string(run, "dir"),
                                      .user = rota_option_string(run, "user"),
                                      .input = input,
                                      .input_size = (size_t)rota_option_size(run, "size"),
                                      .nice = (int)rota_option_int(run, "nice") });
    return state->child ? await_child(run) : rota_fail(run, "%s", rota_spawn_error(run));
}

static RotaStep flood(RotaRun *run)
{
    static const char bytes[1 << 16];

    for (int64_t size = 0; size < rota_option_size(run, "size"); size += (int64_t)sizeof bytes)
        rota_output(run, bytes, sizeof bytes);
    SAY("%*s", 100000, "long");
    return rota_done(run);
}

static RotaStep tell_version(RotaRun *run)
{
    SAY("build-0000");
    return rota_done(run);
}

static RotaStep tell_version_later(RotaRun *run)
{
    if (((State *)rota_run_state(run))->count++ == 0)
        SAY("waiting");
    if (access(rota_option_path(run, "path"), F_OK) == 0)
        return rota_yield(run, tell_version);
    return rota_sleep(run, ROTA_MILLISECOND, tell_version_later);
}

static RotaStep start(RotaRun *run)
{
    static const struct {
        const char *name;
        RotaStepFunc step;
    } deeds[] = {
        { "nothing", rota_done },
        { "options", show_options },
        { "info", show_info },
        { "secrets", tell_secrets },
        { "count", count },
        { "sleep", sleep_a_while },
        { "wait", wait_on_pipe },
        { "checkpoint", save_and_sleep },
        { "spin", spin },
        { "warm", keep_warm },
        { "spawn", spawn },
        { "flood", flood },
        { "version", tell_version },
        { "version-later", tell_version_later },
    };

    ((State *)rota_run_state(run))->thread = gettid();
    for (size_t i = 0; i < sizeof deeds / sizeof *deeds; i++) {
        if (strcmp(deeds[i].name, rota_option_string(run, "do")) == 0)
            return deeds[i].step(run);
    }
    return rota_fail(run, "no such deed");
}

static RotaStep check(RotaRun *run)
{
    const char *text = rota_option_string(run, "text");

    return text && strcmp(text, "forbidden") == 0 ? rota_fail(run, "%s is not allowed", text)
                                                  : rota_done(run);
}

static RotaStep stop(RotaRun *run)
{
    SAY("stopping, should_yield=%d", rota_should_yield(run));
    rota_checkpoint_save(run, "at stop", 7);
    return rota_sleep(run, rota_option_duration(run, "stop-takes"), wake);
}

static void cleanup(RotaRun *run)
{
    SAY("cleanup\n"); /* which is no second line */
}

static void close_warm(void *state)
{
    FILE *witness = fopen(((Warm *)state)->witness, "a");

    if (!witness)
        return;
    fprintf(witness, "closed after %d\n", ((Warm *)state)->runs);
    fclose(witness);
}

static const char *load(void)
{
    loads++;
    return NULL;
}

static const RotaOption options[] = {
    { .name = "do", .required = true },
    { .name = "text" },
    { .name = "password", .secret = true, .fallback = "hunter2" },
    { .name = "int", .type = ROTA_OPTION_INT, .fallback = "7" },
    { .name = "bool", .type = ROTA_OPTION_BOOL },
    { .name = "duration", .type = ROTA_OPTION_DURATION, .fallback = "1ms" },
    { .name = "size", .type = ROTA_OPTION_SIZE },
    { .name = "path", .type = ROTA_OPTION_PATH, .fallback = "file" },
    { .name = "list", .type = ROTA_OPTION_LIST, .fallback = "[a, 'b c']" },
    { .name = "map", .type = ROTA_OPTION_MAP, .fallback = "{k: v}" },
    { .name = "stop-takes", .type = ROTA_OPTION_DURATION },
    { .name = "program" },
    { .name = "dir" },
    { .name = "user" },
    { .name = "nice", .type = ROTA_OPTION_INT },
    { 0 },
};

ROTA_PLUGIN(.name = "probe", .options = options, .state_size = sizeof(State), .start = start,
            .check = check, .stop = stop, .cleanup = cleanup, .job_state_size = sizeof(Warm),
            .close = close_warm, .load = load);
