/* Checks a whole database for damage, on a thread. */

#pragma once

#include "lib/sched/work.h"

/* `error` is NULL if it is sound. */
typedef void (*VerifiedFunc)(const GError *error, gpointer data);

/* The caller frees the queue that it returns with ROTA_WORK_ABANDON, which cancels `func`. */
RotaWorkQueue *verify_folder(RotaScheduler *scheduler, const char *folder, VerifiedFunc func,
                             gpointer data);
