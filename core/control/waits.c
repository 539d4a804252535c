/* Works out which leaders a follower is waiting for, whether they will run, and what would help. */

#include "control/waits.h"

#include <inttypes.h>

#include "control/typed-slots.h"
#include "jobs/live.h"
#include "rules/rules.h"

GPtrArray *waits_list_upward(const JobSpec *job, unsigned most)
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

/* `clock` is that of a job above the follower. */
static Pairing find_pairing(const AwaitedRound *awaited, const JobSpec *clock)
{
    const JobSpec *follower = awaited->follower->spec;

    return pairing_of(follower, jobs_find_series(awaited->jobs, follower->chain.clock), clock,
                      jobs_find_series(awaited->jobs, clock));
}

static RotaInstant own_slot(const AwaitedRound *awaited, const JobSpec *job)
{
    const Round *round = awaited->round;
    const JobSpec *clock = job_spec_clock(job);

    if (round->slot_kind == SLOT_NONE)
        return NO_ROUND_SLOT;
    if (!clock)
        return round->slot_kind >= SLOT_CHOSEN ? round->slot : NO_ROUND_SLOT;

    Pairing pairing = find_pairing(awaited, clock);
    return pairing_slot(&pairing, round->slot);
}

static bool is_in_round(const Prospect *prospect, const JobSpec *job, const RotaRecord *run)
{
    const JobSpec *clock = job_spec_clock(job);
    RotaInstant round = prospect->awaited->round->slot;

    if (prospect->slot == NO_ROUND_SLOT || run->due == prospect->slot)
        return true;
    if (!clock || run->slot_kind == SLOT_NONE)
        return false;

    Pairing pairing = find_pairing(prospect->awaited, clock);
    return pairing_round(&pairing, run->due) == round;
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

static bool is_latest(Jobs *jobs, const JobView *view, RotaInstant slot)
{
    const JobSpec *job = view->spec;

    if (!job_spec_clock(job))
        return true;

    SlotSeries slots = jobs_find_series(jobs, job_spec_clock(job));
    return series_after(&slots, slot) > jobs_now(jobs) - view->jitter;
}

static void see_failure(Prospect *prospect, const JobView *view)
{
    const RotaRecord *failed = view->chain ? view->chain->failed : NULL;

    if (failed && failed->due == prospect->slot) {
        prospect->has_failed = true;
        prospect->last = failed->id;
        prospect->can_retake = is_latest(prospect->awaited->jobs, view, failed->due);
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
        if (view->runs[i].phase != PHASE_HELD &&
            is_in_round(prospect, view->spec, view->runs[i].record))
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
    g_autofree char *name = job_name_quote(job->name);

    if (prospect->slot == NO_ROUND_SLOT || prospect->can_retake)
        return g_strdup_printf("rota trigger %s", name);
    return slot_spell_trigger(job, prospect->slot);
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
    g_autoptr(GPtrArray) above = waits_list_upward(wait->leader, G_MAXUINT);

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

/* Whether the follower's first round after an upgrade will get a success from before that. */
static bool has_format_1_success(const AwaitedRound *awaited, const JobSpec *leader,
                                 RotaInstant slot)
{
    int64_t started = awaited->follower->state->format_1_started;
    JobState state = started ? jobs_find_state(awaited->jobs, leader) : (JobState){ 0 };

    return started && state.format_1_succeeded >= started &&
           (slot == NO_ROUND_SLOT || state.last_success >= slot);
}

/* NULL if the round has all that it needs of the leader. */
static LeaderWait *find_wait(const AwaitedRound *awaited, const JobSpec *leader)
{
    const JobView *follower = awaited->follower;
    const Round *round = awaited->round;
    Prospect own = find_prospect(awaited, leader);

    if (!own.going && (!round_lacks(follower->spec, follower->chain, round, leader) ||
                       has_format_1_success(awaited, leader, own.slot)))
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

typedef struct {
    Jobs *jobs;
    const JobSpec *leader;
    RotaInstant slot;
} BlockSearch;

static void see_blocked_rounds(const JobView *view, gpointer data)
{
    BlockSearch *search = data;

    for (unsigned i = 0; view->chain && i < view->chain->rounds->len; i++) {
        AwaitedRound awaited = { search->jobs, view, view->chain->rounds->pdata[i] };
        RotaInstant slot = own_slot(&awaited, search->leader);
        LeaderWait *wait = slot != NO_ROUND_SLOT ? find_wait(&awaited, search->leader) : NULL;

        if (!wait)
            continue;
        if (wait->repair)
            search->slot = MAX(search->slot, slot);
        free_wait(wait);
    }
}

RotaInstant waits_find_blocking_slot(Jobs *jobs, const JobSpec *job)
{
    BlockSearch search = { jobs, job, 0 };

    for (size_t i = 0; i < job->followers.count; i++)
        jobs_view(jobs, job->followers.items[i]->name, see_blocked_rounds, &search, NULL);
    return search.slot;
}
