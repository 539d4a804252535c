/* The mail that a job's options describe, ready to be sent either way. */

#pragma once

#include <glib.h>
#include <rota/plugin.h>

typedef struct {
    char *sender;
    GStrv recipients;
    GString *text; /* the headers and the body; lines end with \n */
} Email;

/* Fails if the options make no email. The caller owns the result. */
Email *email_new(RotaRun *run, GError **error);
void email_free(Email *email);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Email, email_free)
