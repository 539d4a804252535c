/* What an SMTP server has refused, in its own words. */

#pragma once

#include <glib.h>

typedef struct Refusals Refusals;

/* The login may be NULL. It is copied, to be hidden if the server quotes it. */
Refusals *refusals_new(const char *user, const char *password);
void refusals_free(Refusals *refusals);

/* Each line of the dialogue goes to one of these. */
void refusals_note_command(Refusals *refusals, const char *line);
void refusals_note_reply(Refusals *refusals, const char *line);

/* The negative replies to any recipient and to the last command before QUIT, as one short line of
 * text. It is empty if there were none. The caller frees it. */
char *refusals_quote(const Refusals *refusals);
