/* Memory that is handed out piece by piece, and freed all at once. */

#pragma once

#include <glib.h>

typedef struct ArenaBlock ArenaBlock;

/* Begin with { 0 }. */
typedef struct {
    ArenaBlock *blocks;
    size_t size; /* of all the blocks */
    char *free;  /* the unused end of the current block */
    size_t left;
} Arena;

/* Zeroed, aligned for pointers and 64-bit numbers, and never NULL. */
void *arena_alloc(Arena *arena, size_t size) G_GNUC_MALLOC;
void *arena_copy(Arena *arena, const void *bytes, size_t size);

/* A copy of `length` bytes, with a NUL after them. */
char *arena_text(Arena *arena, const char *text, size_t length);

/* Moves a string from g_malloc() into the arena. */
char *arena_take(Arena *arena, char *text);

void arena_clear(Arena *arena);

#define arena_new(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))
