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
} Request;

static void request_clear(Request *request)
{
    g_clear_pointer(&request->zone, rota_zone_unref);
    g_clear_pointer(&request->schedule, rota_schedule_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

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

static bool read_schedule(const Invocation *invocation, Request *request, GError **error)
{
    if (invocation->count > 1)
        return refuse_unquoted(invocation->arguments, error);
    request->zone = rota_zone_get(invocation_flag(invocation, "tz"), error);
    if (!request->zone)
        return false;
    request->schedule = rota_schedule_parse_in(invocation->arguments[0], request->zone, error);
    return request->schedule != NULL;
}

/* An expression's own TZ= goes before --tz, for what is read and printed too. */
static const RotaZone *zone_of(const Request *request)
{
    const RotaZone *own = rota_schedule_zone(request->schedule);

    return own ? own : request->zone;
}

static bool read_request(const Invocation *invocation, Request *request, GError **error)
{
    const char *from = invocation_flag(invocation, "from");

    request->from = rota_clock_wall_second();
    request->count = USUAL_COUNT;
    request->in_utc = invocation_flag(invocation, "utc");
    request->as_json = invocation_flag(invocation, "json");
    if (!read_schedule(invocation, request, error) ||
        !invocation_count(invocation, "count", &request->count, error))
        return false;
    if (!from || rota_instant_parse(from, zone_of(request), &request->from, error))
        return true;
    g_prefix_error(error, "--from: ");
    return false;
}

static RotaInstantText format_slot(const Request *request, RotaInstant slot)
{
    if (request->in_utc)
        return rota_instant_format(slot);
    return rota_instant_format_at(slot, rota_zone_offset(zone_of(request), slot));
}

static Json *slot_to_json(const Request *request, RotaInstant slot)
{
    Json *json = json_begin();

    json_put_instant(json, "due", slot);
    json_put_text(json, "local", format_slot(request, slot).text);
    return json;
}

/* Returns how many there were. */
static int64_t print_slots(const Request *request)
{
    RotaInstant slot = request->from;
    JsonList list = { 0 };
    int64_t printed = 0;

    for (; printed < request->count && !ferror(stdout); printed++) {
        slot = rota_schedule_next(request->schedule, slot);
        if (slot == ROTA_NEVER)
            break;
        if (request->as_json)
            list_add(&list, slot_to_json(request, slot));
        else
            puts(format_slot(request, slot).text);
    }
    if (request->as_json)
        list_end(&list);
    return printed;
}

static ExitStatus run_next(const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    g_auto(Request) request = { 0 };

    if (!read_request(invocation, &request, &error))
        return complain(STATUS_USAGE, "%s", error->message);
    if (print_slots(&request) == 0)
        return complain(STATUS_OK, "the schedule has no time after %s",
                        format_slot(&request, request.from).text);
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
