/* Passes the events of one job on to a listener.
 *
 * Other nodes' runs cause no events here. So in a cluster it also polls the store, and makes events
 * of what has changed. */

#include "control/operation.h"

#include "cluster/protocol.h"
#include "jobs/live.h"

#define POLL_PERIOD (200 * ROTA_MILLISECOND)

/* How long after it has read the clock a transaction may still be committed. */
#define LAG (10 * ROTA_SECOND)

/* What has been passed on of a run. */
typedef struct {
    int64_t id;
    bool has_started;
    int64_t output_end;
    int64_t count;    /* that it ended with; 0 if it has not */
    RotaInstant seen; /* when it was last of interest */
} ReportedRun;

struct Subscription {
    Jobs *jobs; /* NULL once it is freed, while a poll is under way */
    char *name;
    RotaListener listener;
    gpointer data;

    GHashTable *reported; /* by a pointer to the id; NULL outside a cluster */
    RotaInstant began;
    RotaInstant asked, polled; /* when the last poll began, and the last that was answered */
    bool has_polled, is_polling;
    RotaTimer timer;
};

static ReportedRun *reported_run(Subscription *self, int64_t id)
{
    ReportedRun *reported = g_hash_table_lookup(self->reported, &id);

    if (!reported) {
        reported = g_memdup2(&(ReportedRun){ .id = id }, sizeof *reported);
        g_hash_table_insert(self->reported, &reported->id, reported);
    }
    reported->seen = jobs_now(self->jobs);
    return reported;
}

static void pass_on(const RotaEvent *event, gpointer data)
{
    Subscription *self = data;

    if (!g_str_equal(event->run->job, self->name))
        return;
    if (self->reported && event->kind == ROTA_EVENT_ENDED) {
        ReportedRun *reported = reported_run(self, event->run->id);

        if (reported->count >= event->run->count)
            return;
        reported->count = event->run->count;
    }
    self->listener(event, self->data);
}

/* What the store no longer has of the new output is left out. */
static void report_output(Subscription *self, const Outcome *run, ReportedRun *reported)
{
    size_t size = 0;
    const char *bytes = run->progress.output ? g_bytes_get_data(run->progress.output, &size) : NULL;
    size_t added = MIN((size_t)MAX(run->progress.output_end - reported->output_end, 0), size);
    RotaEvent event = { ROTA_EVENT_PRINTED, run->record, .size = added };

    reported->output_end = MAX(reported->output_end, run->progress.output_end);
    if (added > 0) {
        event.text = bytes + size - added;
        self->listener(&event, self->data);
    }
}

static void report_changes(Subscription *self, const Outcome *run)
{
    const RotaRecord *record = run->record;
    ReportedRun *reported = reported_run(self, record->id);
    bool has_ended = record->finished != ROTA_NEVER;

    if (!self->has_polled && MIN(record->started, record->finished) < self->began) {
        reported->has_started = true;
        reported->output_end = run->progress.output_end;
        if (record->finished < self->began)
            reported->count = record->count;
    }
    if (reported->count == 0 && record->node &&
        !g_str_equal(record->node, self->jobs->setup.node)) {
        if (!reported->has_started)
            self->listener(&(RotaEvent){ ROTA_EVENT_STARTED, .run = record }, self->data);
        reported->has_started = true;
        report_output(self, run, reported);
    }
    if (has_ended)
        outcome_tell(run, pass_on, self);
}

static gboolean is_stale(gpointer id G_GNUC_UNUSED, gpointer reported, gpointer self)
{
    return ((ReportedRun *)reported)->seen < ((Subscription *)self)->polled - 2 * LAG;
}

static void destroy(Subscription *self)
{
    g_clear_pointer(&self->reported, g_hash_table_unref);
    g_free(self->name);
    g_free(self);
}

static void on_polled(gpointer seen, const GError *error G_GNUC_UNUSED, gpointer data)
{
    Subscription *self = data;
    const GArray *runs = seen;

    self->is_polling = false;
    if (!self->jobs) {
        destroy(self);
        return;
    }
    rota_timer_start(&self->timer, POLL_PERIOD, 0);

    /* Whoever has asked for a run must learn its id before they learn of its end. */
    if (!runs || self->jobs->unanswered > 0)
        return;

    for (unsigned i = 0; i < runs->len; i++)
        report_changes(self, &g_array_index(runs, Outcome, i));
    self->has_polled = true;
    self->polled = self->asked;
    g_hash_table_foreach_remove(self->reported, is_stale, self);
}

static void poll_store(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Subscription *self = data;
    Store *store = self->jobs->setup.store;
    ClusterQuery query = { QUERY_RUNS, self->name, self->polled - LAG };

    self->is_polling = true;
    self->asked = jobs_now(self->jobs);
    store_cluster(store)->query(store, &query, on_polled, self);
}

Subscription *subscription_new(Jobs *jobs, const char *name, RotaListener listener, gpointer data)
{
    Subscription *self = g_new(Subscription, 1);

    *self = (Subscription){ jobs, g_strdup(name), listener, data, .began = jobs_now(jobs) };
    rota_events_listen(jobs->setup.events, pass_on, self);
    rota_timer_init(&self->timer, jobs->setup.scheduler, poll_store, self);
    if (jobs_are_clustered(jobs)) {
        self->reported = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
        self->polled = self->began;
        poll_store(&self->timer, self);
    }
    return self;
}

void subscription_free(Subscription *self)
{
    rota_events_unlisten(self->jobs->setup.events, pass_on, self);
    rota_timer_stop(&self->timer);
    self->jobs = NULL;
    if (!self->is_polling)
        destroy(self);
}
