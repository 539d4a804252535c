/* The jobs and runs that one transaction has read from the database, as it changes them. */

#pragma once

#include "cluster/protocol.h"

/* A row of rota_jobs. Its `scope` is empty, except that a job with `nodes: all` also has a row for
 * each node, whose scope is that node's name. */
typedef struct {
    Job base;
    char *scope;
    bool is_live;    /* it has no scope, or that of a node that is up */
    bool is_gone;    /* its scope is a node that has stopped, or is lost */
    bool is_own;     /* this node has a timer for its slots */
    bool is_foreign; /* another node's file sets its slots, and that node is up */
    bool is_share;   /* as in Update */
    uint64_t file;   /* the digest of the file that its state belongs to */
    int64_t kept[2]; /* how many of its runs the history has, by whether they are failures */
    int64_t last_run;
    RotaInstant next;
    bool is_pending; /* it has work that only this node may know the time of */

    /* These say what has to be written. */
    bool has_changed;
    bool has_new_checkpoint;
    RotaInstant read_cursor, read_startup;
    uint64_t read_boot;
} JobRow;

/* A row of rota_queue: a run that has not ended. */
typedef struct {
    Run base;
    int64_t place; /* the id of its first attempt, by which the job's runs are ordered */
    bool is_ready; /* a node may take it from `not_before` on */
    RotaInstant not_before, expiration;

    int64_t incarnation, fence; /* 0 until a node takes it */
    char *node;                 /* owns base.record.node */
    const char *pool;           /* set only as it is taken */
    bool outlives_lease;        /* as in Update */

    /* The output and the processes are read only for a lost run. NULL leaves them as they are. */
    Progress progress;
    char *processes;

    bool is_lost;           /* the incarnation that took it has stopped, or is lost */
    RotaInstant held_until; /* until when it counts as going although it is lost; or 0 */
    RotaInstant last_seen;  /* when its node last renewed its lease, if that is known */
    RotaInstant lease_end;  /* when that lease ran out; 0 if the node has stopped */

    bool is_claimed; /* it is new, and db_claim() has entered it */
    bool is_new, has_changed, has_new_checkpoint, has_new_values;
} RunRow;

/* A run that has ended in this transaction. */
typedef struct {
    const JobRow *job;
    Outcome outcome;
    char *leftovers; /* the processes of a lost run, which may be empty; NULL for any other run */
} EndedRun;

typedef struct {
    RuleContext *context;
    RotaInstant now;     /* by the database's clock, once the jobs were locked */
    GPtrArray *jobs;     /* of JobRow, by name and scope */
    GHashTable *by_name; /* to the index in `jobs` of a job's first row, plus one */
    GHashTable *runs;    /* of RunRow, by a pointer to the run's id */
    GArray *ended;       /* of EndedRun */
} Rows;

void rows_init(Rows *rows, RuleContext *context);
void rows_clear(Rows *rows);

/* The rows of one job must be added one after the other. */
JobRow *rows_add_job(Rows *rows, const char *name, const char *scope);

/* The rows of a job in all scopes: `count` of them from the result on. */
JobRow **rows_find_scopes(const Rows *rows, const char *job, size_t *count);

/* `previous` is as for run_init(). */
RunRow *rows_add_run(Rows *rows, JobRow *job, const RotaRecord *record, RunRow *previous);

/* NULL for none. */
JobRow *rows_find_job(const Rows *rows, const char *name, const char *scope);
RunRow *rows_find_run(const Rows *rows, int64_t id);

/* What `is_ready` has to be. */
bool run_row_is_ready(const RunRow *row);

/* With zeros and NULL for a run that no node has taken. */
void run_row_assign(RunRow *row, int64_t incarnation, int64_t fence, const char *node);
