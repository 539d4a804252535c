/* Queues runs for their pools.
 *
 * All runs join one queue. One that reaches its front while its pool is full steps aside into the
 * pool's own, and comes back when a place there may be free, so it holds up nobody behind it.
 * Likewise a run that finds only reserved places, while its job has a place, joins the extra runs.
 */

#include "jobs/local/admission.h"

#include "rules/policy.h"

struct PoolPlaces {
    unsigned limit;
    unsigned inside;
    GSequence *aside;
};

struct AdmissionQueue {
    unsigned limit;
    unsigned inside;
    GSequence *queue, *extra;
    GHashTable *pools; /* by name, so that a pool outlasts the file that declared it */
};

static int compare_tickets(gconstpointer left, gconstpointer right, gpointer unused G_GNUC_UNUSED)
{
    const Ticket *a = left;
    const Ticket *b = right;

    if (a->expiration != b->expiration)
        return a->expiration < b->expiration ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static Ticket *front_of(GSequence *queue)
{
    return g_sequence_is_empty(queue) ? NULL : g_sequence_get(g_sequence_get_begin_iter(queue));
}

/* Tickets mostly come in order, which spares the search. */
static GSequenceIter *join(GSequence *queue, Ticket *ticket)
{
    GSequenceIter *last = g_sequence_iter_prev(g_sequence_get_end_iter(queue));

    if (g_sequence_iter_is_end(last) || compare_tickets(g_sequence_get(last), ticket, NULL) < 0)
        return g_sequence_append(queue, ticket);
    return g_sequence_insert_sorted(queue, ticket, compare_tickets, NULL);
}

/* Moves a ticket to its place in `queue`, or out of every queue for NULL. */
static void move_to(GSequence *queue, Ticket *ticket)
{
    if (ticket->place)
        g_sequence_remove(ticket->place);
    if (g_steal_pointer(&ticket->extra_link.data))
        g_queue_unlink(&ticket->job->extra, &ticket->extra_link);
    ticket->place = queue ? join(queue, ticket) : NULL;
}

static bool call_back_one(AdmissionQueue *admission, PoolPlaces *pool)
{
    Ticket *ticket = front_of(pool->aside);

    if (ticket)
        move_to(admission->queue, ticket);
    return ticket != NULL;
}

static void free_pool(gpointer data)
{
    PoolPlaces *pool = data;

    g_sequence_free(pool->aside);
    g_free(pool);
}

AdmissionQueue *admission_new(void)
{
    AdmissionQueue *admission = g_new0(AdmissionQueue, 1);

    admission->queue = g_sequence_new(NULL);
    admission->extra = g_sequence_new(NULL);
    admission->pools = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_pool);
    return admission;
}

void admission_free(AdmissionQueue *admission)
{
    g_sequence_free(admission->queue);
    g_sequence_free(admission->extra);
    g_hash_table_unref(admission->pools);
    g_free(admission);
}

void admission_configure(AdmissionQueue *admission, const Config *config, unsigned max_running)
{
    admission->limit = max_running;
    for (size_t i = 0; i < config->pool_count; i++) {
        const PoolSpec *spec = &config->pools[i];
        PoolPlaces *pool = g_hash_table_lookup(admission->pools, spec->name);

        if (!pool) {
            pool = g_new0(PoolPlaces, 1);
            pool->aside = g_sequence_new(NULL);
            g_hash_table_insert(admission->pools, g_strdup(spec->name), pool);
        }
        pool->limit = spec->limit;
        while (call_back_one(admission, pool))
            continue;
    }
}

static PoolPlaces *find_pool(AdmissionQueue *admission, const PoolSpec *spec)
{
    return spec ? g_hash_table_lookup(admission->pools, spec->name) : NULL;
}

static void let_in(AdmissionQueue *admission, Ticket *ticket)
{
    ticket->is_inside = true;
    admission->inside++;
    ticket->job->inside++;
    if (ticket->pool)
        ticket->pool->inside++;
}

void admission_wait(AdmissionQueue *admission, Ticket *ticket, const PoolSpec *pool)
{
    ticket->pool = find_pool(admission, pool);
    move_to(admission->queue, ticket);
}

void admission_occupy(AdmissionQueue *admission, Ticket *ticket, const PoolSpec *pool)
{
    ticket->pool = find_pool(admission, pool);
    let_in(admission, ticket);
}

static bool has_only_reserve(const AdmissionQueue *admission)
{
    return admission->inside >= policy_unreserved(admission->limit);
}

static Ticket *next_in_line(const AdmissionQueue *admission)
{
    Ticket *first = front_of(admission->queue);
    Ticket *extra = has_only_reserve(admission) ? NULL : front_of(admission->extra);

    return extra && (!first || compare_tickets(extra, first, NULL) < 0) ? extra : first;
}

/* Most come last. One that was called back, and has lost the place again, comes first. */
static GList *find_next_extra(const Ticket *ticket)
{
    GList *next = NULL, *head = ticket->job->extra.head;

    if (head && compare_tickets(ticket, head->data, NULL) < 0)
        return head;
    for (GList *link = ticket->job->extra.tail;
         link && compare_tickets(ticket, link->data, NULL) < 0; link = link->prev)
        next = link;
    return next;
}

static void join_extra(AdmissionQueue *admission, Ticket *ticket)
{
    move_to(admission->extra, ticket);
    ticket->extra_link.data = ticket;
    g_queue_insert_before_link(&ticket->job->extra, find_next_extra(ticket), &ticket->extra_link);

    /* It leaves a free place in its pool unused. */
    if (ticket->pool)
        call_back_one(admission, ticket->pool);
}

gpointer admission_admit(AdmissionQueue *admission)
{
    for (Ticket *ticket;
         admission->inside < admission->limit && (ticket = next_in_line(admission));) {
        PoolPlaces *pool = ticket->pool;

        if (pool && pool->inside >= pool->limit) {
            move_to(pool->aside, ticket);
        } else if (ticket->job->inside > 0 && has_only_reserve(admission)) {
            join_extra(admission, ticket);
        } else {
            move_to(NULL, ticket);
            let_in(admission, ticket);
            return ticket->owner;
        }
    }
    return NULL;
}

static void preview(GSequence *queue, unsigned count, void (*func)(gpointer owner))
{
    for (GSequenceIter *place = g_sequence_get_begin_iter(queue);
         count-- > 0 && !g_sequence_iter_is_end(place); place = g_sequence_iter_next(place))
        func(((const Ticket *)g_sequence_get(place))->owner);
}

void admission_preview(const AdmissionQueue *admission, unsigned count,
                       void (*func)(gpointer owner))
{
    preview(admission->queue, count, func);
    preview(admission->extra, count, func);
}

bool admission_has_waiting(const AdmissionQueue *admission)
{
    return front_of(admission->queue) || front_of(admission->extra);
}

bool admission_is_empty(const AdmissionQueue *admission)
{
    return admission->inside == 0;
}

void admission_leave(AdmissionQueue *admission, Ticket *ticket)
{
    PoolPlaces *pool = g_steal_pointer(&ticket->pool);

    move_to(NULL, ticket);
    if (ticket->is_inside) {
        ticket->is_inside = false;
        admission->inside--;
        ticket->job->inside--;
        if (pool)
            pool->inside--;
    }

    /* Even a ticket that only waited may have been the one called back for a free place. */
    if (pool)
        call_back_one(admission, pool);
    if (ticket->job->inside == 0 && ticket->job->extra.head)
        move_to(admission->queue, ticket->job->extra.head->data);
}
