/* The tables of a cluster, and their versions. */

#pragma once

#include "store/postgres/connection.h"

/* Creates or migrates the tables, and returns the cluster's id. If the connection then has a
 * failure, `is_unfit` says whether that is for good. */
uint64_t schema_prepare(Connection *connection, bool *is_unfit);
