/* Finds out whether a cgroup is rota's to manage, and prepares it. That it can be written to proves
 * nothing: root can write to them all, and systemd expects to be alone in doing so. */

#include "supervisor/delegation.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "lib/base/error.h"
#include "lib/plugin/cgroup-files.h"
#include "lib/plugin/process.h"

#define OWN_CGROUP "rota"

#define HOW_TO_GET_ONE                                                                             \
    "run rota in a systemd unit that has Delegate=yes, as rota.service does, or by "               \
    "`systemd-run [--user] --scope -p Delegate=yes rota ...`, or in a container that may write "   \
    "to its own " ROTA_CGROUP_MOUNT

static const char *const controllers[] = { "memory", "cpu", "pids" };

/* Signs of a delegation */

/* systemd sets the first from version 251. Only root can read the second. */
static bool is_marked(const char *path)
{
    char mark = 0;

    if (getxattr(path, "user.delegate", &mark, 1) != 1)
        getxattr(path, "trusted.delegate", &mark, 1);
    return mark == '1';
}

/* The machine's own root cgroup has no type. */
static bool is_root_of_container(const char *path)
{
    return g_str_equal(path, ROTA_CGROUP_MOUNT) &&
           g_file_test(ROTA_CGROUP_MOUNT "/cgroup.type", G_FILE_TEST_EXISTS);
}

static bool is_owned(const char *path)
{
    struct stat status;

    return geteuid() != 0 && stat(path, &status) == 0 && status.st_uid == geteuid();
}

/* The cgroups of a user's own systemd all belong to that user, and version 252 marks none. */
static bool user_unit_delegates(const char *path)
{
    g_autofree char *unit = g_path_get_basename(path);
    const char *argv[] = {
        "systemctl", "--user", "show", "--value", "-pDelegate", "--", unit, NULL
    };
    g_autofree char *answer = NULL;

    return strstr(path, "/user@") &&
           g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                        NULL, NULL, &answer, NULL, NULL, NULL) &&
           g_str_equal(answer, "yes\n");
}

/* Without systemd, one delegates a cgroup by giving it to a user. */
static bool is_delegated(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);

    if (is_marked(path) || is_root_of_container(path))
        return true;
    return is_owned(path) && (!is_owned(parent) || user_unit_delegates(path));
}

/* Preparing it */

/* Such as a container's init, or a script that started rota. */
static bool is_self_or_ancestor(pid_t pid)
{
    RotaProcessStat stat = { .parent = getpid() };

    while (stat.parent != pid && rota_process_stat(stat.parent, &stat))
        continue;
    return pid != 0 && stat.parent == pid;
}

static bool has_only_own_processes(GArray *pids)
{
    for (unsigned i = 0; i < pids->len; i++) {
        if (!is_self_or_ancestor(g_array_index(pids, pid_t, i)))
            return false;
    }
    return pids->len > 0;
}

static bool move_processes(int delegated, GArray *pids)
{
    if (mkdirat(delegated, OWN_CGROUP, 0755) != 0 && errno != EEXIST)
        return false;
    for (unsigned i = 0; i < pids->len; i++) {
        if (!rota_cgroup_write(delegated, OWN_CGROUP "/cgroup.procs", "%d",
                               g_array_index(pids, pid_t, i)))
            return false;
    }
    return true;
}

static int refuse(const char *path, const char *fault, GError **error)
{
    rota_error_set(error, ROTA_ERROR_FAILED, "rota's cgroup %s %s; " HOW_TO_GET_ONE, path, fault);
    return -1;
}

/* The cheap signs come first, as every `rota once` looks at them. */
static int claim(const char *path, bool has_moved, GError **error)
{
    g_auto(Descriptor) delegated = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (delegated < 0 || faccessat(delegated, "cgroup.subtree_control", W_OK, AT_EACCESS) != 0)
        return refuse(path, "is not delegated to it", error);

    g_autoptr(GArray) pids = rota_cgroup_processes(delegated);
    if (!has_moved && !has_only_own_processes(pids))
        return refuse(path, "is shared with other programs", error);
    if (!is_delegated(path))
        return refuse(path, "is not delegated to it", error);
    if (!has_moved && !move_processes(delegated, pids)) {
        g_autofree char *fault = g_strdup_printf("cannot be divided: %s", g_strerror(errno));

        return refuse(path, fault, error);
    }
    return g_steal_fd(&delegated);
}

int delegation_claim(GError **error)
{
    g_autofree char *own = rota_cgroup_own_path();

    if (!own) {
        rota_error_set(error, ROTA_ERROR_FAILED,
                       "this machine has no cgroup v2 at " ROTA_CGROUP_MOUNT "; boot it with "
                       "systemd.unified_cgroup_hierarchy=1, and " HOW_TO_GET_ONE);
        return -1;
    }

    bool has_moved = g_str_has_suffix(own, "/" OWN_CGROUP);
    g_autofree char *path = has_moved ? g_path_get_dirname(own) : g_strdup(own);
    int delegated = claim(path, has_moved, error);

    /* One that was not delegated matters only to the limit that needs it. */
    for (size_t i = 0; delegated >= 0 && i < G_N_ELEMENTS(controllers); i++)
        rota_cgroup_write(delegated, "cgroup.subtree_control", "+%s", controllers[i]);
    return delegated;
}

bool delegation_allows(int delegated, const Limits *limits, GError **error)
{
    const bool needs[G_N_ELEMENTS(controllers)] = { limits->memory, limits->cpu,
                                                    limits->processes };
    g_autofree char *text = rota_cgroup_read(delegated, "cgroup.subtree_control");
    g_auto(GStrv) enabled = g_strsplit_set(text, " \n", -1);

    for (size_t i = 0; i < G_N_ELEMENTS(controllers); i++) {
        if (needs[i] && !g_strv_contains((const char *const *)enabled, controllers[i]))
            return rota_throw(error, ROTA_ERROR_FAILED,
                              "rota's cgroup lacks the controller \"%s\"; add it to Delegate= of "
                              "rota's unit, and for a user's unit to that of user@.service",
                              controllers[i]);
    }
    return true;
}
