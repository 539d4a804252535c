/* Translates the cron expressions of AWS, Quartz, Jenkins and Vixie cron into rota's. */

#include "lib/calendar/dialects.h"

#include <string.h>

#include "lib/base/quantity.h"
#include "lib/calendar/cron.h"
#include "lib/calendar/instant.h"
#include "lib/calendar/scan.h"

/* The places of the five classic fields. AWS has the year after them. */
enum { MINUTE, HOUR, DAY, MONTH, WEEKDAY, CLASSIC_FIELDS, YEAR = CLASSIC_FIELDS, AWS_FIELDS };

#define AWS_ZONE ", with `timezone: UTC` unless it had a zone of its own"

static GStrv split_fields(const char *text)
{
    g_autoptr(GStrvBuilder) fields = g_strv_builder_new();

    for (text = skip_blanks(text); *text; text = skip_blanks(skip_word(text))) {
        g_autofree char *field = g_strndup(text, (size_t)(skip_word(text) - text));
        g_strv_builder_add(fields, field);
    }
    return g_strv_builder_end(fields);
}

/* Takes `text`. */
static void set_field(char **field, char *text)
{
    g_free(*field);
    *field = text;
}

static bool is_sound(const char *text, Cron *cron)
{
    bool parses = cron_parse(text, cron, NULL);

    g_clear_pointer(&cron->years, g_free);
    return parses;
}

/* AWS and Quartz */

/* Both count from Sunday as 1, and take a lone L for Saturday. NULL for a number that they lack. */
static char *name_weekdays(const char *field)
{
    static const char *const names[] = { "sun", "mon", "tue", "wed", "thu", "fri", "sat" };
    g_autoptr(GString) out = g_string_new(NULL);

    if (g_ascii_strcasecmp(field, "L") == 0)
        return g_strdup("sat");
    for (const char *at = field; *at;) {
        bool begins_value = at == field || at[-1] == ',' || at[-1] == '-';
        unsigned number;

        if (!begins_value || !scan_number(&at, &number))
            g_string_append_c(out, *at++);
        else if (number >= 1 && number <= G_N_ELEMENTS(names))
            g_string_append(out, names[number - 1]);
        else
            return NULL;
    }
    return g_string_free(g_steal_pointer(&out), FALSE);
}

char *dialect_quartz_weekdays(const char *text)
{
    if (!strchr(text, '?'))
        return NULL;

    g_auto(GStrv) fields = split_fields(text);
    if (g_strv_length(fields) <= FIELD_WEEKDAY || !g_str_equal(fields[FIELD_DAY], "?"))
        return NULL;

    g_autofree char *named = name_weekdays(fields[FIELD_WEEKDAY]);
    return g_strcmp0(named, fields[FIELD_WEEKDAY]) != 0 ? g_steal_pointer(&named) : NULL;
}

static bool is_any(const char *field)
{
    return g_str_equal(field, "*") || g_str_equal(field, "?");
}

/* Of six fields, whether one holds what only AWS's order puts there. */
static bool has_aws_order(char **fields)
{
    Cron cron = { 0 };
    bool has_weekday_name =
        g_ascii_isalpha(*fields[WEEKDAY]) &&
        cron_parse_fields(FIELD_WEEKDAY, (const char *const *)&fields[WEEKDAY], 1, &cron, NULL);

    return g_str_equal(fields[DAY], "?") || g_str_equal(fields[WEEKDAY], "?") ||
           (has_weekday_name && is_any(fields[YEAR])) ||
           strspn(fields[YEAR], G_CSET_DIGITS) == strlen("1970");
}

/* NULL if the fields are unsound in AWS too. `second` is NULL unless the expression has one. */
static char *translate_aws(const char *second, char **fields)
{
    g_autofree char *weekdays = name_weekdays(fields[WEEKDAY]);
    const char *year = g_str_equal(fields[YEAR], "*") ? NULL : fields[YEAR];
    Cron cron;

    if (!weekdays || !(is_any(fields[DAY]) || is_any(weekdays)))
        return NULL;

    g_autofree char *all = g_strjoin(" ", second ? second : "0", fields[MINUTE], fields[HOUR],
                                     is_any(fields[DAY]) ? "*" : fields[DAY], fields[MONTH],
                                     is_any(weekdays) ? "*" : weekdays, year, NULL);
    return is_sound(all, &cron) ? g_strdup(second || year ? all : all + strlen("0 ")) : NULL;
}

static char *explain_aws(const char *zone, const char *second, char **fields)
{
    g_autofree char *equivalent = translate_aws(second, fields);

    if (!equivalent)
        return g_strdup("this looks like AWS's order, with the year last, but is not sound there "
                        "either; write five fields: minute hour day month weekday");
    return g_strdup_printf("this is AWS's dialect, which ends with the year and counts Sunday as "
                           "1; write \"%s%s\"%s",
                           zone, equivalent, *zone ? "" : AWS_ZONE);
}

static char *explain_aws_rate(const char *text)
{
    RotaDuration interval;

    if (!rota_duration_parse(text, &interval, NULL) || interval <= 0)
        return g_strdup("rate() is AWS's dialect; write an interval, as in `every: 5m`");
    return g_strdup_printf("rate() is AWS's dialect; write `every: %s`",
                           rota_duration_format(interval).text);
}

static char *explain_aws_at(const char *text)
{
    g_autoptr(RotaZone) utc = rota_zone_get("UTC", NULL);
    RotaInstant instant;

    if (!rota_instant_parse(text, utc, &instant, NULL))
        return g_strdup("at() is AWS's dialect; write an instant, as in `at: 2027-03-01 09:00`");
    return g_strdup_printf("at() is AWS's dialect; write `at: %s`" AWS_ZONE, text);
}

/* Dates that must match both day fields */

/* The weekdays as "mon#1,mon#3", if the days are whole weeks counted from the 1st; or NULL. */
static char *weekdays_by_week(const Cron *cron)
{
    g_autoptr(GString) out = g_string_new(NULL);

    for (unsigned week = 0; week < LAST_WEEK; week++) {
        uint64_t days = EVERY_WEEKDAY << (7 * week + 1) & EVERY_DAY;

        if (!(cron->days & days))
            continue;
        if ((cron->days & days) != days)
            return NULL;
        for (uint64_t left = cron->weekdays; left; left &= left - 1)
            g_string_append_printf(out, "%s%.3s#%u", out->len ? "," : "",
                                   cron_fields[FIELD_WEEKDAY].names[lowest_bit(left)], week + 1);
    }
    return g_ascii_strdown(out->str, -1);
}

/* Rewrites the day fields, which were read as `cron`, so that a date must match both. False if rota
 * cannot say that: a leading star does it, but adds the field's first value. */
static bool require_both_days(char **fields, const Cron *cron)
{
    if (cron->from_end || cron->nearest || cron->weeks)
        return !cron->either_day;
    if (cron->days == EVERY_DAY || cron->weekdays == EVERY_WEEKDAY) {
        set_field(&fields[cron->days == EVERY_DAY ? DAY : WEEKDAY], g_strdup("*"));
        return true;
    }

    char *by_week = weekdays_by_week(cron);
    if (by_week) {
        set_field(&fields[DAY], g_strdup("*"));
        set_field(&fields[WEEKDAY], by_week);
    } else if (cron->either_day && cron->days & BIT(1)) {
        set_field(&fields[DAY], g_strconcat("*/31,", fields[DAY], NULL));
    } else if (cron->either_day && cron->weekdays & BIT(0)) {
        set_field(&fields[WEEKDAY], g_strconcat("*/7,", fields[WEEKDAY], NULL));
    } else {
        return !cron->either_day;
    }
    return true;
}

static bool are_sound(char **fields, Cron *cron)
{
    g_autofree char *text = g_strjoinv(" ", fields);

    return is_sound(text, cron);
}

/* Vixie cron */

/* In a list that begins with a star and too long a step, makes the step the longest that rota
 * takes. Either reaches only the first value. */
static bool shorten_step(char **field, FieldId id)
{
    const char *at = *field;
    unsigned step, longest = cron_fields[id].count;

    if (!scan_char(&at, '*') || !scan_char(&at, '/') || !scan_number(&at, &step) ||
        step <= longest || *at != ',')
        return false;
    set_field(field, g_strdup_printf("*/%u%s", longest, at));
    return true;
}

static char *explain_vixie(const char *zone, char **fields)
{
    bool in_day = shorten_step(&fields[DAY], FIELD_DAY);
    bool in_weekday = shorten_step(&fields[WEEKDAY], FIELD_WEEKDAY);
    Cron cron;

    if (!(in_day || in_weekday) || !are_sound(fields, &cron) || !require_both_days(fields, &cron))
        return NULL;

    g_autofree char *equivalent = g_strjoinv(" ", fields);
    return g_strdup_printf("this is Vixie cron's idiom for a date that matches both day fields; "
                           "write \"%s%s\"",
                           zone, equivalent);
}

/* Jenkins */

/* H, H(0-29), H/15 or H(0-29)/10: one value of the range, or a series that starts at one. */
typedef struct {
    unsigned first, last, step;
} Hash;

static bool read_hash(const char *at, FieldId id, Hash *hash)
{
    const CronField *field = &cron_fields[id];

    /* Jenkins picks only days that every month has. */
    *hash = (Hash){ field->first, id == FIELD_DAY ? 28 : field->first + field->count - 1, 1 };
    if (!scan_letter(&at, 'h'))
        return false;
    if (scan_char(&at, '(') && !(scan_number(&at, &hash->first) && scan_char(&at, '-') &&
                                 scan_number(&at, &hash->last) && scan_char(&at, ')')))
        return false;
    if (scan_char(&at, '/') && !scan_number(&at, &hash->step))
        return false;
    return !*at && hash->step > 0 && hash->first <= hash->last &&
           hash->last <= field->first + field->count - (id != FIELD_WEEKDAY);
}

static char *earliest_choice(const Hash *hash, const CronField *field)
{
    if (hash->step == 1)
        return g_strdup_printf("%u", hash->first);
    if (hash->first == field->first && hash->last - hash->first + 1 == field->count)
        return g_strdup_printf("*/%u", hash->step);
    return g_strdup_printf("%u-%u/%u", hash->first, hash->last, hash->step);
}

/* Puts the earliest choice in place of each H, and says whether there was one. `leeway` is by how
 * many values the whole field could be later, and still be a choice of Jenkins'. */
static bool replace_hashes(char **field, FieldId id, unsigned *leeway)
{
    g_auto(GStrv) items = g_strsplit(*field, ",", -1);
    bool has_hash = false;
    Hash hash;

    *leeway = 0;
    for (char **item = items; *item; item++) {
        if (!read_hash(*item, id, &hash))
            continue;
        has_hash = true;
        set_field(item, earliest_choice(&hash, &cron_fields[id]));
        if (!items[1])
            *leeway =
                hash.step == 1 ? hash.last - hash.first : (hash.last - hash.first) % hash.step;
    }
    set_field(field, g_strjoinv(",", items));
    return has_hash;
}

static char *explain_jenkins(const char *zone, char **fields)
{
    unsigned leeway[CLASSIC_FIELDS];
    bool has_hash = false;
    Cron cron;

    for (unsigned i = 0; i < CLASSIC_FIELDS; i++)
        has_hash |= replace_hashes(&fields[i], (FieldId)(FIELD_MINUTE + i), &leeway[i]);
    if (!has_hash || !are_sound(fields, &cron))
        return NULL;
    if (!require_both_days(fields, &cron))
        return g_strdup("H is Jenkins' dialect, where a date must match both day fields; write a "
                        "number for H, give one day field, and test the other in the command");

    /* Jitter keeps to no minute, so it can stand for the hour's H only if any minute will do. */
    unsigned minutes = leeway[MINUTE] + (leeway[MINUTE] == 59 ? 60 * leeway[HOUR] : 0);
    g_autofree char *equivalent = g_strjoinv(" ", fields);
    if (minutes == 0)
        return g_strdup_printf("H is Jenkins' dialect; pick a value, as in \"%s%s\"", zone,
                               equivalent);
    return g_strdup_printf(
        "H is Jenkins' dialect; write \"%s%s\", with `jitter: %s` to spread jobs", zone, equivalent,
        rota_duration_format(minutes * ROTA_MINUTE).text);
}

/* Telling them apart */

/* What stands in NAME(...), without blanks or quotes around it; NULL for any other text. */
static char *unwrap(const char *text, const char *name)
{
    const char *end = strrchr(text, ')');

    if (g_ascii_strncasecmp(text, name, strlen(name)) != 0 || !end || *skip_blanks(end + 1))
        return NULL;
    text = skip_blanks(text + strlen(name));
    if (!scan_char(&text, '('))
        return NULL;
    return g_strstrip(g_strdelimit(g_strndup(text, (size_t)(end - text)), "'\"", ' '));
}

/* AWS has cron() around six fields, or seven with the second; a Jenkinsfile, around five. */
static char *explain_wrapped(const char *zone, const char *text)
{
    g_auto(GStrv) fields = split_fields(text);
    unsigned count = g_strv_length(fields);
    Cron cron;

    if (count == AWS_FIELDS)
        return explain_aws(zone, NULL, fields);
    if (count == AWS_FIELDS + 1)
        return explain_aws(zone, fields[0], fields + 1);

    char *sentence = count == CLASSIC_FIELDS ? explain_jenkins(zone, fields) : NULL;
    if (sentence)
        return sentence;
    if (count != CLASSIC_FIELDS || strchr(text, '?') || !are_sound(fields, &cron) ||
        !require_both_days(fields, &cron))
        return g_strdup("cron() is AWS's or Jenkins' dialect; write five fields without it: minute "
                        "hour day month weekday");

    g_autofree char *equivalent = g_strjoinv(" ", fields);
    return g_strdup_printf("cron() around five fields is Jenkins' dialect; write \"%s%s\"", zone,
                           equivalent);
}

char *dialect_explain(const char *zone, const char *text)
{
    g_autofree char *inner = NULL;

    if ((inner = unwrap(text, "cron")))
        return explain_wrapped(zone, inner);
    if ((inner = unwrap(text, "rate")))
        return explain_aws_rate(inner);
    if ((inner = unwrap(text, "at")))
        return explain_aws_at(inner);

    g_auto(GStrv) fields = split_fields(text);
    if (g_strv_length(fields) == AWS_FIELDS && has_aws_order(fields))
        return explain_aws(zone, NULL, fields);
    if (g_strv_length(fields) != CLASSIC_FIELDS)
        return NULL;

    g_auto(GStrv) copy = g_strdupv(fields);
    char *sentence = explain_jenkins(zone, copy);
    return sentence ? sentence : explain_vixie(zone, fields);
}
