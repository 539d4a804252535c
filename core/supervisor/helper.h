/* The parent's end of one rota-helper process. Whatever comes from it may be false. */

#pragma once

#include "lib/plugin/image.h"
#include "lib/plugin/process.h"
#include "supervisor/cgroup.h"
#include "supervisor/poll-task.h"
#include "supervisor/wire.h"

enum { HELPER_WIRE_FD = 3, HELPER_IMAGE_FD };

/* How long a helper has to close its job state and exit, once the daemon has hung up. */
#define HELPER_EXIT_TIMEOUT (2 * ROTA_SECOND)

/* The value is the number of pipes that it takes. */
typedef enum { OUTPUT_DROPPED, OUTPUT_MERGED, OUTPUT_SPLIT } HelperOutput;

typedef struct {
    RotaProcess process;
    Wire wire;
    int outputs[2];           /* what it prints, by HelperOutput; -1 for none. They do not block */
    struct pollfd watched[4]; /* what the main loop last waited for */
    Cgroup *cgroup;           /* NULL for none */
    uint64_t plugin_key; /* as in Order, while any job of its plugin may have it; otherwise 0 */
    RotaDuration cpu;    /* what it had used by the end of its last run */
} Helper;

#define HELPER_PROGRAM "rota-helper"

/* Starts `program` for the plugin at `path`, whose copy is `image_fd` unless that is -1. It takes
 * `cgroup`, which may be NULL. The caller owns the result. */
Helper *helper_new(const char *program, const char *path, int image_fd, HelperOutput output,
                   Cgroup *cgroup, GError **error);

/* Waits for its exit, its output and, with `reads_wire`, its messages. */
RotaPause helper_pause(Helper *helper, bool reads_wire, RotaUptime deadline);

/* Kills the helper if it still runs, and blocks until it is reaped. */
void helper_free(Helper *helper);

/* Blocks until the answer to what was just sent, for at most `limit`. The error says what became of
 * the helper, as the end of a sentence; it is then dead. */
bool helper_await(Helper *helper, RotaDuration limit, RotaMessage *answer, GError **error);

/* Hangs up, and blocks until the helper has exited or the deadline has come. */
void helper_dismiss(Helper *helper, RotaUptime deadline);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Helper, helper_free)
