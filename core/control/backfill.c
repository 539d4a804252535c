/* The backfill operation: works out which past slots of a job have not succeeded, and asks for
 * them. */

#include "control/operation.h"
#include "control/typed-slots.h"
#include "lib/base/error.h"
#include "model/params.h"

enum { MOST_SLOTS = 10000 };

typedef struct {
    char *job;
    char *from, *until;
    Values *params;
    bool again, dry_run;

    Config *config; /* owns `spec` */
    const JobSpec *spec;
    SlotSeries series;
    TimeRange past;       /* the part of the range that the schedule has dealt with */
    RotaInstant upcoming; /* the range's first slot after that, or ROTA_NEVER */
    GHashTable *going;    /* the slots for which it, or a job above it, has a run now */

    GArray *ranges; /* of TimeRange: the slots to run */
    int64_t total, succeeded, running;

    GQueue below; /* of JobSpec: those whose history has yet to be read, the nearest first */
} BackfillCall;

/* The slot in the range that follows `previous`, or the first for 0. It is 0 after the last. */
static RotaInstant next_slot(const BackfillCall *backfill, TimeRange range, RotaInstant previous)
{
    RotaInstant slot = series_after(&backfill->series, MAX(previous, range.first - 1));

    return slot != ROTA_NEVER && slot <= range.last ? slot : 0;
}

/* 1. The range */

/* It stops at the first slot that is too many, however long the range is. */
static bool check_length(const BackfillCall *backfill, GError **error)
{
    RotaInstant last = 0;
    int count = 0;

    for (RotaInstant slot = 0; (slot = next_slot(backfill, backfill->past, slot));) {
        if (++count > MOST_SLOTS)
            return rota_invalid(error,
                                "the range is too long: a backfill takes at most %d slots; begin "
                                "with --until %s",
                                MOST_SLOTS, slot_format(backfill->spec, last).text);
        last = slot;
    }
    return true;
}

static bool read_range(Call *call, BackfillCall *backfill, GError **error)
{
    const JobSpec *job = backfill->spec, *clock = job_spec_clock(job);
    TimeRange range;

    if (!clock)
        return rota_invalid(error,
                            "job \"%s\" has no slots, as neither it nor a job above it has a "
                            "`schedule` or an `every`; use `rota trigger` with --due",
                            job->name);
    if (!range_parse(backfill->from, backfill->until, slot_zone(job), &range, error))
        return false;

    JobState state = jobs_find_state(call->daemon->jobs, clock);
    RotaInstant next =
        state.paused || state.disabled ? ROTA_NEVER : slots_next(&clock->when, &state);
    RotaInstant horizon = MIN(rota_scheduler_wall_time(call->daemon->scheduler), next - 1);

    backfill->series = series_of(clock, &state);
    backfill->past = (TimeRange){ range.first, MIN(range.last, horizon) };

    RotaInstant upcoming = series_after(&backfill->series, MAX(horizon, range.first - 1));
    backfill->upcoming = upcoming <= range.last ? upcoming : ROTA_NEVER;
    return check_length(backfill, error);
}

/* 2. The slots in it */

static void add_slot(BackfillCall *backfill, RotaInstant previous, RotaInstant slot)
{
    GArray *ranges = backfill->ranges;
    TimeRange *last = ranges->len ? &g_array_index(ranges, TimeRange, ranges->len - 1) : NULL;

    if (last && last->last == previous)
        last->last = slot;
    else
        g_array_append_vals(ranges, &(TimeRange){ slot, slot }, 1);
    backfill->total++;
}

/* `successes` is NULL if they do not count. */
static void choose_slots(BackfillCall *backfill, const GArray *successes)
{
    RotaInstant previous = 0;
    unsigned at = 0, count = successes ? successes->len : 0;

    for (RotaInstant slot = 0; (slot = next_slot(backfill, backfill->past, slot));) {
        while (at < count && g_array_index(successes, RotaInstant, at) < slot)
            at++;
        if (at < count && g_array_index(successes, RotaInstant, at) == slot)
            backfill->succeeded++;
        else if (g_hash_table_contains(backfill->going, &slot))
            backfill->running++;
        else
            add_slot(backfill, previous, slot);
        previous = slot;
    }
}

static bool check_history(const BackfillCall *backfill, RotaInstant pruned_to, GError **error)
{
    if (backfill->total == 0 || g_array_index(backfill->ranges, TimeRange, 0).first > pruned_to)
        return true;

    RotaInstant known = series_after(&backfill->series, pruned_to);
    g_autofree char *rest = known <= backfill->past.last
                                ? g_strdup_printf(", or leave them out with --from %s",
                                                  slot_format(backfill->spec, known).text)
                                : g_strdup("");
    return rota_invalid(
        error,
        "the history of job \"%s\" does not tell which slots up to %s have succeeded: their runs "
        "are "
        "from before an upgrade, or are no longer kept; run them regardless with --again%s",
        backfill->job, slot_format(backfill->spec, series_until(&backfill->series, pruned_to)).text,
        rest);
}

static bool refuse_for_no_work(const BackfillCall *backfill, GError **error)
{
    if (backfill->succeeded > 0)
        return rota_invalid(error,
                            "nothing to do: each past slot of job \"%s\" in that range has "
                            "succeeded%s; to run them again, add --again",
                            backfill->job, backfill->running ? " or is running" : "");
    if (backfill->running > 0 || backfill->upcoming != ROTA_NEVER)
        return rota_invalid(error,
                            "nothing to do: the slots of job \"%s\" in that range are running, or "
                            "have yet to; give an earlier --from",
                            backfill->job);
    return rota_invalid(
        error, "nothing to do: job \"%s\" has no slot from %s until %s; give a wider range",
        backfill->job, backfill->from, backfill->until);
}

/* 3. With nothing to do for the job itself, what is left to do below it */

static void look_below(Call *call, BackfillCall *backfill);

static void on_read_below(const Successes *successes, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    BackfillCall *backfill = call->state;
    const JobSpec *job = g_queue_pop_head(&backfill->below);

    if (error || call->has_ended) {
        call_end(call, error);
        return;
    }

    g_autoptr(GHashTable) going = slots_find_going(call->daemon->jobs, job);
    TimeRange left = slots_span(call->daemon->jobs, job, successes->failed, going);
    if (!left.first)
        left = slots_span(call->daemon->jobs, job, successes->declined, going);
    if (!left.first) {
        look_below(call, backfill);
        return;
    }

    g_autofree char *command = range_spell_backfill(job, left);
    call_fail(call, ROTA_ERROR_INVALID,
              "nothing to do for job \"%s\", but \"%s\" below it has not succeeded for %s%s; to go "
              "on: %s",
              backfill->job, job->name, slot_format(job, left.first).text,
              left.last != left.first ? " and later" : "", command);
}

static void look_below(Call *call, BackfillCall *backfill)
{
    const JobSpec *job = g_queue_peek_head(&backfill->below);
    g_autoptr(GError) error = NULL;

    if (job)
        store_read_successes(call->daemon->store, job->name, backfill->past, on_read_below,
                             call_hold(call));
    else if (!refuse_for_no_work(backfill, &error))
        call_end(call, error);
}

static int compare_depths(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return (int)((const JobSpec *)a)->chain.depth - (int)((const JobSpec *)b)->chain.depth;
}

static void explain_no_work(Call *call, BackfillCall *backfill)
{
    g_autofree const char **names = chain_list_jobs(backfill->spec, CHAIN_BELOW);

    for (const char **name = names; *name && backfill->succeeded > 0; name++) {
        if (rights_see(call->rights, *name))
            g_queue_push_tail(&backfill->below,
                              (gpointer)config_find_job(backfill->config, *name, NULL));
    }
    g_queue_sort(&backfill->below, compare_depths, NULL);
    look_below(call, backfill);
}

/* 4. The answer */

static void put_slots(Json *json, const BackfillCall *backfill)
{
    json_open_array(json, "slots");
    for (unsigned i = 0; i < backfill->ranges->len; i++) {
        TimeRange range = g_array_index(backfill->ranges, TimeRange, i);

        for (RotaInstant slot = 0; (slot = next_slot(backfill, range, slot));)
            json_put_instant(json, NULL, slot);
    }
    json_close_array(json);
}

/* `asked` is ROTA_NEVER for a dry run. */
static void answer(Call *call, const BackfillCall *backfill, RotaInstant asked)
{
    const GArray *ranges = backfill->ranges;
    Json *json = json_begin();

    json_put_text(json, "job", backfill->job);
    json_put_instant(json, "asked", asked);
    json_put_number(json, "total", backfill->total);
    json_put_instant(json, "first", g_array_index(ranges, TimeRange, 0).first);
    json_put_instant(json, "last", g_array_index(ranges, TimeRange, ranges->len - 1).last);
    json_put_number(json, "succeeded", backfill->succeeded);
    json_put_number(json, "running", backfill->running);
    json_put_instant(json, "upcoming", backfill->upcoming);
    if (backfill->dry_run)
        put_slots(json, backfill);
    call_answer(call, json);
}

static void on_begun(const ActionResult *result, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;

    if (error)
        call_end(call, error);
    else
        answer(call, call->state, result->backfill);
}

static void carry_out(Call *call, BackfillCall *backfill, const Successes *successes)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Values) values = call_make_values(call, backfill->params);

    choose_slots(backfill, successes->slots);

    ActionRequest asked = { ACTION_BACKFILL, .values = values, .ranges = backfill->ranges,
                            .slots = backfill->total };
    if (!check_history(backfill, successes->pruned_to, &error))
        call_end(call, error);
    else if (backfill->total == 0)
        explain_no_work(call, backfill);
    else if (backfill->dry_run)
        answer(call, backfill, ROTA_NEVER);
    else
        jobs_act(call->daemon->jobs, &asked, backfill->job, on_begun, call_hold(call));
}

/* A store that has trouble may not have written the newest successes. */
static void on_successes(const Successes *successes, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    const char *trouble = error || call->has_ended ? NULL : store_trouble(call->daemon->store);

    if (error || call->has_ended)
        call_end(call, error);
    else if (trouble)
        call_fail(call, ROTA_ERROR_FAILED,
                  "it is not known which slots have succeeded, as history is not being kept: %s",
                  trouble);
    else
        carry_out(call, call->state, successes);
}

static bool prepare(Call *call, BackfillCall *backfill, GError **error)
{
    Jobs *jobs = call->daemon->jobs;

    if (jobs_view_error(jobs))
        return rota_throw(error, ROTA_ERROR_FAILED, "%s", jobs_view_error(jobs));
    if (!backfill->again && !store_is_durable(call->daemon->store))
        return rota_invalid(error, "with --state none it is not known which slots have succeeded; "
                                   "run them regardless with --again");
    backfill->config = config_ref(jobs_config(jobs));
    backfill->spec = config_find_job(backfill->config, backfill->job, error);
    if (!backfill->spec || !params_check_given(backfill->spec, backfill->params, error))
        return false;
    backfill->going = slots_find_going(jobs, backfill->spec);
    backfill->ranges = g_array_new(FALSE, FALSE, sizeof(TimeRange));
    return read_range(call, backfill, error);
}

/* The runs that are going are noted before the history is read, so none ends unseen by both. */
static bool plan(Call *call, gpointer state)
{
    BackfillCall *backfill = state;
    g_autoptr(GError) error = NULL;

    if (!prepare(call, backfill, &error))
        call_end(call, error);
    else if (backfill->again)
        carry_out(call, backfill, &(Successes){ 0 });
    else
        store_read_successes(call->daemon->store, backfill->job, backfill->past, on_successes,
                             call_hold(call));
    return false;
}

static void clear(gpointer state)
{
    BackfillCall *backfill = state;

    g_clear_pointer(&backfill->config, config_unref);
    g_clear_pointer(&backfill->going, g_hash_table_unref);
    g_clear_pointer(&backfill->ranges, g_array_unref);
    g_queue_clear(&backfill->below);
}

static const Parameter parameters[] = {
    { "job", PARAMETER_TEXT, offsetof(BackfillCall, job), .is_required = true },
    { "from", PARAMETER_TEXT, offsetof(BackfillCall, from), .is_required = true },
    { "until", PARAMETER_TEXT, offsetof(BackfillCall, until), .is_required = true },
    { "params", PARAMETER_PARAMS, offsetof(BackfillCall, params), .is_required = false },
    { "again", PARAMETER_TRUTH, offsetof(BackfillCall, again), .is_required = false },
    { "dry_run", PARAMETER_TRUTH, offsetof(BackfillCall, dry_run), .is_required = false },
    { 0 },
};

const Operation operation_backfill = {
    "backfill", parameters, sizeof(BackfillCall), .more = plan, .clear = clear,
};
