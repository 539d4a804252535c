/* Reads from the command line which run is meant. */

#include "cli/foreground-run.h"

#include "cli/ask.h"
#include "control/typed-slots.h"
#include "daemon/limit-check.h"
#include "lib/base/error.h"
#include "lib/base/time.h"
#include "lib/plugin/report.h"
#include "model/chain.h"
#include "model/params.h"

static bool add_result(ValuesBuilder *values, const JobSpec *job, const char *typed, GError **error)
{
    const char *equals = strchr(typed, '=');
    g_autofree char *leader = equals ? g_strndup(typed, (size_t)(equals - typed)) : NULL;
    g_autofree const char **above = chain_list_jobs(job, CHAIN_ABOVE);
    char *dot = leader ? strrchr(leader, '.') : NULL;

    if (!dot)
        return rota_invalid(error, "--result takes JOB.NAME=VALUE, and \"%s\" is not that", typed);
    values_builder_set(values, VALUE_RESULT, leader, equals + 1);
    *dot = '\0';
    if (!g_strv_contains(above, leader))
        return rota_invalid(error, "--result: there is no job \"%s\" above \"%s\"", leader,
                            job->name);
    if (rota_result_check(dot + 1, equals + 1, error))
        return true;
    g_prefix_error(error, "--result %s.%s: ", leader, dot + 1);
    return false;
}

static bool check_whole(const JobSpec *job, const Values *values, GError **error)
{
    for (const char *const *name = job->inputs ? job->inputs->results : NULL; name && *name;
         name++) {
        if (!values_get(values, *name))
            return rota_invalid(error, "no job runs above it here; give it --result %s=VALUE",
                                value_name_after(*name, VALUE_RESULT));
    }
    return params_check_whole(job, values, error);
}

/* The caller owns a reference to the values, even after a failure. */
static bool read_values(const Invocation *invocation, const JobSpec *job, Values **values,
                        GError **error)
{
    const char *const *result = invocation_flags(invocation, "result");
    g_autoptr(Values) params = NULL;

    if (!invocation_params(invocation, &params, error) || !params_check_given(job, params, error))
        return false;

    g_autoptr(Values) all_params = params_add_defaults(job, params);
    ValuesBuilder *all = values_builder_new();
    values_builder_add(all, all_params);
    while (*result && add_result(all, job, *result, error))
        result++;
    *values = values_builder_end(all);
    return !*result && check_whole(job, *values, error);
}

static bool read_slot(const Invocation *invocation, const JobSpec *job, RotaRecord *asked,
                      GError **error)
{
    const char *typed = invocation_flag(invocation, "due");

    asked->due = rota_clock_wall_second();
    asked->slot_kind = typed ? SLOT_CHOSEN : SLOT_NONE;
    if (!typed || slot_parse(typed, job, NULL, &asked->due, error))
        return true;
    g_prefix_error(error, "--due: ");
    return false;
}

bool foreground_run_read(ForegroundRun *run, const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;

    run->config = load_or_complain(invocation, NULL, CATALOG_IN_PLACE, LOAD_PLAIN);
    if (!run->config)
        return false;
    run->job = config_find_job(run->config, invocation->arguments[0], &error);
    if (!run->job || !read_values(invocation, run->job, &run->asked.values, &error) ||
        !read_slot(invocation, run->job, &run->asked, &error)) {
        complain(STATUS_USAGE, "%s", error->message);
        return false;
    }
    if (!limit_check(run->config, run->job, 1, &error)) {
        complain_of_file(error);
        return false;
    }
    if (daemon_runs_job(invocation))
        complain(STATUS_OK,
                 "warning: a daemon is running \"%s\" just now, and this run goes beside it; "
                 "`rota trigger` obeys the job's `overlap`",
                 run->job->name);
    run->date = record_date(&run->asked, run->job);
    return true;
}

void foreground_run_clear(ForegroundRun *run)
{
    values_unref(run->asked.values);
    g_clear_pointer(&run->config, config_unref);
}

RunParams foreground_run_params(const ForegroundRun *run, const char *tag, unsigned attempt)
{
    const char *cause = attempt == 1 ? "once" : rota_cause_name(ROTA_CAUSE_RESUME);

    return (RunParams){ .job = run->job,
                        .facts = { .job = run->job->name,
                                   .run = attempt,
                                   .attempt = attempt,
                                   .cause = cause,
                                   .date = run->date.text,
                                   .due = run->asked.due,
                                   .dir = run->job->dir,
                                   .tag = tag },
                        .values = run->asked.values,
                        .split_output = true };
}
