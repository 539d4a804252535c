/* The memory of a pool. */

#include "lib/sched/pool.h"

void pool_add_chunk(Pool *pool)
{
    size_t count = pool->chunk_count;

    if (count == UINT32_MAX / POOL_CHUNK_ITEMS)
        g_error("a pool has run out of indexes");
    /* The table of chunks is full whenever their number is a power of two. */
    if ((count & (count - 1)) == 0)
        pool->chunks = g_renew(char *, pool->chunks, MAX(2 * count, 1));
    pool->chunks[pool->chunk_count++] = g_malloc_n(POOL_CHUNK_ITEMS, pool->item_size);
}

void pool_clear(Pool *pool)
{
    for (size_t chunk = 0; chunk < pool->chunk_count; chunk++)
        g_free(pool->chunks[chunk]);
    g_free(pool->chunks);
    *pool = (Pool){ .item_size = pool->item_size };
}
