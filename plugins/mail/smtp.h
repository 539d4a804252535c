/* Hands one email to an SMTP server.
 *
 * Even under its multi interface, libcurl blocks while the server answers the end of a message, and
 * again on QUIT. So the whole exchange is made on a thread. */

#pragma once

#include "../common/remote.h"
#include "email.h"

typedef struct Smtp Smtp;

/* Copies what it needs. `host` is the name to greet with, unless the URL has one as its path. The
 * caller owns the result. */
Smtp *smtp_new(RotaRun *run, const Email *email, const char *host, GError **error);
void smtp_free(gpointer data);

/* Its name and its clock may be read during smtp_send(). */
Remote *smtp_remote(Smtp *smtp);

/* It blocks, so it is for blocking_call_start(). */
bool smtp_send(gpointer data, GError **error);

/* Makes smtp_send() give up within a second, unless it is looking up a name. */
void smtp_abandon(Smtp *smtp);
