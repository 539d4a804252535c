/* Does random things to random files of jobs, and checks what must hold whatever happens.
 *
 * Each job's slots lie a fixed period apart, so arithmetic tells which should be on record. */

#include "jobs-rig.h"
#include "rules/policy.h"

enum { JOBS = 6, DEEDS = 150, PROGRAMS = 60, ONE_WITH_STATE_IN = 10 };

typedef enum { ASKED, INTERVAL, WILD, FIXED } Kind;

typedef struct {
    Kind kind;
    int seconds;
    const char *key;
} Rhythm;

static const Rhythm rhythms[] = {
    { ASKED, 0, "every: none" },
    { INTERVAL, 7, "every: 7s" },
    { INTERVAL, 45, "every: 45s" },
    { WILD, 10, "schedule: '*/10 * * * * *'" },
    { WILD, 120, "schedule: '*/2 * * * *'" },
    { FIXED, 20, "schedule: '*/20 0-59 0-23 * * *'" },
    { FIXED, 60, "schedule: '0-59 0-23 * * *'" },
};

typedef struct {
    char name[2];
    const Rhythm *rhythm; /* NULL while it is not in the file */
    const char *keys;
    unsigned leaders, handlers; /* a bit for each job */
    bool is_paused;

    RotaInstant next;  /* the first slot that is not on record */
    bool has_past;     /* the slot before that is, and the clock has not been wrong since */
    int64_t ended;     /* slots whose record has ended */
    int64_t accounted; /* those and the open ones, at the last check */
    RotaInstant last_started;
    int64_t drained;          /* slots that a drain has dealt with since the last check */
    RotaInstant rewound_from; /* as in its JobState, at the last check */
} Model;

typedef struct {
    Rig *rig;
    GRand *random;
    Model jobs[JOBS];
    unsigned pool, max_running;
    bool is_broken;
    RotaInstant latest; /* that the clock has been set back from */
    GHashTable *going;  /* the ids of runs between start and end, to whether each is in the pool */
    GHashTable *outdated; /* the ids of runs that were open at a step back or a reload */
    GArray *owed;         /* the id of each run that a trigger or a retry has promised */
} World;

static int roll(World *world, int sides)
{
    return g_rand_int_range(world->random, 0, sides);
}

#define PICK(...) pick(world, (const char *[]){ __VA_ARGS__, NULL })

static const char *pick(World *world, const char **choices)
{
    return choices[roll(world, (int)g_strv_length((char **)choices))];
}

static RotaInstant wall(const World *world)
{
    return rota_scheduler_wall_time(world->rig->scheduler);
}

static RotaDuration period(const Model *job)
{
    return job->rhythm->seconds * ROTA_SECOND;
}

static RotaInstant first_slot_from_now(const World *world, const Model *job)
{
    if (job->rhythm->kind == ASKED)
        return ROTA_NEVER;
    return wall(world) + period(job) -
           (job->rhythm->kind == INTERVAL ? 0 : wall(world) % period(job));
}

static Model *model_of(World *world, const char *name)
{
    return &world->jobs[*name - 'a'];
}

static bool is_first_go_at_slot(const RotaRecord *run)
{
    return run->cause == ROTA_CAUSE_SCHEDULE || run->cause == ROTA_CAUSE_CATCH_UP;
}

/* The file */

static void invent_keys(World *world, Model *job)
{
    g_autoptr(GString) keys = g_string_new(NULL);

    g_string_append(keys, PICK("", ", overlap: queue", ", overlap: replace", ", overlap: allow"));
    g_string_append(keys, PICK("", ", catch-up: latest", ", catch-up: all"));
    g_string_append(keys, PICK("", "", ", priority: high", ", priority: low"));
    g_string_append(keys, PICK("", "", ", jitter: 5s", ", jitter: 3m"));
    g_string_append(keys, PICK("", "", ", retry: 3", ", retry: {attempts: 2, delay: 0}"));
    g_string_append(keys, PICK("", "", ", timeout: 5s", ", timeout: 20s, grace: 2s"));
    g_string_append(keys, PICK("", ", pool: p"));
    g_string_append(keys, PICK("", ", notify: change"));
    g_string_append(keys, PICK("", "", "", "", "", ", enabled: no"));
    g_string_append(keys, PICK("", "", "", ", at: startup"));
    g_string_append(keys, PICK(", with: {takes: 0", ", with: {takes: 3s", ", with: {takes: 30s"));
    g_string_append(keys, PICK("", "", ", fails: 1", ", saves: yes"));
    g_string_append(keys, PICK("}", ", stop-takes: 4s}"));
    job->keys = g_string_chunk_insert(world->rig->texts, keys->str);
}

/* Calls go only to jobs further down, so there is no cycle. */
static void invent_job(World *world, int index)
{
    Model *job = &world->jobs[index];
    const Rhythm *before = job->rhythm;

    if (!before || roll(world, 2))
        job->rhythm = &rhythms[roll(world, G_N_ELEMENTS(rhythms))];
    if (job->rhythm != before) {
        job->next = first_slot_from_now(world, job);
        job->has_past = false;
    }
    invent_keys(world, job);
    job->leaders = roll(world, 3) ? 0 : (unsigned)roll(world, 1 << index);
    job->handlers = roll(world, 2) ? 0 : 2U << (index + roll(world, JOBS - index));
}

static void write_list(const World *world, GString *text, const char *key, unsigned jobs)
{
    g_string_append_printf(text, ", %s: [", key);
    for (int i = 0; i < JOBS; i++) {
        if (jobs & 1U << i && world->jobs[i].rhythm)
            g_string_append_printf(text, "%s, ", world->jobs[i].name);
    }
    g_string_append(text, "]");
}

static const char *write_file(const World *world)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (const Model *job = world->jobs; job < world->jobs + JOBS; job++) {
        if (!job->rhythm)
            continue;
        g_string_append_printf(text, "%s: {%s%s", job->name, job->rhythm->key, job->keys);
        write_list(world, text, "after", job->leaders);
        write_list(world, text, "on-failure", job->handlers);
        g_string_append(text, "}\n");
    }
    g_string_append_printf(text, "/pools: {p: %u}\n/max-running: %u", world->pool,
                           world->max_running);
    return g_string_chunk_insert(world->rig->texts, text->str);
}

/* What must hold as each run starts */

static unsigned count_in_pool(const World *world)
{
    g_autoptr(GList) flags = g_hash_table_get_values(world->going);
    unsigned count = 0;

    for (const GList *flag = flags; flag; flag = flag->next)
        count += flag->data != NULL;
    return count;
}

static void check_alone(World *world, const RotaRecord *run)
{
    g_autoptr(GList) ids = g_hash_table_get_keys(world->going);

    for (const GList *id = ids; id; id = id->next) {
        const Seen *other = g_tree_lookup(world->rig->seen, id->data);

        g_assert_true(news_from_values(other->record->values).job ||
                      !g_str_equal(other->record->job, run->job));
    }
}

/* Whether max-running has a place for the job: one in its last quarter only if it has none yet. */
static bool has_place(const World *world, const char *job)
{
    g_autoptr(GList) ids = g_hash_table_get_keys(world->going);
    unsigned going = g_hash_table_size(world->going);

    for (const GList *id = ids; id; id = id->next) {
        if (g_str_equal(((Seen *)g_tree_lookup(world->rig->seen, id->data))->record->job, job))
            return 4 * (going + 1) <= 3 * world->max_running;
    }
    return going < world->max_running;
}

static void check_slot(World *world, const JobSpec *spec, const RotaRecord *run)
{
    Model *job = model_of(world, run->job);
    RotaDuration jitter = policy_jitter(spec, store_id(world->rig->store));

    g_assert_cmpint(wall(world), >=, run->due + jitter);
    g_assert_cmpint(run->due, >, job->last_started);
    g_assert_true(job->rhythm->kind == INTERVAL || run->due % period(job) == 0);
    job->last_started = run->due;
}

static void check_start(World *world, const RotaRecord *run)
{
    const JobSpec *spec = config_find_job(world->rig->config, run->job, NULL);
    bool is_outdated = g_hash_table_contains(world->outdated, GINT_TO_POINTER(run->id));

    g_assert_nonnull(spec);
    g_assert_true(news_from_values(run->values).job || !jobs_are_stopping(world->rig->jobs));
    g_assert_true(has_place(world, run->job));
    g_assert_true(run->cause == ROTA_CAUSE_TRIGGER || run->attempt > 1 ||
                  (spec->when.enabled && !model_of(world, run->job)->is_paused));
    g_assert_true(!spec->policy.pool || count_in_pool(world) < world->pool);
    if (!is_outdated && !news_from_values(run->values).job && spec->policy.overlap != OVERLAP_ALLOW)
        check_alone(world, run);
    if (!is_outdated && is_first_go_at_slot(run))
        check_slot(world, spec, run);
    g_hash_table_insert(world->going, GINT_TO_POINTER(run->id), (gpointer)spec->policy.pool);
}

static void hear(const RotaEvent *event, gpointer data)
{
    World *world = data;
    gpointer id = GINT_TO_POINTER(event->run->id);

    if (event->kind == ROTA_EVENT_STARTED)
        check_start(world, event->run);
    if (event->kind != ROTA_EVENT_ENDED)
        return;
    g_hash_table_remove(world->going, id);
    if (is_first_go_at_slot(event->run))
        model_of(world, event->run->job)->ended += event->added;
    if (event->successor)
        g_array_append_val(world->owed, event->successor->id);
    if (event->successor && g_hash_table_contains(world->outdated, id))
        g_hash_table_add(world->outdated, GINT_TO_POINTER(event->successor->id));
}

/* What must hold between two deeds */

static void count_runs(const JobView *view, gpointer count)
{
    *(size_t *)count += view->run_count;
}

/* Whether it is a join, one of whose leaders has a run. */
static bool may_await_leader(const World *world, const JobSpec *job)
{
    size_t runs = 0;

    for (size_t i = 0; i < job->when.after.count; i++)
        jobs_view(world->rig->jobs, job->when.after.items[i]->name, count_runs, &runs, NULL);
    return job->when.after.count > 1 && runs > 0;
}

static void check_nothing_waits_in_vain(const World *world, const JobView *view)
{
    bool has_room = has_place(world, view->spec->name) &&
                    (!view->spec->policy.pool || count_in_pool(world) < world->pool);

    for (size_t i = 0; i < view->run_count; i++) {
        const RunView *run = &view->runs[i];

        g_assert_false(run->phase == PHASE_WAITING && has_room);
        g_assert_false(run->phase == PHASE_QUEUED && i == 0 &&
                       !may_await_leader(world, view->spec));
        g_assert_false(run->phase == PHASE_HELD && view->spec->when.enabled && !view->paused);
        g_assert_false(run->phase == PHASE_HELD && run->record->cause == ROTA_CAUSE_TRIGGER);
        g_assert_false(run->phase == PHASE_DELAYED && run->not_before <= wall(world));
    }
}

/* Once the clock is past the time that it went back from, no slot from before then is owed. */
static void follow_return(const World *world, Model *job, const JobState *state)
{
    RotaInstant from = job->rewound_from;

    job->rewound_from = state->rewound_from;
    g_assert_cmpint(job->rewound_from, <=, world->latest);
    if (from && from <= wall(world) && !job->rewound_from && job->rhythm &&
        job->rhythm->kind >= WILD) {
        job->next =
            MAX(job->next, from + period(job) - from % period(job) - job->drained * period(job));
        job->has_past |= job->next - period(job) <= from;
    }
    job->drained = 0;
}

/* `catch-up: all` holds a slot while the job has runs, or its followers do. */
static bool may_hold_slot(const World *world, const JobView *view)
{
    g_autofree const char **below = chain_list_jobs(view->spec, CHAIN_BELOW);
    size_t runs = view->run_count;

    for (const char **name = below; *name; name++)
        jobs_view(world->rig->jobs, *name, count_runs, &runs, NULL);
    return view->spec->policy.catch_up == CATCH_UP_ALL && runs > 0;
}

/* The slots on record are those that have come due: none more, and none less without a reason. */
static void check_job(const JobView *view, gpointer data)
{
    World *world = data;
    Model *job = model_of(world, view->spec->name);
    int64_t accounted = job->ended;
    bool may_hold = may_hold_slot(world, view);

    check_nothing_waits_in_vain(world, view);
    follow_return(world, job, view->state);
    for (size_t i = 0; i < view->run_count; i++)
        accounted += is_first_go_at_slot(view->runs[i].record);
    if (accounted != job->accounted) {
        g_assert_true(accounted > job->accounted && job->rhythm && job->rhythm->kind != ASKED);
        job->next += (accounted - job->accounted) * period(job);
        job->accounted = accounted;
        job->has_past = true;
        g_assert_cmpint(job->next - period(job), <=, wall(world) - view->jitter);
    }
    if (job->rhythm && view->spec->when.enabled && !view->paused && !may_hold)
        g_assert_cmpint(job->next, >, wall(world) - view->jitter);
}

/* Deeds */

static void outdate_runs(const JobView *view, gpointer data)
{
    World *world = data;

    for (size_t i = 0; i < view->run_count; i++)
        g_hash_table_add(world->outdated, GINT_TO_POINTER(view->runs[i].record->id));
}

static void pass_time(World *world)
{
    rig_pass(world->rig, PICK("1s", "2s", "5s", "13s", "40s", "3m"));
}

static void suspend(World *world)
{
    rig_suspend(world->rig, PICK("4s", "59s", "61s", "10m", "5h"));
}

static void follow_step(World *world, Model *job, RotaDuration step)
{
    RotaInstant fresh = first_slot_from_now(world, job);
    bool was_wrong = step < -3 * ROTA_HOUR;

    if (job->rhythm->kind == INTERVAL)
        job->next += step;
    else if (was_wrong || (step < 0 && (job->rhythm->kind == WILD || !job->has_past)))
        job->next = was_wrong ? fresh : MIN(job->next, fresh);
    job->has_past &= !was_wrong;
    if (step < 0 && (job->rhythm->kind != FIXED || !job->has_past))
        job->last_started = INT64_MIN;
}

/* Steps back are hours or minutes. No program's minutes add up to three hours. */
static void step_clock(World *world)
{
    bool is_back = roll(world, 2);
    RotaDuration size = duration_of(PICK("250ms", "3s", "50s", "7m", "4h"));
    RotaDuration step = is_back ? -size : size;

    if (is_back) {
        world->latest = MAX(world->latest, wall(world));
        rig_view_jobs(world->rig, outdate_runs, world);
    }
    rota_virtual_set_wall_time(world->rig->scheduler, wall(world) + step);
    for (Model *job = world->jobs; job < world->jobs + JOBS; job++) {
        if (job->rhythm)
            follow_step(world, job, step);
    }
    rig_settle(world->rig);
}

static void act(World *world)
{
    static const Action actions[] = { ACTION_TRIGGER, ACTION_TRIGGER, ACTION_CANCEL,
                                      ACTION_PAUSE,   ACTION_RESUME,  ACTION_RESUME };
    Model *job = &world->jobs[roll(world, JOBS)];
    Action how = actions[roll(world, G_N_ELEMENTS(actions))];

    if (job->rhythm && (how == ACTION_PAUSE || how == ACTION_RESUME))
        job->is_paused = how == ACTION_PAUSE;

    int64_t run = job->rhythm ? rig_act(world->rig, how, job->name).run : 0;

    if (run)
        g_array_append_val(world->owed, run);
}

static void invent_limits(World *world)
{
    world->pool = 1 + (unsigned)roll(world, 2);
    world->max_running = 2 + (unsigned)roll(world, 6);
}

/* The first job is never removed, since a file needs one. */
static void reload(World *world)
{
    int index = roll(world, JOBS);
    Model *job = &world->jobs[index];

    jobs_view(world->rig->jobs, job->name, outdate_runs, world, NULL);
    job->last_started = INT64_MIN;
    if (index > 0 && roll(world, 4) == 0)
        job->rhythm = NULL;
    else
        invent_job(world, index);
    if (roll(world, 3) == 0)
        invent_limits(world);
    rig_reload(world->rig, write_file(world));
}

static void break_or_mend(World *world)
{
    world->is_broken = !world->is_broken;
    rig_break(world->rig, world->is_broken);
}

static void count_drained(const JobView *view, gpointer world)
{
    Model *job = model_of(world, view->spec->name);

    if (job->rhythm && job->rhythm->kind >= WILD && view->state->cursor >= job->next)
        job->drained = (view->state->cursor - job->next) / period(job) + 1;
}

static void restart(World *world)
{
    if (!world->rig->folder)
        return;
    rig_begin_stop(world->rig, PICK("0", "10s"));
    rig_pass(world->rig, PICK("1s", "12s"));
    rig_begin_stop(world->rig, "0");
    while (!world->rig->has_stopped)
        rig_pass(world->rig, "1s");
    rig_view_jobs(world->rig, count_drained, world);
    rig_restart(world->rig, PICK("0", "20s", "15m"), NULL);
}

static void check_all_has_ended(World *world)
{
    g_assert_cmpuint(g_hash_table_size(world->going), ==, 0);
    for (unsigned i = 0; i < world->owed->len; i++) {
        int64_t id = g_array_index(world->owed, int64_t, i);
        const Seen *seen = g_tree_lookup(world->rig->seen, GINT_TO_POINTER(id));

        g_assert_true(seen && seen->ended != ROTA_NEVER);
    }
}

static void play(World *world)
{
    static void (*const deeds[])(World *) = {
        pass_time, pass_time, pass_time, pass_time, pass_time,  act,           act,
        act,       reload,    reload,    suspend,   step_clock, break_or_mend, restart,
    };

    for (int i = 0; i < JOBS; i++) {
        world->jobs[i].name[0] = (char)('a' + i);
        invent_job(world, i);
    }
    invent_limits(world);
    rig_start(world->rig, write_file(world));
    for (int i = 0; i < DEEDS; i++) {
        deeds[roll(world, G_N_ELEMENTS(deeds))](world);
        rig_view_jobs(world->rig, check_job, world);
    }

    /* With no job left, no run is kept for another daemon. */
    rig_reload(world->rig, "z: {}");
    rig_stop(world->rig);
    check_all_has_ended(world);
}

TEST(run_program)
{
    guint32 seed = GPOINTER_TO_UINT(data);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GHashTable) going = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) outdated = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) owed = g_array_new(FALSE, FALSE, sizeof(int64_t));
    World world = { rig, random, .going = going, .outdated = outdated, .owed = owed };

    if (seed % ONE_WITH_STATE_IN == 0)
        rig_keep_state(rig);
    rota_events_listen(rig->events, hear, &world);
    play(&world);
    rota_events_unlisten(rig->events, hear, &world);
    g_assert_cmpint(g_tree_nnodes(rig->seen), >, 0);
}

/* With `-m slow`, many more programs. */
int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (unsigned seed = 1; seed <= (g_test_slow() ? 30 * PROGRAMS : PROGRAMS); seed++) {
        g_autofree char *name = g_strdup_printf("/random/program_%u_breaks_no_rule", seed);
        rig_add_with(name, run_program, GUINT_TO_POINTER(seed));
    }
    return g_test_run();
}
