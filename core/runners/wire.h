/* The messages between the daemon and a worker, which is a thread or a helper process. */

#pragma once

#include "lib/plugin/input.h"
#include "lib/plugin/message.h"

/* The kinds of RotaMessage that go no further than the two ends of a wire. */
enum {
    /* From a worker. */
    WIRE_DESCRIPTION = 100, /* bytes: from send_description() */
    WIRE_WAITING,           /* first: whether the run now waits, as opposed to taking steps */
    WIRE_END,               /* first: the Ending; bytes: its message, if any */

    /* To a helper. It answers the first three with WIRE_END, or with the description. */
    WIRE_DESCRIBE,
    WIRE_CHECK, /* bytes: from send_input() */
    WIRE_RUN,   /* likewise; first: when the run expires */
    WIRE_STOP,
    WIRE_KILL,
    WIRE_ACK, /* answers ROTA_MESSAGE_SPAWNED */
};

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

/* What the socket does not take now waits for wire_flush(). With the peer gone, it is dropped.
 * Only a worker may send ROTA_MESSAGE_LEFT, whose descriptor is passed on and closed. */
void wire_send(Wire *wire, const RotaMessage *message);
void wire_flush(Wire *wire);

/* The next message, whose numbers and size are within its kind's limits. Its bytes last until the
 * next call. */
Received wire_receive(Wire *wire, RotaMessage *message);

/* What to wait for after RECEIVED_NOTHING. */
struct pollfd wire_watch(const Wire *wire);

/* A message's bytes as a string; NULL if it has none. The caller frees it. */
char *message_text(const RotaMessage *message);

/* A plugin's description and a run's input each go as one message, whose bytes are a GVariant. */
void send_description(Wire *wire, const RotaPluginInfo *plugin);
void send_input(Wire *wire, unsigned kind, int64_t first, const RotaRunInput *input);

/* Any bytes may come. The caller owns a reference. */
RotaPluginInfo *unpack_description(const RotaMessage *message, const char *path, RotaImage *image,
                                   GError **error);

/* NULL unless the input was made for a plugin with as many options. The caller owns it. */
RotaRunInput *unpack_input(const RotaMessage *message, RotaPluginInfo *plugin);
