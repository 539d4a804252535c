/* Describes plugins to the YAML reader from a table, so that no input can have code loaded. */

#include "fuzz.h"
#include "lib/base/error.h"

static const RotaOption exec_options[] = {
    { .name = "command", .type = ROTA_OPTION_STRING },
    { .name = "argv", .type = ROTA_OPTION_LIST },
    { .name = "env", .type = ROTA_OPTION_MAP },
    { .name = "dir", .type = ROTA_OPTION_PATH },
    { .name = "user", .type = ROTA_OPTION_STRING },
    { .name = "shell", .type = ROTA_OPTION_LIST, .fallback = "/bin/sh" },
    { .name = "stdin", .type = ROTA_OPTION_STRING },
    { .name = "nice", .type = ROTA_OPTION_INT },
    { .name = "env-file", .type = ROTA_OPTION_LIST },
    { .name = "ok-exit", .type = ROTA_OPTION_LIST, .fallback = "0" },
    { 0 },
};

static const RotaOption mail_options[] = {
    { .name = "to", .type = ROTA_OPTION_LIST, .required = true },
    { .name = "from", .type = ROTA_OPTION_STRING },
    { 0 },
};

static const RotaOption typed_options[] = {
    { .name = "loud", .type = ROTA_OPTION_BOOL },
    { .name = "wait", .type = ROTA_OPTION_DURATION },
    { .name = "room", .type = ROTA_OPTION_SIZE },
    { .name = "ratio", .type = ROTA_OPTION_REAL, .min = "-1", .max = "1" },
    { .name = "shift", .type = ROTA_OPTION_DURATION, .min = "-1h" },
    { .name = "colour", .choices = (const char *const[]){ "red", "green", NULL } },
    { .name = "pin", .type = ROTA_OPTION_INT, .secret = true },
    { 0 },
};

static int64_t never(RotaRun *run G_GNUC_UNUSED, int64_t after G_GNUC_UNUSED)
{
    return INT64_MAX;
}

static const RotaPlugin plugins[] = {
    { .name = "exec", .options = exec_options, .start = rota_done },
    { .name = "mail", .options = mail_options, .start = rota_done },
    { .name = "typed",
      .options = typed_options,
      .start = rota_done,
      .flags = ROTA_PLUGIN_BLOCKS,
      .next = never },
    { 0 },
};

static char *file_of(const RotaPlugin *plugin)
{
    return g_strconcat(plugin->name, ".so", NULL);
}

static RotaPluginInfo *describe(gpointer data G_GNUC_UNUSED, const char *path, GError **error)
{
    for (const RotaPlugin *plugin = plugins; plugin->name; plugin++) {
        g_autofree char *file = file_of(plugin);

        if (g_str_has_suffix(path, file))
            return rota_plugin_info_new(path, plugin, NULL, error);
    }
    rota_error_set(error, ROTA_ERROR_INVALID, "%s is no plugin", path);
    return NULL;
}

static bool check(gpointer data G_GNUC_UNUSED, const JobSpec *job G_GNUC_UNUSED,
                  GError **error G_GNUC_UNUSED)
{
    return true;
}

const PluginLookup *stand_in_plugins(void)
{
    static const PluginLookup lookup = { .describe = describe, .check = check };

    if (g_strcmp0(g_getenv("ROTA_PLUGIN_PATH"), scratch_folder()) == 0)
        return &lookup;
    g_setenv("ROTA_PLUGIN_PATH", scratch_folder(), TRUE);
    for (const RotaPlugin *plugin = plugins; plugin->name; plugin++) {
        g_autofree char *file = file_of(plugin);

        g_free(scratch_write(file, "", 0));
    }
    return &lookup;
}
