/* The overview operation: counts, then one page of jobs, with their recent runs or their lanes.
 *
 * It serves the dashboard of the same version, so its JSON is no promise. */

#include <string.h>

#include "control/operation.h"
#include "lib/base/error.h"
#include "lib/base/time.h"
#include "rules/slots.h"

typedef enum { SHOW_ALL, SHOW_FAILING, SHOW_RUNNING, SHOW_PAUSED, SHOW_COUNT } JobFilter;

/* Picks one page of jobs, a few at a time: failing ones first, then in the file's order. */
typedef struct {
    Config *config;
    const Rights *rights;
    GStrv words; /* each must be in a job's name or description */
    JobFilter show;
    size_t next;                 /* in the file */
    int64_t in_file[SHOW_COUNT]; /* how many of the jobs so far each filter has */
    int64_t found[SHOW_COUNT];   /* the same, of those that have the words */
    GPtrArray *failing, *others; /* of JobSpec */
} PageSelection;

enum { JOBS_A_STEP = 256 };

static const char *const show_names[] = { "all", "failing", "running", "paused", NULL };

/* Unicode's folding takes ten times as long, and few names need it. The caller frees the result. */
static char *fold(const char *text)
{
    return g_str_is_ascii(text) ? g_ascii_strdown(text, -1) : g_utf8_casefold(text, -1);
}

static bool has_words(const JobSpec *job, char **words)
{
    if (!*words)
        return true;

    g_autofree char *name = fold(job->name);
    g_autofree char *description = fold(job->description ? job->description : "");
    while (*words && (strstr(name, *words) || strstr(description, *words)))
        words++;
    return !*words;
}

/* While a failed attempt waits for its retry, only the last run shows the failure. */
static bool job_is_failing(const JobView *view)
{
    return view->state->failing || (view->last && rota_status_is_failure(view->last->status));
}

static void consider(const JobView *view, gpointer data)
{
    PageSelection *selection = data;
    const JobSpec *job = &selection->config->jobs[selection->next];
    bool is_found = has_words(job, selection->words);
    const bool shows[SHOW_COUNT] = {
        [SHOW_ALL] = true,
        [SHOW_FAILING] = job_is_failing(view),
        [SHOW_RUNNING] = view->run_count > 0,
        [SHOW_PAUSED] = view->paused || !job->when.enabled,
    };

    for (JobFilter show = 0; show < SHOW_COUNT; show++) {
        selection->in_file[show] += shows[show];
        selection->found[show] += shows[show] && is_found;
    }
    if (is_found && shows[selection->show])
        g_ptr_array_add(shows[SHOW_FAILING] ? selection->failing : selection->others,
                        (gpointer)job);
}

/* Considers a few more jobs. False once it has seen them all. */
static bool selection_step(PageSelection *selection, Jobs *jobs)
{
    const Config *config = selection->config;
    size_t end = MIN(selection->next + JOBS_A_STEP, config->job_count);

    for (; selection->next < end; selection->next++) {
        const char *name = config->jobs[selection->next].name;

        if (rights_see(selection->rights, name))
            jobs_view(jobs, name, consider, selection, NULL);
    }
    return selection->next < config->job_count;
}

/* NULL past the last. */
static const JobSpec *selection_get(const PageSelection *selection, size_t index)
{
    if (index < selection->failing->len)
        return selection->failing->pdata[index];
    index -= selection->failing->len;
    return index < selection->others->len ? selection->others->pdata[index] : NULL;
}

/* A job's lane on the timeline, in milliseconds since 1970. What a screen could not tell apart is
 * merged, so a lane is small however often its job runs. */

typedef struct {
    RotaInstant from, until;
} TimeSpan;

/* How many places a span has. */
enum { PLACES = 400 };

/* Runs of one status that follow each other closely. */
typedef struct {
    const RotaRecord *newest; /* NULL while it has none */
    RotaInstant from, until;
    int64_t count;
    bool is_fine; /* none of them is long enough to be seen by itself */
} Bar;

static RotaDuration grain_of(TimeSpan span)
{
    return (span.until - span.from) / PLACES;
}

static void put_bar(Json *json, const Bar *bar)
{
    if (!bar->newest)
        return;
    json_open_object(json, NULL);
    json_put_number(json, "id", bar->newest->id);
    json_put_text(json, "status", rota_status_name(bar->newest->status));
    json_put_text(json, "node", bar->newest->node);
    json_put_number(json, "from", bar->from / ROTA_MILLISECOND);
    json_put_number(json, "until", bar->until / ROTA_MILLISECOND);
    json_put_number(json, "count", bar->count);
    json_close_object(json);
}

static Bar bar_of(const RotaRecord *run, RotaDuration grain, RotaInstant now)
{
    RotaInstant from = run->started != ROTA_NEVER ? run->started : record_ready(run);
    RotaInstant until = run->finished != ROTA_NEVER ? run->finished : now;

    if (until < from || (run->started == ROTA_NEVER && run->count == 1))
        until = from;
    return (Bar){ run, from, until, run->count, until - from < grain };
}

/* Long runs keep a bar each, so that their overlap shows. */
static bool joins(const Bar *bar, const Bar *run, RotaDuration grain)
{
    return bar->is_fine && run->is_fine && run->from - bar->until < grain;
}

/* `runs` are PastRuns, the newest first. */
static void put_bars(Json *json, const GPtrArray *runs, TimeSpan span, RotaInstant now)
{
    Bar open[ROTA_STATUS_COUNT] = { 0 };

    json_open_array(json, "bars");
    for (unsigned i = runs->len; i > 0; i--) {
        Bar run = bar_of(((const PastRun *)runs->pdata[i - 1])->record, grain_of(span), now);
        Bar *bar = &open[run.newest->status];

        if (record_ready(run.newest) > span.until)
            continue;
        if (joins(bar, &run, grain_of(span))) {
            *bar = (Bar){ run.newest, MIN(bar->from, run.from), MAX(bar->until, run.until),
                          bar->count + run.count, true };
        } else {
            put_bar(json, bar);
            *bar = run;
        }
    }
    for (RotaStatus status = 0; status < ROTA_STATUS_COUNT; status++)
        put_bar(json, &open[status]);
    json_close_array(json);
}

/* When the clock will start the job. */
static void put_coming(Json *json, const JobView *view, TimeSpan span)
{
    JobState state = *view->state;

    json_open_array(json, "coming");
    for (RotaInstant start = view->next; start <= span.until;) {
        if (start >= span.from)
            json_put_number(json, NULL, start / ROTA_MILLISECOND);
        slots_pass(&state, MAX(start + grain_of(span), span.from) - view->jitter);
        start = rota_time_add(slots_next(&view->spec->when, &state), view->jitter);
    }
    json_close_array(json);
}

enum { MOST_ROWS = 100, MOST_RECENT = 50, MOST_IN_LANE = 2000 };

/* In 2200, which is past every schedule. */
#define LAST_MILLISECOND INT64_C(7258118400000)

typedef struct {
    char *search, *show;
    int64_t page, rows;
    int64_t recent;      /* how many runs of each job */
    int64_t from, until; /* the lanes' span, in milliseconds since 1970 */

    PageSelection selection;
    GPtrArray *jobs;      /* of JobSpec: the page; NULL while the selection goes on */
    GPtrArray *histories; /* for each of those so far, an array of PastRun */
    unsigned given;
} OverviewCall;

static TimeSpan span_of(const OverviewCall *overview)
{
    return (TimeSpan){ overview->from * ROTA_MILLISECOND, overview->until * ROTA_MILLISECOND };
}

static bool check_arguments(const OverviewCall *overview, JobFilter *show, GError **error)
{
    while (overview->show && show_names[*show] && !g_str_equal(show_names[*show], overview->show))
        (*show)++;
    if (*show == SHOW_COUNT)
        return rota_invalid(error, "show is one of all, failing, running and paused");
    if (overview->rows > MOST_ROWS || overview->recent > MOST_RECENT)
        return rota_invalid(error, "rows is at most %d, and recent at most %d", MOST_ROWS,
                            MOST_RECENT);
    if (overview->until > LAST_MILLISECOND || (overview->from && overview->from >= overview->until))
        return rota_invalid(error, "from must come before until, and both before the year 2200");
    return true;
}

static void begin(Call *call, gpointer state)
{
    OverviewCall *overview = state;
    g_autoptr(GError) error = NULL;
    JobFilter show = SHOW_ALL;

    if (!check_arguments(overview, &show, &error)) {
        call_end(call, error);
        return;
    }

    g_autofree char *folded = fold(overview->search ? overview->search : "");
    overview->selection = (PageSelection){
        .config = config_ref(jobs_config(call->daemon->jobs)),
        .rights = call->rights,
        .words = g_strsplit(g_strstrip(folded), " ", 0),
        .show = show,
        .failing = g_ptr_array_new(),
        .others = g_ptr_array_new(),
    };
    call_wake_when_fresh(call);
}

static void put_counts(Json *json, const char *key, const int64_t *counts)
{
    json_open_object(json, key);
    for (JobFilter show = 0; show < SHOW_COUNT; show++)
        json_put_number(json, show_names[show], counts[show]);
    json_close_object(json);
}

/* Reads are answered in order. One that fails leaves its job without a past, and the `daemon`
 * operation says why. */
static void on_past(GPtrArray *runs, const GError *error G_GNUC_UNUSED, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    OverviewCall *overview = call->state;

    g_ptr_array_add(overview->histories, runs ? g_ptr_array_ref(runs) : g_ptr_array_new());
    call_wake(call);
}

static void read_past(Call *call, const OverviewCall *overview, const JobSpec *job)
{
    /* A lane that can read all that its job keeps reads on past its span, to see whether older runs
     * have had to make room. */
    bool reads_all = overview->selection.config->history.runs <= MOST_IN_LANE;
    TimeSpan span = span_of(overview);
    HistoryQuery query = {
        .job = job->name,
        .since = span.from,
        .ready_until = reads_all ? 0 : span.until,
        .limit = overview->until ? MOST_IN_LANE : overview->recent,
    };

    if (query.limit)
        call_read_history(call, &query, on_past);
    else
        on_past(NULL, NULL, call_hold(call));
}

/* A page past the end stands for the last one, for jobs come and go under a link. */
static void open_page(Call *call, OverviewCall *overview)
{
    const PageSelection *selection = &overview->selection;
    int64_t pages = MAX(selection->found[selection->show] - 1, 0) / overview->rows + 1;
    int64_t page = CLAMP(overview->page, 1, pages);
    Json *json = json_begin();

    put_counts(json, "in_file", selection->in_file);
    put_counts(json, "found", selection->found);
    json_put_number(json, "page", page);
    json_put_number(json, "pages", pages);
    json_put_truth(json, "keeps_history", store_is_durable(call->daemon->store));
    call_give(call, json);

    overview->jobs = g_ptr_array_new();
    overview->histories = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (int64_t i = (page - 1) * overview->rows; i < page * overview->rows; i++) {
        const JobSpec *job = selection_get(selection, (size_t)i);

        if (!job)
            return;
        g_ptr_array_add(overview->jobs, (gpointer)job);
        read_past(call, overview, job);
    }
}

static void put_recent(Json *json, const GPtrArray *past)
{
    json_open_array(json, "recent");
    for (unsigned i = 0; i < past->len; i++) {
        json_open_object(json, NULL);
        put_run(json, ((const PastRun *)past->pdata[i])->record);
        json_close_object(json);
    }
    json_close_array(json);
}

/* Before this instant an empty lane does not mean that nothing ran. */
static RotaInstant known_from(const OverviewCall *overview, const GPtrArray *past, RotaInstant now)
{
    const HistoryLimits *limits = &overview->selection.config->history;
    RotaInstant from = limits->age < now ? now - limits->age : 0;

    if (past->len >= MIN(limits->runs, MOST_IN_LANE))
        from = MAX(from, record_ready(((const PastRun *)past->pdata[past->len - 1])->record));
    return from;
}

static void put_lane(Json *json, const OverviewCall *overview, const JobView *view, RotaInstant now)
{
    const GPtrArray *past = overview->histories->pdata[overview->given];
    TimeSpan span = span_of(overview);

    put_bars(json, past, span, now);
    put_coming(json, view, span);
    json_put_number(json, "known_from", known_from(overview, past, now) / ROTA_MILLISECOND);
}

static void give_row(const JobView *view, gpointer data)
{
    Call *call = data;
    const OverviewCall *overview = call->state;
    Json *json = json_begin();

    put_job(json, call->daemon->jobs, view);
    json_put_truth(json, "failing", job_is_failing(view));
    if (overview->until)
        put_lane(json, overview, view, rota_scheduler_wall_time(call->daemon->scheduler));
    else if (overview->recent)
        put_recent(json, overview->histories->pdata[overview->given]);
    call_give(call, json);
}

static bool more(Call *call, gpointer state)
{
    OverviewCall *overview = state;
    Jobs *jobs = call->daemon->jobs;

    if (!overview->jobs) {
        if (!selection_step(&overview->selection, jobs))
            open_page(call, overview);
        return true;
    }
    if (overview->given == overview->jobs->len)
        call_end(call, NULL);
    if (overview->given == overview->histories->len)
        return false;

    const JobSpec *job = overview->jobs->pdata[overview->given];
    jobs_view(jobs, job->name, give_row, call, NULL);
    overview->given++;
    return true;
}

static void clear(gpointer state)
{
    OverviewCall *overview = state;

    g_clear_pointer(&overview->selection.config, config_unref);
    g_strfreev(overview->selection.words);
    g_clear_pointer(&overview->selection.failing, g_ptr_array_unref);
    g_clear_pointer(&overview->selection.others, g_ptr_array_unref);
    g_clear_pointer(&overview->jobs, g_ptr_array_unref);
    g_clear_pointer(&overview->histories, g_ptr_array_unref);
}

static const Parameter parameters[] = {
    { "rows", PARAMETER_COUNT, offsetof(OverviewCall, rows), .is_required = true },
    { "page", PARAMETER_COUNT, offsetof(OverviewCall, page), .is_required = false },
    { "search", PARAMETER_TEXT, offsetof(OverviewCall, search), .is_required = false },
    { "show", PARAMETER_TEXT, offsetof(OverviewCall, show), .is_required = false },
    { "recent", PARAMETER_COUNT, offsetof(OverviewCall, recent), .is_required = false },
    { "from", PARAMETER_COUNT, offsetof(OverviewCall, from), .is_required = false },
    { "until", PARAMETER_COUNT, offsetof(OverviewCall, until), .is_required = false },
    { 0 },
};

const Operation operation_overview = {
    "overview", parameters, sizeof(OverviewCall), .begin = begin, .more = more, .clear = clear,
};
