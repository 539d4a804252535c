/* Shows a cluster's jobs as the store last told of them. */

#include "jobs/member.h"

#include "base/quantity.h"

/* How long those who ask wait for the store, before they are shown what it last told. */
#define LOOK_TIMEOUT (2 * ROTA_SECOND)

/* How old that gets while nobody asks. */
#define OLDEST_VIEW ROTA_MINUTE

typedef struct {
    RefreshedFunc func;
    gpointer data;
} Asker;

static void look(Member *member);

static void answer_askers(Member *member, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        Asker asker = g_array_index(member->askers, Asker, i);
        asker.func(asker.data);
    }
    g_array_remove_range(member->askers, 0, count);
    member->answerable = 0;
}

static void on_seen(gpointer seen, const GError *error, gpointer data)
{
    Member *member = data;

    rota_timer_stop(&member->look_timer);
    g_free(member->view_error);
    member->view_error = error ? g_strdup(error->message) : NULL;
    if (seen) {
        g_clear_pointer(&member->seen, g_hash_table_unref);
        member->seen = g_hash_table_ref(seen);
        member->next_look = rota_scheduler_now(member->jobs->setup.scheduler) + OLDEST_VIEW;
    }
    answer_askers(member, member->answerable);
    member->is_looking = false;
    if (member->askers->len > 0)
        look(member);
}

static void on_look_timeout(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Member *member = data;

    g_free(member->view_error);
    member->view_error = g_strdup_printf("the database has not answered for %s",
                                         rota_duration_format(LOOK_TIMEOUT).text);
    answer_askers(member, member->askers->len);
}

/* All who have asked since the last look began share the next. */
static void look(Member *member)
{
    member->answerable = member->askers->len;
    member->is_looking = true;
    rota_timer_start(&member->look_timer, LOOK_TIMEOUT, 0);
    member->cluster->look(member->jobs->setup.store, &(Look){ .at = LOOK_AT_JOBS }, on_seen,
                          member);
}

void member_refresh(Jobs *jobs, RefreshedFunc func, gpointer data)
{
    Member *member = jobs->kept;

    if (member->is_looking && !rota_timer_is_active(&member->look_timer)) {
        func(data);
        return;
    }
    g_array_append_vals(member->askers, &(Asker){ func, data }, 1);
    if (!member->is_looking)
        look(member);
}

void member_keep_view_recent(Member *member)
{
    Jobs *jobs = member->jobs;
    bool is_old =
        member->view_error || member->next_look <= rota_scheduler_now(jobs->setup.scheduler);

    if (is_old && !member->is_looking && !store_trouble(jobs->setup.store))
        look(member);
}

const char *member_view_error(const Jobs *jobs)
{
    return ((const Member *)jobs->kept)->view_error;
}

static RunView view_of_own(const Run *run)
{
    return (RunView){ run, &run->open.record, run->open.phase, 0, run->done, run->total };
}

static RunView view_of(const Member *member, const SeenRun *seen)
{
    const Run *own = g_hash_table_lookup(member->runs, &seen->record->id);

    if (own && own->execution)
        return view_of_own(own);
    return (RunView){ NULL, seen->record, seen->phase, seen->not_before, seen->done, seen->total };
}

static bool is_of_this_node(const Member *member, const RunView *run)
{
    return g_strcmp0(run->record->node, member->jobs->setup.node) == 0;
}

/* Of its own runs, a node knows better than a view that is out of date. */
static void show_own_runs(const Job *job, GArray *runs)
{
    for (const GList *link = job->account.runs.head; link; link = link->next) {
        RunView run = view_of_own(link->data);

        if (run.run->execution)
            g_array_append_val(runs, run);
    }
}

void member_show(const Job *job, JobView *view, GArray *runs)
{
    const Member *member = job->jobs->kept;
    const SeenJob *seen =
        member->seen ? g_hash_table_lookup(member->seen, job->account.name) : NULL;

    view->state = seen ? &seen->state : &job->account.state;
    view->next = seen ? seen->next : ROTA_NEVER;
    view->locked = seen && seen->is_locked;
    view->last = seen ? seen->last : NULL;
    view->checkpoint = seen ? &seen->checkpoint : &job->account.checkpoint;
    view->checkpoint_size = seen ? seen->checkpoint_size : 0;
    if (member->view_error)
        show_own_runs(job, runs);
    for (unsigned i = 0; seen && seen->runs && i < seen->runs->len; i++) {
        RunView run = view_of(member, &g_array_index(seen->runs, SeenRun, i));

        if (!member->view_error || !is_of_this_node(member, &run))
            g_array_append_val(runs, run);
    }
}

void member_view_init(Member *member)
{
    member->askers = g_array_new(FALSE, FALSE, sizeof(Asker));
    rota_timer_init(&member->look_timer, member->jobs->setup.scheduler, on_look_timeout, member);
}

void member_view_clear(Member *member)
{
    g_clear_pointer(&member->seen, g_hash_table_unref);
    g_array_unref(member->askers);
    rota_timer_stop(&member->look_timer);
    g_free(member->view_error);
}
