/* The tables of a cluster, and their versions. */

#pragma once

#include "cluster/postgres/connection.h"

/* Creates or migrates the tables, and returns the cluster's id. If the connection then has a
 * failure, `is_unfit` says whether that is for good. */
uint64_t schema_prepare(Connection *connection, bool *is_unfit);

/* Fails the connection if the tables are in a format that this rota does not know. Each transaction
 * reads the version, so a migration that locks rota_cluster has no older writer beside it. */
bool schema_refuse_newer(Connection *connection, int64_t version);
