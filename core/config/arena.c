/* Cuts small allocations from large blocks. */

#include "config/arena.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum { SMALLEST_BLOCK = 16 * 1024, LARGEST_BLOCK = 1024 * 1024, ALIGNMENT = 8 };

struct ArenaBlock {
    ArenaBlock *older;
    size_t size;
};

/* Straight from the kernel, which gets it back: malloc would keep the freed tree of a large file
 * for as long as the daemon lives. */
static void *add_block(Arena *arena, size_t size)
{
    ArenaBlock *block = mmap(NULL, sizeof *block + size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    if (block == MAP_FAILED)
        g_error("cannot get %zu bytes of memory: %s", size, g_strerror(errno));
    *block = (ArenaBlock){ arena->blocks, sizeof *block + size };
    arena->blocks = block;
    arena->size += block->size;
    return block + 1;
}

void *arena_alloc(Arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size >= arena->left) {
        size_t room = CLAMP(arena->size, SMALLEST_BLOCK, LARGEST_BLOCK) - sizeof(ArenaBlock);

        if (size > room / 8)
            return add_block(arena, size);
        arena->free = add_block(arena, room);
        arena->left = room;
    }
    arena->free += size;
    arena->left -= size;
    return arena->free - size;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size);

    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_text(Arena *arena, const char *text, size_t length)
{
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_take(Arena *arena, char *text)
{
    char *copy = arena_text(arena, text, strlen(text));

    g_free(text);
    return copy;
}

void arena_clear(Arena *arena)
{
    for (ArenaBlock *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        munmap(block, block->size);
    }
    *arena = (Arena){ 0 };
}
