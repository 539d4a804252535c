/* The control socket in the state folder, which only the daemon's user and root can use. */

#pragma once

#include "control/control.h"

typedef struct ControlSocket ControlSocket;

/* For the scheduler's thread. The daemon must outlast it. The caller owns it. */
ControlSocket *control_socket_new(const Daemon *daemon);

/* Listens, unless it does so already and its file is still there. The daemon's store must hold its
 * folder. Clients that are connected stay so. */
bool control_socket_listen(ControlSocket *self, GError **error);

/* Sends what it can without waiting, then hangs up on every client. Call it once the main loop has
 * stopped for good, for replies may still be owed. */
void control_socket_close(ControlSocket *self);
