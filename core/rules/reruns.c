/* Works out the slot and the values of a run that somebody asks for: a trigger's or a backfill's.
 */

#include "lib/base/error.h"
#include "model/params.h"
#include "rules/rules.h"

void reruns_remember(Job *job, const RotaRecord *run)
{
    const RotaRecord *failed = job->chain ? job->chain->failed : NULL;
    bool has_succeeded = run->status == ROTA_STATUS_OK;

    if ((has_succeeded && !failed) || run->status == ROTA_STATUS_SKIPPED || job->state.retired ||
        (failed && failed->due > run->due) || run->due > job_now(job))
        return;

    bool is_in_round = values_get(run->values, VALUE_LEADERS) != NULL;
    if (!is_in_round && (run->slot_kind == SLOT_NONE || !job_spec_clock(job->spec)))
        return;
    rota_record_free(job_chain(job)->failed);
    job->chain->failed = has_succeeded ? NULL : rota_record_copy(run);
    effects_of(job)->save_chain(job);
}

/* The failed run whose slot or round is still the job's latest, or NULL. */
static const RotaRecord *find_failure(Job *job)
{
    const RotaRecord *failed = job->chain ? job->chain->failed : NULL;
    const JobSpec *clock = job_spec_clock(job->spec);

    if (!failed || !clock)
        return failed;

    SlotSeries slots = job_find_series(job, clock);
    return series_after(&slots, failed->due) > job_now(job) - job->jitter ? failed : NULL;
}

static bool is_for_one_attempt(const char *name)
{
    return g_str_equal(name, VALUE_FOLLOWS) || g_str_equal(name, VALUE_BY);
}

/* With `only_params`, the leaders' runs are at hand to give the rest anew. */
static void add_earlier(const JobSpec *job, const RotaRecord *earlier, bool only_params,
                        ValuesBuilder *values)
{
    for (const char *const *pair = values_pairs(earlier->values); *pair; pair += 2) {
        const char *param = value_name_after(pair[0], VALUE_PARAM);

        if (param ? params_find(job, param) != NULL : !only_params && !is_for_one_attempt(pair[0]))
            values_builder_set(values, "", pair[0], pair[1]);
    }
}

/* Returns how many of the leaders have succeeded for the slot. */
static size_t add_history(const Job *job, const GPtrArray *history, ValuesBuilder *values)
{
    g_autoptr(GPtrArray) successes = g_ptr_array_new();
    const RotaRecord *earlier = NULL;

    for (unsigned i = 0; history && i < history->len; i++) {
        const RotaRecord *run = history->pdata[i];

        if (g_str_equal(run->job, job->name))
            earlier = run;
        else if (run->status == ROTA_STATUS_OK)
            g_ptr_array_add(successes, (gpointer)run);
    }
    if (earlier)
        add_earlier(job->spec, earlier, successes->len == job->spec->when.after.count, values);
    if (successes->len > 0)
        inputs_inherit(job->spec, successes, values);
    return successes->len;
}

/* Takes the builder. A param that is given settles a conflict. */
static void set_values(Request *request, ValuesBuilder *values, const Values *given)
{
    for (const char *const *pair = values_pairs(given); *pair; pair += 2) {
        const char *param = value_name_after(pair[0], VALUE_PARAM);
        g_autofree char *conflict = g_strconcat(VALUE_CONFLICT, param, NULL);

        g_tree_remove(values, conflict);
        values_builder_set(values, "", pair[0], pair[1]);
    }
    if (request->slot_kind != SLOT_NONE || g_tree_lookup(values, VALUE_ASKED))
        values_builder_set_number(values, VALUE_ASKED, job_now(request->job));

    g_autoptr(Values) chosen = values_builder_end(values);
    request->values = params_add_defaults(request->job->spec, chosen);
}

static bool check_whole(const Request *request, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (params_check_whole(request->job->spec, request->values, &cause))
        return true;
    if (cause->code != ROTA_ERROR_NOT_FOUND)
        return rota_invalid(error, "%s", cause->message);
    return rota_invalid(error, "%s %s", cause->message,
                        request->slot_kind != SLOT_NONE
                            ? "for that slot; trigger the job that sets it, with --due"
                            : "for a run outside any round; give --due with the slot of a round, "
                              "or trigger the job that sets it");
}

bool reruns_make_trigger(Job *job, const ActionRequest *asked, const GPtrArray *history,
                         Request *request, GError **error)
{
    const RotaRecord *failed = asked->slot ? NULL : find_failure(job);

    *request = (Request){ job, ROTA_CAUSE_TRIGGER, job_now(job), .slot_kind = SLOT_NONE };
    if (!params_check_given(job->spec, asked->values, error))
        return false;

    ValuesBuilder *values = values_builder_new();
    if (asked->slot) {
        request->slot = asked->slot;
        request->slot_kind = SLOT_CHOSEN;
        add_history(job, history, values);
    } else if (failed) {
        request->slot = failed->due;
        request->slot_kind = failed->slot_kind == SLOT_NONE || failed->slot_kind >= SLOT_CHOSEN
                                 ? MIN(failed->slot_kind, SLOT_CHOSEN)
                                 : SLOT_REPAIRED;
        add_earlier(job->spec, failed, false, values);
    }
    set_values(request, values, asked->values);
    return check_whole(request, error);
}

static char *describe_lack(const JobSpec *job, const GPtrArray *history)
{
    for (size_t i = 0;; i++) {
        const char *leader = job->when.after.items[i]->name;
        bool has_succeeded = false;

        for (unsigned j = 0; j < history->len; j++) {
            const RotaRecord *run = history->pdata[j];
            has_succeeded |= run->status == ROTA_STATUS_OK && g_str_equal(run->job, leader);
        }
        if (!has_succeeded)
            return g_strdup_printf("the history has no success of %s for this round; backfill "
                                   "that job instead",
                                   leader);
    }
}

Request reruns_make_backfill(Job *job, RotaInstant slot, const GPtrArray *history)
{
    Request request = { job, ROTA_CAUSE_BACKFILL, slot, .slot_kind = SLOT_BACKFILLED };
    ValuesBuilder *values = values_builder_new();

    if (history && add_history(job, history, values) < job->spec->when.after.count)
        request.lack = describe_lack(job->spec, history);
    set_values(&request, values, job->chain->backfill->values);
    return request;
}
