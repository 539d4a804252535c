/* Asks the kernel what processes have used. */

#include "lib/plugin/usage.h"

#include <fcntl.h>
#include <string.h>

#include "lib/plugin/process.h"

static RotaDuration duration_of(struct timeval time)
{
    return time.tv_sec * ROTA_SECOND + time.tv_usec * (ROTA_SECOND / G_USEC_PER_SEC);
}

RotaUsage usage_of(const struct rusage *counts)
{
    return (RotaUsage){ duration_of(counts->ru_utime) + duration_of(counts->ru_stime),
                        (int64_t)counts->ru_maxrss * 1024 };
}

RotaDuration rota_usage_own_cpu(void)
{
    struct rusage own, children;

    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &children);
    return usage_of(&own).cpu + usage_of(&children).cpu;
}

/* getrusage(2) would also count the program that was here before the exec. */
int64_t rota_usage_own_peak(void)
{
    static const char key[] = "\nVmHWM:";
    g_autofree char *status = NULL;
    const char *line =
        g_file_get_contents("/proc/self/status", &status, NULL, NULL) ? strstr(status, key) : NULL;

    return line ? g_ascii_strtoll(line + strlen(key), NULL, 10) * 1024 : 0;
}

bool rota_usage_reset_peak(void)
{
    g_auto(Descriptor) fd = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);

    return fd >= 0 && write(fd, "5", 1) == 1;
}
