/* Works out which of a follower's rounds a leader's run belongs to.
 *
 * Each slot of the follower's clock has a round, and a run belongs to the round that is nearest to
 * its slot. Runs that have no slot are a round by their `due` if they must all come of one run.
 * Otherwise they meet in the round NO_ROUND_SLOT, which holds each leader's newest success. */

#include "lib/base/time.h"
#include "rules/rules.h"

/* For a leader that has no slots, it pairs the rounds with themselves. */
static Pairing find_pairing(Job *job, const JobSpec *leader)
{
    const JobSpec *rounds = job->spec->chain.clock;
    const JobSpec *clock = job_spec_clock(leader) ? job_spec_clock(leader) : rounds;

    return pairing_of(job->spec, job_find_series(job, rounds), clock, job_find_series(job, clock));
}

RotaInstant rounds_nearest_slot(Job *job, const JobSpec *leader, RotaInstant round)
{
    const JobSpec *clock = job_spec_clock(leader);

    if (!clock || clock == job->spec->chain.clock)
        return round;

    Pairing pairing = find_pairing(job, leader);
    return pairing_slot(&pairing, round);
}

static bool comes_of_one_run(const JobSpec *follower, const RotaRecord *run)
{
    const JobSpec *source = follower->chain.source;

    return follower->when.after.count == 1 ||
           (source && (g_str_equal(run->job, source->name) ||
                       values_get_in(run->values, VALUE_ORIGIN, source->name)));
}

RoundPlace rounds_place(Job *job, const JobSpec *leader, const RotaRecord *run)
{
    const JobSpec *clock = job->spec->chain.clock;

    if (run->slot_kind == SLOT_NONE)
        return (RoundPlace){ comes_of_one_run(job->spec, run) ? run->due : NO_ROUND_SLOT, 0 };
    if (!clock || job_spec_clock(leader) == clock)
        return (RoundPlace){ run->due, 0 };

    Pairing pairing = find_pairing(job, leader);
    RotaInstant round = pairing_round(&pairing, run->due);
    RotaInstant nearest = job_spec_clock(leader) ? pairing_slot(&pairing, round) : run->due;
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

            RoundPlace place = rounds_place(job, leader, run);
            if (only_reruns ? place.round == round && place.side == 0
                            : place.round == round || round == NO_ROUND_SLOT || lends_any)
                return true;
        }
    }
    return false;
}

bool rounds_has_running(Job *job, const JobSpec *leader, RotaInstant round)
{
    return is_running_in(job, leader, round, false);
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

    for (GList *link = job->runs.head; link; link = link->next) {
        Run *run = link->data;

        if (!record_follows(&run->record))
            continue;

        bool awaits = run->record.started == ROTA_NEVER && has_running_leader(run);
        has_changed |= awaits != run->awaits_others;
        run->awaits_others = awaits;
    }
    if (has_changed)
        effects_of(job)->wake(job);
}

/* The leader's slots that can serve for the round: from its nearest to the round's end. */
static TimeRange find_serving_slots(Job *job, const JobSpec *leader, RotaInstant round)
{
    if (job_spec_clock(leader) == job->spec->chain.clock)
        return (TimeRange){ round, round };

    Pairing pairing = find_pairing(job, leader);
    RotaInstant end =
        round + (series_after(&pairing.rounds, round) - round - 1) / 2 + pairing.offset;
    if (!job_spec_clock(leader))
        return (TimeRange){ 0, end };

    RotaInstant first = pairing_slot(&pairing, round);
    return (TimeRange){ first, series_after(&pairing.slots, first) > end ? first : end };
}

GArray *rounds_list_lookups(Job *job, RotaInstant slot)
{
    GArray *lookups = g_array_new(FALSE, FALSE, sizeof(Lookup));

    g_array_append_vals(lookups, &(Lookup){ job->name, { slot, slot } }, 1);
    for (size_t i = 0; i < job->spec->when.after.count; i++) {
        const JobSpec *leader = job->spec->when.after.items[i];

        g_array_append_vals(lookups,
                            &(Lookup){ leader->name, find_serving_slots(job, leader, slot) }, 1);
    }
    return lookups;
}
