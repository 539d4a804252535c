/* Picks the rounds that a follower's status tells of, and spells their waits in JSON. */

#include "control/waits.h"

#include "control/typed-slots.h"

/* A search goes no further above a job, so that listing a long chain is not quadratic. */
enum { MOST_SEARCHED = 64 };

enum { MOST_ROUNDS_SHOWN = 3 };

/* Beside leaders that have slots, the successes of those that have none are only kept for later. */
static bool is_awaited(const JobSpec *job, const Round *round)
{
    for (size_t i = 0; i < job->when.after.count; i++) {
        const JobSpec *leader = job->when.after.items[i];

        if (job_spec_clock(leader) && round_get(round, leader->name))
            return true;
    }
    return round->slot != NO_ROUND_SLOT || !job->chain.clock;
}

/* Newest first. The caller frees the array. */
static GPtrArray *list_open_rounds(const JobView *view)
{
    GPtrArray *rounds = g_ptr_array_new();

    for (unsigned i = view->chain ? view->chain->rounds->len : 0; i-- > 0;) {
        if (is_awaited(view->spec, view->chain->rounds->pdata[i]))
            g_ptr_array_add(rounds, view->chain->rounds->pdata[i]);
    }
    return rounds;
}

/* The round that a follower has not heard of yet, since it is still with the jobs above it. */
typedef struct {
    Round round;
    bool is_found;
    bool may_be_stuck;
} ComingRound;

static void see_coming_round(const JobView *view, gpointer data)
{
    ComingRound *coming = data;
    g_autoptr(GPtrArray) rounds = list_open_rounds(view);
    const Round *open = rounds->len ? rounds->pdata[0] : NULL;
    const RotaRecord *run = view->run_count ? view->runs[0].record : NULL;

    coming->is_found = open || run;
    coming->may_be_stuck = !run && (open || (view->state->failing && !job_spec_clock(view->spec)));
    if (run)
        coming->round =
            (Round){ run->slot_kind ? run->due : NO_ROUND_SLOT, .slot_kind = run->slot_kind };
    else if (open)
        coming->round = (Round){ open->slot, .slot_kind = open->slot_kind };
}

static void see_next_slot(const JobView *view, gpointer data)
{
    RotaInstant next = slots_next(&view->spec->when, view->state);

    ((ComingRound *)data)->round = (Round){ next, .slot_kind = next != ROTA_NEVER };
}

static ComingRound find_coming_round(Jobs *jobs, const JobSpec *job)
{
    g_autoptr(GPtrArray) above = waits_list_upward(job, MOST_SEARCHED);
    ComingRound coming = { .round.slot = NO_ROUND_SLOT };

    if (job->chain.clock)
        jobs_view(jobs, job->chain.clock->name, see_next_slot, &coming, NULL);
    for (unsigned i = 1; i < above->len && !coming.is_found && !coming.may_be_stuck; i++)
        jobs_view(jobs, ((const JobSpec *)above->pdata[i])->name, see_coming_round, &coming, NULL);
    if (job->chain.clock && coming.round.slot_kind != SLOT_NONE) {
        SlotSeries rounds = jobs_find_series(jobs, job->chain.clock);
        coming.round.slot = series_nearest(&rounds, coming.round.slot, true);
    }
    return coming;
}

static GPtrArray *list_coming_waits(Jobs *jobs, const JobView *view, ComingRound *coming)
{
    g_autoptr(GHashTable) no_runs = g_hash_table_new(g_str_hash, g_str_equal);
    Round round = { coming->round.slot, no_runs, .slot_kind = coming->round.slot_kind };

    return waits_list(jobs, view, &round);
}

static void put_wait(Json *json, const char *key, const LeaderWait *wait)
{
    static const char *const kinds[] = { "scheduled", "running", "missing", "failed" };

    json_open_object(json, key);
    json_put_text(json, "leader", wait->leader->name);
    json_put_instant(json, "due", wait->slot);
    json_put_text(json, "state", kinds[wait->kind]);
    json_put_text(json, "reason", wait->reason);
    json_put_text(json, "repair", wait->repair);
    json_close_object(json);
}

/* False unless the worst of them is at least of that kind. It takes `list`. */
static bool put_worst(Json *json, GPtrArray *list, WaitKind least)
{
    g_autoptr(GPtrArray) waits = list;
    bool is_blocked = waits->len > 0 && ((const LeaderWait *)waits->pdata[0])->kind >= least;

    if (is_blocked)
        put_wait(json, "blocked_by", waits->pdata[0]);
    return is_blocked;
}

static bool put_follower_blocker(Json *json, Jobs *jobs, const JobView *view)
{
    g_autoptr(GPtrArray) rounds = list_open_rounds(view);

    for (unsigned i = 0; i < MIN(rounds->len, MOST_ROUNDS_SHOWN); i++) {
        if (put_worst(json, waits_list(jobs, view, rounds->pdata[i]), WAIT_MISSING))
            return true;
    }

    /* What a round lacks that is not open yet may be in the history, so only a failure counts. */
    ComingRound coming = find_coming_round(jobs, view->spec);
    return coming.may_be_stuck && !chain_find_round(view->chain, coming.round.slot) &&
           put_worst(json, list_coming_waits(jobs, view, &coming), WAIT_FAILED);
}

void put_blocker(Json *json, Jobs *jobs, const JobView *view)
{
    if (view->removed || view->spec->when.after.count == 0 ||
        !put_follower_blocker(json, jobs, view))
        json_put_raw(json, "blocked_by", "null");
}

/* It takes `list`. */
static void put_each(Json *json, GPtrArray *list)
{
    g_autoptr(GPtrArray) waits = list;

    for (unsigned i = 0; i < waits->len; i++)
        put_wait(json, NULL, waits->pdata[i]);
}

void put_waits(Json *json, Jobs *jobs, const JobView *view)
{
    g_autoptr(GPtrArray) rounds = list_open_rounds(view);
    const Round *oldest = rounds->len ? rounds->pdata[rounds->len - 1] : NULL;

    json_put_number(json, "open_rounds", rounds->len);
    json_put_instant(json, "oldest_round", oldest ? oldest->slot : ROTA_NEVER);
    json_open_array(json, "waiting_for");
    for (unsigned i = 0; i < MIN(rounds->len, MOST_ROUNDS_SHOWN); i++)
        put_each(json, waits_list(jobs, view, rounds->pdata[i]));
    if (rounds->len == 0 && !view->removed && view->spec->when.after.count > 0) {
        ComingRound coming = find_coming_round(jobs, view->spec);
        put_each(json, list_coming_waits(jobs, view, &coming));
    }
    json_close_array(json);
}
