/* Writes and reads the words that stand for a run's processes. */

#include "store/processes.h"

#include <inttypes.h>

void processes_add(GArray **list, const SavedProcess *process)
{
    if (!*list)
        *list = g_array_new(FALSE, FALSE, sizeof *process);
    if ((*list)->len == MOST_PROCESSES)
        g_array_remove_index(*list, 0);
    g_array_append_vals(*list, process, 1);
}

char *processes_format(const GArray *list, uint64_t home)
{
    if (!list)
        return NULL;

    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < list->len; i++) {
        const SavedProcess *process = &g_array_index(list, SavedProcess, i);

        g_string_append_printf(text, "%" PRIu64 ":%d:%" PRId64 " ", home, process->pid,
                               process->seen);
    }
    return g_string_free(text, FALSE);
}

GArray *processes_parse(const char *text, uint64_t home)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(SavedProcess));
    g_auto(GStrv) words = g_strsplit(text ? text : "", " ", 0);

    for (char **word = words; *word; word++) {
        g_auto(GStrv) parts = g_strsplit(*word, ":", 0);

        if (g_strv_length(parts) == 3 && *parts[0] && g_ascii_strtoull(parts[0], NULL, 10) == home)
            processes_add(&list, &(SavedProcess){ (pid_t)g_ascii_strtoll(parts[1], NULL, 10),
                                                  g_ascii_strtoll(parts[2], NULL, 10) });
    }
    return list;
}
