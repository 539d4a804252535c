/* The one connection that writes to the SQLite store. It blocks, and threads take turns at it. */

#pragma once

#include "store/backend.h"

typedef struct Writer Writer;

typedef enum { VERDICT_NONE, VERDICT_SOUND, VERDICT_UNREADABLE } Verdict;

typedef struct {
    GPtrArray *packed;  /* of PackedClaims */
    GPtrArray *batches; /* of Batch, oldest first */
    HistoryLimits limits;
    RotaInstant now;
    RotaUptime uptime; /* at `now` */
    int64_t last_run_id;
    bool syncs;          /* it must outlast a power cut */
    bool is_awaited;     /* runs start when it has ended */
    bool prunes;         /* the history of a few more jobs */
    bool restarts_sweep; /* pruning goes back to the first job */
    Verdict verdict;     /* of the check that an earlier one asked for, if that has just come */
    GError *damage;      /* what a reader has found since the last one; NULL for none */

    /* What came of it. */
    GError *error;
    Saved *loaded;    /* set by the first that could read the jobs' state; the caller owns it */
    uint64_t home;    /* as store_home() */
    bool is_lost;     /* the folder or the database is another daemon's */
    bool has_rebuilt; /* it made the database anew */
    bool wants_check; /* the file is too large to check now; it stays as it is until that is done */
    bool ended_sweep; /* pruning reached the last job */
} Commit;

/* It reads nothing before its first transaction. The caller owns it. */
Writer *writer_new(Folder *folder, uint64_t boot);
void writer_free(Writer *writer);

/* Writes all of a transaction or nothing, and nothing before it has read the jobs' state. After a
 * failure it connects anew. A database that has since been deleted or damaged is rebuilt first. */
void writer_commit(Writer *writer, Commit *commit);
