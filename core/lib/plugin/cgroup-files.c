/* Reads and writes the files of a cgroup. */

#include "lib/plugin/cgroup-files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "lib/plugin/process.h"

char *rota_cgroup_read(int cgroup, const char *file)
{
    g_auto(Descriptor) fd = openat(cgroup, file, O_RDONLY | O_CLOEXEC);
    GString *text = g_string_new(NULL);
    char piece[4096];

    for (ssize_t size; fd >= 0 && (size = read(fd, piece, sizeof piece)) > 0;)
        g_string_append_len(text, piece, size);
    return g_string_free(text, FALSE);
}

/* What follows `prefix` on the first line that begins with it; NULL if none does. */
static const char *after_prefix(const char *text, const char *prefix)
{
    while (!g_str_has_prefix(text, prefix)) {
        text = strchr(text, '\n');
        if (!text++)
            return NULL;
    }
    return text + strlen(prefix);
}

char *rota_cgroup_own_path(void)
{
    struct statfs mount;

    if (statfs(ROTA_CGROUP_MOUNT, &mount) != 0 || mount.f_type != CGROUP2_SUPER_MAGIC)
        return NULL;

    g_autofree char *text = rota_cgroup_read(AT_FDCWD, "/proc/self/cgroup");
    const char *path = after_prefix(text, "0::/");
    if (!path)
        return NULL;

    g_autofree char *line = g_strndup(path, strcspn(path, "\n"));
    return g_build_filename(ROTA_CGROUP_MOUNT, line, NULL);
}

int64_t rota_cgroup_number(int cgroup, const char *file, const char *key)
{
    g_autofree char *text = rota_cgroup_read(cgroup, file);
    g_autofree char *prefix = key ? g_strconcat(key, " ", NULL) : NULL;
    const char *number = key ? after_prefix(text, prefix) : text;

    return number ? g_ascii_strtoll(number, NULL, 10) : 0;
}

bool rota_cgroup_write(int cgroup, const char *file, const char *format, ...)
{
    g_auto(Descriptor) fd = openat(cgroup, file, O_WRONLY | O_CLOEXEC);
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fd >= 0 && write(fd, text, strlen(text)) >= 0;
}

GArray *rota_cgroup_processes(int cgroup)
{
    g_autofree char *text = rota_cgroup_read(cgroup, "cgroup.procs");
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

    for (char *at = text; g_ascii_isdigit(*at); at += *at == '\n') {
        pid_t pid = (pid_t)g_ascii_strtoll(at, &at, 10);

        g_array_append_val(pids, pid);
    }
    return pids;
}
