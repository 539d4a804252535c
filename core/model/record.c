/* Spells the parts of a run's record as text. */

#include "model/record.h"

#include "lib/base/time.h"

const char *const rota_status_names[ROTA_STATUS_COUNT] = {
    "running",     "ok",      "failed", "timeout",  "cancelled",
    "interrupted", "skipped", "missed", "deferred",
};

const char *const rota_cause_names[ROTA_CAUSE_COUNT] = {
    "schedule", "catch-up", "startup", "boot",   "after",    "trigger",
    "failure",  "recovery", "retry",   "resume", "backfill", "event",
};

const char *rota_status_name(RotaStatus status)
{
    return rota_status_names[status];
}

const char *rota_cause_name(RotaCause cause)
{
    return rota_cause_names[cause];
}

bool rota_status_is_failure(RotaStatus status)
{
    return status == ROTA_STATUS_FAILED || status == ROTA_STATUS_TIMEOUT ||
           status == ROTA_STATUS_INTERRUPTED || status == ROTA_STATUS_MISSED;
}

RotaInstant record_asked(const RotaRecord *record)
{
    const char *asked = values_get(record->values, VALUE_ASKED);

    return asked ? g_ascii_strtoll(asked, NULL, 10) : record->due;
}

RotaDuration record_time_spent(const RotaRecord *record)
{
    const char *began = values_get(record->values, VALUE_BEGAN);

    return began ? MAX(record->started - g_ascii_strtoll(began, NULL, 10), 0) : 0;
}

DateText date_format(RotaInstant instant, const RotaZone *zone)
{
    DateText date;

    g_strlcpy(date.text, rota_instant_format_at(instant, rota_zone_offset(zone, instant)).text,
              sizeof "2027-01-05");
    return date;
}

DateText record_date(const RotaRecord *record, const JobSpec *job)
{
    const char *given = values_get(record->values, VALUE_DATE);
    const JobSpec *clock = record->slot_kind != SLOT_NONE ? job->chain.clock : NULL;
    DateText date;

    if (!given)
        return date_format(record->due, (clock ? clock : job)->when.zone);
    g_strlcpy(date.text, given, sizeof date.text);
    return date;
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
        failure->due ? "failed.due" : NULL, failure->due,
        "failed.date", failure->date,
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
        .due = values_get(values, "failed.due"),
        .date = values_get(values, "failed.date"),
    };

    for (RotaStatus status = 0; status < ROTA_STATUS_COUNT; status++) {
        if (g_strcmp0(values_get(values, "failed.status"), rota_status_name(status)) == 0)
            failure.status = status;
    }
    return failure;
}
