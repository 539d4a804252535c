/* The logs operation: what a run has printed so far, and then perhaps what it goes on to print. */

#include "control/operation.h"
#include "control/typed-slots.h"
#include "jobs/capture.h"
#include "lib/base/digest.h"
#include "lib/base/error.h"
#include "lib/base/text.h"

/* In bytes: of one run's output, of all, and what a run counts as without any. */
enum { MOST_OF_A_RUN = 512 * 1024, MOST_IN_ALL = 4 * 1024 * 1024, WEIGHT_OF_A_RUN = 512 };

typedef struct {
    int64_t id;
    RotaRecord *record;
    Capture output; /* not yet taken */
    bool has_start;
    bool is_mid_line;
    bool is_pending; /* it is in the feed's queue */
} FollowedRun;

/* Holds what followed runs have printed until their reader takes it, in bounded memory. */
typedef struct {
    GHashTable *runs; /* of FollowedRun, by id: until its end has been taken */
    GQueue pending;   /* of FollowedRun */
    size_t weight;    /* of the pending runs, in bytes */
} OutputFeed;

static void free_followed(gpointer data)
{
    FollowedRun *run = data;

    rota_record_free(run->record);
    capture_clear(&run->output);
    g_free(run);
}

static size_t weight_of(const FollowedRun *run)
{
    return run->is_pending ? WEIGHT_OF_A_RUN + (size_t)MIN(run->output.total, MOST_OF_A_RUN) : 0;
}

static FollowedRun *find_or_add(OutputFeed *feed, const RotaRecord *record)
{
    FollowedRun *run = g_hash_table_lookup(feed->runs, &record->id);

    if (run)
        return run;
    run = g_new(FollowedRun, 1);
    *run = (FollowedRun){ record->id, rota_record_copy(record), .output.limit = MOST_OF_A_RUN };
    g_hash_table_insert(feed->runs, &run->id, run);
    return run;
}

static void add_output(FollowedRun *run, const char *bytes, size_t size)
{
    capture_add(&run->output, bytes, size);
    if (size > 0)
        run->is_mid_line = bytes[size - 1] != '\n';
}

static void add_event(FollowedRun *run, const RotaEvent *event)
{
    if (event->kind == ROTA_EVENT_STARTED || event->kind == ROTA_EVENT_ENDED) {
        rota_record_free(run->record);
        run->record = rota_record_copy(event->run);
        run->has_start |= event->kind == ROTA_EVENT_STARTED;
    } else if (event->kind == ROTA_EVENT_PRINTED) {
        add_output(run, event->text, event->size);
    } else {
        add_output(run, "\n", run->is_mid_line);
        add_output(run, event->text, strlen(event->text));
        add_output(run, "\n", 1);
    }
}

/* What the history keeps of a run is also what `follow` shows. */
static bool is_shown(const RotaEvent *event)
{
    if (event->kind == ROTA_EVENT_LOGGED)
        return event->level > ROTA_LOG_DEBUG;
    return event->kind == ROTA_EVENT_STARTED || event->kind == ROTA_EVENT_PRINTED ||
           event->kind == ROTA_EVENT_ENDED;
}

/* Of much output from one run, the middle is left out. False if too many runs are waiting. */
static bool feed_add(OutputFeed *feed, const RotaEvent *event)
{
    if (!is_shown(event))
        return true;

    FollowedRun *run = find_or_add(feed, event->run);
    feed->weight -= weight_of(run);
    add_event(run, event);
    if (!run->is_pending)
        g_queue_push_tail(&feed->pending, run);
    run->is_pending = true;
    feed->weight += weight_of(run);
    return feed->weight <= MOST_IN_ALL;
}

/* A character that is cut through waits for its other half, so that text stays text. */
static void take_output(FollowedRun *run, Json *json)
{
    g_autoptr(GBytes) output = capture_bytes(&run->output);
    size_t size = 0;
    const char *bytes = output ? g_bytes_get_data(output, &size) : "";
    size_t whole =
        run->record->status == ROTA_STATUS_RUNNING ? rota_text_whole_size(bytes, size) : size;

    put_output(json, bytes, whole);
    capture_clear(&run->output);
    run->output.total = 0;
    capture_add(&run->output, bytes + whole, size - whole);
}

typedef enum {
    STAGE_LIVE,    /* the runs that have not ended */
    STAGE_READING, /* the history, while the feed waits */
    STAGE_FOLLOWING,
} LogsStage;

typedef struct {
    char *job;
    int64_t run;
    char *due;
    bool follow;
    int64_t tail; /* for `output`: the most bytes to give */
    int64_t seen; /* and the digest of those that the caller has */

    TimeRange slots; /* that `due` stands for; zero without it */
    LogsStage stage;
    OutputFeed feed; /* `runs` is NULL unless it follows */
    bool has_given;
} LogsCall;

/* The last lines that fit, unless the caller has them. */
static void put_tail(Json *json, const LogsCall *logs, const char *bytes, size_t size)
{
    size_t start = size > (uint64_t)logs->tail ? size - (size_t)logs->tail : 0;
    const char *line_end = start ? memchr(bytes + start, '\n', (size - start) / 2) : NULL;

    if (line_end)
        start = (size_t)(line_end + 1 - bytes);

    /* It is never 0, and has few enough bits for JavaScript. */
    int64_t digest =
        (int64_t)(rota_digest_bytes(ROTA_DIGEST_START + start, bytes + start, size - start) >> 16) +
        1;
    json_put_number(json, "left_out", (int64_t)start);
    json_put_number(json, "output_digest", digest);
    if (digest != logs->seen)
        json_put_bytes(json, "output", bytes + start, size - start);
}

/* `output` may be NULL. */
static void give_run(Call *call, const RotaRecord *run, GBytes *output)
{
    LogsCall *logs = call->state;
    size_t size = 0;
    const char *bytes = output ? g_bytes_get_data(output, &size) : NULL;
    Json *json = json_begin();

    put_run(json, run);
    if (logs->tail)
        put_tail(json, logs, size ? bytes : "", size);
    else
        put_output(json, bytes, size);
    call_give(call, json);
    logs->has_given = true;
    if (!logs->feed.runs || (logs->run && run->status != ROTA_STATUS_RUNNING))
        call_end(call, NULL);
}

static bool is_wanted(const LogsCall *logs, const RotaRecord *run)
{
    if (logs->due && (run->due < logs->slots.first || run->due > logs->slots.last))
        return false;
    return logs->run ? run->id == logs->run : run->started != ROTA_NEVER;
}

/* With `follow` the caller sees them all, oldest first; anyone else only the newest. */
static void give_live_runs(const JobView *view, gpointer data)
{
    Call *call = data;
    const LogsCall *logs = call->state;

    for (size_t i = 0; i < view->run_count && !call->has_ended; i++) {
        const RunView *run = &view->runs[logs->feed.runs ? i : view->run_count - 1 - i];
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
    LogsCall *logs = call->state;
    const PastRun *past = runs && runs->len ? runs->pdata[0] : NULL;
    const FollowedRun *followed =
        past && logs->feed.runs ? g_hash_table_lookup(logs->feed.runs, &past->record->id) : NULL;
    bool needs_past = !logs->feed.runs || logs->run;

    if (call->has_ended)
        return;
    if (error && needs_past)
        call_end(call, error);
    else if (!past && needs_past)
        call_end_without_runs(call, logs->job, logs->run);
    else if (past && !(followed && followed->has_start))
        give_run(call, past->record, past->output);
    logs->stage = STAGE_FOLLOWING;
    call_wake(call);
}

static void read_past(Call *call, LogsCall *logs)
{
    HistoryQuery query = {
        logs->job,
        logs->run,
        .from = logs->slots.first,
        .until = logs->slots.last,
        .limit = 1,
        .only_started = !logs->run,
        .with_output = true,
    };

    logs->stage = STAGE_READING;
    call_read_history(call, &query, on_past);
}

/* Subscribes and reads the live runs in one task, so that no byte is lost or comes twice. */
static void begin_with_live_runs(Call *call, LogsCall *logs)
{
    g_autoptr(GError) error = NULL;

    if (logs->follow) {
        logs->feed.runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_followed);
        call_follow(call, logs->job);
    }

    /* A job that has left the file may still have a past, but it has no future to follow. */
    jobs_view(call->daemon->jobs, logs->job, give_live_runs, call,
              logs->follow && !logs->run ? &error : NULL);
    if (error)
        call_end(call, error);
    else if (logs->has_given)
        logs->stage = STAGE_FOLLOWING;
    else
        read_past(call, logs);
}

/* Gives the run that has waited longest, with its output since the last time. False for none. */
static bool give_pending(Call *call, LogsCall *logs)
{
    OutputFeed *feed = &logs->feed;
    FollowedRun *run = g_queue_pop_head(&feed->pending);

    if (!run)
        return false;
    feed->weight -= weight_of(run);
    run->is_pending = false;

    Json *json = json_begin();
    put_run(json, run->record);
    take_output(run, json);
    call_give(call, json);
    if (run->record->status == ROTA_STATUS_RUNNING)
        return true;
    g_hash_table_remove(feed->runs, &run->id);
    if (logs->run)
        call_end(call, NULL);
    return true;
}

static bool more(Call *call, gpointer state)
{
    LogsCall *logs = state;

    if (logs->stage == STAGE_FOLLOWING)
        return give_pending(call, logs);
    if (logs->stage == STAGE_LIVE)
        begin_with_live_runs(call, logs);
    return false;
}

static void on_event(Call *call, gpointer state, const RotaEvent *event)
{
    LogsCall *logs = state;

    if (!is_wanted(logs, event->run))
        return;
    if (feed_add(&logs->feed, event))
        call_wake(call);
    else
        call_fail(call, ROTA_ERROR_FAILED,
                  "the output came faster than it was read; `rota history` lists the runs, and "
                  "--run shows each one's output");
}

/* Without a daemon, the job's zone is not known. */
static bool read_due(LogsCall *logs, Jobs *jobs, GError **error)
{
    if (logs->run)
        return rota_invalid(error, "give either `run` or `due`");

    const JobSpec *job = jobs ? config_find_job(jobs_config(jobs), logs->job, NULL) : NULL;
    g_autoptr(RotaZone) usual = job ? NULL : rota_zone_get(jobs ? "UTC" : NULL, error);
    return (job || usual) &&
           range_parse(logs->due, logs->due, job ? slot_zone(job) : usual, &logs->slots, error);
}

static void begin(Call *call, gpointer state)
{
    LogsCall *logs = state;
    g_autoptr(GError) error = NULL;

    if (logs->due && !read_due(logs, call->daemon->jobs, &error))
        call_end(call, error);
    else if (call->daemon->jobs)
        call_wake_when_fresh(call);
    else
        read_past(call, state);
}

static void clear(gpointer state)
{
    LogsCall *logs = state;

    g_queue_clear(&logs->feed.pending);
    g_clear_pointer(&logs->feed.runs, g_hash_table_unref);
}

static const Parameter parameters[] = {
    { "job", PARAMETER_TEXT, offsetof(LogsCall, job), .is_required = true },
    { "run", PARAMETER_COUNT, offsetof(LogsCall, run), .is_required = false },
    { "due", PARAMETER_TEXT, offsetof(LogsCall, due), .is_required = false },
    { "follow", PARAMETER_TRUTH, offsetof(LogsCall, follow), .is_required = false },
    { 0 },
};

const Operation operation_logs = {
    "logs",       parameters,           sizeof(LogsCall), .begin = begin,
    .more = more, .on_event = on_event, .clear = clear,
};

/* The end of one run's output, for the dashboard of the same version. Its JSON is no promise. */
const Operation operation_output = {
    .name = "output",
    .parameters =
        (const Parameter[]){
            { "job", PARAMETER_TEXT, offsetof(LogsCall, job), .is_required = true },
            { "run", PARAMETER_COUNT, offsetof(LogsCall, run), .is_required = true },
            { "tail", PARAMETER_COUNT, offsetof(LogsCall, tail), .is_required = true },
            { "seen", PARAMETER_COUNT, offsetof(LogsCall, seen), .is_required = false },
            { 0 },
        },
    .state_size = sizeof(LogsCall),
    .begin = begin,
    .more = more,
    .clear = clear,
};
