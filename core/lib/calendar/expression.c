/* Reads what may stand around or in place of cron's fields: a zone, and the @ names. */

#include <string.h>

#include "lib/base/error.h"
#include "lib/base/quantity.h"
#include "lib/base/suggest.h"
#include "lib/calendar/dialects.h"
#include "lib/calendar/schedule-private.h"

static const struct {
    const char *name, *fields;
} shorthands[] = {
    { "@yearly", "0 0 1 1 *" }, { "@annually", "0 0 1 1 *" }, { "@monthly", "0 0 1 * *" },
    { "@weekly", "0 0 * * 0" }, { "@daily", "0 0 * * *" },    { "@midnight", "0 0 * * *" },
    { "@hourly", "0 * * * *" },
};

static bool is_word(const char *text, const char *word)
{
    size_t length = (size_t)(skip_word(text) - text);

    return length == strlen(word) && g_ascii_strncasecmp(text, word, length) == 0;
}

static bool read_interval(const char *text, RotaDuration *interval, GError **error)
{
    g_autofree char *duration = g_strstrip(g_strdup(text));

    if (*duration == '\0')
        return rota_invalid(error, "@every has no duration; write one, as in \"@every 1h30m\"");
    if (!rota_duration_parse(duration, interval, error))
        return false;
    return *interval > 0 || rota_invalid(error, "an interval must be above zero");
}

static bool refuse_name(const char *text, GError **error)
{
    g_autofree char *name = g_strndup(text, (size_t)(skip_word(text) - text));
    g_autoptr(GString) known = g_string_new("; the names are");
    RotaSuggestion suggestion = { .typed = name };

    if (is_word(text, "@reboot"))
        return rota_invalid(error, "@reboot names no times: it means `at: boot`, once each time "
                                   "the machine starts");
    for (size_t i = 0; i < G_N_ELEMENTS(shorthands); i++) {
        g_string_append_printf(known, " %s,", shorthands[i].name);
        rota_suggestion_offer(&suggestion, shorthands[i].name);
    }
    g_string_append(known, " @every and @reboot");
    rota_suggestion_offer(&suggestion, "@every");
    rota_suggestion_offer(&suggestion, "@reboot");

    g_autofree char *hint = rota_suggestion_hint(&suggestion, known->str);
    return rota_invalid(error, "unknown schedule name \"%.60s\"%s", name, hint);
}

static bool read_shorthand(const char *text, Cron *cron, GError **error)
{
    const char *rest = skip_blanks(skip_word(text));

    for (size_t i = 0; i < G_N_ELEMENTS(shorthands); i++) {
        if (!is_word(text, shorthands[i].name))
            continue;
        if (*rest)
            return rota_invalid(error,
                                "\"%.60s\" follows %s, which stands alone; a job's command goes "
                                "under `run`",
                                rest, shorthands[i].name);
        return cron_parse(shorthands[i].fields, cron, error);
    }
    return refuse_name(text, error);
}

/* Where the name begins after a leading TZ= or CRON_TZ=; NULL if there is neither. */
static const char *find_zone_name(const char *text)
{
    if (!g_ascii_isalpha(*text))
        return NULL;
    if (g_ascii_strncasecmp(text, "CRON_", strlen("CRON_")) == 0)
        text += strlen("CRON_");
    return g_ascii_strncasecmp(text, "TZ=", strlen("TZ=")) == 0 ? text + strlen("TZ=") : NULL;
}

/* Replaces `zone` if the text names its own, and moves `text` past that. */
static bool read_zone(const char **text, RotaZone **zone, GError **error)
{
    const char *start = find_zone_name(*text);

    if (!start)
        return true;

    const char *end = skip_word(start);
    g_autofree char *name = g_strndup(start, (size_t)(end - start));
    rota_zone_unref(*zone);
    *zone = rota_zone_get(name, error);
    *text = skip_blanks(end);
    return *zone != NULL;
}

/* Replaces the error's message if the fields, which follow any zone at `start`, are written for
 * another scheduler. */
static void blame_dialect(const char *start, const char *fields, GError **error)
{
    g_autofree char *zone = g_strndup(start, (size_t)(fields - start));
    g_autofree char *sentence = error ? dialect_explain(zone, fields) : NULL;

    if (!sentence)
        return;
    g_clear_error(error);
    rota_error_set(error, ROTA_ERROR_INVALID, "%s", sentence);
}

/* Takes the caller's reference to the zone, which spares most expressions a second one. */
static RotaSchedule *read_expression(const char *text, RotaZone *given_zone, GError **error)
{
    g_autoptr(RotaZone) zone = given_zone;
    const char *start = text;
    RotaDuration interval;
    Cron cron;

    if (!read_zone(&text, &zone, error))
        return NULL;
    if (*text == '@' && is_word(text, "@every"))
        return read_interval(skip_word(text), &interval, error)
                   ? rota_schedule_new_interval(interval)
                   : NULL;
    if (!(*text == '@' ? read_shorthand(text, &cron, error) : cron_parse(text, &cron, error))) {
        blame_dialect(start, text, error);
        return NULL;
    }

    RotaSchedule *schedule = schedule_new_cron(&cron, g_steal_pointer(&zone));
    schedule->quartz_weekdays = dialect_quartz_weekdays(text);
    return schedule;
}

/* Replaces the error's message if the text is a name without its @, as systemd has them. */
static void blame_bare_name(const char *text, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shorthands); i++) {
        if (!is_word(text, shorthands[i].name + 1) || *skip_blanks(skip_word(text)))
            continue;
        g_clear_error(error);
        rota_error_set(error, ROTA_ERROR_INVALID, "a schedule's name begins with @; write \"%s\"",
                       shorthands[i].name);
    }
}

static RotaSchedule *parse(const char *expression, RotaZone *zone, GError **error)
{
    RotaSchedule *schedule = read_expression(skip_blanks(expression), zone, error);

    if (schedule)
        return schedule;
    blame_bare_name(skip_blanks(expression), error);
    cron_blame_lookalike(expression, error);
    return NULL;
}

RotaSchedule *rota_schedule_parse_in(const char *expression, RotaZone *zone, GError **error)
{
    return parse(expression, rota_zone_ref(zone), error);
}

RotaSchedule *rota_schedule_parse(const char *expression, const char *zone, GError **error)
{
    g_return_val_if_fail(expression, NULL);

    RotaZone *found = rota_zone_get(zone, error);
    return found ? parse(expression, found, error) : NULL;
}
