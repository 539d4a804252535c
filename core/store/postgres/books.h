/* The ledger of one transaction: some accounts, locked and read, for the rules to work on. */

#pragma once

#include "store/postgres/session.h"

typedef struct Books Books;

/* A row of rota_jobs. */
typedef struct {
    Account account;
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
} Entry;

/* A row of rota_queue. */
typedef struct {
    OpenRun open;
    int64_t place; /* the id of its first attempt */
    RotaInstant not_before;
    int64_t member, fence; /* 0 until it is taken */
    char *node;            /* keeps open.record.node */
    bool is_bereaved;      /* its member is gone */
    Progress progress;     /* its output is NULL if there is nothing new, unless it is bereaved */
    char *processes;       /* likewise */
    const char *pool;      /* set only as it is taken */

    bool outlives_lease;    /* as in Note */
    RotaInstant held_until; /* how long its place is held for a lost node; 0 if it is not */
    RotaInstant last_seen;  /* when its daemon last renewed its lease, if that is known */
    RotaInstant lease_end;  /* and when that ran out; 0 if the node has stopped */

    bool is_new, has_changed;
    bool was_ready;
} Row;

/* A run that has ended in this transaction. */
typedef struct {
    const Entry *entry;
    char *leftovers; /* NULL unless it was lost with its node */
} Closing;

/* Numbers from a sequence, fetched a few at a time. */
typedef struct {
    const char *sequence;
    Answer fetched;
    int64_t at_once;
    int64_t stand_in;
} Numbers;

struct Books {
    Ledger ledger;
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
    bool has_written; /* apart from what books_save() does */
    bool has_news;    /* for other nodes */
};

/* books.c */

/* Begins a transaction. Ending it frees the books, commits what has changed, and adds the outcomes
 * to the exchange. It is false after a failure, and for a node that is no member any more. */
void books_begin(Books *books, Session *session, Exchange *exchange);
bool books_end(Books *books);

/* The account of a job in that scope, or NULL. */
Entry *books_find_entry(const Books *books, const char *job, const char *scope);

/* The accounts of a job, which stand together: `count` of them from the result on. */
Entry **books_find(const Books *books, const char *job, size_t *count);

/* Those in which a job runs, when `near`, which may be NULL, calls for it. The caller frees the
 * list. */
GSList *books_find_live(const Books *books, const char *job, const Entry *near);

Row *books_find_row(const Books *books, int64_t run);
Row *books_add_row(Books *books, Entry *entry, const RotaRecord *record, Row *previous);

/* With zeros for a run that nobody has taken. */
void row_set_holder(Row *row, int64_t member, int64_t fence, const char *node);

/* adopt.c */

/* Cuts short the waits that a changed max-delay, or a clock that was set back, has made too long.
 */
void books_bound_waits(const Books *books, Entry *entry);

/* Makes the marks of an account those of this node's file. */
void books_adopt(Books *books, Entry *entry, bool at_startup);

/* Ends the transaction, and says when this node is to look at each of its jobs again. */
bool books_end_with_appointments(Books *books);

/* lost-runs.c */

/* When a run whose daemon is gone was last known to be alive, which is when it ends. */
RotaInstant books_last_alive(const Books *books, const Row *row);

/* Ends the runs of an account whose members are gone. */
void books_end_bereaved(Books *books, Entry *entry);

/* The same, but it holds the places of those that may still be going, and tells their handlers. */
void books_review_lost_runs(Books *books, Entry *entry);

/* Gives a run that has outlived its lease back to this node, which has joined again. */
void books_reclaim(Books *books, Row *row);

/* Puts the outcome of such a run in place of the `interrupted` that the others have recorded. False
 * if there is no such record. */
bool books_amend_outcome(Books *books, const Note *note);

/* deferred-calls.c */

/* The ledger's defer_call, and the writing of what it has kept. */
bool books_defer_call(Account *from, const char *job, const JobCall *call);
void books_save_deferred_calls(Books *books);

/* Makes the calls that were kept for a job, if it is in the books. */
void books_make_deferred_calls(Books *books, const char *job);

/* load.c */

/* Each locks accounts, and reads them with their runs: all of the jobs in a JSON array of names, or
 * just those of the runs in an array of ids, which also get their checkpoints. A job that
 * another transaction keeps locked is left out. */
void books_load_jobs(Books *books, const char *names);
void books_load_runs(Books *books, const char *ids);

/* save.c */

/* False if there was nothing to write. */
bool books_save(Books *books);
