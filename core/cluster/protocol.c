/* Makes and frees what passes between a node and its cluster's store. */

#include "cluster/protocol.h"

#include "store/backend.h"

const Cluster *store_cluster(const Store *store)
{
    return store->cluster;
}

Update *update_new(UpdateKind kind, const char *job)
{
    Update *update = g_new(Update, 1);

    *update = (Update){
        .kind = kind, .job = g_strdup(job), .started = ROTA_NEVER, .finished = ROTA_NEVER
    };
    return update;
}

void update_free(Update *update)
{
    g_clear_pointer(&update->config, config_unref);
    values_unref(update->values);
    values_unref(update->results);
    action_request_clear(&update->asked);
    checkpoint_clear(&update->result.cursor);
    g_clear_error(&update->refusal);
    g_clear_pointer(&update->checkpoint, g_bytes_unref);
    values_unref(update->checkpoint_results);
    g_clear_pointer(&update->progress.output, g_bytes_unref);
    g_clear_pointer(&update->runs, g_array_unref);
    g_free(update->processes);
    g_free(update->message);
    g_clear_pointer(&update->continuation.checkpoint, g_bytes_unref);
    g_free(update->job);
    g_free(update);
}

GPtrArray *updates_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)update_free);
}

void outcome_clear(Outcome *outcome)
{
    rota_record_free(outcome->record);
    g_clear_pointer(&outcome->progress.output, g_bytes_unref);
}

static void clear_assignment(gpointer data)
{
    Assignment *assignment = data;

    g_free(assignment->job);
    g_free(assignment->reason);
    g_free(assignment->processes);
}

static void clear_grant(gpointer data)
{
    Grant *grant = data;

    rota_record_free(grant->record);
    g_clear_pointer(&grant->first_checkpoint.bytes, g_bytes_unref);
}

static GArray *array_of(unsigned size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, FALSE, size);

    g_array_set_clear_func(array, clear);
    return array;
}

GArray *outcomes_new(void)
{
    return array_of(sizeof(Outcome), (GDestroyNotify)outcome_clear);
}

Exchange *exchange_new(Config *config, GPtrArray *updates)
{
    Exchange *exchange = g_new(Exchange, 1);

    *exchange = (Exchange){
        .config = config_ref(config),
        .updates = updates,
        .least_offset = INT64_MIN,
        .most_offset = INT64_MAX,
        .next_ready = ROTA_NEVER,
        .wakeups = array_of(sizeof(Wakeup), NULL),
        .outcomes = outcomes_new(),
        .assignments = array_of(sizeof(Assignment), clear_assignment),
        .grants = array_of(sizeof(Grant), clear_grant),
        .locked_jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return exchange;
}

void exchange_free(Exchange *exchange)
{
    g_ptr_array_unref(exchange->updates);
    g_array_unref(exchange->wakeups);
    g_array_unref(exchange->outcomes);
    g_array_unref(exchange->assignments);
    g_array_unref(exchange->grants);
    g_hash_table_unref(exchange->locked_jobs);
    config_unref(exchange->config);
    g_free(exchange);
}

void outcome_tell(const Outcome *outcome, RotaListener listener, gpointer data)
{
    const RotaRecord *ended = outcome->record;
    bool resumes = ended->status == ROTA_STATUS_DEFERRED ||
                   (ended->status == ROTA_STATUS_INTERRUPTED && outcome->successor_delay == 0);
    RotaRecord successor = {
        .id = outcome->successor,
        .job = ended->job,
        .cause = resumes ? ROTA_CAUSE_RESUME : ROTA_CAUSE_RETRY,
        .attempt = ended->attempt + 1,
        .due = ended->due,
        .started = ROTA_NEVER,
        .finished = ROTA_NEVER,
        .count = 1,
    };
    RotaEvent event = {
        .kind = ROTA_EVENT_ENDED,
        .run = ended,
        .output = outcome->progress.output,
        .added = outcome->added,
        .successor = outcome->successor ? &successor : NULL,
        .successor_delay = outcome->successor_delay,
    };

    listener(&event, data);
}
