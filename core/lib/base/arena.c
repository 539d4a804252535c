/* Cuts small allocations from large blocks. */

#include "lib/base/arena.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* Each block is as large as all before it, within these bounds. Most runs' inputs fit the first. */
enum { SMALLEST_BLOCK = 1024, LARGEST_BLOCK = 1024 * 1024, ALIGNMENT = 8 };

/* A block of this size or more comes straight from the kernel, which gets it back: malloc would
 * keep the freed tree of a large file for as long as the daemon lives. */
enum { SMALLEST_MAPPED = 64 * 1024 };

struct RotaArenaBlock {
    RotaArenaBlock *older;
    size_t size;
};

static void *get_zeroed(size_t size)
{
    /* calloc() would pass over the allocator's cache for each thread. */
    if (size < SMALLEST_MAPPED)
        return memset(g_malloc(size), 0, size);

    void *bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (bytes == MAP_FAILED)
        g_error("cannot get %zu bytes of memory: %s", size, g_strerror(errno));
    return bytes;
}

static void *add_block(RotaArena *arena, size_t size)
{
    RotaArenaBlock *block = get_zeroed(sizeof *block + size);

    *block = (RotaArenaBlock){ arena->blocks, sizeof *block + size };
    arena->blocks = block;
    arena->size += block->size;
    return block + 1;
}

static void *cut(RotaArena *arena, size_t size)
{
    arena->free += size;
    arena->left -= size;
    return arena->free - size;
}

/* Inlined, it would make every allocation save registers for it. */
__attribute__((noinline)) static void *cut_from_new_block(RotaArena *arena, size_t size)
{
    size_t room = CLAMP(arena->size, SMALLEST_BLOCK, LARGEST_BLOCK) - sizeof(RotaArenaBlock);

    /* A large piece gets a block of its own, so that the current one is not wasted. */
    if (size > MAX(room / 8, SMALLEST_BLOCK - sizeof(RotaArenaBlock)))
        return add_block(arena, size);
    arena->free = add_block(arena, room);
    arena->left = room;
    return cut(arena, size);
}

void *rota_arena_alloc(RotaArena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return size <= arena->left && arena->free ? cut(arena, size) : cut_from_new_block(arena, size);
}

void *rota_arena_copy(RotaArena *arena, const void *bytes, size_t size)
{
    void *copy = rota_arena_alloc(arena, size);

    return size ? memcpy(copy, bytes, size) : copy;
}

char *rota_arena_text(RotaArena *arena, const char *text, size_t length)
{
    return memcpy(rota_arena_alloc(arena, length + 1), text, length);
}

char *rota_arena_take(RotaArena *arena, char *text)
{
    char *copy = rota_arena_text(arena, text, strlen(text));

    g_free(text);
    return copy;
}

void rota_arena_clear(RotaArena *arena)
{
    for (RotaArenaBlock *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        if (block->size < SMALLEST_MAPPED)
            g_free(block);
        else
            munmap(block, block->size);
    }
    *arena = (RotaArena){ 0 };
}
