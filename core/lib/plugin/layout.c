/* Converts older and newer declarations to this version's layout. */

#include "lib/plugin/layout.h"

#include <string.h>

#include "lib/base/error.h"

enum {
    SMALLEST_PLUGIN = offsetof(RotaPlugin, start) + sizeof(RotaStepFunc),
    SMALLEST_OPTION = offsetof(RotaOption, fallback),
    LARGEST_STRUCT = 4096,
    LARGEST_STATE = 1 << 30,
    MOST_OPTIONS = 256,
};

bool layout_read(void *ours, size_t our_size, const void *theirs, size_t their_size)
{
    memset(ours, 0, our_size);
    memcpy(ours, theirs, MIN(our_size, their_size));
    for (size_t i = our_size; i < their_size; i++) {
        if (((const char *)theirs)[i])
            return false;
    }
    return true;
}

static bool refuse_newer(GError **error)
{
    return rota_invalid(error, "needs a newer rota than " PACKAGE_VERSION
                               ": its declaration uses fields that this one lacks");
}

static bool read_options(RotaPlugin *plugin, GError **error)
{
    g_autoptr(GArray) options = g_array_new(TRUE, TRUE, sizeof(RotaOption));

    for (const char *row = (const char *)plugin->options; row; row += plugin->option_size) {
        RotaOption option;

        if (!layout_read(&option, sizeof option, row, plugin->option_size))
            return refuse_newer(error);
        if (!option.name)
            break;
        if (options->len == MOST_OPTIONS)
            return rota_invalid(error, "has more than %d options; end their table with { 0 }",
                                MOST_OPTIONS);
        g_array_append_val(options, option);
    }
    plugin->options = g_array_steal(options, NULL);
    return true;
}

bool layout_read_plugin(const RotaPlugin *theirs, RotaPlugin *ours, GError **error)
{
    RotaPlugin plugin;

    if (theirs->size < SMALLEST_PLUGIN || theirs->size > LARGEST_STRUCT ||
        theirs->option_size < SMALLEST_OPTION || theirs->option_size > LARGEST_STRUCT)
        return rota_invalid(error, "is no rota plugin: ROTA_PLUGIN(...) did not declare it");
    if (!layout_read(&plugin, sizeof plugin, theirs, theirs->size))
        return refuse_newer(error);
    if (!plugin.start)
        return rota_invalid(error, "declares no first step; give ROTA_PLUGIN a .start");
    if (plugin.state_size > LARGEST_STATE || plugin.job_state_size > LARGEST_STATE)
        return rota_invalid(error, "declares more than 1 GB of state");
    if (!read_options(&plugin, error))
        return false;
    *ours = plugin;
    return true;
}
