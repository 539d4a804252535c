/* Renews a node's lease, on a thread and a connection that do nothing else.
 *
 * One lease covers all of the node's runs. Any thread may call these. */

#pragma once

#include "config/config.h"

typedef struct Lease Lease;

/* `cluster` must outlast the result, which the caller owns. */
Lease *lease_new(const ClusterSpec *cluster);
void lease_free(Lease *lease);

/* From now on renews the lease of this member, which was whole at `renewed`. */
void lease_hold(Lease *lease, int64_t member, RotaUptime renewed);

/* As Cluster.renewed. */
RotaUptime lease_renewed(Lease *lease);
