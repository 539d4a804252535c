/* One transaction: it locks and loads some jobs, lets the rules change them, and saves them. */

#pragma once

#include "cluster/session.h"
#include "rules/rules.h"

/* Numbers from a sequence, fetched a few at a time. */
typedef struct {
    DbSequence sequence;
    int64_t at_once;
    GArray *unused;
    int64_t placeholder;
} Numbers;

typedef struct {
    RuleContext context;
    Session *session;
    Exchange *exchange;
    Rows rows;
    GHashTable *selected; /* the names that were asked for, whether they have rows or not */
    Numbers run_ids, stamps;
    char *differing_node; /* one that is up, and has another file; NULL for none */
    bool has_lease;       /* the database had not called this node lost when the jobs were locked */
    bool has_written;     /* something that is not in `rows` */
    bool wakes_others;    /* there may be work for the other nodes */
} Transaction;

/* transaction.c */

void transaction_begin(Transaction *transaction, Session *session, Exchange *exchange);

/* Locks jobs, and loads them with their runs. Those that are known to be locked are left out. */
void transaction_load(Transaction *transaction, const JobSelection *selection);

/* Commits what has changed, adds the outcomes to the exchange, and frees the rows. False after a
 * failure, and for a node that turns out to be lost. */
bool transaction_end(Transaction *transaction);

/* The same, and also tells the node when each of the jobs is next due. A failure undoes the grants.
 */
bool transaction_end_with_wakeups(Transaction *transaction);

/* effects.c */

/* For the RuleContext of a Transaction. */
extern const Effects transaction_effects;

/* A number above all that the cluster has had, as a fence must be. */
int64_t transaction_new_stamp(Transaction *transaction);

/* Adds to a set the names of the job and of those that its rounds read. */
void names_add_follower(GHashTable *names, const JobSpec *job);

/* As Effects.recall, but it returns the array of RotaRecord, which the caller owns. */
GPtrArray *transaction_recall(const Transaction *transaction, const GArray *lookups);

/* The rows in which a job runs when a job in that scope calls for it. The caller frees the list. */
GSList *transaction_find_live(const Transaction *transaction, const char *job, const char *scope);

/* Makes the calls that were deferred while the job was locked or not loaded, if it is loaded. */
void transaction_make_deferred_calls(Transaction *transaction, const char *job);

/* take.c */

/* Grants the node the new runs of its share of a crowd, unless other runs are waiting. */
void transaction_take_share(Transaction *transaction);

/* adopt.c */

/* Makes a job's state follow this node's file. */
void transaction_adopt(Transaction *transaction, JobRow *job, bool at_startup);

/* Shortens the waits that a changed max-delay, or a clock that was set back, has made too long. */
void transaction_bound_waits(const Transaction *transaction, JobRow *job);

/* lost-runs.c */

/* When a run whose daemon is gone was last known to be alive, which is when it ends. */
RotaInstant transaction_last_alive(const Transaction *transaction, const RunRow *row);

/* Ends a job's lost runs that have been cancelled, or all of them if it is retired. */
void transaction_end_lost_runs(Transaction *transaction, JobRow *job);

/* Ends any of them, but it holds the places of those that may still be going, and tells their
 * handlers. It also ends the runs that wait for a lost node. */
void transaction_review_lost_runs(Transaction *transaction, JobRow *job);

/* Gives a run that has outlived its lease back to this node, which has joined again. */
void transaction_reclaim(Transaction *transaction, RunRow *row);

/* Puts the outcome of such a run in place of the `interrupted` that the others have recorded. False
 * if there is no such record. */
bool transaction_amend_outcome(Transaction *transaction, const Update *update);
