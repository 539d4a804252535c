/* Passes on the events of one job to whoever follows it. */

#include "jobs/job.h"

struct Follower {
    Jobs *jobs;
    char *name;
    RotaListener listener;
    gpointer data;
};

static void pass_on(const RotaEvent *event, gpointer data)
{
    Follower *follower = data;

    if (g_str_equal(event->run->job, follower->name))
        follower->listener(event, follower->data);
}

Follower *jobs_follow(Jobs *jobs, const char *name, RotaListener listener, gpointer data)
{
    Follower *follower = g_new(Follower, 1);

    *follower = (Follower){ jobs, g_strdup(name), listener, data };
    rota_events_listen(jobs->setup.events, pass_on, follower);
    return follower;
}

void jobs_unfollow(Follower *follower)
{
    rota_events_unlisten(follower->jobs->setup.events, pass_on, follower);
    g_free(follower->name);
    g_free(follower);
}
