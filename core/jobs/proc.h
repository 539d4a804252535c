/* What /proc tells of this machine's processes. Any thread may call these. */

#pragma once

#include <rota/rota.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    pid_t session;
    RotaUptime began;
} Process;

/* Every living process but this one and PID 1. The caller owns the array, of Process. */
GArray *proc_list_others(void);

/* A variable of the environment that a process began with, or NULL. The caller frees it. */
char *proc_variable(pid_t pid, const char *name);

/* A number that stands for this start of the machine, or of the container. */
uint64_t proc_boot(void);
