/* Reads the offset changes that a TZif file lists. */

#include "lib/calendar/tzif.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"

enum { HEADER_SIZE = 44, VERSION_AT = 4, COUNTS_AT = 20, TYPE_SIZE = 6 };

/* The counts of a header, in its order. */
enum { UT_FLAGS, STANDARD_FLAGS, LEAP_SECONDS, CHANGES, TYPES, NAME_BYTES, COUNTS };

typedef struct {
    const uint8_t *at;
    size_t left;
} Input;

/* A header with its data. Every array lies within the file. */
typedef struct {
    uint8_t version;
    unsigned time_size;
    uint64_t counts[COUNTS];
    const uint8_t *times, *type_of_change, *types;
} Block;

/* NULL if the input is too short. */
static const uint8_t *take(Input *input, uint64_t size)
{
    const uint8_t *bytes = input->at;

    if (size > input->left)
        return NULL;
    input->at += size;
    input->left -= (size_t)size;
    return bytes;
}

static int64_t read_signed(const uint8_t *bytes, unsigned size)
{
    uint64_t number = bytes[0] & 0x80 ? UINT64_MAX : 0;

    for (unsigned i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    return (int64_t)number;
}

static bool read_block(Input *input, unsigned time_size, Block *block, GError **error)
{
    const uint8_t *header = take(input, HEADER_SIZE);
    uint64_t *counts = block->counts;

    if (!header || memcmp(header, "TZif", 4) != 0)
        return rota_invalid(error, "it has no TZif header");
    block->version = header[VERSION_AT];
    block->time_size = time_size;
    for (size_t i = 0; i < COUNTS; i++)
        counts[i] = (uint32_t)read_signed(header + COUNTS_AT + 4 * i, 4);

    uint64_t unused = counts[NAME_BYTES] + counts[LEAP_SECONDS] * (time_size + 4) +
                      counts[STANDARD_FLAGS] + counts[UT_FLAGS];
    block->times = take(input, counts[CHANGES] * time_size);
    block->type_of_change = take(input, counts[CHANGES]);
    block->types = take(input, counts[TYPES] * TYPE_SIZE);
    if (!block->times || !block->type_of_change || !block->types || !take(input, unused))
        return rota_invalid(error, "it is cut short");
    return true;
}

static bool change_to_type(GArray *spans, UtcSeconds start, const Block *block, size_t type,
                           GError **error)
{
    if (type >= block->counts[TYPES])
        return rota_invalid(error, "it uses an offset that it does not list");

    int64_t offset = read_signed(block->types + type * TYPE_SIZE, 4);
    if (llabs(offset) >= OFFSET_BOUND)
        return rota_invalid(error, "it has an offset of 26 hours or more");
    spans_change(spans, start, (int)offset);
    return true;
}

/* Sets `last` to the time of the last change. */
static bool read_changes(GArray *spans, const Block *block, UtcSeconds *last, GError **error)
{
    if (block->counts[LEAP_SECONDS] > 0)
        return rota_invalid(error, "it counts leap seconds, which the system's clock does not");
    *last = INT64_MIN;
    if (!change_to_type(spans, *last, block, 0, error))
        return false;
    for (size_t i = 0; i < block->counts[CHANGES]; i++) {
        UtcSeconds start = read_signed(block->times + i * block->time_size, block->time_size);

        if (start < *last)
            return rota_invalid(error, "its changes are out of order");
        if (!change_to_type(spans, start, block, block->type_of_change[i], error))
            return false;
        *last = start;
    }
    return true;
}

/* The footer stands between two newlines. An empty one keeps the last offset for ever. */
static bool read_footer(GArray *spans, Input *input, UtcSeconds last, GError **error)
{
    const uint8_t *newline = take(input, 1);
    const uint8_t *end = memchr(input->at, '\n', input->left);

    if (!newline || *newline != '\n' || !end)
        return rota_invalid(error, "it is cut short");

    g_autofree char *footer = g_strndup((const char *)input->at, (size_t)(end - input->at));
    if (*footer && !spans_follow_footer(spans, footer, last))
        return rota_invalid(error, "its rule for later years is malformed");
    return true;
}

static bool read_file(GArray *spans, Input *input, GError **error)
{
    Block block;
    UtcSeconds last;

    if (input->left > LARGEST_TZIF)
        return rota_invalid(error, "it is too large");
    if (!read_block(input, 4, &block, error))
        return false;
    if (block.version == 0)
        return read_changes(spans, &block, &last, error);

    /* Later versions give everything again, with times of 64 bits. */
    return read_block(input, 8, &block, error) && read_changes(spans, &block, &last, error) &&
           read_footer(spans, input, last, error);
}

RotaZone *rota_zone_from_tzif(const char *name, const void *bytes, size_t size, GError **error)
{
    g_autoptr(GArray) spans = spans_new(0);

    if (!read_file(spans, &(Input){ bytes, size }, error))
        return NULL;
    return zone_new(name, g_steal_pointer(&spans));
}
