/* Whether root may rely on a file: it may not if any user at all could put theirs in its place. */

#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    TRUST_NAMED,    /* someone wrote this very path */
    TRUST_SEARCHED, /* a glob or a search found it, so a file added to its folder would do too */
} TrustKind;

/* Judges a file or a folder, by an absolute path. The error says how to mend it. */
bool trust_check(const char *path, TrustKind kind, GError **error);
