/* Decides which runs of a cluster go on without their node's lease, and for how long. */

#include "base/time.h"
#include "jobs/rules/rules.h"
#include "jobs/rules/slots.h"

bool run_outlives_lease(const OpenRun *run)
{
    const Policy *policy = &run->account->spec->policy;
    RotaRecord lost = run->record;

    lost.status = ROTA_STATUS_INTERRUPTED;
    return !policy->pool && !run->first_checkpoint.bytes &&
           !policy_next_attempt(policy, &lost, false).again;
}

RotaInstant job_slot_after(const JobSpec *job, const JobState *marks, RotaInstant instant)
{
    JobState later = *marks;

    slots_pass(&later, instant);
    return job->when.enabled ? slots_next(&job->when, &later) : ROTA_NEVER;
}

RotaInstant run_latest_end(const OpenRun *run, RotaInstant lease_end)
{
    const Account *account = run->account;
    const Policy *policy = &account->spec->policy;
    RotaInstant timeout = rota_time_add(run->record.started, policy->timeout);
    RotaInstant slot = job_slot_after(account->spec, &account->state, lease_end);

    return MIN(slot, rota_time_add(timeout, policy->grace));
}
