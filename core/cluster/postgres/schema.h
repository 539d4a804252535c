/* The tables of a cluster, and their versions. */

#pragma once

#include "cluster/postgres/connection.h"

/* Fails the connection if the tables are in a format that this rota does not know. Each transaction
 * reads the version, so a migration that locks rota_cluster has no older writer beside it. */
bool schema_refuse_newer(DbConnection *db, int64_t version);
