/* Holds runs for one daemon after another. */

#pragma once

#include "supervisor/protocol.h"

typedef struct Server Server;

/* `page` may be NULL. The caller owns the result. Freeing it kills the runs that are going. */
Server *server_new(RotaScheduler *scheduler, const SharedPage *page);
void server_free(Server *server);

/* Takes a new daemon's socket, and tells that daemon all that is held. */
void server_connect(Server *server, int fd);

/* Carries out the last orders of a daemon that has gone. */
void server_disconnect(Server *server);

bool server_is_connected(const Server *server);

/* Whether some run's end has yet to be stored. */
bool server_has_open_runs(const Server *server);

/* Whether some run has yet to end. */
bool server_has_going_runs(const Server *server);

/* Stops each of those, with its grace. */
void server_stop_runs(Server *server);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)
