/* Shows a cluster's jobs as the store last told of them. */

#include "jobs/member.h"

typedef struct {
    RefreshedFunc func;
    gpointer data;
} Asker;

static void look(Member *member);

/* While the store is known to have trouble, askers can say so and show what was last seen. */
static void on_seen(gpointer seen, const GError *error, gpointer data)
{
    Member *member = data;

    if (seen) {
        g_clear_pointer(&member->seen, g_hash_table_unref);
        member->seen = g_hash_table_ref(seen);
    }
    for (unsigned i = 0; i < member->answerable; i++) {
        Asker asker = g_array_index(member->askers, Asker, i);
        asker.func(member->had_trouble ? NULL : error, asker.data);
    }
    g_array_remove_range(member->askers, 0, member->answerable);
    look(member);
}

/* All who have asked since the last look began share the next. */
static void look(Member *member)
{
    member->answerable = member->askers->len;
    member->had_trouble = store_trouble(member->jobs->setup.store) != NULL;
    if (member->answerable > 0)
        member->cluster->look(member->jobs->setup.store, &(Look){ .at = LOOK_AT_JOBS }, on_seen,
                              member);
}

void member_refresh(Jobs *jobs, RefreshedFunc func, gpointer data)
{
    Member *member = jobs->kept;

    g_array_append_vals(member->askers, &(Asker){ func, data }, 1);
    if (member->answerable == 0)
        look(member);
}

static RunView view_of(const Member *member, const SeenRun *seen)
{
    const Run *own = g_hash_table_lookup(member->runs, &seen->record->id);

    if (own && own->execution)
        return (RunView){ own, &own->open.record, own->open.phase, 0, own->done, own->total };
    return (RunView){ NULL, seen->record, seen->phase, seen->not_before, seen->done, seen->total };
}

void member_show(const Job *job, JobView *view, GArray *runs)
{
    const Member *member = job->jobs->kept;
    const SeenJob *seen =
        member->seen ? g_hash_table_lookup(member->seen, job->account.name) : NULL;

    view->state = seen ? &seen->state : &job->account.state;
    view->next = seen ? seen->next : ROTA_NEVER;
    view->last = seen ? seen->last : NULL;
    for (unsigned i = 0; seen && seen->runs && i < seen->runs->len; i++) {
        RunView run = view_of(member, &g_array_index(seen->runs, SeenRun, i));
        g_array_append_val(runs, run);
    }
}

void member_view_init(Member *member)
{
    member->askers = g_array_new(FALSE, FALSE, sizeof(Asker));
}

void member_view_clear(Member *member)
{
    g_clear_pointer(&member->seen, g_hash_table_unref);
    g_array_unref(member->askers);
}
