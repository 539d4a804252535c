/* Decides overlap, retries, notices and jitter. */

#include "jobs/rules/policy.h"

#include "base/digest.h"

Admission policy_admit(const Policy *policy, unsigned earlier)
{
    if (earlier == 0 || policy->overlap == OVERLAP_ALLOW)
        return ADMIT_START;
    if (policy->overlap == OVERLAP_REPLACE)
        return ADMIT_STOP_OTHERS;
    return policy->overlap == OVERLAP_QUEUE && earlier == 1 ? ADMIT_WAIT : ADMIT_SKIP;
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

    if (ended->status == ROTA_STATUS_INTERRUPTED && resumable)
        return (NextAttempt){ true, ROTA_CAUSE_RESUME, 0 };
    if (!rota_status_is_failure(ended->status) || ended->status == ROTA_STATUS_MISSED ||
        failures >= policy->retry.attempts)
        return (NextAttempt){ .again = false };
    return (NextAttempt){ true, ROTA_CAUSE_RETRY, retry_delay(&policy->retry, failures) };
}

bool policy_notifies(const Policy *policy, RotaStatus status, bool was_failing)
{
    if (rota_status_is_failure(status))
        return policy->notify == NOTIFY_ALWAYS || !was_failing;
    return status == ROTA_STATUS_OK && policy->notify == NOTIFY_CHANGE && was_failing;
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
