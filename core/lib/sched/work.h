/* Runs functions that may block on a thread, and reports back on the scheduler's.
 *
 *     static const RotaWorkKind reading = { read_file, on_read, reading_free };
 *
 *     queue = rota_work_queue_new(scheduler, "rota-read");
 *     rota_work_submit(queue, &reading, reading_new(path));
 *     ...
 *     rota_work_queue_free(queue, ROTA_WORK_FINISH_CURRENT);
 *
 * A queue has at most one thread, so its work runs, and is reported, in the order of submission.
 * Work that must not wait for other work takes a queue of its own. An idle queue never wakes up,
 * and work in flight does not keep the scheduler alive. Call all of these on the scheduler's
 * thread, and free the queue before the scheduler. */

#pragma once

#include <rota/rota.h>

typedef struct RotaWorkQueue RotaWorkQueue;

typedef struct {
    /* On the queue's thread. It leaves its results in `data`. */
    void (*run)(gpointer data);

    /* Later, on the scheduler's thread, unless the queue is freed first. `error` is set only if no
     * thread could be started, so that `run` was not called. It may submit more, or free the
     * queue. May be NULL. */
    void (*done)(gpointer data, const GError *error);

    /* Last, whether or not the others were called. May be NULL. */
    GDestroyNotify free;
} RotaWorkKind;

/* Starts nothing: the thread, called `name`, begins when there is work and ends when there is no
 * more. `name` must outlive the queue. */
RotaWorkQueue *rota_work_queue_new(RotaScheduler *scheduler, const char *name);

/* Called on the queue's thread before and after each piece of work, and whenever the descriptor
 * that it last returned is readable. Returns -1 for none. It may rota_scheduler_post(), and its
 * owner then calls rota_scheduler_unpost() after freeing the queue. */
typedef int (*RotaWorkWatchFunc)(gpointer data);

/* Optional, before any work: starts the thread now and keeps it, so that no work can fail for want
 * of one. `watch` may be NULL. */
bool rota_work_queue_start(RotaWorkQueue *queue, RotaWorkWatchFunc watch, gpointer data,
                           GError **error);

/* `kind` must outlive the work. None of its functions is called from within this one. */
void rota_work_submit(RotaWorkQueue *queue, const RotaWorkKind *kind, gpointer data);

/* Frees the work that has this `data`, with no `done`. False, and nothing changes, once its `run`
 * has begun. */
bool rota_work_cancel(RotaWorkQueue *queue, gpointer data);

typedef enum {
    ROTA_WORK_FINISH_ALL,     /* blocks until all that was submitted has run */
    ROTA_WORK_FINISH_CURRENT, /* blocks until a `run` under way returns, and drops the rest */

    /* Never blocks, as is right for a disk that may hang. A `run` under way goes on, so it must
     * touch nothing but its own data, whose `free` is then called on the queue's thread. Not for a
     * queue with a `watch`. */
    ROTA_WORK_ABANDON,
} RotaWorkEnd;

/* No `done` is called from now on. */
void rota_work_queue_free(RotaWorkQueue *queue, RotaWorkEnd end);
