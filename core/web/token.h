/* The secret that a client must show. */

#pragma once

#include <rota/rota.h>

typedef struct {
    char *text;
    char *path;        /* of the file that holds it */
    bool is_temporary; /* the file goes with the token */
    bool is_in_folder; /* the file is in the state folder, and is meant to stay there */
    bool is_unsaved;   /* it could not be written there */
} Token;

/* Both block, and the caller owns a reference to the result, which does not change. */

/* From the file that `key` names in the YAML file. */
Token *token_read(const char *key, const char *file, GError **error);

/* The daemon's own. It reads `file` if that is not NULL. Otherwise it keeps a token in `folder`, or
 * for a NULL folder in a temporary file. `former` is the one in force, or NULL. */
Token *token_get(const char *file, const char *folder, Token *former, GError **error);

void token_unref(Token *token);

/* Writes the file of a token that is kept in the state folder, if it has been deleted. */
void token_restore(const Token *token);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Token, token_unref)
