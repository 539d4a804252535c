/* Other schedulers' cron expressions, translated for messages. Any thread may call these. */

#pragma once

#include <glib.h>

/* If a refused expression is in a dialect that rota knows of, a sentence that names the dialect and
 * gives the equivalent; otherwise NULL. `zone` is the "TZ=... " that stood before the text, or is
 * empty. The caller frees the result. */
char *dialect_explain(const char *zone, const char *text);

/* For a sound expression that looks like Quartz's and has weekday numbers: its weekday field, with
 * the names that Quartz means by them. Otherwise NULL. The caller frees the result. */
char *dialect_quartz_weekdays(const char *text);
