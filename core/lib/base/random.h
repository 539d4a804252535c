/* Random numbers that tell one thing from another. They are no secrets. */

#pragma once

#include <glib.h>
#include <stdint.h>

static inline uint64_t random_id(void)
{
    return (uint64_t)g_random_int() << 32 | g_random_int();
}
