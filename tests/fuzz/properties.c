/* The properties that more than one target checks. */

#include <string.h>

#include "fuzz.h"
#include "lib/base/text.h"

bool check_verdict(bool accepted, GError **error)
{
    if (accepted)
        g_assert_no_error(*error);
    else
        g_assert_true(*error && (*error)->domain == ROTA_ERROR && *(*error)->message);
    g_clear_error(error);
    return accepted;
}

void check_printable(const char *text)
{
    g_assert_true(g_utf8_validate(text, -1, NULL));
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        g_assert_true(*at == '\n' || *at == '\t' || rota_text_is_harmless(g_utf8_get_char(at)));
}

void check_walk(const RotaSchedule *schedule, RotaInstant after)
{
    for (int step = 0; step < 4; step++) {
        RotaInstant next = rota_schedule_next(schedule, after);

        if (next == ROTA_NEVER)
            return;
        g_assert_cmpint(next, >, after);
        g_assert_cmpint(rota_schedule_next(schedule, next - 1), ==, next);
        g_assert_cmpint(rota_schedule_next(schedule, MIN(after / 2 + next / 2 + 1, next - 1)), ==,
                        next);
        after = next;
    }
}
