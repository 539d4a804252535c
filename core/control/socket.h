/* The control socket in the state folder, which only the daemon's user and root can use.
 *
 * The daemon greets a client, who then sends one line, {"operation": NAME, "arguments": {…}}. So a
 * client that gives up on a stuck daemon leaves no request behind to be carried out later. Each of
 * the daemon's lines begins with a prefix. */

#pragma once

#include "control/control.h"

typedef enum {
    PREFIX_GREETING = '>',
    PREFIX_OBJECT = '+', /* then an object of the answer */
    PREFIX_END = '.',
    PREFIX_ERROR = '!', /* then the error's JSON; it may also come in place of the greeting */
} LinePrefix;

/* The domain of the error for a folder that has no daemon, or never had one. */
#define NO_DAEMON_ERROR (no_daemon_error_quark())
GQuark no_daemon_error_quark(void);

/* The domain of the error for a daemon that has hung up before the end of its answer. */
#define HANG_UP_ERROR g_quark_from_static_string("rota-hang-up-error")

/* The socket's path in a state folder. The caller frees it. */
char *control_socket_path(const char *folder);

typedef enum { SOCKET_BIND, SOCKET_CONNECT } SocketUse;

/* bind(2) or connect(2) for that path, however long it is. False, with errno set, on failure. */
bool control_socket_use(int fd, const char *folder, SocketUse use);

/* The daemon's end */

typedef struct ControlSocket ControlSocket;

/* For the scheduler's thread. The daemon must outlast it. The caller owns it. */
ControlSocket *control_socket_new(const Daemon *daemon);

/* Listens, unless it does so already and its file is still there. The daemon's store must hold its
 * folder. Clients that are connected stay so. */
bool control_socket_listen(ControlSocket *self, GError **error);

/* Sends what it can without waiting, then hangs up on every client. Call it once the main loop has
 * stopped for good, for replies may still be owed. */
void control_socket_close(ControlSocket *self);

typedef struct ControlConnection ControlConnection;

/* Takes `fd`, which must not block. The connection is at the end of `list` until it closes, which
 * it does by itself when it is done, perhaps before this returns. `user` is the client's. */
void connection_open(const Daemon *daemon, int fd, const char *user, GQueue *list);

/* Sends what it can without waiting, then hangs up. */
void connection_close(ControlConnection *self);

/* client.c: the caller's end, which blocks */

/* Takes one object of an answer, as a line of JSON. False hangs up. */
typedef bool (*AnswerFunc)(const char *object, gpointer data);

typedef struct {
    const char *folder; /* the state folder */
    const char *operation;
    const char *arguments; /* a JSON object */
    AnswerFunc func;
    gpointer data;
} ClientCall;

/* Asks over the socket. `timeout` is for the daemon to take the call; the answer itself may take
 * any time. The error is a NO_DAEMON_ERROR, a HANG_UP_ERROR, or as in call_error(). Between two
 * daemons of one supervisor, it waits for the next. */
bool client_ask(const ClientCall *request, RotaDuration timeout, GError **error);

/* Carries out `history` or `logs` in this process, on what a daemon has left in the folder. */
bool client_ask_folder(const ClientCall *request, GError **error);
