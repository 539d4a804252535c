/* Packs an order for the wire. */

#include "supervisor/protocol.h"

#include <signal.h>

#include "lib/base/quantity.h"
#include "supervisor/codec.h"

GVariant *variant_of_bytes(GBytes *bytes)
{
    return bytes ? g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, bytes, TRUE)
                 : g_variant_new_array(G_VARIANT_TYPE_BYTE, NULL, 0);
}

/* A copy, since what is packed in it may need more alignment than bytes get. */
GBytes *bytes_in_variant(GVariant *tuple, size_t index)
{
    g_autoptr(GVariant) member = g_variant_get_child_value(tuple, index);

    return g_bytes_new(g_variant_get_data(member), g_variant_get_size(member));
}

static void code_order(Codec *codec, Order *order)
{
    CODEC_PLAIN(codec, order->timeout);
    CODEC_PLAIN(codec, order->began);
    CODEC_PLAIN(codec, order->grace);
    CODEC_PLAIN(codec, order->safe_until);
    CODEC_PLAIN(codec, order->limits);
    CODEC_PLAIN(codec, order->split_output);
    codec_text(codec, &order->tag);
    codec_text(codec, &order->dir);
    codec_bytes(codec, &order->work);
    codec_bytes(codec, &order->note);
    codec_text(codec, &order->helper);
    codec_text(codec, &order->plugin_path);
    codec_text(codec, &order->plugin_name);
    CODEC_PLAIN(codec, order->helper_key);
    CODEC_PLAIN(codec, order->plugin_key);
    CODEC_PLAIN(codec, order->expires);
}

GBytes *order_pack(Order *order)
{
    Codec codec = codec_for_writing();

    code_order(&codec, order);
    return codec_finish(&codec);
}

Order order_unpack(const RotaMessage *message, RotaArena *texts)
{
    Codec codec = codec_for_reading(message, texts);
    Order order = { 0 };

    code_order(&codec, &order);
    return order;
}

void page_ask_shutdown(SharedPage *page, int signal, unsigned count)
{
    if (signal == SIGTERM && count == 1)
        atomic_compare_exchange_strong(&page->shutdown, &(int){ SHUTDOWN_NONE }, SHUTDOWN_DRAIN);
    else
        page->shutdown = SHUTDOWN_NOW;
}

RotaDuration watchdog_time(pid_t main_process)
{
    const char *time = g_getenv("WATCHDOG_USEC"), *watched = g_getenv("WATCHDOG_PID");
    int64_t microseconds = 0, pid = main_process;

    if (time)
        rota_int_parse(time, &microseconds, NULL);
    if (watched)
        rota_int_parse(watched, &pid, NULL);
    return pid == main_process ? CLAMP(microseconds, 0, ROTA_NEVER / 1000) * 1000 : 0;
}
