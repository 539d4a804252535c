/* What a cluster's decisions ask of its database. postgres/ has the SQL of each function.
 *
 * They block. A connection keeps its first failure, after which every function does nothing and
 * returns zero or an empty result. So a series of calls needs one check, at its end.
 *
 * Lists of names end with NULL. The caller owns what is returned. */

#pragma once

#include "cluster/rows.h"
#include "store/age-clock.h"

typedef struct DbConnection DbConnection;

/* Connections: connection.c and schema.c */

/* Forgets the last failure, and connects unless it is connected. True if it has just done so. */
bool db_open(DbConnection *db);

/* NULL for none. The connection owns the text. */
const char *db_failure(const DbConnection *db);

/* Fails for a cause of the caller's own, and disconnects. */
void db_fail(DbConnection *db, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* If the failure is a wait for a lock that has timed out, rolls back, forgets it, and is true. */
bool db_recover(DbConnection *db);

/* For each statement, and for a transaction that sends none. */
void db_set_timeouts(DbConnection *db, RotaDuration statement, RotaDuration idle);

/* Creates or migrates the tables, listens for notifications, and returns the cluster's id.
 * `is_unfit` says that this database can never be used. */
uint64_t db_prepare(DbConnection *db, bool *is_unfit);

/* Nodes: nodes.c */

/* A row of rota_nodes. */
typedef struct {
    char *name;
    int64_t incarnation; /* new each time that it joins; 0 until then, and once it is lost */
    GStrv labels;
    RotaDuration lease;
    uint64_t home; /* its state folder and boot, which two daemons cannot share; 0 for none */
} NodeRow;

RotaInstant db_now(DbConnection *db);

/* Returns the node's incarnation, or 0 while another node has its name. A daemon that comes back to
 * its home within the lease keeps the incarnation, and so finds the runs that it left. */
int64_t db_join(DbConnection *db, const NodeRow *node, uint64_t file, bool is_new_daemon);

/* Both are false if the other nodes have called this incarnation lost. */
bool db_check_in(DbConnection *db, const NodeRow *node, uint64_t file, bool is_stopping);
bool db_renew(DbConnection *db, const char *node, int64_t incarnation);

void db_leave(DbConnection *db, const NodeRow *node);

/* Calls `func` for each node that is up or stopping. It fails if the format is a newer one. */
typedef void (*DbNodeFunc)(const char *name, int64_t incarnation, uint64_t file, bool is_up,
                           gpointer data);
void db_list_nodes(DbConnection *db, DbNodeFunc func, gpointer data);

/* It changes whenever a node comes, goes, reconnects or has another file. */
uint64_t db_digest_nodes(DbConnection *db);

/* Calls the other nodes lost whose lease is over, and returns their names. */
GStrv db_expire_leases(DbConnection *db, const NodeRow *node);

/* Whether that incarnation is connected, and has been renewing its lease. */
bool db_is_reachable(DbConnection *db, int64_t incarnation);

/* Whether the node of that name has been called lost, and has not joined again. */
bool db_is_lost(DbConnection *db, const char *node);

/* Ends the transactions of those other than `incarnation` whose lease is over. */
void db_disconnect_expired(DbConnection *db, int64_t incarnation);

/* Records which jobs the node's file has, and creates their rows. */
void db_list_jobs(DbConnection *db, const NodeRow *node, const Config *config);

/* The node's jobs whose state is from a file that no node that is up has. */
GStrv db_find_jobs_of_gone_files(DbConnection *db, const NodeRow *node);

/* Records, for `status`, the jobs that the node finds locked. False if its own row is locked. */
bool db_publish_locked(DbConnection *db, const NodeRow *node, const char *const *jobs);

/* Transactions: load.c and save.c */

void db_begin(DbConnection *db);

/* Commits, or else rolls back. Either way it may notify the other nodes. */
void db_end(DbConnection *db, bool commits, bool notifies);

/* The jobs of these names in every scope; or, for NULL, those of these runs, with checkpoints. */
typedef struct {
    const char *const *names;
    const GArray *runs; /* of ids */
} JobSelection;

/* Waits for the locks of the selected jobs, but for those in `except`, and adds them to `rows`. */
void db_lock_jobs(DbConnection *db, const NodeRow *node, const JobSelection *selection,
                  const char *const *except, Rows *rows);

/* Adds their runs that have not ended. */
void db_load_runs(DbConnection *db, const JobSelection *selection, Rows *rows);

/* Enters new runs in the history ahead of db_save(). It marks those whose slots were free. */
void db_claim(DbConnection *db, const GPtrArray *runs, Rows *rows);

/* Writes what has changed, and prunes those jobs to `history_runs`. False if nothing has. */
bool db_save(DbConnection *db, const NodeRow *node, const Rows *rows, int64_t history_runs);

typedef enum { SEQUENCE_RUN_IDS, SEQUENCE_STAMPS } DbSequence;

/* Appends `count` numbers to an array of int64_t, the highest first. */
void db_take_numbers(DbConnection *db, DbSequence sequence, int64_t count, GArray *numbers);

/* What a run that has not ended has printed; NULL for nothing. */
GBytes *db_read_output(DbConnection *db, int64_t run);

/* The scope of a run's job; NULL if the run is no longer in the history. */
char *db_read_scope(DbConnection *db, int64_t run);

/* The record of a run that was lost with this node and has no later attempt, or NULL. */
RotaRecord *db_read_lost_run(DbConnection *db, const NodeRow *node, int64_t run, char **scope);

/* The run that the history has for it, or NULL. */
RotaRecord *db_look_up(DbConnection *db, const Lookup *lookup);

/* As Effects.count_backlog, with the calls that wait for those jobs, but not the rows of `except`.
 */
unsigned db_count_backlog(DbConnection *db, const char *const *jobs, const char *const *except,
                          bool with_held);

/* Fills in a key from its digest, unless it has not been used since `oldest`. Both need the lock of
 * the key's job. */
bool db_find_key(DbConnection *db, UsedKey *key, RotaInstant oldest);
void db_save_key(DbConnection *db, const UsedKey *key);

/* The checkpoint of a job's watcher. The first leaves `cursor` alone if there is none. */
void db_load_cursor(DbConnection *db, const JobRow *job, Checkpoint *cursor);
void db_save_cursor(DbConnection *db, const JobRow *job, const Checkpoint *cursor);

/* Stores a call to a job that is locked or not loaded. `scope` is the caller's. */
void db_defer_call(DbConnection *db, int64_t stamp, const char *job, const char *scope,
                   const JobCall *call);

/* Deletes the oldest of the calls to a job, and hands each to `func`. */
typedef void (*DbCallFunc)(const char *job, const char *scope, const JobCall *call, gpointer data);
void db_take_calls(DbConnection *db, const char *job, DbCallFunc func, gpointer data);

/* The queue of runs: queue.c */

/* Of the runs that one node may take. */
typedef struct {
    RotaInstant now;
    int64_t ready;
    RotaInstant oldest, next; /* since when one has been ready, and when another will be */
    int64_t nodes;            /* that are up */
    bool is_busier;           /* this node has more runs than one of them */
} QueueSummary;

/* It counts no more than `most` ready runs. */
QueueSummary db_summarize_queue(DbConnection *db, const NodeRow *node, int64_t most);

/* For any node. */
bool db_has_ready_runs(DbConnection *db);

/* Whether the node has well over its part of the runs that so many nodes have taken. */
bool db_has_too_many_runs(DbConnection *db, const NodeRow *node, unsigned nodes);

/* Takes the lock under which runs enter pools, until the transaction ends. False if it has not. */
bool db_lock_pools(DbConnection *db, uint64_t cluster, bool waits);

/* `places` leads from pools' names to an int64_t each, from which it subtracts the runs that are in
 * the pool. */
void db_count_pools(DbConnection *db, GHashTable *places);

typedef struct {
    int64_t limit;
    const char *const *except_jobs, *const *except_pools;
    bool only_other_jobs; /* than those that have a run on this node */
    bool only_handlers;   /* and only those that no node that is up can take */
} ReadyFilter;

/* Locks ready runs by their expiration, passing over locked ones. `pool` is NULL for none. */
typedef void (*DbReadyFunc)(int64_t run, const char *job, const char *pool, gpointer data);
void db_lock_ready_runs(DbConnection *db, const NodeRow *node, const ReadyFilter *filter,
                        DbReadyFunc func, gpointer data);

/* Appends an Assignment for the node's runs that have a verdict, or for `all`. With `lost`, also
 * for the runs that earlier incarnations of its name have lost. */
void db_read_assignments(DbConnection *db, const NodeRow *node, bool all, bool lost,
                         GArray *assignments);

/* The node's jobs that have deferred calls, a backfill, rounds to review, lost runs whose places
 * are not held, or runs that wait for a lost node. */
GStrv db_find_pending(DbConnection *db, const NodeRow *node);

/* Calls `func` for each job, of those in the two lists, that another transaction has locked. With
 * `also_waiting` it also tries the jobs whose runs have been ready for a second. */
typedef void (*DbLockFunc)(const char *job, int64_t transaction, gpointer data);
void db_find_locked(DbConnection *db, const NodeRow *node, const char *const *jobs,
                    const char *const *more_jobs, bool also_waiting, DbLockFunc func,
                    gpointer data);

/* Notifies the other nodes, if any run is ready. */
void db_notify_if_ready(DbConnection *db);

/* What is no longer needed: prune.c */

/* Calls `func` for the jobs that no node's file has, and that are not retired or still have runs.
 */
typedef void (*DbJobFunc)(const char *job, const char *scope, gpointer data);
void db_find_unlisted(DbConnection *db, DbJobFunc func, gpointer data);

/* The time of the age clock, as a node last saved it. */
RotaInstant db_read_age_clock(DbConnection *db);
void db_save_age_clock(DbConnection *db, RotaInstant time);

/* Deletes the nodes that have been gone since before that time, with their lists of jobs. */
void db_prune_nodes(DbConnection *db, RotaInstant before);

/* Deletes some of the runs that are too old. True if there were any, and so may be more. */
bool db_prune_runs(DbConnection *db, AgeWindow window);

/* The same for keys. */
bool db_prune_keys(DbConnection *db, AgeWindow window);

/* Deletes the calls to jobs that no node has, and retired jobs that have nothing left to keep. */
void db_prune_jobs(DbConnection *db);
