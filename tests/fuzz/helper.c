/* Fuzzes the daemon's end of a helper's socket. An input is all that the helper writes. */

#include <string.h>
#include <unistd.h>

#include "fuzz.h"
#include "runners/execution.h"

#define SECRET "hush-hush"

/* Small enough for the socket to take without blocking. */
enum { LARGEST_PIECE = 4096 };

/* All that a run's listener was told. */
typedef struct {
    GString *output, *rest;
} Heard;

static void hear_results(gpointer data, Values *results)
{
    Heard *heard = data;

    g_assert_cmpuint(values_size(results, ""), <=, ROTA_LARGEST_RESULT);
    for (const char *const *pair = values_pairs(results); *pair; pair += 2) {
        g_assert_true(value_name_is_valid(pair[0]));
        g_string_append_printf(heard->rest, "%s=%s\n", pair[0], pair[1]);
    }
}

static void hear(gpointer data, const RotaMessage *message)
{
    Heard *heard = data;

    switch (message->kind) {
    case ROTA_MESSAGE_LOG:
        g_assert_true(message->level >= ROTA_LOG_DEBUG && message->level <= ROTA_LOG_ERROR);
        g_string_append_printf(heard->rest, "%s\n", message->bytes);
        break;
    case ROTA_MESSAGE_OUTPUT:
        g_assert_cmpint(message->stream, ==, STDOUT_FILENO);
        g_string_append_len(heard->output, message->bytes, (gssize)message->size);
        break;
    case ROTA_MESSAGE_PROGRESS:
        g_assert_true(message->done >= 0 && message->total >= 0);
        break;
    case ROTA_MESSAGE_CHECKPOINT:
        g_assert_cmpuint(message->size, <=, ROTA_LARGEST_CHECKPOINT);
        break;
    case ROTA_MESSAGE_SPAWNED:
        /* kill(2) reads the groups 0 and 1 as "my own" and "every process". */
        g_assert_cmpint(message->pid, >, 1);
        break;
    default:
        g_assert_cmpuint(message->kind, <, ROTA_MESSAGE_KINDS);
    }
}

/* The description as it would be sent. */
static GBytes *packed(const RotaPluginInfo *plugin)
{
    Wire daemon, worker;
    RotaMessage message;
    int fd;

    g_assert_true(wire_open(&daemon, &fd, NULL));
    wire_init(&worker, fd, WIRE_DAEMON);
    send_description(&worker, plugin);
    while (wire_receive(&daemon, &message) == RECEIVED_NOTHING)
        wire_flush(&worker);

    GBytes *bytes = g_bytes_new(message.bytes, message.size);
    wire_clear(&worker);
    wire_clear(&daemon);
    return bytes;
}

/* From a copy of its own size, so that a sanitizer sees a read past the end. */
static RotaPluginInfo *unpacked(GBytes *bytes, GError **error)
{
    RotaMessage message = { .kind = WIRE_DESCRIPTION };
    const char *data = g_bytes_get_data(bytes, &message.size);

    message.bytes = data ? data : "";
    return unpack_description(&message, "fuzz.so", NULL, error);
}

static void check_description(const RotaMessage *message)
{
    GError *error = NULL;
    g_autoptr(GBytes) received = g_bytes_new(message->bytes, message->size);
    g_autoptr(RotaPluginInfo) plugin = unpacked(received, &error);

    if (!check_verdict(plugin, &error))
        return;

    g_autoptr(GBytes) once = packed(plugin);
    g_autoptr(RotaPluginInfo) same = unpacked(once, &error);
    g_assert_no_error(error);

    g_autoptr(GBytes) twice = packed(same);
    g_assert_true(g_bytes_equal(once, twice));
    check_printable(plugin->name);
}

/* False once the daemon would read no more. */
static bool receive(Wire *wire, Execution *execution)
{
    Received received;
    RotaMessage message;

    while ((received = wire_receive(wire, &message)) == RECEIVED_MESSAGE) {
        if (message.kind == WIRE_DESCRIPTION)
            check_description(&message);
        report_message(execution, &message);
        if (execution->has_concluded)
            return false;
    }
    return received == RECEIVED_NOTHING;
}

static void feed(Execution *execution, const uint8_t *bytes, size_t size, size_t piece)
{
    size_t sent = 0;
    Wire wire;
    int fd;

    g_assert_true(wire_open(&wire, &fd, NULL));
    for (bool reads = true; reads && sent < size; reads = receive(&wire, execution))
        sent += (size_t)write(fd, bytes + sent, MIN(piece, size - sent));
    close(fd);
    wire_clear(&wire);
    results_tell(execution);
    report_last_output(execution);
}

/* What the listener hears when the bytes come `piece` at a time. */
static GString *transcript(const uint8_t *bytes, size_t size, size_t piece)
{
    static const RunListener listener = { .message = hear, .results = hear_results };
    g_autoptr(GPtrArray) secrets = g_ptr_array_new();
    g_autoptr(GString) output = g_string_new(NULL);
    Heard heard = { output, g_string_new(NULL) };
    Execution execution = { .listener = &listener, .data = &heard };

    g_ptr_array_add(secrets, SECRET);
    mask_set_own(&execution.mask, secrets);
    feed(&execution, bytes, size, piece);
    g_assert_cmpint(execution.ending, !=, ENDING_STOPPED);
    g_string_append_printf(heard.rest, "%s\n", execution.message ? execution.message : "");
    g_free(execution.message);
    g_clear_pointer(&execution.left_pipes, g_array_unref);
    mask_clear(&execution.mask);
    results_clear(&execution.results);
    return g_string_append_len(heard.rest, output->str, (gssize)output->len);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    scratch_folder();

    g_autoptr(GString) at_once = transcript(bytes, size, LARGEST_PIECE);
    g_autoptr(GString) in_pieces = transcript(bytes, size, size / 8 % LARGEST_PIECE + 1);
    g_assert_true(g_string_equal(at_once, in_pieces));
    g_assert_null(memmem(at_once->str, at_once->len, SECRET, strlen(SECRET)));
    return 0;
}
