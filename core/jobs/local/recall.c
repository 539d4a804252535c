/* Reads from the history the runs that the rules ask for, without holding up the loop. */

#include "jobs/local/local.h"

typedef struct {
    Jobs *jobs;
    char *job;
    RotaInstant slot;
    RecalledFunc func;
    gpointer data;

    unsigned unanswered;
    GPtrArray *runs;
    GError *error; /* the first */
} Recall;

static void count_answer(Recall *recall)
{
    Jobs *jobs = recall->jobs;

    if (--recall->unanswered > 0)
        return;
    recall->func(jobs_find(jobs, recall->job), recall->slot, recall->runs, recall->error,
                 recall->data);
    jobs->unanswered--;
    jobs_wake(jobs);
    g_ptr_array_unref(recall->runs);
    g_clear_error(&recall->error);
    g_free(recall->job);
    g_free(recall);
}

static void on_read(GPtrArray *runs, const GError *error, gpointer data)
{
    Recall *recall = data;

    if (error && !recall->error)
        recall->error = g_error_copy(error);
    if (runs && runs->len > 0)
        g_ptr_array_add(recall->runs, rota_record_copy(((const PastRun *)runs->pdata[0])->record));
    count_answer(recall);
}

void local_recall(LiveJob *job, RotaInstant slot, const GArray *lookups, RecalledFunc func,
                  gpointer data)
{
    Store *store = job->jobs->setup.store;
    Recall *recall = g_new(Recall, 1);

    *recall = (Recall){ job->jobs, g_strdup(job->base.name), slot, func, data, .unanswered = 1 };
    recall->runs = g_ptr_array_new_with_free_func((GDestroyNotify)rota_record_free);
    job->jobs->unanswered++;
    for (unsigned i = 0; store_is_durable(store) && i < lookups->len; i++) {
        HistoryQuery query = history_query_for(&g_array_index(lookups, Lookup, i));

        recall->unanswered++;
        store_read(store, &query, on_read, recall);
    }
    count_answer(recall);
}
