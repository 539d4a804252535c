/* The memory of a pool. */

#include "sched/pool.h"

uint32_t pool_grow(Pool *pool)
{
    if (pool->last_index == UINT32_MAX)
        g_error("a pool cannot hold more than %u items", UINT32_MAX);

    uint32_t index = ++pool->last_index;
    size_t chunk = index / POOL_CHUNK_ITEMS;

    if (pool->chunks && index % POOL_CHUNK_ITEMS != 0)
        return index;
    /* The table of chunks is full whenever their number is a power of two. */
    if ((chunk & (chunk - 1)) == 0)
        pool->chunks = g_renew(char *, pool->chunks, MAX(2 * chunk, 1));
    pool->chunks[chunk] = g_malloc_n(POOL_CHUNK_ITEMS, pool->item_size);
    return index;
}

void pool_clear(Pool *pool)
{
    for (size_t chunk = 0; pool->chunks && chunk <= pool->last_index / POOL_CHUNK_ITEMS; chunk++)
        g_free(pool->chunks[chunk]);
    g_free(pool->chunks);
    *pool = (Pool){ .item_size = pool->item_size };
}
