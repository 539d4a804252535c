/* Names and copies the parts of a run's record. */

#include "model/record.h"

#include <string.h>

const char *rota_status_name(RotaStatus status)
{
    static const char *const names[ROTA_STATUS_COUNT] = {
        "running", "ok", "failed", "timeout", "cancelled", "interrupted", "skipped", "missed",
    };

    return names[status];
}

const char *rota_cause_name(RotaCause cause)
{
    static const char *const names[ROTA_CAUSE_COUNT] = {
        "schedule", "catch-up", "startup",  "boot",  "after",
        "trigger",  "failure",  "recovery", "retry", "resume",
    };

    return names[cause];
}

bool rota_status_is_failure(RotaStatus status)
{
    return status == ROTA_STATUS_FAILED || status == ROTA_STATUS_TIMEOUT ||
           status == ROTA_STATUS_INTERRUPTED || status == ROTA_STATUS_MISSED;
}

static size_t size_of(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *place(char **room, const char *text)
{
    char *start = *room;

    if (!text)
        return NULL;
    *room = stpcpy(start, text) + 1;
    return start;
}

/* The texts follow the record in one block, since thousands are copied each second. */
RotaRecord *rota_record_copy(const RotaRecord *record)
{
    size_t texts = size_of(record->job) + size_of(record->message) + size_of(record->node);
    RotaRecord *copy = g_malloc(sizeof *copy + texts);
    char *room = (char *)(copy + 1);

    *copy = *record;
    copy->job = place(&room, record->job);
    copy->message = place(&room, record->message);
    copy->node = place(&room, record->node);
    rota_failure_ref(copy->failure);
    return copy;
}

void rota_record_free(RotaRecord *copy)
{
    if (copy)
        rota_failure_unref(copy->failure);
    g_free(copy);
}

RotaFailure *rota_failure_new(const char *job, int64_t run, RotaStatus status, const char *message,
                              const char *output)
{
    RotaFailure *failure = g_atomic_rc_box_new(RotaFailure);

    *failure = (RotaFailure){
        .job = g_strdup(job),
        .run = run,
        .status = status,
        .message = g_strdup(message ? message : ""),
        .output = g_strdup(output ? output : ""),
    };
    return failure;
}

RotaFailure *rota_failure_ref(RotaFailure *failure)
{
    return failure ? g_atomic_rc_box_acquire(failure) : NULL;
}

static void clear_failure(gpointer data)
{
    RotaFailure *failure = data;

    g_free(failure->job);
    g_free(failure->message);
    g_free(failure->output);
}

void rota_failure_unref(RotaFailure *failure)
{
    if (failure)
        g_atomic_rc_box_release_full(failure, clear_failure);
}
