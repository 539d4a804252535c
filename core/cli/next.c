/* rota next: prints the coming slots of one expression. */

#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "lib/base/time.h"
#include "lib/calendar/instant.h"
#include "lib/calendar/schedule.h"

enum { USUAL_COUNT = 5 };

typedef struct {
    const RotaSchedule *schedule;
    const RotaZone *zone; /* for what is read and printed */
    RotaInstant from;
    int64_t count;
    bool in_utc, as_json;
} SlotQuery;

static bool names_a_file(char **words)
{
    while (*words && !g_file_test(*words, G_FILE_TEST_EXISTS))
        words++;
    return *words != NULL;
}

/* Joining the words would do, until the day that the shell finds a file for a star. */
static ExitStatus refuse_unquoted(char **words)
{
    if (names_a_file(words))
        return complain(STATUS_USAGE,
                        "the shell put file names in place of the expression's stars; "
                        "quote it, as in: rota next '30 2 * * *'");

    g_autofree char *joined = g_strjoinv(" ", words);
    g_autofree char *quoted = g_shell_quote(joined);
    return complain(STATUS_USAGE, "the expression must be one argument; quote it: rota next %s",
                    quoted);
}

static RotaInstantText format_slot(const SlotQuery *query, RotaInstant slot)
{
    if (query->in_utc)
        return rota_instant_format(slot);
    return rota_instant_format_at(slot, rota_zone_offset(query->zone, slot));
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
    if (invocation->count > 1)
        return refuse_unquoted(invocation->arguments);

    g_autoptr(GError) error = NULL;
    g_autoptr(RotaZone) zone = rota_zone_get(invocation_flag(invocation, "tz"), &error);
    g_autoptr(RotaSchedule) schedule =
        zone ? rota_schedule_parse_in(invocation->arguments[0], zone, &error) : NULL;
    if (!schedule)
        return complain(STATUS_USAGE, "%s", error->message);

    /* An expression's own TZ= goes before --tz. */
    const char *from = invocation_flag(invocation, "from");
    SlotQuery query = {
        .schedule = schedule,
        .zone = rota_schedule_zone(schedule) ? rota_schedule_zone(schedule) : zone,
        .from = rota_clock_wall_second(),
        .count = USUAL_COUNT,
        .in_utc = invocation_flag(invocation, "utc"),
        .as_json = invocation_flag(invocation, "json"),
    };
    if (!invocation_count(invocation, "count", &query.count, &error))
        return complain(STATUS_USAGE, "%s", error->message);
    if (from && !rota_instant_parse(from, query.zone, &query.from, &error))
        return complain(STATUS_USAGE, "--from: %s", error->message);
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
