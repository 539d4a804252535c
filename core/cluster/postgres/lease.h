/* Renews a node's lease, on a thread and a connection that do nothing else.
 *
 * One lease covers all of the node's runs. Any thread may call these. */

#pragma once

#include "config/config.h"

typedef struct Lease Lease;

/* The arguments must outlast the result, which the caller owns. */
Lease *lease_new(const ClusterSpec *cluster, const char *node, GError **error);
void lease_free(Lease *lease);

/* From now on renews the lease of this member, which was whole at `renewed`. */
void lease_hold(Lease *lease, int64_t incarnation, RotaUptime renewed);

/* As Cluster.renewed. */
RotaUptime lease_renewed(Lease *lease);

/* Whether renewals have gone well for half a lease. If not, it may be the database that was away,
 * and the other nodes' silence says nothing about them. */
bool lease_is_steady(Lease *lease);

/* Why the last try to renew it failed, or NULL. The caller owns the text. */
char *lease_failure(Lease *lease);

/* Why it has run so low that nothing starts, or NULL. The caller owns the text. */
char *lease_trouble(Lease *lease);
