/* Gathers the runs of a follower's leaders into rounds, and asks for its run when one is complete.
 */

#include <inttypes.h>
#include <string.h>

#include "lib/base/time.h"
#include "rules/rules.h"

/* More than `catch-up: all` goes back. The history completes a round that is dropped for this. */
enum { MOST_OPEN_ROUNDS = 128 };

/* 1. What a round lacks */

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

static bool has_success(const JobSpec *job, const ChainState *chain, const Round *round,
                        const JobSpec *leader)
{
    const RotaRecord *run = run_of(job, chain, round, leader);

    return run && run->status == ROTA_STATUS_OK;
}

static GHashTable *find_outdated(const JobSpec *job, const ChainState *chain, const Round *round)
{
    g_autoptr(GPtrArray) runs = list_runs(job, chain, round);

    return inputs_find_outdated(job, runs, round->slot == NO_ROUND_SLOT);
}

bool round_lacks(const JobSpec *job, const ChainState *chain, const Round *round,
                 const JobSpec *leader)
{
    if (!has_success(job, chain, round, leader))
        return true;

    g_autoptr(GHashTable) outdated =
        leader->when.after.count > 0 ? find_outdated(job, chain, round) : NULL;
    return outdated && g_hash_table_contains(outdated, leader->name);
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
        if (!has_success(job->spec, job->chain, round, leaders->items[i]) ||
            rounds_has_running(job, leaders->items[i], round->slot))
            return false;
    }

    g_autoptr(GHashTable) outdated = find_outdated(job->spec, job->chain, round);
    return g_hash_table_size(outdated) == 0;
}

/* 2. Closing a round */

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

/* Of a leader on all nodes, one node may be further behind than is remembered. */
static bool was_closed(const ChainState *chain, const JobSpec *leader, RotaInstant slot)
{
    for (int i = 0; i < CLOSED_ROUNDS; i++) {
        if (chain->closed[i] == slot)
            return true;
    }
    return leader->policy.nodes.all && slot < chain->closed[CLOSED_ROUNDS - 1];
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
    if (run && round->slot != NO_ROUND_SLOT && round->slot_kind == SLOT_NONE &&
        record_is_for_event(run))
        values_builder_set(values, "", VALUE_EVENT, "");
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

/* The record has the origins of the round's runs, so that a backfill hears of it; unless one of
 * those has failed, which it has heard of. */
static void skip(Job *job, Round *round, char *lack)
{
    g_autoptr(GPtrArray) runs = list_runs(job->spec, job->chain, round);
    ValuesBuilder *values = values_builder_new();
    bool has_failure = false;

    for (unsigned i = 0; i < runs->len; i++)
        has_failure |= ((const RotaRecord *)runs->pdata[i])->status != ROTA_STATUS_OK;
    if (runs->len > 0 && !has_failure)
        inputs_inherit(job->spec, runs, values);
    g_tree_remove(values, VALUE_LEADERS);
    ask_for_round(job, round, values, lack);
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
    while (rounds->len > MOST_OPEN_ROUNDS && !job->chain->needs_review)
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
            !rounds_has_running(job, leader, round->slot))
            return leader;
    }
    return NULL;
}

static bool is_declined(const RotaRecord *run)
{
    return run->status == ROTA_STATUS_SKIPPED || run->status == ROTA_STATUS_MISSED;
}

/* Whether the run shows that its job is done with earlier rounds. One that was asked for ahead of
 * its time does not, nor a slot that comes during a backfill. */
static bool has_moved_on(Job *job, const RotaRecord *run)
{
    g_autoptr(GSList) jobs = effects_of(job)->find(job, run->job);
    bool is_backfilling = jobs && chain_is_backfilling(((const Job *)jobs->data)->chain);

    if (run->slot_kind == SLOT_NONE && is_declined(run))
        return false;
    return (run->due <= job_now(job) || !job->spec->chain.clock) &&
           (run->slot_kind == SLOT_BACKFILLED || !is_backfilling);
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

/* 3. Hearing of a leader's run */

/* A leader's skipped round opens one here, so that this job too has a record of it. A run that
 * found nothing to do opens none. */
static bool opens_round(const ChainState *chain, const JobSpec *leader, const RotaRecord *run,
                        RoundPlace place)
{
    if (run->slot_kind == SLOT_NONE)
        return run->status == ROTA_STATUS_OK && !was_closed(chain, leader, place.round);
    if (is_declined(run) &&
        (record_is_done(run) || (!record_follows(run) && run->cause != ROTA_CAUSE_BACKFILL)))
        return false;
    if (slot_is_rerun(run->slot_kind))
        return place.side == 0;
    return !was_closed(chain, leader, place.round) &&
           (place.side == 0 || place.round > chain->closed[0]);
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
    RotaInstant earliest = needs_slot ? rounds_nearest_slot(job, leader, round->slot) : 0;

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

    if (!round && opens_round(chain, leader, run, place))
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

    RoundPlace place = rounds_place(job, leader, run);
    bool had_rounds = job_chain(job)->rounds->len > 0;
    RotaInstant last_closed = job->chain->closed[0];

    if (place.side >= 0 && !(run->slot_kind == SLOT_NONE && is_declined(run)))
        enter(job, leader, run, place);
    if (run->slot_kind != SLOT_NONE && !slot_is_rerun(run->slot_kind) && !is_declined(run))
        skip_unslotted(job);
    if (place.round != NO_ROUND_SLOT && has_moved_on(job, run))
        skip_rounds_before(job, leader, place.round);
    run_complete_rounds(job);
    rounds_review_runs(job);
    if (had_rounds || job->chain->rounds->len > 0 || last_closed != job->chain->closed[0])
        effects_of(job)->save_chain(job);
}

/* 4. Reviewing rounds, after a change of the file or for their history */

static bool has_awaiting_run(const Job *job)
{
    for (const GList *link = job->runs.head; link; link = link->next) {
        if (((const Run *)link->data)->awaits_others)
            return true;
    }
    return false;
}

void rounds_want_review(Job *job)
{
    if (!(job->chain && job->chain->rounds->len > 0) && !has_awaiting_run(job))
        return;
    job_chain(job)->needs_review = true;
    effects_of(job)->save_chain(job);
}

/* Under another schedule a leader's run may be nearest to another round. */
static void move_run(Job *job, Round *round, const JobSpec *leader)
{
    const RotaRecord *run = round_get(round, leader->name);
    RotaInstant slot =
        run && run->slot_kind != SLOT_NONE ? rounds_place(job, leader, run).round : 0;

    if (!slot || slot == round->slot)
        return;

    Round *other = chain_find_round(job->chain, slot);
    if (!other)
        other = chain_add_round(job->chain, slot);
    other->slot_kind = MAX(other->slot_kind, round->slot_kind);
    if (replaces(leader, run, other))
        round_set(other, run);
    g_hash_table_remove(round->runs, leader->name);
}

static void move_runs(Job *job)
{
    g_autoptr(GPtrArray) rounds = g_ptr_array_new();

    g_ptr_array_extend(rounds, job->chain->rounds, NULL, NULL);
    for (unsigned i = 0; i < rounds->len; i++) {
        Round *round = rounds->pdata[i];
        bool had_runs = g_hash_table_size(round->runs) > 0;

        for (size_t j = 0; j < job->spec->when.after.count; j++)
            move_run(job, round, job->spec->when.after.items[j]);
        if (had_runs && g_hash_table_size(round->runs) == 0)
            g_ptr_array_remove(job->chain->rounds, round);
    }
}

RotaInstant rounds_review(Job *job)
{
    ChainState *chain = job->chain;

    for (unsigned i = 0; i < chain->rounds->len; i++) {
        if (((const Round *)chain->rounds->pdata[i])->needs_history)
            return ((const Round *)chain->rounds->pdata[i])->slot;
    }
    chain->needs_review = false;
    move_runs(job);
    run_complete_rounds(job);
    rounds_review_runs(job);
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

        if (find_leader(job->spec, run->job) && !round_get(round, run->job) && !is_declined(run))
            round_set(round, run);
    }
}
