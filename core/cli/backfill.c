/* rota backfill: has the daemon run a job for past slots, and may wait until it has. */

#include <inttypes.h>
#include <stdio.h>

#include "cli/ask.h"
#include "cli/console.h"
#include "control/socket.h"
#include "lib/base/error.h"

#define POLL_PERIOD (100 * ROTA_MILLISECOND)
#define ACCEPT_TIMEOUT (30 * ROTA_SECOND)

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static RotaInstantText time_of(json_t *object, const char *key)
{
    return local_time(instant_of(object, key));
}

/* 1. Asking */

static void show_left_out(json_t *plan)
{
    const char *job = json_text_of(plan, "job");
    int64_t succeeded = json_number_of(plan, "succeeded");
    int64_t running = json_number_of(plan, "running");

    if (succeeded)
        report(job, "left out: %" PRId64 " that ha%s succeeded", succeeded,
               succeeded == 1 ? "s" : "ve");
    if (running)
        report(job, "left out: %" PRId64 " with a run that has not ended", running);
    if (json_text_of(plan, "upcoming"))
        report(job, "left out: those from %s on, which the schedule has yet to get to",
               time_of(plan, "upcoming").text);
}

static void show_plan(json_t *plan)
{
    json_t *slots = json_object_get(plan, "slots");
    int64_t total = json_number_of(plan, "total");

    for (size_t i = 0; i < json_array_size(slots); i++) {
        g_autoptr(json_t) slot = json_pack("{sO}", "due", json_array_get(slots, i));

        puts(time_of(slot, "due").text);
    }
    report(json_text_of(plan, "job"), "%s %" PRId64 " slot%s, from %s to %s",
           slots ? "would backfill" : "backfilling", total, plural(total),
           time_of(plan, "first").text, time_of(plan, "last").text);
    show_left_out(plan);
}

static void keep_text(const char *text, gpointer place)
{
    *(char **)place = g_strdup(text);
}

/* 2. Waiting. It asks again and again, so that it outlasts the daemon. */

typedef struct {
    const char *job;
    RotaInstant asked;
    Console *console;
    bool is_quiet; /* it prints no line for each step */

    char *text; /* the last answer */
    int64_t done;
    bool has_seen;
    char *notice; /* the last that was printed, while it holds */
} BackfillWait;

static bool take_progress(const char *text, gpointer data)
{
    BackfillWait *wait = data;

    g_free(wait->text);
    wait->text = g_strdup(text);
    return true;
}

/* Says why nothing moves, once. NULL says that this is over. */
static void set_notice(BackfillWait *wait, const char *notice)
{
    g_autofree char *line = g_strconcat(notice, "; still waiting", NULL);

    if (notice && g_strcmp0(notice, wait->notice) != 0)
        console_log(&(RotaLogLine){ .level = ROTA_LOG_WARNING, .job = wait->job, .message = line },
                    wait->console);
    g_free(wait->notice);
    wait->notice = g_strdup(notice);
}

static void show_progress(BackfillWait *wait, json_t *backfill, bool is_held)
{
    int64_t done = MAX(json_number_of(backfill, "begun") - 1, 0);
    int64_t total = json_number_of(backfill, "total");

    set_notice(wait, is_held ? "the job is paused or disabled" : NULL);
    console_progress(wait->console, done, total);
    if (!wait->is_quiet && done > wait->done)
        report(wait->job, "%" PRId64 " of %" PRId64 " done", done, total);
    wait->done = done;
}

/* Whether the wait is over. A node's view may at first be from before the backfill. */
static bool judge_progress(BackfillWait *wait, GError **error)
{
    g_autoptr(json_t) answer = json_parse_object(wait->text, NULL);
    json_t *backfill = json_object_of(answer, "backfill");
    RotaInstant asked = backfill ? instant_of(backfill, "asked") : 0;

    if (asked < wait->asked && !wait->has_seen)
        return false;
    if (asked != wait->asked) {
        g_set_error(error, ROTA_ERROR, ROTA_ERROR_FAILED,
                    "%s, so this one's outcome is not known; see `rota history`",
                    backfill ? "another backfill has begun" : "the daemon has lost its backfill");
        return true;
    }

    const char *phase = json_text_of(backfill, "phase");
    bool is_held = g_str_equal(phase, "held");
    wait->has_seen = true;
    show_progress(wait, backfill, is_held);
    return !is_held && !g_str_equal(phase, "going");
}

static bool poll_once(BackfillWait *wait, const ClientCall *request, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (client_ask(request, ACCEPT_TIMEOUT, &cause))
        return judge_progress(wait, error);
    if (g_error_matches(cause, ROTA_ERROR, ROTA_ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return true;
    }
    set_notice(wait, cause->message);
    return false;
}

/* The last answer of backfill-progress, which after an error is of no use. The caller frees it. */
static char *await_end(const Invocation *invocation, json_t *plan, GError **error)
{
    g_autofree char *folder = where_is_state(invocation, NULL);
    g_autofree char *arguments = json_finish(job_arguments(invocation));
    g_autoptr(Console) console = console_new(ROTA_LOG_INFO);
    BackfillWait wait = {
        json_text_of(plan, "job"),
        instant_of(plan, "asked"),
        console,
        .is_quiet = console_draws(console) || invocation_flag(invocation, "json"),
    };
    ClientCall request = { folder, "backfill-progress", arguments, take_progress, &wait };

    while (!poll_once(&wait, &request, error))
        g_usleep(POLL_PERIOD / 1000);
    g_free(wait.notice);
    return wait.text;
}

/* 3. The outcome */

static void show_failures(const char *job, json_t *backfill)
{
    json_t *failed = json_object_get(backfill, "failed");
    int64_t more = json_number_of(backfill, "failures") - (int64_t)json_array_size(failed);

    for (size_t i = 0; i < json_array_size(failed); i++) {
        json_t *run = json_array_get(failed, i);
        g_autofree char *outcome = phrase_outcome(run);

        report(json_text_of(run, "job"), "for %s, %s", time_of(run, "due").text, outcome);
    }
    if (more > 0)
        report(job, "and %" PRId64 " more; see `rota history`", more);
}

static void show_join(json_t *join)
{
    const char *leader = json_text_of(join, "leader");
    int64_t rounds = json_number_of(join, "rounds");
    const char *repair = json_text_of(join, "repair");
    g_autofree char *advice = repair ? g_strconcat("to go on: ", repair, NULL)
                                     : g_strdup_printf("backfill %s too", leader);

    report(json_text_of(join, "job"),
           "still waits for %s in %" PRId64 " round%s, from %s to %s; %s", leader, rounds,
           plural(rounds), time_of(join, "first").text, time_of(join, "last").text, advice);
}

static void show_outcome(json_t *answer)
{
    const char *job = json_text_of(answer, "job");
    json_t *backfill = json_object_of(answer, "backfill");
    json_t *waiting = json_object_get(answer, "waiting");
    g_autofree char *outcome = phrase_backfill(backfill);

    show_failures(job, backfill);
    for (size_t i = 0; i < json_array_size(waiting); i++)
        show_join(json_array_get(waiting, i));
    report(job, "backfill %s", outcome);
}

char *phrase_backfill(json_t *backfill)
{
    const char *phase = json_text_of(backfill, "phase");
    int64_t begun = json_number_of(backfill, "begun");
    int64_t failures = json_number_of(backfill, "failures");
    bool is_rescheduled = g_str_equal(phase, "rescheduled");
    GString *words = g_string_new(is_rescheduled ? "ended" : phase);

    if (g_str_equal(phase, "finished"))
        g_string_append_printf(words, " after %" PRId64 " slot%s", begun, plural(begun));
    else
        g_string_append_printf(words, " at slot %" PRId64 " of %" PRId64, begun,
                               json_number_of(backfill, "total"));
    if (is_rescheduled)
        g_string_append(words, ", as the job's schedule has changed; ask for the rest anew");
    if (failures)
        g_string_append_printf(words, "; %" PRId64 " run%s did not succeed", failures,
                               plural(failures));
    return g_string_free(words, FALSE);
}

/* A join may still wait for a leader that is not below the job: that is for another backfill. */
static bool has_succeeded(json_t *answer)
{
    json_t *backfill = json_object_of(answer, "backfill");
    json_t *waiting = json_object_get(answer, "waiting");

    for (size_t i = 0; i < json_array_size(waiting); i++) {
        if (json_truth_of(json_array_get(waiting, i), "is_below"))
            return false;
    }
    return g_str_equal(json_text_of(backfill, "phase"), "finished") &&
           json_number_of(backfill, "failures") == 0;
}

/* `list` is NULL without --json. */
static ExitStatus wait_for(const Invocation *invocation, json_t *plan, JsonList *list)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = await_end(invocation, plan, &error);

    if (error)
        return complain(STATUS_FAILED, "%s", error->message);

    g_autoptr(json_t) answer = json_parse_object(text, NULL);
    if (list)
        list_add_text(list, text);
    else
        show_outcome(answer);
    return has_succeeded(answer) ? STATUS_OK : STATUS_FAILED;
}

/* NULL after a complaint. */
static Json *make_arguments(const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Values) params = NULL;
    const char *from = invocation_flag(invocation, "from");
    const char *until = invocation_flag(invocation, "until");

    if (!from || !until)
        rota_error_set(&error, ROTA_ERROR_INVALID,
                       "backfill needs both ends of its range, as in --from 2027-01-04 --until "
                       "2027-01-10");
    if (error || !invocation_params(invocation, &params, &error)) {
        complain(STATUS_USAGE, "%s", error->message);
        return NULL;
    }

    Json *json = job_arguments(invocation);
    json_put_text(json, "from", from);
    json_put_text(json, "until", until);
    json_put_truth(json, "again", invocation_flag(invocation, "again"));
    json_put_truth(json, "dry_run", invocation_flag(invocation, "dry-run"));
    put_params(json, params);
    return json;
}

static ExitStatus run(const Invocation *invocation)
{
    g_autofree char *text = NULL;
    Question question = { "backfill", make_arguments(invocation), .form = FORM_NONE,
                          .copy = keep_text, .data = &text };
    ExitStatus status = question.arguments ? ask(invocation, &question) : STATUS_USAGE;

    if (status != STATUS_OK)
        return status;

    g_autoptr(json_t) plan = json_parse_object(text, NULL);
    JsonList *list = invocation_flag(invocation, "json") ? &(JsonList){ 0 } : NULL;
    if (list)
        list_add_text(list, text);
    else
        show_plan(plan);
    if (invocation_flag(invocation, "wait") && !invocation_flag(invocation, "dry-run"))
        status = wait_for(invocation, plan, list);
    if (list)
        list_end(list);
    return status;
}

const Command command_backfill = {
    .name = "backfill",
    .arguments = "JOB",
    .fewest = 1,
    .most = 1,
    .summary = "Run a job and its followers for past slots that have not succeeded",
    .flags =
        (const Flag[]){
            { "from", 0, "TIME", "The first day or time, in the zone of the job's slots" },
            { "until", 0, "TIME", "The last, which is included" },
            { "again", 0, NULL, "Also the slots that have succeeded, or whose history is gone" },
            { "set", 0, "NAME=VALUE", "Give each run this param (may be repeated)" },
            { "dry-run", 0, NULL, "List the slots, and run nothing" },
            { "wait", 0, NULL, "Wait for all runs and their followers, and fail if any does" },
            FLAG_JSON,
            FLAG_STATE,
            { 0 },
        },
    .run = run,
};
