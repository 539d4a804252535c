/* Gathers the runs of a follower's leaders into rounds, and asks for its run when one is complete.
 *
 * Each slot of the follower's clock has a round, and a run belongs to the round that is nearest to
 * its slot. Runs that have no slot are a round by their `due` if they must all come of one run.
 * Otherwise they meet in the round NO_ROUND_SLOT, which holds each leader's newest success. */

#include <inttypes.h>
#include <string.h>

#include "lib/base/time.h"
#include "rules/rules.h"

/* More than `catch-up: all` goes back. The history completes a round that is dropped for this. */
enum { MOST_OPEN_ROUNDS = 128 };

/* 1. Which round a run belongs to */

typedef struct {
    RotaInstant round;
    int side; /* -1 or 1 if the run is for a slot before or after its job's nearest to the round */
} RoundPlace;

/* The first of a leader's slots that can serve for the round. */
static RotaInstant nearest_slot(Job *job, const JobSpec *leader, RotaInstant round)
{
    const JobSpec *clock = job_spec_clock(leader);

    if (!clock || clock == job->spec->chain.clock)
        return round;

    SlotSeries slots = job_find_series(job, clock);
    return series_nearest(&slots, round, false);
}

static bool comes_of_one_run(const JobSpec *follower, const RotaRecord *run)
{
    const JobSpec *source = follower->chain.source;

    return follower->when.after.count == 1 ||
           (source && (g_str_equal(run->job, source->name) ||
                       values_get_in(run->values, VALUE_ORIGIN, source->name)));
}

static RoundPlace place_of(Job *job, const JobSpec *leader, const RotaRecord *run)
{
    const JobSpec *clock = job->spec->chain.clock;

    if (run->slot_kind == SLOT_NONE)
        return (RoundPlace){ comes_of_one_run(job->spec, run) ? run->due : NO_ROUND_SLOT, 0 };
    if (!clock || job_spec_clock(leader) == clock)
        return (RoundPlace){ run->due, 0 };

    SlotSeries rounds = job_find_series(job, clock);
    RotaInstant round = series_nearest(&rounds, run->due, true);
    RotaInstant nearest = job_spec_clock(leader) ? nearest_slot(job, leader, round) : run->due;
    return (RoundPlace){ round, (run->due > nearest) - (run->due < nearest) };
}

/* Whether the leader has a run in the round that has not ended, or with `only_reruns` one whose
 * success will open the round again. */
static bool is_running_in(Job *job, const JobSpec *leader, RotaInstant round, bool only_reruns)
{
    g_autoptr(GSList) jobs = effects_of(job)->find(job, leader->name);
    bool lends_any = job->spec->chain.clock && !job_spec_clock(leader);

    for (const GSList *each = jobs; each; each = each->next) {
        for (const GList *link = ((const Job *)each->data)->runs.head; link; link = link->next) {
            const RotaRecord *run = &((const Run *)link->data)->record;

            if (run->status != ROTA_STATUS_RUNNING ||
                (only_reruns && !slot_is_rerun(run->slot_kind)))
                continue;

            RoundPlace place = place_of(job, leader, run);
            if (only_reruns ? place.round == round && place.side == 0
                            : place.round == round || round == NO_ROUND_SLOT || lends_any)
                return true;
        }
    }
    return false;
}

bool rounds_will_repeat(const Run *run)
{
    const JobList *leaders = &run->job->spec->when.after;

    for (size_t i = 0; run_is_waiting(run) && record_follows(&run->record) && i < leaders->count;
         i++) {
        if (is_running_in(run->job, leaders->items[i], run->record.due, true))
            return true;
    }
    return false;
}

static bool has_running_leader(const Run *run)
{
    const JobSpec *job = run->job->spec;
    const RotaRecord *record = &run->record;
    bool is_unslotted = record->slot_kind == SLOT_NONE && !comes_of_one_run(job, record);

    for (size_t i = 0; job->when.after.count > 1 && i < job->when.after.count; i++) {
        if (is_running_in(run->job, job->when.after.items[i],
                          is_unslotted ? NO_ROUND_SLOT : record->due, false))
            return true;
    }
    return false;
}

void rounds_review_runs(Job *job)
{
    bool has_changed = false;

    for (GList *link = job->runs.head; link && job->spec->when.after.count > 1; link = link->next) {
        Run *run = link->data;
        bool awaits = run->record.started == ROTA_NEVER && record_follows(&run->record) &&
                      has_running_leader(run);

        has_changed |= awaits != run->awaits_leader;
        run->awaits_leader = awaits;
    }
    if (has_changed)
        effects_of(job)->wake(job);
}

GArray *rounds_list_lookups(Job *job, RotaInstant slot)
{
    GArray *lookups = g_array_new(FALSE, FALSE, sizeof(Lookup));
    const JobSpec *clock = job->spec->chain.clock;
    RotaInstant end = slot;

    if (clock) {
        SlotSeries rounds = job_find_series(job, clock);
        end = slot + (series_after(&rounds, slot) - slot - 1) / 2;
    }
    g_array_append_vals(lookups, &(Lookup){ job->name, { slot, slot } }, 1);
    for (size_t i = 0; i < job->spec->when.after.count; i++) {
        const JobSpec *leader = job->spec->when.after.items[i];
        const JobSpec *own = job_spec_clock(leader);
        TimeRange due = { own || !clock ? nearest_slot(job, leader, slot) : 0,
                          own == clock ? slot : end };

        g_array_append_vals(lookups, &(Lookup){ leader->name, due }, 1);
    }
    return lookups;
}

/* 2. What a round lacks */

/* Beside leaders that have slots, one that has none serves with its newest success. */
static const RotaRecord *run_of(const JobSpec *job, const ChainState *chain, const Round *round,
                                const JobSpec *leader)
{
    const RotaRecord *run = round_get(round, leader->name);

    if (run || !job->chain.clock || job_spec_clock(leader) || round->slot_kind >= SLOT_CHOSEN)
        return run;
    return round_get(chain_find_round(chain, NO_ROUND_SLOT), leader->name);
}

/* Of RotaRecord, in the order of the leaders. The caller frees the array. */
static GPtrArray *list_runs(const JobSpec *job, const ChainState *chain, const Round *round)
{
    GPtrArray *runs = g_ptr_array_new();

    for (size_t i = 0; i < job->when.after.count; i++) {
        const RotaRecord *run = run_of(job, chain, round, job->when.after.items[i]);

        if (run)
            g_ptr_array_add(runs, (gpointer)run);
    }
    return runs;
}

bool round_lacks(const JobSpec *job, const ChainState *chain, const Round *round,
                 const JobSpec *leader)
{
    const RotaRecord *run = run_of(job, chain, round, leader);

    if (!run || run->status != ROTA_STATUS_OK)
        return true;
    if (leader->when.after.count == 0 || job->when.after.count == 1)
        return false;

    g_autoptr(GPtrArray) runs = list_runs(job, chain, round);
    return inputs_are_outdated(leader, run, runs, round->slot == NO_ROUND_SLOT);
}

char *round_describe_lack(const JobSpec *job, const ChainState *chain, const Round *round,
                          const JobSpec *leader)
{
    const RotaRecord *run = run_of(job, chain, round, leader);

    if (!run)
        return g_strdup_printf("%s has not run for this round", leader->name);
    if (run->status == ROTA_STATUS_OK)
        return g_strdup_printf("%s has not run again since the jobs above it did", leader->name);
    return g_strdup_printf("%s did not succeed for this round (run %" PRId64 ": %s)", leader->name,
                           run->id, rota_status_name(run->status));
}

static bool is_complete(Job *job, const Round *round)
{
    const JobList *leaders = &job->spec->when.after;
    const Round *unslotted = chain_find_round(job->chain, NO_ROUND_SLOT);

    if (g_hash_table_size(round->runs) + (unslotted ? g_hash_table_size(unslotted->runs) : 0) <
        leaders->count)
        return false;
    for (size_t i = 0; i < leaders->count; i++) {
        if (round_lacks(job->spec, job->chain, round, leaders->items[i]) ||
            is_running_in(job, leaders->items[i], round->slot, false))
            return false;
    }
    return true;
}

/* 3. Closing a round */

/* Only a join, or a leader on all nodes, can hear of a round again without being asked to. */
static void remember_closed(Job *job, RotaInstant slot)
{
    const JobList *leaders = &job->spec->when.after;
    RotaInstant *closed = job->chain->closed;

    if (slot > job_now(job) || (leaders->count == 1 && !leaders->items[0]->policy.nodes.all))
        return;
    for (int i = 0; i < CLOSED_ROUNDS && closed[i] != slot; i++) {
        RotaInstant earlier = MIN(closed[i], slot);

        closed[i] = MAX(closed[i], slot);
        slot = earlier;
    }
}

static bool was_closed(const ChainState *chain, RotaInstant slot)
{
    for (int i = 0; chain && i < CLOSED_ROUNDS; i++) {
        if (chain->closed[i] == slot)
            return true;
    }
    return false;
}

void rounds_rewind(Job *job, RotaInstant now)
{
    for (ChainState *chain = job->chain; chain && chain->closed[0] > now;) {
        memmove(chain->closed, chain->closed + 1, sizeof chain->closed - sizeof *chain->closed);
        chain->closed[CLOSED_ROUNDS - 1] = 0;
        effects_of(job)->save_chain(job);
    }
}

/* The leader whose run in the round is the latest due; NULL if it has no runs. */
static const JobSpec *find_latest(const Job *job, const Round *round)
{
    const JobSpec *latest = NULL;

    for (size_t i = 0; i < job->spec->when.after.count; i++) {
        const JobSpec *leader = job->spec->when.after.items[i];
        const RotaRecord *run = round_get(round, leader->name);

        if (run && (!latest || run->due > round_get(round, latest->name)->due))
            latest = leader;
    }
    return latest;
}

/* Takes `values` and `lack`. */
static void ask_for_round(Job *job, const Round *round, ValuesBuilder *values, char *lack)
{
    const JobSpec *latest = find_latest(job, round);
    const RotaRecord *run = latest ? round_get(round, latest->name) : NULL;
    RotaInstant slot = round->slot != NO_ROUND_SLOT ? round->slot : run ? run->due : job_now(job);

    if (run && (round->slot_kind == SLOT_NONE || !job->spec->chain.clock))
        values_builder_set(values, "", VALUE_DATE, record_date(run, latest).text);
    values_builder_set(values, "", VALUE_FOLLOWS, "");
    values_builder_set_number(values, VALUE_ASKED, job_now(job));
    request_enqueue(&(Request){ job, ROTA_CAUSE_AFTER, slot, values_builder_end(values),
                                round->slot_kind, lack });
}

static void close_round(Job *job, Round *round)
{
    remember_closed(job, round->slot);
    g_ptr_array_remove(job->chain->rounds, round);
}

static void skip(Job *job, Round *round, char *lack)
{
    ask_for_round(job, round, values_builder_new(), lack);
    close_round(job, round);
}

/* Takes out of the round NO_ROUND_SLOT the runs of the leaders that have slots, or of the others.
 */
static void drop_unslotted(Job *job, bool with_slots)
{
    Round *round = chain_find_round(job->chain, NO_ROUND_SLOT);

    for (size_t i = 0; round && i < job->spec->when.after.count; i++) {
        const JobSpec *leader = job->spec->when.after.items[i];

        if ((job_spec_clock(leader) != NULL) == with_slots)
            g_hash_table_remove(round->runs, leader->name);
    }
    if (round && g_hash_table_size(round->runs) == 0)
        close_round(job, round);
}

static void run_round(Job *job, Round *round)
{
    g_autoptr(GPtrArray) runs = list_runs(job->spec, job->chain, round);
    bool has_borrowed = runs->len > g_hash_table_size(round->runs);
    ValuesBuilder *values = values_builder_new();

    inputs_inherit(job->spec, runs, values);
    ask_for_round(job, round, values, NULL);
    close_round(job, round);
    if (has_borrowed)
        drop_unslotted(job, false);
}

/* Names the first leader that the round lacks. The caller frees the result. */
static char *describe_first_lack(const Job *job, const Round *round)
{
    for (size_t i = 0; i < job->spec->when.after.count; i++) {
        const JobSpec *leader = job->spec->when.after.items[i];

        if (round_lacks(job->spec, job->chain, round, leader))
            return round_describe_lack(job->spec, job->chain, round, leader);
    }
    return g_strdup("its leaders have gone on to other runs");
}

static void run_complete_rounds(Job *job)
{
    GPtrArray *rounds = job->chain->rounds;

    for (unsigned i = 0; i < rounds->len;) {
        if (job->spec->when.after.count == 0)
            skip(job, rounds->pdata[i], g_strdup("the job no longer follows any other"));
        else if (is_complete(job, rounds->pdata[i]))
            run_round(job, rounds->pdata[i]);
        else
            i++;
    }
    while (rounds->len > MOST_OPEN_ROUNDS)
        skip(job, rounds->pdata[0], describe_first_lack(job, rounds->pdata[0]));
}

/* Of the leaders that the round waits for in vain, now that `mover` has got to a later one: itself,
 * or one without slots, whose next success is for that later round. NULL for none. */
static const JobSpec *find_lost_leader(Job *job, const Round *round, const JobSpec *mover)
{
    bool lends = job_spec_clock(mover) && round->slot_kind < SLOT_CHOSEN;

    for (size_t i = 0; i < job->spec->when.after.count; i++) {
        const JobSpec *leader = job->spec->when.after.items[i];

        if ((leader == mover || (lends && !job_spec_clock(leader))) &&
            round_lacks(job->spec, job->chain, round, leader) &&
            !is_running_in(job, leader, round->slot, false))
            return leader;
    }
    return NULL;
}

static void skip_rounds_before(Job *job, const JobSpec *mover, RotaInstant slot)
{
    GPtrArray *rounds = job->chain->rounds;

    for (unsigned i = 0; i < rounds->len && ((Round *)rounds->pdata[i])->slot < slot;) {
        Round *round = rounds->pdata[i];
        const JobSpec *lost = round->needs_history ? NULL : find_lost_leader(job, round, mover);

        if (lost)
            skip(job, round, round_describe_lack(job->spec, job->chain, round, lost));
        else
            i++;
    }
}

/* A run without a slot is not paired with one from before its job's last slot. */
static void skip_unslotted(Job *job)
{
    Round *round = chain_find_round(job->chain, NO_ROUND_SLOT);

    for (size_t i = 0; round && i < job->spec->when.after.count; i++) {
        const JobSpec *leader = job->spec->when.after.items[i];

        if (job_spec_clock(leader) && round_get(round, leader->name)) {
            ask_for_round(job, round, values_builder_new(), describe_first_lack(job, round));
            drop_unslotted(job, true);
            return;
        }
    }
}

/* 4. Hearing of a leader's run */

static bool is_declined(const RotaRecord *run)
{
    return run->status == ROTA_STATUS_SKIPPED || run->status == ROTA_STATUS_MISSED;
}

/* A leader's skipped round opens one here, so that this job too has a record of it. */
static bool opens_round(const ChainState *chain, const RotaRecord *run, RoundPlace place)
{
    if (run->slot_kind == SLOT_NONE)
        return run->status == ROTA_STATUS_OK && !was_closed(chain, place.round);
    if (is_declined(run) && !record_follows(run) && run->cause != ROTA_CAUSE_BACKFILL)
        return false;
    if (slot_is_rerun(run->slot_kind))
        return place.side == 0;
    return !was_closed(chain, place.round) && (place.side == 0 || place.round > chain->closed[0]);
}

/* Of a leader on all nodes, any node's success serves. */
static bool replaces(const JobSpec *leader, const RotaRecord *run, const Round *round)
{
    const RotaRecord *old = round_get(round, leader->name);
    bool has_succeeded = run->status == ROTA_STATUS_OK;

    if (round->slot == NO_ROUND_SLOT || is_declined(run))
        return has_succeeded;
    return !old || run->due > old->due ||
           (run->due == old->due && (has_succeeded || !leader->policy.nodes.all));
}

static bool had_succeeded_in_format_1(Job *job, const JobSpec *leader, const Round *round)
{
    g_autoptr(GSList) jobs = effects_of(job)->find(job, leader->name);
    bool needs_slot = round->slot_kind != SLOT_NONE && job_spec_clock(leader);
    RotaInstant earliest = needs_slot ? nearest_slot(job, leader, round->slot) : 0;

    for (const GSList *each = jobs; each; each = each->next) {
        const JobState *state = &((const Job *)each->data)->state;

        if (state->format_1_succeeded >= job->state.format_1_started &&
            state->last_success >= earliest)
            return true;
    }
    return false;
}

/* The first round after an upgrade gets the successes that the follower had been told of. */
static void add_format_1_successes(Job *job, Round *round)
{
    for (size_t i = 0; i < job->spec->when.after.count; i++) {
        const JobSpec *leader = job->spec->when.after.items[i];

        if (had_succeeded_in_format_1(job, leader, round))
            round_set(round, &(RotaRecord){ .job = leader->name, .status = ROTA_STATUS_OK });
    }
    job->state.format_1_started = 0;
    effects_of(job)->save(job);
}

static void enter(Job *job, const JobSpec *leader, const RotaRecord *run, RoundPlace place)
{
    ChainState *chain = job->chain;
    Round *round = chain_find_round(chain, place.round);

    if (!round && opens_round(chain, run, place))
        round = chain_add_round(chain, place.round);
    if (!round)
        return;
    round->slot_kind = MAX(round->slot_kind, is_declined(run) ? SLOT_CURRENT : run->slot_kind);
    if (job->state.format_1_started)
        add_format_1_successes(job, round);
    if (replaces(leader, run, round))
        round_set(round, run);
    if (slot_is_rerun(run->slot_kind) && !is_declined(run) &&
        g_hash_table_size(round->runs) < job->spec->when.after.count) {
        round->needs_history = chain->needs_review = true;
        effects_of(job)->wake(job);
    }
}

static const JobSpec *find_leader(const JobSpec *job, const char *name)
{
    for (size_t i = 0; i < job->when.after.count; i++) {
        if (g_str_equal(job->when.after.items[i]->name, name))
            return job->when.after.items[i];
    }
    return NULL;
}

void rounds_hear(Job *job, const RotaRecord *run)
{
    const JobSpec *leader = find_leader(job->spec, run->job);

    if (!leader)
        return;

    RoundPlace place = place_of(job, leader, run);
    bool had_rounds = job_chain(job)->rounds->len > 0;
    RotaInstant last_closed = job->chain->closed[0];

    if (place.side >= 0 && !(run->slot_kind == SLOT_NONE && is_declined(run)))
        enter(job, leader, run, place);
    if (run->slot_kind != SLOT_NONE && !slot_is_rerun(run->slot_kind) && !is_declined(run))
        skip_unslotted(job);
    if (place.round != NO_ROUND_SLOT && (run->slot_kind != SLOT_NONE || !is_declined(run)))
        skip_rounds_before(job, leader, place.round);
    run_complete_rounds(job);
    rounds_review_runs(job);
    if (had_rounds || job->chain->rounds->len > 0 || last_closed != job->chain->closed[0])
        effects_of(job)->save_chain(job);
}

/* 5. Reviewing rounds, after a change of the file or for their history */

void rounds_want_review(Job *job)
{
    for (GList *link = job->runs.head; link; link = link->next)
        ((Run *)link->data)->awaits_leader = false;
    if (!job->chain || job->chain->rounds->len == 0)
        return;
    job->chain->needs_review = true;
    effects_of(job)->save_chain(job);
}

RotaInstant rounds_review(Job *job)
{
    ChainState *chain = job->chain;

    for (unsigned i = 0; i < chain->rounds->len; i++) {
        if (((const Round *)chain->rounds->pdata[i])->needs_history)
            return ((const Round *)chain->rounds->pdata[i])->slot;
    }
    chain->needs_review = false;
    run_complete_rounds(job);
    effects_of(job)->save_chain(job);
    return 0;
}

void rounds_add_history(Job *job, RotaInstant slot, const GPtrArray *runs)
{
    Round *round = chain_find_round(job->chain, slot);

    if (!round || !round->needs_history)
        return;
    round->needs_history = false;
    for (unsigned i = 0; i < runs->len; i++) {
        const RotaRecord *run = runs->pdata[i];

        if (find_leader(job->spec, run->job) && !round_get(round, run->job))
            round_set(round, run);
    }
}
