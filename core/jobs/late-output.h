/* What becomes of the lines that a run's background processes print after its end. */

#pragma once

#include "runners/runners.h"

/* RunListener.leaves_output, for a Run. */
const BackgroundListener *late_output_begin(gpointer finishing, gpointer *late_data);
