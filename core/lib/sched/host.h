/* What the calendar and the daemon need of a scheduler beyond its public interface. */

#pragma once

#include <rota/rota.h>

/* The context that the scheduler runs on; the default one for a virtual scheduler. */
GMainContext *rota_scheduler_context(RotaScheduler *scheduler);

/* From any thread, like rota_scheduler_wall_time(): reads the clock, and leaves the cached time. */
RotaUptime rota_scheduler_uptime(RotaScheduler *scheduler);

/* A dispatch that keeps the main loop for this long is a stall. */
#define ROTA_STALL (100 * ROTA_MILLISECOND)

typedef struct {
    size_t ready;    /* tasks that wait for their turn just now */
    uint64_t yields; /* steps that returned a continuation */
    uint64_t stalls;
    RotaDuration stalled; /* their time in all */
} RotaLoad;

RotaLoad rota_scheduler_load(RotaScheduler *scheduler);

/* How long after its start a task of this priority expires. */
RotaDuration rota_priority_timeout(RotaPriority priority);

/* Fires once, when the wall clock reaches `instant`, however it gets there. An active timer is
 * restarted. */
void rota_timer_start_at(RotaTimer *timer, RotaInstant instant);

/* Calls `func` whenever the wall clock has been set, before any timer fires on the new time. The
 * kernel counts waking from a suspend as such a change. */
void rota_scheduler_watch_clock(RotaScheduler *scheduler, RotaFunc func, gpointer data);
void rota_scheduler_unwatch_clock(RotaScheduler *scheduler, RotaFunc func, gpointer data);

/* From any thread: has the scheduler's thread call `func` soon, in the order of posting. It ends
 * the current slice, as more urgent work does. A virtual scheduler calls it when next run. A post
 * keeps the scheduler alive until then; freeing the scheduler drops it. */
void rota_scheduler_post(RotaScheduler *scheduler, RotaFunc func, gpointer data);

/* Takes back every post of `func` with `data` that has not been called yet. */
void rota_scheduler_unpost(RotaScheduler *scheduler, RotaFunc func, gpointer data);
