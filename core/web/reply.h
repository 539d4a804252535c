/* Replies that the main loop makes, part by part, for the server's thread to send.
 *
 * Replies take turns, each only a little ahead of its client, and the loop rests between two turns.
 * So however many clients there are, and however slow, jobs keep the greater part of the loop. */

#pragma once

#include <rota/rota.h>

typedef struct ReplyQueue ReplyQueue;
typedef struct Reply Reply;

/* Both are called on the main loop's thread, while the server's is not running. */
ReplyQueue *reply_queue_new(RotaScheduler *loop, RotaScheduler *server);
void reply_queue_free(ReplyQueue *queue);

/* On the main loop's thread, once that loop has ended: ends the replies that have begun. */
void reply_queue_finish(ReplyQueue *queue);

/* The main loop's side */

/* About how many bytes a turn should add to an answer. */
#define TURN_SIZE ((size_t)32 * 1024)

/* What one turn makes. */
typedef struct {
    GString *text;
    unsigned status; /* HTTP's, and 200 unless it is set. Once text has gone out, any other breaks
                        the answer off. */
} ReplyPart;

typedef enum { TURN_AGAIN, TURN_WHEN_WOKEN, TURN_WAS_LAST } NextTurn;

typedef struct {
    const char *content_type;
    NextTurn (*turn)(Reply *reply, gpointer state, ReplyPart *part);

    /* Optional. On the loop's thread if there was a turn, and otherwise on the server's. */
    GDestroyNotify free;

    /* Optional. Ends an answer that has begun, when there will be no more turns. */
    void (*finish)(gpointer state, ReplyPart *part);

    /* The answer is lines of JSON with long silences between them. Once it has begun, a status
     * changes nothing, and an error is only its last line. */
    bool is_stream;
} ReplyKind;

/* Asks for another turn. It is a CallFunc. */
void reply_wake(gpointer data);

/* The server's side */

/* `func` is called with `data` whenever the answer has grown or ended. It takes `state`. */
Reply *reply_new(ReplyQueue *queue, const ReplyKind *kind, gpointer state, RotaFunc func,
                 gpointer data);

/* Abandons the reply, however far it has come. */
void reply_drop(Reply *reply);

/* Drops it only if it has had no turn, and so has changed nothing. */
bool reply_withdraw(Reply *reply);

typedef struct {
    size_t size; /* of the text that is there to take */
    unsigned status;
    bool is_over; /* no more will come than that */
} ReplyProgress;

ReplyProgress reply_progress(Reply *reply);

/* Moves text into `buffer`. `size` is at most what reply_progress() said. */
void reply_take(Reply *reply, char *buffer, size_t size);
