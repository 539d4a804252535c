/* What the two ends of the control socket agree on.
 *
 * The daemon greets a client, who then sends one line, {"operation": NAME, "arguments": {…}}. So a
 * client that gives up on a stuck daemon leaves no request behind to be carried out later. Each of
 * the daemon's lines begins with a prefix. */

#pragma once

#include <rota/rota.h>

typedef enum {
    PREFIX_GREETING = '>',
    PREFIX_OBJECT = '+', /* then an object of the answer */
    PREFIX_END = '.',
    PREFIX_ERROR = '!', /* then the error's JSON; it may also come in place of the greeting */
} LinePrefix;

enum { LONGEST_REQUEST = 8192 }; /* in bytes, with its newline */

/* The domain of the error for a folder that has no daemon, or never had one. */
#define NO_DAEMON_ERROR (no_daemon_error_quark())
GQuark no_daemon_error_quark(void);

/* The socket's path in a state folder. The caller frees it. */
char *control_socket_path(const char *folder);

typedef enum { SOCKET_BIND, SOCKET_CONNECT } SocketUse;

/* bind(2) or connect(2) for that path, however long it is. False, with errno set, on failure. */
bool control_socket_use(int fd, const char *folder, SocketUse use);
