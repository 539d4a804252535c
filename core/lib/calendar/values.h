/* The values of one cron field as a sorted list, which is easier to put into words than bits. */

#pragma once

#include "lib/calendar/cron.h"

typedef struct {
    FieldId id;
    unsigned count;
    unsigned step; /* between any two neighbours; 0 if that varies, or there are none */
    uint16_t at[CRON_YEARS];
} CronValues;

/* The plain values of a field: those without L, W or #. */
void values_of_field(CronValues *values, const Cron *cron, FieldId id);

/* The same for weekdays, with Sunday last, as 7, unless it begins a run: "Saturday and Sunday", but
 * "Sunday to Thursday". */
void values_of_weekdays(CronValues *values, const Cron *cron);

/* Whether they are all that the field has. */
bool values_are_all(const CronValues *values);

/* Whether the step holds from the last value round to the first as well. */
bool values_go_round(const CronValues *values);

/* Adds to a list of strings that frees them: "3", "Monday to Friday", "0 to 56 in steps of 7". */
void values_add_phrases(const CronValues *values, GPtrArray *phrases);

/* Appends "a", "a and b" or "a, b and c". */
void append_phrases(GString *out, const GPtrArray *phrases);

/* Appends the phrases of all the values. */
void append_values(GString *out, const CronValues *values);

/* "st" for 21, and so on. */
const char *ordinal_suffix(unsigned number);

/* Returned by value, so that a call can stand among printf's arguments. */
typedef struct {
    char text[sizeof "00:00:00"];
} TimeText;

/* A time of day, in seconds from midnight: "02:30" or "02:30:15". */
TimeText time_text(unsigned time, bool with_seconds);
