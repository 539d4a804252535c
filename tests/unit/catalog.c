/* Describing, checking and reloading plugins. */

#include <stdio.h>

#include "run-rig.h"

static void assert_refused(Rig *rig, const char *jobs, const char *cause)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(rig_load(rig, jobs, &error));
    assert_has(error->message, "rota.yaml:3:");
    assert_has(error->message, cause);
}

static void a_bad_declaration_is_refused_in_plain_words(Rig *rig)
{
    static const char *const cases[][2] = {
        { "crash", "odd.so cannot be loaded: the process that tried it was killed by SIGABRT" },
        { "new-field", "odd.so needs a newer rota" },
        { "new-option-field", "odd.so needs a newer rota" },
        { "new-flag", "odd.so needs a newer rota" },
        { "new-type", "odd.so needs a newer rota" },
        { "bad-fallback", "odd.so has a bad fallback for \"first\"" },
        { "repeated", "odd.so declares the option \"first\" twice" },
        { "no-start", "give ROTA_PLUGIN a .start" },
        { "no-name", "needs a .name" },
        { "refuses", "plugin \"odd\" cannot work: no licence" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_setenv("ODDITY", cases[i][0], TRUE);
        assert_refused(rig, "job: {plugin: odd}", cases[i][1]);
    }
}

static void a_plugin_that_hangs_while_loading_is_refused(Rig *rig)
{
    if (!g_test_slow()) {
        g_test_skip("it waits out the time limit; use -m slow");
        return;
    }
    g_setenv("ODDITY", "hang", TRUE);
    assert_refused(rig, "job: {plugin: odd}", "still hung after 10s");
}

static void a_longer_declaration_loads_if_its_new_fields_are_unused(Rig *rig)
{
    g_unsetenv("ODDITY");
    g_assert_cmpint(rig_run(rig, "plugin: odd, with: {second: x}")->ending, ==, ENDING_DONE);
}

static void a_shorter_declaration_loads(Rig *rig)
{
    g_setenv("ODDITY", "older", TRUE);
    g_assert_cmpint(rig_run(rig, "plugin: odd, with: {second: x}")->ending, ==, ENDING_DONE);
}

static void check_judges_the_options_in_one_step(Rig *rig)
{
    assert_refused(rig, "job: {plugin: probe, with: {do: nothing, text: forbidden}}",
                   "job \"job\": forbidden is not allowed");
    assert_refused(rig, "job: {plugin: rogue, with: {do: yield-in-check}}",
                   "called rota_yield() in its .check");
    assert_refused(rig, "job: {plugin: rogue, with: {do: all-in-check}}",
                   "called rota_spawn() from its .check");
}

static unsigned count_mappings_of(const char *name)
{
    g_autofree char *maps = NULL;
    unsigned count = 0;

    g_assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
    for (const char *at = maps; (at = strstr(at, name)); at++)
        count++;
    return count;
}

static void a_plugin_of_process_jobs_is_never_loaded_here(Rig *rig)
{
    unsigned before = count_mappings_of("rogue.so");

    assert_refused(rig, "job: {plugin: rogue, with: {do: abort-in-check}}",
                   "plugin \"rogue\" was killed by SIGABRT (Aborted) in its .load or .check");
    g_assert_cmpint(rig_run(rig, "plugin: rogue, with: {do: nothing}")->ending, ==, ENDING_DONE);
    g_assert_cmpuint(count_mappings_of("rogue.so"), ==, before);
    rig_job(rig, "plugin: rogue, mode: loop, with: {do: nothing}");
    g_assert_cmpuint(count_mappings_of("rogue.so"), >, before);
}

static void one_helper_checks_all_of_a_plugins_jobs(Rig *rig)
{
    g_autoptr(GError) error = NULL;

    rig_load(
        rig,
        "a: {plugin: rogue, with: {do: tell-checker}}, b: {plugin: probe, with: {do: nothing}},"
        "c: {plugin: rogue, with: {do: tell-checker}}",
        &error);
    g_assert_true(g_regex_match_simple("checked by (\\d+)\\..*checked by \\1\\.", error->message,
                                       G_REGEX_DOTALL, 0));
}

/* Writes over the file in place, as cp does. */
static void install_build(const Rig *rig, unsigned build)
{
    g_autofree char *source = built_plugin("probe.so");
    g_autofree char *target = rig_path(rig, "probe.so");
    g_autofree char *mark = g_strdup_printf("build-%04u", build);
    g_autofree char *bytes = NULL;
    size_t size;

    g_assert_true(g_file_get_contents(source, &bytes, &size, NULL));
    memcpy(memmem(bytes, size, "build-0000", 10), mark, 10);
    g_assert_true(g_file_set_contents_full(target, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE,
                                           0755, NULL));
}

static void new_runs_get_a_rebuilt_plugin_while_old_runs_finish_on_the_old(Rig *rig)
{
    install_build(rig, 1);
    const JobSpec *old = rig_job(rig, "plugin: probe, with: {do: version-later}");
    Heard *running = rig_start(rig, old);
    AWAIT_TEXT(running->log, "waiting");

    install_build(rig, 2);
    assert_has(rig_run(rig, "plugin: probe, with: {do: version}")->log->str, "build-0002");
    Heard *late = rig_start(rig, old);
    rig_write(rig, "file", "");
    AWAIT(!running->execution && !late->execution);
    assert_has(running->log->str, "build-0001");
    assert_has(late->log->str, "build-0001");
}

static void rebuilds_reuse_descriptors_but_never_old_code(Rig *rig)
{
    unsigned descriptors = 0;

    for (unsigned build = 1; build < 12; build++) {
        g_autofree char *mark = g_strdup_printf("build-%04u", build);

        install_build(rig, build);
        assert_has(rig_run(rig, "plugin: probe, with: {do: version}")->log->str, mark);
        g_ptr_array_set_size(rig->configs, 0);
        descriptors = descriptors ? descriptors : count_open_descriptors();
        g_assert_cmpuint(count_open_descriptors(), ==, descriptors);
    }
}

static void reloading_an_unchanged_plugin_costs_nothing(Rig *rig)
{
    install_build(rig, 1);
    const RotaImage *image = rig_job(rig, "plugin: probe, with: {do: nothing}")->plugin->image;
    unsigned descriptors = count_open_descriptors(), mappings = count_mappings_of("probe.so");
    size_t bytes = count_allocated_bytes();

    install_build(rig, 1);
    for (int i = 0; i < 500; i++) {
        g_ptr_array_set_size(rig->configs, 0);
        g_assert_true(rig_job(rig, "plugin: probe, with: {do: nothing}")->plugin->image == image);
    }
    g_assert_cmpuint(count_open_descriptors(), ==, descriptors);
    g_assert_cmpuint(count_mappings_of("probe.so"), ==, mappings);
    g_assert_cmpuint(count_allocated_bytes(), <, bytes + (64 << 10));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    RIG_ADD("loop", a_bad_declaration_is_refused_in_plain_words);
    RIG_ADD("process", a_bad_declaration_is_refused_in_plain_words);
    RIG_ADD("loop", a_plugin_that_hangs_while_loading_is_refused);
    RIG_ADD("loop", a_longer_declaration_loads_if_its_new_fields_are_unused);
    RIG_ADD("loop", a_shorter_declaration_loads);
    RIG_ADD_EVERY_MODE(check_judges_the_options_in_one_step);
    RIG_ADD("process", a_plugin_of_process_jobs_is_never_loaded_here);
    RIG_ADD("process", one_helper_checks_all_of_a_plugins_jobs);
    RIG_ADD_EVERY_MODE(new_runs_get_a_rebuilt_plugin_while_old_runs_finish_on_the_old);
    RIG_ADD("loop", rebuilds_reuse_descriptors_but_never_old_code);
    RIG_ADD("loop", reloading_an_unchanged_plugin_costs_nothing);
    return g_test_run();
}
