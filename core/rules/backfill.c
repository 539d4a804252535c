/* Takes a job through past slots, one at a time and no faster than its followers. */

#include "config/spec.h"
#include "lib/base/digest.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "model/filter.h"
#include "model/params.h"
#include "rules/rules.h"

/* A follower's end wakes the job. This is for when one is paused, or removed. */
#define RECHECK_PERIOD ROTA_SECOND

static bool has_backlog_below(Job *job, unsigned least, bool with_held)
{
    if (job->spec->followers.count == 0)
        return false;

    g_autofree const char **below = chain_list_jobs(job->spec, CHAIN_BELOW);
    bool has_backlog = effects_of(job)->count_backlog(job, below, with_held) >= least;

    job->recheck = has_backlog ? job_now(job) + RECHECK_PERIOD : 0;
    return has_backlog;
}

bool job_awaits_followers(Job *job, bool with_held)
{
    bool allows_overlap = job->spec->policy.overlap == OVERLAP_ALLOW;

    return has_backlog_below(job, allows_overlap ? MOST_AHEAD : 1, with_held);
}

/* 0 for a job that has no slots. */
static uint64_t digest_series(Job *job)
{
    const JobSpec *clock = job_spec_clock(job->spec);

    if (!clock)
        return 0;

    SlotSeries slots = job_find_series(job, clock);
    uint64_t digest =
        rota_digest_number(triggers_schedule_digest(slots.when) + filter_digest(slots.when->filter),
                           (uint64_t)slots.every);
    return rota_digest_number(digest, slots.every ? (uint64_t)(slots.tick % slots.every) : 0);
}

bool backfill_begin(Job *job, const ActionRequest *asked, ActionResult *result, GError **error)
{
    if (chain_is_backfilling(job->chain))
        return rota_throw(error, ROTA_ERROR_FAILED,
                          "job \"%s\" has a backfill under way; wait for it, or end it with `rota "
                          "cancel`",
                          job->name);
    if (!job_is_ticking(job))
        return rota_throw(error, ROTA_ERROR_FAILED, "job \"%s\" is %s", job->name,
                          job->state.paused ? "paused; `rota resume` it first"
                                            : "disabled; enable it first");
    if (!params_check_given(job->spec, asked->values, error))
        return false;
    backfill_free(job_chain(job)->backfill);
    job->chain->backfill = backfill_new(job_now(job), asked->ranges, asked->slots, asked->values);
    job->chain->backfill->series = digest_series(job);
    effects_of(job)->save_chain(job);
    *result = (ActionResult){ .changed = true, .backfill = job->chain->backfill->asked };
    return true;
}

static void end(Job *job, BackfillPhase phase)
{
    job->chain->backfill->phase = phase;
    g_array_set_size(job->chain->backfill->ranges, 0);
    effects_of(job)->save_chain(job);
}

RotaInstant backfill_cancel(Job *job)
{
    if (!chain_is_backfilling(job->chain))
        return 0;
    end(job, BACKFILL_CANCELLED);
    return job->chain->backfill->asked;
}

/* 0 if there is none.  */
static RotaInstant next_slot(Job *job)
{
    const JobSpec *clock = job_spec_clock(job->spec);
    GArray *ranges = job->chain->backfill->ranges;

    while (clock && ranges->len > 0) {
        SlotSeries slots = job_find_series(job, clock);
        TimeRange range = g_array_index(ranges, TimeRange, 0);
        RotaInstant slot = series_after(&slots, range.first - 1);

        if (slot <= range.last)
            return slot;
        g_array_remove_index(ranges, 0);
    }
    return 0;
}

static void begin_slot(Job *job, RotaInstant slot, const GPtrArray *history)
{
    Backfill *backfill = job->chain->backfill;

    g_array_index(backfill->ranges, TimeRange, 0).first = slot + 1;
    backfill->begun++;
    backfill->total = MAX(backfill->total, backfill->begun);
    effects_of(job)->save_chain(job);

    Request request = reruns_make_backfill(job, slot, history);
    request_enqueue(&request);
}

static bool is_free(const Job *job)
{
    return chain_is_backfilling(job->chain) && job_is_ticking(job) && job->runs.length == 0;
}

RotaInstant backfill_wakeup(const Job *job)
{
    return !is_free(job) || job->recalls ? ROTA_NEVER : job->recheck ? job->recheck : job_now(job);
}

RotaInstant backfill_advance(Job *job)
{
    if (!is_free(job) || job->recalls)
        return 0;

    RotaInstant slot = next_slot(job);
    if (job->chain->backfill->begun < job->chain->backfill->total &&
        job->chain->backfill->series != digest_series(job)) {
        rota_log_about(
            ROTA_LOG_WARNING, job->name, 0,
            "its backfill ends here, as its schedule has changed; ask for the rest anew");
        end(job, BACKFILL_RESCHEDULED);
        return 0;
    }
    if (!slot && !has_backlog_below(job, 1, true))
        end(job, BACKFILL_FINISHED);
    if (!slot || job_awaits_followers(job, true))
        return 0;
    if (job->spec->chain.clock)
        return slot;
    begin_slot(job, slot, NULL);
    return 0;
}

void backfill_add_history(Job *job, RotaInstant slot, const GPtrArray *history)
{
    if (is_free(job) && next_slot(job) == slot)
        begin_slot(job, slot, history);
}

/* A slot that has succeeded in some other way meanwhile is not run again. */
static void leave_out(Backfill *backfill, RotaInstant slot)
{
    for (unsigned i = 0; i < backfill->ranges->len; i++) {
        TimeRange *range = &g_array_index(backfill->ranges, TimeRange, i);
        TimeRange rest = { slot + 1, range->last };

        if (range->first <= slot && slot <= range->last) {
            range->last = slot - 1;
            g_array_insert_val(backfill->ranges, i + 1, rest);
            backfill->total--;
            return;
        }
    }
}

/* A round that an earlier backfill left open may be skipped during this one. */
static bool is_of_backfill(const Job *job, const RotaRecord *run)
{
    const char *origin = values_get_in(run->values, VALUE_ORIGIN, job->name);
    int64_t first = job->chain->backfill->first_run;

    return g_str_equal(run->job, job->name) ||
           (origin && first && g_ascii_strtoll(origin, NULL, 10) >= first);
}

void backfill_hear(Job *job, const RotaRecord *run)
{
    if (!chain_is_backfilling(job->chain))
        return;

    Backfill *backfill = job->chain->backfill;
    bool is_backfilled = run->slot_kind == SLOT_BACKFILLED && is_of_backfill(job, run);

    if (is_backfilled && !backfill->first_run)
        backfill->first_run = run->id;
    if (is_backfilled && !record_is_done(run))
        backfill_add_failure(backfill, run);
    else if (run->status == ROTA_STATUS_OK && run->slot_kind != SLOT_NONE)
        leave_out(backfill, run->due);
    effects_of(job)->save_chain(job);
}
