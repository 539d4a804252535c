/* What each mode does about a plugin that crashes, hangs or takes more than its share. */

#include <signal.h>
#include <sys/wait.h>

#include "lib/base/log.h"
#include "lib/plugin/process.h"
#include "run-rig.h"
#include "supervisor/wire.h"

static void a_crash_ends_that_run_and_its_children_alone(Rig *rig)
{
    static const char *const cases[][2] = {
        { "segfault", "plugin \"rogue\" was killed by SIGSEGV (Segmentation fault)" },
        { "abort", "plugin \"rogue\" was killed by SIGABRT (Aborted)" },
        { "exit", "plugin \"rogue\" exited with status 0" },
        { "huge-message", "plugin \"rogue\" wrote nonsense to rota's own descriptor" },
    };
    Heard *bystander = rig_start(rig, rig_job(rig, "plugin: probe, with: {do: version-later}"));

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *keys = g_strdup_printf(
            "plugin: rogue, with: {do: %s, child: 'sleep 300 & wait', print: {env: WORD}}",
            cases[i][0]);
        Heard *heard = rig_run(rig, keys);

        g_assert_cmpint(heard->ending, ==, ENDING_FAILED);
        g_assert_cmpstr(heard->message, ==, cases[i][1]);
        g_assert_cmpstr(heard->output->str, ==, "out ***\nerr\n");
        g_assert_nonnull(heard->checkpoint);
        g_assert_cmpint(heard->child, >, 0);
        g_assert_false(group_is_alive(heard->child));
    }
    rig_write(rig, "file", "");
    AWAIT_END(bystander);
    g_assert_cmpint(bystander->ending, ==, ENDING_DONE);
}

static void an_endless_step_is_killed_after_the_grace(Rig *rig)
{
    Heard *heard = rig_start(rig, rig_job(rig, "plugin: rogue, grace: 10ms, with: {do: block}"));

    AWAIT_TEXT(heard->log, "blocking");
    execution_stop(heard->execution, ROTA_STATUS_CANCELLED, NULL);
    AWAIT_END(heard);
    g_assert_cmpint(heard->ending, ==, ENDING_STOPPED);
    assert_has(heard->message, "did not stop within its grace of 10ms, and was killed");
}

static void a_helper_cannot_claim_a_process_that_is_not_its_child(Rig *rig)
{
    RotaProcess other;
    RotaLaunch launch = { "/bin/sleep", (char *[]){ "sleep", "300", NULL }, environ,
                          .fd_count = 0 };

    g_assert_cmpint(rota_process_start(&other, &launch), ==, 0);
    g_autofree char *keys =
        g_strdup_printf("plugin: rogue, with: {do: false-child, number: %d}", other.pid);
    g_assert_cmpint(rig_run(rig, keys)->child, ==, 0);
    rota_process_signal(&other, SIGTERM);
    rota_process_reap(&other, true);
    g_assert_cmpint(WTERMSIG(other.status), ==, SIGTERM);
}

static void a_warm_helper_that_dies_is_replaced(Rig *rig)
{
    rig_write(rig, "go", "");
    Heard *heard = rig_run(rig, "plugin: rogue, with: {do: block}");
    pid_t helper = (pid_t)g_ascii_strtoll(heard->log->str + strlen("blocking in "), NULL, 10);

    g_assert_cmpint(helper, >, 1);
    kill(helper, SIGKILL);
    AWAIT(kill(helper, 0) != 0);
    g_assert_cmpint(rig_run(rig, "plugin: rogue, with: {do: block}")->ending, ==, ENDING_DONE);
}

static void a_damaged_description_is_refused_or_sound(Rig *rig)
{
    const RotaPluginInfo *plugin = rig_job(rig, "plugin: probe, with: {do: nothing}")->plugin;
    Wire ours, theirs;
    RotaMessage whole;
    int fd;

    g_assert_true(wire_open(&ours, &fd, NULL));
    wire_init(&theirs, fd, WIRE_WORKER);
    send_description(&theirs, plugin);
    g_assert_cmpint(wire_receive(&ours, &whole), ==, RECEIVED_MESSAGE);
    for (size_t i = 0; i < whole.size; i++) {
        g_autofree char *bytes = g_memdup2(whole.bytes, whole.size);
        g_autoptr(GError) error = NULL;

        g_assert_null(
            unpack_description(&(RotaMessage){ .bytes = bytes, .size = i }, "p", NULL, NULL));
        bytes[i] = (char)g_test_rand_int();
        g_autoptr(RotaPluginInfo) info = unpack_description(
            &(RotaMessage){ .bytes = bytes, .size = whole.size }, "p", NULL, &error);
        g_assert_true(!info != !error);
    }
    wire_clear(&ours);
    wire_clear(&theirs);
}

/* Notes the warning, and lets the blocked step go. */
static void release_on_warning(const RotaLogLine *line, gpointer rig)
{
    g_autofree char *text = g_strdup_printf("%s: %s", line->job, line->message);

    rig_write(rig, "warning", text);
    rig_write(rig, "go", "");
}

static void a_stuck_step_is_logged_while_it_is_stuck(Rig *rig)
{
    rota_log_set_handler(release_on_warning, rig);
    g_assert_cmpint(rig_run(rig, "plugin: rogue, with: {do: block}")->ending, ==, ENDING_DONE);
    g_clear_pointer(&rig->runners, runners_free);
    rota_log_set_handler(NULL, NULL);

    g_autofree char *warning = rig_read(rig, "warning");
    assert_has(warning, "job: a step has held the main loop");
    assert_has(warning, "mode: thread");
}

static void a_step_that_outlasts_its_grace_is_logged_and_its_child_stopped(Rig *rig)
{
    Heard *heard = rig_start(
        rig, rig_job(rig, "plugin: rogue, grace: 10ms, with: {do: block, child: sleep 300}"));

    rota_log_set_handler(release_on_warning, rig);
    AWAIT_TEXT(heard->log, "blocking");
    execution_stop(heard->execution, ROTA_STATUS_CANCELLED, NULL);
    AWAIT(!group_is_alive(heard->child));
    AWAIT_END(heard);
    rota_log_set_handler(NULL, NULL);

    g_autofree char *warning = rig_read(rig, "warning");
    assert_has(warning, "job: a step has outlasted the grace of 10ms");
    g_assert_cmpint(heard->ending, ==, ENDING_STOPPED);
}

static unsigned count_begun(const Rig *rig)
{
    unsigned count = 0;

    for (unsigned i = 0; i < rig->heard->len; i++)
        count += ((Heard *)rig->heard->pdata[i])->log->len > 0;
    return count;
}

static void await_all(const Rig *rig)
{
    for (unsigned i = 0; i < rig->heard->len; i++)
        AWAIT_END((Heard *)rig->heard->pdata[i]);
}

static void the_pool_is_bounded_and_a_queued_run_can_be_stopped(Rig *rig)
{
    const JobSpec *job = rig_job(rig, "plugin: rogue, with: {do: block}");
    Heard *last = NULL;

    for (int i = 0; i < 40; i++)
        last = rig_start(rig, job);
    AWAIT(count_begun(rig) >= 32);
    execution_stop(last->execution, ROTA_STATUS_CANCELLED, NULL);
    AWAIT_END(last);
    g_assert_cmpuint(count_begun(rig), ==, 32);
    rig_write(rig, "go", "");
    await_all(rig);
    g_assert_cmpuint(count_begun(rig), ==, 39);
}

static void sleeping_runs_do_not_starve_the_pool(Rig *rig)
{
    const JobSpec *job = rig_job(rig, "plugin: probe, with: {do: sleep, duration: 1d}");

    for (int i = 0; i < 100; i++)
        rig_start(rig, job);
    AWAIT(count_begun(rig) == 100);
    for (unsigned i = 0; i < 100; i++)
        execution_stop(((Heard *)rig->heard->pdata[i])->execution, ROTA_STATUS_CANCELLED, NULL);
    await_all(rig);
}

static void a_flood_of_output_takes_bounded_memory(Rig *rig)
{
    Heard *heard = rig_start(rig, rig_job(rig, "plugin: probe, with: {do: flood, size: 64MiB}"));
    size_t before = count_allocated_bytes();

    while (heard->execution) {
        g_main_context_iteration(NULL, TRUE);
        g_assert_cmpuint(count_allocated_bytes(), <,
                         before + (2 << 20) + heard->output->allocated_len);
        g_string_truncate(heard->output, 0);
    }
    g_assert_cmpint(heard->ending, ==, ENDING_DONE);
}

static void an_idle_run_stops_at_once_beside_endless_work(Rig *rig)
{
    const JobSpec *endless = rig_job(rig, "plugin: probe, with: {do: spin}");
    Heard *idle =
        rig_start(rig, rig_job(rig, "plugin: probe, priority: idle, grace: 1h, with: {do: spin}"));

    AWAIT_TEXT(idle->log, "spinning");
    Heard *busy = rig_start(rig, endless);
    AWAIT_TEXT(busy->log, "spinning");
    execution_stop(idle->execution, ROTA_STATUS_CANCELLED, NULL);
    AWAIT_END(idle);
    execution_stop(busy->execution, ROTA_STATUS_CANCELLED, NULL);
    AWAIT_END(busy);
}

static void runs_follow_the_virtual_clock(Rig *rig)
{
    runners_free(rig->runners);
    rota_scheduler_free(rig->scheduler);
    rig->scheduler = rota_virtual_new(0);
    rig->runners = runners_new(rig->scheduler, NULL);
    Heard *heard = rig_start(rig, rig_job(rig, "plugin: probe, with: {do: sleep, duration: 1d}"));

    rota_virtual_advance(rig->scheduler, ROTA_DAY - 1);
    g_assert_cmpstr(heard->log->str, ==, "asleep\n");
    rota_virtual_advance(rig->scheduler, 1);
    g_assert_null(heard->execution);
    g_assert_false(rota_scheduler_is_alive(rig->scheduler));
}

int main(int argc, char **argv)
{
    g_setenv("WORD", "sesame", TRUE);
    g_test_init(&argc, &argv, NULL);
    RIG_ADD("process", a_crash_ends_that_run_and_its_children_alone);
    RIG_ADD("process", an_endless_step_is_killed_after_the_grace);
    RIG_ADD("process", a_helper_cannot_claim_a_process_that_is_not_its_child);
    RIG_ADD("process", a_warm_helper_that_dies_is_replaced);
    RIG_ADD("process", a_damaged_description_is_refused_or_sound);
    RIG_ADD("thread", a_step_that_outlasts_its_grace_is_logged_and_its_child_stopped);
    RIG_ADD("thread", the_pool_is_bounded_and_a_queued_run_can_be_stopped);
    RIG_ADD("thread", sleeping_runs_do_not_starve_the_pool);
    RIG_ADD("thread", a_flood_of_output_takes_bounded_memory);
    RIG_ADD("loop", a_stuck_step_is_logged_while_it_is_stuck);
    RIG_ADD("loop", an_idle_run_stops_at_once_beside_endless_work);
    RIG_ADD("loop", runs_follow_the_virtual_clock);
    return g_test_run();
}
