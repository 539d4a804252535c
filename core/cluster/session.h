/* What a node remembers between its exchanges with the database. One thread at a time uses it.
 *
 * session_exchange(), in exchange.c, is the place to start reading. */

#pragma once

#include "cluster/lease.h"
#include "lib/sched/host.h"

/* The jobs that a node leaves out, because another transaction keeps a row of theirs locked. */
typedef struct {
    GHashTable *by_name;
    GStrv wanted;      /* the jobs that the last transaction locked, or tried to */
    GStrv published;   /* those that the node's row names; NULL if that is not known */
    bool has_released; /* a job has come free since pending work was last dealt with */
    RotaDuration probe_period;
    RotaUptime next_probe;
    unsigned unexplained_timeouts;
} LockedJobs;

typedef struct {
    RotaScheduler *scheduler; /* only for its clock */
    DbConnection *db;
    uint64_t boot;
    RotaDuration served; /* as in RuleContext */
    uint64_t id;         /* the cluster's */
    bool is_unfit;       /* the database can never be used */
    int timeout_factor;  /* how many times its usual time a transaction gets */

    NodeRow node;
    Lease *lease;
    bool has_ever_joined;
    bool is_stopping;      /* as the database has it */
    bool owes_assignments; /* an answer may have been lost, so the node needs all of them */

    Config *adopted; /* the file that the database has from this node; NULL for none */
    bool has_ever_adopted;
    GHashTable *unadopted; /* jobs that were locked then, each to whether that was at startup */
    uint64_t nodes_digest; /* as db_digest_nodes() last gave it */

    LockedJobs locked;
    bool has_deferred; /* calls, which the next exchange is to make */
    bool lacks_pools;  /* the last try did not get their lock */
    int64_t nodes;     /* that were up when it last looked for runs */
    int64_t share;     /* how many runs it takes at once, until none is left */
    RotaUptime next_pruning;
    AgeClock age_clock; /* it follows the database's clock, from the first pruning on */
} Session;

static inline RotaUptime session_uptime(const Session *session)
{
    return rota_scheduler_uptime(session->scheduler);
}

static inline bool session_can_go_on(const Session *session)
{
    return session->node.incarnation && !db_failure(session->db);
}

static inline bool session_has_adopted(const Session *session, const Exchange *exchange)
{
    return session->adopted == exchange->config;
}

static inline bool session_may_run(const Session *session, const JobSpec *job)
{
    return placement_allows(&job->policy.nodes, (const char *const *)session->node.labels);
}

static inline bool session_is_locked(const Session *session, const char *job)
{
    return g_hash_table_contains(session->locked.by_name, job);
}

/* The keys of a table, ending with NULL. The caller frees the array alone. */
static inline const char **names_in(GHashTable *table)
{
    return (const char **)g_hash_table_get_keys_as_array(table, NULL);
}

/* session.c */

/* It does not connect yet. `db` must outlast the result, which the caller owns. */
Session *session_new(const StoreSetup *setup, uint64_t home, RotaScheduler *scheduler,
                     DbConnection *db);
void session_free(Session *session);

/* Connects unless it is connected, and sees to the tables. */
void session_connect(Session *session);

/* Lengthens the timeouts after a failure, and restores them after a success. */
void session_review_timeouts(Session *session);

void session_join(Session *session, const Config *config);

/* Tells the database of the node's file and whether it is stopping, and finds out if it is lost. */
void session_check_in(Session *session, const Exchange *exchange);

/* For a node that finds that the others have called it lost. */
void session_lose_lease(Session *session);

/* Reads the database's clock, and tells the exchange how it stands to the uptime. */
RotaInstant session_read_clock(Session *session, Exchange *exchange);

/* The same, for a reading that was asked for at that uptime, and has just come. */
void session_compare_clocks(Session *session, Exchange *exchange, RotaInstant now,
                            RotaUptime asked);

/* exchange.c */

/* Does all that the exchange asks for. The connection has the failure, if there is one. */
void session_exchange(Session *session, Exchange *exchange);

/* adopt.c */

/* Makes the file of the exchange the one that the database has from this node. */
void session_adopt(Session *session, Exchange *exchange);

/* Adopts the jobs that were locked when their file was, and no longer are. */
void session_adopt_rest(Session *session, Exchange *exchange);

/* Wakes at once those of this node's jobs whose state is from a file that is gone. */
void session_review_files(Session *session, Exchange *exchange);

/* Retires the jobs that no node's file has. */
void session_retire_unlisted(Session *session, Exchange *exchange);

/* updates.c */

/* Applies the rules to the exchange's updates, and to the lost runs and deferred calls of the
 * `pending` jobs, which may be NULL. */
void session_apply_updates(Session *session, Exchange *exchange, GStrv pending);

/* take.c */

/* Grants the node as many ready runs as it should have. */
void session_take(Session *session, Exchange *exchange);

/* locks.c */

/* Ends each exchange: gets over a wait for a lock that has timed out, and tells the exchange which
 * jobs are locked. They stay the same until the end of the next. */
void session_review_locks(Session *session, Exchange *exchange);
