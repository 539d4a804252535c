/* Reads and writes the columns that several statements share. */

#include "cluster/postgres/columns.h"

JobState read_state(Answer *answer)
{
    JobState state = { 0 };

    state.schedule_digest = (uint64_t)answer_number(answer);
    state.cursor = answer_number(answer);
    state.newest_slot = answer_number(answer);
    state.every = answer_number(answer);
    state.last_tick = answer_number(answer);
    state.started = answer_number(answer);
    state.succeeded = answer_number(answer);
    state.last_success = answer_number(answer);
    state.paused = answer_truth(answer);
    state.disabled = answer_truth(answer);
    state.failing = answer_truth(answer);
    state.retired = answer_truth(answer);
    state.held_since = answer_number(answer);
    state.rewound_from = answer_number(answer);
    state.jitter = answer_number(answer);
    state.untold = (uint64_t)answer_number(answer);
    state.zone_resume = answer_number(answer);
    state.crashes = (unsigned)answer_number(answer);
    state.suspect = (uint64_t)answer_number(answer);
    return state;
}

void put_state(Json *row, const JobState *state)
{
    json_put_number(row, "schedule_digest", (int64_t)state->schedule_digest);
    json_put_number(row, "cursor", state->cursor);
    json_put_number(row, "newest_slot", state->newest_slot);
    json_put_number(row, "every", state->every);
    json_put_number(row, "last_tick", state->last_tick);
    json_put_number(row, "started_stamp", state->started);
    json_put_number(row, "succeeded_stamp", state->succeeded);
    json_put_number(row, "last_success", state->last_success);
    json_put_truth(row, "paused", state->paused);
    json_put_truth(row, "disabled", state->disabled);
    json_put_truth(row, "failing", state->failing);
    json_put_truth(row, "retired", state->retired);
    json_put_number(row, "held_since", state->held_since);
    json_put_number(row, "rewound_from", state->rewound_from);
    json_put_number(row, "jitter", state->jitter);
    json_put_number(row, "untold", (int64_t)state->untold);
    json_put_number(row, "zone_resume", state->zone_resume);
    json_put_number(row, "crashes", state->crashes);
    json_put_number(row, "suspect", (int64_t)state->suspect);
}

RotaRecord read_record(Answer *answer)
{
    RotaRecord record = { 0 };

    record.id = answer_number(answer);
    record.job = answer_text(answer);
    record.status = (RotaStatus)answer_number(answer);
    record.cause = (RotaCause)answer_number(answer);
    record.attempt = (unsigned)answer_number(answer);
    record.resumes = (unsigned)answer_number(answer);
    record.due = answer_instant(answer);
    record.started = answer_instant(answer);
    record.finished = answer_instant(answer);
    record.count = answer_number(answer);
    record.message = answer_text(answer);
    record.node = answer_text(answer);
    return record;
}

void put_record(Json *row, const RotaRecord *record)
{
    json_put_number(row, "id", record->id);
    json_put_text(row, "job", record->job);
    json_put_number(row, "status", record->status);
    json_put_number(row, "cause", record->cause);
    json_put_number(row, "attempt", record->attempt);
    json_put_number(row, "resumes", record->resumes);
    put_instant(row, "due", record->due);
    put_instant(row, "started", record->started);
    put_instant(row, "finished", record->finished);
    json_put_number(row, "count", record->count);
    json_put_text(row, "message", record->message);
    json_put_text(row, "node", record->node);
}

Values *read_failure(Answer *answer)
{
    const char *job = answer_text(answer);
    int64_t run = answer_number(answer);
    RotaStatus status = (RotaStatus)answer_number(answer);
    const char *message = answer_text(answer);
    const char *output = answer_text(answer);

    return job ? failure_to_values(&(Failure){ job, run, status, message, output }) : NULL;
}

void put_failure(Json *row, const Values *values)
{
    Failure told = failure_from_values(values);
    const Failure *failure = &told;

    json_put_text(row, "failed_job", failure->job);
    json_put_number(row, "failed_run", failure->run);
    json_put_number(row, "failed_status", failure->status);
    json_put_text(row, "failed_message", failure->message);
    json_put_text(row, "failed_output", failure->output);
}

char *names_to_json(const char *const *names)
{
    Json *json = json_begin_array();

    for (; names && *names; names++)
        json_put_text(json, NULL, *names);
    return json_finish(json);
}

GStrv read_names(Answer answer)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    while (answer_next(&answer))
        g_strv_builder_add(names, answer_text(&answer));
    answer_clear(&answer);
    return g_strv_builder_end(names);
}

void put_instant(Json *row, const char *column, RotaInstant instant)
{
    if (instant != ROTA_NEVER)
        json_put_number(row, column, instant);
}

void put_bytes(Json *row, const char *column, GBytes *bytes)
{
    if (!bytes)
        return;

    size_t size;
    const guint8 *data = g_bytes_get_data(bytes, &size);
    g_autoptr(GString) hex = g_string_append(g_string_sized_new(2 * size + 5), "\"\\\\x");

    for (size_t i = 0; i < size; i++) {
        g_string_append_c(hex, "0123456789abcdef"[data[i] >> 4]);
        g_string_append_c(hex, "0123456789abcdef"[data[i] & 15]);
    }
    json_put_raw(row, column, g_string_append_c(hex, '"')->str);
}
