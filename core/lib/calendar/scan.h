/* Steps through text. Each function moves the cursor only past what it has matched. */

#pragma once

#include <stdbool.h>

static inline bool scan_char(const char **at, char wanted)
{
    if (**at != wanted)
        return false;
    ++*at;
    return true;
}

/* `letter` is in lower case, and matches either. */
static inline bool scan_letter(const char **at, char letter)
{
    return scan_char(at, letter) || scan_char(at, (char)(letter - 'a' + 'A'));
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Digits alone. A number of more than eight digits reads as some number of nine. */
static inline bool scan_number(const char **at, unsigned *number)
{
    const char *digit = *at;
    unsigned value = 0;

    if (!is_digit(*digit))
        return false;
    for (; is_digit(*digit); digit++) {
        if (value < 100000000)
            value = value * 10 + (unsigned)(*digit - '0');
    }
    *at = digit;
    *number = value;
    return true;
}
