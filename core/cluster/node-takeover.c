/* Takes up what an earlier daemon of this node has left: runs that go on, and their orphans. */

#include "cluster/node.h"
#include "jobs/late-output.h"
#include "model/fields.h"
#include "store/processes.h"

void cluster_note(const LiveRun *run, Json *note)
{
    const ClusterRun *self = (const ClusterRun *)run;

    json_put_truth(note, "can_resume", self->can_resume);
    json_put_truth(note, "keeps_checkpoint", self->keeps_checkpoint);
    if (!self->outlives_lease)
        return;
    json_open_object(note, "job_state");
    fields_put_json(note, FIELDS_STATE, &self->job_state);
    json_close_object(note);
}

static Grant grant_of(const Inherited *inherited)
{
    const json_t *state = json_object_of(inherited->note, "job_state");
    Grant grant = { inherited->record, inherited->fence,
                    .can_resume = json_truth_of(inherited->note, "can_resume"),
                    .keeps_checkpoint = json_truth_of(inherited->note, "keeps_checkpoint"),
                    .outlives_lease = state != NULL };

    FOR_EACH_FIELD (field, FIELDS_STATE) {
        const json_t *value = json_object_get(state, field->name);

        field_set(field, &grant.job_state,
                  (FieldValue){ !value, json_is_true(value) + json_integer_value(value), NULL });
    }
    return grant;
}

static void adopt(ClusterNode *node, const Inherited *inherited)
{
    Grant grant = grant_of(inherited);
    ClusterRun *self = cluster_open_run(node, jobs_find_or_stand_in(node->jobs, inherited), &grant);

    run_adopt(&self->run, inherited);
    self->can_resume |= self->run.started->has_checkpointed && self->keeps_checkpoint;
    self->outlives_lease &= !self->run.started->has_checkpointed;
    self->must_report = true;
    cluster_review_safe_until(node, self);
}

/* Whether the database has a run's end cannot be asked just now, and an end may be sent twice. Of
 * two takings of one run, only the later counts. */
void cluster_adopt_runs(ClusterNode *node)
{
    Takeover *takeover = &node->jobs->takeover;

    node->renewed = node->jobs->setup.page ? node->jobs->setup.page->renewed : 0;
    takeover->is_in_doubt = !takeover->is_complete;
    for (unsigned i = takeover->runs->len; i-- > 0;) {
        const Inherited *inherited = &g_array_index(takeover->runs, Inherited, i);

        if (inherited->held->is_confirmed ||
            g_hash_table_contains(node->runs, &inherited->record->id))
            late_output_adopt(node->jobs, inherited);
        else
            adopt(node, inherited);
    }
}

/* A run that an earlier daemon of this node left. Its end is sent once its processes are gone. */
typedef struct {
    ClusterNode *node;
    Update *update; /* NULL if another node has ended the run already */
} OrphanedRun;

static void on_orphan_gone(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    g_autofree OrphanedRun *orphan = data;

    orphan->node->sweeping--;
    cluster_tell(orphan->node, orphan->update);
}

static Update *end_of_orphan(const Jobs *jobs, const Assignment *assignment)
{
    Update *update = update_new(UPDATE_END, assignment->job);

    update->run = assignment->run;
    update->fence = assignment->fence;
    update->status = ROTA_STATUS_INTERRUPTED;
    update->message = jobs_explain_crash(jobs, assignment->job, assignment->run);
    return update;
}

static void sweep_orphan(ClusterNode *node, const Assignment *assignment, const LiveJob *job)
{
    Jobs *jobs = node->jobs;
    g_autoptr(GArray) leaders = processes_parse(assignment->processes, jobs->setup.boot);
    OrphanedRun orphan = { node, assignment->fence ? end_of_orphan(jobs, assignment) : NULL };

    sweep_add(jobs->sweep, run_tag(jobs, assignment->run).text, leaders,
              job ? job->base.spec->policy.grace : STRAY_GRACE, g_memdup2(&orphan, sizeof orphan));
    node->sweeping++;
}

/* Each run that the database has as this node's is adopted, never began, or is an orphan. */
void cluster_take_first_assignments(ClusterNode *node, const GArray *assignments)
{
    Jobs *jobs = node->jobs;

    jobs->sweep = sweep_new(jobs->setup.scheduler, on_orphan_gone);
    for (unsigned i = 0; i < assignments->len; i++) {
        const Assignment *assignment = &g_array_index(assignments, Assignment, i);
        const LiveJob *job = jobs_find(jobs, assignment->job);

        if (g_hash_table_contains(node->runs, &assignment->run))
            cluster_take_assignment(node, assignment);
        else if (!job || !assignment->fence || !takeover_never_began(jobs, job->base.spec))
            sweep_orphan(node, assignment, job);
        else
            cluster_give_back(node, assignment->job, assignment->run, assignment->fence);
    }
    sweep_start(jobs->sweep);
    cluster_tell(node, NULL);
}
