/* The fields of a run's record and of a job's state, for code that treats them all alike: both
 * stores, and the JSON of a run. Any thread may call these.
 *
 * A new field is a member of its struct, a row at the end of its table in fields.c, and a column in
 * each store's migration. */

#pragma once

#include "lib/base/json.h"
#include "model/job.h"

typedef enum {
    FIELD_NUMBER,  /* int64_t, uint64_t or unsigned */
    FIELD_TRUTH,   /* bool */
    FIELD_INSTANT, /* RotaInstant; ROTA_NEVER is null */
    FIELD_CHOICE,  /* an enum, which is stored by number and shown by name */
    FIELD_TEXT,    /* const char *; only in a run */
    FIELD_VALUES,  /* Values *, which are stored as JSON text; only in a run */
} FieldType;

typedef struct {
    const char *name; /* of its column, and in JSON */
    size_t offset, size;
    FieldType type;
    unsigned flags; /* they leave it out of some of the sets below */
    const char *const *choices;
    unsigned choice_count;
} StoredField;

/* The first three are of a RotaRecord, and the others of a JobState. */
typedef enum {
    FIELDS_RUN,
    FIELDS_OUTCOME, /* those that are not settled when a run is made */
    FIELDS_SHOWN,   /* those in a run's JSON */
    FIELDS_STATE,
    FIELDS_SHARED_STATE, /* those that the nodes of a cluster have in common */
} FieldSet;

/* The field of `set` that follows `previous`, or the first for NULL. NULL after the last. */
const StoredField *fields_next(FieldSet set, const StoredField *previous);

#define FOR_EACH_FIELD(field, set)                                                                 \
    for (const StoredField *(field) = fields_next(set, NULL); (field);                             \
         (field) = fields_next(set, field))

/* There must be one of that name. */
const StoredField *fields_find(FieldSet set, const char *name);

/* Replaces each {SET:PATTERN} in `sql` by a list with PATTERN for each field, and the field's name
 * for each % in it: "{run:r.%}" gives "r.id, r.job" and so on. The sets are run, outcome, state and
 * shared_state. The caller frees the result. */
char *fields_expand(const char *sql);

/* A field as it is stored: text if field_is_text(), and otherwise a number. */
typedef struct {
    bool is_null;
    int64_t number;   /* 0 if it is null */
    const char *text; /* NULL if it is null */
} FieldValue;

static inline bool field_is_text(const StoredField *field)
{
    return field->type == FIELD_TEXT || field->type == FIELD_VALUES;
}

#define FIELD_AT(type, object, field) G_STRUCT_MEMBER(type, object, (field)->offset)

/* The result lasts as long as the field is unchanged. */
static inline FieldValue field_get(const StoredField *field, const void *object)
{
    if (field_is_text(field)) {
        const char *text = field->type == FIELD_TEXT
                               ? FIELD_AT(const char *, object, field)
                               : values_json(FIELD_AT(Values *, object, field));
        return (FieldValue){ .is_null = !text, .text = text };
    }

    int64_t number = field->size == sizeof(int64_t) ? FIELD_AT(int64_t, object, field)
                     : field->type == FIELD_TRUTH   ? (int64_t)FIELD_AT(bool, object, field)
                                                    : FIELD_AT(unsigned, object, field);
    bool is_null = field->type == FIELD_INSTANT && number == ROTA_NEVER;
    return (FieldValue){ .is_null = is_null, .number = is_null ? 0 : number };
}

/* False, with nothing changed, for what the field cannot hold, such as an unknown status. Text is
 * not copied, but the caller owns a reference to any Values that this makes. */
bool field_set(const StoredField *field, void *object, FieldValue value);

/* Gives up those references, of a record whose fields were set one by one. */
void record_release_values(const RotaRecord *record);

/* Puts each field that is not null into an open object, as it is stored. */
void fields_put_json(Json *json, FieldSet set, const void *object);

/* The caller owns each result. The second is NULL unless `object` is as the first makes it. */
char *record_to_json(const RotaRecord *record);
RotaRecord *record_from_json(const json_t *object);
