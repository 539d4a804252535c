/* Encodes messages for a stream socket, refusing any that break their kind's limits. */

#include "supervisor/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/base/error.h"
#include "lib/plugin/process.h"
#include "supervisor/codec.h"

enum { READ_SIZE = 32 << 10, LARGEST_DESCRIPTION = 1 << 20 };

/* How many descriptors can have come before the first of their messages is whole. */
enum { MOST_INCOMING = 2 };

typedef struct {
    int fd;
    size_t at; /* in Wire.out */
} Attachment;

/* Both ends are on the same machine, so this goes as it lies in memory. */
typedef struct {
    uint32_t kind, size;
    int64_t first, second;
    WireLabel label;
} WireHeader;

/* Room for one descriptor beside the bytes. */
typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} WireControl;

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
    case ROTA_MESSAGE_DEFER:
        return (WireLimit){ ROTA_LARGEST_CHECKPOINT, 0, ROTA_LONGEST_DEFERRAL };
    case ROTA_MESSAGE_RESULT:
        return (WireLimit){ ROTA_LARGEST_RESULT + strlen("="), 0, 0 };
    case ROTA_MESSAGE_FIRE:
        return (WireLimit){ ROTA_LARGEST_EVENT, 1, INT64_MAX };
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
    *wire = (Wire){ .fd = fd,
                    .side = side,
                    .in = g_byte_array_new(),
                    .out = g_byte_array_new(),
                    .incoming = g_array_new(FALSE, FALSE, sizeof(int)),
                    .outgoing = g_array_new(FALSE, FALSE, sizeof(Attachment)) };
    g_array_set_clear_func(wire->incoming, (GDestroyNotify)descriptor_close);
    g_array_set_clear_func(wire->outgoing, (GDestroyNotify)descriptor_close);
}

void wire_clear(Wire *wire)
{
    if (!wire->in)
        return;
    descriptor_close(&wire->fd);
    g_clear_pointer(&wire->in, g_byte_array_unref);
    g_clear_pointer(&wire->out, g_byte_array_unref);
    g_clear_pointer(&wire->incoming, g_array_unref);
    g_clear_pointer(&wire->outgoing, g_array_unref);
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
    return wire->side == WIRE_WORKER ? 0 : MSG_DONTWAIT;
}

static struct msghdr describe_transfer(struct iovec *bytes, WireControl *control)
{
    return (struct msghdr){ .msg_iov = bytes,
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = CMSG_LEN(sizeof(int)) };
}

/* Sends up to the next descriptor, with the one that is due now. */
static ssize_t send_some(Wire *wire)
{
    const Attachment *next = (const Attachment *)(void *)wire->outgoing->data;
    unsigned due = wire->outgoing->len > 0 && next->at == 0;
    struct iovec bytes = { wire->out->data,
                           wire->outgoing->len > due ? next[due].at : wire->out->len };
    WireControl control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
    struct msghdr transfer = describe_transfer(&bytes, &control);

    if (due)
        memcpy(CMSG_DATA(&control.header), &next->fd, sizeof(int));
    else
        transfer.msg_controllen = 0;
    return TEMP_FAILURE_RETRY(sendmsg(wire->fd, &transfer, flags_of(wire) | MSG_NOSIGNAL));
}

static void forget_sent(Wire *wire, size_t size)
{
    g_byte_array_remove_range(wire->out, 0, (guint)size);
    for (unsigned i = wire->outgoing->len; i-- > 0;) {
        Attachment *attachment = &g_array_index(wire->outgoing, Attachment, i);

        if (attachment->at < size)
            g_array_remove_index(wire->outgoing, i);
        else
            attachment->at -= size;
    }
}

void wire_flush(Wire *wire)
{
    while (wire->out->len) {
        ssize_t sent = send_some(wire);

        if (sent < 0 && errno == EAGAIN)
            return;
        forget_sent(wire, sent < 0 ? wire->out->len : (size_t)sent);
    }
}

void wire_attach(Wire *wire, int fd)
{
    g_array_append_val(wire->outgoing, ((Attachment){ fd, wire->out->len }));
}

void wire_put(Wire *wire, WireLabel label, const RotaMessage *message)
{
    WireHeader header = { message->kind, (uint32_t)message->size, message->first, message->second,
                          label };

    if (message->kind == ROTA_MESSAGE_LEFT) {
        header.second = message->fd >= 0;
        if (message->fd >= 0)
            wire_attach(wire, (int)message->fd);
    }
    g_byte_array_append(wire->out, (const guint8 *)&header, sizeof header);
    g_byte_array_append(wire->out, (const guint8 *)message->bytes, header.size);
}

void wire_send(Wire *wire, const RotaMessage *message)
{
    wire_put(wire, (WireLabel){ 0 }, message);
    wire_flush(wire);
}

int wire_take_descriptor(Wire *wire)
{
    if (wire->incoming->len == 0)
        return -1;

    int fd = g_steal_fd(&g_array_index(wire->incoming, int, 0));
    g_array_remove_index(wire->incoming, 0);
    return fd;
}

/* One call brings at most one descriptor, and no bytes that were sent after it. */
static ssize_t receive_bytes(Wire *wire, struct iovec bytes)
{
    WireControl control;
    struct msghdr transfer = describe_transfer(&bytes, &control);
    ssize_t size =
        TEMP_FAILURE_RETRY(recvmsg(wire->fd, &transfer, flags_of(wire) | MSG_CMSG_CLOEXEC));

    if (size > 0 && transfer.msg_controllen && control.header.cmsg_len == CMSG_LEN(sizeof(int))) {
        if (wire->incoming->len == MOST_INCOMING)
            g_array_remove_index(wire->incoming, 0);
        g_array_append_vals(wire->incoming, CMSG_DATA(&control.header), 1);
    }
    return size;
}

static bool is_within_limits(const WireHeader *header)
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
    WireHeader header;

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
        message->fd = header.second ? wire_take_descriptor(wire) : -1;
    wire->label = header.label;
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

/* The bytes of a description or an input. Texts are byte strings, since they need not be UTF-8. */

#define OPTION_TYPE "(ayumaymaybbmaaybmaymayb)"
#define DESCRIPTION_TYPE "(ayayuubbbbaaya" OPTION_TYPE ")"

RotaMessage message_of_variant(unsigned kind, GVariant *variant)
{
    return (RotaMessage){ kind, .bytes = g_variant_get_data(variant),
                          .size = g_variant_get_size(variant) };
}

RotaMessage message_of_bytes(unsigned kind, int64_t first, GBytes *bytes)
{
    return (RotaMessage){ kind, .first = first, .bytes = g_bytes_get_data(bytes, NULL),
                          .size = g_bytes_get_size(bytes) };
}

GVariant *variant_of_message(const RotaMessage *message, const char *type)
{
    g_autoptr(GBytes) bytes = g_bytes_new(message->bytes, message->size);

    return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, FALSE));
}

void send_description(Wire *wire, const RotaPluginInfo *plugin)
{
    GVariantBuilder options = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" OPTION_TYPE));

    for (const RotaOption *option = plugin->options; option->name; option++)
        g_variant_builder_add(&options, "(^ayum^aym^aybbm^aaybm^aym^ayb)", option->name,
                              option->type, option->fallback, option->help, option->required,
                              option->secret, option->choices, option->hidden, option->min,
                              option->max, option->tuning);

    g_autoptr(GVariant) description = g_variant_ref_sink(g_variant_new(
        "(^ay^ayuubbbb^aaya" OPTION_TYPE ")", plugin->name, plugin->summary, plugin->flags,
        plugin->checkpoint_version, plugin->has_start, plugin->has_check, plugin->has_next,
        plugin->has_events, plugin->libraries, &options));
    RotaMessage message = message_of_variant(WIRE_DESCRIPTION, description);
    wire_send(wire, &message);
}

static void clear_option(gpointer option)
{
    g_free((gpointer)((RotaOption *)option)->choices);
}

/* The texts point into the variant. */
static GArray *unpack_options(GVariantIter *rows)
{
    GArray *options = g_array_new(TRUE, TRUE, sizeof(RotaOption));
    RotaOption option = { 0 };
    gboolean required, secret, hidden, tuning;

    g_array_set_clear_func(options, clear_option);
    while (g_variant_iter_next(rows, "(^&ayum^&aym^&aybbm^a&aybm^&aym^&ayb)", &option.name,
                               &option.type, &option.fallback, &option.help, &required, &secret,
                               &option.choices, &hidden, &option.min, &option.max, &tuning)) {
        option.required = required;
        option.secret = secret;
        option.hidden = hidden;
        option.tuning = tuning;
        g_array_append_val(options, option);
    }
    return options;
}

RotaPluginInfo *unpack_description(const RotaMessage *message, const char *path, RotaImage *image,
                                   GError **error)
{
    g_autoptr(GVariant) description = variant_of_message(message, DESCRIPTION_TYPE);
    g_autoptr(GVariantIter) rows = NULL;
    g_auto(GStrv) libraries = NULL;
    RotaPlugin declared = { 0 };
    gboolean has_start, has_check, has_next, has_events;

    if (!g_variant_is_normal_form(description)) {
        rota_error_set(error, ROTA_ERROR_INVALID, "%s garbled its own description", path);
        return NULL;
    }
    g_variant_get(description, "(^&ay^&ayuubbbb^aaya" OPTION_TYPE ")", &declared.name,
                  &declared.summary, &declared.flags, &declared.checkpoint_version, &has_start,
                  &has_check, &has_next, &has_events, &libraries, &rows);

    g_autoptr(GArray) options = unpack_options(rows);
    declared.options = (const RotaOption *)(void *)options->data;

    RotaPluginInfo *plugin = rota_plugin_info_new(path, &declared, image, error);
    if (plugin) {
        plugin->has_start = has_start;
        plugin->has_check = has_check;
        plugin->has_next = has_next;
        plugin->has_events = has_events;
        g_strfreev(plugin->libraries);
        plugin->libraries = g_steal_pointer(&libraries);
    }
    return plugin;
}

/* Secrets go as plain values: the daemon masks what comes back. False if the input was made for a
 * plugin with another number of options. */
static bool code_input(Codec *codec, RotaRunInput *input)
{
    size_t option_count = input->plugin->option_count;

    CODEC_PLAIN(codec, option_count);
    if (option_count != input->plugin->option_count)
        return false;
    for (RotaValue *value = input->values; value < input->values + option_count; value++) {
        codec_list(codec, &value->items);
        codec_list(codec, &value->keys);
        CODEC_PLAIN(codec, value->count);
    }
    for (size_t i = 0; i < ROTA_FACT_COUNT; i++)
        codec_text(codec, &input->facts[i]);
    codec_list(codec, &input->given);
    codec_list(codec, &input->condition);
    codec_bytes(codec, &input->checkpoint);
    CODEC_PLAIN(codec, input->grace);
    CODEC_PLAIN(codec, input->priority);
    CODEC_PLAIN(codec, input->needs_check);
    CODEC_PLAIN(codec, input->yield_always);
    CODEC_PLAIN(codec, input->skips_sleep);
    CODEC_PLAIN(codec, input->split_output);
    CODEC_PLAIN(codec, input->is_watcher);
    return true;
}

GBytes *pack_input(const RotaRunInput *input)
{
    Codec codec = codec_for_writing();

    code_input(&codec, (RotaRunInput *)input);
    return codec_finish(&codec);
}

RotaRunInput *unpack_input(const RotaMessage *message, RotaPluginInfo *plugin)
{
    g_autoptr(RotaRunInput) input = rota_input_new(plugin, NULL);
    Codec codec = codec_for_reading(message, &input->arena);

    return code_input(&codec, input) ? g_steal_pointer(&input) : NULL;
}
