/* A node's lease, which covers all of its runs. Any thread may call these. */

#pragma once

#include "cluster/db.h"

typedef struct Lease Lease;

/* The scheduler is only its clock. The arguments must outlast the result, which the caller owns.
 * Each renewal is written to `page`, unless that is NULL. */
Lease *lease_new(RotaScheduler *scheduler, const char *node, RotaDuration length, SharedPage *page);
void lease_free(Lease *lease);

/* From now on renews the lease of this incarnation, which began at `renewed`. 0 is for none. */
void lease_hold(Lease *lease, int64_t incarnation, RotaUptime renewed);

/* Tries once, and returns when to try again. It needs a thread and a connection that do nothing
 * else, so that neither a busy main loop nor a slow exchange loses the lease. */
RotaDuration lease_renew(Lease *lease, DbConnection *db);

/* How long a renewal may wait for the database. */
RotaDuration lease_timeout(const Lease *lease);

/* As Cluster.renewed. */
RotaUptime lease_renewed(Lease *lease);

/* Whether renewals have gone well for half a lease. If not, it may be the database that was away,
 * and the other nodes' silence says nothing about them. */
bool lease_is_steady(Lease *lease);

/* Why the last try to renew it failed, or NULL. The caller owns the text. */
char *lease_failure(Lease *lease);

/* The same, but only once it has run so low that nothing starts. */
char *lease_trouble(Lease *lease);
