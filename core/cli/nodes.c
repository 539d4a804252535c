/* rota nodes: the members of a live daemon's cluster. */

#include "cli/ask.h"
#include "lib/base/table.h"

static char *phrase_labels(json_t *labels)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(labels); i++)
        g_string_append_printf(text, "%s%s", i ? "," : "",
                               json_string_value(json_array_get(labels, i)));
    return g_string_free(text->len ? text : g_string_append(text, "-"), FALSE);
}

static void add_node(json_t *node, gpointer table)
{
    g_autofree char *labels = phrase_labels(json_object_get(node, "labels"));
    NumberCell running = number_cell(json_number_of(node, "running"));
    g_autofree char *file =
        g_strdup_printf("%.8s%s", json_text_of(node, "file_digest"),
                        json_truth_of(node, "file_differs") ? " (differs)" : "");

    table_add_row(table, json_text_of(node, "node"), json_text_of(node, "state"), running.text,
                  labels, json_text_of(node, "version"), local_time(instant_of(node, "seen")).text,
                  file, NULL);
}

static ExitStatus run(const Invocation *invocation)
{
    g_autoptr(Table) table =
        table_new("NODE", "STATE", "RUNNING", "LABELS", "VERSION", "LAST SEEN", "FILE", NULL);
    ExitStatus status = ask(invocation, &(Question){ "nodes", .show = add_node, .data = table });

    if (status == STATUS_OK && !invocation_flag(invocation, "json"))
        table_print(table);
    return status;
}

const Command command_nodes = {
    .name = "nodes",
    .summary = "List the cluster's nodes, and whose file differs",
    .flags = (const Flag[]){ FLAG_JSON, FLAG_STATE, { 0 } },
    .run = run,
};
