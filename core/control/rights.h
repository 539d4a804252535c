/* What a token lets its holder do and see. Rights are immutable, so any thread may use them. */

#pragma once

#include "config/config.h"

typedef struct {
    char *name; /* NULL for the daemon's own token */
    TokenAccess access;
    GHashTable *jobs; /* the names of those that it sees; NULL for every job */
} Rights;

/* NULL stands for the daemon's own token, which may do anything. The caller owns a reference. */
Rights *rights_new(const TokenSpec *spec);
Rights *rights_ref(Rights *rights);
void rights_unref(Rights *rights);

bool rights_equal(const Rights *a, const Rights *b);

/* These two take NULL for a caller who needs no token. */

static inline bool rights_are_limited(const Rights *rights)
{
    return rights && rights->jobs;
}

static inline bool rights_see(const Rights *rights, const char *job)
{
    return !rights_are_limited(rights) || g_hash_table_contains(rights->jobs, job);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rights, rights_unref)
