/* The processes that a run has started, as both stores keep them for a daemon that follows a crash.
 *
 * They are stored as text, each a word HOME:PID:SEEN and a space. A pid means nothing elsewhere, so
 * HOME says where it is from: store_home(), or in a cluster the node's boot. */

#pragma once

#include <rota/rota.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    RotaUptime seen; /* a process of that pid that began later than this is another one */
} SavedProcess;

/* Of a run that starts process after process, the newest so many are kept. */
enum { MOST_PROCESSES = 256, LONGEST_PROCESS_WORD = 50 };

/* Adds to an array of SavedProcess, which it makes if `*list` is NULL. */
void processes_add(GArray **list, const SavedProcess *process);

/* NULL for NULL. The caller frees the result. */
char *processes_format(const GArray *list, uint64_t home);

/* Those in `text` that are from `home`. `text` may be NULL. The caller owns the array. */
GArray *processes_parse(const char *text, uint64_t home);
