/* A hierarchical timing wheel: it hands back nodes in order of (deadline, order).
 *
 * Time is cut into ticks of about a millisecond, and a tick's number is read in base 64. A node
 * waits at the level of the highest digit in which its tick differs from the current one, in the
 * bucket for that digit. As time reaches a bucket its nodes move down, and those of the current
 * tick are sorted. So setting and removing are O(1), and most nodes are never compared. */

#pragma once

#include <rota/rota.h>

#include "lib/sched/list.h"

enum { WHEEL_TICK_BITS = 20, WHEEL_DIGIT_BITS = 6, WHEEL_BUCKETS = 64, WHEEL_LEVELS = 8 };

/* The caller owns a node. A zeroed one is on no wheel. */
typedef struct {
    Link link;
    int64_t deadline;
    uint64_t order; /* breaks ties */
} WheelNode;

typedef struct {
    Link nodes;
    int64_t bound; /* none of the nodes is due before this */
} WheelBucket;

typedef struct {
    uint64_t tick;
    int64_t bound;                   /* no node is due before this */
    bool bound_is_stale;             /* the node that set it may have gone */
    Link sorted;                     /* the nodes whose tick the last advance had reached */
    uint64_t occupied[WHEEL_LEVELS]; /* a bit a bucket; it may outlast the bucket's nodes */
    WheelBucket buckets[WHEEL_LEVELS * WHEEL_BUCKETS];
} Wheel;

void wheel_init(Wheel *wheel, int64_t now);

/* Adds a node, or moves one that is on this wheel. */
void wheel_set(Wheel *wheel, WheelNode *node, int64_t deadline, uint64_t order);

/* Gets ready to hand back what is due at `now`. Time may go back, at a cost of O(n). */
void wheel_advance(Wheel *wheel, int64_t now);

/* Takes every node off the wheel. */
void wheel_clear(Wheel *wheel);

/* For wheel_next_deadline(). */
void wheel_refresh_bound(Wheel *wheel);

static inline bool wheel_node_is_set(const WheelNode *node)
{
    return node->link.next != NULL;
}

static inline bool wheel_node_precedes(const WheelNode *a, const WheelNode *b)
{
    return a->deadline != b->deadline ? a->deadline < b->deadline : a->order < b->order;
}

static inline void wheel_remove(Wheel *wheel, WheelNode *node)
{
    wheel->bound_is_stale |= node->deadline == wheel->bound;
    list_unlink(&node->link);
    node->link.next = NULL;
}

/* The first node that is due at `now`, or NULL. Nodes set since the last advance are not seen. */
static inline WheelNode *wheel_first_due(const Wheel *wheel, int64_t now)
{
    WheelNode *first = (WheelNode *)wheel->sorted.next;

    return !list_is_empty(&wheel->sorted) && first->deadline <= now ? first : NULL;
}

/* The earliest deadline, or ROTA_NEVER. Where the earliest of a crowd of nodes has been taken away,
 * the answer may still be its deadline, until an advance to that time. */
static inline int64_t wheel_next_deadline(Wheel *wheel)
{
    if (wheel->bound_is_stale)
        wheel_refresh_bound(wheel);
    return wheel->bound;
}
