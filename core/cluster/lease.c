/* Renews a node's lease, and keeps track of how that has gone. */

#include "cluster/lease.h"

#include "lib/sched/host.h"

enum { RENEWALS_IN_A_LEASE = 6, RETRIES_IN_A_LEASE = 30 };

struct Lease {
    RotaScheduler *scheduler;
    const char *node;
    RotaDuration length;
    SharedPage *page;

    GMutex lock; /* guards what follows */
    int64_t incarnation;
    RotaUptime renewed;
    RotaUptime steady_since; /* no half of a lease has passed without a renewal since then */
    char *failure;           /* of the last try */
};

Lease *lease_new(RotaScheduler *scheduler, const char *node, RotaDuration length, SharedPage *page)
{
    Lease *lease = g_new(Lease, 1);

    *lease = (Lease){ .scheduler = scheduler, .node = node, .length = length, .page = page };
    g_mutex_init(&lease->lock);
    return lease;
}

void lease_free(Lease *lease)
{
    g_mutex_clear(&lease->lock);
    g_free(lease->failure);
    g_free(lease);
}

static void set_renewed(Lease *lease, RotaUptime renewed)
{
    lease->renewed = renewed;
    if (lease->page && renewed) {
        lease->page->renewed = renewed;
        lease->page->lease = lease->length;
    }
}

void lease_hold(Lease *lease, int64_t incarnation, RotaUptime renewed)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lease->lock);

    lease->incarnation = incarnation;
    lease->steady_since = renewed;
    set_renewed(lease, renewed);
}

RotaDuration lease_timeout(const Lease *lease)
{
    return MAX(lease->length / RENEWALS_IN_A_LEASE, ROTA_SECOND);
}

RotaUptime lease_renewed(Lease *lease)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lease->lock);

    return lease->renewed;
}

bool lease_is_steady(Lease *lease)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lease->lock);
    RotaUptime half_ago = rota_scheduler_uptime(lease->scheduler) - lease->length / 2;

    return lease->renewed && lease->renewed > half_ago && lease->steady_since < half_ago;
}

char *lease_failure(Lease *lease)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lease->lock);

    return g_strdup(lease->failure);
}

char *lease_trouble(Lease *lease)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lease->lock);
    RotaDuration age = rota_scheduler_uptime(lease->scheduler) - lease->renewed;

    return age > lease->length / 100 * LEASE_STOP_PERCENT ? g_strdup(lease->failure) : NULL;
}

static int64_t incarnation_of(Lease *lease)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lease->lock);

    return lease->incarnation;
}

static void record_try(Lease *lease, int64_t incarnation, RotaUptime renewed, const char *failure)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lease->lock);
    RotaUptime now = rota_scheduler_uptime(lease->scheduler);

    g_free(lease->failure);
    lease->failure = g_strdup(failure);
    if (failure || lease->incarnation != incarnation)
        return;
    if (now - lease->renewed > lease->length / 2)
        lease->steady_since = now;
    set_renewed(lease, renewed);
}

/* A lease that has run out can still be renewed, until another node has called it lost. */
RotaDuration lease_renew(Lease *lease, DbConnection *db)
{
    int64_t incarnation = incarnation_of(lease);

    if (incarnation) {
        db_open(db);

        RotaUptime asked = rota_scheduler_uptime(lease->scheduler);
        bool is_renewed = db_renew(db, lease->node, incarnation);
        record_try(lease, incarnation, is_renewed ? asked : 0, db_failure(db));
    }

    /* Here, because this node's other connections may be waiting for a frozen node's locks. */
    if (incarnation && lease_is_steady(lease))
        db_disconnect_expired(db, incarnation);
    return lease->length / (db_failure(db) ? RETRIES_IN_A_LEASE : RENEWALS_IN_A_LEASE);
}
