/* Makes a job's ChainState, and turns it into JSON and back. */

#include "model/chain.h"

#include "model/fields.h"

typedef struct {
    RotaRecord *record;
    char *json; /* made once, since a round is saved again for each of its leaders */
} LeaderRun;

static void free_leader_run(gpointer data)
{
    LeaderRun *run = data;

    rota_record_free(run->record);
    g_free(run->json);
    g_free(run);
}

static void free_round(gpointer data)
{
    g_hash_table_unref(((Round *)data)->runs);
    g_free(data);
}

ChainState *chain_new(void)
{
    ChainState *chain = g_new0(ChainState, 1);

    chain->rounds = g_ptr_array_new_with_free_func(free_round);
    return chain;
}

void chain_free(ChainState *chain)
{
    if (!chain)
        return;
    g_ptr_array_unref(chain->rounds);
    rota_record_free(chain->failed);
    backfill_free(chain->backfill);
    values_unref(chain->pause);
    g_free(chain);
}

Backfill *backfill_new(RotaInstant asked, const GArray *ranges, int64_t total, Values *values)
{
    Backfill backfill = { BACKFILL_GOING,
                          asked,
                          g_array_copy((GArray *)ranges),
                          values_ref(values),
                          .total = total,
                          .failed =
                              g_ptr_array_new_with_free_func((GDestroyNotify)rota_record_free) };

    return g_memdup2(&backfill, sizeof backfill);
}

void backfill_free(Backfill *backfill)
{
    if (!backfill)
        return;
    g_array_unref(backfill->ranges);
    values_unref(backfill->values);
    g_ptr_array_unref(backfill->failed);
    g_free(backfill);
}

void backfill_add_failure(Backfill *backfill, const RotaRecord *run)
{
    enum { MOST_NAMED = 50 };
    RotaRecord bare = *run;

    bare.values = bare.results = NULL;
    if (backfill->failures++ < MOST_NAMED)
        g_ptr_array_add(backfill->failed, rota_record_copy(&bare));
}

Round *chain_find_round(const ChainState *chain, RotaInstant slot)
{
    for (unsigned i = 0; chain && i < chain->rounds->len; i++) {
        if (((Round *)chain->rounds->pdata[i])->slot == slot)
            return chain->rounds->pdata[i];
    }
    return NULL;
}

Round *chain_add_round(ChainState *chain, RotaInstant slot)
{
    Round *round = g_new0(Round, 1);
    unsigned place = chain->rounds->len;

    round->slot = slot;
    round->runs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_leader_run);
    while (place > 0 && ((Round *)chain->rounds->pdata[place - 1])->slot > slot)
        place--;
    g_ptr_array_insert(chain->rounds, (int)place, round);
    return round;
}

const RotaRecord *round_get(const Round *round, const char *leader)
{
    const LeaderRun *run = round ? g_hash_table_lookup(round->runs, leader) : NULL;

    return run ? run->record : NULL;
}

void round_set(Round *round, const RotaRecord *run)
{
    LeaderRun *copy = g_new0(LeaderRun, 1);

    copy->record = rota_record_copy(run);
    g_hash_table_replace(round->runs, (gpointer)copy->record->job, copy);
}

const char **chain_list_jobs(const JobSpec *job, ChainDirection direction)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) unvisited = g_ptr_array_new();

    for (; job;
         job = unvisited->len ? g_ptr_array_steal_index(unvisited, unvisited->len - 1) : NULL) {
        const JobList *next = direction == CHAIN_ABOVE ? &job->when.after : &job->followers;

        for (size_t i = 0; i < next->count; i++) {
            if (g_hash_table_add(seen, (gpointer)next->items[i]->name))
                g_ptr_array_add(unvisited, (gpointer)next->items[i]);
        }
    }
    return (const char **)g_hash_table_get_keys_as_array(seen, NULL);
}

/* Writing */

static void put_leader_run(gpointer name G_GNUC_UNUSED, gpointer value, gpointer json)
{
    LeaderRun *run = value;

    if (!run->json)
        run->json = record_to_json(run->record);
    json_put_raw(json, NULL, run->json);
}

static void put_round(gpointer data, gpointer json)
{
    const Round *round = data;

    json_open_object(json, NULL);
    json_put_number(json, "slot", round->slot);
    json_put_number(json, "slot_kind", round->slot_kind);
    json_put_truth(json, "needs_history", round->needs_history);
    json_open_array(json, "runs");
    g_hash_table_foreach(round->runs, put_leader_run, json);
    json_close_array(json);
    json_close_object(json);
}

static void put_record(gpointer run, gpointer json)
{
    json_open_object(json, NULL);
    fields_put_json(json, FIELDS_RUN, run);
    json_close_object(json);
}

static void put_backfill(Json *json, const Backfill *backfill)
{
    json_open_object(json, "backfill");
    json_put_number(json, "phase", backfill->phase);
    json_put_number(json, "asked", backfill->asked);
    json_put_number(json, "total", backfill->total);
    json_put_number(json, "begun", backfill->begun);
    json_put_number(json, "series", (int64_t)backfill->series);
    json_put_number(json, "first_run", backfill->first_run);
    json_put_number(json, "failures", backfill->failures);
    json_put_text(json, "values", values_json(backfill->values));
    json_open_array(json, "failed");
    g_ptr_array_foreach(backfill->failed, put_record, json);
    json_close_array(json);
    json_open_array(json, "ranges");
    for (unsigned i = 0; i < backfill->ranges->len; i++) {
        json_put_number(json, NULL, g_array_index(backfill->ranges, TimeRange, i).first);
        json_put_number(json, NULL, g_array_index(backfill->ranges, TimeRange, i).last);
    }
    json_close_array(json);
    json_close_object(json);
}

char *chain_to_json(const ChainState *chain)
{
    if (!chain || !(chain->rounds->len || chain->needs_review || chain->closed[0] ||
                    chain->failed || chain->backfill || chain->pause))
        return NULL;

    Json *json = json_begin();
    g_autofree char *failed = chain->failed ? record_to_json(chain->failed) : NULL;

    json_open_array(json, "rounds");
    g_ptr_array_foreach(chain->rounds, put_round, json);
    json_close_array(json);
    json_open_array(json, "closed");
    for (int i = 0; i < CLOSED_ROUNDS && chain->closed[i]; i++)
        json_put_number(json, NULL, chain->closed[i]);
    json_close_array(json);
    json_put_truth(json, "needs_review", chain->needs_review);
    if (failed)
        json_put_raw(json, "failed", failed);
    if (chain->pause)
        json_put_text(json, "pause", values_json(chain->pause));
    if (chain->backfill)
        put_backfill(json, chain->backfill);
    return json_finish(json);
}

/* Reading. A part that is missing reads as empty. */

static void read_round(ChainState *chain, const json_t *object)
{
    Round *round = chain_add_round(chain, json_number_of(object, "slot"));
    const json_t *runs = json_object_get(object, "runs");

    round->slot_kind = (SlotKind)CLAMP(json_number_of(object, "slot_kind"), 0, SLOT_KIND_COUNT - 1);
    round->needs_history = json_truth_of(object, "needs_history");
    for (size_t i = 0; i < json_array_size(runs); i++) {
        g_autoptr(RotaRecord) run = record_from_json(json_array_get(runs, i));

        if (run)
            round_set(round, run);
    }
}

static Backfill *read_backfill(const json_t *object)
{
    const json_t *ends = json_object_get(object, "ranges");
    const json_t *failed = json_object_get(object, "failed");
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(TimeRange));
    g_autoptr(Values) values = values_from_json(json_text_of(object, "values"));

    for (size_t i = 0; i < json_array_size(ends); i += 2) {
        TimeRange range = { json_integer_value(json_array_get(ends, i)),
                            json_integer_value(json_array_get(ends, i + 1)) };
        g_array_append_val(ranges, range);
    }

    Backfill *backfill = backfill_new(json_number_of(object, "asked"), ranges,
                                      json_number_of(object, "total"), values);
    backfill->phase =
        (BackfillPhase)CLAMP(json_number_of(object, "phase"), 0, BACKFILL_RESCHEDULED);
    backfill->series = (uint64_t)json_number_of(object, "series");
    backfill->first_run = json_number_of(object, "first_run");
    backfill->begun = json_number_of(object, "begun");
    backfill->failures = json_number_of(object, "failures");
    for (size_t i = 0; i < json_array_size(failed); i++) {
        RotaRecord *run = record_from_json(json_array_get(failed, i));

        if (run)
            g_ptr_array_add(backfill->failed, run);
    }
    return backfill;
}

ChainState *chain_from_json(const char *json)
{
    g_autoptr(json_t) object = json ? json_parse_object(json, NULL) : NULL;

    if (!object)
        return NULL;

    ChainState *chain = chain_new();
    const json_t *rounds = json_object_get(object, "rounds");
    const json_t *backfill = json_object_of(object, "backfill");

    for (size_t i = 0; i < json_array_size(rounds); i++)
        read_round(chain, json_array_get(rounds, i));
    for (size_t i = 0; i < CLOSED_ROUNDS; i++)
        chain->closed[i] = json_integer_value(json_array_get(json_object_get(object, "closed"), i));
    chain->needs_review = json_truth_of(object, "needs_review");
    chain->pause = values_from_json(json_text_of(object, "pause"));
    chain->failed = record_from_json(json_object_of(object, "failed"));
    chain->backfill = backfill ? read_backfill(backfill) : NULL;
    return chain;
}
