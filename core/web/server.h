/* libmicrohttpd, listening on a thread of its own. */

#pragma once

#include "web/request.h"

typedef struct Server Server;

/* The site's scheduler belongs to the new thread until the server is freed. The caller owns the
 * result. */
Server *server_new(const Site *site, const WebSpec *spec, GError **error);
void server_free(Server *server);

/* Where a browser finds it, such as "http://127.0.0.1:8080/". */
const char *server_url(const Server *server);

bool server_is_on_loopback(const Server *server);
