/* Reads the daemon's file again, off the main loop, and puts it in force if it is sound.
 *
 * Everything here, callbacks included, happens on the scheduler's thread. */

#pragma once

#include "control/control.h"
#include "daemon/systemd.h"
#include "runners/quarantine.h"
#include "web/web.h"

/* The caller owns it, and the arguments must outlast it. The last may be NULL. */
Reloader *reloader_new(RotaScheduler *scheduler, Systemd *systemd, const Quarantine *quarantine);

/* Waits for a reload that is under way, and drops its result. */
void reloader_free(Reloader *reloader);

/* From now on, leaves each file that comes into force with the supervisor. The first load then
 * falls back on the one that the last daemon left, or with `prefers_last` begins with that. */
void reloader_continue(Reloader *reloader, SupervisorLink *supervisor, bool prefers_last);

/* Reads the daemon's file for the first time, as config_load() does. It blocks. */
Config *reloader_load(Reloader *reloader, const char *path, GError **error);

/* Call it once the daemon has the jobs of that file. It fills in the daemon's fields for reloads.
 */
void reloader_attach(Reloader *reloader, Daemon *daemon);

/* Has each reload renew the server's tokens and certificate. Withdraw it with a NULL `web` before
 * it closes; that waits for a reading of those files. */
void reloader_set_web(Reloader *reloader, const WebModule *module, Web *web);

/* From now on, reloads whenever the file, an include or a plugin changes. */
bool reloader_watch(Reloader *reloader, GError **error);

/* Asks for a reload that begins after this call. `func` may be NULL; it is not called once the
 * reloader is freed. */
void reloader_reload(Reloader *reloader, ReloadedFunc func, gpointer data);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reloader, reloader_free)
