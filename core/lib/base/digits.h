/* Spells numbers where printf would be too slow: each run needs a dozen of them. */

#pragma once

#include <stddef.h>
#include <stdint.h>

/* Room for any number, and its NUL. */
enum { ROTA_DIGITS_SIZE = 21 };

/* Writes a number, with zeros before it up to `fewest` digits. Returns where its NUL is. */
static inline char *rota_digits(char *out, uint64_t number, size_t fewest)
{
    size_t count = 1;

    for (uint64_t rest = number / 10; rest || count < fewest; rest /= 10)
        count++;
    out[count] = '\0';
    for (size_t i = count; i-- > 0; number /= 10)
        out[i] = (char)('0' + number % 10);
    return out + count;
}
