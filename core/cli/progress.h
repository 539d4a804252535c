/* Puts a run's progress into words. A total of 0 is one that is not known. */

#pragma once

#include <stdint.h>

/* Returned by value, so that a call can stand among printf's arguments. */
typedef struct {
    char text[80];
} ProgressText;

/* "[######                  ]  25%  10 of 40", or "10 so far". */
ProgressText progress_format(int64_t done, int64_t total);

/* From 0 to 100. `total` is positive. */
int progress_percent(int64_t done, int64_t total);
