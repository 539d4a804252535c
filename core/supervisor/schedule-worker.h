/* A helper's side of the schedules that one plugin gives. */

#pragma once

#include "lib/plugin/run.h"

/* It starts as zeros. */
typedef struct {
    GHashTable *states; /* a RotaJobState for each schedule, by the bytes of its input */
} ScheduleWorker;

/* Answers WIRE_NEXT, whose bytes `input` was unpacked from. The slot is later than was asked. */
bool schedule_worker_next(ScheduleWorker *worker, const RotaPlugin *plugin,
                          const RotaRunInput *input, const RotaMessage *request, RotaInstant *slot,
                          GError **error);

void schedule_worker_clear(ScheduleWorker *worker);
