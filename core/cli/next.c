/* rota next: prints the coming slots of one expression. */

#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "lib/base/error.h"
#include "lib/base/time.h"
#include "lib/calendar/instant.h"
#include "lib/calendar/schedule.h"

enum { USUAL_COUNT = 5 };

typedef struct {
    RotaZone *zone;
    RotaSchedule *schedule;
    RotaInstant from;
    int64_t count;
    bool in_utc, as_json;
} SlotQuery;

static void query_clear(SlotQuery *query)
{
    g_clear_pointer(&query->zone, rota_zone_unref);
    g_clear_pointer(&query->schedule, rota_schedule_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SlotQuery, query_clear)

static bool names_a_file(char **words)
{
    while (*words && !g_file_test(*words, G_FILE_TEST_EXISTS))
        words++;
    return *words != NULL;
}

/* Joining the words would do, until the day that the shell finds a file for a star. */
static bool refuse_unquoted(char **words, GError **error)
{
    if (names_a_file(words))
        return rota_invalid(error, "the shell put file names in place of the expression's stars; "
                                   "quote it, as in: rota next '30 2 * * *'");

    g_autofree char *joined = g_strjoinv(" ", words);
    g_autofree char *quoted = g_shell_quote(joined);
    return rota_invalid(error, "the expression must be one argument; quote it: rota next %s",
                        quoted);
}

static bool read_schedule(const Invocation *invocation, SlotQuery *query, GError **error)
{
    if (invocation->count > 1)
        return refuse_unquoted(invocation->arguments, error);
    query->zone = rota_zone_get(invocation_flag(invocation, "tz"), error);
    if (!query->zone)
        return false;
    query->schedule = rota_schedule_parse_in(invocation->arguments[0], query->zone, error);
    return query->schedule != NULL;
}

/* An expression's own TZ= goes before --tz, for what is read and printed too. */
static const RotaZone *zone_of(const SlotQuery *query)
{
    const RotaZone *own = rota_schedule_zone(query->schedule);

    return own ? own : query->zone;
}

static bool read_query(const Invocation *invocation, SlotQuery *query, GError **error)
{
    const char *from = invocation_flag(invocation, "from");

    query->from = rota_clock_wall_second();
    query->count = USUAL_COUNT;
    query->in_utc = invocation_flag(invocation, "utc");
    query->as_json = invocation_flag(invocation, "json");
    if (!read_schedule(invocation, query, error) ||
        !invocation_count(invocation, "count", &query->count, error))
        return false;
    if (!from || rota_instant_parse(from, zone_of(query), &query->from, error))
        return true;
    g_prefix_error(error, "--from: ");
    return false;
}

static RotaInstantText format_slot(const SlotQuery *query, RotaInstant slot)
{
    if (query->in_utc)
        return rota_instant_format(slot);
    return rota_instant_format_at(slot, rota_zone_offset(zone_of(query), slot));
}

static Json *slot_to_json(const SlotQuery *query, RotaInstant slot)
{
    Json *json = json_begin();

    json_put_instant(json, "due", slot);
    json_put_text(json, "local", format_slot(query, slot).text);
    return json;
}

/* Returns how many there were. */
static int64_t print_slots(const SlotQuery *query)
{
    RotaInstant slot = query->from;
    JsonList list = { 0 };
    int64_t printed = 0;

    for (; printed < query->count && !ferror(stdout); printed++) {
        slot = rota_schedule_next(query->schedule, slot);
        if (slot == ROTA_NEVER)
            break;
        if (query->as_json)
            list_add(&list, slot_to_json(query, slot));
        else
            puts(format_slot(query, slot).text);
    }
    if (query->as_json)
        list_end(&list);
    return printed;
}

static ExitStatus run_next(const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    g_auto(SlotQuery) query = { 0 };

    if (!read_query(invocation, &query, &error))
        return complain(STATUS_USAGE, "%s", error->message);
    if (print_slots(&query) == 0)
        return complain(STATUS_OK, "the schedule has no time after %s",
                        format_slot(&query, query.from).text);
    return STATUS_OK;
}

static const Flag flags[] = {
    { "tz", 0, "ZONE", "The time zone (default: $TZ, then the machine's)" },
    { "from", 0, "INSTANT", "Start after this instant (default: now)" },
    { "count", 'n', "COUNT", "How many times to print (default: 5)" },
    { "utc", 0, NULL, "Print the times in UTC" },
    FLAG_JSON,
    { 0 },
};

const Command command_next = {
    .name = "next",
    .arguments = "EXPRESSION",
    .fewest = 1,
    .most = G_MAXUINT,
    .summary = "Print the coming times of a cron expression",
    .flags = flags,
    .run = run_next,
};
