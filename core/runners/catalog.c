/* Has a helper process describe each plugin, and loads only those that run in this process. */

#include "runners/catalog.h"

#include <link.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/digest.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/paths.h"
#include "lib/base/time.h"
#include "lib/plugin/run.h"
#include "model/params.h"
#include "runners/mask.h"
#include "runners/plugin-schedule.h"
#include "runners/std-streams.h"
#include "supervisor/helper.h"

/* For loading a plugin, and for each .check. */
#define TIME_LIMIT (10 * ROTA_SECOND)

typedef struct {
    RotaPluginInfo *info;
    uint64_t *stamps;          /* of its libraries, as their files were when it was described */
    bool is_resident;          /* its code is in this process */
    char *isolation;           /* why it must not be; NULL until a reason is found */
    bool is_wanted;            /* it was asked for during this load of the file */
    Helper *checker;           /* serves all of the plugin's process jobs */
    char *checker_failure;     /* what became of the checker, which is then not tried again */
    bool has_passed;           /* a checker has accepted a job, so the plugin's .load works */
    ScheduleHelper *schedules; /* for this load of the file; NULL until it has one */
} CatalogEntry;

struct Catalog {
    PluginLookup lookup;
    CatalogKind kind;
    GHashTable *entries;            /* by path */
    GHashTable *resident_plugins;   /* the set of the names and paths of those in this process */
    GHashTable *resident_libraries; /* stamps by file name, which is all that the linker goes by */
    const Quarantine *quarantine;
    CatalogEntry *recent; /* the last that entry_of() gave; may be NULL */
};

static void dismiss_checker(CatalogEntry *entry)
{
    if (entry->checker)
        helper_dismiss(entry->checker, rota_clock_uptime() + HELPER_EXIT_TIMEOUT);
    g_clear_pointer(&entry->checker, helper_free);
    g_clear_pointer(&entry->checker_failure, g_free);
}

static void free_entry(gpointer data)
{
    CatalogEntry *entry = data;

    dismiss_checker(entry);

    /* A command that has read its file may be about to claim a cgroup, which it must be alone in.
     */
    if (entry->schedules)
        schedule_helper_rest(entry->schedules);
    g_clear_pointer(&entry->schedules, schedule_helper_unref);
    g_free(entry->stamps);
    rota_plugin_info_unref(entry->info);
    g_free(entry->isolation);
    g_free(entry);
}

static Helper *start_helper(const char *path, const RotaImage *image, GError **error)
{
    g_autofree char *program = rota_path_of_helper(HELPER_PROGRAM);

    return helper_new(program, path, rota_image_fd(image), OUTPUT_DROPPED, NULL, error);
}

static RotaPluginInfo *ask_for_description(const char *path, RotaImage *image, GError **error)
{
    g_autoptr(Helper) helper = start_helper(path, image, error);
    RotaMessage answer;

    if (!helper)
        return NULL;
    wire_send(&helper->wire, &(RotaMessage){ .kind = WIRE_DESCRIBE });
    if (!helper_await(helper, TIME_LIMIT, &answer, error)) {
        g_prefix_error(error, "%s cannot be loaded: the process that tried it ", path);
        return NULL;
    }
    if (answer.kind == WIRE_DESCRIPTION)
        return unpack_description(&answer, path, image, error);
    rota_error_set(error, ROTA_ERROR_INVALID, "%.*s", (int)answer.size, answer.bytes);
    return NULL;
}

static uint64_t stamp_of(const char *path)
{
    struct stat status = { 0 };
    uint64_t stamp = ROTA_DIGEST_START;

    stat(path, &status);

    uint64_t facts[] = { status.st_dev, status.st_ino, (uint64_t)status.st_size,
                         (uint64_t)status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec };
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        stamp = rota_digest_number(stamp, facts[i]);
    return stamp;
}

static bool is_current(const CatalogEntry *entry)
{
    for (size_t i = 0; entry->info->libraries[i]; i++) {
        if (entry->stamps[i] != stamp_of(entry->info->libraries[i]))
            return false;
    }
    return rota_image_compare(entry->info->image) == ROTA_IMAGE_CURRENT;
}

static CatalogEntry *add_entry(Catalog *catalog, const char *path, GError **error)
{
    g_autoptr(RotaImage) image = rota_image_new(path, catalog->kind == CATALOG_IN_PLACE, error);
    RotaPluginInfo *info = image ? ask_for_description(path, image, error) : NULL;

    if (!info)
        return NULL;

    CatalogEntry *entry = g_new0(CatalogEntry, 1);
    entry->info = info;
    entry->stamps = g_new(uint64_t, g_strv_length(info->libraries));
    for (size_t i = 0; info->libraries[i]; i++)
        entry->stamps[i] = stamp_of(info->libraries[i]);
    catalog->recent = NULL;
    g_hash_table_replace(catalog->entries, info->path, entry);
    return entry;
}

/* Most jobs have the plugin of the job before them, which spares hashing its path. */
static CatalogEntry *entry_of(Catalog *catalog, const RotaPluginInfo *plugin)
{
    if (!catalog->recent || catalog->recent->info != plugin)
        catalog->recent = g_hash_table_lookup(catalog->entries, plugin->path);
    return catalog->recent;
}

static RotaPluginInfo *describe(gpointer data, const char *path, GError **error)
{
    Catalog *catalog = data;
    CatalogEntry *entry = g_hash_table_lookup(catalog->entries, path);

    if (!entry || !is_current(entry))
        entry = add_entry(catalog, path, error);
    if (!entry)
        return NULL;
    entry->is_wanted = true;
    return rota_plugin_info_ref(entry->info);
}

static bool read_at(int fd, uint64_t offset, void *out, size_t size)
{
    return pread(fd, out, size, (off_t)offset) == (ssize_t)size;
}

static bool read_section(int fd, size_t index, ElfW(Shdr) * section)
{
    ElfW(Ehdr) header;

    return read_at(fd, 0, &header, sizeof header) && index < header.e_shnum &&
           read_at(fd, header.e_shoff + index * sizeof *section, section, sizeof *section);
}

/* A process has one of each unique symbol, which g++ makes of inline and template statics. And what
 * a plugin opens for itself is not among its libraries. */
static bool symbol_is_shared(int fd, const ElfW(Sym) * symbol, const ElfW(Shdr) * names)
{
    char name[sizeof "dlopen"];

    if (symbol->st_shndx != SHN_UNDEF)
        return ELF64_ST_BIND(symbol->st_info) == STB_GNU_UNIQUE;
    return read_at(fd, names->sh_offset + symbol->st_name, name, sizeof name) &&
           memcmp(name, "dlopen", sizeof name) == 0;
}

/* A file whose symbols cannot be read counts as having one. */
static bool has_shared_symbol(int fd)
{
    ElfW(Shdr) symbols = { 0 }, names;
    ElfW(Sym) symbol;

    for (size_t i = 0; symbols.sh_type != SHT_DYNSYM; i++) {
        if (!read_section(fd, i, &symbols))
            return true;
    }
    if (!read_section(fd, symbols.sh_link, &names))
        return true;
    for (uint64_t at = 0; at < symbols.sh_size; at += sizeof symbol) {
        if (!read_at(fd, symbols.sh_offset + at, &symbol, sizeof symbol) ||
            symbol_is_shared(fd, &symbol, &names))
            return true;
    }
    return false;
}

/* Why the plugin would meet older code if it were loaded here, or NULL. Any library may hold on to
 * the earlier build, as GObject does to its types. */
static char *find_conflict(const Catalog *catalog, const CatalogEntry *entry)
{
    const RotaPluginInfo *plugin = entry->info;

    for (size_t i = 0; plugin->libraries[i]; i++) {
        g_autofree char *name = g_path_get_basename(plugin->libraries[i]);
        const uint64_t *loaded = g_hash_table_lookup(catalog->resident_libraries, name);

        if (loaded && *loaded != entry->stamps[i])
            return g_strdup_printf("the daemon has loaded another version of %s",
                                   plugin->libraries[i]);
    }
    if (!g_hash_table_contains(catalog->resident_plugins, plugin->name) &&
        !g_hash_table_contains(catalog->resident_plugins, plugin->path))
        return NULL;
    if (plugin->libraries[0])
        return g_strdup_printf("it would share %s with its earlier build", plugin->libraries[0]);
    if (has_shared_symbol(rota_image_fd(plugin->image)))
        return g_strdup("it would share symbols with its earlier build");
    return NULL;
}

static char *find_reason_to_isolate(const Catalog *catalog, const CatalogEntry *entry)
{
    uint64_t digest = rota_image_digest(entry->info->image);
    const Crash *crash = catalog->quarantine ? quarantine_find(catalog->quarantine, digest) : NULL;

    if (crash)
        return g_strdup_printf("until its file changes, because it %s in job \"%s\" and so ended "
                               "a daemon",
                               crash->cause, crash->job);

    g_autofree char *conflict = find_conflict(catalog, entry);
    return conflict ? g_strdup_printf("until the daemon restarts, because %s", conflict) : NULL;
}

static const char *isolation(gpointer data, const RotaPluginInfo *plugin)
{
    Catalog *catalog = data;
    CatalogEntry *entry = entry_of(catalog, plugin);

    if (entry->is_resident || entry->isolation)
        return entry->isolation;
    entry->isolation = find_reason_to_isolate(catalog, entry);
    if (entry->isolation)
        rota_log_about(ROTA_LOG_WARNING, NULL, 0, "plugin \"%s\" runs in process mode %s",
                       plugin->name, entry->isolation);
    return entry->isolation;
}

static const RotaPlugin *load_here(Catalog *catalog, CatalogEntry *entry, const PluginCall *call,
                                   GError **error)
{
    const RotaPluginInfo *info = entry->info;
    const RotaPlugin *plugin = rota_image_open(info->image, error);

    if (!plugin)
        return NULL;
    if (!entry->is_resident) {
        entry->is_resident = true;
        g_hash_table_add(catalog->resident_plugins, g_strdup(info->name));
        g_hash_table_add(catalog->resident_plugins, g_strdup(info->path));
        for (size_t i = 0; info->libraries[i]; i++)
            g_hash_table_insert(catalog->resident_libraries,
                                g_path_get_basename(info->libraries[i]),
                                g_memdup2(&entry->stamps[i], sizeof(uint64_t)));
        crash_add_plugin(call, (uintptr_t)(plugin->start ? plugin->start : plugin->events));
    }
    return rota_image_load(info->image, error);
}

static bool check_in_helper(CatalogEntry *entry, const RotaRunInput *input, GError **error)
{
    const RotaPluginInfo *info = entry->info;
    g_autoptr(GError) cause = NULL;
    RotaMessage answer;

    if (entry->checker_failure)
        return rota_invalid(error, "it was not checked, as for an earlier job %s",
                            entry->checker_failure);
    if (!entry->checker)
        entry->checker = start_helper(info->path, info->image, error);
    if (!entry->checker)
        return false;

    g_autoptr(GBytes) packed = pack_input(input);
    RotaMessage request = message_of_bytes(WIRE_CHECK, 0, packed);
    wire_send(&entry->checker->wire, &request);
    if (!helper_await(entry->checker, TIME_LIMIT, &answer, &cause)) {
        entry->checker_failure =
            g_strdup_printf("plugin \"%s\" %s in its .load or .check", info->name, cause->message);
        return rota_invalid(error, "%s", entry->checker_failure);
    }
    if (answer.first != ENDING_DONE)
        return rota_invalid(error, "%.*s", (int)answer.size, answer.bytes);
    entry->has_passed = true;
    return true;
}

/* It has the job's secrets, and no run to mask them. So what it prints is dropped, as in a helper.
 */
static bool check_here(const RotaPlugin *plugin, const RotaRunInput *input, GError **error)
{
    std_streams_mute(true);
    bool has_passed = rota_run_check(plugin, input, error);
    std_streams_mute(false);
    return has_passed;
}

/* For a check: the defaults of its params, or for a command "1", which suits every option.
 * The caller owns a reference. */
static Values *sample_values(const JobSpec *job)
{
    ValuesBuilder *values = NULL;

    for (size_t i = 0; i < job->settings.count && g_str_equal(job->plugin->name, "exec"); i++) {
        const RotaSetting *setting = &job->settings.items[i];

        for (const RotaText *item = setting->items; item < setting->items + setting->count;
             item++) {
            if (rota_text_is_value(item))
                values_builder_set(values ? values : (values = values_builder_new()), "",
                                   item->text, "1");
        }
    }
    return values ? values_builder_end(values) : params_add_defaults(job, NULL);
}

/* NULL if a secret cannot be read, or a value is not known yet. Each run checks again. */
static RotaRunInput *gather_input(const JobSpec *job)
{
    g_autoptr(Values) values = sample_values(job);
    RotaRunFacts facts = { .job = job->name,
                           .timezone = rota_zone_identifier(job->when.zone),
                           .dir = job->dir,
                           .values = values_pairs(values) };
    g_autoptr(RotaRunInput) input = rota_input_new(job->plugin, &facts);

    if (!rota_input_resolve(input, &job->settings, NULL) || !rota_input_read_files(input, NULL))
        return NULL;
    return g_steal_pointer(&input);
}

static bool load_and_check(Catalog *catalog, const JobSpec *job, const PluginCall *call,
                           GError **error)
{
    CatalogEntry *entry = entry_of(catalog, job->plugin);
    const RotaPlugin *plugin = NULL;

    if (job->policy.mode != MODE_PROCESS && !(plugin = load_here(catalog, entry, call, error)))
        return false;
    if (!job->plugin->has_check && (plugin || entry->has_passed))
        return true;

    g_autoptr(RotaRunInput) input = gather_input(job);
    g_autoptr(GError) refusal = NULL;
    bool had_failed = entry->checker_failure != NULL;
    if (!input ||
        (plugin ? check_here(plugin, input, &refusal) : check_in_helper(entry, input, &refusal)))
        return true;

    g_autofree char *message = mask_text(input->secrets, refusal->message);
    if (!input->needs_check)
        return rota_invalid(error, "%s", message);

    /* A checker that has died of this job's secret must not count against the next job. */
    if (entry->checker_failure && !had_failed)
        dismiss_checker(entry);
    g_set_error_literal(error, CONFIG_FETCHED_ERROR, 0, message);
    return false;
}

static bool check(gpointer catalog, const JobSpec *job, GError **error)
{
    PluginCall call = { .plugin = job->plugin, .job = job->name };
    const PluginCall *outer = crash_enter(&call);
    bool is_good = load_and_check(catalog, job, &call, error);

    crash_leave(outer);
    return is_good;
}

static RotaSlotSource *open_schedule(gpointer catalog, const ScheduleSpec *spec, GError **error)
{
    CatalogEntry *entry = entry_of(catalog, spec->plugin);

    if (!entry->schedules)
        entry->schedules = schedule_helper_new(entry->info);
    return plugin_schedule_open(entry->schedules, spec, error);
}

Catalog *catalog_new(CatalogKind kind)
{
    Catalog *catalog = g_new0(Catalog, 1);

    /* Whoever started rota may have left it ignored, which throws away every exit status. */
    signal(SIGCHLD, SIG_DFL);
    catalog->lookup = (PluginLookup){ describe, check, isolation, open_schedule, catalog };
    catalog->resident_plugins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    catalog->resident_libraries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    catalog->kind = kind;
    catalog->entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_entry);
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    g_hash_table_unref(catalog->entries);
    g_hash_table_unref(catalog->resident_plugins);
    g_hash_table_unref(catalog->resident_libraries);
    g_free(catalog);
}

void catalog_set_quarantine(Catalog *catalog, const Quarantine *quarantine)
{
    catalog->quarantine = quarantine;
}

const PluginLookup *catalog_lookup(Catalog *catalog)
{
    return &catalog->lookup;
}

/* Code that is in this process stays there, so forgetting it would only load a second copy. */
static gboolean end_checks_or_drop(gpointer path G_GNUC_UNUSED, gpointer value,
                                   gpointer data G_GNUC_UNUSED)
{
    CatalogEntry *entry = value;
    bool is_dropped =
        !entry->is_wanted && rota_image_compare(entry->info->image) == ROTA_IMAGE_STALE;

    dismiss_checker(entry);
    g_clear_pointer(&entry->schedules, schedule_helper_unref);
    entry->is_wanted = false;
    return is_dropped;
}

void catalog_end_load(Catalog *catalog)
{
    catalog->recent = NULL;
    g_hash_table_foreach_remove(catalog->entries, end_checks_or_drop, NULL);
}
