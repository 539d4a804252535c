/* rota agenda: lists the coming runs of all of a file's jobs, in order. */

#include <stdio.h>

#include "cli/command.h"
#include "config/spec.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/calendar/instant.h"
#include "rules/slots.h"

/* A job with more runs in the span than the first is listed only as often as the second. So a day
 * of a job that runs each second is whole. */
enum { MOST_RUNS = 100000, SAMPLE_RUNS = 10 };

/* A job's coming runs. */
typedef struct {
    Forecast forecast;
    uint64_t runs_left; /* that may be listed */
} Coming;

typedef struct {
    RotaInstant from, until; /* slots after the first, up to and with the second */
    bool as_json, lists_all;
    JsonList list;
    ExitStatus status;
} Agenda;

/* By the next run, and then in the order of the file. */
static int compare_coming(gconstpointer first, gconstpointer second)
{
    const Forecast *a = &((const Coming *)first)->forecast,
                   *b = &((const Coming *)second)->forecast;

    if (a->next != b->next)
        return a->next < b->next ? -1 : 1;
    return (a->spec->index > b->spec->index) - (a->spec->index < b->spec->index);
}

static void print_run(Agenda *agenda, const JobSpec *job, RotaInstant slot)
{
    int offset = rota_zone_offset(job_spec_zone_at(job, slot), slot);
    RotaInstantText local = rota_instant_format_at(slot, offset);

    if (agenda->as_json) {
        Json *json = json_begin();

        json_put_text(json, "job", job->name);
        json_put_instant(json, "due", slot);
        json_put_text(json, "local", local.text);
        list_add(&agenda->list, json);
    } else if (job->when.jitter) {
        printf("%s  %s (up to %s late)\n", local.text, job->name,
               rota_duration_format(job->when.jitter).text);
    } else {
        printf("%s  %s\n", local.text, job->name);
    }
}

static bool is_within(const Agenda *agenda, RotaInstant slot)
{
    return slot <= agenda->until && slot != ROTA_NEVER;
}

static bool has_too_many_runs(const Agenda *agenda, Forecast runs)
{
    RotaDuration every = runs.state.every;

    /* An interval needs no counting. */
    if (is_within(agenda, runs.next) && every && runs.spec->when.delay < 0 &&
        !runs.spec->when.filter && (agenda->until - agenda->from) / every > MOST_RUNS)
        return true;
    for (unsigned count = 0; count < MOST_RUNS && is_within(agenda, runs.next); count++)
        forecast_advance(&runs);
    return is_within(agenda, runs.next);
}

static Coming first_run(const Agenda *agenda, const JobSpec *job)
{
    Forecast forecast = forecast_begin(job, agenda->from);
    bool is_sampled = !agenda->lists_all && has_too_many_runs(agenda, forecast);

    return (Coming){ forecast, is_sampled ? SAMPLE_RUNS : UINT64_MAX };
}

/* It comes after the list, where it is seen. */
static void tell_of_samples(const Coming *jobs, size_t count)
{
    fflush(stdout);
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].runs_left == 0)
            complain(STATUS_OK,
                     "job \"%s\" has more than %d,000 runs, so only its first %d are listed; "
                     "shorten --for, or add --all",
                     jobs[i].forecast.spec->name, MOST_RUNS / 1000, SAMPLE_RUNS);
    }
}

static ExitStatus tell_of_failures(const Coming *jobs, size_t count)
{
    ExitStatus status = STATUS_OK;

    for (size_t i = 0; i < count; i++) {
        const Forecast *end = &jobs[i].forecast;
        g_autoptr(GError) error = NULL;

        if (end->spec->when.enabled && !slots_are_known(&end->spec->when, &end->state, &error))
            status = complain(STATUS_FAILED, "job \"%s\": %s", end->spec->name, error->message);
    }
    return status;
}

/* Prints as it goes, so that a long span takes no more memory than a short one. False if there
 * is no run. */
static bool print_runs(Agenda *agenda, const Config *config)
{
    size_t count = config->job_count;
    Coming *jobs = g_new(Coming, count);
    g_autoptr(GTree) queue = g_tree_new(compare_coming); /* those with a run still to be listed */

    for (size_t i = 0; i < count; i++) {
        jobs[i] = first_run(agenda, &config->jobs[i]);
        if (is_within(agenda, jobs[i].forecast.next))
            g_tree_insert(queue, &jobs[i], NULL);
    }

    bool has_runs = g_tree_nnodes(queue) > 0;
    while (g_tree_nnodes(queue) > 0 && !ferror(stdout)) {
        Coming *first = g_tree_node_key(g_tree_node_first(queue));

        g_tree_remove(queue, first);
        print_run(agenda, first->forecast.spec, first->forecast.next);
        forecast_advance(&first->forecast);
        if (--first->runs_left > 0 && is_within(agenda, first->forecast.next))
            g_tree_insert(queue, first, NULL);
    }
    if (agenda->as_json)
        list_end(&agenda->list);
    tell_of_samples(jobs, count);
    agenda->status = tell_of_failures(jobs, count);
    g_free(jobs);
    return has_runs;
}

static bool read_start(const char *text, const Config *config, RotaInstant *start, GError **error)
{
    g_autoptr(RotaZone) machine = NULL;

    if (!config->zone && !(machine = rota_zone_get(NULL, error)))
        return false;
    return rota_instant_parse(text, machine ? machine : config->zone, start, error);
}

static ExitStatus run_agenda(const Invocation *invocation)
{
    g_autoptr(Config) config =
        load_or_complain(invocation, invocation->arguments[0], CATALOG_COPIES, LOAD_PLAIN);
    Agenda agenda = { .from = rota_clock_wall_second(),
                      .as_json = invocation_flag(invocation, "json"),
                      .lists_all = invocation_flag(invocation, "all") };
    const char *from = invocation_flag(invocation, "from");
    RotaDuration length = ROTA_DAY;
    g_autoptr(GError) error = NULL;

    if (!config)
        return STATUS_USAGE;
    if (from && !read_start(from, config, &agenda.from, &error))
        return complain(STATUS_USAGE, "--from: %s", error->message);
    if (!invocation_duration(invocation, "for", &length, &error))
        return complain(STATUS_USAGE, "%s", error->message);
    agenda.until = rota_time_add(agenda.from, length);

    if (!print_runs(&agenda, config) && !agenda.as_json && agenda.status == STATUS_OK)
        complain(STATUS_OK, "nothing is due within %s; --for looks further",
                 rota_duration_format(agenda.until - agenda.from).text);
    return agenda.status;
}

static const Flag flags[] = {
    { "from", 0, "INSTANT", "Start after this instant (default: now)" },
    { "for", 0, "DURATION", "How far to look (default: 24h)" },
    { "all", 0, NULL, "List every run, even of a job with more than 100,000" },
    FLAG_JSON,
    { 0 },
};

const Command command_agenda = {
    .name = "agenda",
    .arguments = "[FILE]",
    .most = 1,
    .summary = "List a file's coming runs, in order",
    .flags = flags,
    .run = run_agenda,
};
