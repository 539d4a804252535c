/* Tells when a Config's files change, by stat(2) and inotify(7). */

#include "daemon/sources.h"

#include <errno.h>
#include <glib-unix.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "lib/base/digest.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/sched/host.h"

/* Whole files coming, going and being finished. A log that grows beside them wakes nobody. */
#define EVENTS                                                                                     \
    (IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_MOVE_SELF | IN_ONLYDIR)

enum { MOST_LINKS = 40 }; /* as in the kernel */

struct SourceWatch {
    RotaScheduler *scheduler;
    RotaFunc func;
    gpointer data;
    int fd;
    GSource *source;
    GHashTable *watches; /* the set of watch descriptors */
    bool is_at_limit;    /* a folder is not watched, for the user has no watch left */
};

static uint64_t add_file(uint64_t digest, const char *path)
{
    struct stat status = { 0 };

    if (stat(path, &status) < 0)
        return rota_digest_byte(digest, 0);

    uint64_t facts[] = { status.st_dev, status.st_ino, (uint64_t)status.st_size,
                         (uint64_t)status.st_ctim.tv_sec, (uint64_t)status.st_ctim.tv_nsec };
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        digest = rota_digest_number(digest, facts[i]);
    return digest;
}

static uint64_t add_files(uint64_t digest, const char *const *paths)
{
    for (; paths && *paths; paths++)
        digest = add_file(digest, *paths);
    return digest;
}

uint64_t sources_fingerprint(const char *path, const Config *config)
{
    uint64_t digest = add_file(ROTA_DIGEST_START, path);

    if (!config)
        return digest;
    for (const char *const *pattern = config->patterns; *pattern; pattern++) {
        glob_t found = { 0 };

        glob(*pattern, 0, NULL, &found);
        digest = add_files(digest, (const char *const *)found.gl_pathv);
        globfree(&found);
    }
    return add_files(add_files(digest, config->files), config->plugins);
}

static gboolean on_events(int fd, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    SourceWatch *watch = data;
    char events[4096];

    if (read(fd, events, sizeof events) > 0)
        watch->func(watch->scheduler, watch->data);
    return G_SOURCE_CONTINUE;
}

SourceWatch *source_watch_new(RotaScheduler *scheduler, RotaFunc func, gpointer data,
                              GError **error)
{
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

    if (fd < 0) {
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot watch files: inotify: %s",
                       g_strerror(errno));
        return NULL;
    }

    SourceWatch *watch = g_new(SourceWatch, 1);
    *watch = (SourceWatch){
        .scheduler = scheduler,
        .func = func,
        .data = data,
        .fd = fd,
        .source = g_unix_fd_source_new(fd, G_IO_IN),
        .watches = g_hash_table_new(NULL, NULL),
    };
    g_source_set_callback(watch->source, G_SOURCE_FUNC(on_events), watch, NULL);
    g_source_attach(watch->source, rota_scheduler_context(scheduler));
    return watch;
}

void source_watch_free(SourceWatch *watch)
{
    g_source_destroy(watch->source);
    g_source_unref(watch->source);
    g_hash_table_unref(watch->watches);
    close(watch->fd);
    g_free(watch);
}

/* Watches the folder that holds `path`, or the nearest one above it that exists. */
static void watch_parent(SourceWatch *watch, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int id = inotify_add_watch(watch->fd, folder, EVENTS);

    if (id >= 0)
        g_hash_table_add(watch->watches, GINT_TO_POINTER(id));
    else if (errno == ENOSPC)
        watch->is_at_limit = true;
    else if (!g_str_equal(folder, path))
        watch_parent(watch, folder);
}

/* A swapped link anywhere on the way to a file changes it, and so does one in a link's target. */
static void watch_links(SourceWatch *watch, const char *path, unsigned *links_left)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *target = *links_left ? g_file_read_link(path, NULL) : NULL;

    if (target) {
        g_autofree char *followed =
            g_path_is_absolute(target) ? g_strdup(target) : g_build_filename(folder, target, NULL);

        --*links_left;
        watch_parent(watch, path);
        watch_parent(watch, followed);
        watch_links(watch, followed, links_left);
    }
    if (!g_str_equal(folder, path))
        watch_links(watch, folder, links_left);
}

static void watch_paths(SourceWatch *watch, const char *const *paths)
{
    for (; *paths; paths++) {
        unsigned links_left = MOST_LINKS;

        watch_parent(watch, *paths);
        watch_links(watch, *paths, &links_left);
    }
}

/* `lists` ends with NULL, as each list in it does. False if the user has no watch left. */
static bool follow(SourceWatch *watch, const char *const *const *lists)
{
    g_autoptr(GHashTable) before = g_steal_pointer(&watch->watches);
    GHashTableIter each;
    gpointer id;

    watch->is_at_limit = false;
    watch->watches = g_hash_table_new(NULL, NULL);
    for (; *lists; lists++)
        watch_paths(watch, *lists);

    g_hash_table_iter_init(&each, before);
    while (g_hash_table_iter_next(&each, &id, NULL)) {
        if (!g_hash_table_contains(watch->watches, id))
            inotify_rm_watch(watch->fd, GPOINTER_TO_INT(id));
    }
    return !watch->is_at_limit;
}

void source_watch_follow(SourceWatch *watch, const Config *config)
{
    const char *const *lists[] = { config->files, config->patterns, config->plugins, NULL };
    bool was_at_limit = watch->is_at_limit;

    if (!follow(watch, lists) && !was_at_limit)
        rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                       "--watch will miss changes: raise the sysctl fs.inotify.max_user_watches");
}

void source_watch_follow_file(SourceWatch *watch, const char *path)
{
    const char *const paths[] = { path, NULL };
    const char *const *lists[] = { paths, NULL };
    bool was_at_limit = watch->is_at_limit;

    if (!follow(watch, lists) && !was_at_limit)
        rota_log_about(
            ROTA_LOG_WARNING, NULL, 0,
            "a change of %s will be missed: raise the sysctl fs.inotify.max_user_watches", path);
}
