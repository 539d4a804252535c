/* What the tests of schedules share. */

#pragma once

#include <string.h>

#include "lib/base/time.h"
#include "lib/calendar/instant.h"
#include "lib/calendar/schedule.h"

#define assert_holds(text, part)                                                                   \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            g_test_fail_printf("line %d: <%s> lacks <%s>", __LINE__, text, part);                  \
    } while (0)

static inline RotaInstant instant_of(const char *text)
{
    g_autoptr(RotaZone) utc = rota_zone_get("UTC", NULL);
    RotaInstant instant = 0;

    g_assert_true(rota_instant_parse(text, utc, &instant, NULL));
    return instant;
}

static inline RotaSchedule *schedule_of(const char *expression, const char *zone)
{
    g_autoptr(GError) error = NULL;
    RotaSchedule *schedule = rota_schedule_parse(expression, zone, &error);

    g_assert_no_error(error);
    return schedule;
}

/* The rows of a table of cases that is kept beside the source tree, if it is there. Else NULL, and
 * the test is skipped. */
static inline GPtrArray *read_shared_cases(const char *name)
{
    g_autofree char *path = g_test_build_filename(G_TEST_DIST, "..", "shared", "cases", name, NULL);
    g_autofree char *text = NULL;

    if (!g_file_get_contents(path, &text, NULL, NULL)) {
        g_test_skip_printf("there is no %s beside the source tree", name);
        return NULL;
    }

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (char **line = lines; *line; line++) {
        if (**line && **line != '#')
            g_ptr_array_add(rows, g_strsplit(*line, "\t", -1));
    }
    g_assert_cmpuint(rows->len, >, 0);
    return rows;
}
