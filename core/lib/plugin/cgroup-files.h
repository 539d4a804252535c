/* The files of a cgroup (v2). `cgroup` is a descriptor of its folder. */

#pragma once

#include <rota/rota.h>
#include <sys/types.h>

#define ROTA_CGROUP_MOUNT "/sys/fs/cgroup"

/* The folder of this process's cgroup, for the caller to free; NULL if the machine has no cgroup
 * v2 at ROTA_CGROUP_MOUNT. */
char *rota_cgroup_own_path(void);

/* The caller frees it. It is empty if the file cannot be read. */
char *rota_cgroup_read(int cgroup, const char *file);

/* The number after `key`, or with a NULL key the file's only number; 0 if there is none. */
int64_t rota_cgroup_number(int cgroup, const char *file, const char *key);

/* On failure errno says why. */
bool rota_cgroup_write(int cgroup, const char *file, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Its processes, as pid_t, with 0 for one of another PID namespace. The caller owns the array. */
GArray *rota_cgroup_processes(int cgroup);
