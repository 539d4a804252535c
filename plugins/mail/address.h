/* Mail addresses, as people write them: root, ada@example.org, or Ada <ada@example.org>. */

#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *name;    /* NULL for none */
    char *mailbox; /* with no space, bracket or control character, and no dash in front */
} Address;

/* An empty array of Address. The caller owns it. */
GPtrArray *addresses_new(void);

/* Adds the addresses of `text`, which commas part. `option` is for the message. */
bool addresses_parse(GPtrArray *addresses, const char *text, const char *option, GError **error);
