/* Walks /proc. */

#include "lib/plugin/process-table.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lib/plugin/input.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static char *read_tag(pid_t pid)
{
    g_autofree char *prefix = g_strconcat(rota_fact_names[ROTA_FACT_TAG].variable, "=", NULL);
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    g_autofree char *pairs = NULL;
    size_t size = 0;

    g_file_get_contents(path, &pairs, &size, NULL);
    for (size_t at = 0; at < size; at += strlen(pairs + at) + 1) {
        if (g_str_has_prefix(pairs + at, prefix))
            return g_strdup(pairs + at + strlen(prefix));
    }
    return NULL;
}

/* False if the process may be there, but could not be looked at. */
static bool add_entry(GArray *table, pid_t pid, RotaUptime since)
{
    ProcessEntry entry = { .pid = pid };

    if (!rota_process_stat(pid, &entry.stat))
        return errno != EMFILE && errno != ENFILE && errno != ENOMEM;

    /* kill(2) reads the groups 0 and 1 as "my own" and "every process". */
    if (!entry.stat.is_alive || entry.stat.group <= 1 || entry.stat.session <= 1 ||
        entry.stat.session == getsid(0))
        return true;

    /* The time of a start is rounded down to a tick of the clock. */
    if (entry.stat.started > since - ROTA_SECOND)
        entry.tag = read_tag(pid);
    entry.parent_session = getsid(entry.stat.parent);
    g_array_append_val(table, entry);
    return true;
}

static void clear_entry(gpointer entry)
{
    g_free(((ProcessEntry *)entry)->tag);
}

GArray *process_table_read(RotaUptime since)
{
    g_autoptr(GArray) table = g_array_new(FALSE, FALSE, sizeof(ProcessEntry));
    g_autoptr(DIR) proc = opendir("/proc");

    if (!proc)
        return NULL;
    g_array_set_clear_func(table, clear_entry);
    for (const struct dirent *file; (file = readdir(proc));) {
        pid_t pid = (pid_t)g_ascii_strtoll(file->d_name, NULL, 10);

        if (pid > 1 && !add_entry(table, pid, since))
            return NULL;
    }
    return g_steal_pointer(&table);
}
