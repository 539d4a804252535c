/* Starts a trial's processes, and clears up after each. */

#include "cli/trial.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/trial-process.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/plugin/process.h"
#include "lib/plugin/report.h"
#include "lib/plugin/sweep.h"

/* A sweep takes a thread, which this process must not have when it forks again. */
static void kill_processes(pid_t leader, const char *tag, RotaUptime began)
{
    pid_t sweeper = fork();

    if (sweeper == 0) {
        RotaSweep *sweep = rota_sweep_new(tag, began);

        rota_sweep_add_session(sweep, leader, rota_clock_uptime());
        rota_sweep_start(sweep, SIGKILL);
        rota_sweep_flush();
        rota_report_remove_all(tag);
        _exit(STATUS_OK);
    }
    kill(leader, SIGKILL);
    if (sweeper > 0)
        waitpid(sweeper, NULL, 0);
}

/* The one of `signals` that ended the wait: SIGCHLD if the child has ended, and 0 for the deadline.
 * The child is not reaped, so that its number stays its own. */
static int await_child(pid_t child, const sigset_t *signals, RotaUptime deadline)
{
    for (RotaUptime now; (now = rota_clock_uptime()) < deadline;) {
        RotaDuration left = MIN(deadline - now, ROTA_DAY);
        struct timespec timeout = { left / ROTA_SECOND, left % ROTA_SECOND };
        int number = sigtimedwait(signals, NULL, &timeout);
        siginfo_t end = { 0 };

        waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT);
        if (number > 0 && (number != SIGCHLD || end.si_pid))
            return number;
    }
    return 0;
}

/* The timeout counts for each process of a trial, in real time. */
static RotaUptime find_deadline(const Trial *trial, RotaUptime began)
{
    RotaDuration timeout = trial->run->job->policy.timeout;

    return rota_time_add(rota_time_add(began, timeout), trial->follows_another ? timeout : 0);
}

/* Why a process did not end as it meant to. The caller frees it. */
static char *describe_end(const Trial *trial, int signal, int status)
{
    g_autofree char *end = rota_process_describe_end(status);

    if (!signal)
        return g_strdup_printf("it did not end within its timeout of %s",
                               rota_duration_format(trial->run->job->policy.timeout).text);
    return signal == SIGCHLD ? g_strconcat("it ", end, NULL) : g_strdup("the test was interrupted");
}

/* The caller frees it. NULL for none. */
static char *find_fault(const Trial *trial, const TrialPage *page, int signal, int status)
{
    if (signal == SIGCHLD && page->run.has_returned)
        return *page->fault ? g_strdup(page->fault) : NULL;

    g_autofree char *end = describe_end(trial, signal, status);
    GString *fault = g_string_new(end);
    if (signal == SIGCHLD && trial->mode == MODE_LOOP)
        g_string_append_printf(fault, " in step %" PRId64, page->run.steps + 1);
    if (*page->latest.text)
        g_string_append_printf(fault, "; the last call was of %s()", page->latest.text);
    return g_string_free(fault, FALSE);
}

static void run_process(const Trial *trial, TrialPage *page, TrialOutcome *outcome)
{
    g_autofree char *tag = g_uuid_string_random();
    RotaUptime began = rota_clock_uptime();
    sigset_t signals, before;
    int status = 0;

    sigemptyset(&signals);
    for (const int *number = (int[]){ SIGCHLD, SIGHUP, SIGINT, SIGTERM, 0 }; *number; number++)
        sigaddset(&signals, *number);
    sigprocmask(SIG_BLOCK, &signals, &before);
    fflush(stdout);
    page->run.has_returned = page->run.has_ended = false;

    pid_t child = fork();
    if (child == 0) {
        setsid();
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_SETMASK, &before, NULL);
        trial_process_main(trial, tag, page);
    } else if (child < 0) {
        outcome->fault = g_strconcat("cannot start a process: ", g_strerror(errno), NULL);
    } else {
        int signal = await_child(child, &signals, find_deadline(trial, began));

        kill_processes(child, tag, began);
        waitpid(child, &status, 0);
        outcome->fault = find_fault(trial, page, signal, status);
        outcome->is_interrupted = signal && signal != SIGCHLD;
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static bool must_resume(const Trial *trial, const TrialPage *page)
{
    return !page->run.has_ended ||
           (trial->stop_at_step && page->run.ending == ENDING_STOPPED && page->run.checkpoint_size);
}

TrialOutcome trial_run(const Trial *trial)
{
    TrialPage *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    TrialOutcome outcome = { 0 };

    if (page == MAP_FAILED)
        return (TrialOutcome){ .fault =
                                   g_strconcat("cannot map memory: ", g_strerror(errno), NULL) };
    run_process(trial, page, &outcome);
    if (!outcome.fault && must_resume(trial, page))
        run_process(trial, page, &outcome);
    outcome.ending = page->run.ending;
    outcome.message = *page->message ? g_strdup(page->message) : NULL;
    outcome.results = values_from_json(page->results.json);
    outcome.steps = page->run.steps;
    outcome.checkpoints = page->run.checkpoints;
    outcome.disturbed = page->disturbed;
    outcome.descriptors = page->run.descriptors;
    munmap(page, sizeof *page);
    return outcome;
}

void trial_outcome_clear(TrialOutcome *outcome)
{
    g_free(outcome->fault);
    g_free(outcome->message);
    values_unref(outcome->results);
}
