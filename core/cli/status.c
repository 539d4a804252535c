/* rota status: what a live daemon's jobs are doing. */

#include <stdio.h>

#include "cli/ask.h"
#include "lib/base/quantity.h"
#include "lib/base/table.h"
#include "lib/base/text.h"

typedef struct {
    RotaInstant now; /* by the daemon's clock */
    json_t *daemon;
    Table *table;
    size_t rows;
    bool has_checkpoint; /* of the one job */
} StatusReport;

/* The time from one instant to a later one, in whole seconds: "42s", "3h2m". */
static char *phrase_span(RotaInstant from, RotaInstant to)
{
    RotaDuration span = MAX(to - from, 0) / ROTA_SECOND * ROTA_SECOND;

    if (span < ROTA_MINUTE)
        return g_strdup_printf("%ds", (int)(span / ROTA_SECOND));
    return g_strdup(rota_duration_format_rough(span).text);
}

static void append_progress(GString *words, json_t *progress)
{
    int64_t done = json_number_of(progress, "done");
    int64_t total = json_number_of(progress, "total");

    if (total > 0)
        g_string_append_printf(words, ", %d%%", progress_percent(done, total));
    else
        g_string_append_printf(words, ", %s", progress_format(done, 0).text);
}

static void append_live_run(GString *words, json_t *run, RotaInstant now)
{
    const char *phase = json_text_of(run, "phase");
    RotaInstant started = instant_of(run, "started");
    RotaInstant not_before = instant_of(run, "not_before");
    g_autofree char *span = NULL;

    if (started != ROTA_NEVER)
        span = phrase_span(started, now);
    else if (not_before != ROTA_NEVER)
        span = phrase_span(now, not_before);

    if (not_before != ROTA_NEVER)
        g_string_append_printf(words, "attempt %d in %s", (int)json_number_of(run, "attempt"),
                               span);
    else if (span)
        g_string_append_printf(words, "%s %s", phase, span);
    else if (g_str_equal(phase, "held"))
        g_string_append_printf(words, "run %" G_GINT64_FORMAT " held back",
                               json_number_of(run, "id"));
    else
        g_string_append(words, g_str_equal(phase, "waiting") ? "waiting for room" : phase);
    if (json_text_of(run, "by"))
        g_string_append_printf(words, " (by %s)", json_text_of(run, "by"));
    if (span && json_text_of(run, "node"))
        g_string_append_printf(words, " on %s", json_text_of(run, "node"));
    if (json_object_of(run, "progress"))
        append_progress(words, json_object_of(run, "progress"));
}

/* " for" and the slot of a wait or a run, or nothing if it has none. */
static void append_slot(GString *words, json_t *object)
{
    if (json_text_of(object, "due"))
        g_string_append_printf(words, " for %s", local_time(instant_of(object, "due")).text);
}

static char *phrase_blocker(json_t *wait)
{
    bool has_failed = g_str_equal(json_text_of(wait, "state"), "failed");
    GString *words = g_string_new(has_failed ? "blocked by " : "lacks ");

    append_slot(g_string_append(words, json_text_of(wait, "leader")), wait);
    return g_string_free(words, FALSE);
}

static GString *append_pause(GString *words, json_t *job, RotaInstant now)
{
    g_autofree char *left = phrase_span(now, instant_of(job, "paused_until"));

    g_string_append(words, "paused");
    if (json_text_of(job, "paused_by"))
        g_string_append_printf(words, " by %s", json_text_of(job, "paused_by"));
    if (json_text_of(job, "paused_until"))
        g_string_append_printf(words, " for another %s", left);
    if (json_text_of(job, "pause_reason"))
        g_string_append_printf(words, ": %s", json_text_of(job, "pause_reason"));
    return words;
}

/* Its oldest run speaks for a job that has any. */
static char *phrase_activity(json_t *job, RotaInstant now)
{
    json_t *runs = json_object_get(job, "runs");
    const char *state = json_text_of(job, "state");
    const char *watcher = json_text_of(job, "watcher");
    size_t count = json_array_size(runs);

    if (json_truth_of(job, "locked"))
        return g_strdup("held up: locked in the database");
    if (g_str_equal(state, "idle") && json_object_of(job, "blocked_by"))
        return phrase_blocker(json_object_of(job, "blocked_by"));
    if (g_str_equal(state, "idle") && watcher && !g_str_equal(watcher, "off"))
        return g_strdup(g_str_equal(watcher, "failing") ? "its watcher is failing" : "watching");
    if (count == 0 && !g_str_equal(state, "paused"))
        return g_strdup(state);

    GString *words = g_string_new(NULL);
    if (count == 0)
        return g_string_free(append_pause(words, job, now), FALSE);
    append_live_run(words, json_array_get(runs, 0), now);
    if (count > 1)
        g_string_append_printf(words, ", %zu more", count - 1);
    if (g_str_equal(state, "removed"))
        g_string_append(words, " (removed)");
    else if (json_truth_of(job, "paused"))
        g_string_append_c(append_pause(g_string_append(words, " ("), job, now), ')');
    else if (g_str_equal(state, "disabled"))
        g_string_append(words, " (disabled)");
    return g_string_free(words, FALSE);
}

static char *phrase_state(json_t *job, RotaInstant now)
{
    g_autofree char *activity = phrase_activity(job, now);

    return g_strconcat(json_truth_of(job, "late") ? "late; " : "", activity, NULL);
}

static char *phrase_next(json_t *job, RotaInstant now)
{
    RotaInstant next = instant_of(job, "next");

    if (next == ROTA_NEVER)
        return g_strdup("-");

    g_autofree char *span = phrase_span(now, next);
    return g_strdup_printf("%s (in %s)", local_time(next).text, span);
}

static bool is_clustered(const StatusReport *report)
{
    return json_truth_of(report->daemon, "clustered");
}

static char *phrase_last(json_t *job, const StatusReport *report)
{
    json_t *run = json_object_of(job, "last");

    if (!run)
        return g_strdup("-");

    g_autofree char *span = phrase_span(instant_of(run, "finished"), report->now);
    const char *message = json_text_of(run, "message");
    const char *node = is_clustered(report) ? json_text_of(run, "node") : NULL;
    return g_strdup_printf("%s %s ago%s%s%s%s", json_text_of(run, "status"), span,
                           node ? " on " : "", node ? node : "", message ? ": " : "",
                           message ? message : "");
}

static void add_row(json_t *job, gpointer data)
{
    StatusReport *report = data;
    g_autofree char *state = phrase_state(job, report->now);
    g_autofree char *next = phrase_next(job, report->now);
    g_autofree char *last = phrase_last(job, report);

    table_add_row(report->table, json_text_of(job, "job"), state, next, last, NULL);
    report->rows++;
}

/* One job */

static void print_field(const char *indent, const char *name, const char *value)
{
    enum { VALUE_COLUMN = 14 };
    g_autofree char *label = g_strconcat(indent, name, ":", NULL);
    g_autofree char *line = g_strdup_printf("%-*s %s", VALUE_COLUMN - 1, label, value ? value : "");
    g_autofree char *printable = rota_text_printable(g_strchomp(line));

    if (value)
        puts(printable);
}

/* Any JSON value on one line, without its brackets and quotes. */
static void append_value(GString *words, json_t *value)
{
    g_autofree char *text = json_scalar_text(value);
    const char *separator = "";

    if (text)
        g_string_append(words, text);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        g_string_append_printf(words, "%s%s: ", separator, json_object_iter_key(at));
        append_value(words, json_object_iter_value(at));
        separator = ", ";
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        append_value(g_string_append(words, i ? ", " : ""), json_array_get(value, i));
}

/* One that is empty is left out. */
static void print_value(const char *indent, const char *name, json_t *value)
{
    g_autoptr(GString) words = g_string_new(NULL);

    append_value(words, value);
    print_field(indent, name, words->len ? words->str : NULL);
}

static void print_section(json_t *job, const char *name)
{
    json_t *section = json_object_of(job, name);

    print_field("", name, json_object_size(section) ? "" : NULL);
    for (void *at = json_object_iter(section); at; at = json_object_iter_next(section, at))
        print_value("  ", json_object_iter_key(at), json_object_iter_value(at));
}

enum { MOST_LISTED = 10 };

static void print_rest(const char *name, size_t count)
{
    g_autofree char *rest = g_strdup_printf("%zu more; --json has all", count - MOST_LISTED);

    print_field("", name, count > MOST_LISTED ? rest : NULL);
}

/* With their ids, which `rota cancel --run` takes. */
static void print_live_runs(json_t *runs, RotaInstant now)
{
    for (size_t i = 0; i < MIN(json_array_size(runs), MOST_LISTED); i++) {
        json_t *run = json_array_get(runs, i);
        g_autoptr(GString) words = g_string_new(number_cell(json_number_of(run, "id")).text);

        if (json_truth_of(run, "has_slot"))
            append_slot(words, run);
        append_live_run(g_string_append(words, ", "), run, now);
        print_field("", "run", words->str);
    }
    print_rest("run", json_array_size(runs));
}

static void print_older_rounds(json_t *job)
{
    int64_t count = json_number_of(job, "open_rounds");
    g_autofree char *words =
        g_strdup_printf("%d, from %s; `rota backfill` of a leader repairs many at once", (int)count,
                        local_time(instant_of(job, "oldest_round")).text);

    print_field("", "open rounds", count > 3 ? words : NULL);
}

static void print_waits(json_t *job)
{
    json_t *waits = json_object_get(job, "waiting_for");

    for (size_t i = 0; i < MIN(json_array_size(waits), MOST_LISTED); i++) {
        json_t *wait = json_array_get(waits, i);
        g_autoptr(GString) words = g_string_new(json_text_of(wait, "leader"));

        append_slot(words, wait);
        g_string_append_printf(words, ": %s", json_text_of(wait, "reason"));
        print_field("", "waiting for", words->str);
        print_field("  ", "to go on", json_text_of(wait, "repair"));
    }
    print_rest("waiting for", json_array_size(waits));
    print_older_rounds(job);
}

static void print_backfill(json_t *backfill)
{
    if (!backfill)
        return;

    g_autofree char *progress = phrase_backfill(backfill);
    g_autofree char *words = g_strdup_printf("%s (asked for at %s)", progress,
                                             local_time(instant_of(backfill, "asked")).text);
    print_field("", "backfill", words);
}

static void print_usage(json_t *run)
{
    g_autofree char *cpu = phrase_cpu(run);
    g_autofree char *memory = phrase_peak_memory(run);

    print_field("  ", "cpu", cpu);
    print_field("  ", "memory", memory);
}

static void print_details(json_t *job, gpointer data)
{
    static const char *const fields[][2] = {
        { "schedule", "when" },          { "followers", "leads to" },
        { "handles", "handles" },        { "on_failure", "on failure" },
        { "on_success", "on success" },  { "on_output", "on output" },
        { "on_late", "on late" },        { "plugin", "plugin" },
        { "isolation", "process mode" },
    };
    StatusReport *report = data;
    g_autofree char *state = phrase_state(job, report->now);
    g_autofree char *next = phrase_next(job, report->now);
    g_autofree char *last = phrase_last(job, report);

    print_field("", "job", json_text_of(job, "job"));
    print_field("", "description", json_text_of(job, "description"));
    print_field("", "state", state);
    print_field("", "watcher", json_text_of(job, "watcher"));
    print_field("  ", "error", json_text_of(job, "watcher_error"));
    print_live_runs(json_object_get(job, "runs"), report->now);
    print_waits(job);
    print_backfill(json_object_of(job, "backfill"));
    print_field("", "next run", next);
    print_field("", "last run", last);
    print_field("  ", "asked by", json_text_of(json_object_of(job, "last"), "by"));
    print_usage(json_object_of(job, "last"));
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        print_value("", fields[i][1], json_object_get(job, fields[i][0]));
    print_section(job, "options");
    print_section(job, "settings");
    report->has_checkpoint = json_object_of(job, "checkpoint") != NULL;
}

static void print_checkpoint(json_t *answer, gpointer data G_GNUC_UNUSED)
{
    g_autofree char *checkpoint = phrase_checkpoint(answer);

    print_field("", "checkpoint", checkpoint);
}

static ExitStatus show_job(const Invocation *invocation, StatusReport *report)
{
    ExitStatus status = ask(invocation, &(Question){ "job", job_arguments(invocation),
                                                     .show = print_details, .data = report });

    if (!report->has_checkpoint)
        return status;
    return ask(invocation,
               &(Question){ "checkpoint", job_arguments(invocation), .show = print_checkpoint });
}

/* The daemon */

static void keep_daemon(json_t *daemon, gpointer data)
{
    StatusReport *report = data;

    g_clear_pointer(&report->daemon, json_decref);
    report->daemon = json_incref(daemon);
    report->now = instant_of(daemon, "now");
}

static ExitStatus ask_daemon(const Invocation *invocation, StatusReport *report)
{
    return ask(invocation,
               &(Question){ "daemon", .form = FORM_NONE, .show = keep_daemon, .data = report });
}

/* These come last, where a long table does not push them off the screen. */
static void print_notices(json_t *daemon)
{
    const char *history_error = json_text_of(daemon, "history_error");
    const char *reload_error = json_text_of(daemon, "reload_error");

    if (json_truth_of(daemon, "stopping"))
        complain(STATUS_OK, "the daemon is stopping, and starts nothing new but handlers");
    if (history_error && json_truth_of(daemon, "clustered"))
        complain(STATUS_OK, "%s; this is what the node last saw", history_error);
    else if (history_error)
        complain(STATUS_OK, "history is not being kept: %s", history_error);
    if (json_truth_of(daemon, "file_changed"))
        complain(STATUS_OK,
                 "%s, an include or a plugin has changed since it was loaded; `rota reload` puts "
                 "it in force",
                 json_text_of(daemon, "file"));
    if (reload_error)
        complain(STATUS_OK, "the last reload was refused, and the earlier file stays in force:\n%s",
                 reload_error);
}

static ExitStatus show_jobs(const Invocation *invocation, StatusReport *report)
{
    if (invocation->count > 0)
        return show_job(invocation, report);

    ExitStatus status = ask(invocation, &(Question){ "status", .show = add_row, .data = report });
    if (report->rows > 0)
        table_print(report->table);
    else if (status == STATUS_OK && !invocation_flag(invocation, "json"))
        complain(STATUS_OK, "%s has no jobs", json_text_of(report->daemon, "file"));
    return status;
}

static ExitStatus run(const Invocation *invocation)
{
    g_autoptr(Table) table = table_new("JOB", "STATE", "NEXT RUN", "LAST RUN", NULL);
    StatusReport report = { .table = table };
    ExitStatus status = ask_daemon(invocation, &report);

    if (!report.daemon)
        return status;
    status = show_jobs(invocation, &report);

    /* It may have found out only now that its database does not answer. */
    if (is_clustered(&report))
        ask_daemon(invocation, &report);
    print_notices(report.daemon);
    json_decref(report.daemon);
    return status;
}

const Command command_status = {
    .name = "status",
    .arguments = "[JOB]",
    .most = 1,
    .summary = "Show what a daemon's jobs are doing, or one job in detail",
    .flags = (const Flag[]){ FLAG_JSON, FLAG_STATE, { 0 } },
    .run = run,
};
