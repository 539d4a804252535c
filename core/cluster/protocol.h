/* What a store offers when several daemons share it.
 *
 * None of them can decide from memory, so each tells the store in notes what has happened, and the
 * store applies the rules to them inside a transaction. Everything here, callbacks included,
 * happens on the scheduler's thread. */

#pragma once

#include "store/store.h"

/* When so much of its lease has passed without a renewal, a node stops its runs, or kills them:
 * all but those that outlive it. */
enum { LEASE_STOP_PERCENT = 66, LEASE_KILL_PERCENT = 90 };

/* How many bytes of output and checkpoints go to the store at once, unless one run has more. */
enum { MOST_BYTES_AT_ONCE = 8 << 20 };

#define LOCKED_MESSAGE                                                                             \
    "the job is held up: another transaction keeps it locked in the database; "                    \
    "pg_stat_activity shows which"

typedef enum {
    UPDATE_DUE,       /* the job's timer has run out */
    UPDATE_ACTION,    /* an operator's request */
    UPDATE_PROGRESS,  /* a run of this node's goes on */
    UPDATE_END,       /* or has ended */
    UPDATE_GIVE_BACK, /* or was taken, but will not start here */
} UpdateKind;

/* How far a run is. */
typedef struct {
    GBytes *output;     /* as capture_bytes() gives it; NULL for none */
    int64_t output_end; /* how many bytes it has printed in all */
    int64_t done, total;
} Progress;

/* It owns all that it points to. */
typedef struct {
    UpdateKind kind;
    char *job;

    Action action;
    ActionResult result; /* set by the store */
    GArray *runs;        /* keeps steered.runs */

    /* Which run, and which taking of it. The store refuses a note whose fence has been passed. */
    int64_t run, fence;
    bool is_refused;

    Config *config; /* keeps `spec`; both are NULL unless this daemon started the run */
    const JobSpec *spec;
    bool outlives_lease; /* as in Grant, until it saves a checkpoint */
    Values *values;

    GBytes *checkpoint; /* NULL for nothing new */
    char *processes;    /* likewise; the store keeps it without reading it */
    Progress progress;
    RotaInstant started, finished;
    RotaStatus status;
    char *message;

    /* For the note's writer alone. */
    void (*answer)(const ActionResult *result, const GError *error, gpointer data);
    gpointer data;
} Update;

/* When this node is to look at a job again. */
typedef struct {
    const JobSpec *spec;
    RotaInstant time;
} Wakeup;

/* The end of a run, as ROTA_EVENT_ENDED tells it. */
typedef struct {
    RotaRecord *record;
    Progress progress;
    int64_t added;
    int64_t successor; /* 0 for none */
    RotaDuration successor_delay;
} Outcome;

/* A run that this node has taken, and has to start or give back. */
typedef struct {
    RotaRecord *record;
    int64_t fence;
    Checkpoint first_checkpoint;
    const char *isolation; /* as in Run */
    bool can_resume;       /* from where it starts */
    bool keeps_checkpoint; /* no run that overlaps it has the job's */
    bool outlives_lease;   /* it goes on without a lease, until the next slot after `marks` */
    JobState marks;
} Grant;

/* A run that the store holds to be this node's. */
typedef struct {
    int64_t run, fence; /* the fence is 0 if the run has since been ended by another node */
    char *job;
    RotaStatus verdict;
    char *reason;
    char *processes; /* as in the last note; NULL for none */
} Assignment;

/* One round between a node and the store. */
typedef struct {
    /* What the node brings. A file that the store has not seen yet is adopted first. */
    Config *config;
    const Rules *rules;
    GPtrArray *updates;
    unsigned room;       /* for so many more runs */
    unsigned unreserved; /* how many of those may be of a job that has one going here */
    bool has_runs;
    bool is_stopping;  /* it takes only the runs of handlers that no other node can */
    bool wants_upkeep; /* look for lost nodes, and for what is too old */

    /* What it gets. After a failure, each part is either whole or empty. */
    bool is_decided;                        /* the notes are dealt with */
    bool has_more;                          /* another round would get more done at once */
    int64_t incarnation;                    /* which joining of the cluster this is; 0 for none */
    RotaDuration least_offset, most_offset; /* bounds on the store's clock less the uptime */
    bool clock_went_back;                   /* during this very exchange */
    RotaInstant next_ready;                 /* when a run that waits to retry may start */
    GArray *wakeups;
    GArray *outcomes;
    GArray *assignments; /* those with a verdict; and all, whenever an answer may have been lost */
    bool has_all_assignments;
    GArray *grants;

    /* The jobs on which no note may be brought, because another transaction keeps them locked. Each
     * name has a value unless its lock is new. An exchange from `next_probe` on looks again. */
    GHashTable *locked_jobs;
    RotaUptime next_probe;
} Exchange;

typedef struct {
    RotaRecord *record;
    Phase phase;
    RotaInstant not_before;
    int64_t done, total;
} SeenRun;

typedef struct {
    JobState state;
    RotaInstant next;
    RotaRecord *last;      /* as in SavedJob */
    GArray *runs;          /* of SeenRun; NULL for none */
    Checkpoint checkpoint; /* with the first CHECKPOINT_PREVIEW of its bytes */
    size_t checkpoint_size;
    bool is_locked;
} SeenJob;

typedef struct {
    char *name;
    char *state; /* up, stopping, stopped or lost */
    GStrv labels;
    char *version;
    uint64_t file; /* Config.digest */
    RotaInstant joined, seen;
    int64_t running;
} SeenNode;

typedef enum {
    QUERY_JOBS,  /* a table from each job's name to its SeenJob */
    QUERY_NODES, /* an array of SeenNode, by name */
    QUERY_RUNS,  /* an array of Outcome, by id: the runs of `job` that are going or have ended
                  * `since` */
} QueryKind;

typedef struct {
    QueryKind at;
    const char *job;
    RotaInstant since;
} ClusterQuery;

/* Either `error` is set, or what was looked at. The callee may take a reference to that. */
typedef void (*SeenFunc)(gpointer seen, const GError *error, gpointer data);

typedef void (*ExchangedFunc)(Exchange *exchange, gpointer data);

struct Cluster {
    /* Takes the exchange, and hands it back to `func`, for the call alone. One at a time. */
    void (*exchange)(Store *store, Exchange *exchange, ExchangedFunc func, gpointer data);

    /* Has `func` called whenever another node has left work for this one. */
    void (*listen)(Store *store, RotaFunc func, gpointer data);

    /* The last moment at which this node's lease is known to have been whole; 0 if it is lost. */
    RotaUptime (*renewed)(Store *store);

    void (*look)(Store *store, const ClusterQuery *look, SeenFunc func, gpointer data);
};

/* NULL for a store that one daemon has to itself. */
const Cluster *store_cluster(const Store *store);

/* The caller owns these. The exchange takes `notes`, which is from updates_new(). */
Update *update_new(UpdateKind kind, const char *job);
GPtrArray *updates_new(void);
Exchange *exchange_new(Config *config, const Rules *rules, GPtrArray *updates);
GArray *outcomes_new(void);

void update_free(Update *update);
void exchange_free(Exchange *exchange);

/* Calls `listener` with the outcome's ROTA_EVENT_ENDED. */
void outcome_tell(const Outcome *outcome, RotaListener listener, gpointer data);
