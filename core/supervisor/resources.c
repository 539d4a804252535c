/* What a held run may use, and what it has used. */

#include "supervisor/delegation.h"
#include "supervisor/held-run.h"

bool server_claim_cgroup(Server *server, GError **error)
{
    if (server->cgroup_fd < 0 && (server->cgroup_fd = delegation_claim(error)) >= 0)
        cgroup_release_abandoned(server->cgroup_fd);
    return server->cgroup_fd >= 0;
}

/* The daemon has accepted the limits, so the cgroup may have become usable since the start. */
bool held_run_make_cgroup(HeldRun *run, Cgroup **cgroup, GError **error)
{
    Server *server = run->server;
    const Limits *limits = &run->order.limits;

    if (!limits_are_set(limits)) {
        *cgroup = server->cgroup_fd < 0 ? NULL : cgroup_new(server->cgroup_fd, limits, NULL);
        return true;
    }
    *cgroup =
        server_claim_cgroup(server, error) ? cgroup_new(server->cgroup_fd, limits, error) : NULL;
    return *cgroup != NULL;
}

/* A child's peak starts from ours, so one that is no higher says nothing of the child. Ours never
 * falls, which saves most readings of it. */
RotaUsage server_discount_own_peak(Server *server, RotaUsage child)
{
    enum { COUNTING_ERROR = 1 << 20 }; /* the kernel adds up each processor's pages lazily */

    if (child.peak_memory > server->own_peak)
        server->own_peak = rota_usage_own_peak() + COUNTING_ERROR;
    if (child.peak_memory <= server->own_peak)
        child.peak_memory = 0;
    return child;
}

/* Takes `message`. */
static void fail_instead(HeldRun *run, char *message)
{
    run->ending = ENDING_FAILED;
    g_free(run->message);
    run->message = message;
}

/* A shell may see one of its commands killed, and exit with success just before its own turn. */
static void explain_kills(HeldRun *run, Cgroup *cgroup)
{
    OomCause cause = cgroup_count_kills(cgroup);

    if (cause == OOM_OWN_LIMIT && run->ending != ENDING_STOPPED)
        fail_instead(run, g_strdup_printf("killed for going over its memory limit of %s",
                                          limits_format_memory(cgroup->limits.memory).text));
    else if (cause == OOM_OUTSIDE && run->ending == ENDING_FAILED)
        fail_instead(run,
                     g_strdup_printf("%s%sa process was killed because the machine or the "
                                     "service ran out of memory",
                                     run->message ? run->message : "", run->message ? "; " : ""));
}

void held_run_account(HeldRun *run, RotaUsage usage, Cgroup *cgroup)
{
    if (cgroup) {
        cgroup_count_usage(cgroup, &usage);
        explain_kills(run, cgroup);
    }
    held_run_report(run, &(RotaMessage){ ROTA_MESSAGE_USAGE, .cpu = usage.cpu,
                                         .peak_memory = usage.peak_memory });
}
