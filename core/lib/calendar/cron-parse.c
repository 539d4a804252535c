/* Reads the fields of a cron expression as a whole. */

#include <string.h>

#include "lib/base/error.h"
#include "lib/calendar/cron.h"

enum { FEWEST_FIELDS = 5, COMMON_YEAR = 2001, LEAP_YEAR = 2004 };

/* Where the first words of a text begin, and how many it has in all. */
typedef struct {
    const char *at[FIELD_COUNT + 1];
    size_t count;
} Words;

static void split(const char *text, Words *words)
{
    words->count = 0;
    for (text = skip_blanks(text); *text; text = skip_blanks(skip_word(text)), words->count++) {
        if (words->count < G_N_ELEMENTS(words->at))
            words->at[words->count] = text;
    }
}

static bool begins_with_any(const char *field)
{
    return *field == '*' || *field == '?';
}

/* Reads the first `count` words. Every set starts full, since most fields are a lone star. Even if
 * it fails, the caller frees cron->years. */
static inline bool read_fields(const Words *words, size_t count, Cron *cron, GError **error)
{
    size_t first = count == FEWEST_FIELDS ? FIELD_MINUTE : FIELD_SECOND;

    *cron = (Cron){
        .seconds = count == FEWEST_FIELDS ? BIT(0) : EVERY_MINUTE,
        .minutes = EVERY_MINUTE,
        .hours = EVERY_HOUR,
        .days = EVERY_DAY,
        .months = EVERY_MONTH,
        .weekdays = EVERY_WEEKDAY,
        .wild = *words->at[FIELD_MINUTE - first] == '*' || *words->at[FIELD_HOUR - first] == '*',
        .either_day = !begins_with_any(words->at[FIELD_DAY - first]) &&
                      !begins_with_any(words->at[FIELD_WEEKDAY - first]),
    };
    return cron_parse_fields((FieldId)first, words->at, count, cron, error);
}

/* Sooner or later, each month begins on each weekday, in a leap year and in a common one. */
static bool matches_in_some_year(const Cron *cron)
{
    if (cron->days & BIT(1) && cron->weekdays)
        return true;
    for (uint64_t months = cron->months; months; months &= months - 1) {
        unsigned month = lowest_bit(months);

        for (unsigned weekday = 0; weekday < 7; weekday++) {
            if (cron_days_of_month(cron, month_length(LEAP_YEAR, month), weekday) ||
                cron_days_of_month(cron, month_length(COMMON_YEAR, month), weekday))
                return true;
        }
    }
    return false;
}

static char *copy_word(const char *word)
{
    return g_strndup(word, (size_t)(skip_word(word) - word));
}

static bool is_single(uint64_t bits)
{
    return bits && !(bits & (bits - 1));
}

static bool has_plain_days(const Cron *cron)
{
    return !cron->from_end && !cron->nearest && !cron->weeks;
}

static const char *first_month_name(const Cron *cron)
{
    return cron_fields[FIELD_MONTH].names[lowest_bit(cron->months) - 1];
}

static bool refuse_days(const Cron *cron, GError **error)
{
    if (!has_plain_days(cron))
        return rota_invalid(error, "it never matches: none of its months has such a day");
    if (is_single(cron->months))
        return rota_invalid(error, "it never matches: %s has no day %u; L means the last day",
                            first_month_name(cron), lowest_bit(cron->days));
    return rota_invalid(error,
                        "it never matches: none of these months has a day %u; L means the last day",
                        lowest_bit(cron->days));
}

static bool refuse_years(const Cron *cron, const char *field, GError **error)
{
    g_autofree char *years = copy_word(field);

    if (has_plain_days(cron) && cron->weekdays == EVERY_WEEKDAY && is_single(cron->months))
        return rota_invalid(error, "it never matches: %s has no %s %u", years,
                            first_month_name(cron), lowest_bit(cron->days));
    return rota_invalid(error, "it never matches: %s has no such date", years);
}

static bool read_words(const Words *words, Cron *cron, GError **error)
{
    if (words->count == 0)
        return rota_invalid(error, "the schedule has no fields; write five, as in \"30 2 * * *\"");
    if (words->count < FEWEST_FIELDS || words->count > FIELD_COUNT)
        return rota_invalid(error,
                            "the schedule has %zu field%s; write five (minute hour day month "
                            "weekday), six with the second first, or seven with the year last",
                            words->count, words->count == 1 ? "" : "s");
    if (!read_fields(words, words->count, cron, error))
        return false;
    if (!matches_in_some_year(cron))
        return refuse_days(cron, error);
    if (cron->years && cron_first_match(cron, 0) == NO_MATCH)
        return refuse_years(cron, words->at[FIELD_YEAR], error);
    return true;
}

/* As opposed to a weekday or a year with a slip in it. */
static bool looks_like_command(const char *word)
{
    const CronField *weekday = &cron_fields[FIELD_WEEKDAY];

    for (unsigned i = 0; i < weekday->count; i++) {
        if (g_ascii_strncasecmp(word, weekday->names[i], 3) == 0)
            return false;
    }
    if (*word == '/')
        return !g_ascii_isdigit(word[1]);
    return g_ascii_isalpha(*word) ? skip_word(word) > word + 1 : strchr(".~$([{", *word) != NULL;
}

/* Replaces the error's message if the text is a whole line of a crontab. */
static void blame_command(const Words *words, GError **error)
{
    for (size_t count = FEWEST_FIELDS; count < words->count && count <= FIELD_COUNT; count++) {
        if (!looks_like_command(words->at[count]))
            continue;

        Cron cron;
        if (read_fields(words, count, &cron, NULL)) {
            g_clear_error(error);
            rota_error_set(error, ROTA_ERROR_INVALID,
                           "a command, \"%.60s\", follows the schedule; a job's command goes "
                           "under `run`",
                           words->at[count]);
        }
        g_free(cron.years);
        return;
    }
}

bool cron_parse(const char *text, Cron *cron, GError **error)
{
    Words words;

    split(text, &words);
    cron->years = NULL;
    if (read_words(&words, cron, error))
        return true;
    g_clear_pointer(&cron->years, g_free);
    blame_command(&words, error);
    return false;
}

void cron_blame_lookalike(const char *text, GError **error)
{
    static const struct {
        const char *character, *name, *meant;
    } lookalikes[] = {
        { "\u2013", "an en dash", "a hyphen (-)" },
        { "\u2014", "an em dash", "a hyphen (-)" },
        { "\u2212", "a minus sign", "a hyphen (-)" },
        { "\u2011", "a non-breaking hyphen", "a hyphen (-)" },
        { "\u00a0", "a non-breaking space", "a plain space" },
        { "\u3000", "a full-width space", "a plain space" },
        { "\u2217", "an asterisk operator", "a star (*)" },
        { "\uff0a", "a full-width asterisk", "a star (*)" },
        { "\uff0c", "a full-width comma", "a comma (,)" },
        { "\u201c", "a curly quote", "a straight one (\")" },
        { "\u201d", "a curly quote", "a straight one (\")" },
        { "\u2018", "a curly quote", "a straight one (')" },
        { "\u2019", "a curly quote", "a straight one (')" },
        { "\u200b", "a zero-width space", "nothing" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(lookalikes); i++) {
        if (strstr(text, lookalikes[i].character)) {
            g_clear_error(error);
            rota_error_set(error, ROTA_ERROR_INVALID, "the schedule has %s where %s belongs",
                           lookalikes[i].name, lookalikes[i].meant);
            return;
        }
    }
}
