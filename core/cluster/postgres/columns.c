/* Reads and writes the columns that several statements share. */

#include "cluster/postgres/columns.h"

static void read_field(Answer *answer, const StoredField *field, void *object)
{
    const char *text = answer_text(answer);
    FieldValue value = { .is_null = !text };

    if (field_is_text(field))
        value.text = text;
    else if (text)
        value.number = field->type == FIELD_TRUTH ? *text == 't' : g_ascii_strtoll(text, NULL, 10);
    if (!field_set(field, object, value))
        db_fail(answer->db, "it is damaged (a run's %s cannot be read)", field->name);
}

JobState read_state(Answer *answer)
{
    JobState state = { 0 };

    FOR_EACH_FIELD (field, FIELDS_SHARED_STATE)
        read_field(answer, field, &state);
    return state;
}

RotaStatus read_status(Answer *answer)
{
    RotaRecord record = { 0 };

    read_field(answer, fields_find(FIELDS_RUN, "status"), &record);
    return record.status;
}

Values *read_values(Answer *answer)
{
    RotaRecord record = { 0 };

    read_field(answer, fields_find(FIELDS_RUN, "run_values"), &record);
    return record.values;
}

RotaRecord *read_record(Answer *answer)
{
    RotaRecord record = { 0 };

    FOR_EACH_FIELD (field, FIELDS_RUN)
        read_field(answer, field, &record);
    record.status = read_status(answer);
    record.started = answer_instant(answer);
    record.node = answer_text(answer);

    RotaRecord *copy = rota_record_copy(&record);
    record_release_values(&record);
    return copy;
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
