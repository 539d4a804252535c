/* Keeps a job's marks true when its spec, or the clock, has changed under them. */

#include "base/log.h"
#include "base/time.h"
#include "config/spec.h"
#include "jobs/rules/rules.h"
#include "jobs/rules/slots.h"

bool account_follows_spec(const Account *account)
{
    const JobState *state = &account->state;
    const Triggers *when = &account->spec->when;

    return !state->retired && state->every == when->every && state->disabled != when->enabled &&
           state->schedule_digest == job_spec_schedule_digest(account->spec);
}

/* A new job, or a changed schedule, has no past slots. */
static void restart_what_changed(Account *account, RotaInstant now)
{
    const Triggers *when = &account->spec->when;
    JobState *state = &account->state;
    uint64_t digest = job_spec_schedule_digest(account->spec);

    if (state->retired)
        state->started = account_new_stamp(account);
    if (state->retired || (state->schedule_digest != digest &&
                           state->schedule_digest != triggers_format_1_digest(when)))
        slots_restart_schedules(state, now);
    if (state->retired || state->every != when->every)
        slots_restart_interval(when, state, now);
    state->retired = false;
    state->schedule_digest = digest;
}

static void take_up_spec(Account *account, RotaInstant now)
{
    bool is_enabled = account->spec->when.enabled;

    restart_what_changed(account, now);
    account_rewind(account);
    if (account->state.disabled && is_enabled)
        account_skip_to_now(account, "the job was disabled");
    bool was_disabled = account->state.disabled;
    account->state.disabled = !is_enabled;
    if (!is_enabled && !was_disabled)
        account_hold(account);
    ledger_of(account)->save(account);
}

/* A startup or boot run is owed only to the jobs that the daemon starts with. */
static void plan_startup(Account *account, bool at_startup, RotaInstant now)
{
    const Triggers *when = &account->spec->when;
    bool is_owed = when->at_startup || account_owes_boot_run(account);

    if (at_startup || (!when->at_startup && !when->at_boot))
        account->startup = ROTA_NEVER;
    if (at_startup && is_owed && account_is_ticking(account))
        account->startup = rota_time_add(now, MAX(when->delay, 0));
    if (account->startup == ROTA_NEVER && account_owes_boot_run(account)) {
        account->state.boot = account->ledger->boot;
        ledger_of(account)->save(account);
    }
}

/* A slot that was waiting out more jitter than the job has now is not late for that. */
static void take_up_jitter(Account *account, RotaInstant now)
{
    JobState *state = &account->state;

    if (state->jitter == account->jitter ||
        (state->jitter > account->jitter && slots_next(&account->spec->when, state) <= now))
        return;
    state->jitter = account->jitter;
    ledger_of(account)->save(account);
}

void account_adopt(Account *account, bool at_startup)
{
    RotaInstant now = account_now(account);

    account->jitter = policy_jitter(account->spec, account->ledger->id);
    account_follow_zone(account);
    if (account_follows_spec(account))
        account_rewind(account);
    else
        take_up_spec(account, now);
    take_up_jitter(account, now);
    plan_startup(account, at_startup, now);
    checkpoint_review(account);
}

static bool has_not_started(const OpenRun *run)
{
    return run->record.started == ROTA_NEVER;
}

void account_retire(Account *account)
{
    account->state.retired = true;
    ledger_of(account)->save(account);
    account_cancel(account, "the job was removed", has_not_started);
}

void account_rewind(Account *account)
{
    JobState *state = &account->state;
    JobState before = *state;

    if (slots_rewind(&account->spec->when, state, account_now(account)))
        rota_log_about(
            ROTA_LOG_WARNING, account->name, 0,
            "it is on record for %s, so the clock was wrong or is now; starting again from now",
            rota_instant_format(MAX(before.cursor, before.newest_slot)).text);
    if (state->cursor != before.cursor || state->newest_slot != before.newest_slot ||
        state->last_tick != before.last_tick || state->rewound_from != before.rewound_from)
        ledger_of(account)->save(account);
}

void account_follow_clock(Account *account, RotaDuration step)
{
    JobState *state = &account->state;

    state->last_tick = rota_time_add(state->last_tick, step);
    if (account->startup != ROTA_NEVER)
        account->startup = rota_time_add(account->startup, step);
    if (step < -ROTA_CLOCK_CORRECTION_LIMIT) {
        slots_remember(state, account_now(account));
        slots_restart_schedules(state, account_now(account));
    }
    account_rewind(account);

    /* An interval has moved with the clock, so none of its slots can come twice. */
    if (account->spec->when.schedule_count == 0)
        state->rewound_from = 0;
    ledger_of(account)->save(account);
}
