/* Spells the parts of a run's record as text. */

#include "model/record.h"

#include "lib/base/time.h"

const char *const rota_status_names[ROTA_STATUS_COUNT] = {
    "running",     "ok",      "failed", "timeout",  "cancelled",
    "interrupted", "skipped", "missed", "deferred",
};

const char *const rota_cause_names[ROTA_CAUSE_COUNT] = {
    "schedule", "catch-up", "startup",  "boot",  "after",   "trigger", "failure", "recovery",
    "retry",    "resume",   "backfill", "event", "success", "output",  "late",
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

RotaInstant record_began(const RotaRecord *record)
{
    const char *began = values_get(record->values, VALUE_BEGAN);

    return began ? g_ascii_strtoll(began, NULL, 10) : record->started;
}

RotaDuration record_time_spent(const RotaRecord *record)
{
    return MAX(record->started - record_began(record), 0);
}

/* As 2027-01-05. */
static DateText date_format(RotaInstant instant, const RotaZone *zone)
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

Values *news_to_values(const News *news)
{
    g_autofree char *run = g_strdup_printf("%" G_GINT64_FORMAT, news->run);

    /* clang-format off */
    return values_new((const char *const[]){
        "about.cause", rota_cause_name(news->cause),
        "about.job", news->job,
        "about.run", run,
        "about.status", news->status,
        "about.message", news->message ? news->message : "",
        "about.output", news->output ? news->output : "",
        "about.due", news->due,
        "about.date", news->date,
        NULL,
    });
    /* clang-format on */
}

/* A call from format 1 names no cause. */
News news_from_values(const Values *values)
{
    const char *run = values_get(values, "about.run");
    const char *cause = values_get(values, "about.cause");
    News news = {
        .job = values_get(values, "about.job"),
        .run = run ? g_ascii_strtoll(run, NULL, 10) : 0,
        .status = values_get(values, "about.status"),
        .message = values_get(values, "about.message"),
        .output = values_get(values, "about.output"),
        .due = values_get(values, "about.due"),
        .date = values_get(values, "about.date"),
    };

    news.cause = g_strcmp0(news.status, "ok") == 0 ? ROTA_CAUSE_RECOVERY : ROTA_CAUSE_FAILURE;
    for (RotaCause each = 0; cause && each < ROTA_CAUSE_COUNT; each++) {
        if (g_str_equal(cause, rota_cause_name(each)))
            news.cause = each;
    }
    return news;
}
