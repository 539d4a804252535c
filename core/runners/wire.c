/* Frames messages on a stream socket, refusing any that break their kind's limits. */

#include "runners/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/base/error.h"
#include "lib/plugin/descriptors.h"
#include "runners/runners.h"

enum { READ_SIZE = 32 << 10, LARGEST_DESCRIPTION = 1 << 20 };

/* Both ends are the same build on the same machine, so this goes as it lies in memory. */
typedef struct {
    uint32_t kind, size;
    int64_t first, second;
} Header;

/* Room for one descriptor beside the bytes. */
typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} Control;

/* What a worker may send in one kind of message: the most bytes, and the first number's range. */
typedef struct {
    size_t size;
    int64_t least, most;
} WireLimit;

static WireLimit limit_of(unsigned kind)
{
    switch (kind) {
    case ROTA_MESSAGE_LOG:
        return (WireLimit){ ROTA_LONGEST_MESSAGE, ROTA_LOG_DEBUG, ROTA_LOG_ERROR };
    case ROTA_MESSAGE_OUTPUT:
    case ROTA_MESSAGE_LEFT:
        return (WireLimit){ ROTA_LARGEST_OUTPUT, STDOUT_FILENO, STDERR_FILENO };
    case ROTA_MESSAGE_CHECKPOINT:
        return (WireLimit){ ROTA_LARGEST_CHECKPOINT, 0, 0 };
    case ROTA_MESSAGE_SPAWNED:
        return (WireLimit){ 0, 2, INT32_MAX };
    case WIRE_DESCRIPTION:
        return (WireLimit){ LARGEST_DESCRIPTION, 0, 0 };
    case WIRE_END:
        return (WireLimit){ ROTA_LONGEST_MESSAGE, ENDING_DONE, ENDING_STOPPED };
    default:
        return (WireLimit){ ROTA_LONGEST_MESSAGE, 0, INT64_MAX };
    }
}

void wire_init(Wire *wire, int fd, WireSide side)
{
    *wire = (Wire){
        .fd = fd, .side = side, .in = g_byte_array_new(), .out = g_byte_array_new(), .passed_fd = -1
    };
}

void wire_clear(Wire *wire)
{
    if (!wire->in)
        return;
    descriptor_close(&wire->fd);
    descriptor_close(&wire->passed_fd);
    g_clear_pointer(&wire->in, g_byte_array_unref);
    g_clear_pointer(&wire->out, g_byte_array_unref);
}

bool wire_open(Wire *wire, int *other_end, GError **error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return rota_throw(error, ROTA_ERROR_FAILED, "cannot open a socket: %s", g_strerror(errno));
    wire_init(wire, ends[0], WIRE_DAEMON);
    *other_end = ends[1];
    return true;
}

static int flags_of(const Wire *wire)
{
    return wire->side == WIRE_DAEMON ? MSG_DONTWAIT : 0;
}

void wire_flush(Wire *wire)
{
    GByteArray *out = wire->out;

    while (out->len) {
        ssize_t sent =
            TEMP_FAILURE_RETRY(send(wire->fd, out->data, out->len, flags_of(wire) | MSG_NOSIGNAL));

        if (sent < 0 && errno == EAGAIN)
            return;
        g_byte_array_remove_range(out, 0, sent < 0 ? out->len : (guint)sent);
    }
}

static struct msghdr describe_transfer(struct iovec *bytes, Control *control)
{
    return (struct msghdr){ .msg_iov = bytes,
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = CMSG_LEN(sizeof(int)) };
}

static void pass_descriptor(const Wire *wire, Header header, int fd)
{
    struct iovec bytes = { &header, sizeof header };
    Control control = { .header = { CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS } };
    struct msghdr transfer = describe_transfer(&bytes, &control);

    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    TEMP_FAILURE_RETRY(sendmsg(wire->fd, &transfer, MSG_NOSIGNAL));
    close(fd);
}

void wire_send(Wire *wire, const RotaMessage *message)
{
    Header header = { message->kind, (uint32_t)message->size, message->first, message->second };

    if (message->kind == ROTA_MESSAGE_LEFT) {
        header.second = 0;
        if (message->fd >= 0) {
            pass_descriptor(wire, header, (int)message->fd);
            return;
        }
    }
    g_byte_array_append(wire->out, (const guint8 *)&header, sizeof header);
    g_byte_array_append(wire->out, (const guint8 *)message->bytes, header.size);
    wire_flush(wire);
}

/* One call brings at most one descriptor, and no bytes that were sent after it. */
static ssize_t receive_bytes(Wire *wire, struct iovec bytes)
{
    Control control;
    struct msghdr transfer = describe_transfer(&bytes, &control);
    ssize_t size =
        TEMP_FAILURE_RETRY(recvmsg(wire->fd, &transfer, flags_of(wire) | MSG_CMSG_CLOEXEC));

    if (size > 0 && transfer.msg_controllen && control.header.cmsg_len == CMSG_LEN(sizeof(int))) {
        descriptor_close(&wire->passed_fd);
        memcpy(&wire->passed_fd, CMSG_DATA(&control.header), sizeof(int));
    }
    return size;
}

static bool is_within_limits(const Header *header)
{
    WireLimit limit = limit_of(header->kind);
    bool is_from_worker = header->kind < ROTA_MESSAGE_KINDS ||
                          (header->kind >= WIRE_DESCRIPTION && header->kind <= WIRE_END);

    return is_from_worker && header->size <= limit.size && header->second >= 0 &&
           header->first >= limit.least && header->first <= limit.most;
}

static Received take(Wire *wire, RotaMessage *message)
{
    size_t held = wire->in->len - wire->taken;
    Header header;

    if (held < sizeof header)
        return RECEIVED_NOTHING;

    const char *bytes = (const char *)wire->in->data + wire->taken;
    memcpy(&header, bytes, sizeof header);
    if (wire->side == WIRE_DAEMON && !is_within_limits(&header))
        return RECEIVED_NONSENSE;
    if (held - sizeof header < header.size)
        return RECEIVED_NOTHING;

    *message = (RotaMessage){
        header.kind, { header.first }, { header.second }, bytes + sizeof header, header.size
    };
    if (header.kind == ROTA_MESSAGE_LEFT)
        message->fd = g_steal_fd(&wire->passed_fd);
    wire->taken += sizeof header + header.size;
    return RECEIVED_MESSAGE;
}

Received wire_receive(Wire *wire, RotaMessage *message)
{
    Received received;

    while ((received = take(wire, message)) == RECEIVED_NOTHING) {
        guint8 bytes[READ_SIZE];
        ssize_t size = receive_bytes(wire, (struct iovec){ bytes, sizeof bytes });

        if (size <= 0)
            return size < 0 && errno == EAGAIN ? RECEIVED_NOTHING : RECEIVED_END;
        if (wire->taken)
            g_byte_array_remove_range(wire->in, 0, (guint)wire->taken);
        wire->taken = 0;
        g_byte_array_append(wire->in, bytes, (guint)size);
    }
    return received;
}

struct pollfd wire_watch(const Wire *wire)
{
    return (struct pollfd){ .fd = wire->fd, .events = wire->out->len ? POLLIN | POLLOUT : POLLIN };
}

char *message_text(const RotaMessage *message)
{
    return message->size ? g_strndup(message->bytes, message->size) : NULL;
}
