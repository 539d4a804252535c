/* Works out which leaders a follower is waiting for, whether they will run, and what would help. */

#include "control/waits.h"

#include <inttypes.h>

#include "control/typed-slots.h"
#include "jobs/live.h"
#include "rules/rules.h"

/* A search goes no further above a job, so that listing a long chain is not quadratic. */
enum { MOST_SEARCHED = 64 };

enum { MOST_ROUNDS_SHOWN = 3 };

/* The job and those above it, nearest first. The caller frees the array. */
static GPtrArray *list_upward(const JobSpec *job, unsigned most)
{
    GPtrArray *found = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    g_ptr_array_add(found, (gpointer)job);
    for (unsigned i = 0; i < found->len; i++) {
        const JobList *leaders = &((const JobSpec *)found->pdata[i])->when.after;

        for (size_t j = 0; j < leaders->count && found->len < most; j++) {
            if (g_hash_table_add(seen, (gpointer)leaders->items[j]))
                g_ptr_array_add(found, (gpointer)leaders->items[j]);
        }
    }
    return found;
}

static SlotSeries find_series(Jobs *jobs, const JobSpec *clock)
{
    JobState state = jobs_find_state(jobs, clock);

    return series_of(clock, &state);
}

/* 1. What one job is doing for a follower's round */

typedef struct {
    Jobs *jobs;
    const JobView *follower;
    const Round *round;
} AwaitedRound;

typedef struct {
    const AwaitedRound *awaited;
    RotaInstant slot;  /* its own for the round; NO_ROUND_SLOT if any run of it would serve */
    int64_t going;     /* a run that has not ended; 0 for none */
    RotaInstant start; /* when it will begin one by itself; ROTA_NEVER if it will not */
    bool is_paused;
    bool has_failed;
    bool can_retake;       /* a plain trigger would be for that slot */
    int64_t last;          /* its run that failed; 0 if that is not known */
    const JobSpec *lacked; /* by a round of its own for that slot; or NULL */
} Prospect;

static RotaInstant own_slot(const AwaitedRound *awaited, const JobSpec *job)
{
    const Round *round = awaited->round;
    const JobSpec *clock = job_spec_clock(job);

    if (round->slot_kind == SLOT_NONE)
        return NO_ROUND_SLOT;
    if (!clock)
        return round->slot_kind >= SLOT_CHOSEN ? round->slot : NO_ROUND_SLOT;

    SlotSeries slots = find_series(awaited->jobs, clock);
    return series_nearest(&slots, round->slot, false);
}

static bool is_in_round(const Prospect *prospect, const RotaRecord *run)
{
    const JobSpec *clock = prospect->awaited->follower->spec->chain.clock;
    RotaInstant round = prospect->awaited->round->slot;

    if (prospect->slot == NO_ROUND_SLOT || run->due == prospect->slot)
        return true;
    if (!clock || run->slot_kind == SLOT_NONE)
        return false;

    SlotSeries rounds = find_series(prospect->awaited->jobs, clock);
    return series_nearest(&rounds, run->due, true) == round;
}

static bool will_backfill(const ChainState *chain, RotaInstant slot)
{
    for (unsigned i = 0; chain_is_backfilling(chain) && i < chain->backfill->ranges->len; i++) {
        TimeRange range = g_array_index(chain->backfill->ranges, TimeRange, i);

        if (range.first <= slot && slot <= range.last)
            return true;
    }
    return false;
}

/* The slots from the job's next to the round's are still to come, or to be caught up. */
static RotaInstant find_start(const Prospect *prospect, const JobView *view)
{
    if (prospect->slot == NO_ROUND_SLOT || prospect->is_paused)
        return ROTA_NEVER;
    if (will_backfill(view->chain, prospect->slot))
        return 0;
    if (view->spec->chain.clock || view->next == ROTA_NEVER)
        return ROTA_NEVER;
    return view->next - view->jitter <= prospect->slot ? prospect->slot : ROTA_NEVER;
}

static bool is_latest(Jobs *jobs, const JobSpec *job, RotaInstant slot)
{
    if (!job_spec_clock(job))
        return true;

    SlotSeries slots = find_series(jobs, job_spec_clock(job));
    return series_after(&slots, slot) > jobs_now(jobs);
}

static void see_failure(Prospect *prospect, const JobView *view)
{
    const RotaRecord *failed = view->chain ? view->chain->failed : NULL;

    if (failed && failed->due == prospect->slot) {
        prospect->has_failed = true;
        prospect->last = failed->id;
        prospect->can_retake = is_latest(prospect->awaited->jobs, view->spec, failed->due);
    } else if (view->last && view->state->failing &&
               (prospect->slot == NO_ROUND_SLOT || view->last->due == prospect->slot)) {
        prospect->has_failed = true;
        prospect->last = view->last->id;
    }
}

static const JobSpec *find_lacked(const JobView *view, RotaInstant slot)
{
    const Round *round = chain_find_round(view->chain, slot);

    for (size_t i = 0; round && i < view->spec->when.after.count; i++) {
        if (round_lacks(view->spec, view->chain, round, view->spec->when.after.items[i]))
            return view->spec->when.after.items[i];
    }
    return NULL;
}

static void see_prospect(const JobView *view, gpointer data)
{
    Prospect *prospect = data;

    prospect->is_paused = view->paused || !view->spec->when.enabled;
    prospect->start = find_start(prospect, view);
    prospect->lacked = find_lacked(view, prospect->slot);
    see_failure(prospect, view);
    for (size_t i = 0; i < view->run_count && !prospect->going; i++) {
        if (view->runs[i].phase != PHASE_HELD && is_in_round(prospect, view->runs[i].record))
            prospect->going = view->runs[i].record->id;
    }
}

static Prospect find_prospect(const AwaitedRound *awaited, const JobSpec *job)
{
    Prospect prospect = { awaited, own_slot(awaited, job), .start = ROTA_NEVER };

    jobs_view(awaited->jobs, job->name, see_prospect, &prospect, NULL);
    return prospect;
}

/* 2. What is to be expected of one leader */

static char *spell_repair(const JobSpec *job, const Prospect *prospect)
{
    bool is_plain = g_regex_match_simple("^[\\w./:@+-]+\\z", job->name, 0, 0);
    g_autofree char *name = is_plain ? g_strdup(job->name) : g_shell_quote(job->name);

    if (prospect->slot == NO_ROUND_SLOT || prospect->can_retake)
        return g_strdup_printf("rota trigger %s", name);
    return g_strdup_printf("rota trigger %s --due %s", name, slot_format(job, prospect->slot).text);
}

/* What `job`, which is the leader or above it, means for the wait. False if it means nothing. */
static bool explain_by(LeaderWait *wait, const JobSpec *job, const Prospect *prospect)
{
    g_autofree char *subject = job == wait->leader ? g_strdup(job->name)
                                                   : g_strdup_printf("%s follows %s, which",
                                                                     wait->leader->name, job->name);

    if (prospect->going) {
        wait->kind = WAIT_RUNNING;
        wait->reason = g_strdup_printf("%s has yet to end run %" PRId64, subject, prospect->going);
    } else if (prospect->start != ROTA_NEVER) {
        wait->kind = WAIT_SCHEDULED;
        wait->reason = prospect->start ? g_strdup_printf("%s is due at %s", subject,
                                                         slot_format(job, prospect->start).text)
                                       : g_strdup_printf("%s is being backfilled", subject);
    } else if (prospect->has_failed) {
        wait->kind = WAIT_FAILED;
        wait->reason = prospect->last ? g_strdup_printf("%s did not succeed in run %" PRId64,
                                                        subject, prospect->last)
                                      : g_strdup_printf("%s missed its slot", subject);
        wait->repair = spell_repair(job, prospect);
    }
    return wait->reason != NULL;
}

static void explain_by_round(LeaderWait *wait, const AwaitedRound *awaited, const Prospect *own)
{
    const JobView *follower = awaited->follower;
    const RotaRecord *run = round_get(awaited->round, wait->leader->name);
    g_autofree char *lack =
        round_describe_lack(follower->spec, follower->chain, awaited->round, wait->leader);

    wait->kind = run && run->status != ROTA_STATUS_OK ? WAIT_FAILED : WAIT_MISSING;
    wait->reason = g_strconcat(lack, own->is_paused ? ", and is paused or disabled" : "", NULL);
    wait->repair = spell_repair(wait->leader, own);
}

/* `lacked` is by the leader's own round. What is lacked furthest up is the one to run. */
static bool explain_from_above(LeaderWait *wait, const AwaitedRound *awaited, const JobSpec *lacked)
{
    g_autoptr(GPtrArray) above = list_upward(wait->leader, G_MAXUINT);

    for (unsigned i = 1; i < above->len; i++) {
        Prospect prospect = find_prospect(awaited, above->pdata[i]);

        if (explain_by(wait, above->pdata[i], &prospect))
            return true;
        lacked = prospect.lacked ? prospect.lacked : lacked;
    }
    if (!lacked)
        return false;

    Prospect prospect = find_prospect(awaited, lacked);
    wait->kind = WAIT_MISSING;
    wait->reason = g_strdup_printf("%s follows %s, which has not run for this round",
                                   wait->leader->name, lacked->name);
    wait->repair = spell_repair(lacked, &prospect);
    return true;
}

static void free_wait(gpointer data)
{
    LeaderWait *wait = data;

    g_free(wait->reason);
    g_free(wait->repair);
    g_free(wait);
}

/* NULL if the round has all that it needs of the leader. */
static LeaderWait *find_wait(const AwaitedRound *awaited, const JobSpec *leader)
{
    const JobView *follower = awaited->follower;
    const Round *round = awaited->round;
    Prospect own = find_prospect(awaited, leader);

    if (!own.going && !round_lacks(follower->spec, follower->chain, round, leader))
        return NULL;

    const RotaRecord *run = round_get(round, leader->name);
    bool has_failed = run && run->status != ROTA_STATUS_OK;
    LeaderWait *wait = g_memdup2(&(LeaderWait){ leader, .slot = round->slot }, sizeof *wait);

    own.has_failed &= !run;
    if (!explain_by(wait, leader, &own) &&
        (has_failed || own.is_paused || !explain_from_above(wait, awaited, own.lacked)))
        explain_by_round(wait, awaited, &own);
    return wait;
}

static int compare_worst_first(gconstpointer a, gconstpointer b)
{
    return (int)(*(LeaderWait *const *)b)->kind - (int)(*(LeaderWait *const *)a)->kind;
}

GPtrArray *waits_list(Jobs *jobs, const JobView *follower, const Round *round)
{
    const JobList *leaders = &follower->spec->when.after;
    GPtrArray *waits = g_ptr_array_new_with_free_func(free_wait);

    for (size_t i = 0; i < leaders->count; i++) {
        LeaderWait *wait = find_wait(&(AwaitedRound){ jobs, follower, round }, leaders->items[i]);

        if (wait)
            g_ptr_array_add(waits, wait);
    }
    g_ptr_array_sort(waits, compare_worst_first);
    return waits;
}

/* 3. The rounds that are shown */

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
    g_autoptr(GPtrArray) above = list_upward(job, MOST_SEARCHED);
    ComingRound coming = { .round.slot = NO_ROUND_SLOT };

    if (job->chain.clock)
        jobs_view(jobs, job->chain.clock->name, see_next_slot, &coming, NULL);
    for (unsigned i = 1; i < above->len && !coming.is_found && !coming.may_be_stuck; i++)
        jobs_view(jobs, ((const JobSpec *)above->pdata[i])->name, see_coming_round, &coming, NULL);
    if (job->chain.clock && coming.round.slot_kind != SLOT_NONE) {
        SlotSeries rounds = find_series(jobs, job->chain.clock);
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
