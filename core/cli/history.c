/* rota history: the runs that a daemon has kept, whether or not it is running now. */

#include "cli/ask.h"
#include "lib/base/table.h"

enum { USUAL_ROWS = 20 };

typedef struct {
    Table *table;
    int64_t rows;
    int64_t most_rows; /* 0 for all; a run beyond them only tells that there are more */
    bool has_more;
    bool has_nodes;
    bool has_slots;
    bool shows_usage;
} HistoryTable;

static char *phrase_status(json_t *run)
{
    int64_t count = json_number_of(run, "count");

    if (count > 1)
        return g_strdup_printf("%s x%" G_GINT64_FORMAT, json_text_of(run, "status"), count);
    return g_strdup(json_text_of(run, "status"));
}

static char *phrase_cause(json_t *run)
{
    int64_t attempt = json_number_of(run, "attempt");

    if (attempt > 1)
        return g_strdup_printf("%s (attempt %d)", json_text_of(run, "cause"), (int)attempt);
    return g_strdup(json_text_of(run, "cause"));
}

static void add_row(json_t *run, gpointer data)
{
    HistoryTable *listing = data;

    listing->has_more = listing->most_rows && listing->rows == listing->most_rows;
    if (listing->has_more)
        return;

    NumberCell id = number_cell(json_number_of(run, "id"));
    g_autofree char *status = phrase_status(run);
    g_autofree char *duration = phrase_duration(run);
    g_autofree char *cause = phrase_cause(run);
    g_autofree char *cpu = phrase_cpu(run);
    g_autofree char *memory = phrase_peak_memory(run);
    RotaInstant when = instant_of(run, json_text_of(run, "started") ? "started" : "ready");
    bool has_slot =
        json_truth_of(run, "has_slot") || json_array_size(json_object_get(run, "leaders"));
    RotaInstant slot = has_slot ? instant_of(run, "due") : ROTA_NEVER;
    const char *node = json_text_of(run, "node");
    const char *message = json_text_of(run, "message");

    table_add_row(listing->table, id.text, json_text_of(run, "job"), status, local_time(when).text,
                  duration, cpu ? cpu : "-", memory ? memory : "-", cause, local_time(slot).text,
                  node ? node : "-", message ? message : "", NULL);
    listing->has_nodes |= node != NULL;
    listing->has_slots |= has_slot;
    listing->rows++;
}

static void print_listing(const HistoryTable *listing)
{
    if (!listing->has_nodes)
        table_drop_column(listing->table, "NODE");
    if (!listing->has_slots)
        table_drop_column(listing->table, "SLOT");
    if (!listing->shows_usage) {
        table_drop_column(listing->table, "CPU");
        table_drop_column(listing->table, "MEMORY");
    }
    if (listing->rows > 0)
        table_print(listing->table);
    else
        complain(STATUS_OK, "there are no such runs in the history");
    if (listing->has_more)
        complain(STATUS_OK, "these are the newest %d; --limit shows more", USUAL_ROWS);
}

static ExitStatus run(const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Table) table = table_new("RUN", "JOB", "STATUS", "WHEN", "TOOK", "CPU", "MEMORY",
                                       "CAUSE", "SLOT", "NODE", "MESSAGE", NULL);
    bool is_for_people = !invocation_flag(invocation, "json");
    int64_t limit = 0;

    if (!invocation_count(invocation, "limit", &limit, &error))
        return complain(STATUS_USAGE, "%s", error->message);

    HistoryTable listing = { table, .most_rows = is_for_people && !limit ? USUAL_ROWS : 0,
                             .shows_usage = invocation_flag(invocation, "usage") != NULL };
    Json *arguments = job_arguments(invocation);
    g_autofree char *statuses = g_strjoinv(",", (char **)invocation_flags(invocation, "status"));
    json_put_text(arguments, "status", *statuses ? statuses : NULL);
    json_put_text(arguments, "from", invocation_flag(invocation, "from"));
    json_put_text(arguments, "until", invocation_flag(invocation, "until"));
    json_put_text(arguments, "due", invocation_flag(invocation, "due"));
    if (limit || is_for_people)
        json_put_number(arguments, "limit", limit ? limit : USUAL_ROWS + 1);

    ExitStatus status = ask(invocation, &(Question){ "history", arguments, .reads_history = true,
                                                     .show = add_row, .data = &listing });
    if (status == STATUS_OK && is_for_people)
        print_listing(&listing);
    return status;
}

static const Flag flags[] = {
    { "limit", 'n', "COUNT", "Only the newest so many (default: 20, or all with --json)" },
    { "status", 0, "STATUS,...", "Only runs with one of these, such as failed,timeout" },
    { "from", 0, "TIME", "Only runs that were due at this date or time, or later" },
    { "until", 0, "TIME", "Only runs that were due at this date or time, or earlier" },
    { "due", 0, "SLOT", "Only runs for this slot, or for this date" },
    { "usage", 0, NULL, "Also show each run's processor time and peak memory" },
    FLAG_JSON,
    FLAG_STATE,
    { 0 },
};

const Command command_history = {
    .name = "history",
    .arguments = "[JOB]",
    .most = 1,
    .summary = "List past runs, newest first",
    .flags = flags,
    .run = run,
};
