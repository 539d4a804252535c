/* The overview operation: counts, then one page of jobs, with their recent runs or their lanes.
 *
 * It serves the dashboard of the same version, so its JSON is no promise. */

#include <string.h>

#include "control/lane.h"
#include "lib/base/digest.h"
#include "lib/base/error.h"
#include "model/params.h"
#include "model/trigger.h"

typedef enum { SHOW_ALL, SHOW_FAILING, SHOW_RUNNING, SHOW_PAUSED, SHOW_COUNT } JobFilter;

/* Picks one page of jobs, a few at a time: failing ones first, then in the file's order. */
typedef struct {
    Config *config;
    const Rights *rights;
    GStrv words; /* each must be in a job's name or description */
    JobFilter show;
    const char *name;            /* of the job that is being considered; it outlasts a reload */
    size_t next;                 /* in the file */
    int64_t in_file[SHOW_COUNT]; /* how many of the jobs so far each filter has */
    int64_t found[SHOW_COUNT];   /* the same, of those that have the words */
    GPtrArray *failing, *others; /* of names */
    GStringChunk *removed;       /* the names of those that are not in the file */
    uint64_t news;               /* a digest that changes when a run of any job ends */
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

static void consider(const JobView *view, gpointer data)
{
    PageSelection *selection = data;
    const JobSpec *job = view->spec;

    if (!rights_see(selection->rights, job->name))
        return;

    bool is_found = has_words(job, selection->words);
    const bool shows[SHOW_COUNT] = {
        [SHOW_ALL] = true,
        [SHOW_FAILING] = job_view_is_failing(view),
        [SHOW_RUNNING] = view->run_count > 0,
        [SHOW_PAUSED] = view->paused || !job->when.enabled,
    };

    for (JobFilter show = 0; show < SHOW_COUNT; show++) {
        selection->in_file[show] += shows[show];
        selection->found[show] += shows[show] && is_found;
    }
    if (view->last)
        selection->news +=
            rota_digest_number(rota_digest_number(ROTA_DIGEST_START, (uint64_t)view->last->count),
                               (uint64_t)view->last->id);
    if (is_found && shows[selection->show])
        g_ptr_array_add(shows[SHOW_FAILING] ? selection->failing : selection->others,
                        view->removed ? g_string_chunk_insert(selection->removed, job->name)
                                      : (gpointer)selection->name);
}

/* A job that a reload has removed meanwhile is met again among the removed ones. */
static void consider_listed(const JobView *view, gpointer selection)
{
    if (!view->removed)
        consider(view, selection);
}

/* Considers a few more jobs. False once it has seen them all. */
static bool selection_step(PageSelection *selection, Jobs *jobs)
{
    const Config *config = selection->config;
    size_t end = MIN(selection->next + JOBS_A_STEP, config->job_count);

    while (selection->next < end) {
        selection->name = config->jobs[selection->next++].name;
        jobs_view(jobs, selection->name, consider_listed, selection, NULL);
    }
    if (selection->next < config->job_count)
        return true;
    jobs_view_removed(jobs, consider, selection);
    return false;
}

/* NULL past the last. */
static const char *selection_get(const PageSelection *selection, size_t index)
{
    if (index < selection->failing->len)
        return selection->failing->pdata[index];
    index -= selection->failing->len;
    return index < selection->others->len ? selection->others->pdata[index] : NULL;
}

enum { MOST_ROWS = 100, MOST_RECENT = 50, MOST_IN_LANE = 2000, LONGEST_LINE = 200 };

typedef struct {
    char *job; /* for that one alone, with no search among the others */
    char *search, *show;
    int64_t page, rows;
    int64_t recent;      /* how many runs of each job */
    int64_t from, until; /* the lanes' span, in milliseconds since 1970 */

    PageSelection selection;
    GPtrArray *jobs;      /* the names on the page; NULL while the selection goes on */
    GPtrArray *histories; /* for each of those so far, an array of PastRun */
    GPtrArray *failures;  /* likewise, with the last failure of each of the first `failure_reads` */
    unsigned failure_reads;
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
        .removed = g_string_chunk_new(64),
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

static void read_past(Call *call, const OverviewCall *overview, const char *job)
{
    /* A lane that can read all that its job keeps reads on past its span, to see whether older runs
     * have had to make room. */
    bool reads_all = overview->selection.config->history.runs <= MOST_IN_LANE;
    TimeSpan span = span_of(overview);
    HistoryQuery query = {
        .job = job,
        .since = span.from,
        .ready_until = reads_all ? 0 : span.until,
        .limit = overview->until ? MOST_IN_LANE : overview->recent,
    };

    if (query.limit)
        call_read_history(call, &query, on_past);
    else
        on_past(NULL, NULL, call_hold(call));
}

static void on_failure(GPtrArray *runs, const GError *error G_GNUC_UNUSED, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    OverviewCall *overview = call->state;

    g_ptr_array_add(overview->failures, runs ? g_ptr_array_ref(runs) : g_ptr_array_new());
    call_wake(call);
}

/* A cancelled run may have come since, so the last run need not be the failure. */
static void read_failure(Call *call, OverviewCall *overview, const char *job)
{
    HistoryQuery query = { job, .statuses = failure_statuses(), .limit = 1, .with_output = true };

    overview->failure_reads++;
    call_read_history(call, &query, on_failure);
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
    json_put_truth(json, "is_known",
                   !store_is_unread(call->daemon->store) && !jobs_view_error(call->daemon->jobs));
    json_put_truth(json, "keeps_history", store_is_durable(call->daemon->store));
    json_put_truth(json, "keeps_output", selection->config->history.output > 0);
    json_put_number(json, "news", (int64_t)(selection->news >> 16));
    call_give(call, json);

    overview->jobs = g_ptr_array_new();
    overview->failures = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    overview->histories = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (int64_t i = (page - 1) * overview->rows; i < page * overview->rows; i++) {
        const char *job = selection_get(selection, (size_t)i);

        if (!job)
            return;
        g_ptr_array_add(overview->jobs, (gpointer)job);
        read_past(call, overview, job);
        if (overview->recent && i < selection->failing->len)
            read_failure(call, overview, job);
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

/* Its `output` is the last line that is not blank, or the end of that. */
static void put_failure(Json *json, const PastRun *failure)
{
    size_t end = 0;
    const char *bytes = failure->output ? g_bytes_get_data(failure->output, &end) : "";

    while (end > 0 && g_ascii_isspace(bytes[end - 1]))
        end--;

    size_t start = end;
    while (start > 0 && bytes[start - 1] != '\n' && end - start < LONGEST_LINE)
        start--;
    json_open_object(json, "failure");
    put_run(json, failure->record);
    json_put_bytes(json, "output", end ? bytes + start : "", end - start);
    json_close_object(json);
}

void put_declared(Json *json, const char *key, const Inputs *inputs)
{
    json_open_object(json, key);
    for (size_t i = 0; inputs && i < inputs->param_count; i++) {
        const ParamSpec *param = &inputs->params[i];

        json_open_object(json, param->name);
        json_put_text(json, "default", param->fallback);
        json_put_texts(json, "choices", param->choices);
        json_put_text(json, "pattern", param->pattern);
        json_close_object(json);
    }
    json_close_object(json);
}

/* A job may also be failing for its watcher, or for being late. */
static bool has_failed(const JobView *view)
{
    const RotaRecord *last = view->last;

    return view->state->failing ||
           (last && rota_status_is_failure(last->status) && !record_is_of_watcher(last));
}

void put_row(Json *json, Jobs *jobs, const JobView *view)
{
    put_job(json, jobs, view);
    json_put_truth(json, "failing", job_view_is_failing(view));
    json_put_truth(json, "has_failed", has_failed(view));
    json_put_truth(json, "has_slots", job_spec_clock(view->spec) != NULL);
    json_put_truth(json, "is_on_all_nodes",
                   jobs_are_clustered(jobs) && view->spec->policy.nodes.all);
    json_put_truth(json, "is_backfilling", chain_is_backfilling(view->chain));
    put_declared(json, "declared", view->spec->inputs);
}

static void give_row(const JobView *view, gpointer data)
{
    Call *call = data;
    const OverviewCall *overview = call->state;
    const GPtrArray *failures = overview->given < overview->failure_reads
                                    ? overview->failures->pdata[overview->given]
                                    : NULL;
    Json *json = json_begin();

    put_row(json, call->daemon->jobs, view);
    if (failures && failures->len > 0)
        put_failure(json, failures->pdata[0]);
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
        overview->selection.name = overview->job;
        if (overview->job)
            jobs_view(jobs, overview->job, consider, &overview->selection, NULL);
        if (overview->job || !selection_step(&overview->selection, jobs))
            open_page(call, overview);
        return true;
    }
    if (overview->given == overview->jobs->len)
        call_end(call, NULL);
    if (overview->given == overview->histories->len ||
        (overview->given == overview->failures->len && overview->given < overview->failure_reads))
        return false;

    jobs_view(jobs, overview->jobs->pdata[overview->given], give_row, call, NULL);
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
    g_clear_pointer(&overview->selection.removed, g_string_chunk_free);
    g_clear_pointer(&overview->failures, g_ptr_array_unref);
    g_clear_pointer(&overview->jobs, g_ptr_array_unref);
    g_clear_pointer(&overview->histories, g_ptr_array_unref);
}

static const Parameter parameters[] = {
    { "rows", PARAMETER_COUNT, offsetof(OverviewCall, rows), .is_required = true },
    { "job", PARAMETER_TEXT, offsetof(OverviewCall, job), .is_required = false },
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
