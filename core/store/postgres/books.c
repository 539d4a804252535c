/* Carries out what the rules decide, in memory, until the transaction is written. */

#include "store/postgres/books.h"

#include "base/time.h"

static Books *books_of(const Account *account)
{
    return (Books *)account->ledger;
}

static bool fetch_numbers(Books *books, Numbers *numbers)
{
    answer_clear(&numbers->fetched);
    numbers->fetched = ASK(&books->session->connection,
                           "SELECT nextval($1) FROM generate_series(1, $2::integer) ORDER BY 1",
                           numbers->sequence, NUMBER(numbers->at_once));
    if (!answer_next(&numbers->fetched))
        return false;
    numbers->at_once *= 2;
    return true;
}

/* The accounts are locked by now, so it is above all that they have had. After a failure nothing
 * will be written, but the rules go on, and need numbers that differ. */
static int64_t next_number(Books *books, Numbers *numbers)
{
    if (answer_next(&numbers->fetched) || fetch_numbers(books, numbers))
        return answer_number(&numbers->fetched);
    return --numbers->stand_in;
}

static RotaInstant now(Ledger *ledger)
{
    return ((Books *)ledger)->now;
}

static int64_t new_run_id(Ledger *ledger)
{
    return next_number((Books *)ledger, &((Books *)ledger)->run_ids);
}

static int64_t new_stamp(Ledger *ledger)
{
    return next_number((Books *)ledger, &((Books *)ledger)->stamps);
}

Entry **books_find(const Books *books, const char *job, size_t *count)
{
    size_t end = GPOINTER_TO_SIZE(g_hash_table_lookup(books->by_name, job));
    Entry **entries = (Entry **)books->entries->pdata;

    *count = 0;
    if (end == 0)
        return NULL;

    size_t first = end - 1;
    while (end < books->entries->len && g_str_equal(entries[end]->account.name, job))
        end++;
    *count = end - first;
    return entries + first;
}

Entry *books_find_entry(const Books *books, const char *job, const char *scope)
{
    size_t count;
    Entry **entries = books_find(books, job, &count);

    for (size_t i = 0; i < count; i++) {
        if (g_str_equal(entries[i]->scope, scope))
            return entries[i];
    }
    return NULL;
}

GSList *books_find_live(const Books *books, const char *job, const Entry *near)
{
    const JobSpec *spec = config_find_job(books->exchange->config, job, NULL);
    const char *node = near && *near->scope ? near->scope : NULL;
    size_t count = 0;
    Entry **entries = spec ? books_find(books, job, &count) : NULL;
    GSList *found = NULL;

    while (count-- > 0) {
        Entry *entry = entries[count];
        bool is_scoped = *entry->scope != '\0';

        /* What a node's own run sets off is for that node, even while it is stopping or gone. */
        if (!entry->account.state.retired &&
            (is_scoped && node ? g_str_equal(entry->scope, node) : entry->is_live))
            found = g_slist_prepend(found, entry);
    }
    return found;
}

static GSList *find(Account *near, const char *job)
{
    return books_find_live(books_of(near), job, (Entry *)near);
}

static void save(Account *account)
{
    ((Entry *)account)->has_changed = true;
}

static void save_checkpoint(Account *account, bool has_new_bytes)
{
    ((Entry *)account)->has_new_checkpoint |= has_new_bytes;
    save(account);
}

static void announce_end(Account *account, const RotaEvent *event)
{
    Books *books = books_of(account);
    Entry *entry = (Entry *)account;
    const Row *row = books_find_row(books, event->run->id);
    Outcome outcome = {
        .record = rota_record_copy(event->run),
        .progress.output = event->output ? g_bytes_ref(event->output) : NULL,
        .progress.output_end = row ? row->progress.output_end : 0,
        .added = event->added,
        .successor = event->successor ? event->successor->id : 0,
        .successor_delay = event->successor_delay,
    };
    Closing closing = { entry, NULL };

    if (row && row->is_bereaved)
        closing.leftovers = g_strdup(row->processes ? row->processes : "");
    g_array_append_val(books->outcomes, outcome);
    g_array_append_val(books->closings, closing);
    entry->kept[rota_status_is_failure(event->run->status)] += event->added == event->run->count;
    if (event->run->status != ROTA_STATUS_SKIPPED)
        entry->last_run = event->run->id;
    save(account);
}

Row *books_find_row(const Books *books, int64_t run)
{
    return g_hash_table_lookup(books->rows, &run);
}

Row *books_add_row(Books *books, Entry *entry, const RotaRecord *record, Row *previous)
{
    Row *row = g_new0(Row, 1);

    open_run_init(&row->open, &entry->account, record, previous ? &previous->open : NULL);
    row->place = previous ? previous->place : record->id;
    g_hash_table_insert(books->rows, &row->open.record.id, row);
    return row;
}

void row_set_holder(Row *row, int64_t member, int64_t fence, const char *node)
{
    row->member = member;
    row->fence = fence;
    g_free(row->node);
    row->open.record.node = row->node = g_strdup(node);
}

static void free_row(gpointer data)
{
    Row *row = data;

    open_run_clear(&row->open);
    g_clear_pointer(&row->progress.output, g_bytes_unref);
    g_free(row->processes);
    g_free(row->node);
    g_free(row);
}

static OpenRun *open_run(Account *account, const RotaRecord *record, OpenRun *previous)
{
    Row *row = books_add_row(books_of(account), (Entry *)account, record, (Row *)previous);

    row->is_new = true;
    save(account);
    return &row->open;
}

static void submit(OpenRun *run, RotaDuration delay)
{
    ((Row *)run)->not_before = rota_time_add(books_of(run->account)->now, delay);
    run->phase = delay > 0 ? PHASE_DELAYED : PHASE_WAITING;
}

static void halt(OpenRun *run)
{
    ((Row *)run)->has_changed = true;
    books_of(run->account)->has_news = true;
}

static void close_run(OpenRun *run)
{
    Books *books = books_of(run->account);
    int64_t id = run->record.id;

    /* A run that only another node can take may be waiting for this one's place. */
    books->has_news |= run->account->spec->policy.pool != NULL;
    g_hash_table_remove(books->rows, &id);
}

static const LedgerKind kind = {
    .now = now,
    .new_run_id = new_run_id,
    .new_stamp = new_stamp,
    .find = find,
    .defer_call = books_defer_call,
    .save = save,
    .save_checkpoint = save_checkpoint,
    .announce_end = announce_end,
    .open = open_run,
    .submit = submit,
    .halt = halt,
    .close = close_run,
};

static void free_entry(gpointer data)
{
    Entry *entry = data;

    account_clear(&entry->account);
    g_free(entry->scope);
    g_free(entry);
}

static void clear_closing(gpointer closing)
{
    g_free(((Closing *)closing)->leftovers);
}

void books_begin(Books *books, Session *session, Exchange *exchange)
{
    int64_t at_once = MAX(exchange->notes->len, 1);

    *books = (Books){
        .ledger = { &kind, session->id, session->boot },
        .session = session,
        .exchange = exchange,
        .entries = g_ptr_array_new_with_free_func(free_entry),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .rows = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_row),
        .run_ids = { "rota_run_ids", .at_once = at_once },
        .stamps = { "rota_stamps", .at_once = 2 * at_once },
        .deferred_calls = json_begin_array(),
        .outcomes = outcomes_new(),
        .closings = g_array_new(FALSE, FALSE, sizeof(Closing)),
    };
    g_array_set_clear_func(books->closings, clear_closing);
    connection_run(&session->connection, "BEGIN");
}

static void hand_over_outcomes(Books *books)
{
    g_array_append_vals(books->exchange->outcomes, books->outcomes->data, books->outcomes->len);
    g_array_set_clear_func(books->outcomes, NULL);
}

bool books_end(Books *books)
{
    Session *session = books->session;

    /* Only a commit waits for the disk. */
    books_save_deferred_calls(books);
    if (session->member && (books_save(books) || books->has_written))
        connection_run(&session->connection, books->has_news ? "NOTIFY rota; COMMIT" : "COMMIT");
    else
        connection_run(&session->connection,
                       books->has_news ? "ROLLBACK; NOTIFY rota" : "ROLLBACK");

    bool is_done = session_can_go_on(session);
    if (is_done)
        hand_over_outcomes(books);
    g_array_unref(books->outcomes);
    g_array_unref(books->closings);
    answer_clear(&books->run_ids.fetched);
    answer_clear(&books->stamps.fetched);
    g_hash_table_unref(books->rows);
    g_hash_table_unref(books->by_name);
    g_ptr_array_unref(books->entries);
    return is_done;
}
