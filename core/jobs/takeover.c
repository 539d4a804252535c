/* Writes and reads the notes on held runs, and tells the supervisor when it may forget one. */

#include "config/spec.h"
#include "jobs/live.h"
#include "lib/plugin/exec.h"
#include "model/fields.h"
#include "store/state.h"

/* A capture's total, its limit and its bytes, and the RunMarks. */
#define SAVED_TYPE "(ttaybb)"

/* Ends are confirmed together, so that they cost no disk sync of their own. */
#define CONFIRM_PERIOD ROTA_SECOND

/* Notes */

/* What a reload would not take from a run, whatever became of its job. */
static void put_policy(Json *note, const Policy *policy)
{
    json_put_text(note, "pool", policy->pool ? policy->pool->name : NULL);
    json_put_number(note, "grace", policy->grace);
    json_open_array(note, "handlers");
    for (const JobList *list = policy->handlers; list < policy->handlers + HANDLER_KINDS; list++) {
        json_open_array(note, NULL);
        for (size_t i = 0; i < list->count; i++)
            json_put_text(note, NULL, list->items[i]->name);
        json_close_array(note);
    }
    json_close_array(note);
}

/* Those that the file still has. */
static JobList find_handlers(const json_t *names, const Config *config)
{
    const JobSpec **handlers = g_new(const JobSpec *, json_array_size(names));
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(names); i++) {
        handlers[count] =
            config_find_job(config, json_string_value(json_array_get(names, i)), NULL);
        count += handlers[count] != NULL;
    }
    return (JobList){ handlers, count };
}

JobSpec *stand_in_new(const Inherited *inherited, const char *name, const Config *config)
{
    JobSpec spec = {
        .name = name,
        .dir = "/",
        .when = { .delay = -1, .zone = rota_zone_get("UTC", NULL) },
        .plugin = rota_plugin_info_new("", &rota_command_plugin, NULL, NULL),
        .policy = { ROTA_PRIORITY_NORMAL, .timeout = ROTA_NEVER,
                    .grace = json_number_of(inherited->note, "grace"), .retry.attempts = 1,
                    .expect_success = ROTA_NEVER },
    };

    for (HandlerKind kind = 0; kind < HANDLER_KINDS; kind++)
        spec.policy.handlers[kind] = find_handlers(
            json_array_get(json_object_get(inherited->note, "handlers"), kind), config);
    return g_memdup2(&spec, sizeof spec);
}

void stand_in_free(JobSpec *spec)
{
    for (HandlerKind kind = 0; kind < HANDLER_KINDS; kind++)
        g_free((gpointer)spec->policy.handlers[kind].items);
    rota_zone_unref(spec->when.zone);
    rota_plugin_info_unref(spec->plugin);
    g_free(spec);
}

GBytes *takeover_note(LiveRun *run)
{
    const Coordinator *coordinator = job_of(run)->jobs->coordinator;
    Json *note = json_begin();

    json_open_object(note, "run");
    fields_put_json(note, FIELDS_RUN, &run->base.record);
    json_close_object(note);
    json_put_number(note, "fence", run->started->fence);
    json_put_number(note, "work", (int64_t)job_spec_work_digest(run->base.spec));
    put_policy(note, &run->base.spec->policy);
    if (coordinator->note)
        coordinator->note(run, note);

    char *text = json_finish(note);
    return g_bytes_new_take(text, strlen(text) + 1);
}

/* A watcher has none. */
static void read_note(gpointer data, gpointer all)
{
    const InheritedRun *held = data;
    Jobs *jobs = all;

    if (g_bytes_get_size(held->note) == 0) {
        runners_discard(jobs->runners, held);
        return;
    }

    json_t *note = json_parse_object(g_bytes_get_data(held->note, NULL), NULL);
    Inherited run = { held, record_from_json(json_object_of(note, "run")), note,
                      json_number_of(note, "fence"), (uint64_t)json_number_of(note, "work") };

    g_array_append_val(jobs->takeover.runs, run);
}

static void clear_inherited(gpointer data)
{
    Inherited *run = data;

    rota_record_free(run->record);
    json_decref(run->note);
}

GBytes *takeover_save(const Capture *capture, RunMarks marks)
{
    const GString *kept = capture->kept;
    g_autoptr(GVariant) saved = g_variant_ref_sink(
        g_variant_new("(tt@aybb)", capture->total, (uint64_t)capture->limit,
                      g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, kept ? kept->str : NULL,
                                                kept ? kept->len : 0, 1),
                      marks.has_checkpointed, marks.has_printed));

    return g_variant_get_data_as_bytes(saved);
}

/* Bytes that were kept under one limit cannot be cut to another. */
RunMarks takeover_restore(const Inherited *inherited, Capture *capture)
{
    g_autoptr(GVariant) saved = g_variant_ref_sink(
        g_variant_new_from_bytes(G_VARIANT_TYPE(SAVED_TYPE), inherited->held->saved, FALSE));
    g_autoptr(GVariant) kept = NULL;
    uint64_t limit;
    gboolean has_checkpointed, has_printed;

    g_variant_get(saved, "(tt@aybb)", &capture->total, &limit, &kept, &has_checkpointed,
                  &has_printed);
    if (capture->total > 0) {
        capture->limit = (size_t)limit;
        capture->kept =
            g_string_new_len(g_variant_get_data(kept), (gssize)g_variant_get_size(kept));
    }
    return (RunMarks){ has_checkpointed, has_printed };
}

static int compare_ids(gconstpointer a, gconstpointer b)
{
    int64_t first = ((const Inherited *)a)->held->id, second = ((const Inherited *)b)->held->id;

    return (first > second) - (first < second);
}

void takeover_begin(Jobs *jobs, const Config *config)
{
    Takeover *takeover = &jobs->takeover;

    takeover->is_complete = jobs->setup.page && jobs->setup.page->holds_runs_of == config->digest;
    takeover->held = runners_inherit(jobs->runners);
    takeover->runs = g_array_new(FALSE, FALSE, sizeof(Inherited));
    g_array_set_clear_func(takeover->runs, clear_inherited);
    g_ptr_array_foreach(takeover->held, read_note, jobs);
    g_array_sort(takeover->runs, compare_ids);
}

void takeover_end(Jobs *jobs)
{
    g_clear_pointer(&jobs->takeover.runs, g_array_unref);
    g_clear_pointer(&jobs->takeover.held, g_ptr_array_unref);
    takeover_review(jobs);
}

/* Runs that never began */

/* A plugin that was sent to process mode for a crash may have run in the daemon before. */
static bool is_always_supervised(const JobSpec *job)
{
    return job_is_supervised(job) && !job->isolation;
}

bool takeover_never_began(const Jobs *jobs, const JobSpec *job)
{
    return jobs->takeover.is_complete && is_always_supervised(job);
}

static bool would_mislead(const LiveRun *run)
{
    return !run->is_supervised && (run->execution || run->base.phase == PHASE_ORPHANED) &&
           is_always_supervised(run->base.job->spec);
}

void takeover_review(Jobs *jobs)
{
    if (!jobs->setup.page || jobs->takeover.runs || store_is_unread(jobs->setup.store))
        return;

    g_autoptr(GPtrArray) runs = jobs_list_runs(jobs);
    bool is_sure = !jobs->takeover.is_in_doubt;

    for (unsigned i = 0; is_sure && i < runs->len; i++)
        is_sure = !would_mislead(runs->pdata[i]);
    jobs->setup.page->holds_runs_of = is_sure ? jobs->config->digest : 0;
}

/* Confirming */

static void confirm_oldest(Jobs *jobs, unsigned count)
{
    GArray *ids = jobs->takeover.unconfirmed;

    for (unsigned i = 0; i < count; i++)
        runners_confirm(jobs->runners, g_array_index(ids, int64_t, i));
    g_array_remove_range(ids, 0, count);
}

/* The supervisor cannot keep runs for as long as a disk may be full. */
static void on_synced(const char *trouble, gpointer data)
{
    Jobs *jobs = data;
    Takeover *takeover = &jobs->takeover;

    if (!jobs_are_clustered(jobs) && takeover->is_in_doubt != (trouble != NULL)) {
        takeover->is_in_doubt = trouble != NULL;
        takeover_review(jobs);
    }
    confirm_oldest(jobs, takeover->confirming);
    takeover->confirming = 0;
    if (takeover->unconfirmed->len)
        rota_timer_start(&takeover->confirm_timer, CONFIRM_PERIOD, 0);
}

static void on_confirm_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Jobs *jobs = data;

    jobs->takeover.confirming = jobs->takeover.unconfirmed->len;
    if (jobs_are_clustered(jobs))
        on_synced(NULL, jobs);
    else
        store_sync(jobs->setup.store, on_synced, jobs);
}

/* Where nothing is stored, only this keeps the next daemon from ending the run again. */
void takeover_confirm(Jobs *jobs, int64_t held)
{
    Takeover *takeover = &jobs->takeover;

    if (!held)
        return;
    if (!store_is_durable(jobs->setup.store)) {
        runners_confirm(jobs->runners, held);
        return;
    }
    g_array_append_val(takeover->unconfirmed, held);
    if (takeover->unconfirmed->len == 1)
        rota_timer_start(&takeover->confirm_timer, CONFIRM_PERIOD, 0);
}

void takeover_init(Jobs *jobs)
{
    jobs->takeover.unconfirmed = g_array_new(FALSE, FALSE, sizeof(int64_t));
    rota_timer_init(&jobs->takeover.confirm_timer, jobs->setup.scheduler, on_confirm_timer, jobs);
}

/* The store is about to be closed. If that fails, the next daemon finds the runs open in it. */
void takeover_clear(Jobs *jobs)
{
    confirm_oldest(jobs, jobs->takeover.unconfirmed->len);
    rota_timer_stop(&jobs->takeover.confirm_timer);
    g_array_unref(jobs->takeover.unconfirmed);
}
