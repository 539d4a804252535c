/* A plugin's child processes behave alike in every mode. */

#include <signal.h>
#include <sys/resource.h>

#include "lib/plugin/process.h"
#include "run-rig.h"

static const JobSpec *shell_job(Rig *rig, const char *grace, const char *script, const char *more)
{
    g_autofree char *keys = g_strdup_printf(
        "plugin: probe, grace: %s, with: {do: spawn, text: \"%s\", %s}", grace, script, more);

    return rig_job(rig, keys);
}

static Heard *run_shell(Rig *rig, const char *script, const char *more)
{
    Heard *heard = rig_start(rig, shell_job(rig, "1h", script, more));

    AWAIT_END(heard);
    return heard;
}

static void a_child_gives_its_output_and_its_status(Rig *rig)
{
    Heard *heard = run_shell(rig, "echo a; echo b >&2; echo c; exit 3", "");

    g_assert_cmpstr(heard->output->str, ==, "a\nb\nc\n");
    assert_has(heard->log->str, "status=3 signal=0");
    assert_has(run_shell(rig, "kill -PIPE $$", "")->log->str, "status=-1 signal=13");

    rig->params.split_output = true;
    heard = run_shell(rig, "echo a; echo b >&2; head -c 1000000 /dev/zero", "");
    g_assert_cmpuint(heard->output->len, ==, 1000002);
    g_assert_cmpstr(heard->errors->str, ==, "b\n");
}

static void a_child_gets_this_runs_facts_and_no_stale_ones(Rig *rig)
{
    rig->params.facts.tag = "tag";
    for (int nice = 0; nice < 2; nice++) {
        Heard *heard =
            run_shell(rig,
                      "echo $ROTA_JOB $ROTA_RUN $ROTA_TAG $ADDED $INHERITED "
                      "[$ROTA_FAILED_JOB$NOTIFY_SOCKET$WATCHDOG_USEC]; ls; ls /proc/self/fd",
                      nice ? "nice: 1" : "");

        g_assert_cmpstr(heard->output->str, ==, "job 1 tag yes kept []\nrota.yaml\n0\n1\n2\n3\n");
    }
}

static void standard_input_never_blocks(Rig *rig)
{
    g_assert_cmpstr(run_shell(rig, "wc -c", "size: 1MiB")->output->str, ==, "1048576\n");
    g_assert_cmpstr(run_shell(rig, "wc -c", "")->output->str, ==, "0\n");
    assert_has(run_shell(rig, "true", "size: 1MiB")->log->str, "status=0");
}

static void a_child_that_cannot_start_names_the_cause(Rig *rig)
{
    static const char *const cases[][2] = {
        { "program: rota-no-such", "\"rota-no-such\": there is no such program in PATH" },
        { "program: ./rota.yaml", "Permission denied; is it executable" },
        { "program: ./script", "its interpreter is missing" },
        { "program: /", "Is a directory" },
        { "dir: nowhere", "/nowhere: No such file or directory" },
        { "dir: nowhere, nice: 1", "/nowhere: No such file or directory" },
        { "program: rota-no-such, nice: 1", "there is no such program in PATH" },
        { "user: rota-no-such", "there is no user \"rota-no-such\"" },
    };

    run_shell(rig, "printf '#!/bin/sh\\r\\n' >script; chmod +x script", "");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Heard *heard = run_shell(rig, "true", cases[i][0]);

        g_assert_cmpint(heard->ending, ==, ENDING_FAILED);
        assert_has(heard->message, cases[i][1]);
    }
}

static void a_child_gets_its_niceness_and_its_user(Rig *rig)
{
    g_autofree char *nice = g_strdup_printf("%d\n", MIN(getpriority(PRIO_PROCESS, 0) + 3, 19));
    Heard *heard =
        run_shell(rig, "echo $(id -un) $(id -G | wc -w) $USER [$INHERITED] $ADDED", "user: nobody");

    if (geteuid() == 0)
        g_assert_cmpstr(heard->output->str, ==, "nobody 1 nobody [] yes\n");
    else
        assert_has(heard->message, "rota must run as root");
    g_assert_cmpstr(run_shell(rig, "nice", "nice: 3")->output->str, ==, nice);
}

static void a_background_child_neither_holds_the_run_nor_is_harmed(Rig *rig)
{
    Heard *heard = run_shell(rig, "sleep 300 & echo left", "");

    g_assert_cmpstr(heard->output->str, ==, "left\n");
    g_assert_true(group_is_alive(heard->child));
    kill(-heard->child, SIGKILL);
    AWAIT(!heard->is_still_read);
}

static void a_background_child_is_still_read_and_the_message_tells_of_it(Rig *rig)
{
    for (int split = 0; split < 2; split++) {
        rig->params.split_output = split;

        Heard *heard = run_shell(rig,
                                 "(until [ -e go ]; do sleep 0.02; done; rm go; echo hunter2; "
                                 "head -c 200000 /dev/zero >&2) &",
                                 "");
        g_assert_cmpint(heard->ending, ==, ENDING_DONE);
        g_assert_cmpstr(heard->message, ==, "it left processes running");
        rig_write(rig, "go", "");
        AWAIT(!heard->is_still_read);
        g_assert_cmpuint(heard->late_output->len, ==, strlen("***\n") + 200000);
    }
}

static void the_message_tells_of_a_silent_background_child_too(Rig *rig)
{
    Heard *heard = run_shell(rig, "sleep 300 >/dev/null 2>&1 &", "");

    kill(-heard->child, SIGKILL);
    g_assert_cmpstr(heard->message, ==, "it left processes running");
    g_assert_null(run_shell(rig, "sleep 0.01 & wait", "")->message);
}

static Heard *stop_when_ready(Rig *rig, const char *grace, const char *script)
{
    Heard *heard = rig_start(rig, shell_job(rig, grace, script, ""));

    AWAIT_TEXT(heard->output, "ready");
    execution_stop(heard->execution, ROTA_STATUS_CANCELLED, NULL);
    AWAIT_END(heard);
    g_assert_cmpint(heard->ending, ==, ENDING_STOPPED);
    g_assert_false(group_is_alive(heard->child));
    return heard;
}

static void a_stop_terminates_the_whole_group_and_waits_for_it(Rig *rig)
{
    Heard *heard = stop_when_ready(
        rig, "1h",
        "(trap 'sleep 0.1; echo bye; exit' TERM; echo ready; while :; do sleep 0.02; done) & wait");

    assert_has(heard->output->str, "bye\n");
    g_assert_null(heard->message);
}

static void a_group_that_ignores_term_is_killed_after_the_grace(Rig *rig)
{
    Heard *heard = stop_when_ready(rig, "50ms", "(trap '' TERM; echo ready; sleep 300) & wait");

    assert_has(heard->message, "did not stop within its grace of 50ms");
}

/* Each way runs the rest of its line outside the command's process group. */
static const char *const ways_out[] = {
    "timeout 300 %s; :",                    /* another group */
    "bash -mc '%s & wait'; :",              /* job control */
    "setsid -w %s; :",                      /* another session */
    "setsid -w env -i %s; :",               /* known by its parent alone */
    "setsid -f %s; sleep 300",              /* known by its tag alone */
    "(env -i timeout 300 %s &); sleep 300", /* known by its session alone */
};

/* Stops a run whose `script` has taken a way out, and finds it gone when the run has ended. */
static Heard *stop_escaped(Rig *rig, const char *way, const char *grace, const char *script)
{
    g_autofree char *tag = g_uuid_string_random();
    g_autoptr(GString) command = g_string_new(way);
    g_autofree char *text = g_strconcat(script, "(echo ready $$; exec sleep 300) & wait", NULL);
    RotaProcessStat stat;

    rig->params.facts.tag = tag;
    rig_write(rig, "script", text);
    g_string_replace(command, "%s", "/bin/sh script", 1);

    Heard *heard = stop_when_ready(rig, grace, command->str);
    pid_t pid = (pid_t)g_ascii_strtoll(strstr(heard->output->str, "ready") + 5, NULL, 10);
    g_assert_cmpint(pid, >, 1);
    g_assert_false(rota_process_stat(pid, &stat) && stat.is_alive);
    return heard;
}

static void a_stop_terminates_other_groups_and_sessions_and_waits_for_them(Rig *rig)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ways_out); i++) {
        Heard *heard = stop_escaped(rig, ways_out[i], "1h",
                                    "trap 'trap \"\" TERM; sleep 0.05; echo bye; exit' TERM;");

        assert_has(heard->output->str, "bye\n");
        g_assert_null(heard->message);
    }
}

static void other_groups_and_sessions_that_ignore_term_are_killed(Rig *rig)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ways_out); i++)
        assert_has(stop_escaped(rig, ways_out[i], "10ms", "trap '' TERM;")->message, "was killed");
}

static void what_a_trap_starts_gets_no_term(Rig *rig)
{
    Heard *heard =
        stop_escaped(rig, "exec %s", "1h", "trap 'timeout 300 sleep 0.2 && echo bye; exit' TERM;");

    assert_has(heard->output->str, "bye\n");
}

static void a_stop_spares_the_processes_of_other_runs(Rig *rig)
{
    g_autofree char *tag = g_uuid_string_random();

    rig->params.facts.tag = tag;
    Heard *other = rig_start(
        rig, shell_job(rig, "1h", "echo ready; until [ -e go ]; do sleep 0.02; done", ""));

    AWAIT_TEXT(other->output, "ready");
    stop_escaped(rig, ways_out[0], "0s", "");
    rig_write(rig, "go", "");
    AWAIT_END(other);
    assert_has(other->log->str, "status=0");
}

static void a_child_of_another_user_opens_its_streams_by_name(Rig *rig)
{
    if (geteuid() != 0) {
        g_test_skip("only root can change user");
        return;
    }
    rig->params.split_output = true;

    Heard *heard = run_shell(rig, "wc -c /dev/stdin >/dev/stdout; echo b >/dev/stderr",
                             "user: nobody, size: 3");
    g_assert_cmpstr(heard->output->str, ==, "3 /dev/stdin\n");
    g_assert_cmpstr(heard->errors->str, ==, "b\n");
}

static void a_child_that_outlives_the_steps_is_stopped(Rig *rig)
{
    Heard *heard =
        rig_start(rig, shell_job(rig, "50ms", "trap '' TERM; : >file; sleep 300", "bool: true"));

    AWAIT_END(heard);
    g_assert_cmpint(heard->ending, ==, ENDING_DONE);
    g_assert_false(group_is_alive(heard->child));
}

int main(int argc, char **argv)
{
    g_setenv("INHERITED", "kept", TRUE);
    g_setenv("ROTA_FAILED_JOB", "stale", TRUE);
    g_setenv("NOTIFY_SOCKET", "stale", TRUE);
    g_setenv("WATCHDOG_USEC", "1", TRUE);
    signal(SIGPIPE, SIG_IGN);
    g_test_init(&argc, &argv, NULL);
    RIG_ADD_EVERY_MODE(a_child_gives_its_output_and_its_status);
    RIG_ADD_EVERY_MODE(a_child_gets_this_runs_facts_and_no_stale_ones);
    RIG_ADD_EVERY_MODE(standard_input_never_blocks);
    RIG_ADD_EVERY_MODE(a_child_that_cannot_start_names_the_cause);
    RIG_ADD_EVERY_MODE(a_child_gets_its_niceness_and_its_user);
    RIG_ADD_EVERY_MODE(a_background_child_neither_holds_the_run_nor_is_harmed);
    RIG_ADD_EVERY_MODE(a_background_child_is_still_read_and_the_message_tells_of_it);
    RIG_ADD_EVERY_MODE(the_message_tells_of_a_silent_background_child_too);
    RIG_ADD_EVERY_MODE(a_stop_terminates_the_whole_group_and_waits_for_it);
    RIG_ADD_EVERY_MODE(a_group_that_ignores_term_is_killed_after_the_grace);
    RIG_ADD_EVERY_MODE(a_stop_terminates_other_groups_and_sessions_and_waits_for_them);
    RIG_ADD_EVERY_MODE(other_groups_and_sessions_that_ignore_term_are_killed);
    RIG_ADD_EVERY_MODE(what_a_trap_starts_gets_no_term);
    RIG_ADD_EVERY_MODE(a_stop_spares_the_processes_of_other_runs);
    RIG_ADD_EVERY_MODE(a_child_of_another_user_opens_its_streams_by_name);
    RIG_ADD_EVERY_MODE(a_child_that_outlives_the_steps_is_stopped);
    return g_test_run();
}
