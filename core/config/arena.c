/* Cuts small allocations from large blocks. */

#include "config/arena.h"

#include <string.h>

enum { BLOCK_SIZE = 64 * 1024, ALIGNMENT = 8 };

static void *add_block(Arena *arena, size_t size)
{
    arena->blocks = g_slist_prepend(arena->blocks, g_malloc0(size));
    return arena->blocks->data;
}

void *arena_alloc(Arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size > BLOCK_SIZE / 8)
        return add_block(arena, size);
    if (size >= arena->left) {
        arena->free = add_block(arena, BLOCK_SIZE);
        arena->left = BLOCK_SIZE;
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
    g_slist_free_full(arena->blocks, g_free);
    *arena = (Arena){ 0 };
}
