/* A pool of items of one size, which never move, named by ids that are harmless once stale.
 *
 * An item has an index, from 1, which is used again after it is freed. Its id joins that index to a
 * serial number, which is not. */

#pragma once

#include <rota/rota.h>

enum { POOL_CHUNK_ITEMS = 256 };

/* The first member of every item. */
typedef struct {
    uint32_t serial; /* 0 once no id names the item; its owner may clear it early */
    uint32_t link;   /* the owner's to use; in a free item, the index of the next one */
} PoolItem;

/* Starts zeroed, but for `item_size`. */
typedef struct {
    size_t item_size;
    char **chunks;
    size_t chunk_count;
    uint32_t used;
    uint32_t last_index; /* the highest that was handed out since the pool was last empty */
    uint32_t first_free;
    uint32_t last_serial;
} Pool;

void pool_clear(Pool *pool);

/* For pool_alloc(). */
void pool_add_chunk(Pool *pool);

static inline void *pool_at(const Pool *pool, uint32_t index)
{
    return pool->chunks[index / POOL_CHUNK_ITEMS] + index % POOL_CHUNK_ITEMS * pool->item_size;
}

/* The index of a new item, of which only the serial is set. */
static inline uint32_t pool_alloc(Pool *pool)
{
    uint32_t index = pool->first_free ? pool->first_free : ++pool->last_index;

    if (G_UNLIKELY(index / POOL_CHUNK_ITEMS == pool->chunk_count))
        pool_add_chunk(pool);

    PoolItem *item = pool_at(pool, index);
    if (pool->first_free)
        pool->first_free = item->link;
    pool->used++;
    if (++pool->last_serial == 0)
        pool->last_serial = 1;
    item->serial = pool->last_serial;
    return index;
}

static inline void pool_free(Pool *pool, uint32_t index)
{
    PoolItem *item = pool_at(pool, index);

    *item = (PoolItem){ .link = pool->first_free };
    pool->first_free = index;

    /* Starting over keeps the next burst in order in memory, which the free list would not. */
    if (--pool->used == 0)
        pool->first_free = pool->last_index = 0;
}

/* The id of the item at `index`, or 0 if it has none. */
static inline uint64_t pool_id(const Pool *pool, uint32_t index)
{
    const PoolItem *item = pool_at(pool, index);

    return item->serial ? (uint64_t)item->serial << 32 | index : 0;
}

/* The index of the item that `id` names, or 0. */
static inline uint32_t pool_find(const Pool *pool, uint64_t id)
{
    uint32_t index = (uint32_t)id;

    return index != 0 && index <= pool->last_index && pool_id(pool, index) == id ? index : 0;
}
