/* librota inside a program that has a GLib main loop of its own.
 *
 * A long, low-priority search for primes runs in slices, while a calendar entry and a timer keep
 * their time beside it on the same thread.
 *
 *     cc embed.c -o embed $(pkg-config --cflags --libs rota) && ./embed */

#include <rota/rota.h>
#include <stdio.h>

typedef struct {
    GMainLoop *loop;
    RotaScheduler *scheduler;
    RotaTaskId search;
    RotaTimer progress;
    guint64 candidate, primes;
    int reports_left;
} App;

static bool is_prime(guint64 number)
{
    for (guint64 divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

/* A step works until it is asked to yield, and returns the step that goes on from there. */
static RotaNext search(RotaScheduler *scheduler, gpointer data)
{
    App *app = data;

    do
        app->primes += is_prime(app->candidate++);
    while (!rota_task_should_yield(scheduler));
    return rota_task_continue(search);
}

/* However a task ends, its destroy function runs once. */
static void search_ended(gpointer data)
{
    App *app = data;

    printf("the search has ended with %" G_GUINT64_FORMAT " primes\n", app->primes);
    g_main_loop_quit(app->loop);
}

static void show_progress(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    const App *app = data;

    printf("timer: the search is at %" G_GUINT64_FORMAT "\n", app->candidate);
}

static void report(RotaEntryId id G_GNUC_UNUSED, RotaInstant due, gpointer data)
{
    App *app = data;
    RotaDuration late = rota_scheduler_wall_time(app->scheduler) - due;

    printf("calendar: a new second, %.2f ms late\n", (double)late / ROTA_MILLISECOND);
    if (--app->reports_left == 0)
        rota_task_cancel(app->scheduler, app->search);
}

static bool run(App *app, GError **error)
{
    g_autoptr(RotaScheduler) scheduler = rota_scheduler_new(NULL, error);
    if (!scheduler)
        return false;

    /* Declared after the scheduler, so it is freed before it. */
    g_autoptr(RotaCalendar) calendar = rota_calendar_new(scheduler, "UTC", error);
    if (!calendar ||
        !rota_calendar_add(calendar, "* * * * * *", ROTA_ENTRY_DEFAULT, report, app, NULL, error))
        return false;
    rota_calendar_start(calendar);

    app->scheduler = scheduler;
    app->search = rota_task_add_full(scheduler, ROTA_PRIORITY_LOW, 0, ROTA_TIMEOUT_DEFAULT,
                                     ROTA_TASK_FAIR, search, app, search_ended);
    rota_timer_init(&app->progress, scheduler, show_progress, app);
    rota_timer_start(&app->progress, 0, 400 * ROTA_MILLISECOND);
    g_main_loop_run(app->loop);
    return true;
}

int main(void)
{
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, false);
    g_autoptr(GError) error = NULL;
    App app = { .loop = loop, .candidate = 2, .reports_left = 2 };

    if (run(&app, &error))
        return 0;
    fprintf(stderr, "embed: %s\n", error->message);
    return 1;
}
