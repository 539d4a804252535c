/* The accounts on which a job's policies decide, whoever keeps them.
 *
 * One machine keeps its ledger in memory for as long as it runs. In a cluster, each transaction
 * reads the accounts that it needs into a ledger of its own, and writes them back. The rules are
 * the same, and reach the world only through the ledger's functions. */

#pragma once

#include "store/store.h"

typedef struct Ledger Ledger;

/* These values are stored, so new ones go at the end. */
typedef enum {
    PHASE_DELAYED,  /* it waits for its time: a retry */
    PHASE_CLAIMING, /* it waits for the store */
    PHASE_QUEUED,   /* it waits for an earlier run of its job */
    PHASE_WAITING,  /* it waits for room in its pool, or under max-running */
    PHASE_RUNNING,
    PHASE_STOPPING, /* it was asked to stop */
    PHASE_ORPHANED, /* a crash left it, and its processes are being stopped */
    PHASE_HELD,     /* it waits for its job to be resumed or enabled, or for the next daemon */
} Phase;

/* What the rules know of one job. In a cluster, a job for all nodes has one for each node. */
typedef struct {
    Ledger *ledger;
    char *name;
    const JobSpec *spec;
    JobState state;
    RotaDuration jitter;
    RotaInstant startup; /* when its startup or boot run is due; ROTA_NEVER if none is */
    bool is_behind;      /* `catch-up: all` is working off slots */

    GQueue runs;         /* of OpenRun, in the order that they take turns in */
    RotaRecord *skipped; /* the record that the next skipped slot joins, if there is one */

    /* For a handler: how many of `runs` are about each job, by its name. NULL until one is. */
    GHashTable *notices;

    Checkpoint checkpoint;
    int64_t checkpoint_holder; /* of runs that overlap, the one that may use it; 0 for none */
} Account;

/* A run that has not ended. */
typedef struct {
    Account *account;
    GList link;        /* in account->runs */
    RotaRecord record; /* holds a reference to its failure */
    Phase phase;
    bool takes_turn; /* it starts only when the runs before it have ended */

    /* What it ends as, once it has been asked to stop; until then ROTA_STATUS_RUNNING. */
    RotaStatus verdict;
    char *reason;

    bool is_reported_lost; /* its handlers have been told that it was interrupted */

    /* Known only to the daemon that has started it. A reload does not change these. */
    const JobSpec *spec;
    Checkpoint first_checkpoint; /* what it began with */
    uint64_t work_digest;        /* of `spec`; 0 until it is needed */
    const char *isolation;       /* static: why it goes to a helper, against its mode; or NULL */
} OpenRun;

/* These values are stored, so new ones go at the end. */
typedef enum {
    JOB_CALL_FOLLOW,    /* a job that it is after has succeeded */
    JOB_CALL_NOTIFY,    /* it is to handle `failure` */
    JOB_CALL_REMIND,    /* the same, for news that it has not delivered yet */
    JOB_CALL_DELIVERED, /* the caller, a handler of its, has delivered `failure` */
} JobCallKind;

/* What the end of one job's run asks of another job. */
typedef struct {
    JobCallKind kind;
    const char *caller;
    RotaFailure *failure; /* NULL for a follower */
} JobCall;

typedef struct {
    RotaInstant (*now)(Ledger *ledger);

    /* Each is above all that the accounts have had. */
    int64_t (*new_run_id)(Ledger *ledger);
    int64_t (*new_stamp)(Ledger *ledger);

    /* The accounts in which the job of that name runs, when `near` calls for it. There are none for
     * a job that is not in the file. The caller frees the list. */
    GSList *(*find)(Account *near, const char *job);

    /* True if that job cannot be reached now, and will receive the call later. It may be NULL. */
    bool (*defer_call)(Account *from, const char *job, const JobCall *call);

    /* Tell that the account's state, or its checkpoint, has changed. */
    void (*save)(Account *account);
    void (*save_checkpoint)(Account *account, bool has_new_bytes);

    void (*announce_end)(Account *account, const RotaEvent *event);

    /* Makes a run, as open_run_init() says. It does nothing until it is submitted. */
    OpenRun *(*open)(Account *account, const RotaRecord *record, OpenRun *previous);

    /* Has the run start when `delay` is over, its turn has come and there is room. */
    void (*submit)(OpenRun *run, RotaDuration delay);

    /* Has a run that is going stopped, for it has a verdict. */
    void (*halt)(OpenRun *run);

    /* Frees a run that has ended. */
    void (*close)(OpenRun *run);
} LedgerKind;

struct Ledger {
    const LedgerKind *kind;
    uint64_t id;        /* as store_id() */
    uint64_t boot;      /* as in StoreSetup */
    bool has_no_future; /* nothing could start a run that is submitted now */
};

typedef enum {
    STEER_TRIGGER, /* asks for a run under the job's `overlap`, even if it is paused or disabled */
    STEER_CANCEL,  /* stops the job's running runs, and ends those that wait */
    STEER_PAUSE,   /* leaves it no new runs but from a trigger, and holds those that wait */
    STEER_RESUME,
    STEER_KEEP_CHECKPOINT, /* declares it good for the options that the job has now */
    STEER_CLEAR_CHECKPOINT,
} Steer;

typedef enum {
    TRIGGER_STARTS,   /* as soon as there is room */
    TRIGGER_QUEUED,   /* after the run that is going */
    TRIGGER_REPLACES, /* once the run that is going has been stopped */
    TRIGGER_SKIPPED,
} TriggerOutcome;

typedef struct {
    TriggerOutcome outcome; /* of a trigger */
    /* A trigger's run. Or the run that is using the checkpoint, which is then left alone. */
    int64_t run;
    const GArray *runs; /* of a trigger in a cluster, the ids of all its runs; otherwise NULL */
    unsigned cancelled;
    bool changed; /* false if the job, or its checkpoint, was as wanted already */
} Steered;

/* The policies, as a store that decides in its own transactions is handed them. jobs/rules/rules.h
 * says what each does. */
typedef struct {
    bool (*follows_spec)(const Account *account);
    void (*adopt)(Account *account, bool at_startup);
    void (*retire)(Account *account);
    RotaDuration (*jitter)(const JobSpec *job, uint64_t store);
    RotaInstant (*next)(const Account *account);
    void (*rewind)(Account *account);
    bool (*fire)(Account *account);
    Steered (*steer)(Account *account, Steer steer);
    void (*start)(OpenRun *run);
    bool (*resumes)(const OpenRun *run);
    void (*checkpoint)(OpenRun *run, GBytes *bytes);
    void (*end)(OpenRun *run, RotaStatus status, const char *message, GBytes *output);
    void (*receive)(Account *account, const JobCall *call);
    void (*conclude)(Account *account, const RotaRecord *record, GBytes *output);
    bool (*outlives_lease)(const OpenRun *run);
    RotaInstant (*latest_end)(const OpenRun *run, RotaInstant lease_end);
} Rules;

/* An account with no past, for a job that is yet to be adopted. */
void account_init(Account *account, Ledger *ledger, const char *name);
void account_clear(Account *account);

/* Puts a run into its account: after `previous`, or last for NULL. */
void open_run_init(OpenRun *run, Account *account, const RotaRecord *record, OpenRun *previous);

/* Takes it out again. */
void open_run_clear(OpenRun *run);

/* Gives it a verdict. Only a cancel replaces an earlier one, for it rules out another attempt. */
void open_run_condemn(OpenRun *run, RotaStatus verdict, const char *reason);

/* Whether it has not started, and no answer of the store's is on its way to it. */
static inline bool open_run_is_waiting(const OpenRun *run)
{
    return run->phase == PHASE_DELAYED || run->phase == PHASE_QUEUED ||
           run->phase == PHASE_WAITING || run->phase == PHASE_HELD;
}

/* Whether a pause, or `enabled: false`, keeps the run from starting. A trigger is never held, nor
 * is the retry of one that came after the pause. */
static inline bool job_state_holds(const JobState *state, const RotaRecord *run)
{
    return (state->paused || state->disabled) && run->cause != ROTA_CAUSE_TRIGGER &&
           run->due < state->held_since;
}

/* How many runs of a handler that have not ended are about that job. */
unsigned account_count_notices(const Account *handler, const char *job);

static inline bool open_run_has_its_turn(const OpenRun *run)
{
    return !run->takes_turn || !run->link.prev;
}
