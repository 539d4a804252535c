/* A circular list whose links are part of its members. One more link stands for the list itself. */

#pragma once

#include <stdbool.h>

typedef struct Link {
    struct Link *next, *previous;
} Link;

static inline void list_init(Link *list)
{
    list->next = list->previous = list;
}

static inline bool list_is_empty(const Link *list)
{
    return list->next == list;
}

/* Before the list itself is at its end. */
static inline void list_insert_before(Link *place, Link *link)
{
    link->next = place;
    link->previous = place->previous;
    place->previous->next = link;
    place->previous = link;
}

static inline void list_unlink(Link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

/* Moves all of `from` to the end of `list`. */
static inline void list_splice(Link *list, Link *from)
{
    if (list_is_empty(from))
        return;
    from->next->previous = list->previous;
    list->previous->next = from->next;
    from->previous->next = list;
    list->previous = from->previous;
    list_init(from);
}
