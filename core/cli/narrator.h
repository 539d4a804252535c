/* Tells the log what happens to runs. */

#pragma once

#include "base/events.h"

typedef struct Narrator Narrator;

/* It listens until it is freed. The caller owns it. */
Narrator *narrator_new(RotaEvents *events);
void narrator_free(Narrator *narrator);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Narrator, narrator_free)
