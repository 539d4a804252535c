/* The history operation, which reads a page at a time however many runs there are. */

#include <inttypes.h>

#include "control/operation.h"
#include "control/socket.h"
#include "control/typed-slots.h"
#include "lib/base/error.h"
#include "lib/base/suggest.h"

void call_read_history(Call *call, const HistoryQuery *query, HistoryFunc func)
{
    const Daemon *daemon = call->daemon;

    if (daemon->store) {
        store_read(daemon->store, query, func, call_hold(call));
        return;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) runs = store_read_folder(daemon->folder, query, &error);
    if (g_error_matches(error, ROTA_ERROR, ROTA_ERROR_NOT_FOUND)) {
        g_clear_error(&error);
        g_set_error_literal(&error, NO_DAEMON_ERROR, 0, "there is no history");
    }
    func(runs, error, call_hold(call));
}

unsigned failure_statuses(void)
{
    unsigned statuses = 0;

    for (RotaStatus status = 0; status < ROTA_STATUS_COUNT; status++)
        statuses |= (unsigned)rota_status_is_failure(status) << status;
    return statuses;
}

void call_end_without_runs(Call *call, const char *job, int64_t run)
{
    Jobs *jobs = call->daemon->jobs;
    g_autoptr(GError) error = NULL;

    if (jobs && job)
        config_find_job(jobs_config(jobs), job, &error);
    if (!error && run)
        rota_error_set(&error, ROTA_ERROR_NOT_FOUND,
                       "%s has no run %" PRId64 "; `rota history` lists those that are kept",
                       job ? job : "the history", run);
    call_end(call, error);
}

enum { PAGE_SIZE = 1000 };

typedef struct {
    char *job;
    char *status;
    int64_t run;
    int64_t before; /* moves on with each run that is given */
    int64_t limit;
    char *from, *until, *due;

    /* A date is in the zone of each run's slot. These are NULL if no range is given. */
    Config *config;     /* NULL too without a daemon */
    RotaZone *zone;     /* for a job that is not in it */
    GHashTable *ranges; /* of TimeRange, by zone */
    TimeRange widest;

    unsigned statuses;
    GPtrArray *page; /* of PastRun; NULL before the first */
    unsigned next;   /* in the page */
    int64_t given;
} HistoryCall;

static bool add_status(const char *name, unsigned *statuses, GError **error)
{
    RotaSuggestion suggestion = { .typed = name };
    g_autoptr(GString) known = g_string_new("; use one of");

    for (RotaStatus status = 0; status < ROTA_STATUS_COUNT; status++) {
        if (g_str_equal(name, rota_status_name(status))) {
            *statuses |= 1U << status;
            return true;
        }
        rota_suggestion_offer(&suggestion, rota_status_name(status));
        g_string_append_printf(known, "%s %s", status ? "," : "", rota_status_name(status));
    }

    g_autofree char *hint = rota_suggestion_hint(&suggestion, known->str);
    return rota_invalid(error, "there is no status \"%s\"%s", name, hint);
}

static bool add_range(HistoryCall *history, const RotaZone *zone, GError **error)
{
    const char *due = history->due;
    TimeRange range;

    if (g_hash_table_contains(history->ranges, zone))
        return true;
    if (!range_parse(due ? due : history->from, due ? due : history->until, zone, &range, error))
        return false;
    g_hash_table_insert(history->ranges, (gpointer)zone, g_memdup2(&range, sizeof range));
    history->widest = (TimeRange){ MIN(history->widest.first, range.first),
                                   MAX(history->widest.last, range.last) };
    return true;
}

static const RotaZone *zone_of(const HistoryCall *history, const char *name)
{
    const JobSpec *job = history->config ? config_find_job(history->config, name, NULL) : NULL;

    return job ? slot_zone(job) : history->zone;
}

static bool read_ranges(HistoryCall *history, Jobs *jobs, GError **error)
{
    if (history->due && (history->from || history->until))
        return rota_invalid(error, "give either `due`, or `from` and `until`");

    const Config *config = history->config = jobs ? config_ref(jobs_config(jobs)) : NULL;
    RotaZone *usual = !config ? NULL : config->zone ? config->zone : config->machine_zone;

    history->zone = usual ? rota_zone_ref(usual) : rota_zone_get(config ? "UTC" : NULL, error);
    history->ranges = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    history->widest.first = ROTA_NEVER;
    if (!history->zone)
        return false;
    if (history->job)
        return add_range(history, zone_of(history, history->job), error);
    for (size_t i = 0; config && i < config->job_count; i++) {
        if (!add_range(history, config->jobs[i].when.zone, error))
            return false;
    }
    return add_range(history, history->zone, error);
}

static bool is_in_range(const HistoryCall *history, const RotaRecord *run)
{
    const TimeRange *range =
        history->ranges ? g_hash_table_lookup(history->ranges, zone_of(history, run->job)) : NULL;

    return !range || (range->first <= run->due && run->due <= range->last);
}

static int64_t page_size(const Call *call, const HistoryCall *history)
{
    bool is_filtered = (history->ranges && g_hash_table_size(history->ranges) > 1) ||
                       (!history->job && rights_are_limited(call->rights));

    return history->limit && !is_filtered ? MIN(history->limit - history->given, PAGE_SIZE)
                                          : PAGE_SIZE;
}

static void on_page(GPtrArray *runs, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    HistoryCall *history = call->state;

    if (error || call->has_ended) {
        call_end(call, error);
    } else if (runs->len == 0 && history->given == 0) {
        call_end_without_runs(call, history->job, history->run);
    } else {
        history->page = g_ptr_array_ref(runs);
        history->next = 0;
        call_wake(call);
    }
}

static void read_page(Call *call, HistoryCall *history)
{
    HistoryQuery query = {
        .job = history->job,
        .run = history->run,
        .before = history->before,
        .statuses = history->statuses,
        .from = history->widest.first,
        .until = history->widest.last,
        .limit = page_size(call, history),
    };

    g_clear_pointer(&history->page, g_ptr_array_unref);
    call_read_history(call, &query, on_page);
}

static void begin(Call *call, gpointer state)
{
    HistoryCall *history = state;
    g_auto(GStrv) names = g_strsplit(history->status ? history->status : "", ",", 0);
    g_autoptr(GError) error = NULL;

    for (char **name = names; *name && !error; name++)
        add_status(g_strstrip(*name), &history->statuses, &error);
    if (!error && (history->from || history->until || history->due))
        read_ranges(history, call->daemon->jobs, &error);
    if (error)
        call_end(call, error);
    else
        read_page(call, history);
}

static void give_run(Call *call, HistoryCall *history, const RotaRecord *run)
{
    history->before = run->id;
    if (!is_in_range(history, run) || !rights_see(call->rights, run->job))
        return;

    Json *json = json_begin();
    put_run(json, run);
    call_give(call, json);
    history->given++;
}

static bool more(Call *call, gpointer state)
{
    HistoryCall *history = state;
    bool is_full = history->limit && history->given == history->limit;

    if (!is_full && history->next < history->page->len) {
        give_run(call, history, ((const PastRun *)history->page->pdata[history->next++])->record);
        return true;
    }
    if (history->run && history->given == 0)
        call_end_without_runs(call, history->job, history->run);
    else if (is_full || history->page->len < PAGE_SIZE)
        call_end(call, NULL);
    else
        read_page(call, history);
    return false;
}

static void clear(gpointer state)
{
    HistoryCall *history = state;

    g_clear_pointer(&history->page, g_ptr_array_unref);
    g_clear_pointer(&history->ranges, g_hash_table_unref);
    g_clear_pointer(&history->zone, rota_zone_unref);
    g_clear_pointer(&history->config, config_unref);
}

static const Parameter parameters[] = {
    { "job", PARAMETER_TEXT, offsetof(HistoryCall, job), .is_required = false },
    { "run", PARAMETER_COUNT, offsetof(HistoryCall, run), .is_required = false },
    { "status", PARAMETER_TEXT, offsetof(HistoryCall, status), .is_required = false },
    { "before", PARAMETER_COUNT, offsetof(HistoryCall, before), .is_required = false },
    { "limit", PARAMETER_COUNT, offsetof(HistoryCall, limit), .is_required = false },
    { "from", PARAMETER_TEXT, offsetof(HistoryCall, from), .is_required = false },
    { "until", PARAMETER_TEXT, offsetof(HistoryCall, until), .is_required = false },
    { "due", PARAMETER_TEXT, offsetof(HistoryCall, due), .is_required = false },
    { 0 },
};

const Operation operation_history = {
    "history", parameters, sizeof(HistoryCall), .begin = begin, .more = more, .clear = clear,
};
