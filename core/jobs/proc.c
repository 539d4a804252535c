/* Reads the files of proc(5). */

#include "jobs/proc.h"

#include <string.h>
#include <unistd.h>

#include "base/digest.h"
#include "plugin/process.h"

/* False for a process that is gone, or is a zombie. */
static bool read_process(pid_t pid, Process *process)
{
    RotaProcessStat stat;

    if (!rota_process_stat(pid, &stat) || strchr("ZX", stat.state))
        return false;
    *process = (Process){ pid, stat.session, stat.started };
    return true;
}

GArray *proc_list_others(void)
{
    GArray *processes = g_array_new(FALSE, FALSE, sizeof(Process));
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);

    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        pid_t pid = (pid_t)g_ascii_strtoll(name, NULL, 10);
        Process process;

        if (pid > 1 && pid != getpid() && read_process(pid, &process))
            g_array_append_val(processes, process);
    }
    return processes;
}

char *proc_variable(pid_t pid, const char *name)
{
    size_t size = 0;
    size_t length = strlen(name);
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    g_autofree char *environment = NULL;

    g_file_get_contents(path, &environment, &size, NULL);
    for (size_t at = 0; at < size; at += strlen(environment + at) + 1) {
        if (strncmp(environment + at, name, length) == 0 && environment[at + length] == '=')
            return g_strdup(environment + at + length + 1);
    }
    return NULL;
}

/* A container shares its machine's boot id, but has a first process of its own. */
uint64_t proc_boot(void)
{
    g_autofree char *id = NULL;
    Process first = { 0 };

    g_file_get_contents("/proc/sys/kernel/random/boot_id", &id, NULL, NULL);
    read_process(1, &first);
    return rota_digest_number(rota_digest_text(ROTA_DIGEST_START, id ? id : ""),
                              (uint64_t)first.began);
}
