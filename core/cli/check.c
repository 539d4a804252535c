/* rota check: tells every error of a file, or else what its jobs will do. */

#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "config/spec.h"
#include "control/control.h"
#include "lib/base/table.h"
#include "lib/base/time.h"
#include "rules/slots.h"

enum { MOST_WARNINGS_SHOWN = 100 };

static RotaInstantText format_next(const JobSpec *job, RotaInstant now)
{
    RotaInstant slot = forecast_begin(job, now).next;

    if (!job->when.enabled)
        return (RotaInstantText){ "disabled" };
    if (slot == ROTA_NEVER)
        return (RotaInstantText){ "-" };
    if (slot == now)
        return (RotaInstantText){ "at the start" };
    return rota_instant_format_at(slot, rota_zone_offset(job_spec_zone_at(job, slot), slot));
}

/* When it runs, and then its params. The caller frees it. */
static char *describe(const JobSpec *job)
{
    g_autofree char *when = job_spec_describe(job);
    GString *words = g_string_new(when);

    for (size_t i = 0; job->inputs && i < job->inputs->param_count; i++) {
        const ParamSpec *param = &job->inputs->params[i];
        g_autofree char *values = param_describe(param);

        g_string_append_printf(words, "%s%s: %s", i ? ", " : "; with ", param->name, values);
    }
    return g_string_free(words, FALSE);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The jobs below the token's own, other than those. The caller frees the result. */
static char *list_followers(const Config *config, const TokenSpec *token)
{
    g_autoptr(GHashTable) found = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned count;

    for (const char *const *job = token->jobs; *job; job++) {
        g_autofree const char **below =
            chain_list_jobs(config_find_job(config, *job, NULL), CHAIN_BELOW);

        for (const char **name = below; *name; name++) {
            if (!g_strv_contains(token->jobs, *name))
                g_hash_table_add(found, (gpointer)*name);
        }
    }

    g_autofree gpointer *names = g_hash_table_get_keys_as_array(found, &count);
    qsort(names, count, sizeof *names, compare_names);
    return g_strjoinv(", ", (char **)names);
}

static void print_tokens(const Config *config)
{
    const TokenList *tokens = &config->web.tokens;
    g_autoptr(Table) table = table_new("TOKEN", "ACCESS", "JOBS", "ALSO SETS OFF", NULL);

    for (const TokenSpec *token = tokens->items; token < tokens->items + tokens->count; token++) {
        g_autofree char *jobs = token->jobs ? g_strjoinv(", ", (char **)token->jobs) : NULL;
        g_autofree char *followers =
            jobs && token->access != TOKEN_READ ? list_followers(config, token) : NULL;

        table_add_row(table, token->name, token_access_names[token->access],
                      jobs ? jobs : "every job", followers && *followers ? followers : "-", NULL);
    }
    putchar('\n');
    table_print(table);
}

static void print_for_people(const Config *config, RotaInstant now)
{
    g_autoptr(Table) table = table_new("JOB", "NEXT RUN", "WHEN", NULL);

    for (size_t i = 0; i < config->job_count; i++) {
        const JobSpec *job = &config->jobs[i];
        g_autofree char *words = describe(job);

        table_add_row(table, job->name, format_next(job, now).text, words, NULL);
    }
    if (config->job_count)
        table_print(table);
    else
        complain(STATUS_OK, "%s has no jobs", config->path);
    if (config->web.tokens.count)
        print_tokens(config);

    fflush(stdout);
    for (size_t i = 0; i < MIN(config->warning_count, MOST_WARNINGS_SHOWN); i++)
        fprintf(stderr, "%s\n", config->warnings[i].text);
    if (config->warning_count > MOST_WARNINGS_SHOWN)
        complain(STATUS_OK, "%zu more warnings; --json lists them all",
                 config->warning_count - MOST_WARNINGS_SHOWN);
}

static void put_job(Json *json, const JobSpec *job, RotaInstant now)
{
    g_autofree char *words = job_spec_describe(job);

    json_put_text(json, "job", job->name);
    json_put_text(json, "description", job->description);
    json_put_text(json, "plugin", job->plugin->name);
    json_put_truth(json, "enabled", job->when.enabled);
    json_put_text(json, "schedule", words);
    json_put_instant(json, "next", forecast_begin(job, now).next);
    put_declared(json, "params", job->inputs);
}

static void print_for_scripts(const Config *config, RotaInstant now)
{
    JsonList list = { 0 };
    size_t next_warning = 0;

    for (const JobSpec *job = config->jobs; job < config->jobs + config->job_count; job++) {
        Json *json = json_begin();

        put_job(json, job, now);
        json_open_array(json, "warnings");
        while (next_warning < config->warning_count && config->warnings[next_warning].job == job)
            json_put_text(json, NULL, config->warnings[next_warning++].text);
        json_close_array(json);
        list_add(&list, json);
    }
    list_end(&list);
}

static ExitStatus run_check(const Invocation *invocation)
{
    g_autoptr(Config) config =
        load_or_complain(invocation, invocation->arguments[0], CATALOG_COPIES, LOAD_WITH_WARNINGS);
    RotaInstant now = rota_clock_wall_second();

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
