/* rota trigger, cancel, checkpoint and reload: those that act on a live daemon. */

#include <inttypes.h>
#include <stdio.h>

#include "cli/ask.h"
#include "lib/base/text.h"

static const Flag plain_flags[] = { FLAG_JSON, FLAG_STATE, { 0 } };

/* Calls the operation of the command's name, with the job and the switches that precede --json. */
static ExitStatus act(const Invocation *invocation)
{
    const Command *command = invocation->command;
    Question question = *command->question;

    question.operation = command->name;
    question.arguments = invocation->count ? job_arguments(invocation) : json_begin();
    for (const Flag *flag = command->flags; !g_str_equal(flag->name, "json"); flag++)
        json_put_truth(question.arguments, flag->name, invocation_flag(invocation, flag->name));
    return ask(invocation, &question);
}

static void show_request(json_t *answer, const Invocation *invocation)
{
    static const char *const phrases[][2] = {
        { "started", "started" },
        { "queued", "is queued behind the one that is going" },
        { "replacing", "replaces the one that is going" },
        { "repeated", "was asked for with this key already" },
    };
    bool repairs = json_truth_of(answer, "repairs");
    bool has_slot = repairs || invocation_flag(invocation, "due");
    const char *obstacle = json_text_of(answer, "waits_for");
    g_autofree char *wait = obstacle ? g_strconcat("waits for ", obstacle, NULL) : NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
        if (g_str_equal(json_text_of(answer, "outcome"), phrases[i][0]))
            report(json_text_of(answer, "job"), "run %" PRId64 " %s%s%s%s",
                   json_number_of(answer, "id"), wait ? wait : phrases[i][1],
                   has_slot ? ", for " : "",
                   has_slot ? local_time(instant_of(answer, "due")).text : "",
                   repairs ? ", which had failed" : "");
    }
}

static void show_trigger(json_t *answer, gpointer invocation)
{
    const char *job = json_text_of(answer, "job");
    const char *outcome = json_text_of(answer, "outcome");
    const char *message = json_text_of(answer, "message");
    const char *repair = json_text_of(answer, "repair");

    if (g_str_equal(outcome, "blocked") || g_str_equal(outcome, "unaffected")) {
        report(job, "not run: %s%s%s", message, repair ? "; to go on: " : "", repair ? repair : "");
    } else if (g_str_equal(outcome, "waiting")) {
        report(job, "waiting: %s", message);
    } else if (json_text_of(answer, "cause")) {
        g_autofree char *words = phrase_outcome(answer);
        report(job, "%s%s", words,
               g_str_equal(outcome, "repeated") ? " (asked for with this key already)" : "");
    } else {
        show_request(answer, invocation);
    }
    if (json_text_of(answer, "remark"))
        report(job, "%s", json_text_of(answer, "remark"));
}

static ExitStatus judge_trigger(json_t *answer, gpointer data G_GNUC_UNUSED)
{
    const char *status = json_text_of(answer, "status");

    if (g_str_equal(json_text_of(answer, "outcome"), "skipped"))
        return complain(STATUS_FAILED,
                        "skipped: an earlier run of \"%s\" has not ended, and its `overlap` allows "
                        "no more; wait for it, or use `rota cancel`",
                        json_text_of(answer, "job"));
    bool found_no_work = g_strcmp0(status, "skipped") == 0 && json_text_of(answer, "started");
    return !status || g_str_equal(status, "ok") || found_no_work ? STATUS_OK : STATUS_FAILED;
}

static ExitStatus run_trigger(const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Values) params = NULL;
    const char *key = invocation_flag(invocation, "key");

    if (!invocation_params(invocation, &params, &error))
        return complain(STATUS_USAGE, "%s", error->message);
    if (key && !g_utf8_validate(key, -1, NULL))
        return complain(STATUS_USAGE, "--key takes text in UTF-8");

    Json *arguments = job_arguments(invocation);
    put_params(arguments, params);
    json_put_text(arguments, "due", invocation_flag(invocation, "due"));
    json_put_text(arguments, "key", key);
    json_put_truth(arguments, "wait", invocation_flag(invocation, "wait"));
    json_put_truth(arguments, "wait_all", invocation_flag(invocation, "wait-all"));
    json_put_truth(arguments, "resumable", true);
    return ask(invocation, &(Question){ "trigger", arguments, .show = show_trigger,
                                        .judge = judge_trigger, .data = (gpointer)invocation });
}

const Command command_trigger = {
    .name = "trigger",
    .arguments = "JOB",
    .fewest = 1,
    .most = 1,
    .summary = "Have the daemon run a job now",
    .flags =
        (const Flag[]){
            { "set", 0, "NAME=VALUE", "Give a param this value; may be repeated" },
            { "due", 0, "SLOT", "Run it for this slot, or for its one slot on this date" },
            { "key", 0, "TEXT",
              "If this request has come before with this key, answer with its run" },
            { "wait", 0, NULL, "Wait for the run and its retries, and fail unless it succeeds" },
            { "wait-all", 0, NULL, "Wait for its followers too, and fail unless all succeed" },
            FLAG_JSON,
            FLAG_STATE,
            { 0 },
        },
    .run = run_trigger,
};

static void show_cancel(json_t *answer, gpointer data G_GNUC_UNUSED)
{
    int64_t count = json_number_of(answer, "cancelled");
    int64_t unreachable = json_number_of(answer, "unreachable");

    if (json_truth_of(answer, "ended_backfill"))
        report(json_text_of(answer, "job"), "ended its backfill");
    else if (count == 0)
        report(json_text_of(answer, "job"), "nothing is running or waiting");
    if (count > 0)
        report(json_text_of(answer, "job"), "cancelled %" PRId64 " run%s", count,
               count == 1 ? "" : "s");
    if (unreachable > 0)
        report(json_text_of(answer, "job"),
               "%" PRId64 " may still be going, on a node that is cut off and has not been told",
               unreachable);
}

static ExitStatus run_cancel(const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    int64_t run = 0;

    if (!invocation_count(invocation, "run", &run, &error))
        return complain(STATUS_USAGE, "%s", error->message);

    Json *arguments = job_arguments(invocation);
    if (run)
        json_put_number(arguments, "run", run);
    return ask(invocation, &(Question){ "cancel", arguments, .show = show_cancel });
}

const Command command_cancel = {
    .name = "cancel",
    .arguments = "JOB",
    .fewest = 1,
    .most = 1,
    .summary = "Stop a job's runs, and drop those that wait",
    .flags = (const Flag[]){ { "run", 0, "ID", "That run alone" }, FLAG_JSON, FLAG_STATE, { 0 } },
    .run = run_cancel,
};

static void show_checkpoint(json_t *answer, gpointer data G_GNUC_UNUSED)
{
    const char *verb = json_object_of(answer, "checkpoint") ? "kept " : "cleared, leaving ";
    g_autofree char *checkpoint = phrase_checkpoint(answer);

    report(json_text_of(answer, "job"), "%s%s", json_truth_of(answer, "changed") ? verb : "",
           checkpoint);
}

const Command command_checkpoint = {
    .name = "checkpoint",
    .arguments = "JOB",
    .fewest = 1,
    .most = 1,
    .summary = "Show a job's checkpoint, or settle it after a change of options",
    .flags =
        (const Flag[]){
            { "keep", 0, NULL, "It still suits the job: go on from it" },
            { "clear", 0, NULL, "Discard it: the next run starts from the beginning" },
            FLAG_JSON,
            FLAG_STATE,
            { 0 },
        },
    .run = act,
    .question = &(const Question){ .show = show_checkpoint },
};

static void show_reload(json_t *answer, gpointer data G_GNUC_UNUSED)
{
    static const char *const kinds[] = { "added", "changed", "removed" };
    unsigned total = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        json_t *names = json_object_get(answer, kinds[i]);

        for (size_t j = 0; j < json_array_size(names); j++, total++)
            report(kinds[i], "%s", json_string_value(json_array_get(names, j)));
    }
    if (total == 0)
        report("reloaded", "no job changed");

    json_t *warnings = json_object_get(answer, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        complain(STATUS_OK, "%s", json_string_value(json_array_get(warnings, i)));
}

const Command command_reload = {
    .name = "reload",
    .summary = "Have the daemon read its file again",
    .flags = plain_flags,
    .run = act,
    .question = &(const Question){ .show = show_reload },
};
