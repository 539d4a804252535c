/* GLib's side of the benchmark: idle sources. */

#include "side.h"

static uint64_t *work;

static gboolean add_index(gpointer index)
{
    *work += GPOINTER_TO_SIZE(index);
    return G_SOURCE_REMOVE;
}

static void run_tasks(Pass *pass)
{
    static const int priorities[PRIORITY_COUNT] = {
        G_PRIORITY_HIGH,         G_PRIORITY_DEFAULT, G_PRIORITY_HIGH_IDLE,
        G_PRIORITY_DEFAULT_IDLE, G_PRIORITY_LOW,
    };
    g_autofree uint32_t *ranks = draw_each(pass, 0, PRIORITY_COUNT - 1);
    Watch watch = watch_start();

    work = &pass->work;
    for (size_t i = 0; i < pass->count; i++)
        g_idle_add_full(priorities[ranks[i]], add_index, GSIZE_TO_POINTER(i), NULL);
    while (g_main_context_iteration(NULL, false))
        continue;
    watch_report(watch, "time", pass->count);
}

static gboolean count_on(gpointer data)
{
    Pass *pass = data;

    return ++pass->work < pass->count;
}

static void resume(Pass *pass)
{
    Watch watch = watch_start();

    g_idle_add(count_on, pass);
    while (pass->work < pass->count)
        g_main_context_iteration(NULL, true);
    watch_report(watch, "time", pass->count);
}

int main(int argc, char **argv)
{
    /* An idle source has no way to resume but through the loop. */
    static const Workload workloads[] = {
        { "tasks", run_tasks }, { "resume", resume }, { "resume-loop", resume }, { 0 }
    };

    return side_main(argc, argv, workloads);
}
