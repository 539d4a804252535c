/* A 64-bit hash (FNV-1a) that is the same on every machine and in every release. */

#pragma once

#include <stddef.h>
#include <stdint.h>

#define ROTA_DIGEST_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t rota_digest_byte(uint64_t digest, uint8_t byte)
{
    return (digest ^ byte) * UINT64_C(0x100000001b3);
}

static inline uint64_t rota_digest_number(uint64_t digest, uint64_t number)
{
    for (unsigned shift = 0; shift < 64; shift += 8)
        digest = rota_digest_byte(digest, (uint8_t)(number >> shift));
    return digest;
}

static inline uint64_t rota_digest_bytes(uint64_t digest, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        digest = rota_digest_byte(digest, (uint8_t)bytes[i]);
    return digest;
}

/* The final NUL counts, so that "ab", "c" differs from "a", "bc". */
static inline uint64_t rota_digest_text(uint64_t digest, const char *text)
{
    for (; *text; text++)
        digest = rota_digest_byte(digest, (uint8_t)*text);
    return rota_digest_byte(digest, 0);
}
