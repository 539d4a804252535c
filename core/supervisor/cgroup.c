/* Takes a run's cgroup from its making to its removal. */

#include "supervisor/cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/plugin/cgroup-files.h"
#include "lib/plugin/process.h"

#define NAME_PREFIX "run-"

enum { CPU_PERIOD_USEC = 100000 };

static int open_folder(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Takes `name`. */
static Cgroup *cgroup_open(int delegated, char *name)
{
    Cgroup *cgroup = g_new(Cgroup, 1);

    *cgroup = (Cgroup){ open_folder(delegated, name), delegated, .name = name };
    return cgroup;
}

/* The whole tree is killed together, or a script would go on without the step that it has lost. A
 * kernel that does not count swap has no file for it. */
static bool limit_memory(int fd, int64_t bytes)
{
    return rota_cgroup_write(fd, "memory.max", "%" PRId64, bytes) &&
           rota_cgroup_write(fd, "memory.oom.group", "1") &&
           (rota_cgroup_write(fd, "memory.swap.max", "0") || errno == ENOENT);
}

static bool set_limits(int fd, const Limits *limits)
{
    if (limits->memory && !limit_memory(fd, limits->memory))
        return false;
    if (limits->cpu && !rota_cgroup_write(fd, "cpu.max", "%u %d",
                                          limits->cpu * (CPU_PERIOD_USEC / 100), CPU_PERIOD_USEC))
        return false;
    return !limits->processes || rota_cgroup_write(fd, "pids.max", "%u", limits->processes);
}

/* The name is random, since several supervisors may share `delegated`, and it outlasts them. */
Cgroup *cgroup_new(int delegated, const Limits *limits, GError **error)
{
    g_autofree char *name = g_strdup_printf(NAME_PREFIX "%08x%08x", g_random_int(), g_random_int());
    bool is_made = mkdirat(delegated, name, 0755) == 0;
    Cgroup *cgroup = is_made ? cgroup_open(delegated, g_steal_pointer(&name)) : NULL;

    if (cgroup && cgroup->fd >= 0 && set_limits(cgroup->fd, limits)) {
        cgroup->limits = *limits;
        return cgroup;
    }
    rota_error_set(error, ROTA_ERROR_FAILED, "cannot make a cgroup for its limits: %s",
                   g_strerror(errno));
    g_clear_pointer(&cgroup, cgroup_release);
    return NULL;
}

/* Removing */

/* The caller frees the names. */
static GStrv list_children(int parent)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    int fd = open_folder(parent, ".");
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);

    for (const struct dirent *file; folder && (file = readdir(folder));) {
        if (file->d_type == DT_DIR && !g_str_equal(file->d_name, ".") &&
            !g_str_equal(file->d_name, ".."))
            g_strv_builder_add(names, file->d_name);
    }
    if (folder)
        closedir(folder);
    return g_strv_builder_end(names);
}

/* A command may have made cgroups of its own. */
static void remove_tree(int parent, const char *name)
{
    g_auto(Descriptor) fd = open_folder(parent, name);
    g_auto(GStrv) children = list_children(fd);

    for (GStrv child = children; *child; child++)
        remove_tree(fd, *child);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static void cgroup_free(Cgroup *cgroup)
{
    descriptor_close(&cgroup->fd);
    g_free(cgroup->name);
    g_free(cgroup);
}

/* Reading the file of events is what ends its POLLPRI. */
static gboolean on_event(int events, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    Cgroup *cgroup = data;
    char text[256] = "";

    if (pread(events, text, sizeof text - 1, 0) > 0 && strstr(text, "populated 1"))
        return G_SOURCE_CONTINUE;
    remove_tree(cgroup->parent, cgroup->name);
    cgroup_free(cgroup);
    return G_SOURCE_REMOVE;
}

void cgroup_release(Cgroup *cgroup)
{
    bool is_busy = unlinkat(cgroup->parent, cgroup->name, AT_REMOVEDIR) != 0 && errno == EBUSY;
    int events = is_busy ? openat(cgroup->fd, "cgroup.events", O_RDONLY | O_CLOEXEC) : -1;

    if (events < 0) {
        cgroup_free(cgroup);
        return;
    }

    /* From now on its one descriptor is that of the events. */
    close(cgroup->fd);
    cgroup->fd = events;
    if (on_event(events, G_IO_PRI, cgroup) == G_SOURCE_CONTINUE)
        g_unix_fd_add(events, G_IO_PRI, on_event, cgroup);
}

/* Nothing in them is killed, as it may be what a successful run has left in the background. Each
 * supervisor keeps a shared lock, so that no other takes its new and empty cgroups for abandoned.
 */
void cgroup_release_abandoned(int delegated)
{
    bool is_alone = flock(delegated, LOCK_EX | LOCK_NB) == 0;
    g_auto(GStrv) names = is_alone ? list_children(delegated) : NULL;

    flock(delegated, LOCK_SH | LOCK_NB);
    for (GStrv name = names; name && *name; name++) {
        if (g_str_has_prefix(*name, NAME_PREFIX))
            cgroup_release(cgroup_open(delegated, g_strdup(*name)));
    }
}

/* What has happened in it */

/* The peak cannot be reset, so it is a run's own only if the run has raised it. Linux has it from
 * 5.19. */
void cgroup_count_usage(Cgroup *cgroup, RotaUsage *usage)
{
    RotaUsage total = {
        rota_cgroup_number(cgroup->fd, "cpu.stat", "usage_usec") * (ROTA_SECOND / G_USEC_PER_SEC),
        rota_cgroup_number(cgroup->fd, "memory.peak", NULL),
    };

    if (total.cpu > cgroup->counted.cpu)
        usage->cpu = total.cpu - cgroup->counted.cpu;
    if (total.peak_memory > cgroup->counted.peak_memory)
        usage->peak_memory = total.peak_memory;
    cgroup->counted = total;
}

/* "oom" counts only the times that its own limit was the cause. */
OomCause cgroup_count_kills(Cgroup *cgroup)
{
    int64_t before = cgroup->kills;

    cgroup->kills = rota_cgroup_number(cgroup->fd, "memory.events", "oom_kill");
    if (cgroup->kills <= before)
        return OOM_NONE;
    return cgroup->limits.memory && rota_cgroup_number(cgroup->fd, "memory.events", "oom")
               ? OOM_OWN_LIMIT
               : OOM_OUTSIDE;
}

bool cgroup_has_others(const Cgroup *cgroup, pid_t pid)
{
    g_autoptr(GArray) pids = rota_cgroup_processes(cgroup->fd);

    return pids->len > 1 || (pids->len == 1 && g_array_index(pids, pid_t, 0) != pid);
}
