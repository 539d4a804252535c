/* Passes on the events of one job to whoever follows it.
 *
 * Other nodes' runs cause no events here. So in a cluster a follower also looks at the store now
 * and then, and makes events of what has changed. */

#include "cluster/protocol.h"
#include "jobs/live.h"

#define LOOK_PERIOD (200 * ROTA_MILLISECOND)

/* How long after it has read the clock a transaction may still be committed. */
#define LAG (10 * ROTA_SECOND)

/* What the listener has heard of a run. */
typedef struct {
    int64_t id;
    bool has_started;
    int64_t output_end;
    int64_t count;    /* that it ended with; 0 if it has not */
    RotaInstant seen; /* when it was last of interest */
} Told;

struct Follower {
    Jobs *jobs; /* NULL once it is unfollowed */
    char *name;
    RotaListener listener;
    gpointer data;

    GHashTable *told; /* by a pointer to the id; NULL outside a cluster */
    RotaInstant began;
    RotaInstant asked, looked; /* when the last look began, and the last that was answered */
    bool has_looked, is_looking;
    RotaTimer timer;
};

static Told *told_of(Follower *follower, int64_t id)
{
    Told *told = g_hash_table_lookup(follower->told, &id);

    if (!told) {
        told = g_memdup2(&(Told){ .id = id }, sizeof *told);
        g_hash_table_insert(follower->told, &told->id, told);
    }
    told->seen = jobs_now(follower->jobs);
    return told;
}

static void pass_on(const RotaEvent *event, gpointer data)
{
    Follower *follower = data;

    if (!g_str_equal(event->run->job, follower->name))
        return;
    if (follower->told && event->kind == ROTA_EVENT_ENDED) {
        Told *told = told_of(follower, event->run->id);

        if (told->count >= event->run->count)
            return;
        told->count = event->run->count;
    }
    follower->listener(event, follower->data);
}

/* What the store no longer has of the new output is left out. */
static void tell_output(Follower *follower, const Outcome *run, Told *told)
{
    size_t size = 0;
    const char *bytes = run->progress.output ? g_bytes_get_data(run->progress.output, &size) : NULL;
    size_t news = MIN((size_t)MAX(run->progress.output_end - told->output_end, 0), size);
    RotaEvent event = { ROTA_EVENT_PRINTED, run->record, .size = news };

    told->output_end = MAX(told->output_end, run->progress.output_end);
    if (news > 0) {
        event.text = bytes + size - news;
        follower->listener(&event, follower->data);
    }
}

static void tell_news(Follower *follower, const Outcome *run)
{
    const RotaRecord *record = run->record;
    Told *told = told_of(follower, record->id);
    bool has_ended = record->finished != ROTA_NEVER;

    if (!follower->has_looked && MIN(record->started, record->finished) < follower->began) {
        told->has_started = true;
        told->output_end = run->progress.output_end;
        if (record->finished < follower->began)
            told->count = record->count;
    }
    if (told->count == 0 && record->node &&
        !g_str_equal(record->node, follower->jobs->setup.node)) {
        if (!told->has_started)
            follower->listener(&(RotaEvent){ ROTA_EVENT_STARTED, .run = record }, follower->data);
        told->has_started = true;
        tell_output(follower, run, told);
    }
    if (has_ended)
        outcome_tell(run, pass_on, follower);
}

static gboolean is_stale(gpointer id G_GNUC_UNUSED, gpointer told, gpointer follower)
{
    return ((Told *)told)->seen < ((Follower *)follower)->looked - 2 * LAG;
}

static void follower_free(Follower *follower)
{
    g_clear_pointer(&follower->told, g_hash_table_unref);
    g_free(follower->name);
    g_free(follower);
}

static void on_seen(gpointer seen, const GError *error G_GNUC_UNUSED, gpointer data)
{
    Follower *follower = data;
    const GArray *runs = seen;

    follower->is_looking = false;
    if (!follower->jobs) {
        follower_free(follower);
        return;
    }
    rota_timer_start(&follower->timer, LOOK_PERIOD, 0);

    /* Whoever has asked for a run must learn its id before they hear of its end. */
    if (!runs || follower->jobs->unanswered > 0)
        return;

    for (unsigned i = 0; i < runs->len; i++)
        tell_news(follower, &g_array_index(runs, Outcome, i));
    follower->has_looked = true;
    follower->looked = follower->asked;
    g_hash_table_foreach_remove(follower->told, is_stale, follower);
}

static void look(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Follower *follower = data;
    Store *store = follower->jobs->setup.store;
    ClusterQuery look = { QUERY_RUNS, follower->name, follower->looked - LAG };

    follower->is_looking = true;
    follower->asked = jobs_now(follower->jobs);
    store_cluster(store)->look(store, &look, on_seen, follower);
}

Follower *jobs_follow(Jobs *jobs, const char *name, RotaListener listener, gpointer data)
{
    Follower *follower = g_new(Follower, 1);

    *follower = (Follower){ jobs, g_strdup(name), listener, data, .began = jobs_now(jobs) };
    rota_events_listen(jobs->setup.events, pass_on, follower);
    rota_timer_init(&follower->timer, jobs->setup.scheduler, look, follower);
    if (jobs_are_clustered(jobs)) {
        follower->told = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
        follower->looked = follower->began;
        look(&follower->timer, follower);
    }
    return follower;
}

void jobs_unfollow(Follower *follower)
{
    rota_events_unlisten(follower->jobs->setup.events, pass_on, follower);
    rota_timer_stop(&follower->timer);
    follower->jobs = NULL;
    if (!follower->is_looking)
        follower_free(follower);
}
