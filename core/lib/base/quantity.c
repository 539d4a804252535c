/* Converts between quantities and their text. */

#include "lib/base/quantity.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/base/digits.h"
#include "lib/base/error.h"

typedef struct {
    const char *names; /* separated by spaces; the first is the one that is printed */
    int64_t value;
} Unit;

typedef struct {
    const char *noun;
    const char *hint;
    const Unit *units; /* ends with a row of zeros */
} Measure;

static const Unit time_units[] = {
    { "w week weeks", 7 * ROTA_DAY },
    { "d day days", ROTA_DAY },
    { "h hr hrs hour hours", ROTA_HOUR },
    { "m min mins minute minutes", ROTA_MINUTE },
    { "s sec secs second seconds", ROTA_SECOND },
    { "ms msec millisecond milliseconds", ROTA_MILLISECOND },
    { 0 },
};

static const Unit size_units[] = {
    { "B byte bytes", 1 },
    { "kB", 1000 },
    { "MB", 1000000 },
    { "GB", 1000000000 },
    { "TB", INT64_C(1000000000000) },
    { "KiB K", INT64_C(1) << 10 },
    { "MiB M", INT64_C(1) << 20 },
    { "GiB G", INT64_C(1) << 30 },
    { "TiB T", INT64_C(1) << 40 },
    { 0 },
};

static const Measure durations = {
    "duration", "write a number and one of ms, s, m, h, d and w, as in 90s or 1h30m", time_units
};
static const Measure sizes = { "size", "write a number and a unit, as in 10MB or 64KiB",
                               size_units };

static const char digits[] = "0123456789";
static const char blanks[] = " \t";

static const Unit *find_unit(const Unit *units, const char *word, size_t length)
{
    for (; units->names; units++) {
        for (const char *name = units->names, *end; *name; name = end + (*end == ' ')) {
            end = strchrnul(name, ' ');
            if (end == name + length && g_ascii_strncasecmp(name, word, length) == 0)
                return units;
        }
    }
    return NULL;
}

/* The length of the decimal number that `text` begins with. */
static size_t number_length(const char *text)
{
    size_t whole = strspn(text, digits);
    size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, digits) : 0;

    return fraction ? whole + 1 + fraction : whole;
}

/* Adds a decimal number of units to `total`, in integers so that 0.1s is exact. */
static bool add_scaled(const char *number, int64_t unit, int64_t *total)
{
    int64_t amount = 0;
    int64_t fraction = 0;

    for (; g_ascii_isdigit(*number); number++) {
        if (__builtin_mul_overflow(amount, 10, &amount) ||
            __builtin_add_overflow(amount, *number - '0', &amount))
            return false;
    }
    if (*number == '.') {
        for (size_t place = strspn(number + 1, digits); place > 0; place--)
            fraction = (fraction + (number[place] - '0') * unit) / 10;
    }
    return !__builtin_mul_overflow(amount, unit, &amount) &&
           !__builtin_add_overflow(amount, fraction, &amount) &&
           !__builtin_add_overflow(*total, amount, total);
}

/* Sums terms of a number and a unit. */
static bool parse_terms(const Measure *measure, const char *text, int64_t *result, GError **error)
{
    const char *at = text + strspn(text, blanks);
    int64_t total = 0;

    do {
        const char *word = at + number_length(at);
        if (word == at)
            return rota_invalid(error, "\"%s\" is not a %s; %s", text, measure->noun,
                                measure->hint);
        word += strspn(word, blanks);

        size_t length = 0;
        while (g_ascii_isalpha(word[length]))
            length++;
        if (*word == '\0')
            return rota_invalid(error, "\"%s\" has a number with no unit; %s", text, measure->hint);

        /* To systemd it is months, and as minutes it would have `prune` remove everything. */
        if (measure == &durations && length == 1 && *word == 'M')
            return rota_invalid(error,
                                "\"%s\" could mean months or minutes; write days, as in 30d, or "
                                "minutes with a small m",
                                text);

        const Unit *unit = find_unit(measure->units, word, length);
        if (!unit)
            return rota_invalid(error, "\"%s\" has an unknown unit; %s", text, measure->hint);
        if (!add_scaled(at, unit->value, &total))
            return rota_invalid(error, "\"%s\" is too large a %s", text, measure->noun);
        at = word + length + strspn(word + length, blanks);
    } while (*at);

    *result = total;
    return true;
}

bool rota_duration_parse(const char *text, RotaDuration *duration, GError **error)
{
    if (strcmp(text, "0") == 0) {
        *duration = 0;
        return true;
    }
    return parse_terms(&durations, text, duration, error);
}

bool duration_parse_signed(const char *text, RotaDuration *duration, GError **error)
{
    if (!rota_duration_parse(text + (*text == '-' || *text == '+'), duration, error))
        return false;
    if (*text == '-')
        *duration = -*duration;
    return true;
}

bool rota_size_parse(const char *text, int64_t *size, GError **error)
{
    if (*text && text[strspn(text, digits)] == '\0')
        return rota_int_parse(text, size, error);
    return parse_terms(&sizes, text, size, error);
}

bool rota_int_parse(const char *text, int64_t *number, GError **error)
{
    g_autoptr(GError) cause = NULL;
    gint64 value;

    if (g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &value, &cause)) {
        *number = value;
        return true;
    }
    if (cause->code == G_NUMBER_PARSER_ERROR_OUT_OF_BOUNDS)
        return rota_invalid(error, "%s is too large a number", text);
    return rota_invalid(error, "\"%s\" is not a whole number; write digits alone, as in 1000",
                        text);
}

bool real_parse(const char *text, double *number, GError **error)
{
    char *end;
    double value = g_ascii_strtod(text, &end);

    if (end == text || *end || text[strspn(text, "0123456789+-.eE")])
        return rota_invalid(error, "\"%s\" is not a number; write digits and a point, as in -12.5",
                            text);
    if (!isfinite(value))
        return rota_invalid(error, "%s is too large a number", text);
    *number = value;
    return true;
}

bool rota_bool_parse(const char *text, bool *truth, GError **error)
{
    static const Unit words[] = { { "true yes on", true }, { "false no off", false }, { 0 } };
    const Unit *word = find_unit(words, text, strlen(text));

    if (!word)
        return rota_invalid(error, "\"%s\" is neither true nor false; write one of those", text);
    *truth = word->value;
    return true;
}

/* With no more decimals than it takes. */
static void spell_milliseconds(char *out, uint64_t nanoseconds)
{
    char *point = rota_digits(out, nanoseconds / ROTA_MILLISECOND, 1);
    char *end = rota_digits(point + 1, nanoseconds % ROTA_MILLISECOND, 6);

    *point = '.';
    while (end[-1] == '0')
        end--;
    g_stpcpy(end == point + 1 ? point : end, "ms");
}

RotaDurationText rota_duration_format(RotaDuration duration)
{
    RotaDurationText out = { "0s" };
    size_t used = 0;

    /* From days down: "10d" reads better than "1w3d". */
    for (const Unit *unit = &time_units[1]; unit->value >= ROTA_SECOND; unit++) {
        if (duration >= unit->value)
            used += (size_t)g_snprintf(out.text + used, sizeof out.text - used, "%" PRId64 "%c",
                                       duration / unit->value, unit->names[0]);
        duration %= unit->value;
    }
    if (duration > 0)
        spell_milliseconds(out.text + used, (uint64_t)duration);
    return out;
}

RotaDurationText rota_duration_format_rough(RotaDuration duration)
{
    static const struct {
        RotaDuration below, grain;
    } grains[] = {
        { 10 * ROTA_MILLISECOND, ROTA_MILLISECOND / 10 },
        { ROTA_SECOND, ROTA_MILLISECOND },
        { ROTA_HOUR, ROTA_SECOND },
        { ROTA_DAY, ROTA_MINUTE },
        { ROTA_NEVER, ROTA_HOUR },
    };
    RotaDurationText out;

    duration = CLAMP(duration, 0, ROTA_NEVER - ROTA_DAY);
    if (duration >= ROTA_SECOND && duration < 10 * ROTA_SECOND) {
        int tenths = (int)((duration + ROTA_SECOND / 20) / (ROTA_SECOND / 10));
        g_snprintf(out.text, sizeof out.text, "%d.%ds", tenths / 10, tenths % 10);
        return out;
    }

    size_t row = 0;
    while (duration >= grains[row].below)
        row++;
    RotaDuration grain = grains[row].grain;
    return rota_duration_format((duration + grain / 2) / grain * grain);
}
