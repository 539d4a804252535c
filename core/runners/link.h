/* The daemon's end of the socket to the supervisor. All of it is for the scheduler's thread. */

#pragma once

#include "supervisor/protocol.h"

typedef struct SupervisorLink SupervisorLink;

/* A run that the supervisor held when this link was made, as REPORT_HELD has it. */
typedef struct {
    int64_t id;
    GVariant *report;
} HeldReport;

/* Takes `fd`, and blocks until it knows what is held. The caller owns the result. */
SupervisorLink *link_new(RotaScheduler *scheduler, int fd, const SharedPage *page);

/* The same with a supervisor that is started for this process alone. */
SupervisorLink *link_new_private(RotaScheduler *scheduler, GError **error);

/* Blocks until its orders are sent, and until a private supervisor has exited. */
void link_free(SupervisorLink *link);

bool link_is_private(const SupervisorLink *link);

/* Of HeldReport; the caller owns the array. Messages come only after this call, so the caller has
 * until it returns to the main loop to listen for those runs. */
GArray *link_take_held(SupervisorLink *link);

/* Has the supervisor keep a snapshot of the file in force. It takes `fd`, which holds that. */
void link_keep_file(SupervisorLink *link, int fd, uint64_t fingerprint);

/* The one that the last daemon left, or NULL. It can be taken once, and the caller owns it. */
GBytes *link_take_file(SupervisorLink *link, uint64_t *fingerprint);

/* `message` is NULL if a private supervisor has gone. The callee then stops listening. */
typedef void (*LinkFunc)(gpointer data, const RotaMessage *message, int64_t sequence);

/* Has `func` hear of the run of that id, or of a new one for 0. It returns the id. */
int64_t link_listen(SupervisorLink *link, int64_t id, LinkFunc func, gpointer data);
void link_unlisten(SupervisorLink *link, int64_t id);

/* Tells with a message's sequence that it is about to be handled, and with 0 that it has been. */
typedef void (*PositionFunc)(int64_t sequence, gpointer data);
void link_watch_position(SupervisorLink *link, PositionFunc func, gpointer data);

/* Whether the log has been written up to the message of that sequence. Not for a private link. */
bool link_is_logged(const SupervisorLink *link, int64_t sequence);

/* `id` is 0 for an order that is about no run. It takes `fd`, unless that is -1. */
void link_send(SupervisorLink *link, int64_t id, const RotaMessage *order, int fd);

/* No further message is handled, so the next daemon gets them. */
void link_pause(SupervisorLink *link);

/* Sends ORDER_FINISH, and blocks while it handles the last messages. A paused link does neither. */
void link_finish(SupervisorLink *link);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SupervisorLink, link_free)
