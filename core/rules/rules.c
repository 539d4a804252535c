/* Gathers the rules for a store that applies them itself. */

#include "rules/rules.h"

const Rules rules = {
    .follows_spec = job_follows_spec,
    .adopt = job_adopt,
    .retire = job_retire,
    .jitter = policy_jitter,
    .next = job_next,
    .rewind = job_rewind,
    .fire = job_fire,
    .act = job_act,
    .start = run_start,
    .resumes = checkpoint_resumes,
    .checkpoint = checkpoint_save,
    .end = run_end,
    .conclude = job_conclude,
    .outlives_lease = run_outlives_lease,
    .latest_end = run_latest_end,
    .receive = job_receive,
};
