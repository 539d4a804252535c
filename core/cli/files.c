/* Goes from a command line to its YAML file and its state folder. */

#include "cli/command.h"

#include <inttypes.h>

#include "lib/base/digest.h"
#include "lib/base/error.h"
#include "lib/base/time.h"

#define SYSTEM_FILE SYSCONFDIR "/rota/rota.yaml"

static const char *flag_or_variable(const Invocation *invocation, const char *flag,
                                    const char *variable)
{
    const char *value = invocation_flag(invocation, flag);

    if (!value)
        value = g_getenv(variable);
    return value && *value ? value : NULL;
}

/* The first usual place that has a file, or else NULL. */
static char *find_usual_file(GError **error)
{
    g_autofree char *users = g_build_filename(g_get_user_config_dir(), "rota", "rota.yaml", NULL);
    const char *usual[] = { "rota.yaml", users, SYSTEM_FILE };

    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++) {
        if (g_file_test(usual[i], G_FILE_TEST_EXISTS))
            return g_strdup(usual[i]);
    }
    rota_error_set(error, ROTA_ERROR_NOT_FOUND,
                   "there is no ./rota.yaml, %s or %s; %s, or name a file with -f", users,
                   SYSTEM_FILE,
                   g_file_test("rota.yml", G_FILE_TEST_EXISTS) ? "rename rota.yml" : "write one");
    return NULL;
}

char *where_is_file(const Invocation *invocation, const char *argument, GError **error)
{
    if (argument && invocation_flag(invocation, "file")) {
        rota_error_set(error, ROTA_ERROR_INVALID, "two files are named; leave out one of them");
        return NULL;
    }

    const char *named = argument ? argument : flag_or_variable(invocation, "file", "ROTA_FILE");
    return named ? g_strdup(named) : find_usual_file(error);
}

bool could_name_job(const char *argument)
{
    return argument && *argument && *argument != '.' && !strchr(argument, '/') &&
           !g_str_has_suffix(argument, ".yaml") && !g_str_has_suffix(argument, ".yml");
}

/* The end of the path is for people, and its hash keeps /a/b-c apart from /a-b/c. */
static char *folder_name_for(const char *path)
{
    enum { LONGEST_TAIL = 48 };
    size_t length = strlen(path);
    g_autofree char *tail = g_strdup(path + (length > LONGEST_TAIL ? length - LONGEST_TAIL : 0));

    g_strcanon(tail, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._", '-');
    return g_strdup_printf("%s-%016" PRIx64, tail + strspn(tail, "-."),
                           rota_digest_text(ROTA_DIGEST_START, path));
}

char *where_is_state(const Invocation *invocation, const char *argument)
{
    const char *named = flag_or_variable(invocation, "state", "ROTA_STATE");
    if (named)
        return g_strdup(named);

    g_autofree char *file = where_is_file(invocation, argument, NULL);

    /* Links stay unresolved: a deployment that swaps one must keep its state. */
    g_autofree char *path = g_canonicalize_filename(file ? file : SYSTEM_FILE, NULL);
    g_autofree char *system_path = g_canonicalize_filename(SYSTEM_FILE, NULL);
    if (g_str_equal(path, system_path))
        return g_strdup(LOCALSTATEDIR "/lib/rota");

    g_autofree char *name = folder_name_for(path);
    return g_build_filename(g_get_user_state_dir(), "rota", name, NULL);
}

Config *load_or_complain(const Invocation *invocation, const char *argument, CatalogKind plugins,
                         LoadKind kind)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = where_is_file(invocation, argument, &error);

    if (error) {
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
