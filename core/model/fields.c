/* Declares each stored field of a run and of a job's state, and reaches it by its row. */

#include "model/fields.h"

#include <string.h>

enum {
    FIXED = 1 << 0,    /* not in FIELDS_OUTCOME */
    HIDDEN = 1 << 1,   /* not in FIELDS_SHOWN */
    PER_NODE = 1 << 2, /* not in FIELDS_SHARED_STATE */
};

#define MEMBER(type, member)                                                                       \
    .offset = offsetof(type, member), .size = sizeof(((type *)NULL)->member)
#define RUN(member) MEMBER(RotaRecord, member)
#define STATE(member) MEMBER(JobState, member)

/* Packed claims are stored in the order of these two tables, so new rows go at the end. */

static const StoredField run_fields[] = {
    { "id", RUN(id), FIELD_NUMBER, .flags = FIXED },
    { "job", RUN(job), FIELD_TEXT, .flags = FIXED },
    { "status", RUN(status), FIELD_CHOICE, 0, rota_status_names, ROTA_STATUS_COUNT },
    { "cause", RUN(cause), FIELD_CHOICE, FIXED, rota_cause_names, ROTA_CAUSE_COUNT },
    { "attempt", RUN(attempt), FIELD_NUMBER, .flags = FIXED },
    { "resumes", RUN(resumes), FIELD_NUMBER, .flags = FIXED | HIDDEN },
    { "count", RUN(count), FIELD_NUMBER },
    { "due", RUN(due), FIELD_INSTANT, .flags = FIXED },
    { "started", RUN(started), FIELD_INSTANT },
    { "finished", RUN(finished), FIELD_INSTANT },
    { "message", RUN(message), FIELD_TEXT },
    { "node", RUN(node), FIELD_TEXT },
    { "run_values", RUN(values), FIELD_VALUES, .flags = HIDDEN },
    { "results", RUN(results), FIELD_VALUES, .flags = HIDDEN },
    { "slot_kind", RUN(slot_kind), FIELD_CHOICE, FIXED | HIDDEN, NULL, SLOT_KIND_COUNT },
    { "ready", RUN(ready), FIELD_NUMBER, .flags = FIXED | HIDDEN },
    { "cpu", RUN(cpu), FIELD_NUMBER, .flags = HIDDEN },
    { "peak_memory", RUN(peak_memory), FIELD_NUMBER, .flags = HIDDEN },
    { 0 },
};

static const StoredField state_fields[] = {
    { "schedule_digest", STATE(schedule_digest), FIELD_NUMBER },
    { "cursor", STATE(cursor), FIELD_NUMBER },
    { "newest_slot", STATE(newest_slot), FIELD_NUMBER },
    { "every", STATE(every), FIELD_NUMBER },
    { "last_tick", STATE(last_tick), FIELD_NUMBER },
    { "boot", STATE(boot), FIELD_NUMBER, .flags = PER_NODE },
    { "started_stamp", STATE(format_1_started), FIELD_NUMBER },
    { "succeeded_stamp", STATE(format_1_succeeded), FIELD_NUMBER },
    { "last_success", STATE(last_success), FIELD_NUMBER },
    { "paused", STATE(paused), FIELD_TRUTH },
    { "disabled", STATE(disabled), FIELD_TRUTH },
    { "failing", STATE(failing), FIELD_TRUTH },
    { "retired", STATE(retired), FIELD_TRUTH },
    { "held_since", STATE(held_since), FIELD_NUMBER },
    { "rewound_from", STATE(rewound_from), FIELD_NUMBER },
    { "jitter", STATE(jitter), FIELD_NUMBER },
    { "untold", STATE(untold), FIELD_NUMBER },
    { "zone_resume", STATE(zone_resume), FIELD_NUMBER },
    { "crashes", STATE(crashes), FIELD_NUMBER },
    { "suspect", STATE(suspect), FIELD_NUMBER },
    { "gap_from", STATE(gap_from), FIELD_NUMBER },
    { "gap_until", STATE(gap_until), FIELD_NUMBER },
    { "handlers", STATE(handlers), FIELD_NUMBER },
    { "has_cursor", STATE(has_cursor), FIELD_TRUTH },
    { "watcher_fails_until", STATE(watcher_fails_until), FIELD_NUMBER },
    { "last_event", STATE(last_event), FIELD_NUMBER },
    { "paused_until", STATE(paused_until), FIELD_NUMBER },
    { "expected_since", STATE(expected_since), FIELD_NUMBER },
    { "longest", STATE(longest), FIELD_NUMBER },
    { "longest_before", STATE(longest_before), FIELD_NUMBER },
    { "hung_run", STATE(hung_run), FIELD_NUMBER },
    { "late", STATE(late), FIELD_TRUTH },
    { "filter_digest", STATE(filter_digest), FIELD_NUMBER },
    { 0 },
};

static const struct {
    const char *opening; /* for fields_expand() */
    const StoredField *fields;
    unsigned without;
} sets[] = {
    [FIELDS_RUN] = { "{run:", run_fields, 0 },
    [FIELDS_OUTCOME] = { "{outcome:", run_fields, FIXED },
    [FIELDS_SHOWN] = { "{shown:", run_fields, HIDDEN },
    [FIELDS_STATE] = { "{state:", state_fields, 0 },
    [FIELDS_SHARED_STATE] = { "{shared_state:", state_fields, PER_NODE },
};

const StoredField *fields_next(FieldSet set, const StoredField *previous)
{
    const StoredField *field = previous ? previous + 1 : sets[set].fields;

    while (field->flags & sets[set].without)
        field++;
    return field->name ? field : NULL;
}

const StoredField *fields_find(FieldSet set, const char *name)
{
    FOR_EACH_FIELD (field, set) {
        if (g_str_equal(field->name, name))
            return field;
    }
    g_assert_not_reached();
}

/* Returns where the pattern's closing brace is. */
static const char *append_list(GString *sql, FieldSet set, const char *pattern)
{
    const char *end = strchr(pattern, '}');

    FOR_EACH_FIELD (field, set) {
        for (const char *at = pattern; at < end; at++)
            g_string_append_len(sql, *at == '%' ? field->name : at, *at == '%' ? -1 : 1);
        if (fields_next(set, field))
            g_string_append(sql, ", ");
    }
    return end;
}

char *fields_expand(const char *sql)
{
    GString *expanded = g_string_sized_new(strlen(sql));

    for (const char *at = sql; *at; at++) {
        FieldSet set = *at == '{' ? 0 : G_N_ELEMENTS(sets);

        while (set < G_N_ELEMENTS(sets) && !g_str_has_prefix(at, sets[set].opening))
            set++;
        if (set < G_N_ELEMENTS(sets))
            at = append_list(expanded, set, at + strlen(sets[set].opening));
        else
            g_string_append_c(expanded, *at);
    }
    return g_string_free(expanded, FALSE);
}

static bool set_values(Values **values, const char *json)
{
    Values *parsed = values_from_json(json);

    if (json && !parsed)
        return false;
    *values = parsed;
    return true;
}

bool field_set(const StoredField *field, void *object, FieldValue value)
{
    /* A choice indexes a table of names, so a wrong one must not get through. */
    if (field->type == FIELD_CHOICE && (value.number < 0 || value.number >= field->choice_count))
        return false;
    if (field->type == FIELD_VALUES)
        return set_values(&FIELD_AT(Values *, object, field), value.text);

    if (field->type == FIELD_TEXT)
        FIELD_AT(const char *, object, field) = value.text;
    else if (field->type == FIELD_TRUTH)
        FIELD_AT(bool, object, field) = value.number;
    else if (field->type == FIELD_INSTANT && value.is_null)
        FIELD_AT(int64_t, object, field) = ROTA_NEVER;
    else if (field->size == sizeof(int64_t))
        FIELD_AT(int64_t, object, field) = value.number;
    else
        FIELD_AT(unsigned, object, field) = (unsigned)value.number;
    return true;
}

void record_release_values(const RotaRecord *record)
{
    values_unref(record->values);
    values_unref(record->results);
}

RotaRecord *rota_record_copy(const RotaRecord *record)
{
    return rota_record_replace(NULL, record);
}

/* The texts follow the record in one block, since thousands are copied each second. */
RotaRecord *rota_record_replace(RotaRecord *copy, const RotaRecord *record)
{
    const StoredField *texts[G_N_ELEMENTS(run_fields)];
    size_t count = 0, size = sizeof *record;

    for (const StoredField *field = run_fields; field->name; field++) {
        if (field->type == FIELD_TEXT && FIELD_AT(const char *, record, field)) {
            size += strlen(FIELD_AT(const char *, record, field)) + 1;
            texts[count++] = field;
        }
    }
    if (copy)
        record_release_values(copy);
    copy = g_realloc(copy, size);
    *copy = *record;
    for (char *room = (char *)(copy + 1); count-- > 0;) {
        FIELD_AT(const char *, copy, texts[count]) = room;
        room = stpcpy(room, FIELD_AT(const char *, record, texts[count])) + 1;
    }
    values_ref(copy->values);
    values_ref(copy->results);
    return copy;
}

void rota_record_free(RotaRecord *copy)
{
    if (copy)
        record_release_values(copy);
    g_free(copy);
}

void fields_put_json(Json *json, FieldSet set, const void *object)
{
    FOR_EACH_FIELD (field, set) {
        FieldValue value = field_get(field, object);

        if (value.text)
            json_put_text(json, field->name, value.text);
        else if (field->type == FIELD_TRUTH)
            json_put_truth(json, field->name, value.number);
        else if (!value.is_null)
            json_put_number(json, field->name, value.number);
    }
}

char *record_to_json(const RotaRecord *record)
{
    Json *json = json_begin();

    fields_put_json(json, FIELDS_RUN, record);
    return json_finish(json);
}

RotaRecord *record_from_json(const json_t *object)
{
    RotaRecord record = { 0 };
    bool is_whole = json_text_of(object, "job") != NULL;

    FOR_EACH_FIELD (field, FIELDS_RUN) {
        const json_t *value = json_object_get(object, field->name);

        is_whole &=
            field_set(field, &record,
                      (FieldValue){ !value, json_integer_value(value), json_string_value(value) });
    }

    RotaRecord *copy = is_whole ? rota_record_copy(&record) : NULL;
    record_release_values(&record);
    return copy;
}
