/* Helper processes between two runs: kept warm for their job for a while, then sent away. */

#pragma once

#include "runners/execution.h"
#include "runners/helper.h"

/* The helper that last served this run's job, if it is still fit; or NULL. The caller owns it. */
Helper *spare_take(Execution *execution);

/* Takes over a helper whose run has ended in good order. */
void spare_keep(Execution *execution, Helper *helper);
