/* Works out what follows from each job's place among its leaders: its ChainSpec. */

#include "config/reader.h"
#include "model/params.h"
#include "model/trigger.h"

/* Slots are compared from a fixed instant, so that every node, at any time, finds the same. */
#define SAMPLE_START (1704067200 * ROTA_SECOND)
enum { SAMPLE_SIZE = 64 };

/* Months differ in length, and so do days. Spacings within this ratio count as equal. */
#define SAME_SPACING 1.05

static SlotSeries sample_series(const JobSpec *clock)
{
    JobState state = { .retired = true };

    for (unsigned i = 0; i < clock->when.count; i++) {
        const Trigger *trigger = &clock->when.items[i];

        if (trigger->kind->reset)
            trigger->kind->reset(trigger, &clock->when, &state, SAMPLE_START);
    }
    return series_of(clock, &state);
}

static double mean_spacing(const SlotSeries *slots)
{
    RotaInstant first = series_after(slots, SAMPLE_START), last = first;
    int gaps = 0;

    for (RotaInstant next; gaps < SAMPLE_SIZE && last != ROTA_NEVER &&
                           (next = series_after(slots, last)) != ROTA_NEVER;
         gaps++)
        last = next;
    return gaps ? (double)(last - first) / gaps : (double)ROTA_NEVER;
}

static bool is_same_spacing(double ratio)
{
    return ratio <= SAME_SPACING && ratio >= 1 / SAME_SPACING;
}

/* From a slot of `a` to the nearest of `b`. It takes the second, which has others on both sides. */
static RotaDuration find_offset(const SlotSeries *a, const SlotSeries *b, bool prefers_later)
{
    RotaInstant first = series_after(a, SAMPLE_START);
    RotaInstant second = first == ROTA_NEVER ? first : series_after(a, first);
    RotaInstant slot = second == ROTA_NEVER ? first : second;

    return slot == ROTA_NEVER ? 0 : series_nearest(b, slot, prefers_later) - slot;
}

/* The one whose slots are further apart; or else the one whose slot is the later of a pair. */
static const JobSpec *choose_clock(const JobSpec *a, const JobSpec *b)
{
    if (!a || !b || a == b)
        return a ? a : b;

    SlotSeries of_a = sample_series(a), of_b = sample_series(b);
    double ratio = mean_spacing(&of_a) / mean_spacing(&of_b);
    if (!is_same_spacing(ratio))
        return ratio > 1 ? a : b;
    return find_offset(&of_a, &of_b, true) > 0 ? b : a;
}

/* An interval's true grid is not known here, and summer time does not move it. */
static void set_offsets(Loaded *loaded, JobSpec *job)
{
    RotaDuration *offsets = rota_arena_new(&loaded->arena, RotaDuration, job->when.after.count);
    SlotSeries rounds = sample_series(job->chain.clock);

    for (size_t i = 0; i < job->when.after.count; i++) {
        const JobSpec *clock = job_spec_clock(job->when.after.items[i]);

        if (!clock || clock == job->chain.clock)
            continue;

        SlotSeries slots = sample_series(clock);
        if (!rounds.every && !slots.every &&
            is_same_spacing(mean_spacing(&rounds) / mean_spacing(&slots)))
            offsets[i] = find_offset(&rounds, &slots, false);
    }
    job->chain.offsets = offsets;
}

static void add_reader(const JobSpec *job, char *name)
{
    unsigned depth = GPOINTER_TO_UINT(g_hash_table_lookup(job->chain.readers, name));

    g_hash_table_insert(job->chain.readers, name, GUINT_TO_POINTER(MAX(depth, job->chain.depth)));
}

static void add_inputs(const JobSpec *job)
{
    for (size_t i = 0; i < job->inputs->param_count; i++)
        add_reader(job, g_strconcat(VALUE_PARAM, job->inputs->params[i].name, NULL));
    for (const char *const *name = job->inputs->results; *name; name++)
        add_reader(job, g_strdup(*name));
}

/* All of its leaders have their places. */
static void place(Loaded *loaded, JobSpec *job)
{
    ChainSpec *chain = &job->chain;

    for (size_t i = 0; i < job->when.after.count; i++) {
        const JobSpec *leader = job->when.after.items[i];
        const JobSpec *source = leader->when.after.count ? leader->chain.source : leader;

        chain->clock = choose_clock(chain->clock, job_spec_clock(leader));
        chain->source = i == 0 || chain->source == source ? source : NULL;
        chain->has_events |= job_has_events(leader);
        chain->depth = MAX(chain->depth, leader->chain.depth + 1);
    }
    if (chain->clock && job->when.after.count > 1)
        set_offsets(loaded, job);
    if (!loaded->readers)
        loaded->readers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    chain->readers = loaded->readers;
    if (job->inputs)
        add_inputs(job);
}

/* From the top down. A job in a cycle, which is refused elsewhere, is never reached. */
void reader_place_followers(ConfigReader *reader)
{
    size_t count = reader->loaded->config.job_count;
    size_t *placed_leaders = rota_arena_new(&reader->scratch, size_t, count);
    GQueue placed = G_QUEUE_INIT;

    for (size_t i = 0; i < count; i++) {
        if (reader->jobs[i].when.after.count > 0)
            continue;
        reader_supply_inputs(reader, &reader->jobs[i]);
        if (reader->jobs[i].followers.count > 0)
            g_queue_push_tail(&placed, &reader->jobs[i]);
    }
    for (const JobSpec *leader; (leader = g_queue_pop_head(&placed));) {
        for (size_t i = 0; i < leader->followers.count; i++) {
            JobSpec *job = &reader->jobs[leader->followers.items[i]->index];

            if (++placed_leaders[job->index] < job->when.after.count)
                continue;
            reader_supply_inputs(reader, job);
            place(reader->loaded, job);
            g_queue_push_tail(&placed, job);
        }
    }
}
