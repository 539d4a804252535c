/* The chain operation: the jobs that `after` connects with one job, and their runs for each slot.
 *
 * The slots of that job are the columns, and a run belongs to the one nearest to its own. A run
 * without a slot makes a column of its own, which its followers share. It serves the dashboard of
 * the same version, so its JSON is no promise. Times are milliseconds since 1970. */

#include "control/operation.h"
#include "control/typed-slots.h"
#include "control/waits.h"
#include "rules/rules.h"

enum { MOST_JOBS = 200, MOST_COLUMNS = 30, MOST_RUNS_READ = 1000, MOST_SLOTS_WALKED = 200 };

typedef struct {
    char *job;
    int64_t columns;
    int64_t until; /* the last column; 0 for the present */

    Config *config;
    GPtrArray *jobs;      /* of JobSpec; NULL until the views are fresh */
    bool is_cut;          /* the chain has more than those */
    const JobSpec *clock; /* whose slots are the columns; NULL for none */
    SlotSeries series;
    RotaInstant slots[MOST_COLUMNS]; /* the newest first */
    unsigned slot_count;
    RotaInstant last; /* no column is later */
    HistoryQuery query;
    unsigned next;   /* in `jobs` */
    GPtrArray *past; /* of RotaRecord, for that job; NULL until it is asked for */
    unsigned reads;  /* of that, which have yet to be answered */
} ChainCall;

/* The jobs */

static void add_jobs(const Call *call, ChainCall *chain, GHashTable *seen, const JobList *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!rights_see(call->rights, list->items[i]->name) ||
            g_hash_table_contains(seen, list->items[i]))
            continue;
        chain->is_cut = chain->jobs->len == MOST_JOBS;
        if (chain->is_cut)
            return;
        g_hash_table_add(seen, (gpointer)list->items[i]);
        g_ptr_array_add(chain->jobs, (gpointer)list->items[i]);
    }
}

static int compare_places(gconstpointer first, gconstpointer second)
{
    const JobSpec *a = *(const JobSpec *const *)first, *b = *(const JobSpec *const *)second;

    return a->chain.depth != b->chain.depth ? (int)a->chain.depth - (int)b->chain.depth
                                            : (int)a->index - (int)b->index;
}

/* The nearest are found first. Leaders then come before their followers. */
static void find_jobs(const Call *call, ChainCall *chain, const JobSpec *start)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    chain->jobs = g_ptr_array_new();
    add_jobs(call, chain, seen, &(JobList){ &start, 1 });
    for (unsigned i = 0; i < chain->jobs->len && !chain->is_cut; i++) {
        const JobSpec *job = chain->jobs->pdata[i];

        add_jobs(call, chain, seen, &job->when.after);
        add_jobs(call, chain, seen, &job->followers);
        if (!chain->clock)
            chain->clock = job_spec_clock(job);
    }
    g_ptr_array_sort(chain->jobs, compare_places);
}

/* The columns */

/* The runs of a column may be due on either side of it, so the query reaches a slot further. */
static void put_slots(Json *json, ChainCall *chain, RotaInstant newest)
{
    RotaInstant slot = chain->clock ? series_until(&chain->series, newest) : 0;

    json_open_array(json, "slots");
    for (int64_t i = 0; slot > 0 && i < chain->columns; i++) {
        json_put_number(json, NULL, slot / ROTA_MILLISECOND);
        chain->slots[chain->slot_count++] = slot;
        slot = series_until(&chain->series, slot - 1);
    }
    json_close_array(json);
    chain->query = (HistoryQuery){
        .from = slot,
        .until = chain->clock && chain->until ? series_after(&chain->series, newest) : chain->last,
        .limit = MOST_RUNS_READ,
    };
}

static void give_summary(Call *call, ChainCall *chain)
{
    RotaInstant now = rota_scheduler_wall_time(call->daemon->scheduler);
    Json *json = json_begin();

    chain->last = chain->until ? (chain->until + 1) * ROTA_MILLISECOND - 1 : ROTA_NEVER;
    if (chain->clock)
        chain->series = jobs_find_series(call->daemon->jobs, chain->clock);
    put_slots(json, chain, MIN(chain->last, now));
    json_put_truth(json, "is_cut", chain->is_cut);
    json_put_truth(json, "keeps_history", store_is_durable(call->daemon->store));
    json_put_truth(json, "keeps_output", chain->config->history.output > 0);
    call_give(call, json);
}

/* The cells */

typedef struct {
    RotaInstant column;
    RotaInstant slot; /* the run's `due`, or a later slot that its record stands for */
    const RotaRecord *run;
} Cell;

static void add_cell(GArray *cells, const ChainCall *chain, const RotaRecord *run)
{
    bool has_slot = chain->clock && (run->slot_kind != SLOT_NONE || record_is_for_slot(run));
    RotaInstant column = has_slot ? series_nearest(&chain->series, run->due, true) : run->due;

    if (column <= chain->last && !record_is_of_watcher(run))
        g_array_append_vals(cells, &(Cell){ column, run->due, run }, 1);
}

/* Whether the slot is one of the record's, after its first. A record with too many to walk is taken
 * to have all those up to when it was written. */
static bool has_later_slot(const RotaRecord *run, const SlotSeries *series, RotaInstant slot)
{
    RotaInstant reached = run->due;

    if (run->count == 1 || slot <= run->due || slot > run->finished)
        return false;
    if (run->count > MOST_SLOTS_WALKED)
        return true;
    for (int64_t i = 1; i < run->count && reached < slot; i++)
        reached = series_after(series, reached);
    return reached == slot;
}

static gboolean has_several_slots(gconstpointer run, gconstpointer unused G_GNUC_UNUSED)
{
    return ((const RotaRecord *)run)->count > 1;
}

/* Slots that are missed or skipped in a row share one record, which belongs in each one's column.
 */
static void add_shared_cells(GArray *cells, const ChainCall *chain, const JobView *view)
{
    if (job_spec_clock(view->spec) != view->spec ||
        !g_ptr_array_find_with_equal_func(chain->past, NULL, has_several_slots, NULL))
        return;

    SlotSeries series = series_of(view->spec, view->state);
    for (unsigned i = 0; i < chain->slot_count; i++) {
        RotaInstant column = chain->slots[i], slot = series_nearest(&series, column, true);

        if (series_nearest(&chain->series, slot, true) != column)
            continue;
        for (unsigned j = 0; j < chain->past->len; j++) {
            const RotaRecord *run = chain->past->pdata[j];

            if (has_later_slot(run, &series, slot))
                g_array_append_vals(cells, &(Cell){ column, slot, run }, 1);
        }
    }
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* The newest column first. Within one: the nearest slot, and then its newest run. */
static int compare_cells(gconstpointer first, gconstpointer second)
{
    const Cell *a = first, *b = second;
    RotaDuration distance_a = ABS(a->slot - a->column), distance_b = ABS(b->slot - b->column);

    if (a->column != b->column)
        return ORDER(b->column, a->column);
    return distance_a != distance_b ? ORDER(distance_a, distance_b) : ORDER(b->run->id, a->run->id);
}

/* The newest for the slot of `first`, unless that would hide a failure: one that only cancelled or
 * skipped runs have come after, or one on another node of a job for all nodes. */
static const Cell *choose_cell(const Cell *first, const Cell *end, const JobSpec *job)
{
    g_autoptr(GHashTable) decided = g_hash_table_new(g_str_hash, g_str_equal);

    for (const Cell *cell = first; cell < end && cell->slot == first->slot; cell++) {
        const RotaRecord *run = cell->run;
        const char *node = job->policy.nodes.all && run->node ? run->node : "";

        if (run->status == ROTA_STATUS_CANCELLED || run->status == ROTA_STATUS_SKIPPED)
            continue;
        if (g_hash_table_add(decided, (gpointer)node) && rota_status_is_failure(run->status) &&
            (*node || g_hash_table_size(decided) == 1))
            return cell;
        if (!*node) /* it stands for every node */
            break;
    }
    return first;
}

static void put_cell(Json *json, const Cell *cell)
{
    json_open_object(json, NULL);
    put_run(json, cell->run);
    json_put_number(json, "column", cell->column / ROTA_MILLISECOND);
    json_put_instant(json, "slot", cell->slot);
    json_close_object(json);
}

static void put_cells(Json *json, const ChainCall *chain, const JobView *view)
{
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(Cell));
    int64_t count = 0;

    for (unsigned i = 0; i < chain->past->len; i++)
        add_cell(cells, chain, chain->past->pdata[i]);
    for (size_t i = 0; i < view->run_count; i++)
        add_cell(cells, chain, view->runs[i].record);
    if (view->last && chain->past->len == 0 && view->last->due >= chain->query.from)
        add_cell(cells, chain, view->last);
    add_shared_cells(cells, chain, view);
    g_array_sort(cells, compare_cells);

    json_open_array(json, "cells");
    for (unsigned i = 0; i < cells->len && count < chain->columns; i++) {
        const Cell *cell = &g_array_index(cells, Cell, i);

        if (i == 0 || cell->column != cell[-1].column) {
            put_cell(json, choose_cell(cell, cell + (cells->len - i), view->spec));
            count++;
        }
    }
    json_close_array(json);
}

static void give_job(const JobView *view, gpointer data)
{
    Call *call = data;
    const JobList *leaders = &view->spec->when.after;
    Json *json = json_begin();

    put_row(json, call->daemon->jobs, view);
    put_waits(json, call->daemon->jobs, view);
    json_open_array(json, "after");
    for (size_t i = 0; i < leaders->count; i++)
        json_put_text(json, NULL, leaders->items[i]->name);
    json_close_array(json);
    put_cells(json, call->state, view);
    call_give(call, json);
}

/* A read that fails leaves its job without a past, and the `daemon` operation says why. */
static void on_past(GPtrArray *runs, const GError *error G_GNUC_UNUSED, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    ChainCall *chain = call->state;

    for (unsigned i = 0; runs && i < runs->len; i++)
        g_ptr_array_add(chain->past, rota_record_copy(((const PastRun *)runs->pdata[i])->record));
    if (--chain->reads == 0)
        call_wake(call);
}

/* A record of several slots may begin before the first column, and reach into the grid. */
static void read_past(Call *call, ChainCall *chain, const JobSpec *job)
{
    RotaInstant from = chain->query.from;
    bool looks_back = from > 0 && job_spec_clock(job) == job;
    HistoryQuery earlier = {
        job->name,
        .since = from,
        .until = from - 1,
        .statuses = 1U << ROTA_STATUS_MISSED | 1U << ROTA_STATUS_SKIPPED,
        .limit = MOST_RUNS_READ,
    };

    chain->past = g_ptr_array_new_with_free_func((GDestroyNotify)rota_record_free);
    chain->reads = 1 + looks_back;
    chain->query.job = job->name;
    call_read_history(call, &chain->query, on_past);
    if (looks_back)
        call_read_history(call, &earlier, on_past);
}

static bool open_chain(Call *call, ChainCall *chain)
{
    g_autoptr(GError) error = NULL;

    chain->config = config_ref(jobs_config(call->daemon->jobs));

    const JobSpec *job = config_find_job(chain->config, chain->job, &error);
    if (!job) {
        call_end(call, error);
        return false;
    }
    find_jobs(call, chain, job);
    give_summary(call, chain);
    return true;
}

static bool more(Call *call, gpointer state)
{
    ChainCall *chain = state;

    if (!chain->jobs)
        return open_chain(call, chain);
    if (chain->next == chain->jobs->len) {
        call_end(call, NULL);
        return false;
    }
    if (!chain->past) {
        read_past(call, chain, chain->jobs->pdata[chain->next]);
        return false;
    }
    if (chain->reads > 0)
        return false;
    jobs_view(call->daemon->jobs, chain->query.job, give_job, call, NULL);
    g_clear_pointer(&chain->past, g_ptr_array_unref);
    chain->next++;
    return true;
}

static void begin(Call *call, gpointer state)
{
    const ChainCall *chain = state;

    if (chain->columns > MOST_COLUMNS || chain->until > LAST_MILLISECOND)
        call_fail(call, ROTA_ERROR_INVALID, "columns is at most %d, and until before the year 2200",
                  MOST_COLUMNS);
    else
        call_wake_when_fresh(call);
}

static void clear(gpointer state)
{
    ChainCall *chain = state;

    g_clear_pointer(&chain->past, g_ptr_array_unref);
    g_clear_pointer(&chain->jobs, g_ptr_array_unref);
    g_clear_pointer(&chain->config, config_unref);
}

static const Parameter parameters[] = {
    { "job", PARAMETER_TEXT, offsetof(ChainCall, job), .is_required = true },
    { "columns", PARAMETER_COUNT, offsetof(ChainCall, columns), .is_required = true },
    { "until", PARAMETER_COUNT, offsetof(ChainCall, until), .is_required = false },
    { 0 },
};

const Operation operation_chain = {
    "chain", parameters, sizeof(ChainCall), .begin = begin, .more = more, .clear = clear,
};
