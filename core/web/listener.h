/* One instance of libmicrohttpd, run from the server's own main loop.
 *
 * An instance cannot change its certificate. So a new one takes over the socket, while the old one
 * serves the connections that it has. */

#pragma once

#include "web/request.h"

typedef struct {
    const Site *site;
    HttpClients clients;
    GQueue requests; /* of WebRequest */

    /* Calls listener_run() for each listener. `driver` calls it too, with `data`. */
    void (*drive)(RotaTimer *driver, gpointer data);
    gpointer data;
    RotaTimer driver;
} Connections;

typedef struct Listener Listener;

/* Accepts connections on a copy of `fd`. The PEM texts are NULL for no TLS. The caller owns it. */
Listener *listener_new(Connections *connections, int fd, const char *certificate, const char *key,
                       GError **error);

/* Closes its connections. None of them may be suspended. */
void listener_free(Listener *self);

/* Does what can be done now. It returns how soon it must be called again, or ROTA_NEVER. */
RotaDuration listener_run(Listener *self);

/* Has it accept no more connections. It is spent once the last has closed. */
void listener_retire(Listener *self);
bool listener_is_spent(const Listener *self);

bool listener_has_certificate(const Listener *self, const char *certificate, const char *key);

/* Whether a listener could use these. Any thread may call it. */
bool listener_check_tls(const char *certificate, const char *key, GError **error);
