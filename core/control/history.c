/* The history operation, which reads a page at a time however many runs there are. */

#include <inttypes.h>

#include "control/operation.h"
#include "control/socket.h"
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
        .limit = history->limit ? MIN(history->limit - history->given, PAGE_SIZE) : PAGE_SIZE,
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
    if (error)
        call_end(call, error);
    else
        read_page(call, history);
}

static bool more(Call *call, gpointer state)
{
    HistoryCall *history = state;

    if (history->next < history->page->len) {
        const PastRun *run = history->page->pdata[history->next++];
        Json *json = json_begin();

        put_run(json, run->record);
        call_give(call, json);
        history->before = run->record->id;
        history->given++;
        return true;
    }
    if (history->page->len < PAGE_SIZE || history->given == history->limit)
        call_end(call, NULL);
    else
        read_page(call, history);
    return false;
}

static void clear(gpointer state)
{
    g_clear_pointer(&((HistoryCall *)state)->page, g_ptr_array_unref);
}

static const Parameter parameters[] = {
    { "job", PARAMETER_TEXT, offsetof(HistoryCall, job), .is_required = false },
    { "run", PARAMETER_COUNT, offsetof(HistoryCall, run), .is_required = false },
    { "status", PARAMETER_TEXT, offsetof(HistoryCall, status), .is_required = false },
    { "before", PARAMETER_COUNT, offsetof(HistoryCall, before), .is_required = false },
    { "limit", PARAMETER_COUNT, offsetof(HistoryCall, limit), .is_required = false },
    { 0 },
};

const Operation operation_history = {
    "history", parameters, sizeof(HistoryCall), .begin = begin, .more = more, .clear = clear,
};
