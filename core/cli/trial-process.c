/* Executes a trial's run, disturbs it, and looks for what it leaves behind. */

#include "cli/trial-process.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/symbol.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/plugin/process.h"
#include "runners/std-streams.h"

enum { MOST_ATTEMPTS = 1000, WATCHED_DESCRIPTORS = 1024 };

/* How long what a run has left gets to go by itself, as a thread that closes its own files does. */
#define SETTLING_TIME ROTA_SECOND

typedef struct {
    const Trial *trial;
    const char *tag;
    TrialPage *page;
    JobSpec job; /* in the trial's mode */
    RotaScheduler *scheduler;
    Console *console;     /* NULL unless it is verbose */
    Execution *execution; /* NULL between attempts */
    GHashTable *names;    /* of the functions that have been called; NULL for one that has none */
    RotaUptime stopped;   /* 0 unless this attempt was */
} TrialProcess;

G_GNUC_NORETURN static void leave(TrialPage *page)
{
    page->run.has_returned = true;
    _exit(STATUS_OK);
}

G_GNUC_NORETURN G_GNUC_PRINTF(2, 3) static void fail(TrialPage *page, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(page->fault, sizeof page->fault, format, arguments);
    va_end(arguments);
    leave(page);
}

/* Disturbing */

/* The step in which the exec plugin hands over a command is of no interest. */
static void on_calling(gpointer data, gconstpointer function)
{
    TrialProcess *self = data;
    char *name;

    if (job_is_supervised(&self->job))
        return;
    if (!g_hash_table_lookup_extended(self->names, function, NULL, (gpointer *)&name))
        g_hash_table_insert(self->names, (gpointer)function, name = symbol_name(function));
    g_strlcpy(self->page->latest.text, name ? name : "", sizeof(FunctionName));
}

static void on_step(gpointer data)
{
    TrialProcess *self = data;

    if (++self->page->run.steps != self->trial->stop_at_step)
        return;
    self->page->disturbed = self->page->latest;
    self->stopped = rota_clock_uptime();
    execution_stop(self->execution, ROTA_STATUS_CANCELLED, NULL);
}

static void keep_checkpoint(TrialPage *page, const RotaMessage *message)
{
    page->run.checkpoint_size = message->size;
    if (message->size)
        memcpy(page->checkpoint, message->bytes, message->size);
}

static void count_checkpoint(TrialProcess *self)
{
    TrialPage *page = self->page;

    g_strlcpy(page->checkpoint_results.json, page->results.json, sizeof(TrialResults));
    if (++page->run.checkpoints != self->trial->restart_at_checkpoint)
        return;
    page->disturbed = page->latest;
    leave(page);
}

static void on_message(gpointer data, const RotaMessage *message)
{
    TrialProcess *self = data;

    if (message->kind == ROTA_MESSAGE_CHECKPOINT || message->kind == ROTA_MESSAGE_DEFER)
        keep_checkpoint(self->page, message);
    if (message->kind == ROTA_MESSAGE_CHECKPOINT && message->size)
        count_checkpoint(self);
    else if (message->kind == ROTA_MESSAGE_SYNC)
        execution_confirm_sync(self->execution, message->first);
    else if (message->kind == ROTA_MESSAGE_SPAWNED && job_is_supervised(&self->job))
        on_step(self); /* the start of a command is the one step that can be seen of it */
    else if (message->kind == ROTA_MESSAGE_LOG)
        rota_log_about((RotaLogLevel)message->level, self->job.name, 0, "%s", message->bytes);
    else if (message->kind == ROTA_MESSAGE_OUTPUT && self->console)
        console_output(self->console, STDERR_FILENO, message->bytes, message->size);
}

static void on_results(gpointer data, Values *results)
{
    TrialProcess *self = data;

    g_strlcpy(self->page->results.json, results ? values_json(results) : "", sizeof(TrialResults));
}

static void on_finished(gpointer data, Ending ending, const char *message)
{
    TrialProcess *self = data;
    RotaDuration grace = self->job.policy.grace;

    if (self->stopped && grace && rota_clock_uptime() - self->stopped >= grace)
        fail(self->page, "it did not stop within its grace of %s",
             rota_duration_format(grace).text);
    self->stopped = 0;
    self->execution = NULL;
    self->page->run.ending = ending;
    g_strlcpy(self->page->message, message ? message : "", sizeof self->page->message);
}

static void on_leaves_processes(gpointer data)
{
    fail(((TrialProcess *)data)->page, LEFT_MESSAGE);
}

static const RunListener listener = {
    .message = on_message,
    .results = on_results,
    .finished = on_finished,
    .leaves_processes = on_leaves_processes,
    .calling = on_calling,
    .stepped = on_step,
};

/* Executing */

static void run_attempt(TrialProcess *self, Runners *runners)
{
    TrialPage *page = self->page;
    size_t size = page->run.checkpoint_size;
    g_autoptr(GBytes) checkpoint = size ? g_bytes_new(page->checkpoint, size) : NULL;
    g_autoptr(Values) results = values_from_json(page->checkpoint_results.json);
    RunParams params = foreground_run_params(self->trial->run, self->tag, ++page->run.attempts);

    params.job = &self->job;
    params.checkpoint = checkpoint;
    params.results = results;
    params.yield_always = self->trial->yields_always;
    params.skips_sleep = true;
    on_results(self, results);
    self->execution = runners_start(runners, &params, &listener, self);
    while (self->execution)
        g_main_context_iteration(NULL, TRUE);
}

/* A deferral takes no time either. */
static void run_attempts(TrialProcess *self)
{
    TrialPage *page = self->page;
    g_autoptr(Runners) runners = runners_new(self->scheduler, NULL);

    runners_learn_secrets(runners, self->trial->run->config);
    run_attempt(self, runners);
    while (page->run.ending == ENDING_DEFERRED) {
        if (page->run.attempts >= MOST_ATTEMPTS)
            fail(page, "it was deferred %d times; give it what it waits for", MOST_ATTEMPTS);
        count_checkpoint(self);
        run_attempt(self, runners);
    }
}

static void run_before(const TrialProcess *self)
{
    char *argv[] = { "/bin/sh", "-c", (char *)self->trial->before, NULL };
    g_autoptr(GError) error = NULL;
    g_autofree char *printed = NULL;
    int status;

    if (!self->trial->before)
        return;
    if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, &printed,
                      &status, &error))
        fail(self->page, "--before: %s", error->message);
    if (status)
        fail(self->page, "the command of --before %s%s%s", rota_process_describe_end(status),
             *printed ? ": " : "", g_strchomp(printed));
}

/* What is left behind */

typedef struct {
    bool is_open[WATCHED_DESCRIPTORS];
} Descriptors;

static Descriptors list_descriptors(void)
{
    Descriptors list;

    for (int fd = 0; fd < WATCHED_DESCRIPTORS; fd++)
        list.is_open[fd] = fcntl(fd, F_GETFD) >= 0;
    return list;
}

/* What each of them leads to. The caller owns the result. */
static GStrv name_new_descriptors(const Descriptors *before)
{
    Descriptors now = list_descriptors();
    GPtrArray *names = g_ptr_array_new();

    for (int fd = 0; fd < WATCHED_DESCRIPTORS; fd++) {
        if (!now.is_open[fd] || before->is_open[fd])
            continue;

        g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
        char *name = g_file_read_link(link, NULL);
        if (name)
            g_ptr_array_add(names, name);
    }
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

static bool has_living_child(void)
{
    pid_t pid;

    while ((pid = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return pid == 0;
}

static void check_leftovers(TrialPage *page, const Descriptors *before, unsigned spare)
{
    for (RotaUptime until = rota_clock_uptime() + SETTLING_TIME;; g_usleep(1000)) {
        g_auto(GStrv) names = name_new_descriptors(before);
        bool is_late = rota_clock_uptime() >= until;

        page->run.descriptors = g_strv_length(names);
        if (page->run.descriptors <= spare && !has_living_child())
            return;
        if (is_late && page->run.descriptors > spare)
            fail(page, "it left open: %s", g_strjoinv(", ", names));
        if (is_late)
            fail(page, LEFT_MESSAGE);
        g_main_context_iteration(NULL, FALSE);
    }
}

static void run_and_check(TrialProcess *self, unsigned spare_descriptors)
{
    if (!self->page->run.attempts)
        run_before(self);

    Descriptors before = list_descriptors();
    run_attempts(self);
    check_leftovers(self->page, &before, spare_descriptors);
}

static void drop_line(const RotaLogLine *line G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
}

void trial_process_main(const Trial *trial, const char *tag, TrialPage *page)
{
    g_autoptr(GError) error = NULL;
    TrialProcess self = { trial,
                          tag,
                          page,
                          *trial->run->job,
                          .scheduler = rota_scheduler_new(NULL, &error),
                          .names = g_hash_table_new(NULL, NULL) };

    self.job.policy.mode = trial->mode;
    self.console = trial->is_verbose ? console_new(ROTA_LOG_DEBUG) : NULL;
    if (!self.scheduler || !std_streams_capture(self.scheduler, true, &error))
        fail(page, "%s", error->message);
    signal(SIGPIPE, SIG_IGN);
    rota_log_set_handler(self.console ? console_log : drop_line, self.console);

    run_and_check(&self, trial->spare_descriptors);
    if (trial->follows_another) {
        memset(&page->run, 0, sizeof page->run);
        *page->checkpoint_results.json = '\0';
        run_and_check(&self, 0);
    }
    page->run.has_ended = true;
    leave(page);
}
