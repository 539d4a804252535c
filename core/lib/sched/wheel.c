/* The timing wheel. */

#include "lib/sched/wheel.h"

/* To search a larger bucket for its earliest node would make stopping timers quadratic. */
enum { SEARCH_LIMIT = 128 };

typedef struct {
    unsigned level, digit;
} Place;

static uint64_t tick_of(int64_t time)
{
    return (uint64_t)MAX(time, 0) >> WHEEL_TICK_BITS;
}

static WheelNode *first_of(const Link *list)
{
    return (WheelNode *)list->next;
}

static WheelBucket *bucket_at(Wheel *wheel, Place place)
{
    return &wheel->buckets[place.level * WHEEL_BUCKETS + place.digit];
}

/* A deadline in the past belongs to the current tick. */
static inline Place place_for(const Wheel *wheel, int64_t deadline)
{
    uint64_t tick = MAX(tick_of(deadline), wheel->tick);
    unsigned highest_bit = 63 - (unsigned)__builtin_clzll((tick ^ wheel->tick) | 1);
    unsigned level = highest_bit / WHEEL_DIGIT_BITS;

    return (Place){ level, (tick >> (level * WHEEL_DIGIT_BITS)) % WHEEL_BUCKETS };
}

static uint64_t first_tick_at(const Wheel *wheel, Place place)
{
    unsigned shift = place.level * WHEEL_DIGIT_BITS;
    uint64_t higher_digits = (wheel->tick >> shift) & ~(uint64_t)(WHEEL_BUCKETS - 1);

    return (higher_digits | place.digit) << shift;
}

static inline void file_node(Wheel *wheel, WheelNode *node)
{
    Place place = place_for(wheel, node->deadline);
    WheelBucket *bucket = bucket_at(wheel, place);

    if (list_is_empty(&bucket->nodes)) {
        bucket->bound = node->deadline;
        wheel->occupied[place.level] |= UINT64_C(1) << place.digit;
    } else if (node->deadline < bucket->bound) {
        bucket->bound = node->deadline;
    }
    list_insert_before(&bucket->nodes, &node->link);
}

static void file_all(Wheel *wheel, Link *list)
{
    for (Link *link = list->next, *next; link != list; link = next) {
        next = link->next;
        file_node(wheel, (WheelNode *)link);
    }
}

/* Finds the bucket that time will reach first. False if all are empty. */
static bool find_first_bucket(Wheel *wheel, Place *place)
{
    for (unsigned level = 0; level < WHEEL_LEVELS; level++) {
        for (uint64_t *bits = &wheel->occupied[level]; *bits; *bits &= *bits - 1) {
            *place = (Place){ level, (unsigned)__builtin_ctzll(*bits) };
            if (!list_is_empty(&bucket_at(wheel, *place)->nodes))
                return true;
        }
    }
    return false;
}

void wheel_init(Wheel *wheel, int64_t now)
{
    *wheel = (Wheel){ .tick = tick_of(now), .bound = ROTA_NEVER };
    list_init(&wheel->sorted);
    for (size_t i = 0; i < G_N_ELEMENTS(wheel->buckets); i++)
        list_init(&wheel->buckets[i].nodes);
}

void wheel_set(Wheel *wheel, WheelNode *node, int64_t deadline, uint64_t order)
{
    /* A postponed node stays in its bucket, and is filed anew only if time gets there. */
    bool stays = false;

    if (wheel_node_is_set(node)) {
        wheel->bound_is_stale |= node->deadline == wheel->bound;
        stays = deadline >= node->deadline && tick_of(node->deadline) > wheel->tick;
        if (!stays)
            list_unlink(&node->link);
    }
    node->deadline = deadline;
    node->order = order;
    if (stays)
        return;
    wheel->bound = MIN(wheel->bound, deadline);
    file_node(wheel, node);
}

/* Moves the sorted `from` into the sorted `list`; at once, if they are in order already. */
static void merge(Link *list, Link *from)
{
    Link *place = list->next;

    while (!list_is_empty(list) && !list_is_empty(from) &&
           wheel_node_precedes(first_of(from), (WheelNode *)list->previous)) {
        WheelNode *node = first_of(from);

        while (wheel_node_precedes((WheelNode *)place, node))
            place = place->next;
        list_unlink(&node->link);
        list_insert_before(place, &node->link);
    }
    list_splice(list, from);
}

/* Moves the first `count` nodes of `from`, at least one, into the sorted `list`. */
static void merge_sort(Link *list, Link *from, size_t count)
{
    Link part;

    list_init(&part);
    if (count == 1) {
        Link *link = from->next;
        list_unlink(link);
        list_insert_before(&part, link);
    } else {
        merge_sort(&part, from, count / 2);
        merge_sort(&part, from, count - count / 2);
    }
    merge(list, &part);
}

/* Sorts those of a bucket's nodes whose tick has come, and moves the others on. */
static void drain(Wheel *wheel, WheelBucket *bucket)
{
    Link nodes;
    size_t reached = 0;
    bool in_order = true;

    list_init(&nodes);
    list_splice(&nodes, &bucket->nodes);
    for (Link *link = nodes.next, *next; link != &nodes; link = next) {
        WheelNode *node = (WheelNode *)link;

        next = link->next;
        if (tick_of(node->deadline) > wheel->tick) {
            list_unlink(link);
            file_node(wheel, node);
        } else if (reached++ > 0) {
            in_order = in_order && wheel_node_precedes((WheelNode *)link->previous, node);
        }
    }
    if (in_order)
        merge(&wheel->sorted, &nodes);
    else
        merge_sort(&wheel->sorted, &nodes, reached);
}

static void take_all(Wheel *wheel, Link *list)
{
    Place place;

    list_init(list);
    list_splice(list, &wheel->sorted);
    while (find_first_bucket(wheel, &place))
        list_splice(list, &bucket_at(wheel, place)->nodes);
}

static void rewind_to(Wheel *wheel, uint64_t tick)
{
    Link nodes;

    take_all(wheel, &nodes);
    wheel->tick = tick;
    file_all(wheel, &nodes);
}

void wheel_advance(Wheel *wheel, int64_t now)
{
    uint64_t target = tick_of(now);
    Place place;

    if (target < wheel->tick)
        rewind_to(wheel, target);
    while (find_first_bucket(wheel, &place) && first_tick_at(wheel, place) <= target) {
        WheelBucket *bucket = bucket_at(wheel, place);

        /* Going straight to the bucket's earliest node spares it the levels in between. */
        wheel->tick = CLAMP(tick_of(bucket->bound), first_tick_at(wheel, place), target);
        drain(wheel, bucket);
    }
    wheel->tick = target;
    wheel->bound_is_stale = true;
}

void wheel_clear(Wheel *wheel)
{
    Link nodes;

    take_all(wheel, &nodes);
    for (Link *link = nodes.next, *next; link != &nodes; link = next) {
        next = link->next;
        link->next = NULL;
    }
    wheel->bound = ROTA_NEVER;
}

static bool is_crowded(const WheelBucket *bucket)
{
    const Link *link = bucket->nodes.next;

    for (int count = 0; count < SEARCH_LIMIT && link != &bucket->nodes; count++)
        link = link->next;
    return link != &bucket->nodes;
}

/* Makes a bucket's bound exact. Postponed nodes move on, so it may end up empty. */
static void refile(Wheel *wheel, WheelBucket *bucket)
{
    Link nodes;

    list_init(&nodes);
    list_splice(&nodes, &bucket->nodes);
    file_all(wheel, &nodes);
}

static int64_t earliest_in_buckets(Wheel *wheel)
{
    Place place;

    while (find_first_bucket(wheel, &place)) {
        WheelBucket *bucket = bucket_at(wheel, place);

        if (!is_crowded(bucket))
            refile(wheel, bucket);
        if (!list_is_empty(&bucket->nodes))
            return bucket->bound;
    }
    return ROTA_NEVER;
}

void wheel_refresh_bound(Wheel *wheel)
{
    const WheelBucket *current = &wheel->buckets[wheel->tick % WHEEL_BUCKETS];
    int64_t sorted =
        list_is_empty(&wheel->sorted) ? ROTA_NEVER : first_of(&wheel->sorted)->deadline;

    /* Only the current tick's bucket can hold a node that precedes a sorted one. */
    bool must_search = sorted == ROTA_NEVER || !list_is_empty(&current->nodes);
    int64_t unsorted = must_search ? earliest_in_buckets(wheel) : ROTA_NEVER;

    wheel->bound = MIN(sorted, unsorted);
    wheel->bound_is_stale = false;
}
