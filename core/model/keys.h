/* The keys by which a request that comes twice gets one run. Any thread may call these. */

#pragma once

#include <rota/rota.h>

enum { LONGEST_KEY = 256 };

/* A digest of a key and of whose it is, in hexadecimal. So every key takes the same room. */
typedef struct {
    char text[33];
} KeyDigest;

/* A key that has had its run. It counts for `history.age`, whatever becomes of the run's record. */
typedef struct {
    KeyDigest digest;
    int64_t run; /* the first attempt */
    RotaInstant due;
    RotaInstant asked;
    uint64_t arguments; /* a digest of the slot and the params that were asked for */
} UsedKey;

bool key_check(const char *key, GError **error);

KeyDigest key_digest(const char *job, const char *key);
