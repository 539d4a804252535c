/* Logs what a run's background processes print after its end, and adds that to its history. */

#include "jobs/late-output.h"

#include "jobs/live.h"
#include "lib/base/log.h"

/* The least time between two writes to the store. */
#define SAVE_PERIOD ROTA_SECOND

typedef struct {
    JobsSetup setup;
    RotaRecord *record;
    Capture capture; /* goes on from the run's */
    RotaTimer timer; /* active while there is something to save */
    bool is_stored;  /* the history has all that will come, which is only for the log */
} LateOutput;

static void announce(const LateOutput *late, const char *bytes, size_t size)
{
    RotaEvent event = { ROTA_EVENT_PRINTED_LATE, late->record, .text = bytes, .size = size };

    rota_events_announce(late->setup.events, &event);
}

static void save(RotaTimer *timer, gpointer data)
{
    LateOutput *late = data;
    g_autoptr(GBytes) output = capture_bytes(&late->capture);

    rota_timer_stop(timer);
    if (output && !late->is_stored)
        store_save_late_output(late->setup.store, late->record, output,
                               (int64_t)late->capture.total);
}

static void on_output(gpointer data, const char *bytes, size_t size)
{
    LateOutput *late = data;

    if (size)
        capture_add(&late->capture, bytes, size);
    if (size && !rota_timer_is_active(&late->timer))
        rota_timer_start(&late->timer, SAVE_PERIOD, 0);
    announce(late, bytes, size);
}

static void on_log(gpointer data, RotaLogLevel level, const char *text)
{
    LateOutput *late = data;

    if (level > ROTA_LOG_DEBUG)
        capture_add_line(&late->capture, text);
    rota_log_about(level, late->record->job, late->record->id, "%s", text);
}

static GBytes *save_for_next_daemon(gpointer late)
{
    return takeover_save(&((LateOutput *)late)->capture, (RunMarks){ 0 });
}

static void late_output_free(gpointer data)
{
    LateOutput *late = data;

    rota_timer_stop(&late->timer);
    capture_clear(&late->capture);
    rota_record_free(late->record);
    g_free(late);
}

static void on_ended(gpointer data, const char *why_early)
{
    LateOutput *late = data;

    announce(late, "", 0);
    if (why_early) {
        g_autofree char *line =
            g_strconcat("what its processes print from now on is thrown away: ", why_early, NULL);

        rota_log_about(ROTA_LOG_WARNING, late->record->job, late->record->id, "%s", line);
        capture_add_line(&late->capture, line);
    }
    if (why_early || rota_timer_is_active(&late->timer))
        save(&late->timer, late);
    late_output_free(late);
}

static const BackgroundListener listener = { on_output, on_ended, late_output_free, on_log,
                                             save_for_next_daemon };

/* Takes the capture. */
static LateOutput *late_output_new(const Jobs *jobs, const RotaRecord *record, Capture capture)
{
    LateOutput *late = g_new(LateOutput, 1);

    *late = (LateOutput){ jobs->setup, rota_record_copy(record), .capture = capture };
    rota_timer_init(&late->timer, late->setup.scheduler, save, late);
    return late;
}

const BackgroundListener *late_output_begin(gpointer finishing, gpointer *late_data)
{
    const LiveRun *run = finishing;
    const GString *kept = run->started->capture.kept;
    Capture capture = run->started->capture;

    capture.kept = kept ? g_string_new_len(kept->str, (gssize)kept->len) : NULL;
    *late_data = late_output_new(job_of(run)->jobs, &run->base.record, capture);
    return &listener;
}

void late_output_adopt(Jobs *jobs, const Inherited *inherited)
{
    const InheritedRun *held = inherited->held;
    Capture capture = { .limit = jobs->config->history.output };

    if (!held->is_confirmed)
        takeover_confirm(jobs, held->id);
    takeover_restore(inherited, &capture);

    LateOutput *late = late_output_new(jobs, inherited->record, capture);
    late->is_stored = !held->has_late_output;
    runners_adopt_background(jobs->runners, held, &listener, late);
}
