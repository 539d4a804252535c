/* Keeps the list of those who listen to runs. */

#include "model/events.h"

typedef struct {
    RotaListener func;
    gpointer data;
} EventListener;

struct RotaEvents {
    GArray *listeners;
};

RotaEvents *rota_events_new(void)
{
    RotaEvents *events = g_new(RotaEvents, 1);

    events->listeners = g_array_new(FALSE, FALSE, sizeof(EventListener));
    return events;
}

void rota_events_free(RotaEvents *events)
{
    g_array_unref(events->listeners);
    g_free(events);
}

void rota_events_listen(RotaEvents *events, RotaListener listener, gpointer data)
{
    g_array_append_vals(events->listeners, &(EventListener){ listener, data }, 1);
}

void rota_events_unlisten(RotaEvents *events, RotaListener listener, gpointer data)
{
    for (unsigned i = 0; i < events->listeners->len; i++) {
        const EventListener *known = &g_array_index(events->listeners, EventListener, i);

        if (known->func == listener && known->data == data) {
            g_array_remove_index(events->listeners, i);
            return;
        }
    }
}

void rota_events_announce(RotaEvents *events, const RotaEvent *event)
{
    for (unsigned i = 0; i < events->listeners->len; i++) {
        const EventListener *listener = &g_array_index(events->listeners, EventListener, i);
        listener->func(event, listener->data);
    }
}
