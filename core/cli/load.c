/* Goes from a command line to a Config, for the commands that read the file once. */

#include "cli/load.h"

#include "cli/print.h"
#include "cli/where.h"
#include "lib/base/time.h"

Config *load_or_complain(const Invocation *invocation, const char *argument, CatalogKind plugins,
                         LoadKind kind)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = where_is_file(invocation, argument, &error);

    if (!path) {
        complain(STATUS_USAGE, "%s", error->message);
        return NULL;
    }
    if (could_name_job(argument) && !g_file_test(argument, G_FILE_TEST_EXISTS)) {
        complain(STATUS_USAGE, "there is no file \"%s\"; %s takes a YAML file, and not a job",
                 argument, invocation->command->name);
        return NULL;
    }

    g_autoptr(Catalog) catalog = catalog_new(plugins);
    const PluginLookup *lookup = catalog_lookup(catalog);
    Config *config = kind == LOAD_PLAIN ? config_load(path, lookup, &error)
                                        : config_review(path, lookup, rota_clock_wall(), &error);
    if (!config)
        complain_of_file(error);
    return config;
}
