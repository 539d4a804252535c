/* Tells how far a job's backfill has come, in the job's details and as an operation of its own. */

#include "control/operation.h"
#include "control/typed-slots.h"
#include "rules/rules.h"

static void put_failure(gpointer data, gpointer json)
{
    const RotaRecord *run = data;

    json_open_object(json, NULL);
    json_put_text(json, "job", run->job);
    json_put_number(json, "id", run->id);
    json_put_instant(json, "due", run->due);
    json_put_text(json, "status", rota_status_name(run->status));
    json_put_text(json, "message", run->message);
    json_close_object(json);
}

void put_backfill(Json *json, const JobView *view)
{
    static const char *const phases[] = {
        [BACKFILL_GOING] = "going",
        [BACKFILL_FINISHED] = "finished",
        [BACKFILL_CANCELLED] = "cancelled",
        [BACKFILL_RESCHEDULED] = "rescheduled",
    };
    const Backfill *backfill = view->chain ? view->chain->backfill : NULL;

    if (!backfill) {
        json_put_raw(json, "backfill", "null");
        return;
    }

    bool is_held = chain_is_backfilling(view->chain) && (view->paused || view->state->disabled);
    json_open_object(json, "backfill");
    json_put_instant(json, "asked", backfill->asked);
    json_put_text(json, "phase", is_held ? "held" : phases[backfill->phase]);
    json_put_number(json, "total", backfill->total);
    json_put_number(json, "begun", backfill->begun);
    json_put_number(json, "failures", backfill->failures);
    json_open_array(json, "failed");
    g_ptr_array_foreach(backfill->failed, put_failure, json);
    json_close_array(json);
    json_close_object(json);
}

typedef struct {
    Json *json;
    const char *top;
    RotaInstant asked; /* of its backfill */
    GHashTable *below; /* the names of the jobs there */
    GHashTable
        *excused; /* of those, the ones that wait for another backfill, or follow one that does */
} JoinSearch;

static bool is_of_backfill(const JoinSearch *search, const JobSpec *join, const Round *round)
{
    for (size_t i = 0; i < join->when.after.count; i++) {
        const RotaRecord *run = round_get(round, join->when.after.items[i]->name);

        if (run && record_asked(run) >= search->asked)
            return true;
    }
    return false;
}

/* False if no round lacks the leader. */
static bool put_lack(const JoinSearch *search, const JobView *join, const JobSpec *leader,
                     bool is_below)
{
    TimeRange slots = { ROTA_NEVER, 0 };
    int64_t count = 0;

    for (unsigned i = 0; i < join->chain->rounds->len; i++) {
        const Round *round = join->chain->rounds->pdata[i];

        if (round->slot_kind == SLOT_BACKFILLED &&
            round_lacks(join->spec, join->chain, round, leader) &&
            (!is_below || is_of_backfill(search, join->spec, round))) {
            slots = (TimeRange){ MIN(slots.first, round->slot), round->slot };
            count++;
        }
    }
    if (count == 0)
        return false;

    Json *json = search->json;
    g_autofree char *repair = is_below ? range_spell_backfill(leader, slots) : NULL;
    json_open_object(json, NULL);
    json_put_text(json, "job", join->spec->name);
    json_put_text(json, "leader", leader->name);
    json_put_number(json, "rounds", count);
    json_put_instant(json, "first", slots.first);
    json_put_instant(json, "last", slots.last);
    json_put_truth(json, "is_below", is_below);
    json_put_text(json, "repair", repair);
    json_close_object(json);
    return true;
}

static void put_lacks_outside(const JobView *view, gpointer data)
{
    const JoinSearch *search = data;
    bool waits = false;

    for (size_t i = 0; view->chain && i < view->spec->when.after.count; i++) {
        const JobSpec *leader = view->spec->when.after.items[i];

        if (!g_str_equal(leader->name, search->top) &&
            !g_hash_table_contains(search->below, leader->name))
            waits |= put_lack(search, view, leader, false);
    }
    if (!waits || !g_hash_table_add(search->excused, (gpointer)view->spec->name))
        return;

    g_autofree const char **below = chain_list_jobs(view->spec, CHAIN_BELOW);
    for (const char **name = below; *name; name++)
        g_hash_table_add(search->excused, (gpointer)*name);
}

static void put_lacks_below(const JobView *view, gpointer data)
{
    const JoinSearch *search = data;

    for (size_t i = 0;
         view->chain && view->spec->when.after.count > 1 && i < view->spec->when.after.count; i++) {
        const JobSpec *leader = view->spec->when.after.items[i];

        if (g_hash_table_contains(search->below, leader->name) &&
            !g_hash_table_contains(search->excused, leader->name))
            put_lack(search, view, leader, true);
    }
}

/* After a failure, the joins below lack the job that failed, and that has been told. */
static void put_waiting(Json *json, Jobs *jobs, const JobView *view)
{
    const Backfill *backfill = view->chain ? view->chain->backfill : NULL;
    bool seems_whole = backfill && backfill->phase == BACKFILL_FINISHED && backfill->failures == 0;
    g_autofree const char **names = chain_list_jobs(view->spec, CHAIN_BELOW);
    g_autoptr(GHashTable) below = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) excused = g_hash_table_new(g_str_hash, g_str_equal);
    JoinSearch search = { json, view->spec->name, backfill ? backfill->asked : 0, below, excused };

    for (const char **name = names; *name; name++)
        g_hash_table_add(below, (gpointer)*name);
    json_open_array(json, "waiting");
    for (const char **name = names; *name; name++)
        jobs_view(jobs, *name, put_lacks_outside, &search, NULL);
    for (const char **name = names; *name && seems_whole; name++)
        jobs_view(jobs, *name, put_lacks_below, &search, NULL);
    json_close_array(json);
}

static void give_progress(const JobView *view, gpointer data)
{
    Call *call = data;
    Jobs *jobs = call->daemon->jobs;

    if (jobs_view_error(jobs)) {
        call_fail(call, ROTA_ERROR_FAILED, "%s", jobs_view_error(jobs));
        return;
    }

    Json *json = json_begin();
    json_put_text(json, "job", view->spec->name);
    put_backfill(json, view);
    put_waiting(json, jobs, view);
    call_give(call, json);
}

const Operation operation_backfill_progress = {
    .name = "backfill-progress",
    .parameters = one_job_parameters,
    .state_size = sizeof(OneJob),
    .give = give_progress,
};
