/* Loads shared objects, from copies that no rebuild can change under a running process. */

#include "lib/plugin/image.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/digest.h"
#include "lib/base/error.h"
#include "lib/plugin/process.h"

enum {
    SMALLEST_PLUGIN = offsetof(RotaPlugin, start) + sizeof(RotaStepFunc),
    SMALLEST_OPTION = offsetof(RotaOption, fallback),
    LARGEST_STRUCT = 4096,
    LARGEST_STATE = 1 << 30,
    MOST_OPTIONS = 256,
};

struct RotaImage {
    char *path;
    int fd;
    uint64_t digest;
    GMutex lock;          /* guards the rest */
    char *temporary_file; /* NULL unless the copy had to be written to one */
    struct link_map *map; /* NULL until it is mapped */
    RotaPlugin plugin;    /* zeros until it is opened; owns its table of options */
    bool is_loaded;
};

static bool begins_as_elf(int fd)
{
    char magic[SELFMAG];

    return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool check_file(const char *path, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0 && errno == ENOENT)
        return rota_throw(error, ROTA_ERROR_NOT_FOUND, "there is no file %s; is it built?", path);
    if (fd < 0)
        return rota_invalid(error, "cannot read %s: %s", path, g_strerror(errno));
    if (!begins_as_elf(fd))
        return rota_invalid(error, "%s is not a shared object; build one with cc -shared -fPIC",
                            path);
    return true;
}

/* Memory rather than a temporary file, which a mount might forbid to execute. */
static int copy_file(const char *path, uint64_t *digest, GError **error)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *bytes = NULL;
    size_t size;

    if (!g_file_get_contents(path, &bytes, &size, error))
        return -1;
    *digest = rota_digest_bytes(ROTA_DIGEST_START, bytes, size);
    return rota_descriptor_of_bytes(name, bytes, size, error);
}

RotaImage *rota_image_new(const char *path, bool in_place, GError **error)
{
    if (!check_file(path, error))
        return NULL;

    g_autoptr(RotaImage) image = rota_image_adopt(path, -1);
    if (!in_place && (image->fd = copy_file(path, &image->digest, error)) < 0)
        return NULL;
    return g_steal_pointer(&image);
}

RotaImage *rota_image_adopt(const char *path, int fd)
{
    RotaImage *image = g_atomic_rc_box_new0(RotaImage);

    image->path = g_strdup(path);
    image->fd = fd;
    g_mutex_init(&image->lock);
    return image;
}

RotaImage *image_ref(RotaImage *image)
{
    return g_atomic_rc_box_acquire(image);
}

/* The code stays mapped under a name that ends in the descriptor's number. That may soon be a
 * pipe's, and a debugger that read it would hang, so the name is made to lead nowhere. */
static void retire_name(struct link_map *map)
{
    map->l_name[strlen(map->l_name) - 1] = '~';
}

static void clear(gpointer data)
{
    RotaImage *image = data;

    if (image->temporary_file)
        unlink(image->temporary_file);
    else if (image->map && image->fd >= 0)
        retire_name(image->map);
    g_free(image->temporary_file);
    descriptor_close(&image->fd);
    g_free((RotaOption *)image->plugin.options);
    g_mutex_clear(&image->lock);
    g_free(image->path);
}

void rota_image_unref(RotaImage *image)
{
    g_atomic_rc_box_release_full(image, clear);
}

int rota_image_fd(const RotaImage *image)
{
    return image->fd;
}

uint64_t rota_image_digest(const RotaImage *image)
{
    return image->digest;
}

RotaImageState rota_image_compare(const RotaImage *image)
{
    g_autofree char *bytes = NULL;
    size_t size;

    if (image->fd < 0)
        return ROTA_IMAGE_CURRENT;
    if (!g_file_test(image->path, G_FILE_TEST_IS_REGULAR))
        return ROTA_IMAGE_STALE;

    g_autoptr(GMappedFile) copy = g_mapped_file_new_from_fd(image->fd, FALSE, NULL);
    if (!copy || !g_file_get_contents(image->path, &bytes, &size, NULL))
        return ROTA_IMAGE_UNKNOWN;

    bool is_same = g_mapped_file_get_length(copy) == size &&
                   memcmp(g_mapped_file_get_contents(copy), bytes, size) == 0;
    return is_same ? ROTA_IMAGE_CURRENT : ROTA_IMAGE_STALE;
}

/* The name has this process's number, because a debugger opens it too. dlopen answers a name that
 * it has seen with the old code, and descriptors' numbers come round again. So the name also spells
 * the copy's inode number, which a mapped file keeps to itself, in components that lead nowhere:
 * "./" for a one and "/" for a zero. */
static char *name_of_descriptor(int fd, GError **error)
{
    g_autofree char *pid = g_file_read_link("/proc/self", error);
    struct stat status = { 0 };

    if (!pid)
        return NULL;

    GString *name = g_string_new(NULL);
    g_string_printf(name, "/proc/%s/fd/", pid);
    fstat(fd, &status);
    for (ino_t bits = status.st_ino; bits; bits >>= 1)
        g_string_append(name, bits & 1 ? "./" : "/");
    g_string_append_printf(name, "%d", fd);
    return g_string_free(name, FALSE);
}

static bool is_under_valgrind(void)
{
    const char *preloaded = g_getenv("LD_PRELOAD");

    return preloaded && strstr(preloaded, "/vgpreload_");
}

/* valgrind reads symbols only from a file that is in a folder. */
static char *write_temporary_file(RotaImage *image, GError **error)
{
    g_autoptr(GMappedFile) copy = g_mapped_file_new_from_fd(image->fd, FALSE, error);
    g_autofree char *path = NULL;
    g_auto(Descriptor) fd = copy ? g_file_open_tmp("rota-plugin-XXXXXX.so", &path, error) : -1;

    if (fd < 0)
        return NULL;
    image->temporary_file = g_steal_pointer(&path);
    if (!g_file_set_contents_full(image->temporary_file, g_mapped_file_get_contents(copy),
                                  (gssize)g_mapped_file_get_length(copy), G_FILE_SET_CONTENTS_NONE,
                                  0600, error))
        return NULL;
    return g_strdup(image->temporary_file);
}

static char *name_for_dlopen(RotaImage *image, GError **error)
{
    if (image->fd < 0)
        return g_canonicalize_filename(image->path, NULL);
    if (image->temporary_file)
        return g_strdup(image->temporary_file);
    return is_under_valgrind() ? write_temporary_file(image, error)
                               : name_of_descriptor(image->fd, error);
}

static bool explain_dlerror(const char *name, const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(dlerror());
    g_autofree char *prefix = g_strconcat(name, ": ", NULL);

    g_string_replace(text, prefix, "", 1);
    g_string_replace(text, name, "it", 0);

    const char *lack = strstr(text->str, "version `ROTA_");
    if (!lack)
        lack = strstr(text->str, "undefined symbol: rota_");
    if (lack)
        return rota_invalid(error, "%s needs a newer rota than " PACKAGE_VERSION ": %s", path,
                            lack);
    if (strstr(text->str, "executable") || strstr(text->str, "ET_DYN"))
        return rota_invalid(error, "%s is not a shared object; build one with cc -shared -fPIC",
                            path);
    return rota_invalid(error, "%s cannot be loaded: %s", path, text->str);
}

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

/* Converts a declaration to our layout. The error goes on from the plugin's path. */
static bool read_declaration(const RotaPlugin *theirs, RotaPlugin *ours, GError **error)
{
    RotaPlugin plugin;

    if (theirs->size < SMALLEST_PLUGIN || theirs->size > LARGEST_STRUCT ||
        theirs->option_size < SMALLEST_OPTION || theirs->option_size > LARGEST_STRUCT)
        return rota_invalid(error, "is no rota plugin: ROTA_PLUGIN(...) did not declare it");
    if (!layout_read(&plugin, sizeof plugin, theirs, theirs->size))
        return refuse_newer(error);
    if (!plugin.start && !plugin.next && !plugin.events)
        return rota_invalid(error,
                            "declares no first step; give ROTA_PLUGIN a .start, or else a .next "
                            "for a schedule or .events for a watcher");
    if (plugin.state_size > LARGEST_STATE || plugin.job_state_size > LARGEST_STATE)
        return rota_invalid(error, "declares more than 1 GB of state");
    if (!read_options(&plugin, error))
        return false;
    *ours = plugin;
    return true;
}

static bool open_locked(RotaImage *image, GError **error)
{
    if (image->plugin.size)
        return true;

    g_autofree char *name = name_for_dlopen(image, error);
    if (!name)
        return false;

    void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle)
        return explain_dlerror(name, image->path, error);
    dlinfo(handle, RTLD_DI_LINKMAP, (void *)&image->map);

    const RotaPlugin *declared = dlsym(handle, "rota_plugin");
    if (!declared)
        return rota_invalid(error, "%s is no rota plugin: its source lacks ROTA_PLUGIN(...)",
                            image->path);
    if (read_declaration(declared, &image->plugin, error))
        return true;
    g_prefix_error(error, "%s ", image->path);
    return false;
}

const RotaPlugin *rota_image_open(RotaImage *image, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&image->lock);

    return open_locked(image, error) ? &image->plugin : NULL;
}

const RotaPlugin *rota_image_load(RotaImage *image, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&image->lock);

    if (!open_locked(image, error))
        return NULL;

    const char *refusal = image->is_loaded || !image->plugin.load ? NULL : image->plugin.load();
    image->is_loaded = !refusal;
    if (refusal)
        rota_error_set(error, ROTA_ERROR_FAILED, "plugin \"%s\" cannot work: %s",
                       image->plugin.name, refusal);
    return refusal ? NULL : &image->plugin;
}

GStrv image_list_libraries(RotaImage *image)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&image->lock);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    g_autofree char *folder = g_get_current_dir();

    for (const struct link_map *map = image->map; map && map->l_next; map = map->l_next) {
        const char *name = map->l_next->l_name;
        g_autofree char *path = g_build_filename(*name == '/' ? "" : folder, name, NULL);

        g_strv_builder_add(paths, path);
    }
    return g_strv_builder_end(paths);
}
