/* Clears up after an earlier daemon of this node that crashed. */

#include <inttypes.h>
#include <string.h>

#include "base/time.h"
#include "jobs/member.h"

/* A run that starts process after process keeps only the newest on record. */
enum { LONGEST_RECORD = 2000 };

/* The note that tells of an orphan's end waits in here, until its processes are gone. */
typedef struct {
    Member *member;
    Note *note; /* NULL if another node has ended the run already */
} Orphan;

/* Each process is a word, BOOT:PID:SEEN. This is stored, so it stays as it is. */
char *member_add_process(const Member *member, char *processes, pid_t pid)
{
    g_autofree char *earlier = processes;
    const char *kept = earlier ? earlier : "";

    if (strlen(kept) > LONGEST_RECORD)
        kept = strchr(kept, ' ') + 1;
    return g_strdup_printf("%s%" PRIu64 ":%d:%" PRId64 " ", kept, member->jobs->setup.boot, pid,
                           rota_clock_uptime());
}

/* Those of this boot, as an array of SavedProcess. */
static GArray *read_processes(const char *processes, uint64_t boot)
{
    GArray *leaders = g_array_new(FALSE, FALSE, sizeof(SavedProcess));
    g_auto(GStrv) words = g_strsplit(processes ? processes : "", " ", 0);

    for (char **word = words; *word; word++) {
        g_auto(GStrv) parts = g_strsplit(*word, ":", 0);

        if (g_strv_length(parts) == 3 && g_ascii_strtoull(parts[0], NULL, 10) == boot) {
            SavedProcess leader = { (pid_t)g_ascii_strtoll(parts[1], NULL, 10),
                                    g_ascii_strtoll(parts[2], NULL, 10) };
            g_array_append_val(leaders, leader);
        }
    }
    return leaders;
}

static void on_gone(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    g_autofree Orphan *orphan = data;

    orphan->member->sweeping--;
    member_tell(orphan->member, orphan->note);
}

static Note *note_end(const Jobs *jobs, const Holding *holding)
{
    Note *note = note_new(NOTE_END, holding->job);

    note->run = holding->run;
    note->fence = holding->fence;
    note->status = ROTA_STATUS_INTERRUPTED;
    note->message = jobs_explain_crash(jobs, holding->job, holding->run);
    return note;
}

void member_sweep(Member *member, const GArray *holdings)
{
    Jobs *jobs = member->jobs;

    jobs->sweep = sweep_new(jobs->setup.scheduler, on_gone);
    for (unsigned i = 0; i < holdings->len; i++) {
        const Holding *holding = &g_array_index(holdings, Holding, i);
        const Job *job = roster_find(jobs, holding->job);
        g_autoptr(GArray) leaders = read_processes(holding->processes, jobs->setup.boot);
        Orphan orphan = { member, holding->fence ? note_end(jobs, holding) : NULL };

        sweep_add(jobs->sweep, run_tag(jobs, holding->run).text, leaders,
                  job ? job->account.spec->policy.grace : STRAY_GRACE,
                  g_memdup2(&orphan, sizeof orphan));
    }
    member->sweeping = holdings->len;
    sweep_start(jobs->sweep);
    member_tell(member, NULL);
}
