/* What processes have used, as far as it can be told without a cgroup. */

#pragma once

#include <rota/rota.h>
#include <sys/resource.h>

/* As in RotaRecord: 0 is not known. */
typedef struct {
    RotaDuration cpu;
    int64_t peak_memory; /* bytes */
} RotaUsage;

/* The peak is that of the largest process. It is at least what the parent's was at the exec. */
RotaUsage usage_of(const struct rusage *counts);

/* The processor time of this process, and of the children that it has reaped. */
RotaDuration rota_usage_own_cpu(void);

/* This process's peak since its exec or, if that succeeded, since the last reset. */
int64_t rota_usage_own_peak(void);
bool rota_usage_reset_peak(void);
