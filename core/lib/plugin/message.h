/* What a run tells its job. One struct carries it all the way, through a socket if need be. */

#pragma once

#include <rota/rota.h>

enum {
    ROTA_LONGEST_MESSAGE = 16 << 10, /* bytes of a log or failure message; the rest is cut off */
    ROTA_LARGEST_OUTPUT = 16 << 10,  /* bytes of output in one message */
    ROTA_LARGEST_CHECKPOINT = 1 << 20,
    ROTA_LARGEST_RESULT = 64 << 10, /* bytes of its name and its value */
    ROTA_LARGEST_EVENT = 64 << 10,  /* bytes of its key and its params */
};

#define ROTA_LONGEST_DEFERRAL (3650 * ROTA_DAY)

/* A new kind needs only a sender, and a case in the listener that cares. It may carry two numbers
 * that are not negative, and a text of up to ROTA_LONGEST_MESSAGE, in which secrets get masked. */
enum {
    ROTA_MESSAGE_LOG,        /* `level` and a text */
    ROTA_MESSAGE_OUTPUT,     /* `stream` and bytes */
    ROTA_MESSAGE_PROGRESS,   /* `done` of `total` */
    ROTA_MESSAGE_CHECKPOINT, /* bytes */
    ROTA_MESSAGE_SPAWNED,    /* `pid` has started, and leads a session of its own */

    /* The run leaves processes running. The receiver owns `fd`, the pipe of their `stream`, unless
     * it is -1. There is one of these for each such pipe, and at least one. */
    ROTA_MESSAGE_LEFT,
    ROTA_MESSAGE_RESULT, /* bytes: NAME=value */
    ROTA_MESSAGE_USAGE,  /* `cpu` and `peak_memory` as in RotaRecord; it replaces an earlier one */
    ROTA_MESSAGE_SYNC,   /* first: counts from 1. The run waits for rota_run_confirm_sync() */
    ROTA_MESSAGE_DEFER,  /* before ENDING_DEFERRED: `delay`, and the bytes of the checkpoint */

    /* first: as for ROTA_MESSAGE_SYNC. bytes: the key, which is empty for none, and each
     * NAME=value, with a NUL after each. */
    ROTA_MESSAGE_FIRE,
    ROTA_MESSAGE_KINDS
};

/* It does not own its bytes. */
typedef struct {
    unsigned kind;
    union {
        int64_t first, level, stream, done, pid, cpu, delay;
    };
    union {
        int64_t second, total, fd, peak_memory;
    };
    const char *bytes;
    size_t size;
} RotaMessage;

typedef void (*RotaMessageFunc)(gpointer data, const RotaMessage *message);

typedef enum {
    ENDING_DONE,
    ENDING_FAILED,
    ENDING_GAVE_UP,
    ENDING_SKIPPED,
    ENDING_DEFERRED,
    ENDING_STOPPED, /* it was asked to stop before it had ended by itself */
} Ending;
