/* Adds the variables of a command's `env-file` to its input, as if they stood in its `env`. */

#include "config/env-file.h"
#include "runners/execution.h"

/* `variables` maps names to values, and the input owns both. */
static bool add_file(RotaRunInput *input, GHashTable *variables, const char *path, GError **error)
{
    g_autoptr(EnvFile) file = env_file_read(path, error);

    for (unsigned i = 0; file && i < file->variables->len; i++) {
        const EnvVariable *variable = &g_array_index(file->variables, EnvVariable, i);

        g_hash_table_insert(variables, rota_input_keep(input, variable->name),
                            rota_input_keep(input, variable->value));
    }
    return file != NULL;
}

static bool add_files(RotaRunInput *input, GHashTable *variables, const char *item, GError **error)
{
    g_autoptr(GPtrArray) paths = env_file_find(item, error);

    for (unsigned i = 0; paths && i < paths->len; i++) {
        if (!add_file(input, variables, paths->pdata[i], error))
            return false;
    }
    return paths != NULL;
}

static void add_secrets(RotaRunInput *input, const char *name, const char *value)
{
    g_autoptr(GPtrArray) secrets = secrets_in_variable(name, value);

    for (unsigned i = 0; i < secrets->len; i++)
        rota_input_add_secret(input, rota_input_keep(input, secrets->pdata[i]));
    if (!secret_is_guessed(name, value))
        return;
    if (!input->guesses)
        input->guesses = g_ptr_array_new();
    g_ptr_array_add(input->guesses, (gpointer)value);
}

/* What `env` itself sets wins, and is not masked. */
static void extend_env(RotaRunInput *input, GHashTable *variables)
{
    const RotaOption *option = rota_plugin_info_find(input->plugin, "env");
    RotaValue *env = &input->values[option - input->plugin->options];
    size_t room = env->count + g_hash_table_size(variables);
    RotaValue all = { rota_input_new_list(input, room), rota_input_new_list(input, room), 0 };
    GHashTableIter each;

    for (; all.count < env->count; all.count++) {
        all.keys[all.count] = env->keys[all.count];
        all.items[all.count] = env->items[all.count];
        g_hash_table_remove(variables, env->keys[all.count]);
    }
    g_hash_table_iter_init(&each, variables);
    for (gpointer name, value; g_hash_table_iter_next(&each, &name, &value); all.count++) {
        all.keys[all.count] = name;
        all.items[all.count] = value;
        add_secrets(input, name, value);
    }
    *env = all;
}

bool variables_read(RotaRunInput *input, const GArray *unread, GError **error)
{
    g_autoptr(GHashTable) variables = g_hash_table_new(g_str_hash, g_str_equal);

    for (unsigned i = 0; i < unread->len; i++) {
        RotaUnreadFile file = g_array_index(unread, RotaUnreadFile, i);

        if (file.is_env_file && !add_files(input, variables, *file.item, error)) {
            g_prefix_error(error, "%s: ", file.option->name);
            return false;
        }
    }
    if (g_hash_table_size(variables) > 0)
        extend_env(input, variables);
    return true;
}
