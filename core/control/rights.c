/* Copies a token's rights out of the file, so that they can outlast it. */

#include "control/rights.h"

Rights *rights_new(const TokenSpec *spec)
{
    Rights *rights = g_atomic_rc_box_new0(Rights);

    rights->name = spec ? g_strdup(spec->name) : NULL;
    rights->access = spec ? spec->access : TOKEN_ALL;
    if (!spec || !spec->jobs)
        return rights;
    rights->jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const char *const *job = spec->jobs; *job; job++)
        g_hash_table_add(rights->jobs, g_strdup(*job));
    return rights;
}

Rights *rights_ref(Rights *rights)
{
    return g_atomic_rc_box_acquire(rights);
}

static void clear(gpointer data)
{
    Rights *rights = data;

    g_free(rights->name);
    g_clear_pointer(&rights->jobs, g_hash_table_unref);
}

void rights_unref(Rights *rights)
{
    g_atomic_rc_box_release_full(rights, clear);
}

static gboolean is_missing_from(gpointer job, gpointer value G_GNUC_UNUSED, gpointer jobs)
{
    return !g_hash_table_contains(jobs, job);
}

bool rights_equal(const Rights *a, const Rights *b)
{
    if (a->access != b->access || g_strcmp0(a->name, b->name) != 0)
        return false;
    if (!a->jobs || !b->jobs)
        return a->jobs == b->jobs;
    return g_hash_table_size(a->jobs) == g_hash_table_size(b->jobs) &&
           !g_hash_table_find(a->jobs, is_missing_from, b->jobs);
}
