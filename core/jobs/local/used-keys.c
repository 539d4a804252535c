/* Keeps the used keys of a daemon on its own in memory, so that no request waits for a read. */

#include "jobs/local/local.h"

static void add(Local *local, const UsedKey *key)
{
    UsedKey *copy = g_memdup2(key, sizeof *key);

    g_queue_push_tail(&local->keys_by_age, copy);
    g_hash_table_replace(local->keys, copy->digest.text, copy);
}

void used_keys_init(Local *local)
{
    local->keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < local->saved->keys->len; i++)
        add(local, &g_array_index(local->saved->keys, UsedKey, i));
}

void used_keys_clear(Local *local)
{
    g_hash_table_unref(local->keys);
    g_queue_clear_full(&local->keys_by_age, g_free);
}

static void forget_old_keys(Local *local)
{
    RotaInstant oldest = jobs_now(local->jobs) - local->jobs->config->history.age;
    GQueue *keys = &local->keys_by_age;

    while (keys->head && ((const UsedKey *)keys->head->data)->asked < oldest) {
        g_autofree UsedKey *key = g_queue_pop_head(keys);

        /* It may have been stored again since. */
        if (g_hash_table_lookup(local->keys, key->digest.text) == key)
            g_hash_table_remove(local->keys, key->digest.text);
    }
}

bool used_keys_find(Job *job, UsedKey *key)
{
    forget_old_keys(local_of(job));

    const UsedKey *used = g_hash_table_lookup(local_of(job)->keys, key->digest.text);
    if (used)
        *key = *used;
    return used != NULL;
}

void used_keys_save(Job *job, const UsedKey *key)
{
    add(local_of(job), key);
    store_save_key(local_of(job)->jobs->setup.store, key);
}
