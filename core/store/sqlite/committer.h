/* Decides when the backlog goes to the writing thread, and answers those who wait for that. */

#pragma once

#include "store/backend.h"
#include "store/sqlite/backlog.h"

typedef struct Committer Committer;

/* Blocks while it reads the jobs' state into `store`, whose trouble it reports from then on. It
 * fails as store_open() does. The caller owns it; its arguments must outlast it. */
Committer *committer_new(LocalStore *store, Backlog *backlog, const StoreSetup *setup,
                         Folder *folder, GError **error);

/* Blocks while it writes all that is pending. Nobody is answered. */
void committer_free(Committer *self);

/* Tells that the backlog has grown. It is written within a moment. */
void committer_write_soon(Committer *self);

/* Calls `func` once the claims in the backlog are committed, as store_claim() says. */
void committer_await_claims(Committer *self, bool are_packed, ClaimedFunc func, gpointer data);

/* As store_sync(). Calls are answered in order, and never before this returns. */
void committer_await_all(Committer *self, SyncedFunc func, gpointer data);

/* Commits even if nothing is pending, which checks the files and records that the daemon lives. */
void committer_touch(Committer *self);

/* Has the next commit rebuild the database, in which a reader has found this damage. */
void committer_repair(Committer *self, const GError *damage);

/* Prunes every job's history to new limits. */
void committer_set_limits(Committer *self, const HistoryLimits *limits);
