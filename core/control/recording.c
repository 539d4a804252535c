/* Records each step and slice from the scheduler's trace hook, with as little work as will do. */

#include "control/recording.h"

#include "lib/sched/host.h"

/* Room for all is allocated at once, but the kernel gives it pages only as they fill. */
enum { MOST_STEPS = 250000 };

typedef struct {
    RotaTaskId task;
    RotaDuration since;
} ReadyTask;

typedef struct {
    Recording recording;
    RotaScheduler *scheduler; /* NULL once it has stopped */
    Runners *runners;
    RotaEvents *events;

    GHashTable *ready;         /* a set of ReadyTask, by task */
    GHashTable *tracks_by_run; /* the key is the track's own `run` */
    GHashTable *free_tracks;   /* a job's name to a GQueue of its tracks */
    TimedStep step, slice;     /* those under way; `began` is NO_TIME for none */
} Recorder;

static Track *add_track(Recorder *recorder, const JobSpec *job)
{
    GPtrArray *tracks = recorder->recording.tracks;
    Track *track = g_new(Track, 1);

    *track = (Track){ .job = g_strdup(job->name), job->policy.mode, tracks->len + 1 };
    g_ptr_array_add(tracks, track);
    return track;
}

/* Spans on one track must not overlap, so a run takes over only one that was free in time. */
static Track *find_track(Recorder *recorder, const RunOrder *order)
{
    Track *track = g_hash_table_lookup(recorder->tracks_by_run, &order->facts.run);

    if (track)
        return track;

    GQueue *free = g_hash_table_lookup(recorder->free_tracks, order->job->name);
    const Track *oldest = free ? g_queue_peek_head(free) : NULL;
    bool fits = oldest && oldest->free_since <= recorder->step.ready;

    track = fits ? g_queue_pop_head(free) : add_track(recorder, order->job);
    track->run = order->facts.run;
    track->last = NO_TIME;
    g_hash_table_insert(recorder->tracks_by_run, &track->run, track);
    return track;
}

static void on_turn(const RunOrder *order, gpointer data)
{
    Recorder *recorder = data;

    if (recorder->recording.is_full)
        return;

    const Track *track = find_track(recorder, order);
    recorder->step.track = track;
    recorder->step.run = track->run;
    recorder->step.waiting = track->last;
}

static void on_event(const RotaEvent *event, gpointer data)
{
    Recorder *recorder = data;
    Track *track = event->kind == ROTA_EVENT_ENDED
                       ? g_hash_table_lookup(recorder->tracks_by_run, &event->run->id)
                       : NULL;

    if (!track)
        return;
    if (!g_hash_table_contains(recorder->free_tracks, track->job))
        g_hash_table_insert(recorder->free_tracks, track->job, g_queue_new());
    g_queue_push_tail(g_hash_table_lookup(recorder->free_tracks, track->job), track);
    g_hash_table_remove(recorder->tracks_by_run, &track->run);
    track->run = 0;
}

static void set_ready(Recorder *recorder, RotaTaskId task, RotaDuration time)
{
    g_hash_table_add(recorder->ready, g_memdup2(&(ReadyTask){ task, time }, sizeof(ReadyTask)));
}

static RotaDuration take_ready(Recorder *recorder, RotaTaskId task)
{
    const ReadyTask *ready = g_hash_table_lookup(recorder->ready, &task);
    RotaDuration since = ready ? ready->since : NO_TIME;

    g_hash_table_remove(recorder->ready, &task);
    return since;
}

static void keep(Recorder *recorder, TimedStep *timed, RotaTraceKind outcome, RotaDuration time)
{
    Recording *recording = &recorder->recording;
    Track *track = (Track *)timed->track;

    if (timed->began == NO_TIME)
        return;
    if (track)
        track->last = track->free_since = time;
    timed->ended = time;
    timed->outcome = outcome;
    recording->steps[recording->count++] = *timed;
    recording->is_full = recording->count == MOST_STEPS;
    timed->began = NO_TIME;
}

/* The hook's own time is the loop's cached one, which is too coarse for a short step. */
static void on_trace(const RotaTrace *trace, gpointer data)
{
    Recorder *recorder = data;
    RotaDuration time = rota_scheduler_uptime(recorder->scheduler) - recorder->recording.began;

    if (recorder->recording.is_full)
        return;
    switch (trace->kind) {
    case ROTA_TRACE_SLICE_BEGUN:
        recorder->slice = (TimedStep){ .began = time };
        break;
    case ROTA_TRACE_SLICE_ENDED:
        keep(recorder, &recorder->slice, trace->kind, time);
        break;
    case ROTA_TRACE_SCHEDULED:
        set_ready(recorder, trace->task, time);
        break;
    case ROTA_TRACE_RUN:
        recorder->step = (TimedStep){ .began = time,
                                      .ready = take_ready(recorder, trace->task),
                                      .task = trace->task,
                                      .priority = trace->priority };
        break;
    case ROTA_TRACE_YIELDED:
        keep(recorder, &recorder->step, trace->kind, time);
        set_ready(recorder, trace->task, time);
        break;
    default:
        /* A task that is cancelled may be another than the one whose step this is. */
        if (trace->task == recorder->step.task)
            keep(recorder, &recorder->step, trace->kind, time);
        take_ready(recorder, trace->task);
    }
}

static void track_free(gpointer track)
{
    g_free(((Track *)track)->job);
    g_free(track);
}

Recording *recording_start(RotaScheduler *scheduler, Jobs *jobs, RotaEvents *events)
{
    g_autofree Recorder *recorder = g_new(Recorder, 1);

    if (!runners_set_turn_hook(jobs_runners(jobs), on_turn, recorder))
        return NULL;
    *recorder = (Recorder){
        .recording.began = rota_scheduler_now(scheduler),
        .recording.tracks = g_ptr_array_new_with_free_func(track_free),
        .recording.steps = g_new(TimedStep, MOST_STEPS),
        .scheduler = scheduler,
        .runners = jobs_runners(jobs),
        .events = events,
        .ready = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .tracks_by_run = g_hash_table_new(g_int64_hash, g_int64_equal),
        .free_tracks =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_queue_free),
        .step.began = NO_TIME,
        .slice.began = NO_TIME,
    };
    rota_scheduler_set_trace(scheduler, on_trace, recorder);
    rota_events_listen(events, on_event, recorder);
    return (Recording *)g_steal_pointer(&recorder);
}

void recording_stop(Recording *recording)
{
    Recorder *recorder = (Recorder *)recording;

    if (!recorder->scheduler)
        return;
    rota_scheduler_set_trace(g_steal_pointer(&recorder->scheduler), NULL, NULL);
    runners_set_turn_hook(recorder->runners, NULL, NULL);
    rota_events_unlisten(recorder->events, on_event, recorder);
    g_hash_table_unref(recorder->ready);
    g_hash_table_unref(recorder->tracks_by_run);
    g_hash_table_unref(recorder->free_tracks);
}

void recording_free(Recording *recording)
{
    recording_stop(recording);
    g_ptr_array_unref(recording->tracks);
    g_free(recording->steps);
    g_free(recording);
}
