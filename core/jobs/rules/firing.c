/* Turns a job's due slots into runs. */

#include "base/time.h"
#include "jobs/rules/rules.h"
#include "jobs/rules/slots.h"

RotaInstant account_next(const Account *account)
{
    if (!account_is_ticking(account))
        return ROTA_NEVER;

    RotaInstant slot = slots_next(&account->spec->when, &account->state);
    return rota_time_add(MIN(slot, account->startup), account->jitter);
}

static void record_passed(Account *account, const PassedSlots *passed, RotaStatus status,
                          const char *reason)
{
    RotaRecord record = account_new_record(account, ROTA_CAUSE_SCHEDULE, passed->first);
    g_autofree char *message =
        g_strconcat(reason, passed->estimated ? " (the count is an estimate)" : "", NULL);

    record.count = passed->count;
    account_pass_over(account, &record, status, message);
}

static void settle_startup(Account *account)
{
    account->startup = ROTA_NEVER;
    account->state.boot = account->ledger->boot;
}

void account_skip_to_now(Account *account, const char *reason)
{
    RotaInstant now = account_now(account) - account->jitter;
    PassedSlots passed = slots_due(&account->spec->when, &account->state, now);

    if (passed.count > 0) {
        slots_pass(&account->state, now);
        record_passed(account, &passed, ROTA_STATUS_SKIPPED, reason);
    }
    if (account->startup <= now)
        settle_startup(account);
    account->is_behind = false;
}

/* Whether a due slot is left for when the job's runs have ended. `catch-up: all` wants every slot,
 * so it holds one back that `overlap` would skip. */
static bool must_hold(const Account *account, const SlotPlan *plan)
{
    const Policy *policy = &account->spec->policy;

    if (policy->catch_up != CATCH_UP_ALL || account->runs.length == 0 || plan->slot == ROTA_NEVER)
        return false;
    return account->is_behind || plan->more ||
           policy_admit(policy, account->runs.length) == ADMIT_SKIP;
}

static const char *why_missed(const Account *account)
{
    if (account->is_behind && account->spec->policy.catch_up == CATCH_UP_ALL)
        return "the job is more than " G_STRINGIFY(MOST_CAUGHT_UP) " slots behind";
    return "the daemon was down, the machine slept or the clock jumped";
}

static RotaDuration tolerance(const Account *account)
{
    return rota_time_add(SLOT_TOLERANCE, MAX(account->state.jitter - account->jitter, 0));
}

/* `now` is less the job's jitter. The marks move first: a claim carries them. */
static void carry_out(Account *account, const SlotPlan *plan, RotaInstant now)
{
    RotaInstant earliest = rota_time_add(now, -tolerance(account));

    if (plan->slot == ROTA_NEVER && plan->passed.count == 0)
        return;
    account->state.jitter = account->jitter;

    slots_pass(&account->state, MIN(plan->slot, now));
    if (plan->passed.count > 0 && plan->passed.first < earliest)
        record_passed(account, &plan->passed, ROTA_STATUS_MISSED, why_missed(account));
    else if (plan->passed.count > 0)
        record_passed(account, &plan->passed, ROTA_STATUS_SKIPPED, "a newer slot was already due");
    account->is_behind = plan->more;

    if (plan->slot != ROTA_NEVER) {
        bool is_late = plan->slot < earliest;
        RotaRecord record = account_new_record(
            account, is_late ? ROTA_CAUSE_CATCH_UP : ROTA_CAUSE_SCHEDULE, plan->slot);
        account_request(account, &record);
    }
}

/* A slot that runs at the same moment serves as the startup run too. */
static void fire_startup(Account *account, bool slot_runs)
{
    RotaCause cause = account_owes_boot_run(account) ? ROTA_CAUSE_BOOT : ROTA_CAUSE_STARTUP;
    RotaInstant due = account->startup;

    settle_startup(account);
    if (!slot_runs) {
        RotaRecord record = account_new_record(account, cause, due);
        account_request(account, &record);
    }
}

bool account_fire(Account *account)
{
    const JobSpec *spec = account->spec;

    if (!account_is_ticking(account))
        return true;

    RotaInstant now = account_now(account) - account->jitter;
    SlotPlan plan =
        slots_plan(&spec->when, spec->policy.catch_up, &account->state, now, tolerance(account));
    if (must_hold(account, &plan)) {
        account->is_behind = true;
        return false;
    }
    if (account->startup <= now)
        fire_startup(account, plan.slot != ROTA_NEVER);
    carry_out(account, &plan, now);
    return true;
}
