/* "Did you mean": finds the known name that is nearest to a mistyped one. */

#pragma once

#include <stddef.h>

/* Begin with { .typed = word }, and offer every known name. */
typedef struct {
    const char *typed;
    const char *nearest; /* NULL until a name is near enough */
    size_t distance;
} RotaSuggestion;

/* `name` must last as long as the suggestion is used. */
void rota_suggestion_offer(RotaSuggestion *suggestion, const char *name);

/* The end of a message: `; did you mean "name"?`, or else `otherwise`. The caller frees it. */
char *rota_suggestion_hint(const RotaSuggestion *suggestion, const char *otherwise);
