/* The mail that a job's options describe, ready to be sent either way. */

#pragma once

#include <glib.h>
#include <rota/plugin.h>

typedef struct {
    char *sender;
    GStrv recipients;
    GString *text; /* the headers and the body; lines end with \n */
} Letter;

/* Fails if the options make no letter. The caller owns the result. */
Letter *letter_new(RotaRun *run, GError **error);
void letter_free(Letter *letter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Letter, letter_free)
