/* Applies the rules to what a node has to tell, in one transaction. */

#include "store/postgres/books.h"

/* Which jobs to lock. Each name is kept by the exchange. */
typedef struct {
    const Config *config;
    GHashTable *names;
} Reach;

static void reach_job(Reach *reach, const char *name)
{
    g_hash_table_add(reach->names, (gpointer)name);
}

/* The job, and those that it is after. It may be NULL. */
static void reach_follower(Reach *reach, const JobSpec *job)
{
    if (job)
        reach_job(reach, job->name);
    for (size_t i = 0; job && i < job->when.after.count; i++)
        reach_job(reach, job->when.after.items[i]->name);
}

/* The job, and all that the end of its run has to look at. */
static void reach_sequels(Reach *reach, const char *name, const JobSpec *fallback)
{
    const JobSpec *spec = config_find_job(reach->config, name, NULL);

    reach_job(reach, name);
    if (!spec && !(spec = fallback))
        return;
    for (size_t i = 0; i < spec->policy.on_failure.count; i++)
        reach_job(reach, spec->policy.on_failure.items[i]->name);
    for (size_t i = 0; i < spec->followers.count; i++)
        reach_follower(reach, spec->followers.items[i]);
}

/* A job that tells its handlers only of changes keeps track of which have delivered the news. */
static void reach_handled(Reach *reach, const RotaFailure *failure)
{
    const JobSpec *spec = failure ? config_find_job(reach->config, failure->job, NULL) : NULL;

    if (spec && spec->policy.notify == NOTIFY_CHANGE)
        reach_job(reach, spec->name);
}

static char *names_to_lock(const Exchange *exchange, const GPtrArray *pending)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    Reach reach = { exchange->config, names };
    Json *json = json_begin_array();
    GHashTableIter each;

    for (unsigned i = 0; i < exchange->notes->len; i++) {
        const Note *note = exchange->notes->pdata[i];

        if (note->kind == NOTE_PROGRESS)
            reach_job(&reach, note->job);
        else
            reach_sequels(&reach, note->job, note->spec);
        if (note->kind == NOTE_END)
            reach_handled(&reach, note->failure);
    }
    for (unsigned i = 0; pending && i < pending->len; i++) {
        reach_sequels(&reach, pending->pdata[i], NULL);
        reach_follower(&reach, config_find_job(reach.config, pending->pdata[i], NULL));
    }

    g_hash_table_iter_init(&each, names);
    for (gpointer name; g_hash_table_iter_next(&each, &name, NULL);)
        json_put_text(json, NULL, name);
    return json_finish(json);
}

/* While files differ, a job's slots are those of the file that was read last. */
static void fire(Books *books, Entry *entry)
{
    const Rules *rules = books->exchange->rules;
    bool was_behind = entry->account.is_behind;

    if (entry->is_foreign)
        return;
    if (rules->follows_spec(&entry->account))
        rules->rewind(&entry->account);
    else
        books_adopt(books, entry, false);
    books_bound_waits(books, entry);
    rules->fire(&entry->account);
    entry->has_changed |= entry->account.is_behind != was_behind;
}

static void apply_due(Books *books, const Note *note)
{
    size_t count;
    Entry **entries = books_find(books, note->job, &count);

    for (size_t i = 0; i < count; i++) {
        books_review_lost_runs(books, entries[i]);
        if (entries[i]->is_own)
            fire(books, entries[i]);
    }

    /* A database that was restored may lack it. */
    if (count == 0 && config_find_job(books->exchange->config, note->job, NULL))
        g_clear_pointer(&books->session->adopted, config_unref);
}

/* Of the runs of a job for all nodes, the answer names one that is not skipped, if there is one. */
static void apply_trigger(Books *books, Note *note)
{
    g_autoptr(GSList) entries = books_find_live(books, note->job, NULL);

    g_clear_pointer(&note->runs, g_array_unref);
    note->runs = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (const GSList *each = entries; each; each = each->next) {
        Steered steered = books->exchange->rules->steer(each->data, STEER_TRIGGER);

        if (each == entries || note->steered.outcome == TRIGGER_SKIPPED)
            note->steered = steered;
        if (steered.outcome != TRIGGER_SKIPPED)
            g_array_append_val(note->runs, steered.run);
    }
    note->steered.runs = note->runs;
    note->is_refused = !entries;
}

static void apply_steer(Books *books, Note *note)
{
    size_t count;
    Entry **entries = books_find(books, note->job, &count);

    note->steered = (Steered){ 0 };
    if (note->steer == STEER_TRIGGER) {
        apply_trigger(books, note);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        Steered steered = books->exchange->rules->steer(&entries[i]->account, note->steer);

        note->steered.cancelled += steered.cancelled;
        note->steered.changed |= steered.changed;
        if (note->steer == STEER_CANCEL)
            books_end_bereaved(books, entries[i]);
        note->steered.run = MAX(note->steered.run, steered.run);
    }
}

/* Gives the row what only the run's own node knows. */
static void fill_in(Books *books, Row *row, const Note *note)
{
    OpenRun *run = &row->open;

    run->spec = note->spec;
    run->record.started = note->started;
    if (!config_find_job(books->exchange->config, note->job, NULL))
        run->account->spec = note->spec;

    g_clear_pointer(&row->progress.output, g_bytes_unref);
    row->progress = note->progress;
    if (note->progress.output)
        g_bytes_ref(note->progress.output);
    g_free(row->processes);
    row->processes = g_strdup(note->processes);
    row->has_changed = true;
    row->outlives_lease = note->outlives_lease;
    if (row->is_bereaved && row->outlives_lease)
        books_reclaim(books, row);
    if (note->checkpoint)
        books->exchange->rules->checkpoint(run, note->checkpoint);
}

static void give_back(Books *books, Row *row)
{
    OpenRun *run = &row->open;

    row_set_holder(row, 0, 0, NULL);
    row->is_bereaved = false;
    row->held_until = 0;
    row->has_changed = true;
    run->record.started = ROTA_NEVER;
    run->phase = PHASE_WAITING;
    if (run->verdict != ROTA_STATUS_RUNNING)
        books->exchange->rules->end(run, run->verdict, run->reason, NULL);
}

/* What a run that a crash left had printed. */
static GBytes *read_output(Books *books, const Row *row)
{
    g_auto(Answer) answer =
        ASK(&books->session->connection, "SELECT output FROM rota_queue WHERE id = $1",
            NUMBER(row->open.record.id));

    return answer_next(&answer) ? answer_bytes(&answer) : NULL;
}

static void end(Books *books, Row *row, const Note *note)
{
    g_autoptr(GBytes) saved = note->spec ? NULL : read_output(books, row);

    row->is_bereaved = false;
    row->open.record.finished =
        note->finished != ROTA_NEVER ? note->finished : books_last_alive(books, row);
    books->exchange->rules->end(&row->open, note->status, note->message,
                                note->spec ? note->progress.output : saved);
}

/* Whether it tells of a run that came to an end of its own, whatever became of the lease. */
static bool has_outlived_lease(const Note *note)
{
    return note->kind == NOTE_END && note->outlives_lease &&
           note->status != ROTA_STATUS_INTERRUPTED;
}

static void apply_report(Books *books, Note *note)
{
    Row *row = books_find_row(books, note->run);

    note->is_refused = !row || row->fence != note->fence;
    if (note->is_refused) {
        note->is_refused = !has_outlived_lease(note) || !books_amend_outcome(books, note);
        return;
    }
    if (note->spec)
        fill_in(books, row, note);
    if (note->kind == NOTE_END)
        end(books, row, note);
    else if (note->kind == NOTE_GIVE_BACK)
        give_back(books, row);
}

static void review_lost_runs(Books *books, const char *job)
{
    size_t count;
    Entry **entries = books_find(books, job, &count);

    for (size_t i = 0; i < count; i++)
        books_review_lost_runs(books, entries[i]);
}

static void apply(Books *books, const GPtrArray *pending)
{
    const GPtrArray *notes = books->exchange->notes;

    for (unsigned i = 0; pending && i < pending->len; i++)
        books_make_deferred_calls(books, pending->pdata[i]);
    for (unsigned i = 0; i < notes->len; i++) {
        Note *note = notes->pdata[i];

        if (note->kind == NOTE_STEER)
            apply_steer(books, note);
        else if (note->kind != NOTE_DUE)
            apply_report(books, note);
    }
    for (unsigned i = 0; pending && i < pending->len; i++)
        review_lost_runs(books, pending->pdata[i]);

    /* Last, so that no slot is skipped for a run that has ended. */
    for (unsigned i = 0; i < notes->len; i++) {
        if (((const Note *)notes->pdata[i])->kind == NOTE_DUE)
            apply_due(books, notes->pdata[i]);
    }
}

void session_decide(Session *session, Exchange *exchange, GPtrArray *pending)
{
    Books books;

    if (exchange->notes->len == 0 && (!pending || pending->len == 0)) {
        exchange->is_decided = true;
        return;
    }

    g_autofree char *names = names_to_lock(exchange, pending);
    books_begin(&books, session, exchange);
    books_load_jobs(&books, names);
    if (session_can_go_on(session))
        apply(&books, pending);
    exchange->is_decided = books_end_with_appointments(&books);
}
