/* Replaces the output of runs in the history. */

#include "cluster/postgres/late-output.h"

typedef struct {
    int64_t run;
    GBytes *bytes;
    int64_t total;
} UnsavedOutput;

static void free_output(gpointer data)
{
    UnsavedOutput *output = data;

    g_bytes_unref(output->bytes);
    g_free(output);
}

GHashTable *late_outputs_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, free_output, NULL);
}

void late_outputs_set(GHashTable *outputs, int64_t run, GBytes *bytes, int64_t total)
{
    UnsavedOutput output = { run, g_bytes_ref(bytes), total };

    g_hash_table_add(outputs, g_memdup2(&output, sizeof output));
}

static gboolean move_unless_outdated(gpointer output, gpointer same G_GNUC_UNUSED, gpointer outputs)
{
    return !g_hash_table_contains(outputs, output) && g_hash_table_add(outputs, output);
}

void late_outputs_put_back(GHashTable *outputs, GHashTable *older)
{
    g_hash_table_foreach_steal(older, move_unless_outdated, outputs);
}

/* It has to wait if the run's end is not recorded yet, or its row is locked. */
static gboolean write_output(gpointer key, gpointer same G_GNUC_UNUSED, gpointer db)
{
    const UnsavedOutput *output = key;
    g_autofree char *text =
        g_base64_encode(g_bytes_get_data(output->bytes, NULL), g_bytes_get_size(output->bytes));
    g_auto(Answer) answer =
        ASK(db,
            "WITH written AS (UPDATE rota_runs SET output = decode($2, 'base64'), output_end = $3"
            "  WHERE id = (SELECT id FROM rota_runs WHERE id = $1 AND closed IS NOT NULL"
            "    FOR NO KEY UPDATE SKIP LOCKED) RETURNING id)"
            " SELECT EXISTS (TABLE written) OR NOT EXISTS (SELECT FROM rota_runs WHERE id = $1)",
            NUMBER(output->run), text, NUMBER(output->total));

    return answer_next(&answer) && answer_truth(&answer);
}

void late_outputs_write(GHashTable *outputs, DbConnection *db)
{
    g_hash_table_foreach_remove(outputs, write_output, db);
}
