/* The trace operation: records the main loop for a while, then gives it as Trace Event objects.
 *
 * Nothing is written until the recording has stopped, or it would record its own writing. */

#include <inttypes.h>
#include <unistd.h>

#include "config/keys.h"
#include "control/operation.h"
#include "control/recording.h"
#include "lib/base/error.h"

/* The viewer sorts rows by their thread's id, and takes 0 for the kernel's idle task. */
enum { LOOP_ROW = 1 };

#define FULL_CHECK_PERIOD (100 * ROTA_MILLISECOND)

typedef struct {
    RotaDuration duration;

    Recording *recording;
    RotaTimer timer;
    unsigned next_track;
    size_t next_step;
} TraceCall;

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
    const Recording *recording = trace->recording;

    if (trace->next_track < recording->tracks->len) {
        const Track *track = recording->tracks->pdata[trace->next_track++];
        give_name(call, "thread_name", track, track->job);
    } else if (trace->next_step < recording->count) {
        give_step_or_slice(call, &recording->steps[trace->next_step++]);
    } else {
        if (recording->is_full)
            give_cut(call, recording->steps[recording->count - 1].ended);
        call_end(call, NULL);
    }
    return true;
}

static void on_timer(RotaTimer *timer, gpointer call)
{
    TraceCall *trace = call_state(call);
    RotaUptime now = rota_scheduler_now(call_daemon(call)->scheduler);
    RotaDuration left = trace->duration - (now - trace->recording->began);

    if (left > 0 && !trace->recording->is_full) {
        rota_timer_start(timer, MIN(left, FULL_CHECK_PERIOD), 0);
        return;
    }
    recording_stop(trace->recording);
    give_name(call, "process_name", NULL, "rota");
    give_name(call, "thread_name", NULL, "main loop");
    call_wake(call);
}

static void begin(Call *call, gpointer state)
{
    const Daemon *daemon = call_daemon(call);
    TraceCall *trace = state;
    g_autoptr(GError) error = NULL;

    trace->recording = recording_start(daemon->scheduler, daemon->jobs, daemon->events);
    if (!trace->recording) {
        rota_error_set(&error, ROTA_ERROR_FAILED,
                       "another trace is being recorded; try again when it has ended");
        call_end(call, error);
        return;
    }
    rota_timer_init(&trace->timer, daemon->scheduler, on_timer, call);
    rota_timer_start(&trace->timer, 0, 0);
}

static void clear(gpointer state)
{
    TraceCall *trace = state;

    if (!trace->recording)
        return;
    rota_timer_stop(&trace->timer);
    recording_free(trace->recording);
}

static const Parameter parameters[] = {
    { "for", PARAMETER_DURATION, offsetof(TraceCall, duration), .is_required = true },
    { 0 },
};

const Operation operation_trace = {
    "trace", parameters, sizeof(TraceCall), .begin = begin, .more = more, .clear = clear,
};
