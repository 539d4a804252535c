/* Gives errands their turns on the main loop. */

#include "web/relay.h"

#include <string.h>

#include "lib/sched/host.h"

/* After a turn the loop rests for as long as the turn took, within these bounds. */
#define SHORTEST_REST ROTA_MILLISECOND
#define LONGEST_REST (50 * ROTA_MILLISECOND)

enum { STATUS_OK = 200 };

struct Relay {
    RotaScheduler *loop, *server;
    RotaTaskId task;
    RotaUptime turn_began;

    GMutex lock;    /* guards the rest */
    GQueue errands; /* whoever has waited longest for a turn comes first */
    bool is_awake;  /* the task is there, or on its way */
};

struct Errand {
    Relay *relay;
    const ErrandKind *kind;
    gpointer state;
    RotaFunc func;
    gpointer data;

    /* The relay's lock guards these. */
    GList link;
    GString *text;
    unsigned status;
    bool has_begun, wants_turn, is_over, is_dropped;
};

#define LOCK(relay)                                                                                \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(relay)->lock)

static void errand_free(Errand *errand)
{
    if (errand->kind->free)
        errand->kind->free(errand->state);
    g_string_free(errand->text, TRUE);
    g_free(errand);
}

static bool needs_loop(const Errand *errand)
{
    return errand->is_dropped ||
           (errand->wants_turn && !errand->is_over && errand->text->len < TURN_SIZE);
}

/* The next errand for the loop. One that was dropped has left the queue, and is to be freed. */
static Errand *pick(Relay *relay, bool *is_dropped)
{
    LOCK(relay);
    GList *link = relay->errands.head;

    while (link && !needs_loop(link->data))
        link = link->next;
    relay->is_awake = link != NULL;
    if (!link)
        return NULL;

    Errand *errand = link->data;
    errand->has_begun = true;
    errand->wants_turn = false;
    *is_dropped = errand->is_dropped;
    g_queue_unlink(&relay->errands, link);
    if (!errand->is_dropped)
        g_queue_push_tail_link(&relay->errands, link);
    return errand;
}

static void hand_over(Errand *errand, const Part *part, NextTurn next)
{
    const GString *text = part->text;
    LOCK(errand->relay);

    g_string_append_len(errand->text, text->str, (gssize)text->len);
    errand->status = part->status;
    errand->wants_turn |= next == TURN_AGAIN;
    errand->is_over = next == TURN_WAS_LAST;
    if (!errand->is_dropped && (text->len > 0 || errand->is_over))
        rota_scheduler_post(errand->relay->server, errand->func, errand->data);
}

static void give_turn(Errand *errand)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Part part = { text, STATUS_OK };
    NextTurn next = errand->kind->turn(errand, errand->state, &part);

    hand_over(errand, &part, next);
}

static void schedule(Relay *relay, RotaDuration delay);

/* The task's priority is below that of operations, so the time includes what a turn has set off. */
static RotaNext rest(RotaScheduler *loop, gpointer data)
{
    Relay *relay = data;
    RotaDuration spent = rota_scheduler_now(loop) - relay->turn_began;

    schedule(relay, CLAMP(spent, SHORTEST_REST, LONGEST_REST));
    return rota_task_done();
}

static RotaNext work(RotaScheduler *loop, gpointer data)
{
    Relay *relay = data;
    bool is_dropped = false;
    Errand *errand;

    while ((errand = pick(relay, &is_dropped)) && is_dropped)
        errand_free(errand);
    if (!errand)
        return rota_task_done();
    relay->turn_began = rota_scheduler_now(loop);
    give_turn(errand);

    /* A continuation would count among the yields. */
    relay->task = rota_task_add(loop, ROTA_PRIORITY_HIGH, rest, relay);
    return rota_task_done();
}

static void schedule(Relay *relay, RotaDuration delay)
{
    relay->task = rota_task_add_full(relay->loop, ROTA_PRIORITY_HIGH, delay, ROTA_TIMEOUT_DEFAULT,
                                     ROTA_TASK_DEFAULT, work, relay, NULL);
}

static void on_roused(RotaScheduler *loop G_GNUC_UNUSED, gpointer relay)
{
    schedule(relay, 0);
}

/* With the lock held. */
static void rouse_for(const Errand *errand)
{
    Relay *relay = errand->relay;

    if (relay->is_awake || !needs_loop(errand))
        return;
    relay->is_awake = true;
    rota_scheduler_post(relay->loop, on_roused, relay);
}

Relay *relay_new(RotaScheduler *loop, RotaScheduler *server)
{
    Relay *relay = g_new(Relay, 1);

    *relay = (Relay){ .loop = loop, .server = server };
    g_mutex_init(&relay->lock);
    return relay;
}

void relay_free(Relay *relay)
{
    for (GList *link; (link = g_queue_pop_head_link(&relay->errands));)
        errand_free(link->data);
    rota_scheduler_unpost(relay->loop, on_roused, relay);
    rota_task_cancel(relay->loop, relay->task);
    g_mutex_clear(&relay->lock);
    g_free(relay);
}

/* Only the loop's thread frees an errand that has begun, so the result needs no lock. */
static Errand *find_unfinished(Relay *relay)
{
    LOCK(relay);

    for (GList *link = relay->errands.head; link; link = link->next) {
        Errand *errand = link->data;

        if (errand->kind->finish && errand->has_begun && !errand->is_over && !errand->is_dropped)
            return errand;
    }
    return NULL;
}

void relay_finish(Relay *relay)
{
    for (Errand *errand; (errand = find_unfinished(relay));) {
        g_autoptr(GString) text = g_string_new(NULL);
        Part part = { text, STATUS_OK };

        errand->kind->finish(errand->state, &part);
        hand_over(errand, &part, TURN_WAS_LAST);
    }
}

void errand_wake(Errand *errand)
{
    LOCK(errand->relay);

    errand->wants_turn = true;
    rouse_for(errand);
}

Errand *errand_new(Relay *relay, const ErrandKind *kind, gpointer state, RotaFunc func,
                   gpointer data)
{
    Errand *errand = g_new(Errand, 1);
    LOCK(relay);

    *errand = (Errand){ relay, kind, state, func, data, .link.data = errand };
    errand->text = g_string_new(NULL);
    errand->wants_turn = true;
    g_queue_push_tail_link(&relay->errands, &errand->link);
    rouse_for(errand);
    return errand;
}

bool errand_withdraw(Errand *errand)
{
    LOCK(errand->relay);

    if (errand->has_begun)
        return false;
    g_queue_unlink(&errand->relay->errands, &errand->link);
    errand_free(errand);
    return true;
}

void errand_drop(Errand *errand)
{
    if (errand_withdraw(errand))
        return;

    LOCK(errand->relay);
    errand->is_dropped = true;
    rota_scheduler_unpost(errand->relay->server, errand->func, errand->data);
    rouse_for(errand);
}

Progress errand_progress(Errand *errand)
{
    LOCK(errand->relay);

    return (Progress){ errand->text->len, errand->status, errand->is_over };
}

void errand_take(Errand *errand, char *buffer, size_t size)
{
    LOCK(errand->relay);

    memcpy(buffer, errand->text->str, size);
    g_string_erase(errand->text, 0, (gssize)size);
    rouse_for(errand);
}
