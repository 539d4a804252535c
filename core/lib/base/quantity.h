/* Durations, sizes, integers and truth values, as people write them. Any thread may call these. */

#pragma once

#include <rota/rota.h>

/* "90s", "1h30m", "1.5h", "5 minutes". Only 0 may lack a unit. */
bool rota_duration_parse(const char *text, RotaDuration *duration, GError **error);

/* The same, after a + or a - if there is one. */
bool duration_parse_signed(const char *text, RotaDuration *duration, GError **error);

/* "512", "10MB" (powers of 1000), "64KiB" or "64K" (powers of 1024). */
bool rota_size_parse(const char *text, int64_t *size, GError **error);

/* Decimal, whatever its leading zeros. */
bool rota_int_parse(const char *text, int64_t *number, GError **error);

/* Finite and decimal, with a point in every locale: "-0.5", "1e6". */
bool real_parse(const char *text, double *number, GError **error);

/* true, yes or on; false, no or off; in any case. */
bool rota_bool_parse(const char *text, bool *truth, GError **error);

/* Returned by value, so that a call can stand among printf's arguments. */
typedef struct {
    char text[40];
} RotaDurationText;

/* Exact, and fit to be read back: "1h30m", "250ms". */
RotaDurationText rota_duration_format(RotaDuration duration);

/* Rounded for a person to glance at: "0.4ms", "12ms", "3.2s", "4m10s", "2d3h". */
RotaDurationText rota_duration_format_rough(RotaDuration duration);
