/* Carries queries to the reading thread, and their answers back. */

#include "store/sqlite/readers.h"

#include "lib/base/thread.h"
#include "lib/sched/host.h"
#include "store/sqlite/database.h"
#include "store/sqlite/history.h"

struct Readers {
    char *folder;
    RotaScheduler *scheduler;
    GThreadPool *thread; /* NULL until a query has started it */
    GQueue held, released;
    DamageFunc damaged;
    gpointer data;
};

typedef struct {
    Readers *readers;
    HistoryQuery query; /* it owns its job's name */
    HistoryFunc func;
    gpointer data;
    GPtrArray *runs;
    GError *error;
    bool is_second_try;
} Reading;

static void reading_free(gpointer data)
{
    Reading *reading = data;

    g_free((char *)reading->query.job);
    g_clear_pointer(&reading->runs, g_ptr_array_unref);
    g_clear_error(&reading->error);
    g_free(reading);
}

static void try_again(Reading *reading)
{
    Readers *readers = reading->readers;
    g_autoptr(GError) damage = g_steal_pointer(&reading->error);

    reading->is_second_try = true;
    g_queue_push_tail(&readers->held, reading);
    readers->damaged(damage, readers->data);
}

static void answer(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Reading *reading = data;
    g_autoptr(GError) error = NULL;

    g_queue_remove(&reading->readers->released, reading);
    if (!reading->is_second_try &&
        g_error_matches(reading->error, DATABASE_ERROR, DATABASE_ERROR_DAMAGED)) {
        try_again(reading);
        return;
    }
    if (reading->error)
        history_error_set(&error, reading->error);
    reading->func(reading->runs, error, reading->data);
    reading_free(reading);
}

static void read_on_thread(gpointer item, gpointer data)
{
    Reading *reading = item;
    Readers *readers = data;

    reading->runs = read_history(readers->folder, &reading->query, true, &reading->error);
    rota_scheduler_post(readers->scheduler, answer, reading);
}

Readers *readers_new(const char *folder, RotaScheduler *scheduler, DamageFunc func, gpointer data)
{
    Readers *readers = g_new(Readers, 1);

    *readers = (Readers){ g_strdup(folder), scheduler, .damaged = func, .data = data };
    return readers;
}

void readers_free(Readers *readers)
{
    if (readers->thread)
        g_thread_pool_free(readers->thread, TRUE, TRUE);
    for (GList *link = readers->released.head; link; link = link->next)
        rota_scheduler_unpost(readers->scheduler, answer, link->data);
    g_queue_clear_full(&readers->released, reading_free);
    g_queue_clear_full(&readers->held, reading_free);
    g_free(readers->folder);
    g_free(readers);
}

void readers_add(Readers *readers, const HistoryQuery *query, HistoryFunc func, gpointer data)
{
    Reading *reading = g_new(Reading, 1);

    *reading = (Reading){ .readers = readers, .query = *query, .func = func, .data = data };
    reading->query.job = g_strdup(query->job);
    g_queue_push_tail(&readers->held, reading);
}

unsigned readers_held(const Readers *readers)
{
    return readers->held.length;
}

/* The thread is the pool's own, for a shared one wakes up to see whether it is still needed. */
void readers_release(Readers *readers, unsigned count)
{
    while (count-- > 0) {
        Reading *reading = g_queue_pop_head(&readers->held);

        if (!readers->thread)
            readers->thread = rota_thread_pool_start(read_on_thread, readers, &reading->error);
        g_queue_push_tail(&readers->released, reading);
        if (readers->thread)
            g_thread_pool_push(readers->thread, reading, NULL);
        else
            rota_scheduler_post(readers->scheduler, answer, reading);
    }
}
