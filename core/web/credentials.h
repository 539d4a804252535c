/* What the server reads from files, at its start and at each reload. */

#pragma once

#include "web/guard.h"
#include "web/token.h"
#include "web/web.h"

struct WebCredentials {
    Token *token; /* the daemon's own */
    Guard *guard;
    char *certificate, *key; /* as PEM; NULL without TLS */
};

/* `folder` and `former` are as for token_get(). It blocks. The caller owns the result. */
WebCredentials *credentials_read(const WebSpec *spec, const char *folder, Token *former,
                                 GError **error);
void credentials_free(WebCredentials *credentials);

/* Whether they could be read. It makes no token. */
bool credentials_check(const WebSpec *spec, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WebCredentials, credentials_free)
