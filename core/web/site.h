/* What every request may use. It does not change while the server runs. */

#pragma once

#include "web/guard.h"
#include "web/relay.h"
#include "web/tally.h"

typedef struct SignInPage SignInPage;

typedef struct {
    RotaScheduler *scheduler; /* the server's own */
    Guard *guard;
    SignInPage *sign_in;
    Relay *relay;
    bool has_public_metrics;

    /* Only an errand's turn may touch these. */
    const Daemon *daemon;
    Tally *tally;
} Site;
