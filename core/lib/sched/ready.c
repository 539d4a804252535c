/* The ready queue. */

#include "lib/sched/ready.h"

/* Stands for the heap where a lane's number would. */
enum { HEAP = LANE_COUNT };

/* Fewer discarded tasks than this are not worth a sweep. */
enum { SWEEP_THRESHOLD = 1024 };

void ready_init(ReadyQueue *queue)
{
    *queue = (ReadyQueue){ .pool.item_size = sizeof(Task),
                           .heap = g_array_new(false, false, sizeof(uint32_t)) };
}

void ready_clear(ReadyQueue *queue)
{
    pool_clear(&queue->pool);
    g_array_unref(queue->heap);
}

static uint32_t *heap_at(const ReadyQueue *queue, unsigned position)
{
    return &g_array_index(queue->heap, uint32_t, position);
}

static const Task *heap_task(const ReadyQueue *queue, unsigned position)
{
    return ready_task(queue, *heap_at(queue, position));
}

static void heap_push(ReadyQueue *queue, uint32_t index)
{
    const Task *task = ready_task(queue, index);
    unsigned hole = queue->heap->len;

    g_array_append_val(queue->heap, index);
    for (; hole > 0 && task_precedes(task, heap_task(queue, (hole - 1) / 2)); hole = (hole - 1) / 2)
        *heap_at(queue, hole) = *heap_at(queue, (hole - 1) / 2);
    *heap_at(queue, hole) = index;
}

static uint32_t heap_pop(ReadyQueue *queue)
{
    unsigned length = queue->heap->len - 1, hole = 0;
    uint32_t first = *heap_at(queue, 0), last = *heap_at(queue, length);

    for (unsigned child = 1; child < length; hole = child, child = 2 * hole + 1) {
        if (child + 1 < length &&
            task_precedes(heap_task(queue, child + 1), heap_task(queue, child)))
            child++;
        if (task_precedes(ready_task(queue, last), heap_task(queue, child)))
            break;
        *heap_at(queue, hole) = *heap_at(queue, child);
    }
    *heap_at(queue, hole) = last;
    g_array_set_size(queue->heap, length);
    return first;
}

/* A lane's tasks mostly lie in order in memory, but among other lanes' and at uneven distances,
 * which the processor cannot predict. An address beyond the pool does no harm. */
static inline void prefetch_lane(const Task *first)
{
    enum { CACHE_LINE = 64, NEAREST = 32, FURTHEST = NEAREST + LANE_COUNT };

    __builtin_prefetch(first);
    __builtin_prefetch(&first->destroy);
    for (size_t line = NEAREST; line <= FURTHEST; line++)
        __builtin_prefetch((const char *)first + line * CACHE_LINE);
}

static inline uint32_t lane_pop(ReadyQueue *queue, unsigned number)
{
    Lane *lane = &queue->lanes[number];
    uint32_t index = lane->first_index;

    if (lane->first == lane->last) {
        *lane = (Lane){ 0 };
        queue->busy_lanes &= ~(1U << number);
    } else {
        lane->first_index = lane->first->item.link;
        lane->first = ready_task(queue, lane->first_index);
        prefetch_lane(lane->first);
    }
    return index;
}

void ready_push(ReadyQueue *queue, uint32_t index)
{
    Task *task = ready_task(queue, index);
    Lane *lane = &queue->lanes[task->lane];

    queue->length++;
    if (!lane->first) {
        *lane = (Lane){ task, task, index };
        queue->busy_lanes |= 1U << task->lane;
    } else if (task_precedes(lane->last, task)) {
        lane->last->item.link = index;
        lane->last = task;
    } else if (task_precedes(task, lane->first)) {
        task->item.link = lane->first_index;
        *lane = (Lane){ task, lane->last, index };
    } else {
        heap_push(queue, index);
    }
}

static inline uint32_t pop_from(ReadyQueue *queue, unsigned source)
{
    return source == HEAP ? heap_pop(queue) : lane_pop(queue, source);
}

/* The first task, discarded or not, and its lane or HEAP. NULL if there is none. */
static inline const Task *best_head(const ReadyQueue *queue, unsigned *source)
{
    const Task *best = queue->heap->len > 0 ? heap_task(queue, 0) : NULL;

    *source = HEAP;
    for (unsigned bits = queue->busy_lanes; bits; bits &= bits - 1) {
        unsigned number = (unsigned)__builtin_ctz(bits);

        if (!best || task_precedes(queue->lanes[number].first, best)) {
            best = queue->lanes[number].first;
            *source = number;
        }
    }
    return best;
}

/* Where the first task is, once the discarded ones before it are freed. */
static inline unsigned first_source(ReadyQueue *queue)
{
    unsigned source;
    const Task *task;

    while ((task = best_head(queue, &source)) && task->item.serial == 0) {
        pool_free(&queue->pool, pop_from(queue, source));
        queue->discarded--;
    }
    return source;
}

uint32_t ready_first(ReadyQueue *queue)
{
    if (queue->length == 0)
        return 0;

    unsigned source = first_source(queue);
    return source == HEAP ? *heap_at(queue, 0) : queue->lanes[source].first_index;
}

uint32_t ready_pop(ReadyQueue *queue)
{
    queue->length--;
    return pop_from(queue, first_source(queue));
}

static void push_or_free(ReadyQueue *queue, uint32_t index)
{
    if (ready_task(queue, index)->item.serial != 0)
        ready_push(queue, index);
    else
        pool_free(&queue->pool, index);
}

/* Rebuilds the queue without its discarded tasks, which a waiting task could hold for days. */
static void sweep(ReadyQueue *queue)
{
    ReadyQueue old = *queue;

    ready_init(queue);
    queue->pool = old.pool;
    for (unsigned number = 0; number < LANE_COUNT; number++)
        while (old.lanes[number].first)
            push_or_free(queue, lane_pop(&old, number));
    for (unsigned position = 0; position < old.heap->len; position++)
        push_or_free(queue, *heap_at(&old, position));
    g_array_unref(old.heap);
}

void ready_discard(ReadyQueue *queue, uint32_t index)
{
    ready_task(queue, index)->item.serial = 0;
    queue->length--;
    if (++queue->discarded > queue->length + SWEEP_THRESHOLD)
        sweep(queue);
}
