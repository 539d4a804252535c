/* The real host: one GSource, which sleeps on a timer descriptor for each clock.
 *
 * GLib's own timeouts would not do: they round to a millisecond, stand still during a suspend, and
 * do not notice that the clock is set.
 *
 * The descriptors are polled at a lower priority than the source's, so GLib leaves them out of an
 * iteration that cannot sleep anyway. Such a loop learns the time from the clock. */

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/sched/scheduler.h"

/* The deadline of an alarm that has to be set before the next sleep. No timer's is this early. */
#define UNSET INT64_MIN

/* How often a loop that never sleeps asks whether the clock was set. */
#define CLOCK_CHECK_INTERVAL ROTA_MILLISECOND

/* A timer descriptor. It is readable from its deadline until it is set again or read. */
typedef struct {
    GPollFD poll;
    int flags;
    int64_t deadline;
} Alarm;

typedef struct {
    GSource source;
    RotaScheduler *scheduler;
    Alarm uptime, wall;
    bool clock_was_set; /* as setting the wall alarm found out */
    RotaUptime next_clock_check;
    RotaUptime glanced; /* the last glance's answer, and the cycle counter then */
    uint64_t glanced_cycles;
} Source;

static bool alarm_open(Alarm *alarm, int clock, int flags)
{
    int fd = timerfd_create(clock, TFD_NONBLOCK | TFD_CLOEXEC);

    if (fd < 0)
        return false;
    *alarm = (Alarm){ .poll.fd = fd, .flags = TFD_TIMER_ABSTIME | flags, .deadline = UNSET };
    return true;
}

/* False if the kernel takes this chance to say that the clock was set. */
static bool alarm_set(Alarm *alarm, int64_t deadline)
{
    /* A time of 0 would disarm it. */
    int64_t time = MAX(deadline, 1);
    int64_t last_second = sizeof(time_t) < sizeof(int64_t) ? INT32_MAX : INT64_MAX;
    struct itimerspec setting = { .it_value.tv_sec = (time_t)MIN(time / ROTA_SECOND, last_second),
                                  .it_value.tv_nsec = (long)(time % ROTA_SECOND) };

    if (time == alarm->deadline)
        return true;
    alarm->deadline = time;
    return timerfd_settime(alarm->poll.fd, alarm->flags, &setting, NULL) == 0 || errno != ECANCELED;
}

static void set_alarms(Source *self)
{
    Timers *timers = &self->scheduler->timers;

    alarm_set(&self->uptime, wheel_next_deadline(&timers->uptime));
    if (!alarm_set(&self->wall, wheel_next_deadline(&timers->wall)))
        self->clock_was_set = self->scheduler->wall_needs_reading = true;
}

static void check_clock(Source *self, RotaUptime now)
{
    if (now < self->next_clock_check)
        return;
    self->next_clock_check = now + CLOCK_CHECK_INTERVAL;
    self->scheduler->wall_needs_reading |= g_poll(&self->wall.poll, 1, 0) > 0;
}

/* The GSource */

static gboolean prepare(GSource *source, int *timeout)
{
    Source *self = (Source *)source;
    RotaScheduler *scheduler = self->scheduler;

    *timeout = -1;
    scheduler->now_is_stale = true;
    self->uptime.poll.revents = self->wall.poll.revents = 0;

    /* A callback that iterates the context must neither re-enter us nor spin on our alarms. */
    self->uptime.poll.events = self->wall.poll.events = scheduler->is_dispatching ? 0 : G_IO_IN;
    if (scheduler->is_dispatching)
        return false;

    if (scheduler_has_work(scheduler)) {
        check_clock(self, scheduler->now);
        return true;
    }

    RotaUptime now = rota_clock_uptime();
    if (timers_next_deadline(&scheduler->timers) <= now)
        return true;
    set_alarms(self);
    check_clock(self, now);
    return scheduler->wall_needs_reading;
}

static gboolean check(GSource *source)
{
    Source *self = (Source *)source;

    if (self->scheduler->is_dispatching)
        return false;
    return self->uptime.poll.revents || self->wall.poll.revents ||
           scheduler_has_work(self->scheduler);
}

static gboolean dispatch(GSource *source, GSourceFunc callback G_GNUC_UNUSED,
                         gpointer data G_GNUC_UNUSED)
{
    Source *self = (Source *)source;

    self->scheduler->wall_needs_reading |= self->wall.poll.revents != 0;
    scheduler_dispatch(self->scheduler, ROTA_NEVER);
    return G_SOURCE_CONTINUE;
}

static void finalize(GSource *source)
{
    Source *self = (Source *)source;

    if (self->uptime.poll.fd >= 0)
        close(self->uptime.poll.fd);
    if (self->wall.poll.fd >= 0)
        close(self->wall.poll.fd);
}

/* The host */

static RotaUptime read_uptime(gpointer host G_GNUC_UNUSED)
{
    return rota_clock_uptime();
}

static RotaInstant read_wall(gpointer host G_GNUC_UNUSED)
{
    return rota_clock_wall();
}

/* The clock takes longer to read than a short step takes to run, and the cycle counter does not.
 * Its rate is not known, but is at least a cycle a nanosecond. */
static RotaUptime glance(gpointer host)
{
    enum { FRESH_CYCLES = 1000 };
    Source *self = host;
#ifdef __x86_64__
    uint64_t cycles = __builtin_ia32_rdtsc();
#else
    uint64_t cycles = self->glanced_cycles + FRESH_CYCLES;
#endif

    if (cycles - self->glanced_cycles >= FRESH_CYCLES) {
        self->glanced_cycles = cycles;
        self->glanced = rota_clock_uptime();
    }
    return self->glanced;
}

static bool take_clock_change(gpointer host)
{
    Source *self = host;
    uint64_t expirations;
    bool has_rung = read(self->wall.poll.fd, &expirations, sizeof expirations) >= 0;
    bool was_set = self->clock_was_set || (!has_rung && errno == ECANCELED);

    if (has_rung || was_set)
        self->wall.deadline = UNSET;
    self->clock_was_set = false;
    return was_set;
}

static void free_source(gpointer host)
{
    Source *self = host;

    g_main_context_remove_poll(self->scheduler->context, &self->uptime.poll);
    g_main_context_remove_poll(self->scheduler->context, &self->wall.poll);
    g_source_destroy(host);
    g_source_unref(host);
}

RotaScheduler *rota_scheduler_new(GMainContext *context, GError **error)
{
    static const GSourceFuncs source_funcs = {
        .prepare = prepare, .check = check, .dispatch = dispatch, .finalize = finalize
    };
    static const HostFuncs host_funcs = { read_uptime, read_wall, glance, take_clock_change,
                                          free_source };
    g_autoptr(GSource) source = g_source_new((GSourceFuncs *)&source_funcs, sizeof(Source));
    Source *self = (Source *)source;

    self->uptime.poll.fd = self->wall.poll.fd = -1;
    if (!alarm_open(&self->uptime, CLOCK_BOOTTIME, 0) ||
        !alarm_open(&self->wall, CLOCK_REALTIME, TFD_TIMER_CANCEL_ON_SET)) {
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot create a timer: %s", g_strerror(errno));
        return NULL;
    }
    /* The kernel reports changes of the clock only to an alarm that has been set. */
    alarm_set(&self->wall, ROTA_NEVER);
    self->scheduler = scheduler_new(&host_funcs, g_source_ref(source), context);

    g_main_context_add_poll(self->scheduler->context, &self->uptime.poll, G_PRIORITY_DEFAULT + 1);
    g_main_context_add_poll(self->scheduler->context, &self->wall.poll, G_PRIORITY_DEFAULT + 1);

    /* prepare() must be called in a nested iteration too, to silence the alarms. */
    g_source_set_can_recurse(source, true);
    g_source_set_static_name(source, "rota");
    g_source_attach(source, context);
    return self->scheduler;
}

void rota_scheduler_run(RotaScheduler *scheduler)
{
    g_return_if_fail(scheduler->host_funcs->free == free_source && !scheduler->is_dispatching);

    while (rota_scheduler_is_alive(scheduler))
        g_main_context_iteration(scheduler->context, true);
    scheduler->now_is_stale = true;
}
