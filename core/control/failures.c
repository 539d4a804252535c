/* The failures operation: what has gone wrong in the last 24 hours, counted for each job.
 *
 * It serves the dashboard of the same version, so its JSON is no promise. */

#include "control/operation.h"

#define PERIOD (24 * ROTA_HOUR)

enum { PAGE_SIZE = 1000, MOST_JOBS_LISTED = 200 };

typedef struct {
    char *job;
    int64_t newest; /* the id of its last failure */
    int64_t runs, missed_slots;
    int64_t records;
} FailedJob;

typedef struct {
    HistoryQuery query;
    GHashTable *by_name; /* of FailedJob */
    GPtrArray *jobs;     /* the same, the latest to fail first */
} FailuresCall;

static void failed_job_free(gpointer job)
{
    g_free(((FailedJob *)job)->job);
    g_free(job);
}

static void count(FailuresCall *failures, const RotaRecord *run)
{
    FailedJob *job = g_hash_table_lookup(failures->by_name, run->job);

    if (!job) {
        job = g_memdup2(&(FailedJob){ g_strdup(run->job), .newest = run->id }, sizeof *job);
        g_hash_table_insert(failures->by_name, job->job, job);
        g_ptr_array_add(failures->jobs, job);
    }
    job->records++;
    if (run->status == ROTA_STATUS_MISSED)
        job->missed_slots += run->count;
    else
        job->runs++;
}

static void put_counts(Json *json, const FailedJob *job, bool is_pruned)
{
    json_put_number(json, "runs", job->runs);
    json_put_number(json, "missed_slots", job->missed_slots);
    json_put_truth(json, "is_pruned", is_pruned);
}

/* A job that has as many failures as the history keeps may have had more. */
static void answer(Call *call, const FailuresCall *failures)
{
    int64_t kept = jobs_config(call->daemon->jobs)->history.runs;
    FailedJob all = { 0 };
    Json *json = json_begin();

    json_open_array(json, "jobs");
    for (unsigned i = 0; i < failures->jobs->len; i++) {
        const FailedJob *job = failures->jobs->pdata[i];

        all.runs += job->runs;
        all.missed_slots += job->missed_slots;
        all.records = MAX(all.records, job->records);
        if (i >= MOST_JOBS_LISTED)
            continue;
        json_open_object(json, NULL);
        json_put_text(json, "job", job->job);
        json_put_number(json, "newest", job->newest);
        put_counts(json, job, job->records >= kept);
        json_close_object(json);
    }
    json_close_array(json);
    json_put_number(json, "job_count", failures->jobs->len);
    put_counts(json, &all, all.records >= kept);
    call_answer(call, json);
}

static void on_page(GPtrArray *runs, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    FailuresCall *failures = call->state;

    if (error || call->has_ended) {
        call_end(call, error);
        return;
    }
    for (unsigned i = 0; i < runs->len; i++) {
        const RotaRecord *run = ((const PastRun *)runs->pdata[i])->record;

        failures->query.before = run->id;
        if (rights_see(call->rights, run->job))
            count(failures, run);
    }
    if (runs->len < PAGE_SIZE)
        answer(call, failures);
    else
        call_wake(call);
}

static bool read_page(Call *call, gpointer state)
{
    call_read_history(call, &((FailuresCall *)state)->query, on_page);
    return false;
}

static void begin(Call *call, gpointer state)
{
    FailuresCall *failures = state;

    *failures = (FailuresCall){
        { .since = rota_scheduler_wall_time(call->daemon->scheduler) - PERIOD,
          .statuses = failure_statuses(),
          .limit = PAGE_SIZE },
        g_hash_table_new(g_str_hash, g_str_equal),
        g_ptr_array_new_with_free_func(failed_job_free),
    };
    call_wake(call);
}

static void clear(gpointer state)
{
    FailuresCall *failures = state;

    g_clear_pointer(&failures->by_name, g_hash_table_unref);
    g_clear_pointer(&failures->jobs, g_ptr_array_unref);
}

const Operation operation_failures = {
    "failures", NULL, sizeof(FailuresCall), .begin = begin, .more = read_page, .clear = clear,
};
