/* One client of the control socket, from its request to the end of the answer. */

#pragma once

#include "control/control.h"

typedef struct ControlConnection ControlConnection;

/* Takes `fd`, which must not block. The connection is at the end of `list` until it closes, which
 * it does by itself when it is done, perhaps before this returns. */
void connection_open(const Daemon *daemon, int fd, GQueue *list);

/* Sends what it can without waiting, then hangs up. */
void connection_close(ControlConnection *self);

/* Whether it has yet to say what it wants. */
bool connection_is_silent(const ControlConnection *self);

/* Tells a new client why it is not served, and closes `fd`. */
void connection_refuse(int fd, const char *reason);
