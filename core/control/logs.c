/* The logs operation: what a run has printed so far, and then perhaps what it goes on to print. */

#include "control/feed.h"
#include "control/job-json.h"
#include "control/past.h"
#include "lib/base/error.h"

typedef enum {
    STAGE_LOOKING, /* for runs that have not ended */
    STAGE_READING, /* the history, while the feed waits */
    STAGE_FOLLOWING,
} LogsStage;

typedef struct {
    char *job;
    int64_t run;
    bool follow;

    LogsStage stage;
    Feed *feed; /* NULL unless it follows */
    bool has_given;
} Logs;

/* `output` may be NULL. */
static void give_run(Call *call, const RotaRecord *run, GBytes *output)
{
    Logs *logs = call_state(call);
    size_t size = 0;
    const char *bytes = output ? g_bytes_get_data(output, &size) : NULL;
    Json *json = json_begin();

    put_run(json, run);
    put_output(json, bytes, size);
    call_give(call, json);
    logs->has_given = true;
    if (!logs->feed || (logs->run && run->status != ROTA_STATUS_RUNNING))
        call_end(call, NULL);
}

static bool is_wanted(const Logs *logs, const RotaRecord *run)
{
    return logs->run ? run->id == logs->run : run->started != ROTA_NEVER;
}

/* A follower sees them all, oldest first; anyone else only the newest. */
static void give_live_runs(const JobView *view, gpointer call)
{
    const Logs *logs = call_state(call);

    for (size_t i = 0; i < view->run_count && !call_has_ended(call); i++) {
        const RunView *run = &view->runs[logs->feed ? i : view->run_count - 1 - i];
        bool is_in_store = !run->run && run->record->started != ROTA_NEVER;

        if (is_wanted(logs, run->record) && !is_in_store) {
            g_autoptr(GBytes) output = run->run ? run_output(run->run) : NULL;
            give_run(call, run->record, output);
        }
    }
}

static void on_past(GPtrArray *runs, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    Logs *logs = call_state(call);
    const PastRun *past = runs && runs->len ? runs->pdata[0] : NULL;
    bool needs_past = !logs->feed || logs->run;

    if (call_has_ended(call))
        return;
    if (error && needs_past)
        call_end(call, error);
    else if (!past && needs_past)
        past_end_empty(call, logs->job, logs->run);
    else if (past && !(logs->feed && feed_has_start_of(logs->feed, past->record->id)))
        give_run(call, past->record, past->output);
    logs->stage = STAGE_FOLLOWING;
    call_wake(call);
}

static void read_past(Call *call, Logs *logs)
{
    HistoryQuery query = {
        logs->job, logs->run, .limit = 1, .only_started = !logs->run, .with_output = true,
    };

    logs->stage = STAGE_READING;
    past_read(call, &query, on_past);
}

/* Following begins in the same breath as the look, so that no byte is lost or comes twice. */
static void look(Call *call, Logs *logs)
{
    g_autoptr(GError) error = NULL;

    if (logs->follow) {
        logs->feed = feed_new();
        call_follow(call, logs->job);
    }

    /* A job that has left the file may still have a past, but it has no future to follow. */
    jobs_view(call_daemon(call)->jobs, logs->job, give_live_runs, call,
              logs->follow && !logs->run ? &error : NULL);
    if (error)
        call_end(call, error);
    else if (logs->has_given)
        logs->stage = STAGE_FOLLOWING;
    else
        read_past(call, logs);
}

static bool give_news(Call *call, Logs *logs)
{
    RotaStatus status;
    Json *news = feed_take(logs->feed, &status);

    if (!news)
        return false;
    call_give(call, news);
    if (logs->run && status != ROTA_STATUS_RUNNING)
        call_end(call, NULL);
    return true;
}

static bool more(Call *call, gpointer state)
{
    Logs *logs = state;

    if (logs->stage == STAGE_FOLLOWING)
        return give_news(call, logs);
    if (logs->stage == STAGE_LOOKING)
        look(call, logs);
    return false;
}

static void hear(Call *call, gpointer state, const RotaEvent *event)
{
    Logs *logs = state;
    g_autoptr(GError) error = NULL;

    if (!is_wanted(logs, event->run))
        return;
    if (feed_hear(logs->feed, event)) {
        call_wake(call);
        return;
    }
    rota_error_set(&error, ROTA_ERROR_FAILED,
                   "the output came faster than it was read; `rota history` lists the runs, and "
                   "--run shows each one's output");
    call_end(call, error);
}

static void begin(Call *call, gpointer state)
{
    if (call_daemon(call)->jobs)
        call_wake_when_fresh(call);
    else
        read_past(call, state);
}

static void clear(gpointer state)
{
    g_clear_pointer(&((Logs *)state)->feed, feed_free);
}

static const Parameter parameters[] = {
    { "job", PARAMETER_TEXT, offsetof(Logs, job), .is_required = true },
    { "run", PARAMETER_COUNT, offsetof(Logs, run), .is_required = false },
    { "follow", PARAMETER_TRUTH, offsetof(Logs, follow), .is_required = false },
    { 0 },
};

const Operation operation_logs = {
    "logs", parameters, sizeof(Logs), .begin = begin, .more = more, .hear = hear, .clear = clear,
};
