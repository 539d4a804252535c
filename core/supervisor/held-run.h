/* The runs that the supervisor holds, as its files share them.
 *
 * server.c takes a daemon's orders, and sends it the journal. held-run.c takes a run from its order
 * until it is forgotten, and has command.c or process.c execute it. */

#pragma once

#include "model/record.h"
#include "supervisor/helper.h"
#include "supervisor/journal.h"
#include "supervisor/left-pipes.h"
#include "supervisor/protocol.h"
#include "supervisor/server.h"

/* The helpers that have no run, and the runs that have no helper. */
typedef struct {
    GQueue idle; /* the longest idle first */
    GQueue exiting;
    GQueue waiting;       /* of HeldRun, by expiration */
    RotaTimer pace_timer; /* no new helper is started while it runs */
} HelperPool;

struct Server {
    RotaScheduler *scheduler;
    const SharedPage *page; /* NULL for a private supervisor */
    GHashTable *runs;       /* by a pointer to the id */
    Journal journal;
    JournalPart own_part; /* for what is about no run */
    HelperPool helpers;
    LeftPipes *left_pipes;
    int lock_fd;
    int image_fd; /* the last that came with an order */
    int file_fd;  /* these two from ORDER_FILE */
    int64_t file_fingerprint;
    int cgroup_fd;    /* of the one that is delegated to rota; -1 for none */
    int64_t own_peak; /* at least that of this process's memory, when it was last read */

    GQueue done; /* runs that are confirmed and closed, the oldest first */
    RotaTimer forget_timer;

    bool is_connected;
    Wire wire;
    RotaUptime last_sent;
    struct pollfd watched;
    PollTask task;
};

typedef struct HeldRun HeldRun;

/* A command, or a run in process mode. Its own struct begins with a HeldRun, and starts as zeros.
 */
typedef struct {
    size_t size;

    /* `image_fd` is the plugin's copy, or -1. It is lent for the call. */
    bool (*start)(HeldRun *run, int image_fd, GError **error);

    /* Before ROTA_PAUSE_END it calls held_run_conclude(). */
    RotaPause (*turn)(HeldRun *run);

    /* Acts on a new stage of the stop, whether or not a turn follows. */
    void (*stop)(HeldRun *run);

    /* Follows every start. It kills what is left of a run that has not ended. */
    void (*clear)(HeldRun *run);
} HeldKind;

extern const HeldKind held_command, held_process;

struct HeldRun {
    JournalPart part; /* it has the id */
    Server *server;
    const HeldKind *kind;
    Order order;
    RotaArena texts; /* of the order */
    GBytes *summary; /* NULL for none */

    PollTask task;
    bool is_held_back; /* until the daemon has taken more of its messages */
    RotaTimer timeout_timer, lease_timer, stop_timer;
    StopStage stop;
    GArray *left_pipes; /* NULL unless it leaves processes running */
    GList waiting_link; /* in HelperPool.waiting, while its data is set */

    bool has_concluded;
    Ending ending;
    char *message;

    bool has_ended, has_late_output;
    bool is_closed; /* it will report no more */
    bool is_confirmed;
    GList done_link;
    RotaUptime done_at;
};

/* held-run.c */

/* Carries out an ORDER_START. */
void held_run_start(Server *server, int64_t id, const RotaMessage *order, int image_fd);
void held_run_free(gpointer data);

/* Passes a message on. It is a RotaMessageFunc, and takes what a run's host or a helper sends. */
void held_run_report(gpointer data, const RotaMessage *message);

/* Sets how the run ended, unless that is already known. `message` may be NULL. */
void held_run_conclude(HeldRun *run, Ending ending, const char *message);

/* Carries out an ORDER_STOP. A further one can only shorten the grace. */
void held_run_stop(HeldRun *run, const RotaMessage *order);
void held_run_stop_for(HeldRun *run, RotaStatus status, RotaDuration grace, const char *reason);

/* Looks again at how long the run may go on under its node's lease. */
void held_run_review_lease(HeldRun *run);

/* Some of its messages have been sent. */
void held_run_resume(HeldRun *run);

/* resources.c */

/* Whether the server has a delegated cgroup, which it looks for unless it has one. */
bool server_claim_cgroup(Server *server, GError **error);

/* The caller releases the cgroup. A run with no limits can do without, and may get NULL. */
bool held_run_make_cgroup(HeldRun *run, Cgroup **cgroup, GError **error);

/* A reaped child's usage, less a peak that it may only have inherited. */
RotaUsage server_discount_own_peak(Server *server, RotaUsage child);

/* Follows held_run_conclude(). It reports the usage, which a cgroup knows better, and changes the
 * ending if that shows a kill for memory. `cgroup` may be NULL. */
void held_run_account(HeldRun *run, RotaUsage usage, Cgroup *cgroup);

/* process.c */

void held_process_confirm_sync(HeldRun *held, int64_t number);

/* Starts a run that has waited in `helper`, which it takes; or for NULL in a new one. */
void held_process_go_on(HeldRun *held, Helper *helper);

/* server.c */

/* Adds to the journal, and has that sent soon. */
void server_report(Server *server, JournalPart *part, const RotaMessage *message);

/* Forgets the run in a while, if it is confirmed and closed. */
void server_review(HeldRun *run);

/* helper-pool.c */

void helper_pool_init(Server *server);

/* Takes a helper whose run has ended normally. It goes to a run that waits for it, or else is kept
 * under `key`; for 0, it is dismissed. */
void helper_pool_keep(Server *server, Helper *helper, int64_t key);

/* The helper of the run's job, or else a free one of its plugin; or NULL. The caller owns it. */
Helper *helper_pool_take(HeldRun *run);

/* For a run that has found none: false if it is to start a new helper now. Otherwise it waits for
 * held_process_go_on(), unless it leaves first. */
bool helper_pool_wait(HeldRun *run);
void helper_pool_leave(HeldRun *run);

void helper_pool_dismiss(Server *server, int64_t key);
void helper_pool_dismiss_all(Server *server);

/* Ends them all, and blocks briefly for that. */
void helper_pool_clear(Server *server);
