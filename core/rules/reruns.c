/* Works out the slot and the values of a run that somebody asks for: a trigger's or a backfill's.
 */

#include "lib/base/error.h"
#include "model/params.h"
#include "rules/rules.h"

void reruns_remember(Job *job, const RotaRecord *run)
{
    const RotaRecord *failed = job->chain ? job->chain->failed : NULL;
    bool has_succeeded = record_is_done(run);

    if ((has_succeeded && !failed) || record_was_passed_over(run) ||
        run->status == ROTA_STATUS_DEFERRED || job->state.retired ||
        (failed && failed->due > run->due) || run->due > job_now(job))
        return;

    bool is_in_round = values_get(run->values, VALUE_LEADERS) || record_is_for_event(run) ||
                       (failed && failed->due == run->due);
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
    return g_str_equal(name, VALUE_FOLLOWS) || g_str_equal(name, VALUE_BY) ||
           g_str_equal(name, VALUE_BEGAN) || g_str_equal(name, VALUE_EVENT);
}

/* With `only_params`, the leaders' runs are at hand to give the rest anew. */
static void add_earlier(const JobSpec *job, const RotaRecord *earlier, bool only_params,
                        ValuesBuilder *values)
{
    for (const char *const *pair = values_pairs(earlier->values); *pair; pair += 2) {
        const char *param = value_name_after(pair[0], VALUE_PARAM);

        if (param ? job->when.watcher || params_find(job, param) ||
                        g_str_equal(pair[0], VALUE_FILE_VERSION)
                  : !only_params && !is_for_one_attempt(pair[0]))
            values_builder_set(values, "", pair[0], pair[1]);
    }
}

/* What the history has of one round. */
typedef struct {
    const RotaRecord *earlier; /* the job's own run; NULL for none */
    GPtrArray *successes;      /* of its leaders, that go together */
    const RotaRecord *unfit;   /* a leader's run that is none of those; or NULL */
} PastRound;

static PastRound sort_history(const Job *job, const GPtrArray *history)
{
    PastRound past = { .successes = g_ptr_array_new() };

    for (unsigned i = 0; i < history->len; i++) {
        const RotaRecord *run = history->pdata[i];

        if (g_str_equal(run->job, job->name))
            past.earlier = run->started != ROTA_NEVER ? run : NULL;
        else if (run->status == ROTA_STATUS_OK)
            g_ptr_array_add(past.successes, (gpointer)run);
        else
            past.unfit = run;
    }

    g_autoptr(GHashTable) outdated = inputs_find_outdated(job->spec, past.successes, false);
    for (unsigned i = past.successes->len; i-- > 0;) {
        if (g_hash_table_contains(outdated, ((const RotaRecord *)past.successes->pdata[i])->job))
            past.unfit = g_ptr_array_steal_index(past.successes, i);
    }
    return past;
}

/* Whether its earlier run came after all of those. It then has the round's values, even of a
 * frequent leader that has several runs there. */
static bool is_earlier_current(const PastRound *past)
{
    if (!past->earlier || !values_get(past->earlier->values, VALUE_LEADERS))
        return false;
    for (unsigned i = 0; i < past->successes->len; i++) {
        if (((const RotaRecord *)past->successes->pdata[i])->finished > record_asked(past->earlier))
            return false;
    }
    return true;
}

static void add_past_values(const JobSpec *job, const PastRound *past, ValuesBuilder *values)
{
    bool is_current = is_earlier_current(past);

    if (past->earlier)
        add_earlier(job, past->earlier,
                    !is_current && past->successes->len == job->when.after.count, values);
    if (!is_current && past->successes->len > 0)
        inputs_inherit(job, past->successes, values);
}

static bool has_succeeded(const GPtrArray *successes, const JobSpec *leader)
{
    for (unsigned i = 0; i < successes->len; i++) {
        if (g_str_equal(((const RotaRecord *)successes->pdata[i])->job, leader->name))
            return true;
    }
    return false;
}

/* A leader that is running for the slot, or is waiting for leaders of its own; or NULL. */
static const char *find_busy_leader(Job *job, const PastRound *past, RotaInstant slot)
{
    for (size_t i = 0; i < job->spec->when.after.count; i++) {
        const JobSpec *leader = job->spec->when.after.items[i];
        g_autoptr(GSList) jobs = effects_of(job)->find(job, leader->name);
        const ChainState *chain = jobs ? ((const Job *)jobs->data)->chain : NULL;

        if (rounds_has_running(job, leader, slot) ||
            (chain_find_round(chain, rounds_nearest_slot(job, leader, slot)) &&
             !has_succeeded(past->successes, leader)))
            return leader->name;
    }
    return NULL;
}

/* A slot of which a leader has no record at all is not refused: its work may have been done by
 * hand, or long ago. */
static bool check_leaders(Job *job, const PastRound *past, RotaInstant slot, GError **error)
{
    const char *leader = past->unfit ? past->unfit->job : find_busy_leader(job, past, slot);

    return !leader ||
           rota_invalid(error,
                        "job \"%s\" follows \"%s\", which has yet to succeed for that slot; mend "
                        "the chain there, and this job will follow. `rota once` runs it regardless",
                        job->name, leader);
}

/* Takes the builder. A param that is given settles a conflict. */
static void set_values(Request *request, ValuesBuilder *values, const Values *given)
{
    if (values_get(given, VALUE_FILE_PATH))
        g_tree_remove(values, VALUE_FILE_VERSION);
    for (const char *const *pair = values_pairs(given); *pair; pair += 2) {
        const char *param = value_name_after(pair[0], VALUE_PARAM);
        g_autofree char *conflict = g_strconcat(VALUE_CONFLICT, param ? param : "", NULL);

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

/* An event is known by its params, so a trigger that has its own is not for the one that failed. */
static bool is_event_by_hand(const JobSpec *job, const Values *given)
{
    for (const char *const *pair = values_pairs(given); job->when.watcher && *pair; pair += 2) {
        if (g_str_has_prefix(pair[0], VALUE_PARAM))
            return true;
    }
    return false;
}

bool reruns_make_trigger(Job *job, const ActionRequest *asked, const GPtrArray *history,
                         Request *request, GError **error)
{
    const RotaRecord *failed =
        asked->slot || is_event_by_hand(job->spec, asked->values) ? NULL : find_failure(job);

    *request = (Request){ job, ROTA_CAUSE_TRIGGER, job_now(job), .slot_kind = SLOT_NONE };
    if (!params_check_given(job->spec, asked->values, error))
        return false;

    ValuesBuilder *values = values_builder_new();
    bool is_fit = true;
    if (asked->slot) {
        PastRound past = sort_history(job, history);

        request->slot = asked->slot;
        request->slot_kind = SLOT_CHOSEN;
        add_past_values(job->spec, &past, values);
        is_fit = check_leaders(job, &past, asked->slot, error);
        g_ptr_array_unref(past.successes);
    } else if (failed) {
        request->slot = failed->due;
        request->slot_kind = failed->slot_kind == SLOT_NONE || failed->slot_kind >= SLOT_CHOSEN
                                 ? MIN(failed->slot_kind, SLOT_CHOSEN)
                                 : SLOT_REPAIRED;
        add_earlier(job->spec, failed, false, values);
    }
    set_values(request, values, asked->values);
    return is_fit && check_whole(request, error);
}

/* NULL if every leader has succeeded. The caller frees the result. */
static char *describe_lack(const JobSpec *job, const GPtrArray *successes)
{
    for (size_t i = 0; i < job->when.after.count; i++) {
        const JobSpec *leader = job->when.after.items[i];

        if (!has_succeeded(successes, leader))
            return g_strdup_printf("the history has no success of %s for this round; backfill "
                                   "that job instead",
                                   leader->name);
    }
    return NULL;
}

Request reruns_make_backfill(Job *job, RotaInstant slot, const GPtrArray *history)
{
    Request request = { job, ROTA_CAUSE_BACKFILL, slot, .slot_kind = SLOT_BACKFILLED };
    ValuesBuilder *values = values_builder_new();

    if (history) {
        PastRound past = sort_history(job, history);

        add_past_values(job->spec, &past, values);
        request.lack = describe_lack(job->spec, past.successes);
        g_ptr_array_unref(past.successes);
    }
    set_values(&request, values, job->chain->backfill->values);
    return request;
}
