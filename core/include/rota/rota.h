/* rota's task queues, timers and calendar, for use inside any GLib program. See librota(3).
 *
 * A scheduler, its tasks and its timers belong to the thread that iterates its main context.
 * Schedules are immutable and a calendar is locked, so any thread may use those. */

#ifndef ROTA_ROTA_H
#define ROTA_ROTA_H

#include <glib.h>

/* For RotaDuration and its units. A program keeps the warning that plugins do without. */
#pragma GCC diagnostic push
#include <rota/plugin.h>
#pragma GCC diagnostic pop

G_BEGIN_DECLS

/* Nanoseconds since boot, suspend included: CLOCK_BOOTTIME. */
typedef int64_t RotaUptime;

/* Nanoseconds since 1970 in UTC: CLOCK_REALTIME. */
typedef int64_t RotaInstant;

/* Later than any time, and longer than any duration. */
#define ROTA_NEVER INT64_MAX

#define ROTA_ERROR (rota_error_quark())
GQuark rota_error_quark(void);

typedef enum {
    ROTA_ERROR_FAILED,
    ROTA_ERROR_INVALID,  /* text that does not parse, or a value that is not allowed */
    ROTA_ERROR_NOT_FOUND /* a name that stands for nothing */
} RotaError;

/* The scheduler */

typedef struct RotaScheduler RotaScheduler;

/* A scheduler that runs whenever `context` (NULL for the default one) is iterated. The caller owns
 * it. NULL if the kernel has no timer descriptor to give. */
RotaScheduler *rota_scheduler_new(GMainContext *context, GError **error);

/* Cancels every task and stops every timer. */
void rota_scheduler_free(RotaScheduler *scheduler);

/* Whether any task or referenced timer is left. */
bool rota_scheduler_is_alive(RotaScheduler *scheduler);

/* Iterates the scheduler's context for as long as it is alive. */
void rota_scheduler_run(RotaScheduler *scheduler);

/* The loop's cached time, from which delays and timeouts count. */
RotaUptime rota_scheduler_now(RotaScheduler *scheduler);

/* Reads the clock into the cached time, and returns it. */
RotaUptime rota_scheduler_update_now(RotaScheduler *scheduler);

/* Reads the wall clock. */
RotaInstant rota_scheduler_wall_time(RotaScheduler *scheduler);

/* How long steps may run before the main loop has control again; 5 ms at first. */
void rota_scheduler_set_slice(RotaScheduler *scheduler, RotaDuration slice);

/* While paused, no step runs. Timers still fire. */
void rota_scheduler_pause(RotaScheduler *scheduler);
void rota_scheduler_continue(RotaScheduler *scheduler);

/* Tasks */

/* A ready task expires this long after its start, and tasks run in order of expiration. */
typedef enum {
    ROTA_PRIORITY_NORMAL = 0,     /* 5 s */
    ROTA_PRIORITY_IMMEDIATE = -2, /* -1 ms */
    ROTA_PRIORITY_HIGH = -1,      /* 250 ms */
    ROTA_PRIORITY_LOW = 1,        /* 10 s */
    ROTA_PRIORITY_IDLE = 2        /* 12 days */
} RotaPriority;

/* Names a task. It is never 0, and is harmless once the task has ended. */
typedef uint64_t RotaTaskId;

typedef struct RotaNext RotaNext;
typedef RotaNext (*RotaTaskFunc)(RotaScheduler *scheduler, gpointer data);

/* What a task's step returns: its continuation, or NULL when the task is done. */
struct RotaNext {
    RotaTaskFunc step;
};

static inline RotaNext rota_task_continue(RotaTaskFunc step)
{
    RotaNext next = { step };
    return next;
}

static inline RotaNext rota_task_done(void)
{
    return rota_task_continue(NULL);
}

/* Ends the running task as failed. It is reported and dropped. */
RotaNext rota_task_fail(RotaScheduler *scheduler, const char *format, ...) G_GNUC_PRINTF(2, 3);

typedef enum {
    ROTA_TASK_DEFAULT = 0,
    ROTA_TASK_FAIR = 1 << 0 /* take a fresh expiration at each yield, behind the task's equals */
} RotaTaskFlags;

/* For rota_task_add_full(): the timeout of the task's priority. */
#define ROTA_TIMEOUT_DEFAULT INT64_MIN

RotaTaskId rota_task_add(RotaScheduler *scheduler, RotaPriority priority, RotaTaskFunc step,
                         gpointer data);

/* The task starts after `delay`, and expires `timeout` after its start. `destroy`, unless NULL,
 * gets `data` exactly once, however the task ends. */
RotaTaskId rota_task_add_full(RotaScheduler *scheduler, RotaPriority priority, RotaDuration delay,
                              RotaDuration timeout, RotaTaskFlags flags, RotaTaskFunc step,
                              gpointer data, GDestroyNotify destroy);

/* Safe from any step, the task's own too. False if the task had already ended. */
bool rota_task_cancel(RotaScheduler *scheduler, RotaTaskId id);

/* Whether the running step should return: its slice is used up, a yield was requested, or more
 * urgent work has come due. */
bool rota_task_should_yield(RotaScheduler *scheduler);

/* Whether the running step began past its task's expiration. */
bool rota_task_is_overdue(RotaScheduler *scheduler);

/* Ends the current slice as soon as the running step returns. */
void rota_scheduler_request_yield(RotaScheduler *scheduler);

/* The task that would run next, or 0. */
RotaTaskId rota_scheduler_first_task(RotaScheduler *scheduler);

/* The priority of the running step or of rota_scheduler_with_priority(); normal outside both. */
RotaPriority rota_scheduler_priority(RotaScheduler *scheduler);

typedef void (*RotaFunc)(RotaScheduler *scheduler, gpointer data);

/* Calls `func` at once, with `priority` as the current one. */
void rota_scheduler_with_priority(RotaScheduler *scheduler, RotaPriority priority, RotaFunc func,
                                  gpointer data);

/* Tracing */

typedef enum {
    ROTA_TRACE_SCHEDULED,
    ROTA_TRACE_RUN,
    ROTA_TRACE_YIELDED,
    ROTA_TRACE_DONE,
    ROTA_TRACE_FAILED,
    ROTA_TRACE_CANCELLED,
    ROTA_TRACE_SLICE_BEGUN,
    ROTA_TRACE_SLICE_ENDED
} RotaTraceKind;

/* rota fills this, and may add fields at its end. */
typedef struct {
    RotaTraceKind kind;
    RotaPriority priority;
    RotaUptime time;
    RotaTaskId task;     /* 0 for a slice */
    gpointer task_data;  /* NULL for a slice */
    const char *message; /* why the task failed */
} RotaTrace;

typedef void (*RotaTraceFunc)(const RotaTrace *trace, gpointer data);

/* Sets the one trace hook; NULL removes it. */
void rota_scheduler_set_trace(RotaScheduler *scheduler, RotaTraceFunc func, gpointer data);

/* Timers */

/* The caller owns a timer's memory, and stops it before freeing or moving it. */
typedef struct {
    int64_t opaque[8];
} RotaTimer;

typedef void (*RotaTimerFunc)(RotaTimer *timer, gpointer data);

void rota_timer_init(RotaTimer *timer, RotaScheduler *scheduler, RotaTimerFunc func, gpointer data);

/* Fires after `timeout`, then every `repeat` unless that is 0. An active timer is restarted. */
void rota_timer_start(RotaTimer *timer, RotaDuration timeout, RotaDuration repeat);
void rota_timer_stop(RotaTimer *timer);

/* Restarts a repeating timer with its repeat as the timeout. False if it has no repeat. */
bool rota_timer_again(RotaTimer *timer);

/* Takes effect when the timer next fires. */
void rota_timer_set_repeat(RotaTimer *timer, RotaDuration repeat);
RotaDuration rota_timer_repeat(const RotaTimer *timer);

/* 0 for a timer that is due or stopped. */
RotaDuration rota_timer_time_left(const RotaTimer *timer);
bool rota_timer_is_active(const RotaTimer *timer);

/* An unreferenced timer fires, but does not keep the scheduler alive. Neither call counts. */
void rota_timer_unref(RotaTimer *timer);
void rota_timer_ref(RotaTimer *timer);

/* The virtual clock, for tests */

/* A scheduler whose time moves only by the calls below. The caller owns it. */
RotaScheduler *rota_virtual_new(RotaInstant wall_time);

/* Lets time pass, running everything at the moment when it comes due. */
void rota_virtual_advance(RotaScheduler *scheduler, RotaDuration time);

/* Moves both clocks and runs nothing: a step's own work, or a suspend. */
void rota_virtual_spend(RotaScheduler *scheduler, RotaDuration time);

/* Runs what is due, until nothing is. */
void rota_virtual_flush(RotaScheduler *scheduler);

/* Sets the wall clock alone, as an operator or NTP would. */
void rota_virtual_set_wall_time(RotaScheduler *scheduler, RotaInstant wall_time);

/* Schedules */

typedef struct RotaSchedule RotaSchedule;

/* The first instant strictly after `after`, or ROTA_NEVER. */
typedef RotaInstant (*RotaScheduleFunc)(RotaInstant after, gpointer data);

/* Reads a cron expression or an @ name. `zone` is a name in the zone database; NULL stands for $TZ,
 * then the machine's zone. The caller owns a reference to the result of these four. */
RotaSchedule *rota_schedule_parse(const char *expression, const char *zone, GError **error);
RotaSchedule *rota_schedule_new_interval(RotaDuration interval);
RotaSchedule *rota_schedule_new_instant(RotaInstant instant);
RotaSchedule *rota_schedule_new_custom(RotaScheduleFunc func, gpointer data,
                                       GDestroyNotify destroy);

RotaSchedule *rota_schedule_ref(RotaSchedule *schedule);
void rota_schedule_unref(RotaSchedule *schedule);

/* The first instant strictly after `after`, or ROTA_NEVER. */
RotaInstant rota_schedule_next(const RotaSchedule *schedule, RotaInstant after);

/* The calendar: a table of entries, each a schedule and a function */

typedef struct RotaCalendar RotaCalendar;

/* Names an entry. It is never 0, and is harmless once the entry is removed. */
typedef uint64_t RotaEntryId;

typedef void (*RotaEntryFunc)(RotaEntryId id, RotaInstant due, gpointer data);

typedef enum {
    ROTA_ENTRY_DEFAULT = 0,
    ROTA_ENTRY_BLOCKS = 1 << 0 /* fire on a worker thread, not as a task */
} RotaEntryFlags;

typedef struct {
    RotaEntryId id;
    RotaInstant next;     /* ROTA_NEVER if it is never due */
    RotaInstant previous; /* ROTA_NEVER if it has not fired */
} RotaEntry;

/* A stopped calendar that reads expressions in `zone`. The caller owns it, and makes and frees it
 * on the scheduler's thread, before the scheduler is freed. */
RotaCalendar *rota_calendar_new(RotaScheduler *scheduler, const char *zone, GError **error);
void rota_calendar_free(RotaCalendar *calendar);

/* 0 if the expression is refused. `destroy`, unless NULL, gets `data` once the entry is removed and
 * its last firing has returned. */
RotaEntryId rota_calendar_add(RotaCalendar *calendar, const char *expression, RotaEntryFlags flags,
                              RotaEntryFunc func, gpointer data, GDestroyNotify destroy,
                              GError **error);

/* The entry takes a reference of its own to `schedule`. */
RotaEntryId rota_calendar_add_schedule(RotaCalendar *calendar, RotaSchedule *schedule,
                                       RotaEntryFlags flags, RotaEntryFunc func, gpointer data,
                                       GDestroyNotify destroy);

/* False if there is no such entry. */
bool rota_calendar_remove(RotaCalendar *calendar, RotaEntryId id);

void rota_calendar_start(RotaCalendar *calendar);
void rota_calendar_stop(RotaCalendar *calendar);

/* A snapshot, soonest first and never-due last. Free it with g_free(). */
RotaEntry *rota_calendar_entries(RotaCalendar *calendar, size_t *count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaScheduler, rota_scheduler_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaSchedule, rota_schedule_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaCalendar, rota_calendar_free)

G_END_DECLS

#endif
