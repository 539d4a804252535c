/* Turns the passing of time into runs.
 *
 * Each job has one timer, on the uptime clock. Its marks are wall times, and the two clocks differ
 * by an offset that changes only when the wall clock is set. Then every timer is armed anew, and
 * what counts elapsed time is moved along with the clock. */

#include "base/log.h"
#include "base/quantity.h"
#include "base/time.h"
#include "config/spec.h"
#include "jobs/job.h"
#include "jobs/slots.h"

static bool is_ticking(const Job *job)
{
    const JobState *state = &job->state;

    return !state->paused && !state->disabled && !state->retired && !job->jobs->is_stopping;
}

static void on_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Job *job = data;

    if (!job->due_link.data) {
        job->due_link.data = job;
        g_queue_push_tail_link(&job->jobs->due, &job->due_link);
    }
    jobs_wake(job->jobs);
}

void timetable_init(Job *job)
{
    rota_timer_init(&job->timer, job->jobs->setup.scheduler, on_timer, job);
    job->startup = ROTA_NEVER;
}

void timetable_arm(Job *job)
{
    Jobs *jobs = job->jobs;

    job->next = ROTA_NEVER;
    if (is_ticking(job)) {
        RotaInstant slot = slots_next(&job->spec->when, &job->state);
        job->next = rota_time_add(MIN(slot, job->startup), job->jitter);
    }
    if (job->next == ROTA_NEVER) {
        rota_timer_stop(&job->timer);
        return;
    }

    RotaInstant cached_now = rota_scheduler_now(jobs->setup.scheduler) + jobs->wall_offset;
    rota_timer_start(&job->timer, MAX(job->next - cached_now, 0), 0);
}

static void record_passed(Job *job, const PassedSlots *passed, RotaStatus status,
                          const char *reason)
{
    RotaRecord record = job_new_record(job, ROTA_CAUSE_SCHEDULE, passed->first);
    g_autofree char *message =
        g_strconcat(reason, passed->estimated ? " (the count is an estimate)" : "", NULL);

    record.count = passed->count;
    job_pass_over(job, &record, status, message);
}

void timetable_skip_to_now(Job *job, const char *reason)
{
    RotaInstant now = jobs_now(job->jobs) - job->jitter;
    PassedSlots passed = slots_due(&job->spec->when, &job->state, now);

    if (passed.count > 0) {
        slots_pass(&job->state, now);
        record_passed(job, &passed, ROTA_STATUS_SKIPPED, reason);
    }
    if (job->startup <= now)
        job->startup = ROTA_NEVER;
    job->is_behind = false;
}

/* Whether a due slot is left for when the job's runs have ended. `catch-up: all` wants every slot,
 * so it holds one back that `overlap` would skip. */
static bool must_hold(const Job *job, const SlotPlan *plan)
{
    const Policy *policy = &job->spec->policy;

    if (policy->catch_up != CATCH_UP_ALL || job->runs.length == 0 || plan->slot == ROTA_NEVER)
        return false;
    return job->is_behind || plan->more || policy_admit(policy, job->runs.length) == ADMIT_SKIP;
}

/* `now` is less the job's jitter. The marks move first: a claim carries them. */
static void carry_out(Job *job, const SlotPlan *plan, RotaInstant now)
{
    if (plan->slot == ROTA_NEVER && plan->passed.count == 0)
        return;

    slots_pass(&job->state, MIN(plan->slot, now));
    job->is_behind = plan->more;
    if (plan->passed.count > 0 && now - plan->passed.first > SLOT_TOLERANCE)
        record_passed(job, &plan->passed, ROTA_STATUS_MISSED,
                      "the daemon was down, the machine slept or the clock jumped");
    else if (plan->passed.count > 0)
        record_passed(job, &plan->passed, ROTA_STATUS_SKIPPED, "a newer slot was already due");

    if (plan->slot != ROTA_NEVER) {
        bool is_late = now - plan->slot > SLOT_TOLERANCE;
        RotaRecord record =
            job_new_record(job, is_late ? ROTA_CAUSE_CATCH_UP : ROTA_CAUSE_SCHEDULE, plan->slot);
        job_request(job, &record);
    }
}

static bool owes_boot_run(const Job *job)
{
    return job->spec->when.at_boot && job->state.boot != job->jobs->setup.boot;
}

/* A slot that runs at the same moment serves as the startup run too. */
static void fire_startup(Job *job, bool slot_runs)
{
    RotaCause cause = owes_boot_run(job) ? ROTA_CAUSE_BOOT : ROTA_CAUSE_STARTUP;
    RotaInstant due = job->startup;

    job->startup = ROTA_NEVER;
    job->state.boot = job->jobs->setup.boot;
    if (!slot_runs) {
        RotaRecord record = job_new_record(job, cause, due);
        job_request(job, &record);
    }
}

void timetable_fire(Job *job)
{
    /* Where this leaves the timer unarmed, the end of a run arms it. */
    if (!is_ticking(job) || job->orphans > 0)
        return;

    RotaInstant now = jobs_now(job->jobs) - job->jitter;
    SlotPlan plan = slots_plan(&job->spec->when, job->spec->policy.catch_up, &job->state, now);

    if (must_hold(job, &plan)) {
        job->is_behind = true;
        return;
    }
    if (job->startup <= now)
        fire_startup(job, plan.slot != ROTA_NEVER);
    carry_out(job, &plan, now);
    timetable_arm(job);
}

/* A startup or boot run is owed only to the jobs that the daemon starts with. */
static bool plan_startup(Job *job, bool at_startup, RotaInstant now)
{
    const Triggers *when = &job->spec->when;

    if (!when->at_startup && !when->at_boot)
        job->startup = ROTA_NEVER;
    else if (at_startup && is_ticking(job) && (when->at_startup || owes_boot_run(job)))
        job->startup = rota_time_add(now, MAX(when->delay, 0));

    if (job->startup != ROTA_NEVER || !owes_boot_run(job))
        return false;
    job->state.boot = job->jobs->setup.boot;
    return true;
}

/* A new job, or a changed schedule, has no past slots. */
static bool restart_what_changed(Job *job, RotaInstant now)
{
    const Triggers *when = &job->spec->when;
    JobState *state = &job->state;
    uint64_t digest = job_spec_schedule_digest(job->spec);
    bool new_schedules = state->retired || state->schedule_digest != digest;
    bool new_interval = state->retired || state->every != when->every;

    state->retired = false;
    state->schedule_digest = digest;
    if (new_schedules)
        slots_restart_schedules(state, now);
    if (new_interval)
        slots_restart_interval(when, state, now);
    return new_schedules || new_interval;
}

bool timetable_adopt(Job *job, bool at_startup)
{
    const Triggers *when = &job->spec->when;
    JobState *state = &job->state;
    RotaInstant now = jobs_now(job->jobs);
    bool changed = restart_what_changed(job, now);
    JobState stored = *state;

    job->jitter = policy_jitter(job->spec, store_id(job->jobs->setup.store));
    if (slots_rewind(when, state, now))
        rota_log_about(ROTA_LOG_WARNING, job->name, 0,
                       "it is on record for %s, so the clock was wrong; starting again from now",
                       rota_instant_format(MAX(stored.cursor, stored.newest_slot)).text);
    if (state->disabled && when->enabled)
        timetable_skip_to_now(job, "the job was disabled");
    state->disabled = !when->enabled;
    changed |= plan_startup(job, at_startup, now);

    timetable_arm(job);
    return changed || state->disabled != stored.disabled || state->cursor != stored.cursor ||
           state->last_tick != stored.last_tick;
}

/* The wall clock is read first, so time lost between the readings makes a run late, never early.
 * The best of three makes that a matter of nanoseconds. */
RotaDuration timetable_read_offset(RotaScheduler *scheduler)
{
    RotaDuration best = INT64_MIN;

    for (int i = 0; i < 3; i++) {
        RotaInstant wall = rota_scheduler_wall_time(scheduler);
        RotaDuration offset = wall - rota_scheduler_update_now(scheduler);

        best = MAX(best, offset);
    }
    return best;
}

static void follow_step(Job *job, RotaDuration step, RotaInstant now)
{
    JobState *state = &job->state;

    state->last_tick = rota_time_add(state->last_tick, step);
    if (job->startup != ROTA_NEVER)
        job->startup = rota_time_add(job->startup, step);
    if (step < -ROTA_CLOCK_CORRECTION_LIMIT)
        slots_restart_schedules(state, now);
    slots_rewind(&job->spec->when, state, now);
    job_save(job);
}

void timetable_follow_clock(RotaScheduler *scheduler, gpointer data)
{
    Jobs *jobs = data;
    RotaDuration offset = timetable_read_offset(scheduler);

    /* In whole milliseconds, as grids are. Waking from a suspend comes here with a step of none. */
    RotaDuration step = offset - jobs->wall_offset + ROTA_MILLISECOND / 2;
    step = rota_floor_div(step, ROTA_MILLISECOND) * ROTA_MILLISECOND;
    jobs->wall_offset = offset;

    if (ABS(step) >= ROTA_SECOND)
        rota_log_about(ROTA_LOG_WARNING, NULL, 0, "the clock was set %s by %s%s",
                       step < 0 ? "back" : "forward", rota_duration_format_rough(ABS(step)).text,
                       step < -ROTA_CLOCK_CORRECTION_LIMIT ? "; schedules start again from now"
                                                           : "");

    RotaInstant now = jobs_now(jobs);
    for (unsigned i = 0; i < jobs->listed->len; i++) {
        if (step != 0)
            follow_step(jobs->listed->pdata[i], step, now);
        timetable_arm(jobs->listed->pdata[i]);
    }
}
