/* Finds the slot, or the range of time, that somebody means by a text. */

#include "control/typed-slots.h"

#include "lib/base/error.h"
#include "lib/calendar/instant.h"

const RotaZone *slot_zone(const JobSpec *job)
{
    const JobSpec *clock = job_spec_clock(job);

    return (clock ? clock : job)->when.zone;
}

RotaInstantText slot_format(const JobSpec *job, RotaInstant slot)
{
    return rota_instant_format_at(slot, rota_zone_offset(slot_zone(job), slot));
}

static void copy_state(const JobView *view, gpointer state)
{
    *(JobState *)state = *view->state;
}

JobState jobs_find_state(Jobs *jobs, const JobSpec *clock)
{
    JobState state = { 0 };

    jobs_view(jobs, clock->name, copy_state, &state, NULL);
    return state;
}

SlotSeries jobs_find_series(Jobs *jobs, const JobSpec *clock)
{
    JobState state = jobs_find_state(jobs, clock);

    return series_of(clock, &state);
}

static bool needs_state(const JobSpec *clock)
{
    for (unsigned i = 0; i < clock->when.count; i++) {
        if (clock->when.items[i].kind->next && !clock->when.items[i].kind->has_schedules)
            return true;
    }
    return false;
}

static bool refuse_no_slot(const char *text, const JobSpec *job, const SlotSeries *slots,
                           RotaPeriod period, GError **error)
{
    RotaInstant earlier = series_until(slots, period.first);
    RotaInstant later = series_after(slots, period.last);
    g_autoptr(GString) words = g_string_new(NULL);

    g_string_printf(words, "job \"%s\" has no slot %s %s", job->name, period.is_day ? "on" : "at",
                    text);
    if (earlier && later != ROTA_NEVER)
        g_string_append_printf(words, "; the nearest are %s and %s", slot_format(job, earlier).text,
                               slot_format(job, later).text);
    else if (earlier || later != ROTA_NEVER)
        g_string_append_printf(words, "; the nearest is %s",
                               slot_format(job, earlier ? earlier : later).text);
    return rota_invalid(error, "%s", words->str);
}

bool slot_parse(const char *text, const JobSpec *job, const JobState *state, RotaInstant *slot,
                GError **error)
{
    const JobSpec *clock = job_spec_clock(job);
    RotaPeriod period;

    if (!rota_period_parse(text, slot_zone(job), &period, error))
        return false;
    if (period.first <= 0)
        return rota_invalid(error, "\"%s\" is too early for a slot; use a day after 1970-01-01",
                            text);
    if (!clock || (!state && needs_state(clock))) {
        *slot = period.first;
        return true;
    }

    SlotSeries slots = series_of(clock, state ? state : &(JobState){ 0 });
    RotaInstant first = series_after(&slots, period.first - 1);
    if (first > period.last)
        return refuse_no_slot(text, job, &slots, period, error);

    bool is_exact = !period.is_day && first == period.first;
    if (!is_exact && series_after(&slots, first) <= period.last)
        return rota_invalid(
            error, "job \"%s\" has several slots %s %s; give one in full, from %s to %s", job->name,
            period.is_day ? "on" : "at", text, slot_format(job, first).text,
            slot_format(job, series_until(&slots, period.last)).text);
    *slot = first;
    return true;
}

bool range_parse(const char *from, const char *until, const RotaZone *zone, TimeRange *range,
                 GError **error)
{
    RotaPeriod start = { .first = 1 }, end = { .last = ROTA_NEVER };

    if ((from && !rota_period_parse(from, zone, &start, error)) ||
        (until && !rota_period_parse(until, zone, &end, error)))
        return false;
    if (from && until && start.first > end.last)
        return rota_invalid(error, "the range is reversed: %s is after %s; swap the two", from,
                            until);
    *range = (TimeRange){ MAX(start.first, 1), MAX(end.last, 1) };
    return true;
}

char *job_name_quote(const char *name)
{
    return g_regex_match_simple("^[\\w./:@+-]+\\z", name, 0, 0) ? g_strdup(name)
                                                                : g_shell_quote(name);
}

char *slot_spell_trigger(const JobSpec *job, RotaInstant slot)
{
    g_autofree char *name = job_name_quote(job->name);

    return g_strdup_printf("rota trigger %s --due %s", name, slot_format(job, slot).text);
}

char *range_spell_backfill(const JobSpec *job, TimeRange range)
{
    g_autofree char *name = job_name_quote(job->name);

    return g_strdup_printf("rota backfill %s --from %s --until %s", name,
                           slot_format(job, range.first).text, slot_format(job, range.last).text);
}

TimeRange slots_span(Jobs *jobs, const JobSpec *job, const GArray *instants, GHashTable *except)
{
    SlotSeries slots = jobs_find_series(jobs, job_spec_clock(job));
    TimeRange span = { 0, 0 };

    for (unsigned i = 0; i < instants->len; i++) {
        RotaInstant due = g_array_index(instants, RotaInstant, i);

        if (series_after(&slots, due - 1) == due && !g_hash_table_contains(except, &due))
            span = (TimeRange){ span.first ? span.first : due, due };
    }
    return span;
}

static void note_runs(const JobView *view, gpointer going)
{
    for (size_t i = 0; i < view->run_count; i++) {
        const RotaRecord *run = view->runs[i].record;

        if (run->slot_kind != SLOT_NONE)
            g_hash_table_add(going, g_memdup2(&run->due, sizeof run->due));
    }
}

GHashTable *slots_find_going(Jobs *jobs, const JobSpec *job)
{
    GHashTable *going = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autofree const char **above = chain_list_jobs(job, CHAIN_ABOVE);

    jobs_view(jobs, job->name, note_runs, going, NULL);
    for (const char **name = above; *name; name++)
        jobs_view(jobs, *name, note_runs, going, NULL);
    return going;
}
