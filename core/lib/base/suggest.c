/* Measures how far a typed name is from a known one. */

#include "lib/base/suggest.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

static int plain(char c)
{
    if (c == '_' || c == ' ')
        return '-';
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* Letter case, and a hyphen against an underscore or a space, are free. */
static bool alike(char a, char b)
{
    return plain(a) == plain(b);
}

/* The fewest insertions, deletions, changes and swaps of neighbours that turn `a` into `b`. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_NAME + 1] = { 0 };

    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];

        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(row[j], above[j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void rota_suggestion_offer(RotaSuggestion *suggestion, const char *name)
{
    size_t typed_length = strnlen(suggestion->typed, LONGEST_NAME + 1);
    size_t name_length = strnlen(name, LONGEST_NAME + 1);
    size_t longer = MAX(typed_length, name_length);

    if (longer > LONGEST_NAME)
        return;

    /* Many names often share a beginning, which adds nothing to the distance. */
    size_t same = 0;
    while (name[same] && name[same] == suggestion->typed[same])
        same++;

    size_t distance = edit_distance(suggestion->typed + same, typed_length - same, name + same,
                                    name_length - same);
    if (distance <= MIN(longer / 3, 3) &&
        (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

char *rota_suggestion_hint(const RotaSuggestion *suggestion, const char *otherwise)
{
    if (!suggestion->nearest)
        return g_strdup(otherwise);
    return g_strdup_printf("; did you mean \"%s\"?", suggestion->nearest);
}
