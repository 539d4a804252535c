/* Carries errands from the server's thread to the main loop, and their answers back.
 *
 * Errands take turns, each only a little ahead of its client, and the loop rests between two turns.
 * So however many clients there are, and however slow, jobs keep the greater part of the loop. */

#pragma once

#include <rota/rota.h>

typedef struct Relay Relay;
typedef struct Errand Errand;

/* Both are called on the main loop's thread, while the server's is not running. */
Relay *relay_new(RotaScheduler *loop, RotaScheduler *server);
void relay_free(Relay *relay);

/* On the main loop's thread, once that loop has ended: has errands say their last words. */
void relay_finish(Relay *relay);

/* The main loop's side */

/* About how many bytes a turn should add to an answer. */
#define TURN_SIZE ((size_t)32 * 1024)

/* What one turn makes. */
typedef struct {
    GString *text;
    unsigned status; /* HTTP's, and 200 unless it is set. Once text has gone out, any other breaks
                        the answer off. */
} Part;

typedef enum { TURN_AGAIN, TURN_WHEN_WOKEN, TURN_WAS_LAST } NextTurn;

typedef struct {
    const char *content_type;
    NextTurn (*turn)(Errand *errand, gpointer state, Part *part);

    /* Optional. On the loop's thread if there was a turn, and otherwise on the server's. */
    GDestroyNotify free;

    /* Optional. Ends an answer that has begun, when there will be no more turns. */
    void (*finish)(gpointer state, Part *part);

    /* The answer is lines of JSON with long silences between them. Once it has begun, a status
     * changes nothing, and an error is only its last line. */
    bool is_stream;
} ErrandKind;

void errand_wake(Errand *errand);

/* The server's side */

/* `func` is called with `data` whenever the answer has grown or ended. It takes `state`. */
Errand *errand_new(Relay *relay, const ErrandKind *kind, gpointer state, RotaFunc func,
                   gpointer data);

/* Gives the errand up, however far it has come. */
void errand_drop(Errand *errand);

/* Drops it only if it has had no turn, and so has changed nothing. */
bool errand_withdraw(Errand *errand);

typedef struct {
    size_t size; /* of the text that is there to take */
    unsigned status;
    bool is_over; /* no more will come than that */
} Progress;

Progress errand_progress(Errand *errand);

/* Moves text into `buffer`. `size` is at most what errand_progress() said. */
void errand_take(Errand *errand, char *buffer, size_t size);
