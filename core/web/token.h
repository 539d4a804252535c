/* The secret that a client must show. */

#pragma once

#include <rota/rota.h>

typedef struct {
    char *text;
    char *path;        /* of the file that holds it */
    bool is_temporary; /* the file goes with the token */
    bool is_in_folder; /* the file is in the state folder, and is meant to stay there */
} Token;

/* Reads `file` if it is not NULL. Otherwise it keeps a token of its own in `folder`, or for a NULL
 * folder in a temporary file. It blocks. The caller owns the result. */
Token *token_get(const char *file, const char *folder, GError **error);
void token_free(Token *token);

/* Writes the file of a token that is kept in the state folder, if it has been deleted. */
void token_restore(const Token *token);
