/* Follows a triggered run down its chain, a job at a time, by polling the views and the history.
 *
 * A job is looked at once those above it are settled. If its view then shows neither a run nor a
 * round that comes of the trigger, all that it will do for the trigger is in the history. */

#include "control/chain-watch.h"

#include <inttypes.h>

#include "control/typed-slots.h"
#include "control/waits.h"
#include "rules/rules.h"

#define WATCH_PERIOD (200 * ROTA_MILLISECOND)

enum { MOST_READS_AT_ONCE = 64, MOST_RUNS_READ = 1000 };

typedef struct {
    ChainWatch *watch;
    const JobSpec *spec;
    unsigned unsettled;  /* of its leaders that are watched */
    const char *failure; /* the name of a job above it that has had no success */
    RotaRecord *last;    /* as its view had it, which serves if no history is read */
    bool is_reached;     /* a leader of its has had a run that comes of the trigger */
    bool is_unaffected;  /* its rounds take other slots than the trigger's */
    bool is_announced;   /* the caller knows that it waits for a slot to come */
} WatchedJob;

struct ChainWatch {
    Call *call;
    Config *config;
    GArray *firsts; /* as in WatchedTrigger, like the next four */
    RotaInstant due;
    const char *outcome;
    bool with_followers;
    const char *repair;

    WatchedJob *top;
    GHashTable *jobs;  /* of WatchedJob, by spec */
    GQueue open;       /* of WatchedJob: those whose leaders are settled */
    GArray *origins;   /* the ids of the top's attempts that have succeeded */
    bool has_slot;     /* whether they are for one */
    RotaInstant since; /* when the first of its attempts was ready */
    GStrvBuilder *failed;
    unsigned reads;
    RotaTimer timer;
};

static bool has_id(const GArray *ids, int64_t id)
{
    for (unsigned i = 0; i < ids->len; i++) {
        if (g_array_index(ids, int64_t, i) == id)
            return true;
    }
    return false;
}

static bool comes_of_trigger(const ChainWatch *self, const RotaRecord *run)
{
    const char *origin = values_get_in(run->values, VALUE_ORIGIN, self->top->spec->name);

    return has_id(self->origins, origin ? g_ascii_strtoll(origin, NULL, 10) : run->id);
}

static bool may_be_attempt(const ChainWatch *self, const RotaRecord *run)
{
    bool may_be_later = run->attempt > 1 || self->top->spec->policy.nodes.all;

    return has_id(self->firsts, run->id) || (may_be_later && run->due == self->due &&
                                             run->id > g_array_index(self->firsts, int64_t, 0));
}

/* 1. Settling a job */

static void settle(WatchedJob *job, bool has_success, bool has_failure)
{
    ChainWatch *self = job->watch;

    if (has_failure)
        g_strv_builder_add(self->failed, job->spec->name);
    for (size_t i = 0; self->with_followers && i < job->spec->followers.count; i++) {
        WatchedJob *follower = g_hash_table_lookup(self->jobs, job->spec->followers.items[i]);

        if (!follower)
            continue;
        if (!has_success)
            follower->failure = job->failure ? job->failure : job->spec->name;
        follower->is_reached |= !job->is_unaffected;
        if (--follower->unsettled == 0)
            g_queue_push_tail(&self->open, follower);
    }
}

static void give_news(WatchedJob *job, const char *outcome, const char *message, const char *repair)
{
    Json *json = json_begin();

    json_put_text(json, "job", job->spec->name);
    json_put_text(json, "outcome", outcome);
    json_put_text(json, "message", message);
    json_put_text(json, "repair", repair);
    call_give(job->watch->call, json);
}

static void settle_as_blocked(WatchedJob *job, const char *message, const char *repair)
{
    give_news(job, "blocked", message, repair);
    settle(job, false, true);
}

static void settle_as_unaffected(WatchedJob *job)
{
    job->is_unaffected = true;
    give_news(job, "unaffected", "its rounds take other slots than this one", NULL);
    settle(job, true, false);
}

static void give_run(const WatchedJob *job, const RotaRecord *run)
{
    const char *outcome = job == job->watch->top ? job->watch->outcome : "followed";

    if (!outcome)
        return;

    Json *json = json_begin();
    put_run(json, run);
    json_put_text(json, "outcome", outcome);
    call_give(job->watch->call, json);
}

static bool is_superseded(const WatchedJob *job, const GPtrArray *runs, unsigned index)
{
    const RotaRecord *run = runs->pdata[index];

    for (unsigned i = index + 1; i < runs->len; i++) {
        const RotaRecord *later = runs->pdata[i];

        if (!job->spec->policy.nodes.all || g_strcmp0(later->node, run->node) == 0)
            return true;
    }
    return false;
}

/* `runs` are oldest first. Of a job for all nodes, one node's failure is told last. */
static void settle_by_runs(WatchedJob *job, const GPtrArray *runs)
{
    ChainWatch *self = job->watch;
    const RotaRecord *failure = NULL;
    bool has_success = false;

    for (unsigned i = 0; i < runs->len; i++) {
        const RotaRecord *run = runs->pdata[i];

        has_success |= run->status == ROTA_STATUS_OK;
        if (job == self->top && run->status == ROTA_STATUS_OK)
            g_array_append_val(self->origins, run->id);
        if (job == self->top) {
            self->since = MIN(self->since, record_ready(run));
            self->has_slot = run->slot_kind != SLOT_NONE;
        }
        if (!failure && !record_is_done(run) && !is_superseded(job, runs, i))
            failure = run;
        else
            give_run(job, run);
    }
    if (failure)
        give_run(job, failure);
    job->is_unaffected = !has_success && !failure && runs->len > 0;
    settle(job, has_success || job->is_unaffected, failure != NULL);
}

/* 2. Reading what a job has done */

/* Another request for the same slot was asked for at another time, and so has other values. */
static bool is_attempt(const ChainWatch *self, const GPtrArray *earlier, const RotaRecord *run)
{
    return has_id(self->firsts, run->id) || (earlier->len > 0 && may_be_attempt(self, run) &&
                                             record_asked(run) == record_asked(earlier->pdata[0]));
}

static void keep_if_wanted(const WatchedJob *job, GPtrArray *runs, const RotaRecord *run)
{
    const ChainWatch *self = job->watch;

    if (job == self->top ? is_attempt(self, runs, run) : comes_of_trigger(self, run))
        g_ptr_array_add(runs, (gpointer)run);
}

/* Of a leader with many slots in one of the job's rounds, the round needs only one. */
static bool needs_other_slot(const WatchedJob *job)
{
    const ChainWatch *self = job->watch;
    const JobSpec *top = job_spec_clock(self->top->spec), *clock = job->spec->chain.clock;

    if (!self->has_slot || !top || !clock)
        return false;

    Jobs *jobs = self->call->daemon->jobs;
    Pairing pairing =
        pairing_of(job->spec, jobs_find_series(jobs, clock), top, jobs_find_series(jobs, top));
    return pairing_slot(&pairing, pairing_round(&pairing, self->due)) != self->due;
}

static void settle_by_history(WatchedJob *job, const GPtrArray *past)
{
    ChainWatch *self = job->watch;
    g_autoptr(GPtrArray) runs = g_ptr_array_new();

    for (unsigned i = past->len; i-- > 0;)
        keep_if_wanted(job, runs, ((const PastRun *)past->pdata[i])->record);
    if (runs->len == 0 && job->last)
        keep_if_wanted(job, runs, job->last);

    if (runs->len > 0 && ((RotaRecord *)runs->pdata[runs->len - 1])->status == ROTA_STATUS_RUNNING)
        g_queue_push_tail(&self->open, job);
    else if (runs->len > 0)
        settle_by_runs(job, runs);
    else if (job == self->top)
        call_end_without_runs(self->call, job->spec->name, g_array_index(self->firsts, int64_t, 0));
    else if (!job->is_reached || needs_other_slot(job))
        settle_as_unaffected(job);
    else
        settle_as_blocked(job,
                          "it has no run that comes of this one: its round was skipped, or takes "
                          "another run of a leader",
                          NULL);
}

static void count_read(ChainWatch *self)
{
    if (--self->reads == 0 && !self->call->has_ended)
        rota_timer_start(&self->timer, 0, 0);
}

static void on_read(GPtrArray *past, const GError *error, gpointer data)
{
    WatchedJob *job = data;
    g_autoptr(HeldCall) call = job->watch->call;

    if (error || call->has_ended)
        call_end(call, error);
    else
        settle_by_history(job, past);
    count_read(job->watch);
}

/* The usual case, in which the history need not be read. */
static bool last_tells_all(const WatchedJob *job)
{
    const RotaRecord *last = job->last;

    return job != job->watch->top && !job->spec->policy.nodes.all && last && last->attempt == 1 &&
           last->status == ROTA_STATUS_OK && comes_of_trigger(job->watch, last);
}

static void read_runs(WatchedJob *job, const JobView *view)
{
    ChainWatch *self = job->watch;
    Store *store = self->call->daemon->store;
    HistoryQuery query = { job->spec->name, .limit = MOST_RUNS_READ };

    if (job == self->top)
        query.from = query.until = self->due;
    else
        query.since = self->since;
    g_clear_pointer(&job->last, rota_record_free);
    job->last = view->last ? rota_record_copy(view->last) : NULL;
    self->reads++;
    call_hold(self->call);
    if (store_is_durable(store) && !last_tells_all(job)) {
        store_read(store, &query, on_read, job);
    } else {
        g_autoptr(GPtrArray) none = g_ptr_array_new();
        on_read(none, NULL, job);
    }
}

/* 3. Looking at a job's view */

static const RunView *find_live_run(const WatchedJob *job, const JobView *view)
{
    const ChainWatch *self = job->watch;

    for (const RunView *run = view->runs; run && run < view->runs + view->run_count; run++) {
        if (job == self->top ? may_be_attempt(self, run->record)
                             : comes_of_trigger(self, run->record))
            return run;
    }
    return NULL;
}

static const Round *find_open_round(const WatchedJob *job, const JobView *view)
{
    const JobList *leaders = &view->spec->when.after;

    for (unsigned i = 0; view->chain && i < view->chain->rounds->len; i++) {
        for (size_t j = 0; j < leaders->count; j++) {
            const RotaRecord *run =
                round_get(view->chain->rounds->pdata[i], leaders->items[j]->name);

            if (run && comes_of_trigger(job->watch, run))
                return view->chain->rounds->pdata[i];
        }
    }
    return NULL;
}

static void look_at_round(WatchedJob *job, const JobView *view, const Round *round)
{
    g_autoptr(GPtrArray) waits = waits_list(job->watch->call->daemon->jobs, view, round);
    const LeaderWait *worst = waits->len ? waits->pdata[0] : NULL;

    if (worst && worst->repair && job->watch->repair && round->slot_kind == SLOT_NONE) {
        settle_as_blocked(job, "the run above is for no slot", job->watch->repair);
        return;
    }
    if (!worst || worst->repair) {
        settle_as_blocked(job, worst ? worst->reason : "a leader has a run that is held back",
                          worst ? worst->repair : NULL);
        return;
    }
    if (worst->kind == WAIT_SCHEDULED && !job->is_announced)
        give_news(job, "waiting", worst->reason, NULL);
    job->is_announced |= worst->kind == WAIT_SCHEDULED;
    g_queue_push_tail(&job->watch->open, job);
}

static void look_at_view(const JobView *view, gpointer data)
{
    WatchedJob *job = data;
    const RunView *run = find_live_run(job, view);
    const Round *round = find_open_round(job, view);

    if (run && run->phase == PHASE_HELD && (view->paused || !view->spec->when.enabled))
        settle_as_blocked(job, "its run is held back, since the job is paused or disabled", NULL);
    else if (run || view->locked || (round && view->chain->needs_review))
        g_queue_push_tail(&job->watch->open, job);
    else if (round)
        look_at_round(job, view, round);
    else
        read_runs(job, view);
}

static void look_at_job(WatchedJob *job)
{
    if (job->failure) {
        g_autofree char *message = g_strdup_printf("%s has not succeeded", job->failure);
        settle_as_blocked(job, message, NULL);
    } else if (!jobs_view(job->watch->call->daemon->jobs, job->spec->name, look_at_view, job,
                          NULL)) {
        settle_as_blocked(job, "it has left the file", NULL);
    }
}

/* The last object is the outcome of the whole. */
static void give_summary(ChainWatch *self)
{
    g_auto(GStrv) failed = g_strv_builder_end(self->failed);
    Json *json = json_begin();

    json_put_text(json, "job", self->top->spec->name);
    json_put_text(json, "outcome", "finished");
    json_put_text(json, "status", *failed ? "failed" : "ok");
    json_put_texts(json, "failed", (const char *const *)failed);
    call_give(self->call, json);
}

/* A job that is opened meanwhile is left for the next views, which are later than its leaders'
 * ends.
 */
static void on_fresh(gpointer data)
{
    ChainWatch *self = data;
    g_autoptr(HeldCall) call = self->call;
    unsigned left = call->has_ended || jobs_view_error(call->daemon->jobs) ? 0 : self->open.length;
    bool has_moved = false;

    for (self->reads++; left > 0 && self->reads <= MOST_READS_AT_ONCE; left--) {
        WatchedJob *job = g_queue_pop_head(&self->open);

        look_at_job(job);
        has_moved |= g_queue_peek_tail(&self->open) != job;
    }
    if (--self->reads == 0 && !call->has_ended)
        rota_timer_start(&self->timer, has_moved ? 0 : WATCH_PERIOD, 0);
}

static void on_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    ChainWatch *self = data;

    if (self->open.length > 0) {
        jobs_refresh(call_hold(self->call)->daemon->jobs, on_fresh, self);
        return;
    }
    if (self->with_followers)
        give_summary(self);
    call_end(self->call, NULL);
}

/* 4. The jobs to watch */

static void free_watched_job(gpointer job)
{
    rota_record_free(((WatchedJob *)job)->last);
    g_free(job);
}

static WatchedJob *add_job(ChainWatch *self, const JobSpec *spec)
{
    WatchedJob *job = g_memdup2(&(WatchedJob){ self, .spec = spec }, sizeof *job);

    g_hash_table_insert(self->jobs, (gpointer)spec, job);
    return job;
}

static void add_followers(ChainWatch *self)
{
    GQueue unvisited = G_QUEUE_INIT;

    for (const JobSpec *spec = self->top->spec; spec; spec = g_queue_pop_head(&unvisited)) {
        for (size_t i = 0; i < spec->followers.count; i++) {
            const JobSpec *follower = spec->followers.items[i];
            WatchedJob *job = g_hash_table_lookup(self->jobs, follower);

            if (!rights_see(self->call->rights, follower->name))
                continue;
            if (!job)
                g_queue_push_tail(&unvisited, (gpointer)follower);
            (job ? job : add_job(self, follower))->unsettled++;
        }
    }
}

ChainWatch *chain_watch_new(Call *call, const WatchedTrigger *trigger)
{
    g_autoptr(GError) error = NULL;
    Config *config = jobs_config(call->daemon->jobs);
    const JobSpec *spec = config_find_job(config, trigger->job, &error);

    if (!spec || call->has_ended) {
        call_end(call, error);
        return NULL;
    }

    ChainWatch *self = g_new(ChainWatch, 1);
    *self = (ChainWatch){
        .call = call,
        .config = config_ref(config),
        .firsts = g_array_copy((GArray *)trigger->runs),
        .due = trigger->due,
        .outcome = trigger->outcome,
        .with_followers = trigger->with_followers,
        .repair = trigger->repair,
        .jobs = g_hash_table_new_full(NULL, NULL, NULL, free_watched_job),
        .origins = g_array_new(FALSE, FALSE, sizeof(int64_t)),
        .since = ROTA_NEVER,
        .failed = g_strv_builder_new(),
    };
    self->top = add_job(self, spec);
    if (self->with_followers)
        add_followers(self);
    g_queue_push_tail(&self->open, self->top);
    rota_timer_init(&self->timer, call->daemon->scheduler, on_timer, self);
    rota_timer_start(&self->timer, 0, 0);
    return self;
}

void chain_watch_free(ChainWatch *self)
{
    rota_timer_stop(&self->timer);
    g_queue_clear(&self->open);
    g_hash_table_unref(self->jobs);
    g_array_unref(self->firsts);
    g_array_unref(self->origins);
    g_strv_builder_unref(self->failed);
    config_unref(self->config);
    g_free(self);
}
