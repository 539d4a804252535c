/* rota check: tells every error of a file, or else what its jobs will do. */

#include <stdio.h>

#include "base/time.h"
#include "cli/load.h"
#include "cli/print.h"
#include "config/spec.h"

enum { MOST_WARNINGS_SHOWN = 100 };

/* The job's next slot, if a daemon were started now. */
static RotaInstant next_slot(const JobSpec *job, RotaInstant now)
{
    return job_spec_next_slot(job, now, now - 1);
}

static RotaInstantText format_local(const JobSpec *job, RotaInstant slot)
{
    return rota_instant_format_at(slot, rota_zone_offset(job_spec_zone_at(job, slot), slot));
}

static void add_row(Table *table, const JobSpec *job, RotaInstant now)
{
    g_autofree char *words = job_spec_describe(job);
    RotaInstant slot = next_slot(job, now);

    if (slot == ROTA_NEVER || slot == now)
        table_add_row(table, job->name,
                      !job->when.enabled ? "disabled"
                      : slot == now      ? "at the start"
                                         : "-",
                      words, NULL);
    else
        table_add_row(table, job->name, format_local(job, slot).text, words, NULL);
}

static void print_for_people(const Config *config, RotaInstant now)
{
    g_autoptr(Table) table = table_new("JOB", "NEXT RUN", "WHEN", NULL);

    for (size_t i = 0; i < config->job_count; i++)
        add_row(table, &config->jobs[i], now);
    if (config->job_count)
        table_print(table);
    else
        complain(STATUS_OK, "%s has no jobs", config->path);

    fflush(stdout);
    for (size_t i = 0; i < MIN(config->warning_count, MOST_WARNINGS_SHOWN); i++)
        fprintf(stderr, "%s\n", config->warnings[i].text);
    if (config->warning_count > MOST_WARNINGS_SHOWN)
        complain(STATUS_OK, "%zu more warnings; --json lists them all",
                 config->warning_count - MOST_WARNINGS_SHOWN);
}

/* Takes `warnings`. The caller owns the result. */
static JsonNode *job_to_json(const JobSpec *job, RotaInstant now, JsonArray *warnings)
{
    g_autoptr(JsonObject) object = json_object_new();
    g_autofree char *words = job_spec_describe(job);
    RotaInstant slot = next_slot(job, now);
    RotaInstantText next = rota_instant_format(slot);

    json_object_set_string_member(object, "job", job->name);
    json_object_set_string_member(object, "description", job->description);
    json_object_set_string_member(object, "plugin", job->plugin->name);
    json_object_set_boolean_member(object, "enabled", job->when.enabled);
    json_object_set_string_member(object, "schedule", words);
    json_object_set_string_member(object, "next", slot == ROTA_NEVER ? NULL : next.text);
    json_object_set_array_member(object, "warnings", warnings);
    return json_node_init_object(json_node_alloc(), object);
}

/* A job at a time, since a tree of them all would take many times the memory of the Config. */
static void print_for_scripts(const Config *config, RotaInstant now)
{
    size_t next_warning = 0;

    putchar('[');
    for (const JobSpec *job = config->jobs; job < config->jobs + config->job_count; job++) {
        JsonArray *warnings = json_array_new();

        while (next_warning < config->warning_count && config->warnings[next_warning].job == job)
            json_array_add_string_element(warnings, config->warnings[next_warning++].text);

        g_autoptr(JsonNode) node = job_to_json(job, now, warnings);
        g_autofree char *text = json_to_string(node, FALSE);
        printf("%s\n  %s", job->index ? "," : "", text);
    }
    puts(config->job_count ? "\n]" : "]");
}

static ExitStatus run_check(const Invocation *invocation)
{
    g_autoptr(Config) config =
        load_or_complain(invocation, invocation->arguments[0], CATALOG_COPIES, LOAD_WITH_WARNINGS);
    RotaInstant now = rota_clock_wall() / ROTA_SECOND * ROTA_SECOND;

    if (!config)
        return STATUS_USAGE;
    if (invocation_flag(invocation, "json"))
        print_for_scripts(config, now);
    else
        print_for_people(config, now);
    return STATUS_OK;
}

static const Flag flags[] = { FLAG_JSON, { 0 } };

const Command command_check = {
    .name = "check",
    .arguments = "[FILE]",
    .most = 1,
    .summary = "Find a file's errors, or say when each job runs",
    .flags = flags,
    .run = run_check,
};
