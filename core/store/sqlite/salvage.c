/* Reads the table of runs around the pages that cannot be read. */

#include "store/sqlite/salvage.h"

#include "store/sqlite/read.h"
#include "store/sqlite/schema.h"

#define RUNS_BETWEEN "SELECT " RECORD_COLUMNS " FROM runs WHERE id BETWEEN ? AND ? ORDER BY id"

/* Ids may be far apart, so a search for the end of the damage grows by one part in so many. */
enum { STRIDE_SHARE = 8 };

typedef struct {
    Database *source;
    bool with_output;
    const Writing *writing;
} Salvage;

static void copy_run(const Salvage *salvage, const RotaRecord *record)
{
    g_autoptr(GBytes) output =
        salvage->with_output
            ? read_output(salvage->source, "SELECT output FROM runs WHERE id = ?", record->id)
            : NULL;

    write_past_run(salvage->writing, record, output);
}

/* Copies until the rows or the readable pages end. Returns the last id, or 0 for none. */
static int64_t copy_runs(const Salvage *salvage, const char *sql, int64_t lowest, int64_t highest)
{
    g_auto(Rows) rows =
        database_select(salvage->source, sql, VALUES(INTEGER(lowest), INTEGER(highest)));
    int64_t last = 0;

    while (!salvage->writing->database->error && rows_next(&rows)) {
        g_autoptr(RotaRecord) record = read_record(&rows);

        if (database_clear_error(salvage->source) || record->id < lowest || record->id > highest)
            continue;
        copy_run(salvage, record);
        last = record->id;
    }
    return last;
}

void salvage_history(Database *source, int64_t last_run_id, bool with_output,
                     const Writing *writing)
{
    Salvage salvage = { source, with_output, writing };
    int64_t copied = 0;

    for (int64_t from = 1; from <= last_run_id; from += 1 + (from - copied) / STRIDE_SHARE) {
        int64_t last = copy_runs(&salvage, RUNS_BETWEEN, from, last_run_id);
        bool is_at_end = !database_clear_error(source);

        /* The stride may have passed over sound rows, which are reached from behind. */
        if (last || is_at_end)
            copy_runs(&salvage, RUNS_BETWEEN " DESC", copied + 1, from - 1);
        database_clear_error(source);
        if (is_at_end)
            return;
        if (last)
            from = copied = last;
    }
    copy_runs(&salvage, RUNS_BETWEEN " DESC", copied + 1, last_run_id);
    database_clear_error(source);
}
