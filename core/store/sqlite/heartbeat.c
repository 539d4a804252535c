/* Keeps a timer going for as long as any run is. */

#include "store/sqlite/heartbeat.h"

#define SHORTEST_PERIOD ROTA_SECOND
#define LONGEST_PERIOD (30 * ROTA_SECOND)

/* Between those, the period is one part in so many of the time since a run last started. */
enum { PERIOD_SHARE = 20 };

struct Heartbeat {
    RotaScheduler *scheduler;
    RotaFunc beat;
    gpointer data;
    GHashTable *running; /* the set of run ids */
    RotaUptime last_start;
    RotaTimer timer;
};

static void on_timer(RotaTimer *timer, gpointer data)
{
    Heartbeat *self = data;
    RotaDuration period = (rota_scheduler_now(self->scheduler) - self->last_start) / PERIOD_SHARE;

    rota_timer_start(timer, CLAMP(period, SHORTEST_PERIOD, LONGEST_PERIOD), 0);
    self->beat(self->scheduler, self->data);
}

Heartbeat *heartbeat_new(RotaScheduler *scheduler, RotaFunc beat, gpointer data)
{
    Heartbeat *self = g_new(Heartbeat, 1);

    *self = (Heartbeat){ scheduler, beat, data, .running = g_hash_table_new(NULL, NULL) };
    rota_timer_init(&self->timer, scheduler, on_timer, self);
    rota_timer_unref(&self->timer);
    return self;
}

void heartbeat_free(Heartbeat *self)
{
    rota_timer_stop(&self->timer);
    g_hash_table_unref(self->running);
    g_free(self);
}

void heartbeat_hear(Heartbeat *self, const RotaEvent *event)
{
    gpointer run = GSIZE_TO_POINTER(event->run->id);

    if (event->kind == ROTA_EVENT_STARTED) {
        g_hash_table_add(self->running, run);
        self->last_start = rota_scheduler_now(self->scheduler);
        rota_timer_start(&self->timer, SHORTEST_PERIOD, 0);
    } else if (event->kind == ROTA_EVENT_ENDED) {
        g_hash_table_remove(self->running, run);
        if (g_hash_table_size(self->running) == 0)
            rota_timer_stop(&self->timer);
    }
}
