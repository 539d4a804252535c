/* Random graphs, taken through failures, repairs, pauses, reloads and crashes. Their history must
 * keep to the rules of rounds, which are worked out here in another way. */

#include "lib/base/time.h"
#include "model/fields.h"
#include "site.h"

enum { JOBS = 7, DEEDS = 60 };

typedef struct {
    int period, offset; /* in seconds; a period of 0 for no slots */
    const char *key;
} Rhythm;

static const Rhythm rhythms[] = {
    { 60, 0, "schedule: '0 * * * * *', " },
    { 60, 10, "schedule: '10 * * * * *', " },
    { 60, 10, "schedule: '10 * * * * *', catch-up: all, " },
    { 15, 0, "schedule: '*/15 * * * * *', " },
    { 0, 0, "" },
};

typedef struct {
    char name[2];
    const Rhythm *rhythm; /* its own, if it has no leaders */
    unsigned leaders;     /* a bit for each */
    const char *keys;
} Model;

typedef struct {
    Rig *rig;
    GRand *random;
    Model jobs[JOBS];
    RotaInstant graph_since; /* the rounds of an earlier graph are not judged */
    GHashTable *going;       /* of RotaRecord, by id */
    GHashTable *begun;       /* "JOB DUE" of each first attempt that nobody asked for */
} World;

static int roll(World *world, int sides)
{
    return g_rand_int_range(world->random, 0, sides);
}

#define PICK(...)                                                                                  \
    ((const char *[]){                                                                             \
        __VA_ARGS__ })[roll(world, sizeof((const char *[]){ __VA_ARGS__ }) / sizeof(char *))]

static RotaInstant wall(const World *world)
{
    return rota_scheduler_wall_time(world->rig->scheduler);
}

static const Model *model_of(const World *world, const RotaRecord *run)
{
    return &world->jobs[run->job[0] - 'a'];
}

/* The longest period above the job, and of those the later. */
static Rhythm rhythm_of(const World *world, const Model *job)
{
    Rhythm of[JOBS];

    for (int i = 0; i < JOBS; i++) {
        of[i] = world->jobs[i].leaders ? (Rhythm){ 0 } : *world->jobs[i].rhythm;
        for (int above = 0; above < i; above++) {
            if (world->jobs[i].leaders >> above & 1 &&
                of[above].period + of[above].offset > of[i].period + of[i].offset)
                of[i] = of[above];
        }
    }
    return of[job - world->jobs];
}

static RotaInstant nearest_slot(Rhythm rhythm, RotaInstant instant)
{
    int64_t second = instant / ROTA_SECOND - rhythm.offset + rhythm.period / 2;

    return (second - second % rhythm.period + rhythm.offset) * ROTA_SECOND;
}

static bool is_judged(const World *world, const RotaRecord *run)
{
    return run->slot_kind != SLOT_NONE && run->due > world->graph_since &&
           rhythm_of(world, model_of(world, run)).period > 0;
}

/* Whether `other` is a run of one of the job's leaders, in the round with that slot. */
static bool leads_in(const World *world, const RotaRecord *other, const Model *job,
                     RotaInstant slot)
{
    return job->leaders >> (other->job[0] - 'a') & 1 && other->slot_kind != SLOT_NONE &&
           nearest_slot(rhythm_of(world, job), other->due) == slot;
}

/* The file */

static void invent_keys(World *world, Model *job)
{
    const char *retry = PICK("", "", "retry: {attempts: 2, delay: 7s}, ");
    const char *pool = PICK("", "", "pool: p, ");
    const char *overlap =
        PICK("", "", "", "overlap: allow, ", "overlap: queue, ", "overlap: replace, ");
    g_autofree char *keys =
        g_strdup_printf("%s%s%swith: {fails-if: %s.broken, sets-result: true, takes: %s}", retry,
                        pool, overlap, job->name, PICK("0", "0", "1s", "4s", "20s"));

    job->keys = g_string_chunk_insert(world->rig->texts, keys);
}

static void invent_job(World *world, int index)
{
    Model *job = &world->jobs[index];

    job->name[0] = (char)('a' + index);
    job->rhythm = &rhythms[roll(world, G_N_ELEMENTS(rhythms) - (index == 0))];
    job->leaders = 0;
    for (int i = index > 2 || roll(world, 3) == 0 ? 1 + roll(world, 3) : 0; i > 0 && index > 0; i--)
        job->leaders |= 1U << roll(world, index);
    invent_keys(world, job);
}

static const char *write_file(const World *world)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (const Model *job = world->jobs; job < world->jobs + JOBS; job++) {
        g_string_append_printf(text, "%s: {%s%s, after: [", job->name,
                               job->leaders ? "" : job->rhythm->key, job->keys);
        for (int i = 0; i < JOBS; i++) {
            if (job->leaders >> i & 1)
                g_string_append_printf(text, "%s, ", world->jobs[i].name);
        }
        g_string_append(text, "]}\n");
    }
    return g_string_chunk_insert(world->rig->texts, g_string_append(text, "/pools: {p: 1}")->str);
}

/* What must hold as each run starts */

static void check_start(World *world, const RotaRecord *run)
{
    g_autoptr(GList) going = g_hash_table_get_values(world->going);
    bool is_unasked = !slot_is_rerun(run->slot_kind) && run->attempt == 1;

    for (const GList *each = going; each; each = each->next)
        g_assert_false(leads_in(world, each->data, model_of(world, run), run->due));
    if (is_unasked)
        g_assert_true(g_hash_table_add(
            world->begun, g_strdup_printf("%s %" G_GINT64_FORMAT, run->job, run->due)));
}

/* With --verbose, this tells what led to a failure. */
static void trace(const World *world, const RotaRecord *run)
{
    g_autofree char *json = record_to_json(run);

    g_test_message("%s for %s: %s", rota_instant_format(wall(world)).text,
                   rota_instant_format(run->due).text, json);
}

static void hear(const RotaEvent *event, gpointer data)
{
    World *world = data;
    const RotaRecord *run = event->run;

    if (g_test_verbose() && (event->kind == ROTA_EVENT_STARTED || event->kind == ROTA_EVENT_ENDED))
        trace(world, run);
    if (event->kind == ROTA_EVENT_STARTED && record_follows(run) && is_judged(world, run))
        check_start(world, run);
    if (event->kind == ROTA_EVENT_STARTED)
        g_hash_table_insert(world->going, GINT_TO_POINTER(run->id), rota_record_copy(run));
    if (event->kind == ROTA_EVENT_ENDED)
        g_hash_table_remove(world->going, GINT_TO_POINTER(run->id));
}

/* What must hold of the history */

static const RotaRecord *find_run(const GPtrArray *history, int64_t id)
{
    for (unsigned i = 0; i < history->len; i++) {
        if (((const RotaRecord *)history->pdata[i])->id == id)
            return history->pdata[i];
    }
    g_assert_not_reached();
}

/* Two leaders that come of one slot of a job above them come of the same run for it. */
static void check_origins(const RotaRecord *run, const RotaRecord *leader)
{
    for (const char *const *pair = values_pairs(leader->values); *pair; pair += 2) {
        const char *taken = values_get(run->values, pair[0]);

        if (g_str_has_prefix(pair[0], VALUE_ORIGIN) &&
            g_str_equal(strchr(pair[1], ' '), strchr(taken, ' ')))
            g_assert_cmpstr(pair[1], ==, taken);
    }
}

static void check_leader(const World *world, const RotaRecord *run, const RotaRecord *leader)
{
    Rhythm rhythm = rhythm_of(world, model_of(world, leader));
    g_autofree char *name = g_strdup_printf(VALUE_RESULT "%s.run", leader->job);

    g_assert_cmpint(leader->status, ==, ROTA_STATUS_OK);
    g_assert_cmpint(g_ascii_strtoll(values_get(run->values, name), NULL, 10), ==, leader->id);
    if (rhythm.period == 0)
        return;
    g_assert_true(leads_in(world, leader, model_of(world, run), run->due));
    g_assert_cmpint(leader->due, >=, nearest_slot(rhythm, run->due));
    check_origins(run, leader);
}

static void check_leaders(const World *world, const GPtrArray *history, const RotaRecord *run)
{
    g_autofree int64_t *ids = record_leaders(run);
    unsigned leaders = 0;

    if (g_test_verbose())
        trace(world, run);
    for (const int64_t *id = ids; *id; id++) {
        const RotaRecord *leader = find_run(history, *id);

        check_leader(world, run, leader);
        leaders |= 1U << (leader->job[0] - 'a');
    }
    g_assert_cmpuint(leaders, ==, model_of(world, run)->leaders);
}

/* Whether each leader has succeeded for its nearest slot, and has had no other outcome since. */
static bool is_whole(const World *world, const GPtrArray *history, const Model *job,
                     RotaInstant slot)
{
    unsigned succeeded = 0;

    for (unsigned i = 0; i < history->len; i++) {
        const RotaRecord *run = history->pdata[i];
        Rhythm rhythm = rhythm_of(world, model_of(world, run));
        unsigned bit = 1U << (run->job[0] - 'a');

        if (!rhythm.period || !leads_in(world, run, job, slot) ||
            run->status == ROTA_STATUS_SKIPPED)
            continue;
        if (run->status != ROTA_STATUS_OK)
            succeeded &= ~bit;
        else if (run->due == nearest_slot(rhythm, slot))
            succeeded |= bit;
    }
    return succeeded == job->leaders;
}

static bool has_record(const GPtrArray *history, const Model *job, RotaInstant slot)
{
    for (unsigned i = 0; i < history->len; i++) {
        const RotaRecord *run = history->pdata[i];

        if (run->due == slot && g_str_equal(run->job, job->name))
            return true;
    }
    return false;
}

static void check_rounds(const World *world, const GPtrArray *history, const Model *job,
                         RotaInstant until)
{
    Rhythm rhythm = rhythm_of(world, job);

    for (RotaInstant at = world->graph_since + ROTA_MINUTE; rhythm.period && at < until;
         at += rhythm.period * ROTA_SECOND) {
        RotaInstant slot = nearest_slot(rhythm, at);

        if (is_whole(world, history, job, slot) && !has_record(history, job, slot))
            g_test_fail_printf("%s has no record for %s", job->name,
                               rota_instant_format(slot).text);
    }
}

static void check_history(const World *world, RotaInstant until)
{
    g_autoptr(GPtrArray) history = site_history(world->rig, NULL);

    for (unsigned i = 0; i < history->len; i++) {
        const RotaRecord *run = history->pdata[i];

        if (record_follows(run) && run->started != ROTA_NEVER && is_judged(world, run))
            check_leaders(world, history, run);
    }
    for (const Model *job = world->jobs; job < world->jobs + JOBS; job++) {
        if (job->leaders)
            check_rounds(world, history, job, until);
    }
}

/* Deeds */

static Model *any_job(World *world)
{
    return &world->jobs[roll(world, JOBS)];
}

static void pass_time(World *world)
{
    rig_pass(world->rig, PICK("1s", "3s", "8s", "21s", "50s"));
}

static void break_or_mend(World *world)
{
    const Model *job = any_job(world);

    site_break(world->rig, job->name, roll(world, 3) == 0);
}

static void repair(World *world)
{
    const Model *job = any_job(world);

    site_break(world->rig, job->name, false);
    site_act(world->rig, ACTION_TRIGGER, job->name);
}

static void pause_or_resume(World *world)
{
    const Model *job = any_job(world);

    site_act(world->rig, roll(world, 4) ? ACTION_RESUME : ACTION_PAUSE, job->name);
}

/* A backfill is refused while the job is paused, or has one. */
static void run_again(World *world)
{
    const Model *job = any_job(world);
    Rhythm rhythm = rhythm_of(world, job);
    RotaInstant past = wall(world) - (30 + roll(world, 150)) * ROTA_SECOND;
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(TimeRange));
    ActionRequest asked = { ACTION_BACKFILL, .ranges = ranges };

    g_array_append_vals(ranges, &(TimeRange){ past - ROTA_MINUTE, past }, 1);
    if (rhythm.period && roll(world, 3))
        asked = (ActionRequest){ ACTION_TRIGGER, .slot = nearest_slot(rhythm, past) };
    site_ask(world->rig, job->name, asked, NULL);
}

static void reload(World *world)
{
    invent_keys(world, any_job(world));
    site_reload(world->rig, write_file(world));
}

static void restart(World *world)
{
    site_restart(world->rig, PICK("0", "20s", "3m"));
}

/* The ends of the runs that it cuts off may be told by nobody. */
static void crash(World *world)
{
    g_hash_table_remove_all(world->going);
    site_crash(world->rig);
}

/* Lets all that is under way end, and judges the rounds so far. */
static void settle(World *world)
{
    RotaInstant until = wall(world);

    for (const Model *job = world->jobs; job < world->jobs + JOBS; job++) {
        site_break(world->rig, job->name, false);
        site_act(world->rig, ACTION_RESUME, job->name);
        site_act(world->rig, ACTION_CANCEL, job->name);
    }
    rig_pass(world->rig, "3m");
    for (const Model *job = world->jobs; job < world->jobs + JOBS; job++)
        site_act(world->rig, ACTION_CANCEL, job->name);
    check_history(world, until);
}

static void play(World *world)
{
    static void (*const deeds[])(World *) = {
        pass_time,     pass_time, pass_time, pass_time,       pass_time,       pass_time,
        break_or_mend, repair,    repair,    pause_or_resume, pause_or_resume, break_or_mend,
        run_again,     run_again, reload,    restart,         crash,
    };

    if (g_test_verbose())
        g_test_message("%s", write_file(world));
    for (int i = 0; i < DEEDS; i++)
        deeds[roll(world, G_N_ELEMENTS(deeds))](world);
    settle(world);
}

TEST(run_program)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(GPOINTER_TO_UINT(data));
    g_autoptr(GHashTable) going =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rota_record_free);
    g_autoptr(GHashTable) begun = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    World world = { rig, random, .going = going, .begun = begun };

    for (int i = 0; i < JOBS; i++)
        invent_job(&world, i);
    rota_events_listen(rig->events, hear, &world);
    site_start(rig, write_file(&world));

    /* No real trigger comes in the very nanosecond of a slot. */
    rig_pass(rig, "1ms");
    world.graph_since = wall(&world);
    play(&world);

    /* The second graph finds the first one's rounds open, and its runs going. */
    invent_job(&world, 1 + roll(&world, JOBS - 1));
    world.graph_since = wall(&world) + ROTA_MINUTE;
    site_reload(rig, write_file(&world));
    play(&world);
    rota_events_unlisten(rig->events, hear, &world);
}

/* With `-m slow`, many more programs. */
void add_random_chains(void)
{
    for (unsigned seed = 1; seed <= (g_test_slow() ? 50 * site_programs : site_programs); seed++) {
        g_autofree char *name = g_strdup_printf("/random/graph_%u_keeps_to_its_rounds", seed);
        site_add(name, run_program, GUINT_TO_POINTER(seed));
    }
}
