/* Schedules the commits of the SQLite store.
 *
 * One commit is under way at a time, and while it is, the thread alone touches it and the writer.
 * Only a task or a timer seals a batch, so that never happens in the middle of a step. */

#include "store/sqlite/committer.h"

#include <inttypes.h>

#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/sched/host.h"
#include "lib/sched/work.h"
#include "store/sqlite/verify.h"
#include "store/sqlite/writer.h"

/* How long a write waits for others to join it, and how much longer for each run about to start. */
#define LINGER (100 * ROTA_MILLISECOND)
#define LINGER_FOR_CLAIM (ROTA_MILLISECOND / 30)
#define LONGEST_LINGER (500 * ROTA_MILLISECOND)

#define FIRST_RETRY (250 * ROTA_MILLISECOND)
#define LONGEST_RETRY (8 * ROTA_SECOND)
#define STALL (10 * ROTA_SECOND) /* after this, jobs no longer wait for a commit */

/* The task that begins a commit expires after the daemon's own tasks, so that all that is due
 * shares one commit, but before any job's. A timer stands in for it if it has to wait too long. */
#define TASK_TIMEOUT (20 * ROTA_MILLISECOND)
#define LONGEST_TASK_WAIT (200 * ROTA_MILLISECOND)

/* How many bytes may wait for the disk. A healthy disk must get a burst of the largest outputs. */
enum { MOST_IN_TROUBLE = 32 << 20, MOST_WAITING = 512 << 20 };

/* A commit that runs wait for prunes nothing, unless so many in a row have not. */
enum { MOST_UNPRUNED = 16 };

typedef struct {
    ClaimedFunc func;
    gpointer data;
} ClaimWaiter;

typedef struct {
    SyncedFunc func;
    gpointer data;
} SyncWaiter;

/* A number of each kind of waiter, counted from the oldest. */
typedef struct {
    unsigned syncs, claims;
} WaiterCount;

struct Committer {
    LocalStore *local;
    Store *store; /* its base */
    Backlog *backlog;
    HistoryLimits limits;
    Writer *writer;
    RotaWorkQueue *thread;
    char *folder;
    RotaWorkQueue *verifier; /* NULL unless the writer has asked for a check */
    Verdict verdict;         /* for the next commit */

    GQueue claims, syncs; /* of ClaimWaiter, and of SyncWaiter */
    RotaTaskId task;
    bool wants_seal, wants_sweep, is_sweeping;
    bool wants_commit; /* even one with nothing in it */
    unsigned unpruned;
    GError *damage;     /* that a reader has found, for the next commit to mend */
    int64_t written_id; /* no run above it is on disk */
    RotaTimer linger, retry, stall, late_task;
    RotaDuration retry_delay;

    Commit commit;      /* it has batches only while it is under way */
    int64_t began;      /* by GLib's clock: a suspend is no stall */
    WaiterCount served; /* those whom it answers */
};

static void prepare_commit(Committer *self, BacklogPart part)
{
    GPtrArray *batches = backlog_take(self->backlog, part);
    bool is_last_chunk = batches->len > 0 && self->backlog->sealed.length == 0;
    bool is_awaited = self->claims.length > 0;

    self->unpruned = is_awaited ? (self->unpruned + 1) % MOST_UNPRUNED : 0;
    self->commit = (Commit){
        .packed = backlog_take_packed(self->backlog),
        .batches = batches,
        .limits = self->limits,
        .now = rota_scheduler_wall_time(self->store->scheduler),
        .uptime = rota_scheduler_update_now(self->store->scheduler),
        .last_run_id = self->local->last_run_id,
        .syncs = part != TAKE_CHUNK || is_last_chunk,
        .is_awaited = is_awaited,
        .prunes = self->unpruned == 0,
        .restarts_sweep = self->wants_sweep,
        .verdict = self->verdict,
        .damage = g_steal_pointer(&self->damage),
    };
    self->is_sweeping |= self->wants_sweep;
    self->wants_sweep = self->wants_commit = false;
    self->verdict = VERDICT_NONE;
}

static void run_commit(gpointer data)
{
    Committer *self = data;

    writer_commit(self->writer, &self->commit);
}

static void take_loaded(Committer *self, Saved *saved)
{
    self->local->saved = saved;
    self->written_id = self->local->last_run_id = saved->last_run_id;
    self->store->id = saved->store_id;
    self->store->is_unread = false;
}

static void on_verified(const GError *error, gpointer data)
{
    Committer *self = data;

    if (g_error_matches(error, DATABASE_ERROR, DATABASE_ERROR_DAMAGED))
        committer_repair(self, error);
    else
        self->verdict = error ? VERDICT_UNREADABLE : VERDICT_SOUND;
    committer_touch(self);
}

static void abandon_check(Committer *self)
{
    if (self->verifier)
        rota_work_queue_free(g_steal_pointer(&self->verifier), ROTA_WORK_ABANDON);
}

/* Clears away a commit, and returns its error, which the caller owns. */
static GError *end_commit(Committer *self)
{
    g_autoptr(GPtrArray) batches = g_steal_pointer(&self->commit.batches);

    g_ptr_array_unref(self->commit.packed);
    if (self->commit.error)
        backlog_put_back(self->backlog, batches);
    else
        self->written_id = self->commit.last_run_id;
    if (self->commit.wants_check)
        self->verifier = verify_folder(self->store->scheduler, self->folder, on_verified, self);
    if (self->commit.has_rebuilt) {
        g_clear_error(&self->damage); /* these are of the old file */
        abandon_check(self);
    }
    if (self->commit.loaded)
        take_loaded(self, self->commit.loaded);
    self->store->home = self->commit.home;
    g_clear_error(&self->commit.damage);
    self->is_sweeping &= !self->commit.ended_sweep;
    rota_timer_stop(&self->stall);
    return g_steal_pointer(&self->commit.error);
}

static WaiterCount all_waiters(const Committer *self)
{
    return (WaiterCount){ self->syncs.length, self->claims.length };
}

static void answer(Committer *self, WaiterCount count)
{
    self->served = (WaiterCount){ 0 };
    while (count.syncs-- > 0) {
        g_autofree SyncWaiter *waiter = g_queue_pop_head(&self->syncs);

        waiter->func(self->store->trouble, waiter->data);
    }
    while (count.claims-- > 0) {
        g_autofree ClaimWaiter *waiter = g_queue_pop_head(&self->claims);

        waiter->func(waiter->data);
    }
}

static void handle_failure(Committer *self, const GError *error)
{
    store_set_trouble(self->store, error->message);
    rota_timer_start(&self->retry, self->retry_delay, 0);
    self->retry_delay = MIN(2 * self->retry_delay, LONGEST_RETRY);
}

static void handle_success(Committer *self)
{
    if (self->store->trouble)
        self->wants_seal = true; /* nothing was sealed meanwhile, and it may hold claims */
    store_set_trouble(self->store, NULL);
    if (self->backlog->dropped > 0)
        rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                       "%" PRId64 " runs are missing from the history, for want of a disk",
                       self->backlog->dropped);
    self->backlog->dropped = 0;
    self->retry_delay = FIRST_RETRY;
}

static void advance_after_step(Committer *self);

static void on_committed(gpointer data, const GError *no_thread G_GNUC_UNUSED)
{
    Committer *self = data;
    Store *store = self->store;
    g_autoptr(GError) error = end_commit(self);

    if (error)
        handle_failure(self, error);
    else
        handle_success(self);

    /* Before any claim is answered, for a daemon that has lost its store must start nothing. */
    if (error && self->commit.is_lost)
        store_lose(store, error->message);
    else if (self->commit.loaded || self->commit.has_rebuilt)
        store_check_folder(store);
    if (self->commit.loaded && store->when_read)
        store->when_read(store->scheduler, store->when_read_data);
    answer(self, self->served);
    advance_after_step(self);
}

static void begin_commit(Committer *self, BacklogPart part)
{
    static const RotaWorkKind committing = { run_commit, on_committed, NULL };

    prepare_commit(self, part);
    self->served = all_waiters(self);
    self->began = g_get_monotonic_time();
    rota_timer_start(&self->stall, STALL, ROTA_SECOND);
    rota_work_submit(self->thread, &committing, self);
}

static void begin_if_needed(Committer *self)
{
    if (self->syncs.length > 0)
        begin_commit(self, TAKE_ALL);
    else if (self->claims.length > 0)
        begin_commit(self, TAKE_CLAIMS);
    else if (self->backlog->sealed.length > 0 || self->wants_sweep || self->is_sweeping ||
             self->wants_commit)
        begin_commit(self, TAKE_CHUNK);
}

/* In trouble nobody waits for the disk, and only the retry timer begins a commit. */
static void advance(Committer *self)
{
    bool is_writing = self->commit.batches;

    backlog_bound(self->backlog, self->store->trouble ? MOST_IN_TROUBLE : MOST_WAITING,
                  is_writing ? self->commit.last_run_id : self->written_id);
    if (self->store->trouble) {
        answer(self, all_waiters(self));
        return;
    }

    /* Claimed runs are about to start, and one write can then tell of both. */
    if (self->wants_seal || (backlog_is_full(self->backlog) && !self->claims.length))
        backlog_seal(self->backlog);
    self->wants_seal = false;
    if (!is_writing)
        begin_if_needed(self);
}

static RotaNext on_task(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Committer *self = data;

    self->task = 0;
    rota_timer_stop(&self->late_task);
    advance(self);
    return rota_task_done();
}

static void on_late_task(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Committer *self = data;

    rota_task_cancel(self->store->scheduler, self->task);
    on_task(self->store->scheduler, self);
}

static void advance_after_step(Committer *self)
{
    if (self->task)
        return;
    self->task = rota_task_add_full(self->store->scheduler, ROTA_PRIORITY_IMMEDIATE, 0,
                                    TASK_TIMEOUT, ROTA_TASK_DEFAULT, on_task, self, NULL);
    rota_timer_start(&self->late_task, LONGEST_TASK_WAIT, 0);
}

static void on_linger(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Committer *self = data;

    self->wants_seal = true;
    advance_after_step(self);
}

static void on_retry(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    begin_commit(data, TAKE_ALL);
}

static void check_for_stall(RotaTimer *timer, gpointer data)
{
    Committer *self = data;

    if (g_get_monotonic_time() - self->began < STALL / (ROTA_SECOND / G_USEC_PER_SEC))
        return;
    rota_timer_stop(timer);
    store_set_trouble(self->store, "the disk has not finished a write in ten seconds");
    advance(self);
}

/* A batch that is sealed while its crowd of runs is starting has each of them written twice. */
void committer_write_soon(Committer *self)
{
    RotaDuration linger =
        LINGER + (RotaDuration)self->backlog->open->most_claimed * LINGER_FOR_CLAIM;

    if (!rota_timer_is_active(&self->linger))
        rota_timer_start(&self->linger, MIN(linger, LONGEST_LINGER), 0);
    if (!self->store->trouble && backlog_is_full(self->backlog))
        advance_after_step(self);
}

void committer_await_claims(Committer *self, bool are_packed, ClaimedFunc func, gpointer data)
{
    g_queue_push_tail(&self->claims, g_memdup2(&(ClaimWaiter){ func, data }, sizeof(ClaimWaiter)));
    if (are_packed && !self->commit.batches && !self->store->trouble && self->syncs.length == 0)
        begin_commit(self, TAKE_CLAIMS);
    advance_after_step(self);
}

void committer_await_all(Committer *self, SyncedFunc func, gpointer data)
{
    g_queue_push_tail(&self->syncs, g_memdup2(&(SyncWaiter){ func, data }, sizeof(SyncWaiter)));
    advance_after_step(self);
}

void committer_touch(Committer *self)
{
    self->wants_commit = true;
    advance_after_step(self);
}

void committer_repair(Committer *self, const GError *damage)
{
    if (!self->damage && !self->store->is_unread)
        self->damage = g_error_copy(damage);
}

void committer_set_limits(Committer *self, const HistoryLimits *limits)
{
    self->limits = *limits;
    self->wants_sweep = true;
    committer_write_soon(self);
}

/* Blocks. The caller owns the error. */
static GError *commit_now(Committer *self, BacklogPart part)
{
    prepare_commit(self, part);
    run_commit(self);
    return end_commit(self);
}

static void write_the_rest(Committer *self)
{
    g_autoptr(GError) error = self->commit.batches ? end_commit(self) : NULL;

    g_clear_error(&error);
    if (self->store->is_unread)
        return;
    error = commit_now(self, TAKE_ALL);
    if (error)
        store_set_trouble(self->store, error->message);
    else
        handle_success(self);
}

void committer_free(Committer *self)
{
    rota_work_queue_free(self->thread, ROTA_WORK_FINISH_ALL);
    rota_task_cancel(self->store->scheduler, self->task);
    rota_timer_stop(&self->late_task);
    rota_timer_stop(&self->linger);
    rota_timer_stop(&self->retry);

    write_the_rest(self);
    abandon_check(self);
    writer_free(self->writer);
    g_free(self->folder);
    g_clear_error(&self->damage);
    g_queue_clear_full(&self->claims, g_free);
    g_queue_clear_full(&self->syncs, g_free);
    g_free(self);
}

/* The first commit reads the state, and shows at once whether writing works. */
static bool load(Committer *self, GError **error)
{
    g_autoptr(GError) trouble = commit_now(self, TAKE_CHUNK);

    if (!trouble)
        return true;
    if (self->commit.is_lost || g_error_matches(trouble, DATABASE_ERROR, DATABASE_ERROR_NEWER))
        return rota_throw(error, ROTA_ERROR_FAILED, "%s", trouble->message);
    handle_failure(self, trouble);
    return true;
}

Committer *committer_new(LocalStore *store, Backlog *backlog, const StoreSetup *setup,
                         Folder *folder, GError **error)
{
    RotaScheduler *scheduler = store->base.scheduler;
    Committer *self = g_new(Committer, 1);

    *self = (Committer){ store, &store->base, backlog, setup->limits, .retry_delay = FIRST_RETRY };
    self->folder = g_strdup(setup->folder);
    self->writer = writer_new(folder, setup->boot);
    self->thread = rota_work_queue_new(scheduler, "rota-store");
    rota_timer_init(&self->linger, scheduler, on_linger, self);
    rota_timer_init(&self->late_task, scheduler, on_late_task, self);
    rota_timer_init(&self->stall, scheduler, check_for_stall, self);
    rota_timer_init(&self->retry, scheduler, on_retry, self);
    rota_timer_unref(&self->retry);
    if (rota_work_queue_start(self->thread, NULL, NULL, error) && load(self, error))
        return self;
    committer_free(self);
    return NULL;
}
