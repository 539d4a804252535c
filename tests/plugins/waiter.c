/* A plugin that waits for a callback, a thread or its children, as `for` says. */

#include <gio/gio.h>
#include <rota/plugin.h>

typedef struct {
    GThread *step_thread;
    RotaChild *children[2];
} Waiter;

static void on_read(GObject *file, GAsyncResult *result, gpointer run)
{
    Waiter *waiter = rota_run_state(run);
    g_autofree char *text = NULL;

    if (!g_file_load_contents_finish(G_FILE(file), result, &text, NULL, NULL, NULL))
        rota_fail(run, "there is no such file");
    else if (waiter->step_thread == g_thread_self())
        rota_result(run, "read", text);
    rota_wake(rota_waker(run));
}

static gboolean on_timeout(gpointer run)
{
    rota_result(run, "callback", "came");
    rota_wake(rota_waker(run));
    return G_SOURCE_REMOVE;
}

static void call_after(RotaRun *run, guint milliseconds)
{
    g_autoptr(GSource) source = g_timeout_source_new(milliseconds);

    g_source_set_callback(source, on_timeout, run, NULL);
    g_source_attach(source, g_main_context_get_thread_default());
}

/* The second wake comes after the run's end. */
static gpointer wake_twice(gpointer waker)
{
    for (int i = 0; i < 2; i++) {
        g_usleep(20000);
        rota_wake(waker);
    }
    return NULL;
}

static RotaStep follow_children(RotaRun *run)
{
    Waiter *waiter = rota_run_state(run);
    int first = rota_child_status(run, waiter->children[0]);
    int second = rota_child_status(run, waiter->children[1]);

    if (second == -1)
        return rota_fail(run, "it went on too early");
    if (first != -1)
        return rota_wait_any_child(run, rota_done);
    g_file_set_contents("first-may-end", "", 0, NULL);
    return rota_wait_any_child(run, follow_children);
}

static RotaStep spawn_two(RotaRun *run)
{
    const char *slow[] = { "sh", "-c", "until rm first-may-end; do sleep 0.02; done 2>&-", NULL };
    const char *quick[] = { "true", NULL };
    Waiter *waiter = rota_run_state(run);

    waiter->children[0] = rota_spawn(run, &(RotaSpawn){ .argv = slow });
    waiter->children[1] = rota_spawn(run, &(RotaSpawn){ .argv = quick });
    return rota_wait_any_child(run, follow_children);
}

static RotaStep start(RotaRun *run)
{
    const char *what = rota_option_string(run, "for");
    g_autoptr(GFile) file = g_file_new_for_path("text");

    ((Waiter *)rota_run_state(run))->step_thread = g_thread_self();
    if (g_str_equal(what, "children"))
        return spawn_two(run);
    if (g_str_equal(what, "file"))
        g_file_load_contents_async(file, NULL, on_read, run);
    else if (g_str_equal(what, "thread"))
        g_thread_unref(g_thread_new("waker", wake_twice, rota_waker(run)));
    else if (g_str_equal(what, "itself"))
        rota_wake(rota_waker(run));
    else
        call_after(run, 50);
    return rota_suspend(run, g_str_equal(what, "too-short") ? 0 : -1, rota_done);
}

static const RotaOption options[] = { { .name = "for", .required = true }, { 0 } };

ROTA_PLUGIN(.name = "waiter", .options = options, .state_size = sizeof(Waiter), .start = start);
