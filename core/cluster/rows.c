/* Keeps and finds the rows of a transaction. */

#include "cluster/rows.h"

static void free_job(gpointer data)
{
    JobRow *job = data;

    job_clear(&job->base);
    g_free(job->scope);
    g_free(job);
}

static void free_run(gpointer data)
{
    RunRow *row = data;

    run_clear(&row->base);
    g_clear_pointer(&row->progress.output, g_bytes_unref);
    g_free(row->processes);
    g_free(row->node);
    g_free(row);
}

static void clear_ended(gpointer data)
{
    EndedRun *ended = data;

    outcome_clear(&ended->outcome);
    g_free(ended->leftovers);
}

void rows_init(Rows *rows, RuleContext *context)
{
    *rows = (Rows){
        .context = context,
        .jobs = g_ptr_array_new_with_free_func(free_job),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_run),
        .ended = g_array_new(FALSE, FALSE, sizeof(EndedRun)),
    };
    g_array_set_clear_func(rows->ended, clear_ended);
}

void rows_clear(Rows *rows)
{
    g_array_unref(rows->ended);
    g_hash_table_unref(rows->runs);
    g_hash_table_unref(rows->by_name);
    g_ptr_array_unref(rows->jobs);
}

JobRow *rows_add_job(Rows *rows, const char *name, const char *scope)
{
    JobRow *job = g_new0(JobRow, 1);

    job_init(&job->base, rows->context, name);
    job->scope = g_strdup(scope);
    g_ptr_array_add(rows->jobs, job);
    if (!g_hash_table_contains(rows->by_name, name))
        g_hash_table_insert(rows->by_name, job->base.name, GUINT_TO_POINTER(rows->jobs->len));
    return job;
}

JobRow **rows_find_scopes(const Rows *rows, const char *job, size_t *count)
{
    size_t end = GPOINTER_TO_SIZE(g_hash_table_lookup(rows->by_name, job));
    JobRow **jobs = (JobRow **)rows->jobs->pdata;

    *count = 0;
    if (end == 0)
        return NULL;

    size_t first = end - 1;
    while (end < rows->jobs->len && g_str_equal(jobs[end]->base.name, job))
        end++;
    *count = end - first;
    return jobs + first;
}

JobRow *rows_find_job(const Rows *rows, const char *name, const char *scope)
{
    size_t count;
    JobRow **jobs = rows_find_scopes(rows, name, &count);

    for (size_t i = 0; i < count; i++) {
        if (g_str_equal(jobs[i]->scope, scope))
            return jobs[i];
    }
    return NULL;
}

RunRow *rows_add_run(Rows *rows, JobRow *job, const RotaRecord *record, RunRow *previous)
{
    RunRow *row = g_new0(RunRow, 1);

    run_init(&row->base, &job->base, record, previous ? &previous->base : NULL);
    row->place = previous ? previous->place : record->id;
    g_hash_table_insert(rows->runs, &row->base.record.id, row);
    return row;
}

RunRow *rows_find_run(const Rows *rows, int64_t id)
{
    return g_hash_table_lookup(rows->runs, &id);
}

bool run_row_is_ready(const RunRow *row)
{
    const Run *run = &row->base;

    return !row->incarnation && run_has_its_turn(run) &&
           !job_state_holds(&run->job->state, &run->record);
}

void run_row_assign(RunRow *row, int64_t incarnation, int64_t fence, const char *node)
{
    row->incarnation = incarnation;
    row->fence = fence;
    g_free(row->node);
    row->base.record.node = row->node = g_strdup(node);
}
