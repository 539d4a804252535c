/* Keeps each job's watcher going, and passes its events and its cursor to the coordinator.
 *
 * A watcher has one request with the coordinator at a time. advance() decides which is next. */

#include "jobs/watchers.h"

#include "config/spec.h"
#include "jobs/live.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "model/params.h"

/* Between two starts of a watcher that fails. */
#define FIRST_BACKOFF ROTA_SECOND
#define LONGEST_BACKOFF ROTA_MINUTE

/* One that has lasted so long before it fails begins a new series of failures. */
#define STEADY_TIME (10 * ROTA_MINUTE)

/* How long, at least, it has to last before its job no longer counts as failing. */
#define RECOVERY_TIME (2 * ROTA_SECOND)

/* Between two tries of a request, while the store fails or the job has no room. */
#define FIRST_PAUSE (5 * ROTA_MILLISECOND)
#define LONGEST_PAUSE (2 * ROTA_SECOND)

/* How long a new cursor waits for a request that could take it along. */
#define SAVE_DELAY (500 * ROTA_MILLISECOND)

/* How long a daemon that is stopping waits for its watchers. Their grace is half of it. */
#define STOP_TIME (200 * ROTA_MILLISECOND)

struct Watchers {
    Jobs *jobs;
    GHashTable *by_job; /* owns each Watcher */
    RotaTimer stop_timer;
};

typedef struct {
    Watchers *all;
    char *job;
    RotaTaskId task;
    bool is_elsewhere; /* this node may not run its job */

    Config *config; /* keeps `spec` */
    const JobSpec *spec;
    Execution *execution; /* NULL between two starts */
    RotaUptime began;
    int64_t held; /* its id with the supervisor; 0 unless that has it */
    bool is_stopping;
    RotaDuration backoff;
    RotaTimer start_timer;
    char *error; /* why it last failed; NULL if it has not */

    ActionRequest request; /* an event or a failure; its action is ACTION_SAVE_CURSOR for none */
    int64_t awaited;       /* the number of the event or the sync that its next step waits for */
    bool is_asking, is_full;
    Action asked;
    RotaDuration pause;
    RotaTimer pause_timer;

    Checkpoint cursor;
    bool owes_cursor, has_sent_cursor;
    RotaTimer save_timer;
} Watcher;

static void wake(Watcher *watcher);

/* The job's spec, if this daemon is to watch for it; otherwise NULL. */
static const JobSpec *find_wanted(const Watcher *watcher)
{
    Jobs *jobs = watcher->all->jobs;
    const LiveJob *job = jobs_find(jobs, watcher->job);
    bool may_watch = job && !jobs->is_stopping && !watcher->is_elsewhere && jobs->coordinator->act;

    return may_watch && job->base.spec->when.watcher && job->base.spec->when.enabled
               ? job->base.spec
               : NULL;
}

static void set_request(Watcher *watcher, const ActionRequest *request)
{
    action_request_clear(&watcher->request);
    watcher->request =
        request ? action_request_copy(request) : (ActionRequest){ .action = ACTION_SAVE_CURSOR };
}

static void stop(Watcher *watcher)
{
    if (!watcher->execution || watcher->is_stopping)
        return;
    watcher->is_stopping = true;
    execution_stop(watcher->execution, ROTA_STATUS_CANCELLED, NULL);
}

/* 1. What a watcher says */

/* The next start comes after the backoff. One that fails only after a while has to last twice as
 * long before it counts as working, or each of its failures would be news. */
static void fail(Watcher *watcher, const char *message)
{
    RotaDuration lasted = rota_scheduler_now(watcher->all->jobs->setup.scheduler) - watcher->began;
    bool is_first = !watcher->backoff || lasted >= STEADY_TIME;

    watcher->backoff = is_first ? FIRST_BACKOFF : MIN(2 * watcher->backoff, LONGEST_BACKOFF);
    g_free(watcher->error);
    watcher->error = g_strconcat("its watcher failed: ", message, NULL);
    rota_log_about(ROTA_LOG_WARNING, watcher->job, 0, "%s; starting it again in %s", watcher->error,
                   rota_duration_format(watcher->backoff).text);
    rota_timer_start(&watcher->start_timer, watcher->backoff, 0);
    set_request(watcher, &(ActionRequest){ ACTION_REPORT_FAILURE, .reason = watcher->error,
                                           .period = watcher->backoff + RECOVERY_TIME +
                                                     (is_first ? 0 : 2 * lasted) });
}

/* The params follow the key. A helper may have sent anything. */
static Values *read_params(const RotaMessage *event, GError **error)
{
    const char *end = event->bytes + event->size;
    ValuesBuilder *values = values_builder_new();
    bool is_fit = (event->size && !end[-1]) || rota_invalid(error, "an event came garbled");

    for (const char *at = event->bytes; is_fit && (at += strlen(at) + 1) < end;) {
        g_autofree char *name = g_strndup(at, strcspn(at, "="));

        if (!strchr(at, '=') || !value_name_is_valid(name))
            is_fit = rota_invalid(error,
                                  "it gave rota_fire() the param \"%.60s\"; for the NAME of "
                                  "NAME=value, " VALUE_NAME_RULE,
                                  name);
        else if (g_tree_nnodes(values) == MOST_VALUES)
            is_fit = rota_invalid(error, "it gave rota_fire() more than %d params", MOST_VALUES);
        else
            values_builder_set(values, VALUE_PARAM, name, strchr(at, '=') + 1);
    }
    values_builder_set(values, "", VALUE_EVENT, "");

    g_autoptr(Values) params = values_builder_end(values);
    return is_fit ? g_steal_pointer(&params) : NULL;
}

/* Even an event with no key gets one, since a request may have to be made twice. A job for all
 * nodes has each event once on each. */
static char *make_key(const Watcher *watcher, const char *given)
{
    const Jobs *jobs = watcher->all->jobs;
    bool is_per_node = watcher->spec->policy.nodes.all && jobs_are_clustered(jobs);
    g_autofree char *unique = *given ? NULL : g_uuid_string_random();

    return g_strjoin("\n", "event", is_per_node ? jobs->setup.node : "", unique ? unique : given,
                     NULL);
}

static void take_event(Watcher *watcher, const RotaMessage *event)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Values) params = read_params(event, &error);

    if (error) {
        fail(watcher, error->message);
        stop(watcher);
        return;
    }

    g_autofree char *key = make_key(watcher, event->bytes);
    watcher->awaited = event->first;
    set_request(watcher, &(ActionRequest){ ACTION_FIRE, .values = params, .key = key });
}

static void take_cursor(Watcher *watcher, const RotaMessage *message)
{
    g_autoptr(GBytes) bytes = g_bytes_new(message->bytes, message->size);

    checkpoint_copy(&watcher->cursor, &(Checkpoint){ bytes, .work_digest = job_spec_work_digest(
                                                                watcher->spec->when.watcher) });
    if (!watcher->owes_cursor)
        rota_timer_start(&watcher->save_timer, SAVE_DELAY, 0);
    watcher->owes_cursor = true;
}

static void log_output(const Watcher *watcher, const RotaMessage *output)
{
    g_autofree char *text = g_strndup(output->bytes, output->size);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);

    for (char **line = lines; *line; line++)
        rota_log_about(ROTA_LOG_INFO, watcher->job, 0, "watcher: %s", *line);
}

static void on_message(gpointer data, const RotaMessage *message)
{
    Watcher *watcher = data;

    if (message->kind == ROTA_MESSAGE_LOG)
        rota_log_about((RotaLogLevel)message->level, watcher->job, 0, "watcher: %s",
                       message->bytes);
    else if (message->kind == ROTA_MESSAGE_OUTPUT)
        log_output(watcher, message);
    else if (message->kind == ROTA_MESSAGE_CHECKPOINT)
        take_cursor(watcher, message);
    else if (message->kind == ROTA_MESSAGE_SYNC)
        watcher->awaited = message->first;
    else if (message->kind == ROTA_MESSAGE_FIRE && !watcher->is_stopping)
        take_event(watcher, message);
    else if (message->kind == ROTA_MESSAGE_DEFER)
        rota_timer_start(&watcher->start_timer, message->delay, 0);
    wake(watcher);
}

/* The event that it was waiting for is given up: it will come again from its cursor. */
static void on_finished(gpointer data, Ending ending, const char *message)
{
    Watcher *watcher = data;

    if (watcher->held)
        runners_confirm(watcher->all->jobs->runners, watcher->held);
    watcher->execution = NULL;
    watcher->held = watcher->awaited = 0;
    watcher->is_full = false;
    if (watcher->request.action == ACTION_FIRE)
        set_request(watcher, NULL);
    if (ending == ENDING_DONE || ending == ENDING_SKIPPED)
        fail(watcher, "it ended, where it should wait for more events");
    else if (ending != ENDING_STOPPED && ending != ENDING_DEFERRED)
        fail(watcher, message ? message : "it failed");
    wake(watcher);
    jobs_wake(watcher->all->jobs);
}

static GBytes *say_nothing(gpointer data G_GNUC_UNUSED)
{
    return g_bytes_new(NULL, 0);
}

/* With an empty note, the next daemon ends it and starts its own. */
static GBytes *on_held(gpointer data, int64_t id)
{
    ((Watcher *)data)->held = id;
    return say_nothing(data);
}

static const RunListener listener = {
    .message = on_message, .finished = on_finished, .held = on_held, .save = say_nothing
};

/* 2. Requests, and the start */

/* A cursor from other options could leave events out. Without it, keys still keep them from running
 * twice. */
static GBytes *choose_cursor(const JobSpec *job, const Checkpoint *stored)
{
    if (!stored->bytes || stored->work_digest == job_spec_work_digest(job->when.watcher))
        return stored->bytes;
    rota_log_about(ROTA_LOG_INFO, job->name, 0,
                   "its watcher begins afresh, as its checkpoint was saved under other options");
    return NULL;
}

static void start(Watcher *watcher, const JobSpec *job, const Checkpoint *cursor)
{
    Jobs *jobs = watcher->all->jobs;
    RunParams params = {
        .job = job->when.watcher,
        .facts = { .job = job->name,
                   .timezone = rota_zone_identifier(job->when.zone),
                   .cause = "watch",
                   .dir = job->dir,
                   .node = jobs->setup.node },
        .checkpoint = choose_cursor(job, cursor),
        .is_watcher = true,
    };

    g_clear_pointer(&watcher->config, config_unref);
    watcher->config = config_ref(jobs_find(jobs, job->name)->config);
    watcher->spec = job;
    watcher->began = rota_scheduler_now(jobs->setup.scheduler);
    watcher->is_stopping = false;
    watcher->execution = runners_start(jobs->runners, &params, &listener, watcher);
}

static void on_answer(const ActionResult *result, const GError *error, gpointer data)
{
    Watcher *watcher = data;
    bool is_current = watcher->asked == watcher->request.action;

    watcher->is_asking = false;
    watcher->owes_cursor |= error && watcher->has_sent_cursor;
    watcher->is_elsewhere |= g_error_matches(error, ROTA_ERROR, ROTA_ERROR_NOT_FOUND);
    watcher->is_full = result && result->is_full && is_current;
    watcher->pause =
        error || watcher->is_full ? CLAMP(2 * watcher->pause, FIRST_PAUSE, LONGEST_PAUSE) : 0;
    if (watcher->pause)
        rota_timer_start(&watcher->pause_timer, watcher->pause, 0);
    else if (is_current)
        set_request(watcher, NULL);
    if (result && watcher->asked == ACTION_LOAD_CURSOR && find_wanted(watcher))
        start(watcher, find_wanted(watcher), &result->cursor);
    wake(watcher);
}

/* Each request takes a new cursor along. */
static void ask(Watcher *watcher, LiveJob *job, ActionRequest request)
{
    watcher->has_sent_cursor = watcher->owes_cursor;
    if (watcher->owes_cursor)
        request.cursor = watcher->cursor;
    rota_timer_stop(&watcher->save_timer);
    watcher->owes_cursor = false;
    watcher->is_asking = true;
    watcher->asked = request.action;
    job->jobs->coordinator->act(job, &request, on_answer, watcher);
}

static bool has_request(const Watcher *watcher)
{
    bool may_wait =
        watcher->execution && !watcher->awaited && rota_timer_is_active(&watcher->save_timer);

    return watcher->request.action != ACTION_SAVE_CURSOR || (watcher->owes_cursor && !may_wait);
}

/* One that is no longer wanted gets a single try to store its cursor. */
static RotaNext advance(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Watcher *watcher = data;
    LiveJob *job = jobs_find(watcher->all->jobs, watcher->job);
    bool is_wanted = job && find_wanted(watcher);

    watcher->task = 0;
    if (watcher->is_asking || (is_wanted && rota_timer_is_active(&watcher->pause_timer)))
        return rota_task_done();
    if (job && has_request(watcher) && (is_wanted || !watcher->pause)) {
        ask(watcher, job, watcher->request);
    } else if (watcher->awaited && !watcher->is_stopping) {
        execution_confirm_sync(watcher->execution, watcher->awaited);
        watcher->awaited = 0;
    } else if (!watcher->execution && !is_wanted) {
        jobs_wake(watcher->all->jobs);
        g_hash_table_remove(watcher->all->by_job, watcher->job);
    } else if (!watcher->execution && !rota_timer_is_active(&watcher->start_timer)) {
        ask(watcher, job, (ActionRequest){ .action = ACTION_LOAD_CURSOR });
    }
    return rota_task_done();
}

static void wake(Watcher *watcher)
{
    if (!watcher->task)
        watcher->task = rota_task_add(watcher->all->jobs->setup.scheduler, ROTA_PRIORITY_IMMEDIATE,
                                      advance, watcher);
}

static void on_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer watcher)
{
    wake(watcher);
}

/* 3. All of a daemon's */

static Watcher *watcher_new(Watchers *all, const char *job)
{
    RotaScheduler *scheduler = all->jobs->setup.scheduler;
    Watcher *watcher = g_new(Watcher, 1);

    *watcher = (Watcher){ all, g_strdup(job), .request.action = ACTION_SAVE_CURSOR };
    rota_timer_init(&watcher->start_timer, scheduler, on_timer, watcher);
    rota_timer_init(&watcher->pause_timer, scheduler, on_timer, watcher);
    rota_timer_init(&watcher->save_timer, scheduler, on_timer, watcher);
    g_hash_table_insert(all->by_job, watcher->job, watcher);
    return watcher;
}

static void watcher_free(gpointer data)
{
    Watcher *watcher = data;

    rota_task_cancel(watcher->all->jobs->setup.scheduler, watcher->task);
    rota_timer_stop(&watcher->start_timer);
    rota_timer_stop(&watcher->pause_timer);
    rota_timer_stop(&watcher->save_timer);
    action_request_clear(&watcher->request);
    checkpoint_clear(&watcher->cursor);
    g_clear_pointer(&watcher->config, config_unref);
    g_free(watcher->error);
    g_free(watcher->job);
    g_free(watcher);
}

void watchers_review(Watchers *watchers, const JobSpec *job)
{
    Watcher *watcher = g_hash_table_lookup(watchers->by_job, job->name);

    if (!watcher && !job->when.watcher)
        return;
    if (!watcher)
        watcher = watcher_new(watchers, job->name);
    watcher->is_elsewhere = false;
    watcher->backoff = 0;
    rota_timer_stop(&watcher->start_timer);
    stop(watcher);
    wake(watcher);
}

static void hurry(gpointer job G_GNUC_UNUSED, gpointer data, gpointer unused G_GNUC_UNUSED)
{
    Watcher *watcher = data;

    stop(watcher);
    if (watcher->execution)
        execution_hurry(watcher->execution, STOP_TIME / 2);
    wake(watcher);
}

void watchers_stop(Watchers *watchers)
{
    g_hash_table_foreach(watchers->by_job, hurry, NULL);
    rota_timer_start(&watchers->stop_timer, STOP_TIME, 0);
}

bool watchers_are_stopping(const Watchers *watchers)
{
    return g_hash_table_size(watchers->by_job) > 0 && rota_timer_is_active(&watchers->stop_timer);
}

void watchers_show(const Watchers *watchers, JobView *view)
{
    const Watcher *watcher = g_hash_table_lookup(watchers->by_job, view->spec->name);

    if (view->state->watcher_fails_until) {
        view->watcher = "failing";
        view->watcher_error = watcher ? watcher->error : NULL;
    } else if (view->spec->when.watcher) {
        view->watcher = !watcher ? "off" : watcher->is_full ? "full" : "watching";
    }
}

static void on_stop_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer jobs)
{
    jobs_wake(jobs);
}

Watchers *watchers_new(Jobs *jobs)
{
    Watchers *watchers = g_new0(Watchers, 1);

    watchers->jobs = jobs;
    watchers->by_job = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, watcher_free);
    rota_timer_init(&watchers->stop_timer, jobs->setup.scheduler, on_stop_timer, jobs);
    return watchers;
}

void watchers_free(Watchers *watchers)
{
    rota_timer_stop(&watchers->stop_timer);
    g_hash_table_unref(watchers->by_job);
    g_free(watchers);
}
