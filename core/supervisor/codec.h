/* Turns a struct into bytes for another process of this machine, or back again.
 *
 * One function names the struct's members in order, and serves both ways. It is for what goes with
 * every run, where a GVariant costs more than all the rest of a short one. */

#pragma once

#include "lib/base/arena.h"
#include "lib/plugin/message.h"

typedef struct {
    GByteArray *out; /* NULL while reading */
    const char *at, *end;
    RotaArena *arena; /* it owns the texts and the lists that are read */
} Codec;

/* The caller owns what codec_finish() returns. */
Codec codec_for_writing(void);
GBytes *codec_finish(Codec *codec);

/* What lies past the message's end is read as zeros and NULL. */
Codec codec_for_reading(const RotaMessage *message, RotaArena *arena);

void codec_memory(Codec *codec, void *memory, size_t size);
#define CODEC_PLAIN(codec, member) codec_memory(codec, &(member), sizeof(member))

/* Each may be NULL. The caller owns bytes that are read, which are aligned for any type. */
void codec_text(Codec *codec, char **text);
void codec_list(Codec *codec, GStrv *list);
void codec_bytes(Codec *codec, GBytes **bytes);
