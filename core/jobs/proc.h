/* What /proc tells of this machine. Any thread may ask. */

#pragma once

#include <rota/rota.h>

/* A number that stands for this start of the machine, or of the container. */
uint64_t proc_boot(void);
