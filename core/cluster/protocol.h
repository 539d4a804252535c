/* What passes between a node and its cluster's database.
 *
 * No node can decide from memory, so each sends updates on what has happened, and the rules are
 * applied to them inside a transaction. A slot takes this path:
 *
 *   node.c       the job's timer becomes an UPDATE_DUE, which goes into the next Exchange
 *   exchange.c   leads that through its parts, on a thread that may wait for the database
 *   updates.c    locks the job and lets the rules make a run, whose row claims the slot
 *   take.c       gives the run to this node or another, as a Grant with a new fence; in a crowd,
 *                within that same transaction
 *   node-runs.c  executes it, and sends an UPDATE_PROGRESS now and then, and an UPDATE_END
 *   updates.c    checks the fence, and lets the rules end the run and set off what follows
 *
 * The functions here, callbacks included, are for the scheduler's thread. */

#pragma once

#include "store/store.h"

/* How many bytes of output and checkpoints go to the database at once, unless one run has more. */
enum { MOST_BYTES_AT_ONCE = 8 << 20 };

#define LOCKED_MESSAGE                                                                             \
    "the job is held up: another transaction keeps it locked in the database; "                    \
    "pg_stat_activity shows which"

typedef enum {
    UPDATE_DUE,       /* the job's timer has run out */
    UPDATE_ACTION,    /* an operator's or a watcher's request */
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
    bool is_share; /* the job is in this node's share of a crowd, so its run is for this node */

    ActionRequest asked;
    ActionResult result; /* set by the exchange */
    GArray *runs;        /* owns result.runs */
    GError *refusal;     /* likewise set; NULL if the action was carried out */

    /* Which run, and which taking of it. It is refused unless that is still the run's fence. */
    int64_t run, fence;
    bool is_refused;

    Config *config; /* owns `spec`; both are NULL unless this daemon started the run */
    const JobSpec *spec;
    bool outlives_lease; /* as in Grant, until it saves a checkpoint */
    Values *values, *results;
    Values *checkpoint_results; /* those that it had when it saved `checkpoint` */

    GBytes *checkpoint; /* NULL for nothing new */
    char *processes;    /* likewise; the database keeps it without reading it */
    Progress progress;
    bool has_printed;
    RotaInstant started, finished;
    RotaDuration cpu; /* these two as in RotaRecord */
    int64_t peak_memory;
    RotaStatus status;
    char *message;
    Continuation continuation;

    /* Only for the node. */
    int64_t sync; /* as LiveRun.sync, which this update serves */
    void (*answer)(const ActionResult *result, const GError *error, gpointer data);
    gpointer data;
} Update;

/* When this node is next to send an UPDATE_DUE for a job. */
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
    bool keeps_checkpoint; /* as checkpoint_is_kept_for() */
    bool outlives_lease;   /* it goes on without a lease, until its job's next slot */
    JobState job_state;
} Grant;

/* A run that the database has as this node's. */
typedef struct {
    int64_t run, fence; /* the fence is 0 if the run has since been ended by another node */
    char *job;
    RotaStatus verdict;
    char *reason;
    char *processes; /* as in the last update; NULL for none */
} Assignment;

/* One visit of a node to the database. */
typedef struct {
    /* What the node brings. A file that is new to the database is adopted first. */
    Config *config;
    GPtrArray *updates;
    unsigned room;       /* for so many more runs */
    unsigned unreserved; /* how many of those may be of a job that has one going here */
    bool has_runs;
    bool is_stopping;  /* it takes only the runs of handlers that no other node can */
    bool wants_upkeep; /* find lost nodes, and prune what is too old */

    /* What it gets. After a failure, each part is either whole or empty. */
    bool is_applied;                        /* the updates are dealt with */
    bool has_more;                          /* another exchange would get more done at once */
    int64_t incarnation;                    /* which joining of the cluster this is; 0 for none */
    RotaDuration least_offset, most_offset; /* bounds on the database's clock less the uptime */
    unsigned nodes, rank;   /* how many are up, and this one's place among them; or zeros */
    bool clock_went_back;   /* during this very exchange */
    RotaInstant next_ready; /* when a run that waits to retry may start */
    GArray *wakeups;
    GArray *outcomes;
    GArray *assignments; /* those with a verdict; and all, whenever an answer may have been lost */
    bool has_all_assignments;
    GArray *grants;

    /* The jobs whose updates have to wait, because another transaction keeps them locked. The value
     * is true once that has lasted. An exchange from `next_probe` on tries them again. */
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
    ChainState *chain;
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
    QueryKind kind;
    const char *job;
    RotaInstant since;
} ClusterQuery;

/* Either `error` is set, or the result. The callee may take a reference to that. */
typedef void (*SeenFunc)(gpointer seen, const GError *error, gpointer data);

typedef void (*ExchangedFunc)(Exchange *exchange, gpointer data);

struct Cluster {
    /* Takes the exchange, and hands it back to `func`, for the call alone. One at a time. */
    void (*exchange)(Store *store, Exchange *exchange, ExchangedFunc func, gpointer data);

    /* Has `func` called whenever another node has left work for this one. */
    void (*listen)(Store *store, RotaFunc func, gpointer data);

    /* The last moment at which this node's lease is known to have been whole; 0 if it is lost. */
    RotaUptime (*renewed)(Store *store);

    void (*query)(Store *store, const ClusterQuery *query, SeenFunc func, gpointer data);
};

/* NULL for a store that one daemon has to itself. */
const Cluster *store_cluster(const Store *store);

/* The caller owns these. The exchange takes `updates`, which is from updates_new(). */
Update *update_new(UpdateKind kind, const char *job);
GPtrArray *updates_new(void);
Exchange *exchange_new(Config *config, GPtrArray *updates);
GArray *outcomes_new(void);

void outcome_clear(Outcome *outcome);
void update_free(Update *update);
void exchange_free(Exchange *exchange);

/* Calls `listener` with the outcome's ROTA_EVENT_ENDED. */
void outcome_tell(const Outcome *outcome, RotaListener listener, gpointer data);
