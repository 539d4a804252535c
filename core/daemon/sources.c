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
#include "lib/sched/work.h"

/* Whole files coming, going and being finished. A log that grows beside them wakes nobody. */
#define EVENTS                                                                                     \
    (IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_MOVE_SELF | IN_ONLYDIR)

enum { MOST_LINKS = 40 }; /* as in the kernel */

struct SourceWatch {
    RotaTimer *settle;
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

void start_settling(RotaTimer *settle)
{
    if (!rota_timer_is_active(settle))
        rota_timer_start(settle, SETTLE_TIME, 0);
}

static gboolean on_events(int fd, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    SourceWatch *watch = data;
    char events[4096];

    if (read(fd, events, sizeof events) > 0)
        start_settling(watch->settle);
    return G_SOURCE_CONTINUE;
}

SourceWatch *source_watch_new(RotaScheduler *scheduler, RotaTimer *settle, GError **error)
{
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

    if (fd < 0) {
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot watch files: inotify: %s",
                       g_strerror(errno));
        return NULL;
    }

    SourceWatch *watch = g_new(SourceWatch, 1);
    *watch = (SourceWatch){
        .settle = settle,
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

/* `lists` ends with NULL, as each list in it does. False when the user first has no watch left. */
static bool follow(SourceWatch *watch, const char *const *const *lists)
{
    g_autoptr(GHashTable) before = g_steal_pointer(&watch->watches);
    GHashTableIter each;
    gpointer id;
    bool was_at_limit = watch->is_at_limit;

    watch->is_at_limit = false;
    watch->watches = g_hash_table_new(NULL, NULL);
    for (; *lists; lists++)
        watch_paths(watch, *lists);

    g_hash_table_iter_init(&each, before);
    while (g_hash_table_iter_next(&each, &id, NULL)) {
        if (!g_hash_table_contains(watch->watches, id))
            inotify_rm_watch(watch->fd, GPOINTER_TO_INT(id));
    }
    return was_at_limit || !watch->is_at_limit;
}

static void follow_config(SourceWatch *watch, const Config *config)
{
    const char *const *lists[] = { config->files, config->patterns, config->plugins, NULL };

    if (!follow(watch, lists))
        rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                       "--watch will miss changes: raise the sysctl fs.inotify.max_user_watches");
}

void source_watch_follow_file(SourceWatch *watch, const char *path)
{
    const char *const paths[] = { path, NULL };
    const char *const *lists[] = { paths, NULL };

    if (!follow(watch, lists))
        rota_log_about(
            ROTA_LOG_WARNING, NULL, 0,
            "a change of %s will be missed: raise the sysctl fs.inotify.max_user_watches", path);
}

/* One check runs at a time, and answers all who had asked when it began. */

#define CHECK_TIMEOUT ROTA_SECOND

typedef struct {
    CheckedFunc func;
    gpointer data;
} CheckWaiter;

struct SourceCheck {
    RotaWorkQueue *queue;
    const char *path;
    Config *config;
    uint64_t seen;

    GArray *waiters;  /* of CheckWaiter, oldest first */
    unsigned covered; /* how many of them the check under way answers */
    RotaTimer timeout;

    /* During a check, the queue's thread has what follows to itself. */
    SourceWatch *watch;
    Config *checked; /* NULL unless a check is under way */
    uint64_t found;
};

static void answer(SourceCheck *check, unsigned count, bool is_fresh)
{
    g_autoptr(GArray) answered = g_array_copy(check->waiters);

    g_array_remove_range(check->waiters, 0, count);
    check->covered = 0;
    if (check->waiters->len == 0)
        rota_timer_stop(&check->timeout);
    for (unsigned i = 0; i < count; i++) {
        const CheckWaiter *waiter = &g_array_index(answered, CheckWaiter, i);

        waiter->func(is_fresh, waiter->data);
    }
}

static void on_timeout(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    SourceCheck *check = data;

    answer(check, check->waiters->len, false);
}

static void check_if_asked(SourceCheck *check);

static void take_fingerprint(gpointer data)
{
    SourceCheck *check = data;

    if (check->watch)
        follow_config(check->watch, check->checked);
    check->found = sources_fingerprint(check->path, check->checked);
}

static void on_checked(gpointer data, const GError *error)
{
    SourceCheck *check = data;
    g_autoptr(Config) checked = g_steal_pointer(&check->checked);

    /* If a reload came between, these were the wrong files: nobody is answered yet. */
    if (error) {
        answer(check, check->waiters->len, false);
    } else if (checked == check->config) {
        check->seen = check->found;
        answer(check, check->covered, true);
    }
    check_if_asked(check);
}

static void check_if_asked(SourceCheck *check)
{
    static const RotaWorkKind checking = { take_fingerprint, .done = on_checked };

    if (check->checked || check->waiters->len == 0)
        return;

    check->checked = config_ref(check->config);
    check->covered = check->waiters->len;
    rota_timer_start(&check->timeout, CHECK_TIMEOUT, 0);
    rota_work_submit(check->queue, &checking, check);
}

void source_check_request(SourceCheck *check, CheckedFunc func, gpointer data)
{
    g_array_append_vals(check->waiters, &(CheckWaiter){ func, data }, 1);
    if (!rota_timer_is_active(&check->timeout))
        rota_timer_start(&check->timeout, CHECK_TIMEOUT, 0);
    check_if_asked(check);
}

uint64_t source_check_seen(const SourceCheck *check)
{
    return check->seen;
}

void source_check_set_config(SourceCheck *check, Config *config, uint64_t fingerprint)
{
    g_clear_pointer(&check->config, config_unref);
    check->config = config_ref(config);
    check->seen = fingerprint;
}

void source_check_set_watch(SourceCheck *check, SourceWatch *watch)
{
    check->watch = watch;
}

SourceCheck *source_check_new(RotaScheduler *scheduler, const char *path)
{
    SourceCheck *check = g_new0(SourceCheck, 1);

    check->queue = rota_work_queue_new(scheduler, "rota-check");
    check->path = path;
    check->waiters = g_array_new(FALSE, FALSE, sizeof(CheckWaiter));
    rota_timer_init(&check->timeout, scheduler, on_timeout, check);
    return check;
}

void source_check_free(SourceCheck *check)
{
    rota_work_queue_free(check->queue, ROTA_WORK_FINISH_CURRENT);
    rota_timer_stop(&check->timeout);
    g_clear_pointer(&check->watch, source_watch_free);
    g_clear_pointer(&check->checked, config_unref);
    g_clear_pointer(&check->config, config_unref);
    g_array_unref(check->waiters);
    g_free(check);
}
