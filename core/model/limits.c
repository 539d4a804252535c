/* Puts a run's limits into words. */

#include "model/limits.h"

#include <glib.h>
#include <inttypes.h>

MemoryText limits_format_memory(int64_t bytes)
{
    static const struct {
        const char *name;
        int64_t size;
    } units[] = {
        { "GiB", 1 << 30 }, { "GB", 1000000000 }, { "MiB", 1 << 20 }, { "MB", 1000000 },
        { "KiB", 1 << 10 }, { "kB", 1000 },       { "B", 1 },
    };
    MemoryText words;
    size_t i = 0;

    while (bytes % units[i].size != 0)
        i++;
    g_snprintf(words.text, sizeof words.text, "%" PRId64 "%s", bytes / units[i].size,
               units[i].name);
    return words;
}
