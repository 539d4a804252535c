/* Packs claims, and unpacks them. */

#include "store/sqlite/packed-claims.h"

#include <string.h>

/* A claim is stored as these, each a little-endian 64-bit number, then its job's name and a NUL.
 * The second byte of FLAGS counts the fields after it, and those that an older claim lacks are 0.
 */
enum {
    RUN_ID,
    RUN_CAUSE,
    RUN_ATTEMPT,
    RUN_RESUMES,
    RUN_DUE,
    SCHEDULE_DIGEST,
    CURSOR,
    NEWEST_SLOT,
    EVERY,
    LAST_TICK,
    BOOT,
    STARTED,
    SUCCEEDED,
    LAST_SUCCESS,
    FLAGS,
    HELD_SINCE,
    REWOUND_FROM,
    JITTER,
    UNTOLD,
    ZONE_RESUME,
    CRASHES,
    SUSPECT,
    FIELD_COUNT
};

enum { PAUSED = 1, DISABLED = 2, FAILING = 4, RETIRED = 8 };

static void pack(GString *packed, const RotaRecord *run, const JobState *state)
{
    int64_t fields[FIELD_COUNT] = {
        [RUN_ID] = run->id,
        [RUN_CAUSE] = run->cause,
        [RUN_ATTEMPT] = run->attempt,
        [RUN_RESUMES] = run->resumes,
        [RUN_DUE] = run->due,
        [SCHEDULE_DIGEST] = (int64_t)state->schedule_digest,
        [CURSOR] = state->cursor,
        [NEWEST_SLOT] = state->newest_slot,
        [EVERY] = state->every,
        [LAST_TICK] = state->last_tick,
        [BOOT] = (int64_t)state->boot,
        [STARTED] = state->started,
        [SUCCEEDED] = state->succeeded,
        [LAST_SUCCESS] = state->last_success,
        [FLAGS] = state->paused * PAUSED | state->disabled * DISABLED | state->failing * FAILING |
                  state->retired * RETIRED | (FIELD_COUNT - FLAGS - 1) << 8,
        [HELD_SINCE] = state->held_since,
        [REWOUND_FROM] = state->rewound_from,
        [JITTER] = state->jitter,
        [UNTOLD] = (int64_t)state->untold,
        [ZONE_RESUME] = state->zone_resume,
        [CRASHES] = state->crashes,
        [SUSPECT] = (int64_t)state->suspect,
    };

    for (int i = 0; i < FIELD_COUNT; i++)
        fields[i] = GINT64_TO_LE(fields[i]);
    g_string_append_len(packed, (const char *)fields, sizeof fields);
    g_string_append_len(packed, run->job, (gssize)strlen(run->job) + 1);
}

PackedClaims *packed_claims_new(int64_t number, const Claim *claims, size_t count)
{
    GString *packed = g_string_sized_new(count * FIELD_COUNT * sizeof(int64_t));
    PackedClaims *marks = g_new(PackedClaims, 1);

    for (size_t i = 0; i < count; i++)
        pack(packed, claims[i].run, claims[i].state);
    *marks = (PackedClaims){ number, g_string_free_to_bytes(packed) };
    return marks;
}

void packed_claims_free(PackedClaims *marks)
{
    g_bytes_unref(marks->packed);
    g_free(marks);
}

void packed_claims_write(Database *database, const PackedClaims *marks)
{
    database_run(database, "INSERT INTO marks VALUES (?, ?)",
                 VALUES(INTEGER(marks->number), BLOB(marks->packed)));
}

void packed_claims_delete_up_to(Database *database, int64_t number)
{
    database_run(database, "DELETE FROM marks WHERE number <= ?", VALUES(INTEGER(number)));
}

static JobState state_of(const int64_t *fields)
{
    return (JobState){
        .schedule_digest = (uint64_t)fields[SCHEDULE_DIGEST],
        .cursor = fields[CURSOR],
        .newest_slot = fields[NEWEST_SLOT],
        .every = fields[EVERY],
        .last_tick = fields[LAST_TICK],
        .boot = (uint64_t)fields[BOOT],
        .started = fields[STARTED],
        .succeeded = fields[SUCCEEDED],
        .last_success = fields[LAST_SUCCESS],
        .paused = fields[FLAGS] & PAUSED,
        .disabled = fields[FLAGS] & DISABLED,
        .failing = fields[FLAGS] & FAILING,
        .retired = fields[FLAGS] & RETIRED,
        .held_since = fields[HELD_SINCE],
        .rewound_from = fields[REWOUND_FROM],
        .jitter = fields[JITTER],
        .untold = (uint64_t)fields[UNTOLD],
        .zone_resume = fields[ZONE_RESUME],
        .crashes = (unsigned)fields[CRASHES],
        .suspect = (uint64_t)fields[SUSPECT],
    };
}

static RotaRecord run_of(const int64_t *fields, const char *job)
{
    return (RotaRecord){
        .id = fields[RUN_ID],
        .job = job,
        .status = ROTA_STATUS_RUNNING,
        .cause = (RotaCause)fields[RUN_CAUSE],
        .attempt = (unsigned)fields[RUN_ATTEMPT],
        .resumes = (unsigned)fields[RUN_RESUMES],
        .due = fields[RUN_DUE],
        .started = ROTA_NEVER,
        .finished = ROTA_NEVER,
        .count = 1,
    };
}

/* Returns how many bytes the claim took, or 0 if they are not one. */
static size_t unpack(Batch *batch, const char *bytes, size_t size)
{
    int64_t fields[FIELD_COUNT] = { 0 };
    size_t length = (FLAGS + 1) * sizeof *fields;

    if (size > length)
        length += (uint8_t)bytes[FLAGS * sizeof *fields + 1] * sizeof *fields;
    if (size <= length || length > sizeof fields || !memchr(bytes + length, 0, size - length))
        return 0;
    memcpy(fields, bytes, length);
    for (int i = 0; i < FIELD_COUNT; i++)
        fields[i] = GINT64_FROM_LE(fields[i]);
    if (fields[RUN_CAUSE] < 0 || fields[RUN_CAUSE] >= ROTA_CAUSE_COUNT)
        return 0;

    JobState state = state_of(fields);
    RotaRecord run = run_of(fields, bytes + length);
    batch_claim(batch, &(Claim){ &run, &state });
    return length + strlen(run.job) + 1;
}

static bool unpack_all(Batch *batch, GBytes *packed)
{
    size_t size;
    const char *bytes = g_bytes_get_data(packed, &size);

    for (size_t at = 0, taken; at < size; at += taken) {
        taken = unpack(batch, bytes + at, size - at);
        if (taken == 0)
            return false;
    }
    return true;
}

Batch *packed_claims_read(Database *database)
{
    g_auto(Rows) rows = database_select(database, "SELECT packed FROM marks ORDER BY number", NULL);
    Batch *batch = batch_new();

    while (rows_next(&rows)) {
        g_autoptr(GBytes) packed = rows_bytes(&rows);

        if (!packed || !unpack_all(batch, packed))
            database_fail_as_damaged(database, "a claim cannot be read");
    }
    return batch;
}
