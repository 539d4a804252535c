/* A node's side of its exchanges with the database, which one thread at a time works through. */

#pragma once

#include "cluster/postgres/columns.h"
#include "cluster/postgres/lease.h"
#include "store/age-clock.h"

/* The jobs that a node leaves out, because another transaction keeps a row of theirs locked. */
typedef struct {
    GHashTable *by_job;
    char *wanted;      /* the jobs that the last transaction locked, or tried to, as a JSON array */
    char *published;   /* those that the node's row names, likewise; NULL if that is not known */
    bool has_released; /* a job has come free since pending work was last dealt with */
    RotaDuration probe_period;
    RotaUptime next_probe;
    unsigned unexplained_timeouts;
} Locks;

typedef struct {
    /* These stay as they are. */
    char *node;
    GStrv labels;
    ClusterSpec cluster;
    uint64_t boot;
    uint64_t home; /* a daemon with the same one is certainly gone; 0 for none */
    Lease *lease;

    Connection connection;
    int allowance; /* how many times its usual limits a transaction gets */
    uint64_t id;   /* the cluster's */
    bool is_unfit; /* the database will never do */

    int64_t incarnation; /* 0 until it has joined, and once it is lost */
    bool has_ever_joined;
    bool is_stopping;      /* as the database has it */
    bool owes_assignments; /* an answer may have been lost */

    Config *adopted; /* the file that the database has from this node; NULL for none */
    bool has_ever_adopted;
    GHashTable *unadopted; /* jobs that were locked then, each to whether that was at startup */
    Locks locks;
    RotaUptime next_tidying;
    AgeClock age_clock;    /* it follows the database's clock, from the first tidying on */
    uint64_t nodes_digest; /* a digest of the nodes and their files, as last seen */
    int64_t share;         /* how many runs it takes at once, until none is left */
} Session;

static inline bool session_can_go_on(const Session *session)
{
    return session->incarnation && !session->connection.failure;
}

static inline bool session_may_run(const Session *session, const JobSpec *job)
{
    return placement_allows(&job->policy.nodes, (const char *const *)session->labels);
}

/* It takes runs by its listings, so only once they are those of its file. */
static inline bool session_has_file(const Session *session, const Exchange *exchange)
{
    return session->adopted == exchange->config;
}

/* session.c */

/* Connects unless it is connected, and sees to the schema. */
void session_connect(Session *session);

/* Does all that the exchange asks for. The connection has the failure, if there is one. */
void session_exchange(Session *session, Exchange *exchange);

/* Tells the cluster that this node has stopped. */
void session_leave(Session *session);

/* Reads the database's clock, and tells the exchange how it stands to the uptime. */
RotaInstant session_read_clock(Session *session, Exchange *exchange);

/* The same, for a reading that has just come with the answer to a statement. */
void exchange_note_clock(Exchange *exchange, RotaInstant now, RotaUptime asked);

/* For a node that finds that the others have given it up. */
void session_lose_lease(Session *session);

/* adopt.c */

/* Makes the file of the exchange the one that this node has. */
void session_adopt(Session *session, Exchange *exchange);

/* Adopts the jobs that were locked when their file was, and no longer are. */
void session_adopt_rest(Session *session, Exchange *exchange);

/* Has this node look at once at those of its jobs whose marks are from a file that is gone. */
void session_review_files(Session *session, Exchange *exchange);

/* decide.c */

/* Applies the rules to the notes, and to what is pending for the jobs of those names. */
void session_decide(Session *session, Exchange *exchange, GPtrArray *pending);

/* locks.c */

void locks_init(Locks *locks);
void locks_clear(Locks *locks);
bool locks_hold_up(const Locks *locks, const char *job);

/* Their names, as a JSON array. The caller frees it. */
char *locks_list(const Locks *locks);

/* Ends each exchange: gets over a wait for a lock that has timed out, and tells the exchange which
 * jobs are locked. They stay the same until the end of the next. */
void session_review_locks(Session *session, Exchange *exchange);

/* take.c */

void session_take(Session *session, Exchange *exchange);

/* upkeep.c */

/* Calls nodes lost whose lease is over. Returns the names of this node's jobs that have runs on a
 * node that is gone, or deferred calls; the caller owns the array. */
GPtrArray *session_find_pending(Session *session);

/* Retires the jobs that no node has, and forgets what is too old. */
void session_tidy(Session *session, Exchange *exchange);
