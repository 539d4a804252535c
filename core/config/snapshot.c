/* Keeps a snapshot as a table of bytes, by their part and their path. */

#include "config/snapshot.h"

#define PACKED_TYPE "a(ayay)"

struct Snapshot {
    GHashTable *parts;
    bool is_replayed;
};

static char *key_of(SnapshotPart part, const char *path)
{
    return g_strdup_printf("%c%s", (char)part, path);
}

static void unpack(Snapshot *snapshot, GBytes *packed)
{
    g_autoptr(GVariant) all =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(PACKED_TYPE), packed, TRUE));
    GVariantIter each;
    char *key;

    g_variant_iter_init(&each, all);
    for (GVariant *bytes; g_variant_iter_next(&each, "(^ay@ay)", &key, &bytes);) {
        g_hash_table_insert(snapshot->parts, key, g_variant_get_data_as_bytes(bytes));
        g_variant_unref(bytes);
    }
}

Snapshot *snapshot_new(GBytes *packed)
{
    Snapshot *snapshot = g_new(Snapshot, 1);

    snapshot->parts =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    snapshot->is_replayed = packed != NULL;
    if (packed)
        unpack(snapshot, packed);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    g_hash_table_unref(snapshot->parts);
    g_free(snapshot);
}

static void pack_part(gpointer key, gpointer bytes, gpointer builder)
{
    g_variant_builder_add(builder, "(^ay@ay)", key,
                          g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, bytes, TRUE));
}

GBytes *snapshot_pack(const Snapshot *snapshot)
{
    GVariantBuilder builder = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(PACKED_TYPE));

    g_hash_table_foreach(snapshot->parts, pack_part, &builder);

    g_autoptr(GVariant) all = g_variant_ref_sink(g_variant_builder_end(&builder));
    return g_variant_get_data_as_bytes(all);
}

void snapshot_record(Snapshot *snapshot, SnapshotPart part, const char *path, const GString *text)
{
    if (snapshot)
        g_hash_table_insert(snapshot->parts, key_of(part, path), g_bytes_new(text->str, text->len));
}

bool snapshot_is_replayed(const Snapshot *snapshot)
{
    return snapshot && snapshot->is_replayed;
}

bool snapshot_replay(const Snapshot *snapshot, SnapshotPart part, const char *path, GString *text)
{
    if (!snapshot_is_replayed(snapshot))
        return false;

    g_autofree char *key = key_of(part, path);
    GBytes *bytes = g_hash_table_lookup(snapshot->parts, key);

    if (bytes)
        g_string_append_len(text, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
    return true;
}
