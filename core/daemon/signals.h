/* Watches for SIGHUP, SIGINT and SIGTERM on a thread, which works even if the main loop is stuck.
 */

#pragma once

#include <rota/rota.h>
#include <sys/types.h>

typedef struct Signals Signals;

/* Called on the watcher's thread with a signal's number, or with 0 when the deadline has passed. It
 * may set a new deadline. `sender` is 0 if it is not known. */
typedef void (*SignalFunc)(int number, pid_t sender, RotaUptime *deadline, gpointer data);

/* Blocks those signals, so that they interrupt no call and wait until they are watched. It is for
 * the daemon, before any thread exists. */
void signals_block(void);

/* `deadline` may be ROTA_NEVER. A SIGHUP that is ignored, as under nohup, stays so unless it is
 * blocked. The caller owns the result; a process has at most one. */
Signals *signals_watch(RotaUptime deadline, SignalFunc func, gpointer data);
void signals_free(Signals *signals);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Signals, signals_free)
