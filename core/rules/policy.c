/* Decides overlap, retries, the reserve of places and jitter. */

#include "rules/policy.h"

#include "lib/base/digest.h"

/* How often a run is begun again with no checkpoint to go on from. */
enum { MOST_BLIND_RESUMES = 5 };

static unsigned count_overlapping(const Job *job)
{
    unsigned count = 0;

    for (const GList *link = job->runs.head; link && count < 2; link = link->next)
        count += !record_is_backlog(&((const Run *)link->data)->record);
    return count;
}

/* Each failure gets its own run of a handler. A backlog neither skips a run nor is skipped. */
RequestOutcome policy_admit(const Job *job, const RotaRecord *asked)
{
    Overlap overlap = job->spec->policy.overlap;

    if (job->runs.length == 0 || overlap == OVERLAP_ALLOW || record_about(asked))
        return REQUEST_STARTS;

    unsigned earlier = count_overlapping(job);
    if (earlier == 0 || record_is_backlog(asked))
        return REQUEST_QUEUED;
    if (overlap == OVERLAP_REPLACE)
        return REQUEST_REPLACES;
    return overlap == OVERLAP_QUEUE && (earlier == 1 || asked->cause == ROTA_CAUSE_AFTER)
               ? REQUEST_QUEUED
               : REQUEST_SKIPPED;
}

unsigned policy_unreserved(unsigned max_running)
{
    return max_running - (max_running + 3) / 4;
}

static RotaDuration retry_delay(const Retry *retry, unsigned failures)
{
    double delay = (double)retry->delay;
    double factor = retry->backoff;

    /* The power by squaring: `attempts` may be in the millions. */
    for (unsigned power = failures - 1; power > 0 && delay > 0; power >>= 1) {
        if (power & 1)
            delay *= factor;
        factor *= factor;
    }
    return delay < (double)retry->max_delay ? (RotaDuration)delay : retry->max_delay;
}

NextAttempt policy_next_attempt(const Policy *policy, const RotaRecord *ended, bool resumable)
{
    unsigned failures = ended->attempt - ended->resumes;

    /* An alert had better come twice than never. */
    bool is_lost_alert = record_about(ended) && ended->status == ROTA_STATUS_INTERRUPTED;
    unsigned attempts = MAX(policy->retry.attempts, is_lost_alert ? 2 : 1);

    /* A backfill outlasts a restart, and so does the slot that it was at. */
    bool is_backfilled = ended->slot_kind == SLOT_BACKFILLED && ended->resumes < MOST_BLIND_RESUMES;

    if (ended->status == ROTA_STATUS_INTERRUPTED && (resumable || is_backfilled))
        return (NextAttempt){ true, ROTA_CAUSE_RESUME, 0 };
    if (!rota_status_is_failure(ended->status) || ended->status == ROTA_STATUS_MISSED ||
        failures >= attempts)
        return (NextAttempt){ .again = false };
    return (NextAttempt){ true, ROTA_CAUSE_RETRY, retry_delay(&policy->retry, failures) };
}

RotaDuration policy_longest_wait(const Policy *policy, const RotaRecord *waiting)
{
    if (waiting->cause == ROTA_CAUSE_RESUME)
        return policy->timeout;
    return waiting->attempt > 1 ? policy->retry.max_delay : 0;
}

RotaDuration policy_jitter(const JobSpec *job, uint64_t store)
{
    uint64_t choices = (uint64_t)(job->when.jitter / ROTA_MILLISECOND);

    if (choices == 0)
        return 0;

    /* The store's id comes last, and so spreads names that differ only in their last letter. */
    uint64_t digest = rota_digest_number(rota_digest_text(ROTA_DIGEST_START, job->name), store);
    return (RotaDuration)((digest ^ (digest >> 32)) % choices) * ROTA_MILLISECOND;
}
