/* The messages between the daemon and a worker, which is a thread or a helper process. */

#pragma once

#include <rota/rota.h>

typedef enum {
    /* To a helper. It answers the first three with WIRE_END, or with the description. */
    WIRE_DESCRIBE,
    WIRE_CHECK, /* bytes: a packed input */
    WIRE_RUN,   /* likewise; first: when the run expires */
    WIRE_STOP,
    WIRE_KILL,
    WIRE_NOTED, /* answers WIRE_SPAWNED */

    /* From a worker. */
    WIRE_DESCRIPTION, /* bytes: a packed plugin */
    WIRE_LOG,         /* first: the level */
    WIRE_OUTPUT,      /* first: the stream */
    WIRE_PROGRESS,    /* first of second */
    WIRE_CHECKPOINT,
    WIRE_SPAWNED, /* first: the pid */
    WIRE_RESTING, /* first: whether the run now waits, as opposed to taking steps */
    WIRE_END,     /* first: the Ending; bytes: its message, if any */
    WIRE_LEFT,    /* first: the stream; second, once received: the descriptor passed, or -1 */
    WIRE_KINDS
} WireKind;

typedef struct {
    WireKind kind;
    int64_t first, second;
    const char *bytes;
    size_t size;
} Message;

typedef enum {
    WIRE_DAEMON, /* never blocks, and trusts nothing that it reads */
    WIRE_WORKER, /* blocks, which is what holds back a plugin that floods */
} WireSide;

/* One end of a socket. One thread may send while another receives. */
typedef struct {
    int fd;
    WireSide side;
    GByteArray *in, *out;
    size_t taken;  /* of `in` */
    int passed_fd; /* has come ahead of its message; or -1 */
} Wire;

typedef enum { RECEIVED_MESSAGE, RECEIVED_NOTHING, RECEIVED_END, RECEIVED_NONSENSE } Received;

/* The wire owns `fd`. Clearing it twice is harmless. */
void wire_init(Wire *wire, int fd, WireSide side);
void wire_clear(Wire *wire);

/* Makes the daemon's end, and gives the other one to the caller. */
bool wire_open(Wire *wire, int *other_end, GError **error);

/* What the socket does not take now waits for wire_flush(). With the peer gone, it is dropped. */
void wire_send(Wire *wire, const Message *message);
void wire_flush(Wire *wire);

/* For a worker: sends a message that has no bytes, with a copy of `fd`. */
void wire_pass(Wire *wire, const Message *message, int fd);

/* The next message, whose numbers and size are within its kind's limits. Its bytes last until the
 * next call. */
Received wire_receive(Wire *wire, Message *message);

/* What to wait for after RECEIVED_NOTHING. */
struct pollfd wire_watch(const Wire *wire);

/* A message's bytes as a string; NULL if it has none. The caller frees it. */
char *message_text(const Message *message);
