/* rota agenda: lists the coming runs of all of a file's jobs, in order. */

#include <stdio.h>

#include "cli/load.h"
#include "cli/print.h"
#include "config/spec.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/calendar/instant.h"

/* A job with more runs in the span than the first is listed only as often as the second. So a day
 * of a job that runs each second is whole. */
enum { MOST_RUNS = 100000, SAMPLE_RUNS = 10 };

/* A job's next slot. */
typedef struct {
    RotaInstant slot;
    const JobSpec *job;
    uint64_t runs_left; /* that may be listed */
} Coming;

typedef struct {
    RotaInstant from, until; /* slots after the first, up to and with the second */
    bool as_json, lists_all;
    JsonList list;
} Agenda;

static bool comes_before(Coming a, Coming b)
{
    return a.slot < b.slot || (a.slot == b.slot && a.job->index < b.job->index);
}

/* The heap has one item for each job, and the soonest at its top. */
static void sift_down(Coming *heap, size_t count, size_t at)
{
    Coming sinking = heap[at];

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], sinking))
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

static void print_run(Agenda *agenda, Coming run)
{
    int offset = rota_zone_offset(job_spec_zone_at(run.job, run.slot), run.slot);
    RotaInstantText local = rota_instant_format_at(run.slot, offset);

    if (agenda->as_json) {
        Json *json = json_begin();

        json_put_text(json, "job", run.job->name);
        json_put_instant(json, "due", run.slot);
        json_put_text(json, "local", local.text);
        list_add(&agenda->list, json);
    } else if (run.job->when.jitter) {
        printf("%s  %s (up to %s late)\n", local.text, run.job->name,
               rota_duration_format(run.job->when.jitter).text);
    } else {
        printf("%s  %s\n", local.text, run.job->name);
    }
}

static bool is_within(const Agenda *agenda, RotaInstant slot)
{
    return slot <= agenda->until && slot != ROTA_NEVER;
}

static bool has_too_many_runs(const Agenda *agenda, const JobSpec *job, RotaInstant slot)
{
    /* An interval needs no counting. */
    if (is_within(agenda, slot) && job->when.every && job->when.delay < 0 &&
        (agenda->until - agenda->from) / job->when.every > MOST_RUNS)
        return true;
    for (unsigned count = 0; count < MOST_RUNS && is_within(agenda, slot); count++)
        slot = job_spec_next_slot(job, agenda->from, slot);
    return is_within(agenda, slot);
}

static Coming first_run(const Agenda *agenda, const JobSpec *job)
{
    RotaInstant slot = job_spec_next_slot(job, agenda->from, agenda->from - 1);
    bool is_sampled = !agenda->lists_all && has_too_many_runs(agenda, job, slot);

    return (Coming){ slot, job, is_sampled ? SAMPLE_RUNS : UINT64_MAX };
}

static void advance(const Agenda *agenda, Coming *run)
{
    run->slot =
        --run->runs_left ? job_spec_next_slot(run->job, agenda->from, run->slot) : ROTA_NEVER;
}

/* It comes after the list, where it is seen. */
static void tell_of_samples(const Coming *heap, size_t count)
{
    fflush(stdout);
    for (const Coming *run = heap; run < heap + count; run++) {
        if (run->runs_left == 0)
            complain(STATUS_OK,
                     "job \"%s\" has more than %d,000 runs, so only its first %d are listed; "
                     "shorten --for, or add --all",
                     run->job->name, MOST_RUNS / 1000, SAMPLE_RUNS);
    }
}

/* Prints as it goes, so that a long span takes no more memory than a short one. False if there
 * is no run. */
static bool print_runs(Agenda *agenda, const Config *config)
{
    size_t count = config->job_count;
    Coming *heap = g_new(Coming, count + 1);
    bool has_runs = false;

    heap[0].slot = ROTA_NEVER;
    for (size_t i = 0; i < count; i++)
        heap[i] = first_run(agenda, &config->jobs[i]);
    for (size_t i = count / 2; i > 0; i--)
        sift_down(heap, count, i - 1);

    while (is_within(agenda, heap->slot) && !ferror(stdout)) {
        print_run(agenda, *heap);
        has_runs = true;
        advance(agenda, heap);
        sift_down(heap, count, 0);
    }
    if (agenda->as_json)
        list_end(&agenda->list);
    tell_of_samples(heap, count);
    g_free(heap);
    return has_runs;
}

static bool read_span(const Invocation *invocation, const Config *config, Agenda *agenda,
                      GError **error)
{
    const char *from = invocation_flag(invocation, "from");
    g_autoptr(RotaZone) zone = NULL;
    RotaDuration length = ROTA_DAY;

    agenda->from = rota_clock_wall_second();
    if (from) {
        zone = config->zone ? rota_zone_ref(config->zone) : rota_zone_get(NULL, error);
        if (!zone || !rota_instant_parse(from, zone, &agenda->from, error)) {
            g_prefix_error(error, "--from: ");
            return false;
        }
    }
    if (!invocation_duration(invocation, "for", &length, error))
        return false;
    agenda->until = rota_time_add(agenda->from, length);
    return true;
}

static ExitStatus run_agenda(const Invocation *invocation)
{
    g_autoptr(Config) config =
        load_or_complain(invocation, invocation->arguments[0], CATALOG_COPIES, LOAD_PLAIN);
    Agenda agenda = { .as_json = invocation_flag(invocation, "json"),
                      .lists_all = invocation_flag(invocation, "all") };
    g_autoptr(GError) error = NULL;

    if (!config)
        return STATUS_USAGE;
    if (!read_span(invocation, config, &agenda, &error))
        return complain(STATUS_USAGE, "%s", error->message);

    if (!print_runs(&agenda, config) && !agenda.as_json)
        complain(STATUS_OK, "nothing is due within %s; --for looks further",
                 rota_duration_format(agenda.until - agenda.from).text);
    return STATUS_OK;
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
