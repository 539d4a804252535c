/* Ends a run with a command, here or in the process that the run's host hands it to. */

#include "lib/plugin/exec.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "lib/plugin/run-private.h"

/* What a shell reports for a command that SIGPIPE ended. */
enum { BROKEN_PIPE_STATUS = 128 + SIGPIPE };

/* Above this, a shell says that it could not run a command, or that a signal ended one. */
enum { HIGHEST_FALSE = 125 };

#define BROKEN_PIPE_HINT                                                                           \
    ": a command wrote to a pipe whose reader had ended, as in `cmd | head`; if that is meant, "   \
    "write `(cmd || test $? = 141) | head`"

/* The statuses that are a success, the niceness, argv, the variables, the folder, the user, the
 * input, the checkpoint, the argv of a condition that comes first, and whether the run is a retry.
 * It is part of the supervisor's protocol. */
#define COMMAND_TYPE "(aiiaayaaymaymayayaymaayb)"

static bool is_success(const RotaRun *run, int status)
{
    size_t size;
    const int *ok = g_bytes_get_data(run->ok_statuses, &size);

    for (size_t i = 0; i < size / sizeof *ok; i++) {
        if (ok[i] == status)
            return true;
    }
    return size == 0 && status == 0;
}

static RotaStep judge_exit(RotaRun *run)
{
    int status = rota_child_status(run, run->wait.child);

    if (WIFSIGNALED(status))
        return rota_fail(run, "killed by signal %d (%s)%s", WTERMSIG(status),
                         strsignal(WTERMSIG(status)), WCOREDUMP(status) ? ", core dumped" : "");
    if (!is_success(run, WEXITSTATUS(status)))
        return rota_fail(run, "exit status %d%s", WEXITSTATUS(status),
                         WEXITSTATUS(status) == BROKEN_PIPE_STATUS ? BROKEN_PIPE_HINT : "");
    rota_log(run, ROTA_LOG_INFO, "exit status %d", WEXITSTATUS(status));
    return rota_done(run);
}

/* A retry that were skipped would leave the failure before it untold. */
static RotaStep judge_condition(RotaRun *run)
{
    RotaStepFunc next = g_steal_pointer(&run->if_holds);
    int status = rota_child_status(run, run->wait.child);

    if (WIFSIGNALED(status))
        return rota_fail(run, "its condition was killed by signal %d (%s)", WTERMSIG(status),
                         strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) > HIGHEST_FALSE)
        return rota_fail(run, "its condition could not be run: exit status %d",
                         WEXITSTATUS(status));
    if (WEXITSTATUS(status) && run->is_retry)
        return rota_fail(run, "its condition no longer holds: exit status %d", WEXITSTATUS(status));
    if (WEXITSTATUS(status))
        return rota_skip(run, "its condition does not hold: exit status %d", WEXITSTATUS(status));
    run->has_met_condition = true;
    return rota_yield(run, next);
}

/* `spec` has the folder, the user and the variables. */
static RotaStep try_condition(RotaRun *run, RotaSpawn spec, const char *const *argv,
                              RotaStepFunc next)
{
    RotaChild *child =
        rota_spawn(run, &(RotaSpawn){ argv, spec.env, spec.dir, spec.user, .nice = spec.nice });

    if (!child)
        return rota_fail(run, "its condition: %s", rota_spawn_error(run));
    run->if_holds = next;
    return rota_wait_child(run, child, judge_condition);
}

RotaStep run_begin_with_condition(RotaRun *run)
{
    return try_condition(run, (RotaSpawn){ 0 }, (const char *const *)run->input->condition,
                         run->plugin->start);
}

/* The variables are complete, so that the other process need not know this version's facts. */
static GBytes *pack(const RotaRun *run, const RotaSpawn *spec, const int *ok, size_t ok_count)
{
    size_t checkpoint_size = 0;
    const void *checkpoint =
        run->checkpoint ? g_bytes_get_data(run->checkpoint, &checkpoint_size) : NULL;
    g_auto(GStrv) variables = run_list_variables(run, spec, NULL);
    g_autoptr(GVariant) command = g_variant_ref_sink(g_variant_new(
        "(@aii^aay^aaym^aym^ay@ay@aym^aayb)",
        g_variant_new_fixed_array(G_VARIANT_TYPE_INT32, ok, ok_count, sizeof *ok), spec->nice,
        spec->argv, variables, spec->dir, spec->user,
        g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, spec->input, spec->input_size, 1),
        g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, checkpoint, checkpoint_size, 1),
        run->has_met_condition ? NULL : run->input->condition, run->is_retry));

    return g_variant_get_data_as_bytes(command);
}

static RotaStep run_packed(RotaRun *run)
{
    g_autoptr(GVariant) command = g_variant_ref_sink(
        g_variant_new_from_bytes(G_VARIANT_TYPE(COMMAND_TYPE), run->command, TRUE));
    g_autoptr(GVariant) statuses = NULL;
    g_autoptr(GVariant) input = NULL;
    g_autoptr(GVariant) checkpoint = NULL;
    g_autofree const char **argv = NULL;
    g_autofree const char **variables = NULL;
    g_autofree const char **condition = NULL;
    gboolean is_retry;
    RotaSpawn spec = { 0 };
    size_t ok_count;

    g_variant_get(command, "(@aii^a&ay^a&aym^&aym^&ay@ay@aym^a&ayb)", &statuses, &spec.nice, &argv,
                  &variables, &spec.dir, &spec.user, &input, &checkpoint, &condition, &is_retry);
    if (!run->checkpoint)
        run->checkpoint = g_variant_get_data_as_bytes(checkpoint);
    run->is_retry = is_retry;
    spec.argv = argv;
    spec.env = variables;
    spec.input = g_variant_get_fixed_array(input, &spec.input_size, 1);
    if (condition && !run->has_met_condition)
        return try_condition(run, spec, condition, run_packed);

    const int *ok = g_variant_get_fixed_array(statuses, &ok_count, sizeof *ok);
    return rota_exec(run, &spec, ok, ok_count);
}

const RotaPlugin rota_command_plugin = { .name = "exec", .start = run_packed };

/* Nothing of the plugin's may be needed once the command has started. */
static bool can_hand_over(const RotaRun *run, const RotaSpawn *spec)
{
    return run->host->take_command && !run->plugin->stop && !run->plugin->cleanup &&
           !run->children.all && spec->stdout_fd <= 0;
}

RotaStep rota_exec_sized(RotaRun *run, const RotaSpawn *spec, size_t spec_size, const int *ok,
                         size_t ok_count)
{
    RotaSpawn known;

    if (ok_count && !ok)
        run_misuse(run, "gave rota_exec() a count, but no statuses");
    if (!run_read_spawn(run, spec, spec_size, "rota_exec", &known))
        return rota_fail(run, "%s", rota_spawn_error(run));
    if (can_hand_over(run, &known)) {
        run->host->take_command(run->host_data, pack(run, &known, ok, ok_count));
        return rota_done(run);
    }
    if (run->input->condition && !run->has_met_condition) {
        run->command = pack(run, &known, ok, ok_count);
        run_lend(run, run->command);
        return run_packed(run);
    }

    RotaChild *child = rota_spawn(run, &known);
    if (!child)
        return rota_fail(run, "%s", rota_spawn_error(run));
    run->ok_statuses = g_bytes_new(ok, ok_count * sizeof *ok);
    run_lend(run, run->ok_statuses);
    return rota_wait_child(run, child, judge_exit);
}
