/* Reads each field of a cron expression by itself. */

#include <string.h>

#include "lib/base/error.h"
#include "lib/base/suggest.h"
#include "lib/calendar/cron.h"
#include "lib/calendar/instant.h"
#include "lib/calendar/scan.h"

static const char *const month_names[] = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December",
};

const char *const rota_weekday_names[7] = {
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday",
};

const CronField cron_fields[FIELD_COUNT] = {
    [FIELD_SECOND] = { "second", 0, 60, NULL },
    [FIELD_MINUTE] = { "minute", 0, 60, NULL },
    [FIELD_HOUR] = { "hour", 0, 24, NULL },
    [FIELD_DAY] = { "day", 1, 31, NULL },
    [FIELD_MONTH] = { "month", 1, 12, month_names },
    [FIELD_WEEKDAY] = { "weekday", 0, 7, rota_weekday_names },
    [FIELD_YEAR] = { "year", FIRST_CRON_YEAR, CRON_YEARS, NULL },
};

/* Enough of a user's text to recognise it in a message. */
enum { LONGEST_QUOTE = 60 };

#define RARE __attribute__((cold, noinline))

typedef struct {
    FieldId id;
    const CronField *field;
    const char *text; /* the whole field, up to a blank */
    const char *at;
    Cron *cron;
    uint64_t values; /* the plain ones so far, unless they are years */
    GError **error;
} Reader;

/* `last` is below `first` in a range that wraps. */
typedef struct {
    unsigned first, last, step;
} Range;

static unsigned last_value(const CronField *field)
{
    return field->first + field->count - 1;
}

/* Sunday is 7 as well as 0. */
static unsigned highest_number(const Reader *reader)
{
    return last_value(reader->field) + (reader->id == FIELD_WEEKDAY);
}

static bool ends_item(char c)
{
    return c == ',' || c == '\0' || is_blank(c);
}

static int quote_length(const char *start, const char *end)
{
    return (int)MIN(end - start, LONGEST_QUOTE);
}

/* Names */

static size_t count_letters(const char *text)
{
    size_t count = 0;

    while (g_ascii_isalpha(text[count]))
        count++;
    return count;
}

/* Three letters as one number, without their case, which is bit 5. */
static uint32_t abbreviation(const char *name)
{
    return (uint32_t)((guchar)name[0] | (guchar)name[1] << 8 | (guchar)name[2] << 16) | 0x202020;
}

/* A name is written in full, or as its first three letters. */
static bool find_name(const CronField *field, const char *letters, size_t length, unsigned *value)
{
    if (!field->names || length < 3)
        return false;

    uint32_t wanted = abbreviation(letters);
    for (unsigned i = 0; i < field->count; i++) {
        const char *name = field->names[i];

        if (abbreviation(name) == wanted) {
            *value = field->first + i;
            return length == 3 ||
                   (length == strlen(name) && g_ascii_strncasecmp(name, letters, length) == 0);
        }
    }
    return false;
}

/* Refusals. Each sets the error, and none is on the path of a sound expression. */

RARE G_GNUC_PRINTF(2, 3) static void blame_field(const Reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *fault = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    rota_error_set(reader->error, ROTA_ERROR_INVALID, "the %s field \"%.*s\" has %s",
                   reader->field->noun, quote_length(reader->text, skip_word(reader->text)),
                   reader->text, fault);
}

#define refuse(reader, ...) (blame_field(reader, __VA_ARGS__), false)

static char *hint_for_word(const CronField *field, const char *word)
{
    g_autofree char *numbers = g_strdup_printf("; use %u to %u%s", field->first, last_value(field),
                                               field->names ? ", or English names" : "");
    RotaSuggestion suggestion = { .typed = word };

    for (unsigned i = 0; field->names && i < field->count; i++) {
        if (g_ascii_strncasecmp(field->names[i], word, 3) == 0)
            return g_strdup_printf("; did you mean \"%.3s\"?", word);
        rota_suggestion_offer(&suggestion, field->names[i]);
    }
    return rota_suggestion_hint(&suggestion, numbers);
}

RARE static void blame_word(const Reader *reader, size_t length)
{
    g_autofree char *word = g_strndup(reader->at, MIN(length, LONGEST_QUOTE));
    g_autofree char *hint = hint_for_word(reader->field, word);
    const char *order = "the order is minute, hour, day, month, weekday";
    bool is_last = g_ascii_strcasecmp(word, "L") == 0 || g_ascii_strcasecmp(word, "LW") == 0;
    unsigned value;

    if (find_name(&cron_fields[FIELD_WEEKDAY], word, strlen(word), &value))
        blame_field(reader, "a weekday in it; %s", order);
    else if (find_name(&cron_fields[FIELD_MONTH], word, strlen(word), &value))
        blame_field(reader, "a month in it; %s", order);
    else if (is_last && reader->id == FIELD_WEEKDAY)
        blame_field(reader, "an L with no weekday; write 5L or friL for the last Friday");
    else if (is_last && reader->id == FIELD_DAY)
        blame_field(reader, "an LW at the end of a range; list it apart, as in 20-25,LW");
    else if (is_last)
        blame_field(reader, "an L, which only the day and weekday fields take");
    else
        rota_error_set(reader->error, ROTA_ERROR_INVALID, "\"%s\" is not %s %s%s", word,
                       reader->id == FIELD_HOUR ? "an" : "a", reader->field->noun, hint);
}

/* For a character that cannot stand where the cursor is. */
RARE static void blame_character(const Reader *reader)
{
    char c = *reader->at;

    if (c == '?')
        blame_field(reader, "a ? out of place; it stands for any day or weekday, so use *");
    else if (c == '#')
        blame_field(reader, "a # out of place; it follows one weekday, as in fri#2");
    else if (c == '~')
        blame_field(reader, "a ~; for a random time, give the earliest and use jitter");
    else if (c == ':')
        blame_field(reader, "a time of day; the minute comes first, so 02:30 is \"30 2 * * *\"");
    else if (c == '"' || c == '\'')
        blame_field(reader, "a quotation mark; leave it out");
    else
        blame_field(reader, "a stray \"%.*s\"; write *, N or N-M, with an optional /step",
                    quote_length(reader->at, skip_word(reader->at)), reader->at);
}

/* For an item, or the end of a range, that has no value. */
RARE static void blame_missing_value(const Reader *reader)
{
    bool after_hyphen = reader->at > reader->text && reader->at[-1] == '-';
    char c = *reader->at;

    if (after_hyphen && c == '-')
        blame_field(reader, "two hyphens in a range; write it as N-M");
    else if (after_hyphen)
        blame_field(reader, "a range with no end; write it as N-M");
    else if (c == '-')
        blame_field(reader, "a range with no start; write it as N-M");
    else if (c == '/')
        blame_field(reader, "a step with nothing before it; write it as */N");
    else if (ends_item(c))
        blame_field(reader, "an empty list item; put one comma, and no space, between two values");
    else
        blame_character(reader);
}

RARE static void blame_step(const Reader *reader, const char *digits)
{
    static const char *const units[FIELD_COUNT] = {
        [FIELD_SECOND] = "s", [FIELD_MINUTE] = "m",  [FIELD_HOUR] = "h",
        [FIELD_DAY] = "d",    [FIELD_WEEKDAY] = "d",
    };
    const char *unit = units[reader->id];
    g_autofree char *example =
        unit ? g_strdup_printf("every: %.*s%s", quote_length(digits, reader->at), digits, unit)
             : g_strdup("every");

    blame_field(reader, "a step larger than the field's %u values; for an interval, use `%s`",
                reader->field->count, example);
}

/* Items */

static bool read_name(Reader *reader, unsigned *value)
{
    size_t length = count_letters(reader->at);

    if (length == 0) {
        blame_missing_value(reader);
        return false;
    }

    /* No weekday's name ends in the L that may follow it. */
    bool has_l = reader->id == FIELD_WEEKDAY && (reader->at[length - 1] | 0x20) == 'l';
    if (!find_name(reader->field, reader->at, length - has_l, value)) {
        blame_word(reader, length);
        return false;
    }
    reader->at += length - has_l;
    return true;
}

static inline bool read_value(Reader *reader, unsigned *value)
{
    const char *start = reader->at;
    const CronField *field = reader->field;

    if (!scan_number(&reader->at, value))
        return read_name(reader, value);
    if (*value < field->first || *value > highest_number(reader))
        return rota_invalid(reader->error, "%s %.*s is out of range; use %u to %u", field->noun,
                            quote_length(start, reader->at), start, field->first,
                            highest_number(reader));
    return true;
}

static bool read_step(Reader *reader, unsigned *step)
{
    const char *digits = reader->at;

    if (!scan_number(&reader->at, step))
        return refuse(reader, "no number after its /");
    if (*step == 0)
        return refuse(reader, "a step of zero; use 1 or more");
    if (*step > reader->field->count) {
        blame_step(reader, digits);
        return false;
    }
    if (*reader->at == '/')
        return refuse(reader, "two steps in one item; keep one");
    return true;
}

static void add_value(Reader *reader, unsigned value)
{
    unsigned year = value - FIRST_CRON_YEAR;

    if (reader->id == FIELD_YEAR)
        reader->cron->years[year / 64] |= BIT(year % 64);
    else
        reader->values |= BIT(value);
}

static uint64_t multiples_of(unsigned step)
{
    uint64_t bits = 1;

    if (step == 1)
        return UINT64_MAX;
    for (; step < 64; step *= 2)
        bits |= bits << step;
    return bits;
}

static void add_range(Reader *reader, Range range)
{
    const CronField *field = reader->field;
    unsigned end = last_value(field);

    if (range.first <= range.last && range.last <= MIN(end, 63)) {
        reader->values |= multiples_of(range.step) << range.first & ((BIT(range.last) << 1) - 1);
        return;
    }
    if (range.last < range.first)
        range.last += field->count;
    for (unsigned value = range.first; value <= range.last; value += range.step)
        add_value(reader, value > end ? value - field->count : value);
}

/* Reads the optional step of a range, and adds its values. */
static bool finish_range(Reader *reader, unsigned first, unsigned last)
{
    Range range = { first, last, 1 };

    if (*reader->at == '-')
        return reader->at[-1] == '*' ? refuse(reader, "a range that starts with *; write it as N-M")
                                     : refuse(reader, "two hyphens in a range; write it as N-M");
    if (scan_char(&reader->at, '/') && !read_step(reader, &range.step))
        return false;
    if (range.step > 1 && last >= last_value(reader->field))
        reader->cron->stepped |= (uint8_t)BIT(reader->id);
    add_range(reader, range);
    return true;
}

/* What follows an L in the day field: nothing, W, or -3. */
static bool read_from_end(Reader *reader)
{
    unsigned before = 0;

    if (scan_letter(&reader->at, 'w')) {
        reader->cron->nearest |= (uint32_t)BIT(LAST_WORKDAY);
        return true;
    }
    if (scan_char(&reader->at, '-') && !scan_number(&reader->at, &before))
        return refuse(reader, "no number after its L-");
    if (before > 30)
        return refuse(reader,
                      "a day before the 1st, since no month is that long; L-30 is the most");
    reader->cron->from_end |= (uint32_t)BIT(31 - before);
    return true;
}

/* What follows a weekday: L, or #2. */
static bool read_week(Reader *reader, unsigned weekday)
{
    unsigned week = LAST_WEEK + 1;

    if (!scan_letter(&reader->at, 'l')) {
        reader->at++;
        if (!scan_number(&reader->at, &week) || week < 1 || week > 5)
            return refuse(reader, "no such week: a month has at most five %ss; use #1 to #5",
                          rota_weekday_names[weekday]);
    }
    reader->cron->weeks |= BIT(7 * (week - 1) + weekday);
    return true;
}

/* A range of days may end with L. A month has no day past its last, so the 31st serves for it. */
static bool read_range_end(Reader *reader, unsigned *last)
{
    if (reader->id != FIELD_DAY || count_letters(reader->at) != 1 || !scan_letter(&reader->at, 'l'))
        return read_value(reader, last);
    *last = last_value(reader->field);
    return true;
}

/* An item that begins with a number or a name. */
static bool read_from_value(Reader *reader)
{
    unsigned first, last;

    if (!read_value(reader, &first))
        return false;
    if (scan_char(&reader->at, '-'))
        return read_range_end(reader, &last) && finish_range(reader, first, last);

    char next = *reader->at;
    if (ends_item(next)) {
        add_value(reader, reader->id == FIELD_WEEKDAY ? first % 7 : first);
        return true;
    }
    if (reader->id == FIELD_WEEKDAY && (next == '#' || next == 'L' || next == 'l'))
        return read_week(reader, first % 7);
    if (reader->id == FIELD_DAY && scan_letter(&reader->at, 'w')) {
        reader->cron->nearest |= (uint32_t)BIT(first);
        return true;
    }
    return finish_range(reader, first, next == '/' ? last_value(reader->field) : first);
}

static bool read_item(Reader *reader)
{
    bool is_day_field = reader->id == FIELD_DAY || reader->id == FIELD_WEEKDAY;

    if (scan_char(&reader->at, '*') || (is_day_field && scan_char(&reader->at, '?')))
        return finish_range(reader, reader->field->first, last_value(reader->field));
    if (reader->id == FIELD_DAY && scan_letter(&reader->at, 'l'))
        return read_from_end(reader);
    return read_from_value(reader);
}

static void store_values(Cron *cron, FieldId id, uint64_t values)
{
    switch (id) {
    case FIELD_SECOND:
        cron->seconds = values;
        break;
    case FIELD_MINUTE:
        cron->minutes = values;
        break;
    case FIELD_HOUR:
        cron->hours = (uint32_t)values;
        break;
    case FIELD_DAY:
        cron->days = (uint32_t)values;
        break;
    case FIELD_MONTH:
        cron->months = (uint16_t)values;
        break;
    case FIELD_WEEKDAY:
        cron->weekdays = (uint8_t)values;
        break;
    default:
        break;
    }
}

/* Flattened, so that the reader can stay in registers. */
__attribute__((flatten, noinline)) static bool read_list(FieldId id, const char *text, Cron *cron,
                                                         GError **error)
{
    Reader reader = { id, &cron_fields[id], text, text, cron, 0, error };

    if (id == FIELD_YEAR)
        cron->years = g_new0(uint64_t, YEAR_WORDS);
    do {
        if (!read_item(&reader))
            return false;
    } while (scan_char(&reader.at, ','));

    if (!ends_item(*reader.at)) {
        blame_character(&reader);
        return false;
    }
    store_values(cron, id, reader.values);
    return true;
}

/* Most fields that are not a star are one number, which needs no reader. */
static bool read_field(FieldId id, const char *text, Cron *cron, GError **error)
{
    const CronField *field = &cron_fields[id];
    const char *end = text;
    unsigned value;

    if (id == FIELD_YEAR || !scan_number(&end, &value) || (*end && !is_blank(*end)) ||
        value < field->first || value > last_value(field))
        return read_list(id, text, cron, error);
    store_values(cron, id, BIT(value));
    return true;
}

static bool is_lone_star(const char *field)
{
    return *field == '*' && (field[1] == '\0' || is_blank(field[1]));
}

bool cron_parse_fields(FieldId first, const char *const *words, size_t count, Cron *cron,
                       GError **error)
{
    for (size_t i = 0; i < count; i++) {
        if (!is_lone_star(words[i]) && !read_field((FieldId)(first + i), words[i], cron, error))
            return false;
    }
    return true;
}
