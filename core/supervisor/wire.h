/* Messages over a socket: to and from a worker, which is a thread or a helper process, and between
 * the daemon and the supervisor. A change here is one of the supervisor's protocol too. */

#pragma once

#include "lib/plugin/input.h"
#include "lib/plugin/message.h"

/* The kinds of RotaMessage that go no further than the two ends of a wire. */
enum {
    /* From a worker. */
    WIRE_DESCRIPTION = 100, /* bytes: from send_description() */
    WIRE_WAITING,           /* first: whether the run now waits, as opposed to taking steps */
    WIRE_END,               /* first: the Ending; bytes: its message, if any */

    /* To a helper. It answers the first four with WIRE_END, or with the description. */
    WIRE_DESCRIBE,
    WIRE_CHECK, /* bytes: from pack_input() */
    WIRE_RUN,   /* likewise; first: when the run expires; second: whether it has a cgroup. The
                   answer's `second` is whether another job may have the helper */
    WIRE_NEXT,  /* likewise; first: an instant. The answer's `second` is the slot after it */
    WIRE_STOP,
    WIRE_KILL,
    WIRE_SYNCED, /* first: the number of a ROTA_MESSAGE_SYNC */
    WIRE_ACK,    /* answers ROTA_MESSAGE_SPAWNED */
};

typedef enum {
    WIRE_DAEMON, /* facing a worker: never blocks, and trusts nothing that it reads */
    WIRE_PEER,   /* between the daemon and the supervisor: never blocks */
    WIRE_WORKER, /* blocks, which is what holds back a plugin that floods */
} WireSide;

/* Beside each message between peers; zeros for a worker. */
typedef struct {
    int64_t run;      /* the id of the held run that it is about */
    int64_t sequence; /* its place among all that the supervisor has reported */
} WireLabel;

/* One end of a socket. One thread may send while another receives. */
typedef struct {
    int fd;
    WireSide side;
    GByteArray *in, *out;
    size_t taken;     /* of `in` */
    GArray *incoming; /* descriptors, which come ahead of their messages */
    GArray *outgoing; /* descriptors, each with its place in `out` */
    WireLabel label;  /* of the message that was last received */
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

/* Adds a message to those that wait for wire_flush(). */
void wire_put(Wire *wire, WireLabel label, const RotaMessage *message);

/* Takes `fd`, and sends it with the next message, which has to tell its receiver so. */
void wire_attach(Wire *wire, int fd);

/* The descriptor of the message that was just received, or -1. The caller owns it. */
int wire_take_descriptor(Wire *wire);

/* The next message, whose numbers and size are within its kind's limits. Its bytes last until the
 * next call. */
Received wire_receive(Wire *wire, RotaMessage *message);

/* What to wait for after RECEIVED_NOTHING. */
struct pollfd wire_watch(const Wire *wire);

/* A message's bytes as a string; NULL if it has none. The caller frees it. */
char *message_text(const RotaMessage *message);

/* A message of this kind whose bytes are a GVariant; and the variant of such a message, which the
 * caller owns. */
RotaMessage message_of_variant(unsigned kind, GVariant *variant);
GVariant *variant_of_message(const RotaMessage *message, const char *type);

/* A plugin's description and a run's input each go as one message. The caller owns the bytes. */
void send_description(Wire *wire, const RotaPluginInfo *plugin);
GBytes *pack_input(const RotaRunInput *input);
RotaMessage message_of_bytes(unsigned kind, int64_t first, GBytes *bytes);

/* Any bytes may come. The caller owns a reference. */
RotaPluginInfo *unpack_description(const RotaMessage *message, const char *path, RotaImage *image,
                                   GError **error);

/* NULL unless the input was made for a plugin with as many options. The caller owns it. */
RotaRunInput *unpack_input(const RotaMessage *message, RotaPluginInfo *plugin);
