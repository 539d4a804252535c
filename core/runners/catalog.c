/* Has a helper process describe each plugin, and loads only those that run in this process. */

#include "runners/catalog.h"

#include <signal.h>

#include "base/error.h"
#include "base/time.h"
#include "plugin/run.h"
#include "runners/helper.h"
#include "runners/mask.h"
#include "runners/pack.h"
#include "runners/runners.h"

/* For loading a plugin, and for each .check. */
#define TIME_LIMIT (10 * ROTA_SECOND)

typedef struct {
    RotaPluginInfo *info;
    bool is_wanted;  /* it was asked for since the catalog last rested */
    Helper *checker; /* serves all of the plugin's process jobs */
    char *mishap;    /* what became of the checker; it is not tried again for each further job */
    bool has_passed; /* a checker has accepted a job, so the plugin's .load works */
} Entry;

struct Catalog {
    PluginLookup lookup;
    CatalogKind kind;
    GHashTable *entries; /* by path */
};

static void rest_entry(Entry *entry)
{
    if (entry->checker)
        helper_dismiss(entry->checker, rota_clock_uptime() + HELPER_FAREWELL);
    g_clear_pointer(&entry->checker, helper_free);
    g_clear_pointer(&entry->mishap, g_free);
    entry->is_wanted = false;
}

static void free_entry(gpointer data)
{
    Entry *entry = data;

    rest_entry(entry);
    rota_plugin_info_unref(entry->info);
    g_free(entry);
}

static RotaPluginInfo *ask_for_description(const char *path, RotaImage *image, GError **error)
{
    g_autoptr(Helper) helper = helper_new(path, image, OUTPUT_DROPPED, error);
    Message answer;

    if (!helper)
        return NULL;
    wire_send(&helper->wire, &(Message){ .kind = WIRE_DESCRIBE });
    if (!helper_await(helper, TIME_LIMIT, &answer, error)) {
        g_prefix_error(error, "%s cannot be loaded: the process that tried it ", path);
        return NULL;
    }
    if (answer.kind == WIRE_DESCRIPTION)
        return unpack_description(&answer, path, image, error);
    rota_error_set(error, ROTA_ERROR_INVALID, "%.*s", (int)answer.size, answer.bytes);
    return NULL;
}

static Entry *add_entry(Catalog *catalog, const char *path, GError **error)
{
    g_autoptr(RotaImage) image = rota_image_new(path, catalog->kind == CATALOG_IN_PLACE, error);
    RotaPluginInfo *info = image ? ask_for_description(path, image, error) : NULL;

    if (!info)
        return NULL;

    Entry *entry = g_new0(Entry, 1);
    entry->info = info;
    g_hash_table_replace(catalog->entries, info->path, entry);
    return entry;
}

static RotaPluginInfo *describe(gpointer data, const char *path, GError **error)
{
    Catalog *catalog = data;
    Entry *entry = g_hash_table_lookup(catalog->entries, path);

    if (!entry || rota_image_compare(entry->info->image) != ROTA_IMAGE_CURRENT)
        entry = add_entry(catalog, path, error);
    if (!entry)
        return NULL;
    entry->is_wanted = true;
    return rota_plugin_info_ref(entry->info);
}

static bool check_in_helper(Entry *entry, const RotaRunInput *input, GError **error)
{
    const RotaPluginInfo *info = entry->info;
    g_autoptr(GError) cause = NULL;
    Message answer;

    if (entry->mishap)
        return rota_invalid(error, "it was not checked, as for an earlier job %s", entry->mishap);
    if (!entry->checker)
        entry->checker = helper_new(info->path, info->image, OUTPUT_DROPPED, error);
    if (!entry->checker)
        return false;

    send_input(&entry->checker->wire, WIRE_CHECK, 0, input);
    if (!helper_await(entry->checker, TIME_LIMIT, &answer, &cause)) {
        entry->mishap =
            g_strdup_printf("plugin \"%s\" %s in its .load or .check", info->name, cause->message);
        return rota_invalid(error, "%s", entry->mishap);
    }
    if (answer.first != ENDING_DONE)
        return rota_invalid(error, "%.*s", (int)answer.size, answer.bytes);
    entry->has_passed = true;
    return true;
}

/* NULL if a secret cannot be read. The daemon may be able to later, and each run checks again. */
static RotaRunInput *gather_input(const JobSpec *job)
{
    g_autoptr(RotaRunInput) input =
        rota_input_new(job->plugin, &(RotaRunFacts){ .job = job->name, .dir = job->dir });

    return rota_input_resolve(input, &job->settings, NULL) ? g_steal_pointer(&input) : NULL;
}

static bool check(gpointer data, const JobSpec *job, GError **error)
{
    Entry *entry = g_hash_table_lookup(((Catalog *)data)->entries, job->plugin->path);
    const RotaPlugin *plugin = NULL;

    if (job->policy.mode != MODE_PROCESS && !(plugin = rota_image_load(job->plugin->image, error)))
        return false;
    if (!job->plugin->has_check && (plugin || entry->has_passed))
        return true;

    g_autoptr(RotaRunInput) input = gather_input(job);
    g_autoptr(GError) refusal = NULL;
    if (!input || (plugin ? rota_run_check(plugin, input, &refusal)
                          : check_in_helper(entry, input, &refusal)))
        return true;

    g_autofree char *message = mask_text(input->secrets, refusal->message);
    return rota_invalid(error, "%s", message);
}

Catalog *catalog_new(CatalogKind kind)
{
    Catalog *catalog = g_new0(Catalog, 1);

    /* Whoever started rota may have left it ignored, which throws away every exit status. */
    signal(SIGCHLD, SIG_DFL);
    catalog->lookup = (PluginLookup){ describe, check, catalog };
    catalog->kind = kind;
    catalog->entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_entry);
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    g_hash_table_unref(catalog->entries);
    g_free(catalog);
}

const PluginLookup *catalog_lookup(Catalog *catalog)
{
    return &catalog->lookup;
}

/* Code that is in this process stays there, so forgetting it would only load a second copy. */
static gboolean rest_or_drop(gpointer path G_GNUC_UNUSED, gpointer value,
                             gpointer data G_GNUC_UNUSED)
{
    Entry *entry = value;
    bool is_dropped =
        !entry->is_wanted && rota_image_compare(entry->info->image) == ROTA_IMAGE_STALE;

    rest_entry(entry);
    return is_dropped;
}

void catalog_rest(Catalog *catalog)
{
    g_hash_table_foreach_remove(catalog->entries, rest_or_drop, NULL);
}
