/* The parts of a description that the warnings quote. */

#pragma once

#include "lib/calendar/schedule-private.h"
#include "lib/calendar/values.h"
#include "lib/calendar/words.h"

/* Whether the day field, or the weekday field, leaves any date out. */
bool cron_restricts_days(const Cron *cron);
bool cron_restricts_weekdays(const Cron *cron);

/* "the 1st and the last day" */
void append_days(GString *out, const Cron *cron);

/* "Monday to Friday", "the second Friday" */
void append_weekdays(GString *out, const Cron *cron);
