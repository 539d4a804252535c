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
    values_ref(copy->values);
    return copy;
}

void rota_record_free(RotaRecord *copy)
{
    if (copy)
        values_unref(copy->values);
    g_free(copy);
}

Values *failure_to_values(const Failure *failure)
{
    g_autofree char *run = g_strdup_printf("%" G_GINT64_FORMAT, failure->run);

    /* clang-format off */
    return values_new((const char *const[]){
        "failed.job", failure->job,
        "failed.run", run,
        "failed.status", rota_status_name(failure->status),
        "failed.message", failure->message ? failure->message : "",
        "failed.output", failure->output ? failure->output : "",
        NULL,
    });
    /* clang-format on */
}

Failure failure_from_values(const Values *values)
{
    const char *run = values_get(values, "failed.run");
    Failure failure = {
        .job = values_get(values, "failed.job"),
        .run = run ? g_ascii_strtoll(run, NULL, 10) : 0,
        .message = values_get(values, "failed.message"),
        .output = values_get(values, "failed.output"),
    };

    for (RotaStatus status = 0; status < ROTA_STATUS_COUNT; status++) {
        if (g_strcmp0(values_get(values, "failed.status"), rota_status_name(status)) == 0)
            failure.status = status;
    }
    return failure;
}
