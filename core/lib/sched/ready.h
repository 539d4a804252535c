/* The ready queue: it hands back tasks in order of (expiration, order).
 *
 * Tasks of one priority nearly always arrive in that order, so each priority has a FIFO, its lane,
 * and the first task is the best of the lanes' heads. A task that fits at neither end of its lane
 * goes to a heap. Tasks are named by their index in the pool; 0 is none. */

#pragma once

#include "lib/sched/pool.h"

enum { LANE_COUNT = ROTA_PRIORITY_IDLE - ROTA_PRIORITY_IMMEDIATE + 1 };

#define TASK_ORDER_MASK (UINT64_MAX >> 8)

typedef struct {
    PoolItem item; /* its link is the next task of the lane */
    union {
        RotaUptime expiration;
        RotaTimer *delay; /* while the task is delayed; the task owns it */
    };
    uint64_t order : 56; /* breaks ties */
    uint64_t lane : 3;
    uint64_t is_fair : 1;
    uint64_t is_delayed : 1;
    RotaDuration timeout;
    RotaTaskFunc step;
    gpointer data;
    GDestroyNotify destroy;
} Task;

G_STATIC_ASSERT(sizeof(Task) <= 56);

typedef struct {
    Task *first, *last;
    uint32_t first_index;
} Lane;

typedef struct {
    Pool pool; /* of every task, whether it is queued or not */
    Lane lanes[LANE_COUNT];
    unsigned busy_lanes; /* a bit for each that is not empty */
    GArray *heap;        /* of indexes */
    size_t length;       /* discarded tasks aside */
    size_t discarded;    /* tasks that have ended, but still hold their place */
} ReadyQueue;

void ready_init(ReadyQueue *queue);
void ready_clear(ReadyQueue *queue);

void ready_push(ReadyQueue *queue, uint32_t index);
uint32_t ready_first(ReadyQueue *queue);

/* Takes the first task out of a queue that has one. */
uint32_t ready_pop(ReadyQueue *queue);

/* Ends a queued task, in amortized O(1). The queue frees it. */
void ready_discard(ReadyQueue *queue, uint32_t index);

static inline Task *ready_task(const ReadyQueue *queue, uint32_t index)
{
    return pool_at(&queue->pool, index);
}

static inline bool task_precedes(const Task *a, const Task *b)
{
    return a->expiration != b->expiration ? a->expiration < b->expiration : a->order < b->order;
}
