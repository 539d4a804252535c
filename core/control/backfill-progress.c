/* Tells how far a job's backfill has come, in the job's details and as an operation of its own. */

#include "control/operation.h"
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
    const char **below;
} JoinSearch;

static void put_lack(Json *json, const JobView *join, const JobSpec *leader)
{
    RotaInstant first = ROTA_NEVER, last = 0;
    int64_t count = 0;

    for (unsigned i = 0; i < join->chain->rounds->len; i++) {
        const Round *round = join->chain->rounds->pdata[i];

        if (round->slot_kind == SLOT_BACKFILLED &&
            round_lacks(join->spec, join->chain, round, leader)) {
            first = MIN(first, round->slot);
            last = round->slot;
            count++;
        }
    }
    if (count == 0)
        return;
    json_open_object(json, NULL);
    json_put_text(json, "job", join->spec->name);
    json_put_text(json, "leader", leader->name);
    json_put_number(json, "rounds", count);
    json_put_instant(json, "first", first);
    json_put_instant(json, "last", last);
    json_close_object(json);
}

/* What a leader within the backfill lacks is among its failures, or is told of a join above. */
static void put_lacks(const JobView *view, gpointer data)
{
    const JoinSearch *search = data;

    for (size_t i = 0; view->chain && i < view->spec->when.after.count; i++) {
        const JobSpec *leader = view->spec->when.after.items[i];

        if (!g_str_equal(leader->name, search->top) &&
            !g_strv_contains(search->below, leader->name))
            put_lack(search->json, view, leader);
    }
}

static void give_progress(const JobView *view, gpointer data)
{
    Call *call = data;
    Jobs *jobs = call->daemon->jobs;

    if (jobs_view_error(jobs)) {
        call_fail(call, ROTA_ERROR_FAILED, "%s", jobs_view_error(jobs));
        return;
    }

    g_autofree const char **below = chain_list_jobs(view->spec, CHAIN_BELOW);
    JoinSearch search = { json_begin(), view->spec->name, below };
    json_put_text(search.json, "job", view->spec->name);
    put_backfill(search.json, view);
    json_open_array(search.json, "waiting");
    for (const char **name = below; *name; name++)
        jobs_view(jobs, *name, put_lacks, &search, NULL);
    json_close_array(search.json);
    call_give(call, search.json);
}

const Operation operation_backfill_progress = {
    .name = "backfill-progress",
    .parameters = one_job_parameters,
    .state_size = sizeof(OneJob),
    .give = give_progress,
};
