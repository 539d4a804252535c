/* A snapshot of this machine's processes, from /proc. Any thread may take one. */

#pragma once

#include "lib/plugin/process.h"

typedef struct {
    pid_t pid;
    RotaProcessStat stat;
    pid_t parent_session;
    char *tag; /* the ROTA_TAG that it began with; NULL if it has none, or that was not read */
} ProcessEntry;

/* Every living process outside this one's session, with the tags of those that started at `since`
 * or later. NULL if descriptors or memory ran out. The caller owns the array, of ProcessEntry. */
GArray *process_table_read(RotaUptime since);
