/* The control socket in the state folder, which only the daemon's user and root can use. */

#pragma once

#include "control/control.h"

typedef struct ControlSocket ControlSocket;

/* Begins to serve, on the scheduler's thread. The daemon's store must already hold its folder, and
 * the daemon must outlast the socket. The caller owns the result. */
ControlSocket *control_socket_open(const Daemon *daemon, GError **error);

/* Listens anew if the socket's file has been deleted. Clients that are connected stay so. */
bool control_socket_restore(ControlSocket *self, GError **error);

/* Sends what it can without waiting, then hangs up on every client. Call it once the main loop has
 * stopped for good, for replies may still be owed. */
void control_socket_close(ControlSocket *self);
