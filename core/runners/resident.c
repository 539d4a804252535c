/* Tells when loading a plugin would mix its code with that of an earlier build. */

#include "runners/resident.h"

#include <elf.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/digest.h"

struct Build {
    const RotaPluginInfo *plugin;
    uint64_t stamps[]; /* one for each of its libraries */
};

struct Residents {
    GHashTable *plugins;   /* the set of their names and their paths */
    GHashTable *libraries; /* stamps by file name, which is all that the dynamic linker goes by */
};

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

Build *build_new(const RotaPluginInfo *plugin)
{
    Build *build = g_malloc(sizeof *build + g_strv_length(plugin->libraries) * sizeof(uint64_t));

    build->plugin = plugin;
    for (size_t i = 0; plugin->libraries[i]; i++)
        build->stamps[i] = stamp_of(plugin->libraries[i]);
    return build;
}

void build_free(Build *build)
{
    g_free(build);
}

bool build_is_current(const Build *build)
{
    for (size_t i = 0; build->plugin->libraries[i]; i++) {
        if (build->stamps[i] != stamp_of(build->plugin->libraries[i]))
            return false;
    }
    return rota_image_compare(build->plugin->image) == ROTA_IMAGE_CURRENT;
}

Residents *residents_new(void)
{
    Residents *residents = g_new(Residents, 1);

    residents->plugins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    residents->libraries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return residents;
}

void residents_free(Residents *residents)
{
    g_hash_table_unref(residents->plugins);
    g_hash_table_unref(residents->libraries);
    g_free(residents);
}

void residents_add(Residents *residents, const Build *build)
{
    const RotaPluginInfo *plugin = build->plugin;

    g_hash_table_add(residents->plugins, g_strdup(plugin->name));
    g_hash_table_add(residents->plugins, g_strdup(plugin->path));
    for (size_t i = 0; plugin->libraries[i]; i++)
        g_hash_table_insert(residents->libraries, g_path_get_basename(plugin->libraries[i]),
                            g_memdup2(&build->stamps[i], sizeof(uint64_t)));
}

static const char *find_changed_library(const Residents *residents, const Build *build)
{
    for (size_t i = 0; build->plugin->libraries[i]; i++) {
        g_autofree char *name = g_path_get_basename(build->plugin->libraries[i]);
        const uint64_t *loaded = g_hash_table_lookup(residents->libraries, name);

        if (loaded && *loaded != build->stamps[i])
            return build->plugin->libraries[i];
    }
    return NULL;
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

/* Any library may hold on to the earlier build, as GObject does to its types. */
char *residents_find_conflict(const Residents *residents, const Build *build)
{
    const RotaPluginInfo *plugin = build->plugin;
    const char *changed = find_changed_library(residents, build);

    if (changed)
        return g_strdup_printf("the daemon has loaded another version of %s", changed);
    if (!g_hash_table_contains(residents->plugins, plugin->name) &&
        !g_hash_table_contains(residents->plugins, plugin->path))
        return NULL;
    if (plugin->libraries[0])
        return g_strdup_printf("it would share %s with its earlier build", plugin->libraries[0]);
    if (has_shared_symbol(rota_image_fd(plugin->image)))
        return g_strdup("it would share symbols with its earlier build");
    return NULL;
}
