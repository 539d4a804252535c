/* Packs claims, and unpacks them.
 *
 * A row begins with eight bytes of zeros, and a byte each for how many fields its runs and its
 * states have: an earlier release had fewer. Each claim follows as those fields. A number is
 * little-endian, in as many bytes as its member has. Text is a byte that says whether there is any,
 * and then the text and a NUL. */

#include "store/sqlite/packed-claims.h"

#include <string.h>

typedef struct {
    uint8_t zeros[8]; /* where format 1 has the id of a run, which is never 0 */
    uint8_t run_fields, state_fields;
} PackedHeader;

static uint8_t count_fields(FieldSet set)
{
    uint8_t count = 0;

    FOR_EACH_FIELD (field, set)
        count++;
    return count;
}

/* Numbers are gathered first, since thousands of runs wait while this is done. */
static void pack(GString *packed, FieldSet set, const void *object)
{
    char numbers[UINT8_MAX * sizeof(int64_t)];
    size_t size = 0;

    FOR_EACH_FIELD (field, set) {
        FieldValue value = field_get(field, object);
        int64_t number = field_is_text(field) ? !value.is_null
                         : value.is_null      ? ROTA_NEVER
                                              : value.number;

        memcpy(numbers + size, &(int64_t){ GINT64_TO_LE(number) }, sizeof number);
        size += field_is_text(field) ? 1 : field->size;
        if (value.text) {
            g_string_append_len(packed, numbers, (gssize)size);
            g_string_append_len(packed, value.text, (gssize)strlen(value.text) + 1);
            size = 0;
        }
    }
    g_string_append_len(packed, numbers, (gssize)size);
}

PackedClaims *packed_claims_new(int64_t number, const Claim *claims, size_t count)
{
    PackedHeader header = { { 0 }, count_fields(FIELDS_RUN), count_fields(FIELDS_STATE) };
    GString *packed = g_string_sized_new(count * (sizeof(RotaRecord) + sizeof(JobState)));

    g_string_append_len(packed, (const char *)&header, sizeof header);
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

static void unpack(Unpacker *from, FieldSet set, unsigned count, void *object)
{
    unsigned place = 0;

    FOR_EACH_FIELD (field, set) {
        FieldValue value = { .is_null = place++ >= count };

        if (!value.is_null && field_is_text(field))
            value.text = take_number(from, 1) ? take_text(from) : NULL;
        else if (!value.is_null)
            value.number = take_number(from, field->size);
        from->has_failed |= !field_set(field, object, value);
    }
    from->has_failed |= count > place;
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
    unpack(from, FIELDS_STATE, 9, state);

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

    if (size < sizeof(PackedHeader))
        return false;

    const PackedHeader *header = (const PackedHeader *)bytes;
    bool is_format_1 = take_number(&(Unpacker){ bytes, bytes + size, false }, 8) != 0;
    Unpacker from = { is_format_1 ? bytes : bytes + sizeof *header, bytes + size, false };
    while (from.at < from.end && !from.has_failed) {
        RotaRecord run = { 0 };
        JobState state = { 0 };

        if (is_format_1) {
            unpack_format_1(&from, &run, &state);
        } else {
            unpack(&from, FIELDS_RUN, header->run_fields, &run);
            unpack(&from, FIELDS_STATE, header->state_fields, &state);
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
