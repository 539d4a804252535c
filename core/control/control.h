/* The parts of a live daemon that its operations act on. */

#pragma once

#include "control/reloader.h"

typedef struct {
    RotaScheduler *scheduler;
    RotaEvents *events;
    Store *store;
    Jobs *jobs;
    Reloader *reloader;
} Daemon;
