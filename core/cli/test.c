/* rota test: compares a job's disturbed runs with an undisturbed one, and prints TAP. */

#include <inttypes.h>
#include <stdio.h>

#include "cli/trial.h"
#include "lib/base/text.h"

enum { USUAL_SAMPLES = 25 };

typedef struct {
    Trial plain;
    int64_t seed, samples;
    TrialOutcome expected;      /* of the first run */
    GHashTable *unsteady;       /* the names of the results that differ between plain runs */
    int64_t steps, checkpoints; /* of a run that always yields */
    bool must_bail_out;

    /* Of the case in hand. */
    GString *diagnostics;
    const char *skip_reason; /* NULL unless it is skipped */
} Test;

G_GNUC_PRINTF(2, 3) static void diagnose(Test *test, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *line = rota_text_printable(text);
    g_string_append_printf(test->diagnostics, "# %s\n", line);
}

/* Comparing */

static const char *name_ending(Ending ending)
{
    return ending == ENDING_STOPPED ? "cancelled" : rota_status_name(status_of_ending(ending));
}

/* `is_expected` judges its ending. */
static bool check_outcome(Test *test, const TrialOutcome *outcome, bool is_expected)
{
    test->must_bail_out |= outcome->is_interrupted;
    if (outcome->fault)
        diagnose(test, "%s", outcome->fault);
    else if (!is_expected)
        diagnose(test, "its outcome is \"%s\"%s%s", name_ending(outcome->ending),
                 outcome->message ? ": " : "", outcome->message ? outcome->message : "");
    return !outcome->fault && is_expected;
}

/* The name of a steady result of `these` that `those` lack or differ in; NULL for none. */
static const char *find_difference_in(const Test *test, const Values *these, const Values *those)
{
    for (const char *const *pair = values_pairs(these); *pair; pair += 2) {
        if (!g_hash_table_contains(test->unsteady, *pair) &&
            g_strcmp0(pair[1], values_get(those, *pair)) != 0)
            return *pair;
    }
    return NULL;
}

static const char *find_difference(const Test *test, const Values *results)
{
    const char *name = find_difference_in(test, test->expected.results, results);

    return name ? name : find_difference_in(test, results, test->expected.results);
}

/* The caller frees it. */
static char *show_result(const Values *results, const char *name)
{
    const char *value = values_get(results, name);

    return value ? g_strdup_printf("\"%s\"", value) : g_strdup("unset");
}

static bool is_as_expected(Test *test, const TrialOutcome *outcome)
{
    if (!check_outcome(test, outcome, outcome->ending == test->expected.ending))
        return false;

    const char *name = find_difference(test, outcome->results);
    if (!name)
        return true;

    g_autofree char *found = show_result(outcome->results, name);
    g_autofree char *expected = show_result(test->expected.results, name);
    diagnose(test, "the result %s is %s, and was %s in the undisturbed run", name, found, expected);
    return false;
}

static bool passes(Test *test, Trial trial)
{
    g_auto(TrialOutcome) outcome = trial_run(&trial);

    return is_as_expected(test, &outcome);
}

/* Sampling */

/* Divides 1 to `count` into `samples` equal parts, and picks from the one of that index. The first
 * and the last are always picked. */
static int64_t pick(GRand *random, int64_t index, int64_t samples, int64_t count)
{
    double share = ((double)index + g_rand_double(random)) / (double)samples;

    if (samples == count || index == 0)
        return index + 1;
    return index == samples - 1 ? count : 1 + (int64_t)(share * (double)count);
}

/* `place` of `count` is where the trial disturbs the run. */
static bool passes_at(Test *test, const Trial *trial, int64_t place, int64_t count,
                      const char *noun)
{
    g_auto(TrialOutcome) outcome = trial_run(trial);
    bool has_stopped = trial->stop_at_step && outcome.ending == ENDING_STOPPED;

    if (has_stopped ? check_outcome(test, &outcome, true) : is_as_expected(test, &outcome))
        return true;

    const char *name = outcome.disturbed.text;
    g_autofree char *function = *name ? g_strdup_printf(", in %s()", name) : g_strdup("");
    diagnose(test, "that was after %s %" PRId64 " of %" PRId64 "%s, with --seed %" PRId64, noun,
             place, count, function, test->seed);
    return false;
}

/* Makes the trial with `*place`, which is a member of it, from 1 to `count`. */
static bool passes_at_each(Test *test, Trial *trial, int64_t *place, int64_t count,
                           const char *noun)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)test->seed);
    int64_t samples = MIN(test->samples, count);

    trial->yields_always = true;
    for (int64_t i = 0; i < samples; i++) {
        *place = pick(random, i, samples, count);
        if (!passes_at(test, trial, *place, count, noun))
            return false;
    }
    if (samples < count)
        diagnose(test, "tried %" PRId64 " of %" PRId64 " %ss, with --seed %" PRId64, samples, count,
                 noun, test->seed);
    return true;
}

/* The cases */

static bool try_undisturbed(Test *test)
{
    const TrialOutcome *outcome = &test->expected;

    test->expected = trial_run(&test->plain);
    test->plain.spare_descriptors = outcome->descriptors;
    test->must_bail_out = !check_outcome(
        test, outcome, outcome->ending == ENDING_DONE || outcome->ending == ENDING_SKIPPED);
    if (!test->must_bail_out && !outcome->results)
        diagnose(test, "it sets no result, so only outcomes can be compared");
    return !test->must_bail_out;
}

static bool try_again(Test *test)
{
    g_auto(TrialOutcome) outcome = trial_run(&test->plain);

    if (!check_outcome(test, &outcome, outcome.ending == test->expected.ending)) {
        diagnose(test, "each run must find what the first found; --before can reset its effects");
        test->must_bail_out = true;
        return false;
    }
    for (const char *name; (name = find_difference(test, outcome.results));) {
        diagnose(test, "the result %s differs from run to run, so it is not compared", name);
        g_hash_table_add(test->unsteady, g_strdup(name));
    }
    return true;
}

static bool try_after_another(Test *test)
{
    Trial trial = test->plain;

    trial.follows_another = true;
    if (passes(test, trial))
        return true;
    diagnose(test, "does a static variable or a descriptor outlast the first run?");
    return false;
}

static bool try_yields(Test *test)
{
    Trial trial = test->plain;

    trial.yields_always = true;

    g_auto(TrialOutcome) outcome = trial_run(&trial);
    test->steps = outcome.steps;
    test->checkpoints = outcome.checkpoints;
    return is_as_expected(test, &outcome);
}

static bool try_restarts(Test *test)
{
    Trial trial = test->plain;

    test->skip_reason = test->checkpoints ? NULL : "it saves no checkpoint";
    return passes_at_each(test, &trial, &trial.restart_at_checkpoint, test->checkpoints,
                          "checkpoint");
}

static bool try_stops(Test *test)
{
    Trial trial = test->plain;

    test->skip_reason = test->steps ? NULL : "it takes only one step";
    return passes_at_each(test, &trial, &trial.stop_at_step, test->steps, "step");
}

static bool try_mode(Test *test, Mode mode)
{
    Trial trial = test->plain;

    trial.mode = mode;
    return passes(test, trial);
}

static bool try_thread(Test *test)
{
    return try_mode(test, MODE_THREAD);
}

static bool try_process(Test *test)
{
    return try_mode(test, MODE_PROCESS);
}

static const struct {
    const char *name;
    bool (*passes)(Test *test);
} cases[] = {
    { "undisturbed", try_undisturbed },
    { "again, in a new process", try_again },
    { "after another run in the same process", try_after_another },
    { "with a yield wherever one is offered", try_yields },
    { "with a restart after each checkpoint", try_restarts },
    { "with a stop after each step", try_stops },
    { "in thread mode", try_thread },
    { "in process mode", try_process },
};

static bool run_cases(Test *test)
{
    bool have_passed = true;

    printf("1..%zu\n", G_N_ELEMENTS(cases));
    for (size_t i = 0; i < G_N_ELEMENTS(cases) && !test->must_bail_out; i++) {
        g_string_truncate(test->diagnostics, 0);
        test->skip_reason = NULL;

        bool has_passed = cases[i].passes(test);
        printf("%sok %zu - %s%s%s\n%s", has_passed ? "" : "not ", i + 1, cases[i].name,
               test->skip_reason ? " # SKIP " : "", test->skip_reason ? test->skip_reason : "",
               test->diagnostics->str);
        have_passed &= has_passed;
    }
    if (test->must_bail_out)
        puts("Bail out!");
    return have_passed;
}

static ExitStatus run(const Invocation *invocation)
{
    g_auto(ForegroundRun) foreground = { 0 };
    g_autoptr(GError) error = NULL;
    g_autoptr(GHashTable) unsteady = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) diagnostics = g_string_new(NULL);
    Test test = { .plain = { .run = &foreground,
                             .before = invocation_flag(invocation, "before"),
                             .is_verbose = invocation_flag(invocation, "verbose") != NULL,
                             .mode = MODE_LOOP,
                             .spare_descriptors = UINT_MAX },
                  .seed = g_random_int_range(1, 1000000),
                  .samples = USUAL_SAMPLES,
                  .unsteady = unsteady,
                  .diagnostics = diagnostics };

    if (!invocation_count(invocation, "seed", &test.seed, &error) ||
        !invocation_count(invocation, "samples", &test.samples, &error))
        return complain(STATUS_USAGE, "%s", error->message);
    if (!foreground_run_read(&foreground, invocation))
        return STATUS_USAGE;

    bool has_passed = run_cases(&test);
    trial_outcome_clear(&test.expected);
    return has_passed ? STATUS_OK : STATUS_FAILED;
}

static const Flag flags[] = {
    { "before", 0, "COMMAND", "Run this shell command before each run, to reset its effects" },
    { "samples", 0, "N", "Try at most so many checkpoints, and so many steps (default: 25)" },
    { "seed", 0, "N", "Pick the same samples as an earlier test" },
    FOREGROUND_RUN_FLAGS,
    { "verbose", 'v', NULL, "Show what each run logs and prints, on standard error" },
    FLAG_STATE,
    { 0 },
};

const Command command_test = {
    .name = "test",
    .arguments = "JOB",
    .fewest = 1,
    .most = 1,
    .summary = "Run a job with yields, restarts and stops, and compare the runs",
    .flags = flags,
    .run = run,
};
