/* What is known about one run, as the log, the history and the control socket share it. */

#pragma once

#include <rota/rota.h>

#include "model/spec.h"

/* These values are stored, so new ones go at the end. */
typedef enum {
    ROTA_STATUS_RUNNING,
    ROTA_STATUS_OK,
    ROTA_STATUS_FAILED,
    ROTA_STATUS_TIMEOUT,
    ROTA_STATUS_CANCELLED,
    ROTA_STATUS_INTERRUPTED,
    ROTA_STATUS_SKIPPED,
    ROTA_STATUS_MISSED,
    ROTA_STATUS_DEFERRED,
    ROTA_STATUS_COUNT
} RotaStatus;

/* Why there is a run. These values are stored, so new ones go at the end. */
typedef enum {
    ROTA_CAUSE_SCHEDULE,
    ROTA_CAUSE_CATCH_UP,
    ROTA_CAUSE_STARTUP,
    ROTA_CAUSE_BOOT,
    ROTA_CAUSE_AFTER,
    ROTA_CAUSE_TRIGGER,
    ROTA_CAUSE_FAILURE,
    ROTA_CAUSE_RECOVERY,
    ROTA_CAUSE_RETRY,
    ROTA_CAUSE_RESUME,
    ROTA_CAUSE_BACKFILL,
    ROTA_CAUSE_EVENT,
    ROTA_CAUSE_SUCCESS,
    ROTA_CAUSE_OUTPUT,
    ROTA_CAUSE_LATE,
    ROTA_CAUSE_COUNT
} RotaCause;

/* How a run came to have its slot. Its retries and its followers have the same. These values are
 * stored, and a follower of several kinds takes the highest. */
typedef enum {
    SLOT_NONE, /* it has none, and `due` is when it, or the run at the top of its chain, was asked
                  for */
    SLOT_CURRENT,
    SLOT_REPAIRED,  /* a plain trigger has taken one that failed */
    SLOT_CAUGHT_UP, /* one of several under `catch-up: all`. From here on, each has a run of every
                       follower */
    SLOT_CHOSEN,    /* by `--due` */
    SLOT_BACKFILLED,
    SLOT_KIND_COUNT
} SlotKind;

/* Whether somebody asked for the slot, which may so have been run before. */
static inline bool slot_is_rerun(SlotKind kind)
{
    return kind == SLOT_REPAIRED || kind >= SLOT_CHOSEN;
}

/* Each attempt is a run of its own. A record owns nothing: its holder keeps what it points to.
 * Each member has a row in fields.c. */
typedef struct RotaRecord {
    int64_t id;
    const char *job;
    RotaStatus status;
    RotaCause cause;
    unsigned attempt;    /* from 1 */
    unsigned resumes;    /* earlier attempts that were resumed, which `retry` does not count */
    RotaInstant due;     /* its slot, or when it was asked for; the first slot, if it has several */
    RotaInstant started; /* ROTA_NEVER if it has not */
    RotaInstant finished; /* likewise */
    int64_t count;        /* 1, or the number of consecutive slots that did not run */
    const char *message;  /* NULL for none */
    const char *node;     /* where it ran, in a cluster; otherwise NULL */
    Values *values;       /* that it is given */
    Values *results;      /* that it has set, by their plain names */
    SlotKind slot_kind;
    RotaInstant ready; /* from when it could have started; 0 in format 1: see record_ready() */

    /* What its processes used; 0 if that is not known. */
    RotaDuration cpu;
    int64_t peak_memory; /* bytes */
} RotaRecord;

/* As JSON and the log spell them: "ok", "catch-up". */
extern const char *const rota_status_names[ROTA_STATUS_COUNT];
extern const char *const rota_cause_names[ROTA_CAUSE_COUNT];
const char *rota_status_name(RotaStatus status);
const char *rota_cause_name(RotaCause cause);

/* Whether the status is one that `on-failure` is for. */
bool rota_status_is_failure(RotaStatus status);

/* A copy that owns what it points to. The caller frees it, on any thread. */
RotaRecord *rota_record_copy(const RotaRecord *record);
void rota_record_free(RotaRecord *copy);

/* The same in the memory of an earlier copy, which may be NULL. `record` must not point into it. */
RotaRecord *rota_record_replace(RotaRecord *copy, const RotaRecord *record);

static inline RotaInstant record_ready(const RotaRecord *record)
{
    return record->ready ? record->ready : record->due;
}

/* Whether rota gave it no go, as opposed to a run that found nothing to do. */
static inline bool record_was_passed_over(const RotaRecord *record)
{
    return record->status == ROTA_STATUS_SKIPPED && record->started == ROTA_NEVER;
}

/* Whether it is no run, but tells that the job's watcher has failed. */
static inline bool record_is_of_watcher(const RotaRecord *record)
{
    return record->cause == ROTA_CAUSE_EVENT && !record->values;
}

/* Whether it did its work, or found that there was none. */
static inline bool record_is_done(const RotaRecord *record)
{
    return record->status == ROTA_STATUS_OK ||
           (record->status == ROTA_STATUS_SKIPPED && record->started != ROTA_NEVER);
}

/* When it started, or the first of the attempts that were deferred before it. */
RotaInstant record_began(const RotaRecord *record);

/* How much of its job's timeout had gone by when it started: that goes on through a deferral. */
RotaDuration record_time_spent(const RotaRecord *record);

/* When its first attempt was asked for, or was due. */
RotaInstant record_asked(const RotaRecord *record);

/* Whether its leaders' runs set it off, or the attempt before it. */
static inline bool record_follows(const RotaRecord *record)
{
    return values_get(record->values, VALUE_FOLLOWS) != NULL;
}

/* Whether it is an attempt for an event, or follows one. */
static inline bool record_is_for_event(const RotaRecord *record)
{
    return record->values && values_get(record->values, VALUE_EVENT);
}

/* Whether it is one of many that were asked for in bulk, and so lets every other run go ahead. */
static inline bool record_gives_way(const RotaRecord *record)
{
    return record->slot_kind == SLOT_BACKFILLED || record_is_for_event(record);
}

typedef struct {
    char text[12];
} DateText;

/* The date of its `due`, in the zone of the job whose slot that is. `job` is its own. */
DateText record_date(const RotaRecord *record, const JobSpec *job);

/* What a handler is told of the run that it was called for, in the values `about.job` and so on. */
typedef struct {
    RotaCause cause; /* of the handler's first attempt */
    const char *job; /* NULL in the values of any other run */
    int64_t run;     /* 0 for news that is of no run */
    const char *status;
    const char *message;
    const char *output;
    const char *due, *date; /* as that run had them; NULL in a call from format 1 */
} News;

/* The caller owns a reference. A `message` or an `output` that is NULL becomes empty. */
Values *news_to_values(const News *news);

/* The result lasts as long as the values do. */
News news_from_values(const Values *values);

/* Whether it says that the job has failed, or has recovered. */
static inline bool news_is_of_failing(const News *news)
{
    return news->job && (news->cause == ROTA_CAUSE_FAILURE || news->cause == ROTA_CAUSE_RECOVERY);
}

/* The job whose news the run is to handle; NULL if it is no handler's. */
static inline const char *record_about(const RotaRecord *record)
{
    return record->values ? values_get(record->values, "about.job") : NULL;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaRecord, rota_record_free)
