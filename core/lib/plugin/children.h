/* The child processes of one run, from their start until all that they began is gone. */

#pragma once

#include "lib/plugin/process.h"
#include "lib/plugin/report.h"
#include "lib/plugin/sweep.h"

/* Our end of a pipe that a child prints to. */
typedef struct {
    int fd;        /* -1 once it is closed */
    size_t unread; /* of the bytes that it held when the child exited, those not yet passed on */
} ChildOutput;

struct RotaChild {
    RotaProcess process;
    ChildOutput outputs[2]; /* standard output, and standard error if that is kept apart */
    ChildReport report;
    int failure_fd;  /* where rota-exec says why it gave up; -1 without it */
    bool is_counted; /* in Children.ended */
    bool has_group;  /* its group was not empty when last seen */
    bool is_swept;   /* its session is in the run's sweep */
    RotaUptime seen; /* when it, or else its group, was last known to be there */
};

void child_free(gpointer data);

/* Only the run's thread changes the lists or reaps, so it alone may read without the lock. */
typedef struct {
    RotaMessageFunc send;
    gpointer data;
    const char *tag;   /* the run's, or NULL */
    RotaUptime since;  /* when the run began */
    RotaRun *run;      /* which their reports are about */
    int cgroup_fd;     /* holds the run alone; 0 for none */
    bool is_in_cgroup; /* this process is, so its children need not be put there */
    RotaUsage usage;   /* of those that have been reaped */
    GHashTable *all;   /* NULL until the first child */
    GList *live;       /* those that have a process, a group or an output left */
    char *failure;     /* why a child never became its command */
    unsigned ended;    /* how many child_has_ended() */
    GMutex lock;
    RotaSweep *sweep;     /* NULL until a child is to be signalled */
    RotaSweep *leftovers; /* watches the groups that outlive their child; NULL until one does */
    bool is_closed;
    bool is_killing;
    bool sweeps_whole_run;
} Children;

void children_clear(Children *children);

/* Takes over a child that has just started. */
RotaChild *children_add(Children *children, RotaChild *child);
bool children_contain(const Children *children, const RotaChild *child);

/* Passes on a piece of each child's output and report, and reaps those that have exited. */
void children_attend(Children *children);

/* Whether it has exited, and all that it had printed by then is passed on. */
bool child_has_ended(const RotaChild *child);

/* Appends the struct pollfd to wait for. True if there is more to see than they can show. */
bool children_watch(const Children *children, GArray *fds);

/* From any thread: these send TERM, once, or KILL to every process of the run. */
void children_terminate(Children *children);
void children_kill(Children *children);

/* The steps are over: terminates the children that still run and, with `leftovers`, what the others
 * left in the background. True if there is anything to wait for. */
bool children_close(Children *children, bool leftovers);
bool children_are_gone(const Children *children);
bool children_were_killed(const Children *children);

/* Once they are gone: whether a process of theirs is still in its group, or holds an output open.
 */
bool children_have_leftovers(Children *children);

/* Once they are gone: terminates all that they have left. False if the run has done so before, or
 * never had a child. */
bool children_end_leftovers(Children *children);

/* Passes on all that the outputs and reports hold at this moment. If there are leftovers, it then
 * tells the host, and gives it the outputs. */
void children_hand_over(Children *children);
