/* Finds every process of a run, signals it, and tells when none is left.
 *
 * A process is the run's if it is in its cgroup or in a session that it began, carries the run's
 * tag, has a parent that is the run's, or shares a session with such a process. Any thread may call
 * these functions, and only rota_sweep_flush() waits for /proc to be read. */

#pragma once

#include <rota/rota.h>
#include <sys/types.h>

typedef struct RotaSweep RotaSweep;

/* `tag` may be NULL, and counts only in sessions that began after `since`. The caller owns the
 * result, which does nothing until it is started. */
RotaSweep *rota_sweep_new(const char *tag, RotaUptime since);
void rota_sweep_free(RotaSweep *sweep);

/* A session that was still the run's at `seen`. Later its number may have been given to another. */
void rota_sweep_add_session(RotaSweep *sweep, pid_t leader, RotaUptime seen);

/* Lends it the folder of a cgroup whose processes are all the run's, but for this one's session. */
void rota_sweep_set_cgroup(RotaSweep *sweep, int fd);

/* Watches the processes until they are gone. `signal` is 0 to do no more, SIGTERM for those that
 * are there now and have not had it, or SIGKILL for all from now on. Only SIGKILL reaches a child
 * of this process whose session was not added, such as one that a plugin's .stop has started. */
void rota_sweep_start(RotaSweep *sweep, int signal);

/* Whether nothing has been left since the last start. Ask again after ROTA_PROCESS_POLL. */
bool rota_sweep_is_done(RotaSweep *sweep);

/* Whether a process was there to get SIGKILL. */
bool sweep_has_killed(RotaSweep *sweep);

/* Blocks until every sweep has sent the signals that it owes. For a process that is about to end.
 */
void rota_sweep_flush(void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaSweep, rota_sweep_free)
