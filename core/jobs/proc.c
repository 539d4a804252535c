/* Reads the files of proc(5). */

#include "jobs/proc.h"

#include "lib/base/digest.h"
#include "lib/plugin/process.h"

/* A container shares its machine's boot id, but has a first process of its own. */
uint64_t proc_boot(void)
{
    g_autofree char *id = NULL;
    RotaProcessStat first = { 0 };

    g_file_get_contents("/proc/sys/kernel/random/boot_id", &id, NULL, NULL);
    rota_process_stat(1, &first);
    return rota_digest_number(rota_digest_text(ROTA_DIGEST_START, id ? id : ""),
                              (uint64_t)first.started);
}
