/* Keeps a node's lease whole. */

#include "cluster/postgres/lease.h"

#include <poll.h>

#include "cluster/postgres/connection.h"
#include "cluster/protocol.h"
#include "lib/base/time.h"

enum { RENEWALS_IN_A_LEASE = 6, RETRIES_IN_A_LEASE = 30 };

struct Lease {
    const char *node;
    RotaDuration length;
    Connection connection;
    GThread *thread;

    GMutex lock; /* for the rest */
    int64_t incarnation;
    RotaUptime renewed;
    RotaUptime steady_since; /* no half of a lease has passed without a renewal since then */
    char *failure;           /* of the last try */
};

void lease_hold(Lease *lease, int64_t incarnation, RotaUptime renewed)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lease->lock);

    lease->incarnation = incarnation;
    lease->renewed = lease->steady_since = renewed;
}

RotaUptime lease_renewed(Lease *lease)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lease->lock);

    return lease->renewed;
}

bool lease_is_steady(Lease *lease)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lease->lock);
    RotaUptime half_ago = rota_clock_uptime() - lease->length / 2;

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
    RotaDuration age = rota_clock_uptime() - lease->renewed;

    return age > lease->length / 100 * LEASE_STOP_PERCENT ? g_strdup(lease->failure) : NULL;
}

static int64_t node_of(Lease *lease)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lease->lock);

    return lease->incarnation;
}

static void note_try(Lease *lease, int64_t incarnation, RotaUptime renewed)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lease->lock);
    RotaUptime now = rota_clock_uptime();

    g_free(lease->failure);
    lease->failure = g_strdup(lease->connection.failure);
    if (lease->failure || lease->incarnation != incarnation)
        return;
    if (now - lease->renewed > lease->length / 2)
        lease->steady_since = now;
    lease->renewed = renewed;
}

/* A lease that has run out can still be renewed, until another node has called it lost. */
static void renew(Lease *lease, int64_t incarnation)
{
    RotaUptime asked = rota_clock_uptime();
    g_auto(Answer) answer =
        ASK(&lease->connection,
            "UPDATE rota_members SET seen = rota_now() WHERE member = $1 AND name = $2 RETURNING 1",
            NUMBER(incarnation), lease->node);

    note_try(lease, incarnation, answer_next(&answer) ? asked : 0);
}

/* A node that froze while the server was sending to it is not idle, so no timeout of the server's
 * takes its locks away. The other connections of this node may be waiting for them. */
static void cut_off_the_frozen(Lease *lease, int64_t incarnation)
{
    TELL(&lease->connection,
         "SELECT pg_terminate_backend(a.pid) FROM rota_nodes n"
         " JOIN pg_stat_activity a ON a.pid = n.backend AND a.backend_start <= n.connected"
         " WHERE n.member <> $1 AND n.seen + n.lease < rota_now()"
         " AND a.usename = current_user AND a.state <> 'idle'",
         NUMBER(incarnation));
}

/* False once the lease is being freed. */
static bool pause_for(Lease *lease, RotaDuration time)
{
    struct pollfd cancel = { lease->connection.cancel_fd, POLLIN, 0 };

    return poll(&cancel, 1, (int)(time / ROTA_MILLISECOND)) <= 0;
}

static gpointer keep(gpointer data)
{
    Lease *lease = data;
    Connection *connection = &lease->connection;

    while (pause_for(lease, lease->length /
                                (connection->failure ? RETRIES_IN_A_LEASE : RENEWALS_IN_A_LEASE))) {
        int64_t incarnation = node_of(lease);

        if (incarnation == 0)
            continue;
        connection_open(connection);
        renew(lease, incarnation);
        if (lease_is_steady(lease))
            cut_off_the_frozen(lease, incarnation);
    }
    return NULL;
}

Lease *lease_new(const ClusterSpec *cluster, const char *node, GError **error)
{
    Lease *lease = g_new0(Lease, 1);

    lease->node = node;
    lease->length = cluster->lease;
    lease->connection = (Connection){
        .url = cluster->url,
        .patience = MAX(cluster->lease / RENEWALS_IN_A_LEASE, ROTA_SECOND),
    };
    g_mutex_init(&lease->lock);
    lease->thread = connection_start_thread(&lease->connection, keep, lease, error);
    if (!lease->thread)
        g_clear_pointer(&lease, lease_free);
    return lease;
}

void lease_free(Lease *lease)
{
    connection_stop_thread(&lease->connection, lease->thread);
    connection_close(&lease->connection);
    g_mutex_clear(&lease->lock);
    g_free(lease->failure);
    g_free(lease);
}
