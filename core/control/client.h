/* Calls an operation from outside the daemon. It blocks. */

#pragma once

#include "control/wire.h"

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
 * any time. The error is a NO_DAEMON_ERROR, or as in call_error(). */
bool client_ask(const ClientCall *request, RotaDuration timeout, GError **error);

/* Carries out `history` or `logs` in this process, on what a daemon has left in the folder. */
bool client_ask_folder(const ClientCall *request, GError **error);
