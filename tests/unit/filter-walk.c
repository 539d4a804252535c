/* Compares `except`, `shift`, `from` and `until` with a walk over every day, on random jobs whose
 * weeks hold a change of the zone's offset. The walk has GLib's zones, and counts in minutes. */

#include "jobs-rig.h"
#include "lib/base/time.h"
#include "rules/slots.h"

enum { HOUR = 60, DAY = 24 * HOUR, WEEKS = 3, JOBS = 800 };

/* No slot moves further here, since no run of days that are left out is longer. */
enum { MARGIN = 45 * DAY };

typedef int64_t Minute; /* since 1970, in UTC or on the zone's clock */

static const struct {
    const char *zone, *change;
} places[] = {
    { "Europe/Berlin", "2027-03-28" },       { "Europe/Berlin", "2027-10-31" },
    { "America/Havana", "2027-03-14" },      { "America/Havana", "2027-11-07" },
    { "America/Santiago", "2027-04-04" },    { "Australia/Lord_Howe", "2027-04-04" },
    { "Australia/Lord_Howe", "2027-10-03" }, { "Pacific/Apia", "2011-12-30" },
};

typedef struct {
    Minute first, last;
} Minutes;

typedef struct {
    GTimeZone *zone;
    Minute start; /* of the weeks that are compared */
    unsigned weekdays;
    Minutes periods[3], time;
    unsigned period_count;
    bool has_time;
    int shift;
    Minute from, until; /* local; 0 for none */
    const char *cron;   /* or else: */
    Minute every;
} Plan;

static Minute offset_at(const Plan *plan, Minute time)
{
    int interval = g_time_zone_find_interval(plan->zone, G_TIME_TYPE_UNIVERSAL, time * 60);

    return g_time_zone_get_offset(plan->zone, interval) / 60;
}

static Minute local_of(const Plan *plan, Minute time)
{
    return time + offset_at(plan, time);
}

static Minute first_reaching(const Plan *plan, Minute local)
{
    Minute time = local - MAX(offset_at(plan, local - 2 * DAY), offset_at(plan, local + 2 * DAY));

    while (local_of(plan, time) < local)
        time++;
    return time;
}

static bool is_left_out(const Plan *plan, Minute local)
{
    Minute time = local % DAY;
    Minutes daily = plan->time;

    for (unsigned i = 0; i < plan->period_count; i++) {
        if (local >= plan->periods[i].first && local <= plan->periods[i].last)
            return true;
    }
    if (plan->has_time && (daily.first <= daily.last ? time >= daily.first && time <= daily.last
                                                     : time >= daily.first || time <= daily.last))
        return true;
    return plan->weekdays >> (local / DAY + 4) % 7 & 1;
}

static bool is_within_bounds(const Plan *plan, Minute time)
{
    return (!plan->from || time >= first_reaching(plan, plan->from)) &&
           (!plan->until || time <= first_reaching(plan, plan->until));
}

static void place_slot(const Plan *plan, Minute time, GTree *slots)
{
    Minute local = local_of(plan, time), moved = local;

    if (!is_within_bounds(plan, time))
        return;
    while (plan->shift && is_left_out(plan, moved) && ABS(moved - local) < MARGIN)
        moved += plan->shift * DAY;
    if (moved != local)
        time = first_reaching(plan, moved);
    if (!is_left_out(plan, moved) && is_within_bounds(plan, time) && time > plan->start &&
        time <= plan->start + WEEKS * 7 * DAY)
        g_tree_insert(slots, GINT_TO_POINTER(time), NULL);
}

static int compare_minutes(gconstpointer a, gconstpointer b)
{
    return GPOINTER_TO_INT(a) - GPOINTER_TO_INT(b);
}

static GTree *walk(const Plan *plan)
{
    GTree *slots = g_tree_new(compare_minutes);
    Minute first = plan->start - MARGIN, last = plan->start + WEEKS * 7 * DAY + MARGIN;

    if (plan->cron) {
        g_autoptr(RotaSchedule) cron =
            rota_schedule_parse(plan->cron, g_time_zone_get_identifier(plan->zone), NULL);

        for (Minute time = first;
             (time = rota_schedule_next(cron, time * ROTA_MINUTE) / ROTA_MINUTE) < last;)
            place_slot(plan, time, slots);
    } else if (!plan->from) {
        for (Minute time = plan->start - MARGIN / plan->every * plan->every; time < last;
             time += plan->every)
            place_slot(plan, time, slots);
    } else if (plan->every % DAY == 0) {
        for (Minute local = plan->from; local < last; local += plan->every)
            place_slot(plan, first_reaching(plan, local), slots);
    } else {
        for (Minute time = first_reaching(plan, plan->from); time < last; time += plan->every)
            place_slot(plan, time, slots);
    }
    return slots;
}

static GRand *generator;

static int pick(int count)
{
    return g_rand_int_range(generator, 0, count);
}

/* Offsets change in the small hours, so half of the times are there. */
static Minute pick_time(void)
{
    return 15 * pick(pick(2) ? 16 : 96);
}

/* A quarter of them, and never all. */
static unsigned pick_weekdays(void)
{
    unsigned days = 0;

    for (int day = 0; day < 7; day++)
        days |= (unsigned)(pick(4) == 0) << day;
    return days & ~(1U << pick(7));
}

static Plan make_plan(void)
{
    static const char *const crons[] = { "30 2 * * *",    "0 0 * * *",  "45 23 * * *",
                                         "*/45 * * * *",  "15 2 * * 0", "0 18 L * *",
                                         "0 1-3 * * 5-7", "0 12 * * 6" };
    static const Minute intervals[] = { 50, 7 * HOUR, DAY, 25 * HOUR, 2 * DAY, 7 * DAY, 14 * DAY };
    int place = pick(G_N_ELEMENTS(places));
    g_autofree char *midnight = g_strconcat(places[place].change, "T00:00:00Z", NULL);
    Minute change = instant_of(midnight) / ROTA_MINUTE;
    Plan plan = { g_time_zone_new_identifier(places[place].zone),
                  change - (3 + pick(12)) * DAY + pick_time(),
                  pick_weekdays(),
                  .period_count = (unsigned)pick(4),
                  .time = { pick_time(), pick_time() },
                  .has_time = pick(4) == 0,
                  .shift = pick(3) - 1 };

    for (unsigned i = 0; i < plan.period_count; i++) {
        Minute day = change + (pick(11) - 7) * DAY;

        plan.periods[i] =
            pick(2) ? (Minutes){ day, day + (1 + pick(5)) * DAY - 1 }
                    : (Minutes){ day + pick_time(), day + (1 + pick(3)) * DAY + pick_time() };
    }
    if (pick(2))
        plan.from = change - pick(20) * DAY + pick_time();
    if (pick(4) == 0)
        plan.until = change + (1 + pick(8)) * DAY + pick_time();
    if (pick(2))
        plan.cron = crons[pick(G_N_ELEMENTS(crons))];
    else
        plan.every = intervals[pick(G_N_ELEMENTS(intervals))];
    return plan;
}

static void append_local(GString *text, const char *before, Minute local, const char *format)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(local * 60);
    g_autofree char *shown = g_date_time_format(time, format);

    g_string_append_printf(text, "%s%s", before, shown);
}

static char *write_job(const Plan *plan)
{
    static const char *const days[] = { "sun", "Mon", "tuesday", "wed", "THU", "fri", "Saturday" };
    GString *text = g_string_new(NULL);

    g_string_printf(text, "a: {timezone: %s, shift: %s, ", g_time_zone_get_identifier(plan->zone),
                    plan->shift < 0 ? "earlier"
                    : plan->shift   ? "later"
                                    : "none");
    if (plan->cron)
        g_string_append_printf(text, "schedule: '%s'", plan->cron);
    else
        g_string_append_printf(text, "every: %dm", (int)plan->every);
    if (plan->from)
        append_local(text, ", from: ", plan->from, "%F %R");
    if (plan->until)
        append_local(text, ", until: ", plan->until, "%F %R");
    g_string_append(text, ", except: [1999-01-01");
    for (int day = 0; day < 7; day++) {
        if (plan->weekdays >> day & 1)
            g_string_append_printf(text, ", %s", days[day]);
    }
    for (unsigned i = 0; i < plan->period_count; i++) {
        const char *format = plan->periods[i].last % DAY == DAY - 1 ? "%F" : "%F %R";

        append_local(text, ", '", plan->periods[i].first, format);
        append_local(text, "..", plan->periods[i].last, format);
        g_string_append_c(text, '\'');
    }
    if (plan->has_time) {
        append_local(text, ", '", plan->time.first, "%R");
        append_local(text, "..", plan->time.last, "%R'");
    }
    return g_string_free(g_string_append(text, "]}"), FALSE);
}

/* Both as a daemon goes from slot to slot, and as a chain or a backfill asks about any time. */
static void compare(const Plan *plan, const JobSpec *job, GTree *slots)
{
    RotaInstant start = plan->start * ROTA_MINUTE, before = start;
    Forecast forecast = forecast_begin(job, start);
    SlotSeries series = series_of(job, &forecast.state);

    for (GTreeNode *node = g_tree_node_first(slots); node; node = g_tree_node_next(node)) {
        RotaInstant slot = GPOINTER_TO_INT(g_tree_node_key(node)) * ROTA_MINUTE;
        RotaInstant between = before + (RotaDuration)(g_rand_double(generator) *
                                                      (double)(slot - before - ROTA_SECOND));

        g_assert_cmpstr(rota_instant_format(forecast.next).text, ==,
                        rota_instant_format(slot).text);
        g_assert_cmpint(series_after(&series, between), ==, slot);
        if (before > start && pick(20) == 0)
            g_assert_cmpint(series_until(&series, between), ==, before);
        forecast_advance(&forecast);
        before = slot;
    }
    g_assert_cmpint(forecast.next, >, start + WEEKS * 7 * ROTA_DAY);
}

/* With -m slow it tries other jobs each time, by the seed that GLib prints. */
TEST(random_filters_give_the_slots_of_a_walk)
{
    g_autoptr(GRand) seeded = generator =
        g_rand_new_with_seed(g_test_slow() ? (guint32)g_test_rand_int() : 1);

    for (int compared = 0; compared < JOBS;) {
        Plan plan = make_plan();
        g_autoptr(GTimeZone) zone = plan.zone;
        g_autoptr(GTree) slots = walk(&plan);
        g_autofree char *job = write_job(&plan);

        /* A job that is left with no slot at all is refused. */
        if (g_tree_nnodes(slots) == 0)
            continue;
        g_test_message("after %s: %s", rota_instant_format(plan.start * ROTA_MINUTE).text, job);
        rig_load(rig, job);
        compare(&plan, rig->config->jobs, slots);
        compared++;
    }
}

TEST(a_repeated_hour_is_kept_up_to_a_period_that_begins_in_it)
{
    rig_load(rig, "a: {timezone: Europe/Berlin, schedule: '*/30 * * * *', except: '2027-10-31 "
                  "02:30..2027-11-04'}");

    Forecast forecast = forecast_begin(rig->config->jobs, instant_of("2027-10-31T00:00:00Z"));
    g_assert_cmpint(forecast.next, ==, instant_of("2027-10-31T01:00:00Z"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD("filter", random_filters_give_the_slots_of_a_walk);
    ADD("filter", a_repeated_hour_is_kept_up_to_a_period_that_begins_in_it);
    return g_test_run();
}
