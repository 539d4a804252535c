/* Moves a run from phase to phase. */

#include <inttypes.h>

#include "base/log.h"
#include "base/time.h"
#include "jobs/job.h"
#include "sched/host.h"

static void set_phase(Run *run, Phase phase)
{
    run->job->queued += (unsigned)(phase == PHASE_QUEUED) - (run->phase == PHASE_QUEUED);
    run->job->orphans += (unsigned)(phase == PHASE_ORPHANED) - (run->phase == PHASE_ORPHANED);
    run->phase = phase;
}

bool run_is_waiting(const Run *run)
{
    return run->phase == PHASE_DELAYED || run->phase == PHASE_QUEUED || run->phase == PHASE_WAITING;
}

RunTag run_tag(const Jobs *jobs, int64_t run)
{
    RunTag tag;

    g_snprintf(tag.text, sizeof tag.text, "%016" PRIx64 "-%" PRId64, store_id(jobs->setup.store),
               run);
    return tag;
}

static void claim(Run *run)
{
    set_phase(run, PHASE_CLAIMING);
    claims_add(run);
}

static void on_delay_over(RotaTimer *timer G_GNUC_UNUSED, gpointer run)
{
    claim(run);
}

Run *run_new(Job *job, const RotaRecord *record, Run *previous)
{
    Run *run = g_new0(Run, 1);

    run->job = job;
    run->link.data = run;
    run->record = *record;
    run->record.job = job->name;
    run->record.message = NULL;
    rota_failure_ref(record->failure);
    run->phase = PHASE_DELAYED;
    run->verdict = ROTA_STATUS_RUNNING;
    run->ticket = (Ticket){ .owner = run, .order = record->id };
    rota_timer_init(&run->timer, job->jobs->setup.scheduler, on_delay_over, run);

    g_queue_insert_after_link(&job->runs, previous ? &previous->link : job->runs.tail, &run->link);
    job->jobs->run_count++;
    return run;
}

/* Lets go on whatever of the job was waiting for a run that has gone. */
static void make_way(Job *job)
{
    for (GList *link = job->runs.head; link && job->queued > 0; link = link->next) {
        Run *run = link->data;

        if (run->phase == PHASE_QUEUED && !job->jobs->is_stopping)
            run_proceed(run);
    }
    if (!rota_timer_is_active(&job->timer))
        timetable_arm(job);
    jobs_wake(job->jobs);
}

static void run_free(Run *run)
{
    Job *job = run->job;

    set_phase(run, PHASE_DELAYED);
    g_queue_unlink(&job->runs, &run->link);
    job->jobs->run_count--;
    gate_leave(job->jobs->gate, &run->ticket);
    rota_timer_stop(&run->timer);
    capture_clear(&run->capture);
    rota_failure_unref(run->record.failure);
    g_clear_pointer(&run->first_checkpoint.bytes, g_bytes_unref);
    g_clear_pointer(&run->saved_output, g_bytes_unref);
    g_clear_pointer(&run->config, config_unref);
    g_free(run->reason);
    g_free(run);
    make_way(job);
}

void run_set_timer(Run *run, RotaDuration time, RotaTimerFunc func)
{
    rota_timer_stop(&run->timer);
    rota_timer_init(&run->timer, run->job->jobs->setup.scheduler, func, run);
    rota_timer_start(&run->timer, time, 0);
}

static void save_as_parked(Run *run)
{
    Jobs *jobs = run->job->jobs;
    RotaInstant not_before = rota_time_add(run->not_before, jobs->wall_offset);

    store_park(jobs->setup.store, &run->record, MAX(not_before, jobs_now(jobs)));
}

void run_submit(Run *run, RotaDuration delay)
{
    Jobs *jobs = run->job->jobs;

    run->not_before = rota_time_add(rota_scheduler_now(jobs->setup.scheduler), delay);
    if (jobs->is_stopping) {
        run_park(run);
    } else if (delay > 0) {
        save_as_parked(run);
        run_set_timer(run, delay, on_delay_over);
    } else {
        claim(run);
    }
}

void run_park(Run *run)
{
    if (!store_is_durable(run->job->jobs->setup.store)) {
        run_end(run, ROTA_STATUS_CANCELLED, "the daemon stopped before it could start");
        return;
    }
    rota_log_about(ROTA_LOG_INFO, run->record.job, run->record.id, "left for the next start");
    save_as_parked(run);
    job_save(run->job);
    run_free(run);
}

void run_proceed(Run *run)
{
    Job *job = run->job;
    const Policy *policy = &job->spec->policy;

    if (job->orphans > 0 || (run->takes_turn && run->link.prev)) {
        set_phase(run, PHASE_QUEUED);
        return;
    }
    set_phase(run, PHASE_WAITING);
    run->ticket.expiration = run->not_before + rota_priority_timeout(policy->priority);
    gate_wait(job->jobs->gate, &run->ticket, policy->pool);
    jobs_wake(job->jobs);
}

void run_orphan(Run *run)
{
    set_phase(run, PHASE_ORPHANED);
    gate_occupy(run->job->jobs->gate, &run->ticket, run->job->spec->policy.pool);
}

void run_stop(Run *run, RotaStatus status, const char *reason)
{
    if (run_is_waiting(run)) {
        run_end(run, status, reason);
        return;
    }

    /* The first reason stands, but that a cancel also rules out another attempt. */
    if (run->verdict == ROTA_STATUS_RUNNING || status == ROTA_STATUS_CANCELLED) {
        run->verdict = status;
        g_free(run->reason);
        run->reason = g_strdup(reason);
    }
    if (run->phase == PHASE_RUNNING) {
        set_phase(run, PHASE_STOPPING);
        execution_stop(run->execution);
    }
}

static Run *new_attempt(Run *ended, RotaCause cause)
{
    RotaRecord record = job_new_record(ended->job, cause, ended->record.due);

    record.attempt = ended->record.attempt + 1;
    record.resumes = ended->record.resumes + (cause == ROTA_CAUSE_RESUME);
    record.failure = ended->record.failure;

    Run *next = run_new(ended->job, &record, ended);
    next->takes_turn = ended->takes_turn;
    return next;
}

static NextAttempt decide_next_attempt(const Run *run)
{
    const Job *job = run->job;
    bool has_no_future = job->jobs->is_stopping && !store_is_durable(job->jobs->setup.store);

    if (job->state.retired || has_no_future)
        return (NextAttempt){ .again = false };
    return policy_next_attempt(&job->spec->policy, &run->record, checkpoint_resumes(run));
}

void run_end(Run *run, RotaStatus status, const char *message)
{
    Job *job = run->job;
    g_autoptr(GBytes) output = capture_bytes(&run->capture);

    run->record.status = status;
    run->record.message = message;
    run->record.finished = jobs_now(job->jobs);

    NextAttempt next = decide_next_attempt(run);
    Run *successor = next.again ? new_attempt(run, next.cause) : NULL;
    job_announce_end(job, &(RotaEvent){ .kind = ROTA_EVENT_ENDED,
                                        .run = &run->record,
                                        .output = output,
                                        .added = 1,
                                        .successor = successor ? &successor->record : NULL,
                                        .successor_delay = next.delay });
    checkpoint_settle(run);
    if (successor)
        run_submit(successor, next.delay);
    else
        sequel_conclude(job, &run->record, output ? output : run->saved_output);
    run_free(run);
}
