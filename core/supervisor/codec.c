/* Puts a count before each text, list or run of bytes: 0 for NULL, or else its length plus one. */

#include "supervisor/codec.h"

#include <string.h>

Codec codec_for_writing(void)
{
    return (Codec){ .out = g_byte_array_sized_new(1000) };
}

GBytes *codec_finish(Codec *codec)
{
    return g_byte_array_free_to_bytes(g_steal_pointer(&codec->out));
}

Codec codec_for_reading(const RotaMessage *message, RotaArena *arena)
{
    return (Codec){ NULL, message->bytes, message->bytes + message->size, arena };
}

static bool has_left(const Codec *codec, size_t size)
{
    return size <= (size_t)(codec->end - codec->at);
}

static const char *take(Codec *codec, size_t size)
{
    codec->at += size;
    return codec->at - size;
}

void codec_memory(Codec *codec, void *memory, size_t size)
{
    if (codec->out)
        g_byte_array_append(codec->out, memory, (guint)size);
    else if (has_left(codec, size))
        memcpy(memory, take(codec, size), size);
    else
        memset(memory, 0, size);
}

/* False for NULL. */
static bool code_length(Codec *codec, const void *object, size_t *length)
{
    uint32_t count = object ? (uint32_t)*length + 1 : 0;

    CODEC_PLAIN(codec, count);
    *length = count - 1;
    return count > 0 && (codec->out || has_left(codec, *length));
}

void codec_text(Codec *codec, char **text)
{
    size_t length = *text ? strlen(*text) : 0;

    if (!code_length(codec, *text, &length))
        return;
    if (codec->out)
        codec_memory(codec, *text, length);
    else
        *text = rota_arena_text(codec->arena, take(codec, length), length);
}

void codec_list(Codec *codec, GStrv *list)
{
    size_t length = *list ? g_strv_length(*list) : 0;

    if (!code_length(codec, *list, &length))
        return;
    if (!codec->out)
        *list = rota_arena_new(codec->arena, char *, length + 1);
    for (size_t i = 0; i < length; i++)
        codec_text(codec, &(*list)[i]);
}

void codec_bytes(Codec *codec, GBytes **bytes)
{
    size_t length = *bytes ? g_bytes_get_size(*bytes) : 0;

    if (!code_length(codec, *bytes, &length))
        return;
    if (codec->out)
        codec_memory(codec, (void *)g_bytes_get_data(*bytes, NULL), length);
    else
        *bytes = g_bytes_new(take(codec, length), length);
}
