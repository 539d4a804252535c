/* What the daemon and the supervisor say to each other, and the memory that they share.
 *
 * The daemon sends orders. The supervisor reports each run's messages in one sequence, and keeps
 * them until the daemon has stored what they came to. So a new daemon hears them again.
 *
 * After an upgrade the supervisor is older than the daemon and its helpers. Whatever would mislead
 * the older one needs a new PROTOCOL_VERSION: a change to this file, to the framing or the limits
 * in wire.c, or to the forms of lib/plugin/exec.c and ROTA_EXEC_REQUEST. So does a change to what
 * one daemon leaves for the next, in notes and summaries. */

#pragma once

#include <stdatomic.h>

#include "model/limits.h"
#include "supervisor/wire.h"

enum { PROTOCOL_VERSION = 1 };

G_STATIC_ASSERT(ROTA_MESSAGE_KINDS == 11); /* an older supervisor refuses a helper's new kind */

#define SUPERVISOR_PROGRAM "rota-supervisor"

/* Set for the daemon: the version, then the descriptors of the socket, of the SharedPage and of a
 * socket for sd_notify(3), with spaces between. The last is -1 without systemd. */
#define SUPERVISOR_VARIABLE "ROTA_SUPERVISOR"

/* A supervisor that has no daemon of its own serves this socket, until its caller hangs up. */
enum { PRIVATE_SOCKET_FD = 3 };

/* The byte of the state folder's lock file on which the supervisor has a POSIX lock, so that the
 * folder is seen to be taken between two daemons too. */
enum { SUPERVISOR_LOCK_BYTE = 2 };

/* Kinds of RotaMessage. Those about one run have its id in their label. */
enum {
    ORDER_START = 200, /* bytes: an Order; first: an ImageSource */
    ORDER_STOP,        /* first: a RotaStatus; second: the grace; bytes: the reason */
    ORDER_SAFE_UNTIL,  /* first: as in Order */
    ORDER_SYNCED,      /* as WIRE_SYNCED */
    ORDER_SUMMARY,     /* bytes, which stand for the run's messages up to the sequence `first` */
    ORDER_CONFIRM,     /* the run's end is stored */
    ORDER_DISMISS,     /* first: the key of an idle helper */
    ORDER_LOCK,        /* the state folder's lock file is attached */
    ORDER_FILE,        /* a snapshot of the file in force is attached; first: its fingerprint */
    ORDER_FINISH,      /* no daemon will follow: stop reading what runs have left */

    /* A run's own messages come too, and WIRE_END with the uptime as its `second`. */
    REPORT_HELD,     /* bytes: HELD_TYPE. A new daemon first gets one for each run */
    REPORT_ALL_HELD, /* and then this; the last ORDER_FILE again, unless `second` is 0 */
    REPORT_STOPPING, /* as ORDER_STOP */
    REPORT_LEFT,     /* before the end: it leaves processes; first: whether they may print */
    REPORT_CLOSED,   /* they will print no more; bytes: why not, if that is early */
    REPORT_FINISHED, /* answers ORDER_FINISH */
};

/* Where the copy of a run's plugin is. */
typedef enum { IMAGE_NONE, IMAGE_ATTACHED, IMAGE_LAST_ATTACHED } ImageSource;

/* Whether it has ended, is confirmed and has left processes that may print; its note, its summary.
 */
#define HELD_TYPE "(bbbayay)"

/* What to run. It owns nothing. */
typedef struct {
    RotaDuration timeout; /* ROTA_NEVER for none */
    RotaUptime began;     /* from when that counts */
    RotaDuration grace;

    /* Until then it may go on without its node's lease: 0 for not at all, and ROTA_NEVER outside a
     * cluster. */
    RotaUptime safe_until;
    Limits limits;
    bool split_output;
    char *tag; /* NULL for none */
    char *dir; /* of the job's file */

    /* The rest of the run: as RotaRunInput.command, or for a helper as pack_input() gives it. */
    GBytes *work;
    GBytes *note; /* for the next daemon */

    /* For process mode; `helper` is NULL for a command. */
    char *helper, *plugin_path, *plugin_name;
    int64_t helper_key;  /* under which the helper is kept between runs */
    uint64_t plugin_key; /* runs with the same may take turns in a helper; 0 for none */
    RotaUptime expires;
} Order;

/* The caller owns the result. */
GBytes *order_pack(Order *order);

/* The caller owns the order's bytes. */
Order order_unpack(const RotaMessage *message, RotaArena *texts);

/* Bytes as a floating variant, where NULL is none; and the other way round, for the caller to own.
 */
GVariant *variant_of_bytes(GBytes *bytes);
GBytes *bytes_in_variant(GVariant *tuple, size_t index);

/* When so much of its lease has passed without a renewal, a node stops its runs, or kills them: all
 * but those that outlive it. The second is the supervisor's, for a daemon that is frozen or gone.
 */
enum { LEASE_STOP_PERCENT = 66, LEASE_LAST_STOP_PERCENT = 75, LEASE_KILL_PERCENT = 90 };

typedef enum {
    DAEMON_STARTING,
    DAEMON_SERVING,
    DAEMON_LEAVING, /* it makes way for another */
    DAEMON_STOPPED, /* its exit is meant */
} DaemonStage;

typedef enum { SHUTDOWN_NONE, SHUTDOWN_DRAIN, SHUTDOWN_NOW } Shutdown;

/* What has to be known even if the daemon is stuck, or dies in the middle of a step. */
typedef struct {
    _Atomic int stage;    /* a DaemonStage */
    _Atomic int shutdown; /* the Shutdown that has been asked for */

    /* The daemons write these. */
    _Atomic int64_t logged;     /* the sequence up to which the log is written */
    _Atomic RotaUptime renewed; /* when the node's lease last was; 0 outside a cluster */
    _Atomic RotaDuration lease; /* its length */
    _Atomic RotaDuration drain; /* the file's */
    RotaUptime first_served;    /* 0 until a daemon has */

    /* The digest of the daemon's file, while each run that may have started is held, if its job is
     * one whose runs are. Otherwise 0. */
    uint64_t holds_runs_of;

    /* The supervisor writes these, while there is no daemon. */
    uint64_t id; /* tells it from other supervisors */
    RotaUptime last_served;
    bool owes_reload; /* a SIGHUP has come since the last daemon */
    int crash;        /* how the last daemon died, as waitpid(2) gives it; -1 if it did not */
    unsigned crashes; /* in all */
} SharedPage;

/* For how long earlier daemons have served; 0 if this is the first. */
static inline RotaDuration page_served(const SharedPage *page)
{
    return page && page->last_served ? page->last_served - page->first_served : 0;
}

/* Asks for a further Shutdown, for the `count`th signal to stop. From any thread or process. */
void page_ask_shutdown(SharedPage *page, int signal, unsigned count);

/* So many signals to stop end rota at once. */
enum { LAST_STOP_SIGNAL = 3 };

/* WatchdogSec= of the service whose main process that is; 0 for none. */
RotaDuration watchdog_time(pid_t main_process);
