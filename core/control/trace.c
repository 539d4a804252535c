/* The trace operation: records the main loop for a while, then gives it as Trace Event objects.
 *
 * Nothing is written until the recording has stopped, or it would record its own writing. */

#include <inttypes.h>
#include <unistd.h>

#include "config/keys.h"
#include "control/operation.h"
#include "lib/sched/host.h"

/* The viewer sorts rows by their thread's id, and takes 0 for the kernel's idle task. */
enum { LOOP_ROW = 1 };

#define FULL_CHECK_PERIOD (100 * ROTA_MILLISECOND)

#define NO_TIME INT64_MIN

/* A row of the trace. A job has as many as it had runs at once. */
typedef struct {
    char *job;
    Mode mode;
    unsigned number;   /* from 1 */
    int64_t run;       /* the one that has it just now; 0 if it is free */
    RotaDuration last; /* the end of its last step; NO_TIME before its run's first */
    RotaDuration free_since;
} Track;

/* A step, or for a `task` of 0 a slice. */
typedef struct {
    RotaDuration began, ended;
    RotaDuration ready;   /* since when it waited for its turn; NO_TIME if that is not known */
    RotaDuration waiting; /* since when its run had waited for something else; likewise */
    RotaTaskId task;
    const Track *track; /* NULL for the daemon's own work */
    int64_t run;
    RotaPriority priority;
    RotaTraceKind outcome;
} TimedStep;

/* Room for all is allocated at once, but the kernel gives it pages only as they fill. */
enum { MOST_STEPS = 250000 };

typedef struct {
    RotaTaskId task;
    RotaDuration since;
} ReadyTask;

/* Its times count from `began`. */
typedef struct {
    RotaDuration duration;

    RotaUptime began;
    GPtrArray *tracks; /* NULL if the recording never started */
    TimedStep *steps;  /* in the order of their ends */
    size_t count;
    bool is_full; /* later steps are missing */

    /* While it records. */
    const Daemon *daemon; /* NULL at other times */
    RotaTimer timer;
    GHashTable *ready;         /* a set of ReadyTask, by task */
    GHashTable *tracks_by_run; /* the key is the track's own `run` */
    GHashTable *free_tracks;   /* a job's name to a GQueue of its tracks */
    TimedStep step, slice;     /* those under way; `began` is NO_TIME for none */

    /* What is to be given next. */
    unsigned next_track;
    size_t next_step;
} TraceCall;

/* Recording, with as little work as will do */

static Track *add_track(TraceCall *trace, const JobSpec *job)
{
    GPtrArray *tracks = trace->tracks;
    Track *track = g_new(Track, 1);

    *track = (Track){ .job = g_strdup(job->name), job->policy.mode, tracks->len + 1 };
    g_ptr_array_add(tracks, track);
    return track;
}

/* Spans on one track must not overlap, so a run takes over only one that was free in time. */
static Track *find_track(TraceCall *trace, const RunParams *params)
{
    Track *track = g_hash_table_lookup(trace->tracks_by_run, &params->facts.run);

    if (track)
        return track;

    GQueue *free = g_hash_table_lookup(trace->free_tracks, params->job->name);
    const Track *oldest = free ? g_queue_peek_head(free) : NULL;
    bool fits = oldest && oldest->free_since <= trace->step.ready;

    track = fits ? g_queue_pop_head(free) : add_track(trace, params->job);
    track->run = params->facts.run;
    track->last = NO_TIME;
    g_hash_table_insert(trace->tracks_by_run, &track->run, track);
    return track;
}

static void on_turn(const RunParams *params, gpointer data)
{
    TraceCall *trace = data;

    if (trace->is_full)
        return;

    const Track *track = find_track(trace, params);
    trace->step.track = track;
    trace->step.run = track->run;
    trace->step.waiting = track->last;
}

static void on_event(const RotaEvent *event, gpointer data)
{
    TraceCall *trace = data;
    Track *track = event->kind == ROTA_EVENT_ENDED
                       ? g_hash_table_lookup(trace->tracks_by_run, &event->run->id)
                       : NULL;

    if (!track)
        return;
    if (!g_hash_table_contains(trace->free_tracks, track->job))
        g_hash_table_insert(trace->free_tracks, track->job, g_queue_new());
    g_queue_push_tail(g_hash_table_lookup(trace->free_tracks, track->job), track);
    g_hash_table_remove(trace->tracks_by_run, &track->run);
    track->run = 0;
}

static void set_ready(TraceCall *trace, RotaTaskId task, RotaDuration time)
{
    g_hash_table_add(trace->ready, g_memdup2(&(ReadyTask){ task, time }, sizeof(ReadyTask)));
}

static RotaDuration take_ready(TraceCall *trace, RotaTaskId task)
{
    const ReadyTask *ready = g_hash_table_lookup(trace->ready, &task);
    RotaDuration since = ready ? ready->since : NO_TIME;

    g_hash_table_remove(trace->ready, &task);
    return since;
}

static void keep(TraceCall *trace, TimedStep *timed, RotaTraceKind outcome, RotaDuration time)
{
    Track *track = (Track *)timed->track;

    if (timed->began == NO_TIME)
        return;
    if (track)
        track->last = track->free_since = time;
    timed->ended = time;
    timed->outcome = outcome;
    trace->steps[trace->count++] = *timed;
    trace->is_full = trace->count == MOST_STEPS;
    timed->began = NO_TIME;
}

/* The hook's own time is the loop's cached one, which is too coarse for a short step. */
static void on_trace(const RotaTrace *point, gpointer data)
{
    TraceCall *trace = data;
    RotaDuration time = rota_scheduler_uptime(trace->daemon->scheduler) - trace->began;

    if (trace->is_full)
        return;
    switch (point->kind) {
    case ROTA_TRACE_SLICE_BEGUN:
        trace->slice = (TimedStep){ .began = time };
        break;
    case ROTA_TRACE_SLICE_ENDED:
        keep(trace, &trace->slice, point->kind, time);
        break;
    case ROTA_TRACE_SCHEDULED:
        set_ready(trace, point->task, time);
        break;
    case ROTA_TRACE_RUN:
        trace->step = (TimedStep){ .began = time,
                                   .ready = take_ready(trace, point->task),
                                   .task = point->task,
                                   .priority = point->priority };
        break;
    case ROTA_TRACE_YIELDED:
        keep(trace, &trace->step, point->kind, time);
        set_ready(trace, point->task, time);
        break;
    default:
        /* A task that is cancelled may be another than the one whose step this is. */
        if (point->task == trace->step.task)
            keep(trace, &trace->step, point->kind, time);
        take_ready(trace, point->task);
    }
}

static void track_free(gpointer track)
{
    g_free(((Track *)track)->job);
    g_free(track);
}

static void stop_recording(TraceCall *trace)
{
    const Daemon *daemon = g_steal_pointer(&trace->daemon);

    rota_timer_stop(&trace->timer);
    rota_scheduler_set_trace(daemon->scheduler, NULL, NULL);
    runners_set_turn_hook(jobs_runners(daemon->jobs), NULL, NULL);
    rota_events_unlisten(daemon->events, on_event, trace);
    g_hash_table_unref(trace->ready);
    g_hash_table_unref(trace->tracks_by_run);
    g_hash_table_unref(trace->free_tracks);
}

/* Writing */

static void put_microseconds(Json *json, const char *key, RotaDuration time)
{
    char text[32];

    g_snprintf(text, sizeof text, "%" PRId64 ".%03d", time / 1000, (int)(time % 1000));
    json_put_raw(json, key, text);
}

static Json *begin_event(const char *phase, const char *name, const Track *track, RotaDuration time)
{
    Json *json = json_begin();

    json_put_text(json, "ph", phase);
    json_put_text(json, "name", name);
    json_put_number(json, "pid", getpid());
    json_put_number(json, "tid", LOOP_ROW + (track ? track->number : 0));
    put_microseconds(json, "ts", time);
    return json;
}

static Json *begin_span(const char *category, const char *name, const Track *track,
                        RotaDuration from, RotaDuration until)
{
    Json *json = begin_event("X", name, track, from);

    put_microseconds(json, "dur", until - from);
    json_put_text(json, "cat", category);
    return json;
}

static void give_name(Call *call, const char *of_what, const Track *track, const char *name)
{
    Json *json = begin_event("M", of_what, track, 0);

    json_open_object(json, "args");
    json_put_text(json, "name", name);
    json_close_object(json);
    call_give(call, json);
}

static void give_step(Call *call, const TimedStep *step, const char *name, const Track *track)
{
    const Key *priorities = &job_keys[JOB_PRIORITY];
    Json *json = begin_span("task", name, track, step->began, step->ended);

    json_open_object(json, "args");
    json_put_number(json, "task", (int64_t)step->task);
    json_put_text(json, "priority", priorities->choices[step->priority - priorities->least]);
    json_put_truth(json, "yielded", step->outcome == ROTA_TRACE_YIELDED);
    if (step->track)
        json_put_number(json, "run", step->run);
    json_close_object(json);
    call_give(call, json);
}

/* A run's next task may have been scheduled from within its last step. */
static void give_run_step(Call *call, const TimedStep *step)
{
    static const char *const waits[] = {
        [MODE_LOOP] = "waiting",
        [MODE_THREAD] = "on its thread",
        [MODE_PROCESS] = "in its process",
    };
    const Track *track = step->track;
    RotaDuration ready = MAX(step->ready == NO_TIME ? step->began : step->ready, step->waiting);

    if (step->waiting != NO_TIME && step->waiting < ready)
        call_give(call, begin_span("wait", waits[track->mode], track, step->waiting, ready));
    if (ready < step->began)
        call_give(call, begin_span("wait", "ready", track, ready, step->began));
    give_step(call, step, "step", track);
    if (step->outcome == ROTA_TRACE_YIELDED)
        call_give(call, begin_event("i", "yield", track, step->ended));
}

static void give_step_or_slice(Call *call, const TimedStep *timed)
{
    if (!timed->task) {
        call_give(call, begin_span("slice", "slice", NULL, timed->began, timed->ended));
        return;
    }
    give_step(call, timed, timed->track ? timed->track->job : "(rota)", NULL);
    if (timed->track)
        give_run_step(call, timed);
}

static void give_cut(Call *call, RotaDuration time)
{
    Json *json = begin_event("i", "the trace is full", NULL, time);

    json_put_text(json, "cat", "full");
    call_give(call, json);
}

static bool more(Call *call, gpointer state)
{
    TraceCall *trace = state;

    if (trace->next_track < trace->tracks->len) {
        const Track *track = trace->tracks->pdata[trace->next_track++];
        give_name(call, "thread_name", track, track->job);
    } else if (trace->next_step < trace->count) {
        give_step_or_slice(call, &trace->steps[trace->next_step++]);
    } else {
        if (trace->is_full)
            give_cut(call, trace->steps[trace->count - 1].ended);
        call_end(call, NULL);
    }
    return true;
}

static void on_timer(RotaTimer *timer, gpointer data)
{
    Call *call = data;
    TraceCall *trace = call->state;
    RotaUptime now = rota_scheduler_now(call->daemon->scheduler);
    RotaDuration left = trace->duration - (now - trace->began);

    if (left > 0 && !trace->is_full) {
        rota_timer_start(timer, MIN(left, FULL_CHECK_PERIOD), 0);
        return;
    }
    stop_recording(trace);
    give_name(call, "process_name", NULL, "rota");
    give_name(call, "thread_name", NULL, "main loop");
    call_wake(call);
}

static void begin(Call *call, gpointer state)
{
    const Daemon *daemon = call->daemon;
    TraceCall *trace = state;

    if (!runners_set_turn_hook(jobs_runners(daemon->jobs), on_turn, trace)) {
        call_fail(call, ROTA_ERROR_FAILED,
                  "another trace is being recorded; try again when it has ended");
        return;
    }
    trace->daemon = daemon;
    trace->began = rota_scheduler_now(daemon->scheduler);
    trace->tracks = g_ptr_array_new_with_free_func(track_free);
    trace->steps = g_new(TimedStep, MOST_STEPS);
    trace->ready = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    trace->tracks_by_run = g_hash_table_new(g_int64_hash, g_int64_equal);
    trace->free_tracks =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_queue_free);
    trace->step.began = trace->slice.began = NO_TIME;
    rota_scheduler_set_trace(daemon->scheduler, on_trace, trace);
    rota_events_listen(daemon->events, on_event, trace);
    rota_timer_init(&trace->timer, daemon->scheduler, on_timer, call);
    rota_timer_start(&trace->timer, 0, 0);
}

static void clear(gpointer state)
{
    TraceCall *trace = state;

    if (trace->daemon)
        stop_recording(trace);
    g_clear_pointer(&trace->tracks, g_ptr_array_unref);
    g_free(trace->steps);
}

static const Parameter parameters[] = {
    { "for", PARAMETER_DURATION, offsetof(TraceCall, duration), .is_required = true },
    { 0 },
};

const Operation operation_trace = {
    "trace", parameters, sizeof(TraceCall), .begin = begin, .more = more, .clear = clear,
};
