/* The store of a daemon on its own, as the scheduler's thread sees it.
 *
 * Writes go into a backlog, which committer.c hands to the writing thread. The history is read on a
 * second thread, so that no claim waits for a query. Under `--state none` there is neither. */

#include "lib/base/error.h"
#include "lib/base/random.h"
#include "lib/base/time.h"
#include "lib/sched/work.h"
#include "store/sqlite/committer.h"
#include "store/sqlite/history.h"

/* While runs are going, a heartbeat records that the daemon is alive, so that those which a crash
 * cuts off can be given an end. Its period is a share of the time since a run last started. */
#define SHORTEST_BEAT ROTA_SECOND
#define LONGEST_BEAT (30 * ROTA_SECOND)
enum { BEAT_SHARE = 20 };

typedef struct {
    LocalStore local;
    RotaEvents *events;
    Backlog backlog;
    Committer *committer; /* NULL for a store that keeps nothing */

    char *folder;
    RotaWorkQueue *reader;
    GQueue reads; /* of HistoryRead: those that wait for earlier writes, oldest first */

    GHashTable *running; /* the set of run ids */
    RotaUptime last_start;
    RotaTimer heartbeat;
} SqliteStore;

typedef struct {
    SqliteStore *store;
    HistoryQuery query; /* it owns its job's name */
    HistoryFunc func;
    gpointer data;
    SuccessesFunc successes_func; /* in place of `func` */
    bool is_second_try;
    GPtrArray *runs;
    Successes *successes;
    GError *error;
} HistoryRead;

static void queue_read(HistoryRead read);

static void run_read(gpointer data)
{
    HistoryRead *read = data;

    if (read->successes_func)
        read->successes = read_successes(read->store->folder, &read->query, &read->error);
    else
        read->runs = read_history(read->store->folder, &read->query, true, &read->error);
}

/* A query that has met damage is tried once more, after the database has been rebuilt. */
static void finish_read(gpointer data, const GError *no_thread)
{
    HistoryRead *read = data;
    const GError *cause = no_thread ? no_thread : read->error;
    g_autoptr(GError) error = NULL;

    if (!read->is_second_try && g_error_matches(cause, DATABASE_ERROR, DATABASE_ERROR_DAMAGED)) {
        committer_repair(read->store->committer, cause);
        queue_read((HistoryRead){ read->store, read->query, read->func, read->data,
                                  read->successes_func, .is_second_try = true });
        return;
    }
    if (cause)
        history_error_set(&error, cause);
    if (read->successes_func)
        read->successes_func(read->successes, error, read->data);
    else
        read->func(read->runs, error, read->data);
}

static void free_read(gpointer data)
{
    HistoryRead *read = data;

    g_free((char *)read->query.job);
    g_clear_pointer(&read->runs, g_ptr_array_unref);
    g_clear_pointer(&read->successes, successes_free);
    g_clear_error(&read->error);
    g_free(read);
}

static void start_next_read(const char *trouble G_GNUC_UNUSED, gpointer data)
{
    static const RotaWorkKind reading = { run_read, finish_read, free_read };
    SqliteStore *self = data;

    rota_work_submit(self->reader, &reading, g_queue_pop_head(&self->reads));
}

static void queue_read(HistoryRead read)
{
    read.query.job = g_strdup(read.query.job);
    g_queue_push_tail(&read.store->reads, g_memdup2(&read, sizeof read));
    committer_await_all(read.store->committer, start_next_read, read.store);
}

static void read_runs(Store *store, const HistoryQuery *query, HistoryFunc func, gpointer data)
{
    g_autoptr(GError) error = NULL;

    if (store->is_durable) {
        queue_read((HistoryRead){ (SqliteStore *)store, *query, func, .data = data });
        return;
    }
    rota_error_set(&error, ROTA_ERROR_FAILED, "with --state none, no history is kept");
    func(NULL, error, data);
}

/* With no history, nothing is known of any slot. */
static void find_successes(Store *store, const char *job, TimeRange range, SuccessesFunc func,
                           gpointer data)
{
    HistoryQuery query = { job, .from = range.first, .until = range.last };

    if (store->is_durable) {
        queue_read(
            (HistoryRead){ (SqliteStore *)store, query, .data = data, .successes_func = func });
        return;
    }

    g_autoptr(Successes) none = successes_new();
    none->pruned_to = range.last;
    func(none, NULL, data);
}

/* The batch for one more change, which will hold these bytes. NULL if nothing is kept. */
static Batch *begin_change(Store *store, GBytes *bytes)
{
    SqliteStore *self = (SqliteStore *)store;

    if (!self->committer)
        return NULL;
    backlog_weigh(&self->backlog, bytes);
    committer_write_soon(self->committer);
    return self->backlog.open;
}

static void on_heartbeat(RotaTimer *timer, gpointer data)
{
    SqliteStore *self = data;
    RotaDuration period =
        (rota_scheduler_now(self->local.base.scheduler) - self->last_start) / BEAT_SHARE;

    rota_timer_start(timer, CLAMP(period, SHORTEST_BEAT, LONGEST_BEAT), 0);
    committer_touch(self->committer);
}

static void on_event(const RotaEvent *event, gpointer data)
{
    SqliteStore *self = data;

    if (event->kind == ROTA_EVENT_STARTED || event->kind == ROTA_EVENT_ADOPTED) {
        g_hash_table_add(self->running, GSIZE_TO_POINTER(event->run->id));
        self->last_start = rota_scheduler_now(self->local.base.scheduler);
        rota_timer_start(&self->heartbeat, SHORTEST_BEAT, 0);
    } else if (event->kind == ROTA_EVENT_ENDED) {
        g_hash_table_remove(self->running, GSIZE_TO_POINTER(event->run->id));
        if (g_hash_table_size(self->running) == 0)
            rota_timer_stop(&self->heartbeat);
    } else if (event->kind != ROTA_EVENT_CAPTURED && event->kind != ROTA_EVENT_SPAWNED) {
        return;
    }

    Batch *batch = begin_change(&self->local.base, event->output);
    RunStage stage = event->kind == ROTA_EVENT_ENDED ? STAGE_ENDED : STAGE_STARTED;
    RunChange *change = batch_set_run(batch, event->run, stage, event->output);

    if (event->kind == ROTA_EVENT_SPAWNED)
        processes_add(&change->processes, &(SavedProcess){ event->pid, rota_clock_uptime() });
    batch->is_barrier |= event->run->status == ROTA_STATUS_MISSED;
}

Saved *store_take_saved(Store *store)
{
    return g_steal_pointer(&((LocalStore *)store)->saved);
}

int64_t store_new_run_id(Store *store)
{
    return ++((LocalStore *)store)->last_run_id;
}

void store_reserve_run_id(Store *store, int64_t id)
{
    LocalStore *local = (LocalStore *)store;

    local->last_run_id = MAX(local->last_run_id, id);
}

void store_claim(Store *store, const Claim *claims, size_t count, ClaimedFunc func, gpointer data)
{
    SqliteStore *self = (SqliteStore *)store;

    if (!self->committer) {
        func(data);
        return;
    }

    /* Packed claims are on their way to the disk while the batch takes them in. */
    committer_await_claims(self->committer, backlog_pack(&self->backlog, claims, count), func,
                           data);
    backlog_claim(&self->backlog, claims, count);
}

/* A claim that overtook this could move the job's cursor past the run, or be undone by it. */
void store_park(Store *store, const RotaRecord *run, RotaInstant not_before)
{
    Batch *batch = begin_change(store, NULL);

    if (!batch)
        return;
    batch_set_run(batch, run, STAGE_PARKED, NULL)->not_before = not_before;
    batch->is_barrier = true;
}

void store_save_cancel(Store *store, const RotaRecord *run, const char *reason)
{
    Batch *batch = begin_change(store, NULL);
    RunStage stage = run->started == ROTA_NEVER ? STAGE_CLAIMED : STAGE_STARTED;

    if (batch)
        run_change_cancel(batch_set_run(batch, run, stage, NULL), reason);
}

void store_save_state(Store *store, const char *job, const JobState *state)
{
    Batch *batch = begin_change(store, NULL);

    if (batch)
        batch_set_state(batch, job, state);
}

void store_save_chain(Store *store, const char *job, const char *chain)
{
    Batch *batch = begin_change(store, NULL);

    if (batch)
        batch_set_chain(batch, job, chain);
}

void store_save_checkpoint(Store *store, const char *job, const Checkpoint *checkpoint)
{
    Batch *batch = begin_change(store, checkpoint->bytes);

    if (batch)
        batch_set_checkpoint(batch, job, checkpoint);
}

void store_save_cursor(Store *store, const char *job, const Checkpoint *cursor)
{
    Batch *batch = begin_change(store, cursor->bytes);

    if (batch)
        batch_set_cursor(batch, job, cursor);
}

/* One that has not started is about to be parked. */
void store_save_run_checkpoint(Store *store, const RotaRecord *run, const Checkpoint *checkpoint)
{
    Batch *batch = begin_change(store, checkpoint->bytes);
    RunStage stage = run->started == ROTA_NEVER ? STAGE_PARKED : STAGE_STARTED;

    if (batch)
        run_change_set_checkpoint(batch_set_run(batch, run, stage, NULL), checkpoint);
}

void store_save_key(Store *store, const UsedKey *key)
{
    Batch *batch = begin_change(store, NULL);

    if (batch)
        batch_add_key(batch, key);
}

static void save_late_output(Store *store, const RotaRecord *run, GBytes *output,
                             int64_t total G_GNUC_UNUSED)
{
    Batch *batch = begin_change(store, output);

    if (batch)
        batch_set_late_output(batch, run, output);
}

void store_sync(Store *store, SyncedFunc func, gpointer data)
{
    if (store->is_durable)
        committer_await_all(((SqliteStore *)store)->committer, func, data);
    else
        func(NULL, data);
}

void store_set_limits(Store *store, const HistoryLimits *limits)
{
    if (store->is_durable)
        committer_set_limits(((SqliteStore *)store)->committer, limits);
}

static void folder_changed(Store *store)
{
    store_check_folder(store);
    committer_touch(((SqliteStore *)store)->committer);
}

static void close_store(Store *store)
{
    SqliteStore *self = (SqliteStore *)store;

    rota_events_unlisten(self->events, on_event, self);
    rota_timer_stop(&self->heartbeat);
    rota_work_queue_free(self->reader, ROTA_WORK_FINISH_CURRENT);
    g_clear_pointer(&self->committer, committer_free);
    backlog_clear(&self->backlog);
    g_queue_clear_full(&self->reads, free_read);
    g_hash_table_unref(self->running);
    g_clear_pointer(&self->local.saved, saved_free);
    g_free(self->folder);
}

static const StoreKind kind = { close_store, read_runs, find_successes, save_late_output,
                                folder_changed };

/* The home goes into the tags of runs, which another such daemon on this host must not share. */
static void keep_nothing(LocalStore *store)
{
    store->base.id = store_id_of_host();
    store->base.home = random_id();
    store->saved = saved_new();
}

Store *sqlite_store_open(const StoreSetup *setup, Folder *folder, RotaScheduler *scheduler,
                         RotaEvents *events, GError **error)
{
    g_autofree SqliteStore *self = g_new(SqliteStore, 1);

    *self = (SqliteStore){
        .local.base = { &kind, .is_durable = folder, .is_unread = folder, .scheduler = scheduler },
        .events = events,
        .folder = g_strdup(setup->folder),
        .reader = rota_work_queue_new(scheduler, "rota-history"),
        .running = g_hash_table_new(NULL, NULL),
    };
    backlog_init(&self->backlog);
    rota_timer_init(&self->heartbeat, scheduler, on_heartbeat, self);
    rota_timer_unref(&self->heartbeat);
    if (!folder) {
        keep_nothing(&self->local);
        return (Store *)g_steal_pointer(&self);
    }
    rota_events_listen(events, on_event, self);
    self->committer = committer_new(&self->local, &self->backlog, setup, folder, error);
    if (!self->committer) {
        close_store(&self->local.base);
        return NULL;
    }
    committer_set_limits(self->committer, &setup->limits);
    return (Store *)g_steal_pointer(&self);
}
