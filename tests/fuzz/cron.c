/* Fuzzes schedules. An input is an expression, then perhaps a NUL and an instant's eight bytes. */

#include <string.h>

#include "fuzz.h"
#include "lib/base/time.h"
#include "lib/calendar/schedule.h"
#include "lib/calendar/words.h"

/* Two hours before Berlin's clocks go forward in 2027. */
#define SPRING (1806188400 * ROTA_SECOND)

static void check_words(const RotaSchedule *schedule, RotaInstant now)
{
    g_autofree char *words = rota_schedule_describe(schedule);
    g_auto(GStrv) warnings = rota_schedule_warnings(schedule, now);

    g_assert_cmpstr(words, !=, "");
    check_printable(words);
    for (char **warning = warnings; *warning; warning++)
        check_printable(*warning);
}

/* Blanks around an expression and between its fields mean nothing. */
static void check_blanks(const RotaSchedule *schedule, const char *expression)
{
    g_autoptr(GString) spaced = g_string_new(expression);

    g_string_replace(spaced, " ", " \t", 0);
    g_string_append_c(g_string_prepend_c(spaced, ' '), ' ');

    g_autoptr(RotaSchedule) same = rota_schedule_parse(spaced->str, "Europe/Berlin", NULL);
    g_assert_nonnull(same);
    g_assert_cmpuint(rota_schedule_digest(same), ==, rota_schedule_digest(schedule));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autofree char *expression = g_strndup((const char *)bytes, size);
    RotaInstant from = SPRING;
    GError *error = NULL;

    scratch_folder();
    if (size > strlen(expression) + sizeof from)
        memcpy(&from, bytes + strlen(expression) + 1, sizeof from);

    g_autoptr(RotaSchedule) schedule = rota_schedule_parse(expression, "Europe/Berlin", &error);
    if (!check_verdict(schedule, &error))
        return 0;
    check_blanks(schedule, expression);
    check_words(schedule, from);
    if (rota_schedule_kind(schedule) == ROTA_SCHEDULE_CRON)
        check_walk(schedule, from);
    else
        g_assert_cmpint(rota_schedule_interval(schedule), >, 0);
    return 0;
}
