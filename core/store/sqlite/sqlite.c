/* The SQLite store: decides when the backlog goes to the writing thread, and answers claims.
 *
 * One transaction is under way at a time, and while it is, the thread alone touches it and the
 * writer. Transactions begin only in a task or a timer, so never in the middle of a step. */

#include <inttypes.h>

#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/thread.h"
#include "lib/sched/host.h"
#include "store/sqlite/backlog.h"
#include "store/sqlite/heartbeat.h"
#include "store/sqlite/readers.h"
#include "store/sqlite/writer.h"

#define LINGER (100 * ROTA_MILLISECOND) /* how long a write waits for others to join it */
#define FIRST_RETRY (250 * ROTA_MILLISECOND)
#define LONGEST_RETRY (8 * ROTA_SECOND)
#define STALL (10 * ROTA_SECOND) /* after this, jobs no longer wait for a transaction */

/* The store's task comes after the daemon's own work, so that all that is due shares one
 * transaction. It comes before any job's, and is not kept waiting for long. */
#define TURN_TIMEOUT (20 * ROTA_MILLISECOND)
#define TURN_PATIENCE (200 * ROTA_MILLISECOND)

/* How many bytes may wait for the disk. A sound one must get a burst of the largest outputs. */
enum { MOST_IN_TROUBLE = 32 << 20, MOST_WAITING = 512 << 20 };

typedef struct {
    ClaimedFunc func;
    gpointer data;
} Claimant;

typedef struct {
    SyncedFunc func;
    gpointer data;
} SyncRequest;

/* A number of each kind of caller that waits for a transaction, counted from the oldest. */
typedef struct {
    unsigned syncs, claimants, readers;
} Waiters;

typedef struct {
    Store base;
    RotaScheduler *scheduler;
    HistoryLimits limits;
    Writer *writer;
    GThreadPool *thread;
    Readers *readers;
    Heartbeat *heartbeat;

    Backlog backlog;
    GQueue claimants, syncs;
    RotaTaskId turn;
    bool wants_seal, wants_sweep, is_sweeping;
    bool wants_transaction; /* even one with nothing in it */
    GError *damage;         /* that a reader has found, for the next transaction to mend */
    int64_t written_id;     /* no run above it is on disk */
    RotaTimer linger, retry, stall, late_turn;
    RotaDuration retry_delay;

    Transaction transaction; /* it has batches only while it is under way */
    int64_t began;           /* by GLib's clock: a suspend is no stall */
    Waiters served;
} Sqlite;

static void committed(RotaScheduler *scheduler, gpointer data);

static void commit_on_thread(gpointer transaction, gpointer data)
{
    Sqlite *self = data;

    writer_commit(self->writer, transaction);
    rota_scheduler_post(self->scheduler, committed, self);
}

static void prepare_transaction(Sqlite *self, Take take)
{
    GPtrArray *batches = backlog_take(&self->backlog, take);
    bool is_last_chunk = batches->len > 0 && self->backlog.sealed.length == 0;

    self->transaction = (Transaction){
        .marks = backlog_take_marks(&self->backlog),
        .batches = batches,
        .limits = self->limits,
        .now = rota_scheduler_wall_time(self->scheduler),
        .uptime = rota_scheduler_update_now(self->scheduler),
        .last_run_id = self->base.last_run_id,
        .syncs = take != TAKE_CHUNK || is_last_chunk,
        .is_awaited = take == TAKE_CLAIMS,
        .restarts_sweep = self->wants_sweep,
        .damage = g_steal_pointer(&self->damage),
    };
    self->is_sweeping |= self->wants_sweep;
    self->wants_sweep = self->wants_transaction = false;
}

static Waiters all_waiters(const Sqlite *self)
{
    return (Waiters){ self->syncs.length, self->claimants.length, readers_held(self->readers) };
}

static void begin_transaction(Sqlite *self, Take take)
{
    prepare_transaction(self, take);
    self->served = all_waiters(self);
    self->began = g_get_monotonic_time();
    rota_timer_start(&self->stall, STALL, ROTA_SECOND);
    g_thread_pool_push(self->thread, &self->transaction, NULL);
}

static void take_loaded(Sqlite *self, Saved *saved)
{
    self->base.saved = saved;
    self->base.id = saved->store_id;
    self->written_id = self->base.last_run_id = saved->last_run_id;
    self->base.is_unread = false;
}

/* Clears away a transaction, and returns its error, which the caller owns. */
static GError *end_transaction(Sqlite *self)
{
    g_autoptr(GPtrArray) batches = g_steal_pointer(&self->transaction.batches);

    g_ptr_array_unref(self->transaction.marks);
    if (self->transaction.error)
        backlog_put_back(&self->backlog, batches);
    else
        self->written_id = self->transaction.last_run_id;
    if (self->transaction.has_rebuilt)
        g_clear_error(&self->damage); /* it was found in the old file */
    if (self->transaction.loaded)
        take_loaded(self, self->transaction.loaded);
    self->base.home = self->transaction.home;
    g_clear_error(&self->transaction.damage);
    self->is_sweeping &= !self->transaction.ended_sweep;
    rota_timer_stop(&self->stall);
    return g_steal_pointer(&self->transaction.error);
}

static void answer(Sqlite *self, Waiters waiters)
{
    self->served = (Waiters){ 0 };
    readers_release(self->readers, waiters.readers);
    while (waiters.syncs-- > 0) {
        g_autofree SyncRequest *request = g_queue_pop_head(&self->syncs);

        request->func(self->base.trouble, request->data);
    }
    while (waiters.claimants-- > 0) {
        g_autofree Claimant *claimant = g_queue_pop_head(&self->claimants);
        claimant->func(claimant->data);
    }
}

static void begin_if_needed(Sqlite *self)
{
    if (readers_held(self->readers) > 0 || self->syncs.length > 0)
        begin_transaction(self, TAKE_ALL);
    else if (self->claimants.length > 0)
        begin_transaction(self, TAKE_CLAIMS);
    else if (self->backlog.sealed.length > 0 || self->wants_sweep || self->is_sweeping ||
             self->wants_transaction)
        begin_transaction(self, TAKE_CHUNK);
}

/* In trouble nobody waits for the disk, and only the retry timer begins a transaction. */
static void move_on(Sqlite *self)
{
    bool is_writing = self->transaction.batches;

    backlog_bound(&self->backlog, self->base.trouble ? MOST_IN_TROUBLE : MOST_WAITING,
                  is_writing ? self->transaction.last_run_id : self->written_id);
    if (self->base.trouble) {
        answer(self, all_waiters(self));
        return;
    }

    /* Claimed runs are about to start, and one write can then tell of both. */
    if (self->wants_seal || (backlog_is_full(&self->backlog) && !self->claimants.length))
        backlog_seal(&self->backlog);
    self->wants_seal = false;
    if (!is_writing)
        begin_if_needed(self);
}

static RotaNext take_turn(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Sqlite *self = data;

    self->turn = 0;
    rota_timer_stop(&self->late_turn);
    move_on(self);
    return rota_task_done();
}

static void take_late_turn(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Sqlite *self = data;

    rota_task_cancel(self->scheduler, self->turn);
    take_turn(self->scheduler, self);
}

static void move_on_after_step(Sqlite *self)
{
    if (self->turn)
        return;
    self->turn = rota_task_add_full(self->scheduler, ROTA_PRIORITY_IMMEDIATE, 0, TURN_TIMEOUT,
                                    ROTA_TASK_DEFAULT, take_turn, self, NULL);
    rota_timer_start(&self->late_turn, TURN_PATIENCE, 0);
}

static void note_failure(Sqlite *self, const GError *error)
{
    store_set_trouble(&self->base, error->message);
    rota_timer_start(&self->retry, self->retry_delay, 0);
    self->retry_delay = MIN(2 * self->retry_delay, LONGEST_RETRY);
}

static void note_success(Sqlite *self)
{
    if (self->base.trouble)
        self->wants_seal = true; /* nothing was sealed meanwhile, and it may hold claims */
    store_set_trouble(&self->base, NULL);
    if (self->backlog.dropped > 0)
        rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                       "%" PRId64 " runs are missing from the history, for want of a disk",
                       self->backlog.dropped);
    self->backlog.dropped = 0;
    self->retry_delay = FIRST_RETRY;
}

static void write_soon(Sqlite *self)
{
    if (!rota_timer_is_active(&self->linger))
        rota_timer_start(&self->linger, LINGER, 0);
    if (!self->base.trouble && backlog_is_full(&self->backlog))
        move_on_after_step(self);
}

static void committed(RotaScheduler *scheduler, gpointer data)
{
    Sqlite *self = data;
    g_autoptr(GError) error = end_transaction(self);

    if (error)
        note_failure(self, error);
    else
        note_success(self);

    /* Before any claim is answered, for a daemon that has lost its store must start nothing. */
    if (error && self->transaction.is_lost)
        store_lose(&self->base, error->message);
    else if (self->transaction.loaded || self->transaction.has_rebuilt)
        store_check_folder(&self->base);
    if (self->transaction.loaded && self->base.when_read)
        self->base.when_read(scheduler, self->base.when_read_data);
    answer(self, self->served);
    move_on_after_step(self);
}

static void lingered(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Sqlite *self = data;

    self->wants_seal = true;
    move_on_after_step(self);
}

static void retry(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    begin_transaction(data, TAKE_ALL);
}

static void check_for_stall(RotaTimer *timer, gpointer data)
{
    Sqlite *self = data;

    if (g_get_monotonic_time() - self->began < STALL / (ROTA_SECOND / G_USEC_PER_SEC))
        return;
    rota_timer_stop(timer);
    store_set_trouble(&self->base, "the disk has not finished a write in ten seconds");
    move_on(self);
}

/* Each transaction checks the files, and notes that the daemon is alive. */
static void touch(Store *store)
{
    Sqlite *self = (Sqlite *)store;

    self->wants_transaction = true;
    move_on_after_step(self);
}

static void on_heartbeat(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer store)
{
    touch(store);
}

static void on_damage(const GError *damage, gpointer data)
{
    Sqlite *self = data;

    if (!self->damage && !self->base.is_unread)
        self->damage = g_error_copy(damage);
    move_on_after_step(self);
}

static void claim(Store *store, const Claim *claims, size_t count, ClaimedFunc func, gpointer data)
{
    Sqlite *self = (Sqlite *)store;

    backlog_claim(&self->backlog, claims, count);
    g_queue_push_tail(&self->claimants, g_memdup2(&(Claimant){ func, data }, sizeof(Claimant)));
    move_on_after_step(self);
}

static void sync_all(Store *store, SyncedFunc func, gpointer data)
{
    Sqlite *self = (Sqlite *)store;

    g_queue_push_tail(&self->syncs, g_memdup2(&(SyncRequest){ func, data }, sizeof(SyncRequest)));
    move_on_after_step(self);
}

static void read_runs(Store *store, const HistoryQuery *query, HistoryFunc func, gpointer data)
{
    Sqlite *self = (Sqlite *)store;

    readers_add(self->readers, query, func, data);
    move_on_after_step(self);
}

static void hear(Store *store, const RotaEvent *event)
{
    Sqlite *self = (Sqlite *)store;

    if (event->kind != ROTA_EVENT_STARTED && event->kind != ROTA_EVENT_CAPTURED &&
        event->kind != ROTA_EVENT_SPAWNED && event->kind != ROTA_EVENT_ENDED)
        return;
    heartbeat_hear(self->heartbeat, event);
    backlog_hear(&self->backlog, event);
    write_soon(self);
}

static void park(Store *store, const RotaRecord *run, RotaInstant not_before)
{
    Sqlite *self = (Sqlite *)store;

    backlog_park(&self->backlog, run, not_before);
    write_soon(self);
}

static void save_cancel(Store *store, const RotaRecord *run, const char *reason)
{
    Sqlite *self = (Sqlite *)store;

    backlog_save_cancel(&self->backlog, run, reason);
    write_soon(self);
}

static void save_state(Store *store, const char *job, const JobState *state)
{
    Sqlite *self = (Sqlite *)store;

    backlog_save_state(&self->backlog, job, state);
    write_soon(self);
}

static void save_checkpoint(Store *store, const char *job, const Checkpoint *checkpoint)
{
    Sqlite *self = (Sqlite *)store;

    backlog_save_checkpoint(&self->backlog, job, checkpoint);
    write_soon(self);
}

static void save_late_output(Store *store, const RotaRecord *run, GBytes *output,
                             int64_t total G_GNUC_UNUSED)
{
    Sqlite *self = (Sqlite *)store;

    backlog_save_late_output(&self->backlog, run, output);
    write_soon(self);
}

static void set_limits(Store *store, const HistoryLimits *limits)
{
    Sqlite *self = (Sqlite *)store;

    self->limits = *limits;
    self->wants_sweep = true;
    write_soon(self);
}

/* Blocks. The caller owns the error. */
static GError *commit_now(Sqlite *self, Take take)
{
    prepare_transaction(self, take);
    writer_commit(self->writer, &self->transaction);
    return end_transaction(self);
}

static void write_the_rest(Sqlite *self)
{
    g_autoptr(GError) error = self->transaction.batches ? end_transaction(self) : NULL;

    g_clear_error(&error);
    if (self->base.is_unread)
        return;
    error = commit_now(self, TAKE_ALL);
    if (error)
        store_set_trouble(&self->base, error->message);
    else
        note_success(self);
}

static void close_store(Store *store)
{
    Sqlite *self = (Sqlite *)store;

    readers_free(self->readers);
    heartbeat_free(self->heartbeat);
    g_thread_pool_free(self->thread, FALSE, TRUE);
    rota_scheduler_unpost(self->scheduler, committed, self);
    rota_task_cancel(self->scheduler, self->turn);
    rota_timer_stop(&self->late_turn);
    rota_timer_stop(&self->linger);
    rota_timer_stop(&self->retry);

    write_the_rest(self);
    writer_free(self->writer);
    g_clear_error(&self->damage);
    backlog_clear(&self->backlog);
    g_queue_clear_full(&self->claimants, g_free);
    g_queue_clear_full(&self->syncs, g_free);
}

static const StoreKind kind = {
    .is_durable = true,
    .close = close_store,
    .claim = claim,
    .read = read_runs,
    .hear = hear,
    .park = park,
    .save_cancel = save_cancel,
    .save_state = save_state,
    .save_checkpoint = save_checkpoint,
    .sync = sync_all,
    .save_late_output = save_late_output,
    .set_limits = set_limits,
    .check_files = touch,
};

static void init_timers(Sqlite *self)
{
    rota_timer_init(&self->linger, self->scheduler, lingered, self);
    rota_timer_init(&self->late_turn, self->scheduler, take_late_turn, self);
    rota_timer_init(&self->stall, self->scheduler, check_for_stall, self);
    rota_timer_init(&self->retry, self->scheduler, retry, self);
    rota_timer_unref(&self->retry);
}

/* The first transaction reads the state, and shows at once whether writing works. */
static bool load(Sqlite *self, GError **error)
{
    g_autoptr(GError) trouble = commit_now(self, TAKE_CHUNK);

    if (!trouble)
        return true;
    if (self->transaction.is_lost || g_error_matches(trouble, DATABASE_ERROR, DATABASE_ERROR_NEWER))
        return rota_throw(error, ROTA_ERROR_FAILED, "%s", trouble->message);
    note_failure(self, trouble);
    return true;
}

Store *sqlite_store_open(const StoreSetup *setup, Folder *folder, RotaScheduler *scheduler,
                         GError **error)
{
    g_autofree Sqlite *self = g_new(Sqlite, 1);

    *self = (Sqlite){
        .base = { .kind = &kind, .is_unread = true },
        .scheduler = scheduler,
        .limits = setup->limits,
        .retry_delay = FIRST_RETRY,
    };
    self->thread = rota_thread_pool_start(commit_on_thread, self, error);
    if (!self->thread)
        return NULL;
    self->writer = writer_new(folder, setup->boot);
    self->readers = readers_new(setup->folder, scheduler, on_damage, self);
    self->heartbeat = heartbeat_new(scheduler, on_heartbeat, self);
    backlog_init(&self->backlog);
    init_timers(self);
    if (!load(self, error)) {
        close_store(&self->base);
        return NULL;
    }
    set_limits(&self->base, &setup->limits);
    return (Store *)g_steal_pointer(&self);
}
