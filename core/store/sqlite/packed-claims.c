/* Packs claims, and unpacks them.
 *
 * A row begins with eight bytes of zeros, where format 1 has the id of a run. Each claim follows as
 * its run and its job's state. Each of those is eight bytes with a bit for every field that is not
 * zero or null, and then those fields. A number is little-endian, in as many bytes as its member
 * has. Text ends with a NUL. */

#include "store/sqlite/packed-claims.h"

#include <string.h>

enum { HEADER_SIZE = 8, MOST_FIELDS = 64 };

/* Numbers are gathered first, since thousands of runs wait while this is done. */
static void pack(GString *packed, FieldSet set, const void *object)
{
    char numbers[(MOST_FIELDS + 1) * sizeof(int64_t)];
    size_t start = packed->len, size = sizeof(uint64_t);
    uint64_t present = 0, bit = 1;

    memset(numbers, 0, size);
    for (const StoredField *field = fields_next(set, NULL); field->name; field++, bit <<= 1) {
        FieldValue value = field_get(field, object);

        if (value.text) {
            g_string_append_len(packed, numbers, (gssize)size);
            g_string_append_len(packed, value.text, (gssize)strlen(value.text) + 1);
            size = 0;
        } else if (value.number || (field->type == FIELD_INSTANT && !value.is_null)) {
            memcpy(numbers + size, &(int64_t){ GINT64_TO_LE(value.number) }, sizeof(int64_t));
            size += field->size;
        } else {
            continue;
        }
        present |= bit;
    }
    g_string_append_len(packed, numbers, (gssize)size);
    memcpy(packed->str + start, &(uint64_t){ GUINT64_TO_LE(present) }, sizeof present);
}

PackedClaims *packed_claims_new(int64_t number, const Claim *claims, size_t count)
{
    GString *packed = g_string_sized_new(count * sizeof(JobState));

    g_string_append_len(packed, (char[HEADER_SIZE]){ 0 }, HEADER_SIZE);
    for (size_t i = 0; i < count; i++) {
        pack(packed, FIELDS_RUN, claims[i].run);
        pack(packed, FIELDS_STATE, claims[i].state);
    }
    return g_memdup2(&(PackedClaims){ number, g_string_free_to_bytes(packed) },
                     sizeof(PackedClaims));
}

void packed_claims_free(PackedClaims *claims)
{
    g_bytes_unref(claims->bytes);
    g_free(claims);
}

void packed_claims_write(Database *database, const PackedClaims *claims)
{
    database_run(database, "INSERT INTO marks VALUES (?, ?)",
                 PARAMS(INTEGER(claims->number), BLOB(claims->bytes)));
}

void packed_claims_delete_up_to(Database *database, int64_t number)
{
    database_run(database, "DELETE FROM marks WHERE number <= ?", PARAMS(INTEGER(number)));
}

/* Once it has failed, whatever it reads is meaningless but harmless. */
typedef struct {
    const char *at, *end;
    bool has_failed;
} Unpacker;

static int64_t take_number(Unpacker *from, size_t size)
{
    int64_t number = 0;

    from->has_failed |= (size_t)(from->end - from->at) < size;
    if (from->has_failed)
        return 0;
    memcpy(&number, from->at, size);
    from->at += size;
    return GINT64_FROM_LE(number);
}

static const char *take_text(Unpacker *from)
{
    const char *text = from->at;
    const char *nul = memchr(text, 0, (size_t)(from->end - text));

    from->has_failed |= !nul;
    from->at = nul ? nul + 1 : from->end;
    return nul ? text : NULL;
}

static void unpack(Unpacker *from, FieldSet set, uint64_t present, void *object)
{
    FOR_EACH_FIELD (field, set) {
        FieldValue value = { .is_null = !(present & 1) };

        if (!value.is_null && field_is_text(field))
            value.text = take_text(from);
        else if (!value.is_null)
            value.number = take_number(from, field->size);
        from->has_failed |= !field_set(field, object, value);
        present >>= 1;
    }
    from->has_failed |= present != 0;
}

/* Format 1 has no header. A claim is these fields of its run, the first nine of its state, and the
 * next four as bits, in eight bytes each. Then comes its job's name. */
static void unpack_format_1(Unpacker *from, RotaRecord *run, JobState *state)
{
    static const char *const names[] = { "id", "cause", "attempt", "resumes", "due" };

    *run = (RotaRecord){
        .started = ROTA_NEVER, .finished = ROTA_NEVER, .count = 1, .slot_kind = SLOT_CURRENT
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        from->has_failed |= !field_set(fields_find(FIELDS_RUN, names[i]), run,
                                       (FieldValue){ .number = take_number(from, 8) });
    unpack(from, FIELDS_STATE, (1 << 9) - 1, state);

    int64_t bits = take_number(from, 8);
    state->paused = bits & 1;
    state->disabled = bits & 2;
    state->failing = bits & 4;
    state->retired = bits & 8;
    run->job = take_text(from);
}

static bool unpack_all(Batch *batch, GBytes *packed)
{
    size_t size;
    const char *bytes = g_bytes_get_data(packed, &size);

    if (size < HEADER_SIZE)
        return false;

    bool is_format_1 = take_number(&(Unpacker){ bytes, bytes + size, false }, 8) != 0;
    Unpacker from = { is_format_1 ? bytes : bytes + HEADER_SIZE, bytes + size, false };
    while (from.at < from.end && !from.has_failed) {
        RotaRecord run = { 0 };
        JobState state = { 0 };

        if (is_format_1) {
            unpack_format_1(&from, &run, &state);
        } else {
            unpack(&from, FIELDS_RUN, (uint64_t)take_number(&from, 8), &run);
            unpack(&from, FIELDS_STATE, (uint64_t)take_number(&from, 8), &state);
        }
        from.has_failed |= !run.job;
        if (!from.has_failed)
            batch_claim(batch, &(Claim){ &run, &state });
        record_release_values(&run);
    }
    return !from.has_failed;
}

Batch *packed_claims_read(Database *database)
{
    g_auto(SqlRows) rows =
        database_select(database, "SELECT packed FROM marks ORDER BY number", NULL);
    Batch *batch = batch_new();

    while (sql_next_row(&rows)) {
        g_autoptr(GBytes) packed = sql_bytes(&rows);

        if (!packed || !unpack_all(batch, packed))
            database_fail_as_damaged(database, "a claim cannot be read");
    }
    return batch;
}
