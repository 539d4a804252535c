/* What an SMTP server said when it refused. */

#pragma once

#include <glib.h>

/* Takes a line from the server. `refusal` keeps the negative replies since the last positive one.
 */
void refusal_add_reply(GString *refusal, const char *line, size_t size);

/* The refusal as one short line of text. A server may quote what it was sent, so the password is
 * hidden in each form that a login gives it. Both may be NULL. The caller frees the result. */
char *refusal_quote(const GString *refusal, const char *user, const char *password);
