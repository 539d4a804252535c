/* Finds secrets in bytes that may come in pieces. */

#include "runners/mask.h"

#include <string.h>
#include <unistd.h>

#include "lib/plugin/run.h"

void mask_set_own(Mask *mask, const GPtrArray *values)
{
    if (!values)
        return;
    mask->own = secrets_new();
    secrets_add(mask->own, values);
}

void mask_clear(Mask *mask)
{
    g_clear_pointer(&mask->own, secrets_free);
    for (size_t i = 0; i < G_N_ELEMENTS(mask->held); i++) {
        if (mask->held[i])
            g_string_free(g_steal_pointer(&mask->held[i]), TRUE);
    }
}

static bool is_empty(const Mask *mask)
{
    return secrets_are_empty(mask->own) && secrets_are_empty(mask->shared);
}

static size_t match(const Mask *mask, const char *bytes, size_t size, bool whole_only)
{
    size_t own = secrets_match(mask->own, bytes, size, whole_only);
    size_t shared = secrets_match(mask->shared, bytes, size, whole_only);

    return MAX(own, shared);
}

/* Appends to `out` as much as is settled, and returns how many bytes that was. */
static size_t mask_bytes(const Mask *mask, const char *bytes, size_t size, bool is_end,
                         GString *out)
{
    size_t at = 0;

    while (at < size) {
        size_t length = match(mask, bytes + at, size - at, is_end);

        if (length > size - at)
            break;
        if (length)
            g_string_append(out, "***");
        else
            g_string_append_c(out, bytes[at]);
        at += MAX(length, 1);
    }
    return at;
}

static void settle(Mask *mask, int stream, bool is_end, OutputFunc func, gpointer data)
{
    GString *held = mask->held[stream - STDOUT_FILENO];
    g_autoptr(GString) out = g_string_sized_new(held->len);

    g_string_erase(held, 0, (gssize)mask_bytes(mask, held->str, held->len, is_end, out));
    if (out->len)
        func(data, stream, out->str, out->len);
}

void mask_output(Mask *mask, int stream, const char *bytes, size_t size, OutputFunc func,
                 gpointer data)
{
    GString **held = &mask->held[stream - STDOUT_FILENO];

    if (!size)
        return;
    if (is_empty(mask)) {
        func(data, stream, bytes, size);
        return;
    }
    *held = g_string_append_len(*held ? *held : g_string_new(NULL), bytes, (gssize)size);
    settle(mask, stream, false, func, data);
}

void mask_end_output(Mask *mask, OutputFunc func, gpointer data)
{
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        if (mask->held[stream - STDOUT_FILENO])
            settle(mask, stream, true, func, data);
    }
}

char *mask_message(const Mask *mask, const char *text)
{
    if (!text || is_empty(mask))
        return g_strdup(text);

    /* A message that was cut off may end within a secret. */
    size_t size = strlen(text);
    GString *out = g_string_sized_new(size);
    mask_bytes(mask, text, size, size < ROTA_LONGEST_MESSAGE, out);
    return g_string_free(out, FALSE);
}

char *mask_text(const GPtrArray *secrets, const char *text)
{
    Mask mask = { 0 };

    mask_set_own(&mask, secrets);

    char *masked = mask_message(&mask, text);
    mask_clear(&mask);
    return masked;
}

void mask_in_place(const Mask *mask, char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++)
        memset(bytes + at, '*', match(mask, bytes + at, size - at, true));
}
