/* Decides which runs of a cluster go on without their node's lease, and for how long. */

#include "lib/base/time.h"
#include "rules/rules.h"
#include "rules/slots.h"

bool run_outlives_lease(const Run *run)
{
    const Policy *policy = &run->job->spec->policy;
    RotaRecord lost = run->record;
    GBytes *checkpoint = run->first_checkpoint.bytes;

    lost.status = ROTA_STATUS_INTERRUPTED;
    return !policy->pool && !(checkpoint && g_bytes_get_size(checkpoint) > 0) &&
           !policy_next_attempt(policy, &lost, false).again;
}

RotaInstant job_slot_after(const JobSpec *job, const JobState *state, RotaInstant instant)
{
    JobState later = *state;

    slots_pass(&later, instant);
    return job->when.enabled ? slots_next(&job->when, &later) : ROTA_NEVER;
}

RotaInstant run_latest_end(const Run *run, RotaInstant lease_end)
{
    const Job *job = run->job;
    const Policy *policy = &job->spec->policy;
    RotaInstant timeout = rota_time_add(run->record.started, policy->timeout);
    RotaInstant slot = job_slot_after(job->spec, &job->state, lease_end);

    return MIN(slot, rota_time_add(timeout, policy->grace));
}
