/* What becomes of the lines that a run's background processes print after its end. */

#pragma once

#include "jobs/takeover.h"

/* RunListener.leaves_output, for a Run. */
const BackgroundListener *late_output_begin(gpointer finishing, gpointer *late_data);

/* Takes over a run whose end an earlier daemon has stored. */
void late_output_adopt(Jobs *jobs, const Inherited *inherited);
