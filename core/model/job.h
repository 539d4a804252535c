/* A job and its runs, as the rules see them.
 *
 * A daemon on its own keeps them in memory for as long as it runs. In a cluster, each transaction
 * reads the jobs that it needs, and writes them back. The rules are the same for both, and reach
 * the world only through the Effects of a job's context. */

#pragma once

#include "model/chain.h"
#include "model/events.h"
#include "model/keys.h"

typedef struct RuleContext RuleContext;

/* What a job needs in order to go on where it was. The store keeps it without reading it, but for
 * `retired`. */
typedef struct {
    uint64_t schedule_digest; /* what the next two belong to */
    RotaInstant cursor;       /* slots up to here are dealt with */
    RotaInstant newest_slot;  /* ahead of the cursor only after the clock went back */
    RotaDuration every;       /* what the next one belongs to */
    RotaInstant last_tick;    /* the interval's grid */
    uint64_t boot;            /* the boot in which `at: boot` was last dealt with */

    /* Format 1 has no rounds: a leader's success counts if its stamp is not below the follower's
     * start. Nothing sets these, and a follower clears its own once it has read them. */
    int64_t format_1_started, format_1_succeeded;

    RotaInstant last_success; /* when that run finished; 0 if none has succeeded */
    bool paused;
    bool disabled;
    bool failing; /* by the outcome of its last run */
    bool retired; /* it has left the file: the store may forget it along with its last run */

    RotaInstant held_since;   /* when it was last paused or disabled */
    RotaInstant rewound_from; /* its newest slot before the clock went back; 0 if it has not */
    RotaDuration jitter;      /* the most that a slot which is not dealt with has had to wait out */
    uint64_t untold; /* a bit for each handler that has yet to deliver the news of `failing` */

    /* After a change of the machine's zone: up to here, the new zone shows times of day that were
     * dealt with in the former. 0 if there was no change. */
    RotaInstant zone_resume;

    unsigned crashes; /* runs in a row whose daemon died, with no new checkpoint between them */
    uint64_t suspect; /* the digest of a plugin that may be why; 0 once a run has succeeded */

    /* The slots between these fell in a pause, and are skipped when `catch-up: all` gets to them.
     */
    RotaInstant gap_from, gap_until;
    uint64_t handlers; /* a digest of the list that `untold` belongs to */
    bool has_cursor;   /* its checkpoint is from a plugin that keeps it from run to run */

    /* Its watcher has failed, and counts as working again at this time. 0 if it is working. */
    RotaInstant watcher_fails_until;
    RotaInstant last_event; /* its `due` */

    RotaInstant paused_until;   /* 0 for a pause with no end */
    RotaInstant expected_since; /* when `expect-success` came into force; 0 while it is not */
    RotaDuration longest,
        longest_before; /* of its successes, in the period of the last and before */
    int64_t hung_run;   /* the run for which its slots are being missed; or 0 */
    bool late;
    uint64_t filter_digest; /* of the SlotFilter that `cursor` belongs to; 0 for none */
} JobState;

/* As the handlers of `on-failure` know it. To the operator, a late job is failing too. */
static inline bool job_state_is_failing(const JobState *state)
{
    return state->failing || state->watcher_fails_until;
}

typedef struct {
    GBytes *bytes; /* NULL for none */
    uint64_t work_digest;
    int64_t run;            /* the one that saved it */
    uint64_t params_digest; /* of that run's params and the results it was given; 0 for none */
    Values *results;        /* that had been set by then, and that no success has passed on yet */
} Checkpoint;

/* `to` gives up its references, and takes new ones. */
void checkpoint_copy(Checkpoint *to, const Checkpoint *from);
void checkpoint_clear(Checkpoint *checkpoint);

/* How many bytes of a checkpoint are shown. */
enum { CHECKPOINT_PREVIEW = 256 };

/* What a run has said, as it ended, of its next attempt. */
typedef struct {
    bool has_given_up;
    RotaDuration delay; /* these two for one that is deferred */
    GBytes *checkpoint; /* it may be empty; its holder has a reference */
} Continuation;

/* `to` gives up its reference, and takes a new one. */
void continuation_copy(Continuation *to, const Continuation *from);

/* These values are stored, so new ones go at the end. */
typedef enum {
    PHASE_DELAYED,  /* it waits for its time: a retry, or a deferred run */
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
    RuleContext *context;
    char *name;
    const JobSpec *spec;
    JobState state;
    RotaDuration jitter;
    RotaInstant startup; /* when its startup or boot run is due; ROTA_NEVER if none is */
    bool is_behind;      /* `catch-up: all` is working off slots */

    GQueue runs;         /* of Run, in the order that they take turns in */
    RotaRecord *skipped; /* the record that the next skipped slot joins, if there is one */

    /* For a handler: how many of `runs` are about each job, by its name. NULL until one is. */
    GHashTable *notices;

    Checkpoint checkpoint;
    int64_t checkpoint_holder; /* of runs that overlap, the one that may use it; 0 for none */

    ChainState *chain; /* NULL while it has needed none */

    /* These two are not stored. */
    RotaInstant recheck; /* when to see again whether its followers have ended; 0 if it need not */
    unsigned recalls;    /* calls of Effects.recall that are not answered yet */
} Job;

/* A run that has not ended. */
typedef struct {
    Job *job;
    GList link;        /* in job->runs */
    RotaRecord record; /* holds a reference to its values, and to its results */
    Phase phase;
    bool takes_turn; /* it starts only when the runs before it have ended */

    /* One of a join's leaders has begun another run in its round; or it is for an event, and the
     * followers of the last have not ended. */
    bool awaits_others;

    /* What it ends as, once it has been asked to stop; until then ROTA_STATUS_RUNNING. */
    RotaStatus verdict;
    char *reason;

    Checkpoint checkpoint; /* its own, if it does not share the job's; its next attempt gets it */

    bool has_printed;      /* as opposed to logged */
    bool is_reported_lost; /* its handlers have been told that it was interrupted */

    /* Known only to the daemon that has started it. A reload does not change these. */
    const JobSpec *spec;
    Checkpoint first_checkpoint; /* what it began with */
    uint64_t work_digest;        /* of `spec`; 0 until it is needed */
    Continuation continuation;
    const char *isolation; /* static: why it goes to a helper, against its mode; or NULL */
} Run;

/* These values are stored, so new ones go at the end. */
typedef enum {
    JOB_CALL_FOLLOW,      /* `run`, of a job that it is after, has had its last attempt */
    JOB_CALL_NOTIFY,      /* it is to handle the news in `values` */
    JOB_CALL_REMIND,      /* the same, for news that it has not delivered yet */
    JOB_CALL_DELIVERED,   /* the caller, a handler of its, has delivered that news */
    JOB_CALL_MAKE_WAY,    /* a job that it is after has a new run, which may be in a round of its */
    JOB_CALL_ENDED_BELOW, /* `run` came of its catching up or its backfill, and has ended */
} JobCallKind;

/* What one job's run asks of another job. */
typedef struct {
    JobCallKind kind;
    const char *caller;
    Values *values;
    const RotaRecord *run; /* NULL for the kinds that name none */
} JobCall;

/* Asks the history for one of a job's ended runs: the newest for the range's only slot; of several
 * slots, the first success; and for a range that begins at 0, the last. Otherwise any other run
 * serves, and last of all a record of why there was none. */
typedef struct {
    const char *job;
    TimeRange due;
} Lookup;

typedef struct {
    RotaInstant (*now)(RuleContext *context);

    /* It is above all that any job has had. */
    int64_t (*new_run_id)(RuleContext *context);

    /* The Jobs of that name that a call from `near` reaches. There are none for
     * a job that is not in the file. The caller frees the list. */
    GSList *(*find)(Job *near, const char *job);

    /* True if the coordinator sees to the call itself: later, as that job cannot be reached now, or
     * for just one of its Jobs. It may be NULL. */
    bool (*defer_call)(Job *from, const char *job, const JobCall *call);

    /* Reads what `lookups` asks for, and calls job_recalled() with it: perhaps before it returns.
     */
    void (*recall)(Job *job, RotaInstant slot, const GArray *lookups);

    /* How many runs that a backfill, events or catching up have made the jobs of these names have.
     * A job whose rounds need a review counts as one. The list ends with NULL. */
    unsigned (*count_backlog)(Job *near, const char *const *jobs, bool with_held);

    /* Tells that job_wakeup() may have moved forward, or whose turn it is has changed. */
    void (*wake)(Job *job);

    /* Tell that the job's state, its ChainState, its checkpoint or a run's own has changed. */
    void (*save)(Job *job);
    void (*save_chain)(Job *job);
    void (*save_checkpoint)(Job *job, bool has_new_bytes);
    void (*save_run_checkpoint)(Run *run);

    /* The checkpoint of the job's watcher, which is not kept in the Job: it may be large. */
    void (*load_cursor)(Job *job, Checkpoint *cursor);
    void (*save_cursor)(Job *job, const Checkpoint *cursor);

    /* Fills in a key from its digest, unless it has not been used within `history.age`. */
    bool (*find_key)(Job *job, UsedKey *key);
    void (*save_key)(Job *job, const UsedKey *key);

    void (*announce_end)(Job *job, const RotaEvent *event);

    /* Makes a run, as run_init() says. It does nothing until it is submitted. */
    Run *(*open)(Job *job, const RotaRecord *record, Run *previous);

    /* Has the run start when `delay` is over, its turn has come and there is room. */
    void (*submit)(Run *run, RotaDuration delay);

    /* Has a run that is going stopped, for it has a verdict. */
    void (*halt)(Run *run);

    /* Frees a run that has ended. */
    void (*close)(Run *run);
} Effects;

struct RuleContext {
    const Effects *effects;
    uint64_t id;         /* as store_id() */
    uint64_t boot;       /* as in StoreSetup */
    RotaDuration served; /* by earlier daemons since `rota run` began; 0 for the first */
    bool has_no_future;  /* nothing could start a run that is submitted now */

    /* Of Request: those that the ends of runs have made. They are answered one after the other. */
    GQueue requests;
    bool is_answering;
};

typedef enum {
    ACTION_TRIGGER, /* asks for a run under the job's `overlap`, even if it is paused or disabled */
    ACTION_CANCEL,  /* stops the job's running runs, and ends those that wait */
    ACTION_PAUSE,   /* leaves it no new runs but from a trigger, and holds those that wait */
    ACTION_RESUME,
    ACTION_KEEP_CHECKPOINT, /* declares it good for the options that the job has now */
    ACTION_CLEAR_CHECKPOINT,
    ACTION_BACKFILL,

    /* The rest are a watcher's, and concern its own node. */
    ACTION_FIRE,
    ACTION_LOAD_CURSOR,
    ACTION_SAVE_CURSOR,
    ACTION_REPORT_FAILURE,
} Action;

/* What an operator or a watcher asks of a job. Each action leaves at zero what it has no use for.
 */
typedef struct {
    Action action;
    int64_t run;      /* to cancel that one alone */
    RotaInstant slot; /* to trigger for; 0 for none */
    Values *values;   /* who asks; and for a trigger's run, or a backfill's, params */
    GArray *ranges;   /* of TimeRange: those of a backfill */
    int64_t slots;    /* how many lie in them */
    const char *key;  /* a trigger with the key of an earlier one gets its run; NULL for none */

    Checkpoint cursor;   /* to save */
    const char *reason;  /* for a pause, or a watcher's failure; NULL for none */
    RotaDuration period; /* for how long that holds; 0 for a pause with no end */
    bool is_for_all;     /* the pause is of every job, and nobody has named this one */
} ActionRequest;

/* The copy holds references of its own, which action_request_clear() gives up. */
ActionRequest action_request_copy(const ActionRequest *request);
void action_request_clear(ActionRequest *request);

typedef enum {
    REQUEST_STARTS,   /* as soon as there is room */
    REQUEST_QUEUED,   /* after the run that is going */
    REQUEST_REPLACES, /* once the run that is going has been stopped */
    REQUEST_SKIPPED,
} RequestOutcome;

typedef struct {
    RequestOutcome outcome; /* of a trigger */
    /* A trigger's run. Or the run that is using the checkpoint, which is then left alone. */
    int64_t run;
    const GArray *runs; /* of a trigger in a cluster, the ids of all its runs; otherwise NULL */
    unsigned cancelled;
    unsigned unreachable; /* of those, the runs whose node is cut off, and has not been told */
    bool is_paused;       /* after a pause or a resume */
    bool changed;         /* false if the job, or its checkpoint, was as wanted already */
    RotaInstant due;      /* of a trigger's run; or the end of a pause, 0 for none */
    RotaInstant backfill; /* Backfill.asked of the one that it has begun or cancelled; or 0 */
    bool repairs; /* a plain trigger has taken the slot, or the round, of a run that failed */

    /* `run` and `due` are an earlier trigger's, and may have ended or been pruned. */
    bool is_repeat;

    bool is_full;      /* so many runs wait that the watcher must not fire yet */
    Checkpoint cursor; /* that was loaded; whoever holds the result owns it */
} ActionResult;

/* A job with no past, which is yet to be adopted. */
void job_init(Job *job, RuleContext *context, const char *name);
void job_clear(Job *job);

/* Puts a run into its job: after `previous`, or last for NULL. */
void run_init(Run *run, Job *job, const RotaRecord *record, Run *previous);

/* Takes it out again. */
void run_clear(Run *run);

/* Gives it a verdict. Only a cancel replaces an earlier one, for it rules out another attempt. */
void run_condemn(Run *run, RotaStatus verdict, const char *reason);

/* Whether it has not started, and no answer of the store's is on its way to it. */
static inline bool run_is_waiting(const Run *run)
{
    return run->phase == PHASE_DELAYED || run->phase == PHASE_QUEUED ||
           run->phase == PHASE_WAITING || run->phase == PHASE_HELD;
}

static inline bool run_is_deferred(const Run *run)
{
    return run->phase == PHASE_DELAYED && run->record.cause == ROTA_CAUSE_RESUME;
}

/* Whether a pause, or `enabled: false`, keeps the run from starting. A trigger is never held, nor
 * is the retry of one that came after the pause. */
static inline bool job_state_holds(const JobState *state, const RotaRecord *run)
{
    return (state->paused || state->disabled) && run->cause != ROTA_CAUSE_TRIGGER &&
           (record_asked(run) < state->held_since || record_is_for_event(run));
}

/* How many runs of a handler that have not ended are about that job. */
unsigned job_count_notices(const Job *handler, const char *job);

/* Whether no other run has to end first. Those of a backfill or of events let every other go ahead.
 */
bool run_has_its_turn(const Run *run);

/* Whether the run is one of a series in which none may be skipped or replaced. */
static inline bool record_is_backlog(const RotaRecord *run)
{
    return record_gives_way(run) || (run->slot_kind >= SLOT_CAUGHT_UP && record_follows(run));
}

/* What the job adds to Effects.count_backlog. */
unsigned job_count_backlog(const Job *job, bool with_held);

/* Makes one if the job has none. */
ChainState *job_chain(Job *job);
