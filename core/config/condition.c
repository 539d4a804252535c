/* Reads a job's `if`: a command that runs before it. */

#include "config/reader.h"

/* False, and reported, unless all are plain words. */
static bool add_words(ConfigReader *reader, const Node *words, GStrvBuilder *argv)
{
    for (size_t i = 0; i < node_item_count(words); i++) {
        const Node *item = node_item(words, i);

        if (!node_is_scalar(item)) {
            reader_refuse(reader, node_key_of(words)->text, item,
                          "for \"if\", this must be plain text; a condition finds params and "
                          "secrets in its variables, as in $ROTA_PARAM_PATH");
            return false;
        }
        g_strv_builder_add(argv, item->text);
    }
    return true;
}

/* Text has the job's shell, or else that of any command without pipefail: under that, `... | grep
 * -q` fails whenever it finds its line early. */
static bool add_shell(ConfigReader *reader, const Node *text, GStrvBuilder *argv)
{
    const Node *shell = job_draft_command_value(&reader->job, JOB_SHELL);
    const RotaPluginInfo *exec = shell ? NULL : reader_find_plugin(reader, text, "exec");
    const RotaOption *option = exec ? rota_plugin_info_find(exec, "shell") : NULL;

    if (option && option->fallback) {
        g_strv_builder_add_many(argv, exec->fallbacks[option - exec->options][0], "-ec", NULL);
        return true;
    }
    if (!shell || !add_words(reader, shell, argv))
        return false;
    if (node_item_count(shell) == 1)
        g_strv_builder_add(argv, "-c");
    return true;
}

void reader_read_condition(ConfigReader *reader)
{
    const Node *value = reader->job.values[JOB_IF];
    RotaArena *arena = &reader->loaded->arena;

    /* [] and "" take a default back. */
    if (!value || value->count == 0)
        return;

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    bool is_text = value->kind != NODE_LIST;
    if ((is_text && !add_shell(reader, value, words)) || !add_words(reader, value, words))
        return;

    g_auto(GStrv) argv = g_strv_builder_end(words);
    const char **kept = rota_arena_new(arena, const char *, g_strv_length(argv) + 1);
    for (size_t i = 0; argv[i]; i++)
        kept[i] = rota_arena_take(arena, g_strdup(argv[i]));
    reader->job.spec->condition =
        (Condition){ kept, rota_arena_take(arena, g_strstrip(is_text ? g_strdup(value->text)
                                                                     : g_strjoinv(" ", argv))) };
}
