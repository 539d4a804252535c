/* Gathers the rules for a store that applies them itself. */

#include "jobs/rules/rules.h"

const Rules rules = {
    .follows_spec = account_follows_spec,
    .adopt = account_adopt,
    .retire = account_retire,
    .jitter = policy_jitter,
    .next = account_next,
    .rewind = account_rewind,
    .fire = account_fire,
    .steer = account_steer,
    .start = run_start,
    .resumes = checkpoint_resumes,
    .checkpoint = checkpoint_save,
    .end = run_end,
    .conclude = sequel_conclude,
    .outlives_lease = run_outlives_lease,
    .latest_end = run_latest_end,
    .receive = account_receive,
};
