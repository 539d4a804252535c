/* The ledger of one transaction: some accounts, locked and read, for the rules to work on. */

#pragma once

#include "cluster/postgres/session.h"

typedef struct Transaction Transaction;

/* A row of rota_jobs. */
typedef struct {
    Job job;
    char *scope;
    bool is_live;    /* it is every node's, or that of a node that is up */
    bool is_own;     /* this node fires it */
    bool is_foreign; /* a node whose file differs has set its marks, and is still there */
    uint64_t file;
    int64_t kept[2]; /* how many of its runs have ended, by whether they are failures */
    int64_t last_run;
    RotaInstant next;

    /* What has to be written. */
    bool has_changed;
    bool has_new_checkpoint;
    RotaInstant read_cursor, read_startup;
    uint64_t read_boot;
} JobRow;

/* A row of rota_queue. */
typedef struct {
    Run base;
    int64_t place; /* the id of its first attempt */
    RotaInstant not_before;
    int64_t incarnation, fence; /* 0 until it is taken */
    char *node;                 /* keeps open.record.node */
    bool is_lost;               /* its member is gone */
    Progress progress; /* its output is NULL if there is nothing new, unless it is bereaved */
    char *processes;   /* likewise */
    const char *pool;  /* set only as it is taken */

    bool outlives_lease;    /* as in Note */
    RotaInstant held_until; /* how long its place is held for a lost node; 0 if it is not */
    RotaInstant last_seen;  /* when its daemon last renewed its lease, if that is known */
    RotaInstant lease_end;  /* and when that ran out; 0 if the node has stopped */

    bool is_new, has_changed;
    bool was_ready;
} RunRow;

/* A run that has ended in this transaction. */
typedef struct {
    const JobRow *entry;
    char *leftovers; /* NULL unless it was lost with its node */
} Closing;

/* Numbers from a sequence, fetched a few at a time. */
typedef struct {
    const char *sequence;
    Answer fetched;
    int64_t at_once;
    int64_t stand_in;
} Numbers;

struct Transaction {
    RuleContext context;
    Session *session;
    Exchange *exchange;
    RotaInstant now;

    GPtrArray *entries;  /* in the order of their locks, so those of one job stand together */
    GHashTable *by_name; /* to the place in `entries` of a job's first, plus one */
    GHashTable *rows;    /* by a pointer to the run's id */
    Numbers run_ids, stamps;

    GArray *outcomes;
    GArray *closings; /* one for each outcome */
    Json *deferred_calls;
    bool has_written; /* apart from what transaction_save() does */
    bool has_news;    /* for other nodes */
};

/* books.c */

/* Begins a transaction. Ending it frees the books, commits what has changed, and adds the outcomes
 * to the exchange. It is false after a failure, and for a node that is no member any more. */
void transaction_begin(Transaction *transaction, Session *session, Exchange *exchange);
bool transaction_end(Transaction *transaction);

/* The account of a job in that scope, or NULL. */
JobRow *transaction_find_entry(const Transaction *transaction, const char *job, const char *scope);

/* The accounts of a job, which stand together: `count` of them from the result on. */
JobRow **transaction_find(const Transaction *transaction, const char *job, size_t *count);

/* Those in which a job runs, when `near`, which may be NULL, calls for it. The caller frees the
 * list. */
GSList *transaction_find_live(const Transaction *transaction, const char *job, const JobRow *near);

RunRow *transaction_find_row(const Transaction *transaction, int64_t run);
RunRow *transaction_add_row(Transaction *transaction, JobRow *entry, const RotaRecord *record,
                            RunRow *previous);

/* With zeros for a run that nobody has taken. */
void row_set_holder(RunRow *row, int64_t incarnation, int64_t fence, const char *node);

/* adopt.c */

/* Cuts short the waits that a changed max-delay, or a clock that was set back, has made too long.
 */
void transaction_bound_waits(const Transaction *transaction, JobRow *entry);

/* Makes the marks of an account those of this node's file. */
void transaction_adopt(Transaction *transaction, JobRow *entry, bool at_startup);

/* Ends the transaction, and says when this node is to look at each of its jobs again. */
bool transaction_end_with_wakeups(Transaction *transaction);

/* lost-runs.c */

/* When a run whose daemon is gone was last known to be alive, which is when it ends. */
RotaInstant transaction_last_alive(const Transaction *transaction, const RunRow *row);

/* Ends the runs of an account whose members are gone. */
void transaction_end_lost(Transaction *transaction, JobRow *entry);

/* The same, but it holds the places of those that may still be going, and tells their handlers. */
void transaction_review_lost_runs(Transaction *transaction, JobRow *entry);

/* Gives a run that has outlived its lease back to this node, which has joined again. */
void transaction_reclaim(Transaction *transaction, RunRow *row);

/* Puts the outcome of such a run in place of the `interrupted` that the others have recorded. False
 * if there is no such record. */
bool transaction_amend_outcome(Transaction *transaction, const Update *update);

/* deferred-calls.c */

/* The ledger's defer_call, and the writing of what it has kept. */
bool transaction_defer_call(Job *from, const char *job, const JobCall *call);
void transaction_save_deferred_calls(Transaction *transaction);

/* Makes the calls that were kept for a job, if it is in the books. */
void transaction_make_deferred_calls(Transaction *transaction, const char *job);

/* load.c */

/* Each locks accounts, and reads them with their runs: all of the jobs in a JSON array of names, or
 * just those of the runs in an array of ids, which also get their checkpoints. A job that
 * another transaction keeps locked is left out. */
void transaction_load_jobs(Transaction *transaction, const char *names);
void transaction_load_runs(Transaction *transaction, const char *ids);

/* save.c */

/* False if there was nothing to write. */
bool transaction_save(Transaction *transaction);
