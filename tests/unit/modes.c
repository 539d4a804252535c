/* The plugin interface behaves alike in every mode: options, reports, memory, waits and stops. */

#include "lib/base/time.h"
#include "run-rig.h"

static void options_arrive_with_their_types(Rig *rig)
{
    Heard *heard = rig_run(rig, "plugin: probe, with: {do: options, text: 010, int: -12, bool: yes,"
                                "duration: 1m30s, size: 2KiB, path: /a/b, list: [x, ''], "
                                "map: {z: 1, a: 2}}");

    g_assert_cmpstr(heard->log->str, ==,
                    "text=010 int=-12 bool=1 duration=90000000000 size=2048 set=1\npath=/a/b\n"
                    "list x\nlist \nlist -\nmap z=1\nmap a=2\nmap -=-\ncleanup\n");
    g_assert_cmpint(heard->ending, ==, ENDING_DONE);
    g_assert_null(heard->message);
}

static void options_left_out_take_their_fallbacks(Rig *rig)
{
    Heard *heard = rig_run(rig, "plugin: probe, with: {do: options}");
    g_autofree char *expected =
        g_strdup_printf("text=- int=7 bool=0 duration=1000000 size=0 set=0\npath=%s/file\n"
                        "list a\nlist b c\nlist -\nmap k=v\nmap -=-\ncleanup\n",
                        rig->dir);

    g_assert_cmpstr(heard->log->str, ==, expected);
}

static void a_run_knows_its_facts_and_load_came_once(Rig *rig)
{
    rig->params.facts.run = 42;
    rig->params.facts.due = ROTA_DAY;
    rig->params.facts.cause = "schedule";
    rig->params.facts.about.job = "backup";
    rig->params.facts.about.is_failure = true;
    for (int i = 0; i < 2; i++)
        g_assert_cmpstr(rig_run(rig, "plugin: probe, priority: idle, with: {do: info}")->log->str,
                        ==,
                        "job=job\nrun=42\nattempt=1\ndue=1970-01-02T00:00:00Z\ncause=schedule\n"
                        "node=-\nfence=-\nfailed.job=backup\n"
                        "rota_run_info() has no key \"atempt\"; did you mean \"attempt\"?\n"
                        "atempt=-\noverdue=0 loads=1\ncleanup\n");
    assert_has(rig_run(rig, "plugin: probe, priority: immediate, with: {do: info}")->log->str,
               "overdue=1");
}

static void secrets_are_read_at_each_run_and_masked(Rig *rig)
{
    const JobSpec *job = rig_job(rig, "plugin: probe, with: {do: secrets, text: {file: secret}}");
    const char *files[] = { "sesame\n", "sesame\r\n", "sesame" };

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        rig_write(rig, "secret", files[i]);
        Heard *heard = rig_start(rig, job);

        AWAIT_END(heard);
        g_assert_cmpstr(heard->log->str, ==, "length 6: *** and ***\ncleanup\n");
        g_assert_cmpstr(heard->output->str, ==, "***|se");
        g_assert_cmpstr(heard->message, ==, "refused ***");
        g_assert_cmpint(heard->ending, ==, ENDING_FAILED);
    }
}

static void a_missing_or_bad_secret_fails_the_run_before_it_starts(Rig *rig)
{
    const JobSpec *job = rig_job(rig, "plugin: probe, with: {do: nothing, text: {file: secret}}");
    Heard *heard = rig_start(rig, job);

    AWAIT_END(heard);
    assert_has(heard->message, "option \"text\": cannot read");
    assert_has(heard->message, "/secret: No such file");

    rig_write(rig, "secret", "forbidden");
    heard = rig_start(rig, job);
    AWAIT_END(heard);
    g_assert_cmpstr(heard->message, ==, "*** is not allowed");
    g_assert_cmpstr(heard->log->str, ==, "");

    heard = rig_run(rig, "plugin: probe, with: {do: nothing, text: {env: ROTA_NOT_SET}}");
    g_assert_cmpstr(heard->message, ==, "option \"text\": the variable ROTA_NOT_SET is not set");
}

static void continuations_keep_their_state_and_their_thread(Rig *rig)
{
    rig->params.yield_always = true;
    Heard *heard = rig_run(rig, "plugin: probe, with: {do: count, int: 1001}");

    g_assert_cmpint(heard->ending, ==, ENDING_DONE);
    g_assert_cmpuint(heard->output->len, ==, 1001);
    g_assert_cmpint(heard->done, ==, 1001);
    g_assert_cmpint(heard->total, ==, 1001);
}

static void a_sleep_lasts_at_least_its_time(Rig *rig)
{
    const JobSpec *job = rig_job(rig, "plugin: probe, with: {do: sleep, duration: 80ms}");
    RotaUptime began = rota_clock_uptime();
    Heard *heard = rig_start(rig, job);

    AWAIT_END(heard);
    g_assert_cmpint(rota_clock_uptime() - began, >=, 80 * ROTA_MILLISECOND);
    g_assert_cmpstr(heard->log->str, ==, "asleep\nwoke\ncleanup\n");
}

static void a_wait_ends_by_its_timeout_or_its_descriptor(Rig *rig)
{
    g_assert_cmpstr(rig_run(rig, "plugin: probe, with: {do: wait}")->log->str, ==,
                    "ready=0\nready=1\ncleanup\n");
}

static void a_flood_of_output_arrives_whole_and_a_long_message_is_cut(Rig *rig)
{
    Heard *heard = rig_run(rig, "plugin: probe, with: {do: flood, size: 8MiB}");

    g_assert_cmpuint(heard->output->len, ==, 8 << 20);
    g_assert_cmpuint(heard->log->len, ==, (16 << 10) + strlen("\ncleanup\n"));
}

static void checkpoints_go_in_and_come_out_up_to_the_end(Rig *rig)
{
    g_autoptr(GBytes) older = g_bytes_new_static("older", 5);
    rig->params.checkpoint = older;
    Heard *heard = rig_start(rig, rig_job(rig, "plugin: probe, with: {do: checkpoint}"));

    AWAIT_TEXT(heard->log, "older=older newer=newer");
    g_assert_cmpuint(g_bytes_get_size(heard->checkpoint), ==, 1 << 20);
    execution_stop(heard->execution, ROTA_STATUS_CANCELLED, NULL);
    AWAIT_END(heard);
    g_autoptr(GBytes) last = g_bytes_new_static("at stop", 7);
    g_assert_true(g_bytes_equal(heard->checkpoint, last));
}

static void stop_replaces_the_pending_continuation(Rig *rig)
{
    Heard *heard = rig_start(rig, rig_job(rig, "plugin: probe, grace: 1h, with: {do: spin}"));

    AWAIT_TEXT(heard->log, "spinning");
    execution_stop(heard->execution, ROTA_STATUS_CANCELLED, NULL);
    execution_stop(heard->execution, ROTA_STATUS_CANCELLED, NULL);
    AWAIT_END(heard);
    g_assert_cmpstr(heard->log->str, ==, "spinning\nstopping, should_yield=1\nwoke\ncleanup\n");
    g_assert_cmpint(heard->ending, ==, ENDING_STOPPED);
    g_assert_null(heard->message);
}

static void a_slow_stop_is_cut_off_after_the_grace(Rig *rig)
{
    Heard *heard = rig_start(
        rig,
        rig_job(rig,
                "plugin: probe, grace: 30ms, with: {do: sleep, duration: 1d, stop-takes: 1d}"));

    AWAIT_TEXT(heard->log, "asleep");
    execution_stop(heard->execution, ROTA_STATUS_CANCELLED, NULL);
    AWAIT_END(heard);
    g_assert_cmpstr(heard->log->str, ==, "asleep\nstopping, should_yield=1\ncleanup\n");
    assert_has(heard->message, "did not stop within its grace of 30ms");
}

static void a_run_stopped_before_its_first_step_takes_none(Rig *rig)
{
    Heard *heard = rig_start(rig, rig_job(rig, "plugin: probe, with: {do: spin}"));

    execution_stop(heard->execution, ROTA_STATUS_CANCELLED, NULL);
    AWAIT_END(heard);
    g_assert_cmpstr(heard->log->str, ==, "");
    g_assert_cmpint(heard->ending, ==, ENDING_STOPPED);
}

static bool file_is(Rig *rig, const char *name, const char *text)
{
    g_autofree char *found = rig_read(rig, name);

    return g_str_equal(found, text);
}

static void job_state_is_kept_warm_lent_to_one_run_and_closed(Rig *rig)
{
    const JobSpec *slow = rig_job(rig, "plugin: probe, with: {do: warm, duration: 1d}");

    assert_has(rig_run(rig, "plugin: probe, with: {do: warm}")->log->str, "runs=1");
    Heard *holder = rig_start(rig, slow);
    AWAIT_TEXT(holder->log, "runs=2");
    assert_has(rig_run(rig, "plugin: probe, with: {do: warm}")->log->str, "runs=1");
    g_assert_true(file_is(rig, "file", ""));

    g_clear_pointer(&rig->params.cache, job_cache_free);
    AWAIT(file_is(rig, "file", "closed after 1\n"));
    execution_stop(holder->execution, ROTA_STATUS_CANCELLED, NULL);
    AWAIT(file_is(rig, "file", "closed after 1\nclosed after 2\n"));
    AWAIT_END(holder);
}

static void job_state_is_closed_after_a_stopped_run(Rig *rig)
{
    Heard *stopped = rig_start(rig, rig_job(rig, "plugin: probe, with: {do: warm, duration: 1d}"));

    AWAIT_TEXT(stopped->log, "runs=1");
    execution_stop(stopped->execution, ROTA_STATUS_CANCELLED, NULL);
    AWAIT_END(stopped);
    g_assert_true(file_is(rig, "file", "closed after 1\n"));
    assert_has(rig_run(rig, "plugin: probe, with: {do: warm}")->log->str, "runs=1");
}

static void misuse_fails_the_run_and_names_the_mistake(Rig *rig)
{
    static const char *const cases[][2] = {
        { "undeclared", "\"numbr\", which it does not declare; did you mean \"number\"?" },
        { "wrong-getter", "read the integer option \"number\" with rota_option_bool()" },
        { "null-continuation", "gave rota_yield() a null continuation" },
        { "made-up-step", "returned a step that is not from" },
        { "no-state", "declares no .state_size" },
        { "large-checkpoint", "the limit is 1 MB" },
        { "no-argv", "called rota_spawn() with no program" },
        { "no-child", "gave rota_wait_child() no child" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *keys = g_strdup_printf("plugin: rogue, with: {do: %s}", cases[i][0]);
        Heard *heard = rig_run(rig, keys);

        g_assert_cmpint(heard->ending, ==, ENDING_FAILED);
        assert_has(heard->message, "plugin \"rogue\" ");
        assert_has(heard->message, cases[i][1]);
    }
}

static void run_many(Rig *rig, const JobSpec *job, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        Heard *heard = rig_start(rig, job);

        AWAIT_END(heard);
        g_assert_cmpint(heard->ending, ==, ENDING_DONE);
        g_ptr_array_set_size(rig->heard, 0);
    }
}

/* The allocator's caches blur the count, so a small leak takes the long form, or a sanitizer. */
static void many_runs_leak_nothing(Rig *rig)
{
    unsigned count = g_test_slow() ? 10000 : 150;
    const JobSpec *jobs[] = { rig_job(rig, "plugin: probe, with: {do: options}"),
                              rig_job(rig, "plugin: probe, with: {do: spawn, program: 'true'}") };

    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
        run_many(rig, jobs[i], 30);

        size_t bytes = count_allocated_bytes();
        unsigned descriptors = count_open_descriptors();
        run_many(rig, jobs[i], count);
        g_test_message("%zu bytes before, %zu after", bytes, count_allocated_bytes());
        g_assert_cmpuint(count_open_descriptors(), ==, descriptors);
        g_assert_cmpuint(count_allocated_bytes(), <, bytes + (64 << 10));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    RIG_ADD_EVERY_MODE(options_arrive_with_their_types);
    RIG_ADD_EVERY_MODE(options_left_out_take_their_fallbacks);
    RIG_ADD_EVERY_MODE(a_run_knows_its_facts_and_load_came_once);
    RIG_ADD_EVERY_MODE(secrets_are_read_at_each_run_and_masked);
    RIG_ADD_EVERY_MODE(a_missing_or_bad_secret_fails_the_run_before_it_starts);
    RIG_ADD_EVERY_MODE(continuations_keep_their_state_and_their_thread);
    RIG_ADD_EVERY_MODE(a_sleep_lasts_at_least_its_time);
    RIG_ADD_EVERY_MODE(a_wait_ends_by_its_timeout_or_its_descriptor);
    RIG_ADD_EVERY_MODE(a_flood_of_output_arrives_whole_and_a_long_message_is_cut);
    RIG_ADD_EVERY_MODE(checkpoints_go_in_and_come_out_up_to_the_end);
    RIG_ADD_EVERY_MODE(stop_replaces_the_pending_continuation);
    RIG_ADD_EVERY_MODE(a_slow_stop_is_cut_off_after_the_grace);
    RIG_ADD_EVERY_MODE(a_run_stopped_before_its_first_step_takes_none);
    RIG_ADD_EVERY_MODE(job_state_is_kept_warm_lent_to_one_run_and_closed);
    RIG_ADD_EVERY_MODE(job_state_is_closed_after_a_stopped_run);
    RIG_ADD_EVERY_MODE(misuse_fails_the_run_and_names_the_mistake);
    RIG_ADD_EVERY_MODE(many_runs_leak_nothing);
    return g_test_run();
}
