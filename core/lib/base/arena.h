/* Memory that is handed out piece by piece, and freed all at once. */

#pragma once

#include <glib.h>

typedef struct RotaArenaBlock RotaArenaBlock;

/* Begin with { 0 }. */
typedef struct {
    RotaArenaBlock *blocks;
    size_t size; /* of all the blocks */
    char *free;  /* the unused end of the current block */
    size_t left;
} RotaArena;

/* Zeroed, aligned for pointers and 64-bit numbers, and never NULL. */
void *rota_arena_alloc(RotaArena *arena, size_t size) G_GNUC_MALLOC;
void *rota_arena_copy(RotaArena *arena, const void *bytes, size_t size);

/* A copy of `length` bytes, with a NUL after them. */
char *rota_arena_text(RotaArena *arena, const char *text, size_t length);

/* Moves a string from g_malloc() into the arena. */
char *rota_arena_take(RotaArena *arena, char *text);

void rota_arena_clear(RotaArena *arena);

#define rota_arena_new(arena, type, count) ((type *)rota_arena_alloc(arena, sizeof(type) * (count)))
