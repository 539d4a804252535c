/* rota pause and resume, of one job or of many. */

#include <limits.h>

#include "cli/ask.h"

static void add_name(json_t *job, gpointer names)
{
    if (!g_str_equal(json_text_of(job, "state"), "removed"))
        g_ptr_array_add(names, g_strdup(json_text_of(job, "job")));
}

static void show_pause(json_t *answer, gpointer data G_GNUC_UNUSED)
{
    const char *job = json_text_of(answer, "job");
    bool changed = json_truth_of(answer, "changed");

    if (json_text_of(answer, "paused_until"))
        report(job, "%s until %s", changed ? "paused" : "was paused already,",
               local_time(instant_of(answer, "paused_until")).text);
    else if (json_truth_of(answer, "paused"))
        report(job, "%s", changed ? "paused" : "was paused already");
    else
        report(job, "not paused, since it is only a handler");
}

static void show_resumption(json_t *answer, gpointer data G_GNUC_UNUSED)
{
    report(json_text_of(answer, "job"), "%s",
           json_truth_of(answer, "changed") ? "resumed" : "was not paused");
}

static void list_answer(const char *text, gpointer list)
{
    list_add_text(list, text);
}

/* `list` is NULL without --json. */
static ExitStatus ask_of(const Invocation *invocation, const char *job, JsonList *list)
{
    const char *operation = invocation->command->name;
    bool is_pause = g_str_equal(operation, "pause");
    Json *arguments = json_begin();

    json_put_text(arguments, "job", job);
    if (is_pause) {
        json_put_text(arguments, "for", invocation_flag(invocation, "for"));
        json_put_text(arguments, "reason", invocation_flag(invocation, "reason"));
        json_put_truth(arguments, "all", invocation->count == 0);
    }
    return ask(invocation, &(Question){ operation, arguments, .form = FORM_NONE,
                                        .show = list       ? NULL
                                                : is_pause ? show_pause
                                                           : show_resumption,
                                        .copy = list ? list_answer : NULL, .data = list });
}

/* Of several names, each is looked up first, so that a misspelt one changes nothing. */
static ExitStatus list_jobs(const Invocation *invocation, GPtrArray *names)
{
    ExitStatus status = STATUS_OK;

    if (invocation->count == 0)
        return ask(invocation,
                   &(Question){ "status", .form = FORM_NONE, .show = add_name, .data = names });
    for (unsigned i = 0; i < invocation->count && status == STATUS_OK; i++) {
        g_ptr_array_add(names, g_strdup(invocation->arguments[i]));
        if (invocation->count == 1)
            break;

        Json *arguments = json_begin();
        json_put_text(arguments, "job", invocation->arguments[i]);
        status = ask(invocation, &(Question){ "job", arguments, .form = FORM_NONE });
    }
    return status;
}

static ExitStatus run(const Invocation *invocation)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    bool as_json = invocation_flag(invocation, "json");
    JsonList list = { 0 };

    if ((invocation->count == 0) != (invocation_flag(invocation, "all") != NULL))
        return complain(STATUS_USAGE, "%s takes either the names of jobs, or --all",
                        invocation->command->name);

    ExitStatus status = list_jobs(invocation, names);
    for (unsigned i = 0; i < names->len && status == STATUS_OK; i++)
        status = ask_of(invocation, names->pdata[i], as_json ? &list : NULL);
    if (as_json && (list.count > 0 || status == STATUS_OK))
        list_end(&list);
    return status;
}

const Command command_pause = {
    .name = "pause",
    .arguments = "JOB...",
    .most = UINT_MAX,
    .summary = "Keep jobs from starting by themselves, and hold back their retries",
    .flags = (const Flag[]){ { "all", 0, NULL, "Every job, in place of names" },
                             { "for", 0, "DURATION", "Resume after this long" },
                             { "reason", 0, "TEXT", "Why, for `rota status` to show" },
                             FLAG_JSON,
                             FLAG_STATE,
                             { 0 } },
    .run = run,
};

const Command command_resume = {
    .name = "resume",
    .arguments = "JOB...",
    .most = UINT_MAX,
    .summary = "Let paused jobs start again",
    .flags =
        (const Flag[]){
            { "all", 0, NULL, "Every job, in place of names" }, FLAG_JSON, FLAG_STATE, { 0 } },
    .run = run,
};
