/* A node's side of its exchanges with the database, which one thread at a time works through. */

#pragma once

#include "store/age-clock.h"
#include "store/postgres/columns.h"
#include "store/postgres/lease.h"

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

    int64_t member; /* 0 until it has joined, and once it is lost */
    bool has_ever_joined;
    bool is_stopping;   /* as the database has it */
    bool owes_holdings; /* an answer may have been lost */

    Config *adopted; /* the file that the database has from this node; NULL for none */
    bool has_ever_adopted;
    RotaUptime next_tidying;
    AgeClock age_clock; /* it follows the database's clock, from the first tidying on */
    uint64_t company;   /* a digest of the nodes and their files, as last seen */
    int64_t share;      /* how many runs it takes at once, until none is left */
} Session;

static inline bool session_can_go_on(const Session *session)
{
    return session->member && !session->connection.failure;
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
void session_lose_membership(Session *session);

/* adopt.c */

/* Makes the file of the exchange the one that this node has. */
void session_adopt(Session *session, Exchange *exchange);

/* Has this node look at once at those of its jobs whose marks are from a file that is gone. */
void session_review_files(Session *session, Exchange *exchange);

/* decide.c */

/* Applies the rules to the notes, and to the runs of lost nodes in the jobs of those names. */
void session_decide(Session *session, Exchange *exchange, GPtrArray *bereaved);

/* take.c */

void session_take(Session *session, Exchange *exchange);

/* upkeep.c */

/* Calls nodes lost whose lease is over. Returns the names of this node's jobs that have runs on a
 * node that is gone; the caller owns the array. */
GPtrArray *session_find_bereaved(Session *session);

/* Retires the jobs that no node has, and forgets what is too old. */
void session_tidy(Session *session, Exchange *exchange);
