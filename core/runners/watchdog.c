/* Looks at the main loop from another thread, a few times a second while steps are taken. */

#include "runners/watchdog.h"

#include "lib/base/log.h"

/* Looks are counted, not time, so that a debugger's breakpoint is not taken for a stuck step. */
enum { LOOKS_A_SECOND = 4 };

struct Watchdog {
    GThread *thread;
    GCond changed;
    GMutex lock;     /* guards the rest */
    const char *job; /* NULL between steps */
    int64_t run;
    uint64_t steps; /* how many have begun */
    bool is_awake;
    bool is_ending;
};

/* The lock is dropped meanwhile: the step may return, and must not wait for the log. */
static void bark(Watchdog *watchdog)
{
    g_autofree char *job = g_strdup(watchdog->job);
    int64_t run = watchdog->run;

    g_mutex_unlock(&watchdog->lock);
    rota_log_about(ROTA_LOG_WARNING, job, run,
                   "a step has held the main loop for over 1s, and every other job waits for it; "
                   "have the plugin yield when rota_should_yield() says so, or give the job "
                   "`mode: thread` or `mode: process`");
    g_mutex_lock(&watchdog->lock);
}

static void doze(Watchdog *watchdog)
{
    int64_t until = g_get_monotonic_time() + G_USEC_PER_SEC / LOOKS_A_SECOND;

    while (!watchdog->is_ending && g_cond_wait_until(&watchdog->changed, &watchdog->lock, until))
        continue;
}

static gpointer watch(gpointer data)
{
    Watchdog *watchdog = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    unsigned looks = 0;

    while (!watchdog->is_ending) {
        uint64_t steps = watchdog->steps;

        doze(watchdog);
        looks = watchdog->steps == steps ? looks + 1 : 0;
        if (watchdog->job && looks == LOOKS_A_SECOND)
            bark(watchdog);
        watchdog->is_awake = watchdog->job || watchdog->steps != steps;
        while (!watchdog->is_awake && !watchdog->is_ending) {
            g_cond_wait(&watchdog->changed, &watchdog->lock);
            looks = 0;
        }
    }
    return NULL;
}

Watchdog *watchdog_new(void)
{
    Watchdog *watchdog = g_new0(Watchdog, 1);

    g_mutex_init(&watchdog->lock);
    g_cond_init(&watchdog->changed);
    return watchdog;
}

void watchdog_free(Watchdog *watchdog)
{
    g_mutex_lock(&watchdog->lock);
    watchdog->is_ending = true;
    g_cond_signal(&watchdog->changed);
    g_mutex_unlock(&watchdog->lock);
    g_clear_pointer(&watchdog->thread, g_thread_join);
    g_cond_clear(&watchdog->changed);
    g_mutex_clear(&watchdog->lock);
    g_free(watchdog);
}

void watchdog_enter(Watchdog *watchdog, const char *job, int64_t run)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);

    watchdog->job = job;
    watchdog->run = run;
    watchdog->steps++;
    if (watchdog->is_awake)
        return;
    if (!watchdog->thread)
        watchdog->thread = g_thread_try_new("watchdog", watch, watchdog, NULL);
    watchdog->is_awake = watchdog->thread != NULL;
    g_cond_signal(&watchdog->changed);
}

void watchdog_leave(Watchdog *watchdog)
{
    g_mutex_lock(&watchdog->lock);
    watchdog->job = NULL;
    g_mutex_unlock(&watchdog->lock);
}
