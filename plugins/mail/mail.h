/* What the parts of the mail plugin share. */

#pragma once

#include "../common/remote.h"

/* The mail that a job's options describe, ready to be sent either way. */
typedef struct {
    char *sender;
    GStrv recipients;
    GString *text; /* the headers and the body; lines end with \n */
} Email;

/* Fails if the options make no email. The caller owns the result. */
Email *email_new(RotaRun *run, GError **error);
void email_free(Email *email);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Email, email_free)

/* Hands one email to an SMTP server. Even under its multi interface, libcurl blocks while the
 * server answers the end of a message, and again on QUIT. So the exchange is made on a thread. */
typedef struct Smtp Smtp;

/* Copies what it needs. `host` is the name to greet with, unless the URL has one as its path. The
 * caller owns the result. */
Smtp *smtp_new(RotaRun *run, const Email *email, const char *host, gint64 began, GError **error);
void smtp_free(gpointer data);

/* Its name and its clock may be read during smtp_send(). */
const Remote *smtp_remote(const Smtp *smtp);

/* It blocks, so it is for blocking_call_start(). */
bool smtp_send(gpointer data, GError **error);

/* Makes smtp_send() give up within a second, unless it is looking up a name. */
void smtp_abandon(Smtp *smtp);
