/* Clears up after an earlier daemon of this node that crashed. */

#include "jobs/member.h"

/* The note that tells of an orphan's end waits in here, until its processes are gone. */
typedef struct {
    Member *member;
    Note *note; /* NULL if another node has ended the run already */
} Orphan;

static void on_gone(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    g_autofree Orphan *orphan = data;

    orphan->member->sweeping--;
    member_tell(orphan->member, orphan->note);
}

static Note *note_end(const Holding *holding)
{
    Note *note = note_new(NOTE_END, holding->job);

    note->run = holding->run;
    note->fence = holding->fence;
    note->status = ROTA_STATUS_INTERRUPTED;
    note->message = g_strdup(CRASH_MESSAGE);
    return note;
}

void member_sweep(Member *member, const GArray *holdings)
{
    Jobs *jobs = member->jobs;
    g_autoptr(GArray) no_leaders = g_array_new(FALSE, FALSE, sizeof(SavedProcess));

    jobs->sweep = sweep_new(jobs->setup.scheduler, on_gone);
    for (unsigned i = 0; i < holdings->len; i++) {
        const Holding *holding = &g_array_index(holdings, Holding, i);
        const Job *job = roster_find(jobs, holding->job);
        Orphan orphan = { member, holding->fence ? note_end(holding) : NULL };

        sweep_add(jobs->sweep, run_tag(jobs, holding->run).text, no_leaders,
                  job ? job->account.spec->policy.grace : STRAY_GRACE,
                  g_memdup2(&orphan, sizeof orphan));
    }
    member->sweeping = holdings->len;
    sweep_start(jobs->sweep);
    member_tell(member, NULL);
}
