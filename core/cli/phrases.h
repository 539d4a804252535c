/* Puts the times and runs of a daemon's JSON into words. The caller frees each result. */

#pragma once

#include "lib/base/json.h"
#include "lib/base/time.h"

/* ROTA_NEVER for null. */
RotaInstant instant_of(json_t *object, const char *key);

/* To the second, in this process's zone; "-" for ROTA_NEVER. */
RotaInstantText local_time(RotaInstant instant);

/* The time from one instant to a later one, in whole seconds: "42s", "3h2m". */
char *phrase_span(RotaInstant from, RotaInstant to);

/* How long a run took, or has taken so far; "-" if that is not known. */
char *phrase_duration(json_t *run);

/* How a run ended: "run 12 failed after 3.2s: exit status 1". */
char *phrase_outcome(json_t *run);

/* From the answer of the checkpoint operation: "8 bytes from run 12: 2a00000000000000". */
char *phrase_checkpoint(json_t *answer);
