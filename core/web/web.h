/* The daemon's HTTP server, which is a module so that `rota` itself needs no libmicrohttpd.
 *
 * It runs on a thread of its own. Everything here is called on the scheduler's. */

#pragma once

#include "control/control.h"

typedef struct Web Web;

/* The tokens and the certificate. */
typedef struct WebCredentials WebCredentials;

typedef struct {
    /* Begins to listen, and sets the daemon's `web_link`. `folder` is the state folder, or NULL if
     * this daemon holds none. The daemon must have its jobs by the time that the main loop runs.
     * The caller owns the result. */
    Web *(*open)(Daemon *daemon, const WebSpec *spec, const char *folder, GError **error);

    /* Puts its token back into a state folder that has lost it. */
    void (*restore)(const Web *web);

    /* Hangs up on every client. Call it once the main loop has stopped, before the jobs go. */
    void (*close)(Web *web);

    /* Whether `open` could listen so. */
    bool (*check)(const WebSpec *spec, GError **error);

    /* Reads the credentials for a reload. It blocks, so another thread calls it, but never during
     * `renew` or `close`. One of the next two takes the result. */
    WebCredentials *(*read)(const Web *web, const WebSpec *spec, GError **error);
    void (*renew)(Web *web, WebCredentials *credentials);
    void (*discard)(WebCredentials *credentials);
} WebModule;
