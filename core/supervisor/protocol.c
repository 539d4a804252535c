/* Packs an order for the wire. */

#include "supervisor/protocol.h"

#include <signal.h>

#include "lib/base/quantity.h"

#define ORDER_TYPE "(ayayxxxxxuubmaymaymaymaymayxx)"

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

GVariant *order_pack(const Order *order)
{
    return g_variant_ref_sink(g_variant_new(
        "(@ay@ayxxxxxuubm^aym^aym^aym^aym^ayxx)", variant_of_bytes(order->work),
        variant_of_bytes(order->note), order->timeout, order->began, order->grace,
        order->safe_until, order->limits.memory, order->limits.cpu, order->limits.processes,
        order->split_output, order->tag, order->dir, order->helper, order->plugin_path,
        order->plugin_name, order->helper_key, order->expires));
}

GVariant *order_unpack(const RotaMessage *message, Order *order)
{
    GVariant *packed = variant_of_message(message, ORDER_TYPE);
    gboolean split_output;

    g_variant_get(packed, "(@ay@ayxxxxxuubm^&aym^&aym^&aym^&aym^&ayxx)", NULL, NULL,
                  &order->timeout, &order->began, &order->grace, &order->safe_until,
                  &order->limits.memory, &order->limits.cpu, &order->limits.processes,
                  &split_output, &order->tag, &order->dir, &order->helper, &order->plugin_path,
                  &order->plugin_name, &order->helper_key, &order->expires);
    order->split_output = split_output;
    order->work = bytes_in_variant(packed, 0);
    order->note = bytes_in_variant(packed, 1);
    return packed;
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
