/* What happens to runs, announced once to whoever listens, on the scheduler's thread. */

#pragma once

#include <sys/types.h>

#include "model/record.h"

typedef enum {
    ROTA_EVENT_STARTED,
    ROTA_EVENT_ADOPTED,    /* in place of STARTED, for a run that an earlier daemon started */
    ROTA_EVENT_LOGGED,     /* .level and .text */
    ROTA_EVENT_PRINTED,    /* .text and .size: any bytes, in any pieces */
    ROTA_EVENT_CAPTURED,   /* .output so far, at most once a second; or new results */
    ROTA_EVENT_PROGRESSED, /* .done and .total; at most once a second */
    ROTA_EVENT_SPAWNED,    /* .pid, which leads a session */
    ROTA_EVENT_EXECUTED,   /* its runner is done with it. In a cluster, ENDED comes only later */

    /* .output, .added and .successor. It comes without STARTED for a run that never began, and
     * again with the same id each time that a record of slots that did not run grows. */
    ROTA_EVENT_ENDED,

    /* As PRINTED, from processes that a finished run has left; the record is as it was while that
     * ran. One with no bytes ends a line, as the last does. */
    ROTA_EVENT_PRINTED_LATE,
} RotaEventKind;

/* All that it points to lasts for the call alone, unless the listener takes a reference. */
typedef struct {
    RotaEventKind kind;
    const RotaRecord *run;
    RotaLogLevel level;
    const char *text;
    size_t size;
    GBytes *output; /* the head and tail of what was printed and logged; NULL for nothing new */
    pid_t pid;
    int64_t done, total;          /* as rota_progress() takes them */
    int64_t added;                /* how much of the record's count is news */
    const RotaRecord *successor;  /* the attempt that follows; NULL if this was the last */
    RotaDuration successor_delay; /* how long that one waits first */
} RotaEvent;

typedef void (*RotaListener)(const RotaEvent *event, gpointer data);

typedef struct RotaEvents RotaEvents;

/* The caller owns it. */
RotaEvents *rota_events_new(void);
void rota_events_free(RotaEvents *events);

/* Listeners hear in the order that they were added. From within an event, a listener changes
 * nothing: it neither adds nor removes listeners, nor acts on a job. */
void rota_events_listen(RotaEvents *events, RotaListener listener, gpointer data);
void rota_events_unlisten(RotaEvents *events, RotaListener listener, gpointer data);

void rota_events_announce(RotaEvents *events, const RotaEvent *event);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaEvents, rota_events_free)
