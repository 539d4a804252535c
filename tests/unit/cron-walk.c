/* Compares "next" with a walk along the C library's clock, in every zone of the machine.
 *
 * The walk shares no code with rota. Its seed is fixed; with -m thorough it is GTest's own, and
 * every offset change is visited in place of a sample. */

#include <stdlib.h>
#include <time.h>

#include "schedules.h"

#define DATABASE "/usr/share/zoneinfo"

enum { MINUTE = 60, HOUR = 3600, DAY = 86400, WEEK = 7 * DAY, SAMPLES_AN_ERA = 2, PATTERNS = 8 };
enum { SECONDS, MINUTES, HOURS, DAYS, MONTHS, WEEKDAYS, FIELDS };

/* A random expression, with what it allows. */
typedef struct {
    GString *text;
    bool allows[FIELDS][60];
    bool starred[FIELDS];
} Pattern;

/* One step of the walk. */
typedef struct {
    time_t time, shown;
    struct tm fields;
} Tick;

static const int firsts[FIELDS] = { 0, 0, 0, 1, 1, 0 };
static const int counts[FIELDS] = { 60, 60, 24, 31, 12, 7 };

static int value_in(const struct tm *time, int field)
{
    const int values[FIELDS] = {
        time->tm_sec, time->tm_min, time->tm_hour, time->tm_mday, time->tm_mon + 1, time->tm_wday,
    };

    return values[field];
}

static long offset_at(time_t time)
{
    struct tm local;

    return localtime_r(&time, &local)->tm_gmtoff;
}

/* Writes a star or a range that starts near `near`, so that slots fall around the change. */
static void add_field(Pattern *pattern, GRand *random, int field, int near)
{
    int count = counts[field];
    bool is_star = g_rand_int_range(random, 0, 10) < (field >= DAYS ? 7 : 3);
    int step = field >= DAYS && g_rand_boolean(random) ? 1 : g_rand_int_range(random, 1, count / 3);
    int start =
        is_star ? 0 : (near - firsts[field] + count - g_rand_int_range(random, 0, 3)) % count;
    int length = is_star ? count - 1 : g_rand_int_range(random, 0, count);

    pattern->starred[field] = is_star;
    for (int i = 0; i <= length; i += step)
        pattern->allows[field][firsts[field] + (start + i) % count] = true;
    if (is_star)
        g_string_append_printf(pattern->text, " */%d", step);
    else
        g_string_append_printf(pattern->text, " %d-%d/%d", firsts[field] + start,
                               firsts[field] + (start + length) % count, step);
}

static void make_pattern(Pattern *pattern, GRand *random, const struct tm *near, bool has_seconds)
{
    pattern->allows[SECONDS][0] = !has_seconds;
    for (int field = has_seconds ? SECONDS : MINUTES; field < FIELDS; field++)
        add_field(pattern, random, field, value_in(near, field));
}

static bool matches(const Pattern *pattern, const struct tm *time)
{
    bool day = pattern->allows[DAYS][time->tm_mday];
    bool weekday = pattern->allows[WEEKDAYS][time->tm_wday];

    return pattern->allows[SECONDS][time->tm_sec] && pattern->allows[MINUTES][time->tm_min] &&
           pattern->allows[HOURS][time->tm_hour] && pattern->allows[MONTHS][time->tm_mon + 1] &&
           (pattern->starred[DAYS] || pattern->starred[WEEKDAYS] ? day && weekday : day || weekday);
}

/* `reached` is the latest time that the clock had shown before this tick. */
static bool is_due(const Pattern *pattern, const Tick *tick, time_t reached, int stride)
{
    struct tm skipped;

    if (pattern->starred[MINUTES] || pattern->starred[HOURS])
        return matches(pattern, &tick->fields);
    for (time_t shown = reached + stride; shown < tick->shown; shown += stride) {
        if (matches(pattern, gmtime_r(&shown, &skipped)))
            return true;
    }
    return tick->shown > reached && matches(pattern, &tick->fields);
}

/* From every tick, the next slot must be the next tick that is due. Returns how many were. */
static unsigned compare(const Pattern *pattern, const char *zone, const GArray *ticks, int stride)
{
    g_autoptr(RotaSchedule) schedule = rota_schedule_parse(pattern->text->str, zone, NULL);
    const Tick *tick = &g_array_index(ticks, Tick, 0);
    time_t reached = tick->shown;
    RotaInstant promised = 0;
    unsigned slots = 0;

    for (unsigned i = 1; i < ticks->len; i++, tick++) {
        RotaInstant next =
            schedule ? rota_schedule_next(schedule, tick->time * ROTA_SECOND) : ROTA_NEVER;
        RotaInstant coming = tick[1].time * ROTA_SECOND;
        bool due = is_due(pattern, &tick[1], reached, stride);

        if ((due ? next != coming : next <= coming) || (promised && next != promised))
            g_error("<%s> in %s after %s gives %s", pattern->text->str, zone,
                    rota_instant_format(tick->time * ROTA_SECOND).text,
                    rota_instant_format(next).text);
        promised = due ? 0 : next;
        reached = MAX(reached, tick[1].shown);
        slots += due;
    }
    return slots;
}

static GArray *walk(time_t from, time_t until, int stride)
{
    GArray *ticks = g_array_new(FALSE, FALSE, sizeof(Tick));

    for (Tick tick = { .time = from }; tick.time <= until; tick.time += stride) {
        tick.shown = tick.time + localtime_r(&tick.time, &tick.fields)->tm_gmtoff;
        g_array_append_val(ticks, tick);
    }
    return ticks;
}

/* Goes by seconds where an offset has any, and now and then elsewhere. */
static unsigned check_change(const char *zone, GRand *random, time_t change)
{
    long before = offset_at(change - 1), after = offset_at(change);
    bool by_seconds = before % MINUTE || after % MINUTE || change % MINUTE ||
                      g_rand_int_range(random, 0, 100) == 0;
    int stride = by_seconds ? 1 : MINUTE;
    long reach = labs(after - before) + 180 * stride;
    g_autoptr(GArray) ticks = walk(change - reach, change + reach, stride);
    time_t shown = change + MIN(before, after);
    unsigned slots = 0;
    struct tm near;

    gmtime_r(&shown, &near);
    for (int i = 0; i < PATTERNS; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        Pattern pattern = { .text = text };

        make_pattern(&pattern, random, &near, by_seconds);
        slots += compare(&pattern, zone, ticks, stride);
    }
    return slots;
}

/* The first second in (from, until] whose offset is not that of `from`. */
static time_t bisect(time_t from, time_t until)
{
    for (long offset = offset_at(from); until - from > 1;) {
        time_t middle = from + (until - from) / 2;
        *(offset_at(middle) == offset ? &from : &until) = middle;
    }
    return until;
}

/* On its way, it checks rota's offset for each week. */
static GArray *find_changes(const char *name, time_t from, time_t until)
{
    g_autoptr(RotaZone) zone = rota_zone_get(name, NULL);
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(time_t));
    long offset = offset_at(from);

    g_assert_nonnull(zone);
    for (time_t time = from + WEEK; time < until; time += WEEK) {
        long previous = offset;

        offset = offset_at(time);
        g_assert_cmpint(rota_zone_offset(zone, time * ROTA_SECOND), ==, offset);
        if (offset != previous)
            g_array_append_vals(changes, &(time_t){ bisect(time - WEEK, time) }, 1);
    }
    return changes;
}

/* Besides its sample, it takes each change that is not by one hour. */
static unsigned check_era(const char *zone, GRand *random, const char *from, const char *until)
{
    g_autoptr(GArray) changes = find_changes(zone, (time_t)(instant_of(from) / ROTA_SECOND),
                                             (time_t)(instant_of(until) / ROTA_SECOND));
    unsigned wanted = g_test_thorough() ? changes->len : SAMPLES_AN_ERA;
    unsigned slots = 0;

    for (unsigned i = 0; i < changes->len; i++) {
        time_t change = g_array_index(changes, time_t, i);
        bool is_picked = (unsigned)g_rand_int_range(random, 0, (int)(changes->len - i)) < wanted;

        wanted -= is_picked;
        if (is_picked || labs(offset_at(change) - offset_at(change - 1)) != HOUR)
            slots += check_change(zone, random, change);
    }
    return slots;
}

/* Links are other names for zones that are listed anyway. */
static void list_zones(GPtrArray *zones, const char *prefix)
{
    g_autofree char *path = g_build_filename(DATABASE, prefix, NULL);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);

    if (!dir && *prefix && !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        g_ptr_array_add(zones, g_strdup(prefix));
    for (const char *entry; dir && (entry = g_dir_read_name(dir));) {
        g_autofree char *name = g_build_filename(prefix, entry, NULL);
        if (g_ascii_isupper(*entry) && !g_str_equal(entry, "SECURITY"))
            list_zones(zones, name);
    }
}

static void test_next_agrees_with_a_walk(gconstpointer data)
{
    const char *const *era = data;
    g_autoptr(GPtrArray) zones = g_ptr_array_new_with_free_func(g_free);
    unsigned slots = 0;

    if (sizeof(time_t) < 8) {
        g_test_skip("the C library's time ends in 2038");
        return;
    }
    list_zones(zones, "");
    for (unsigned i = 0; i < zones->len; i++) {
        const char *zone = zones->pdata[i];
        g_autofree char *variable = g_strconcat(":", zone, NULL);
        g_autoptr(GRand) random =
            g_rand_new_with_seed(g_test_thorough() ? (guint32)g_test_rand_int() : g_str_hash(zone));

        g_setenv("TZ", variable, TRUE);
        tzset();
        slots += check_era(zone, random, era[0], era[1]);
    }
    g_test_message("%u slots in %u zones", slots, zones->len);
    g_assert_cmpuint(slots, >, 10000);
}

int main(int argc, char **argv)
{
    static const char *const listed[] = { "1970-01-01", "2037-01-01" };
    static const char *const past_2037[] = { "2037-01-01", "2045-01-01" };
    static const char *const far[] = { "2196-01-01", "2202-01-01" };

    g_test_init(&argc, &argv, NULL);
    g_unsetenv("TZDIR");
    g_test_add_data_func("/cron-walk/next-agrees-from-1970", listed, test_next_agrees_with_a_walk);
    g_test_add_data_func("/cron-walk/next-agrees-past-2037", past_2037,
                         test_next_agrees_with_a_walk);
    g_test_add_data_func("/cron-walk/next-agrees-around-2200", far, test_next_agrees_with_a_walk);
    return g_test_run();
}
