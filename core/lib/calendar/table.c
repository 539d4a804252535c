/* The entry table: it fires a calendar's entries from a scheduler, while any thread changes them.
 *
 * Other threads touch only the entries, under the lock, and post to have the timers set again. One
 * firing is queued at a time, and picks its entry when it runs. So a hundred thousand due entries
 * need no more tasks than one does, and a firing never comes from an entry that is gone. */

#include <pthread.h>

#include "lib/base/log.h"
#include "lib/base/time.h"
#include "lib/calendar/entries.h"
#include "lib/calendar/schedule.h"
#include "lib/sched/host.h"

/* Entries with the same expression share a schedule. So many expressions are remembered. */
enum { SHARED_SCHEDULES = 256 };

struct RotaCalendar {
    RotaScheduler *scheduler;
    RotaZone *zone;

    /* The scheduler's thread alone uses these. */
    RotaTimer uptime_timer, wall_timer;
    RotaTaskId task;
    Moment last_firing;

    /* Not a GMutex, which ThreadSanitizer cannot see. It guards all that follows. */
    pthread_mutex_t lock;
    pthread_cond_t workers_left;
    unsigned workers;
    bool has_posted;
    GHashTable *schedules; /* by expression */
    Entries entries;
};

typedef struct {
    RotaCalendar *calendar;
    Entry *entry;
    RotaEntryId id;
    RotaInstant due;
} Firing;

/* What the scheduler is to do next for a calendar. */
typedef struct {
    enum { PLAN_REST, PLAN_WAIT, PLAN_FIRE } action;
    Moment until;          /* for a wait: whichever clock gets there first */
    RotaDuration lateness; /* for a firing */
} Plan;

static void on_post(RotaScheduler *scheduler, gpointer data);
static RotaNext fire_next(RotaScheduler *scheduler, gpointer data);

static RotaCalendar *lock(RotaCalendar *calendar)
{
    pthread_mutex_lock(&calendar->lock);
    return calendar;
}

static void unlock(RotaCalendar *calendar)
{
    pthread_mutex_unlock(&calendar->lock);
}

typedef RotaCalendar Locked;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Locked, unlock)

/* Holds the lock to the end of the block. */
#define HOLD_LOCK(calendar) G_GNUC_UNUSED g_autoptr(Locked) locked = lock(calendar)

/* The wall clock is read first, so that an uptime made into an instant is never ahead of it. */
static Moment read_clocks(RotaScheduler *scheduler)
{
    RotaInstant wall = rota_scheduler_wall_time(scheduler);

    return (Moment){ rota_scheduler_uptime(scheduler), wall };
}

/* Planning */

/* Under the lock. */
static Plan make_plan(Entries *entries, Moment now)
{
    if (!entries->is_running)
        return (Plan){ .action = PLAN_REST };

    const Entry *due = entries_first_due(entries, now);
    if (due)
        return (Plan){ .action = PLAN_FIRE, .lateness = entry_lateness(due, now) };
    return (Plan){ .action = PLAN_WAIT,
                   .until = { wheel_next_deadline(&entries->by_uptime),
                              wheel_next_deadline(&entries->by_wall) } };
}

/* Without the lock, since a trace hook may call the calendar. */
static void follow_plan(RotaCalendar *calendar, const Plan *plan)
{
    RotaScheduler *scheduler = calendar->scheduler;

    if (plan->action == PLAN_REST) {
        rota_timer_stop(&calendar->uptime_timer);
        rota_timer_stop(&calendar->wall_timer);
        rota_task_cancel(scheduler, calendar->task);
        calendar->task = 0;
    } else if (plan->action == PLAN_WAIT) {
        rota_timer_start(&calendar->uptime_timer,
                         plan->until.uptime - rota_scheduler_now(scheduler), 0);
        rota_timer_start_at(&calendar->wall_timer, plan->until.wall);
    } else if (!calendar->task) {
        /* It expires as if it had been queued at its slot. */
        RotaDuration timeout = rota_priority_timeout(ROTA_PRIORITY_NORMAL) - plan->lateness;

        calendar->task = rota_task_add_full(scheduler, ROTA_PRIORITY_NORMAL, 0, timeout,
                                            ROTA_TASK_DEFAULT, fire_next, calendar, NULL);
    }
}

static void plan_again(RotaCalendar *calendar)
{
    calendar->last_firing.uptime = ROTA_NEVER; /* the wall clock may have been set since */
    lock(calendar);
    Plan plan = make_plan(&calendar->entries, read_clocks(calendar->scheduler));
    unlock(calendar);
    follow_plan(calendar, &plan);
}

/* From any thread, under the lock. */
static void ask_to_plan_again(RotaCalendar *calendar)
{
    if (!calendar->has_posted)
        rota_scheduler_post(calendar->scheduler, on_post, calendar);
    calendar->has_posted = true;
}

static void on_post(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    RotaCalendar *calendar = data;

    lock(calendar);
    calendar->has_posted = false;
    unlock(calendar);
    plan_again(calendar);
}

static void on_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer calendar)
{
    plan_again(calendar);
}

static void on_clock_set(RotaScheduler *scheduler, gpointer data)
{
    RotaCalendar *calendar = data;

    lock(calendar);
    entries_follow_clock(&calendar->entries, read_clocks(scheduler));
    unlock(calendar);
    plan_again(calendar);
}

/* Firing. These are called with the lock, and let go of it around the caller's functions. */

static void dispose_of(RotaCalendar *calendar, Entry *entry)
{
    Entry gone = *entry;

    entries_free(&calendar->entries, entry);
    unlock(calendar);
    if (gone.destroy)
        gone.destroy(gone.data);
    rota_schedule_unref(gone.schedule);
    lock(calendar);
}

static inline void fire(const Firing *firing)
{
    RotaCalendar *calendar = firing->calendar;
    Entry *entry = firing->entry;

    unlock(calendar);
    entry->func(firing->id, firing->due, entry->data);
    lock(calendar);
    entry->is_firing = false;
    if (entry_is_retired(entry))
        dispose_of(calendar, entry);
    else if (entries_put_back(&calendar->entries, entry))
        ask_to_plan_again(calendar);
}

static gpointer work(gpointer data)
{
    g_autofree Firing *firing = data;
    RotaCalendar *calendar = firing->calendar;
    HOLD_LOCK(calendar);

    fire(firing);
    if (--calendar->workers == 0)
        pthread_cond_signal(&calendar->workers_left);
    return NULL;
}

/* A thread for each firing: in a bounded pool, slow entries would hold up the others. */
static void fire_on_worker(const Firing *firing)
{
    Firing *copy = g_memdup2(firing, sizeof *firing);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, work, copy);

    if (error == 0) {
        pthread_detach(thread);
        firing->calendar->workers++;
        return;
    }
    g_free(copy);
    firing->entry->is_firing = false;
    rota_log_about(ROTA_LOG_ERROR, NULL, 0, "an entry missed %s: cannot start a thread: %s",
                   rota_instant_format(firing->due).text, g_strerror(error));
}

static void fire_entry(RotaCalendar *calendar, Entry *entry, Moment now)
{
    Firing firing = { .calendar = calendar,
                      .entry = entry,
                      .id = pool_id(&calendar->entries.pool, entry->item.link),
                      .due = entries_take_slot(&calendar->entries, entry, now) };

    entry->is_firing = true;
    if (entry->blocks)
        fire_on_worker(&firing);
    else
        fire(&firing);
}

/* Firings that are so quick that the cached time stands still share a reading of the wall clock. */
static Moment moment_of_firing(RotaCalendar *calendar)
{
    RotaUptime now = rota_scheduler_now(calendar->scheduler);

    if (now != calendar->last_firing.uptime)
        calendar->last_firing = (Moment){ now, rota_scheduler_wall_time(calendar->scheduler) };
    return calendar->last_firing;
}

static RotaNext fire_next(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    RotaCalendar *calendar = data;
    Moment now = moment_of_firing(calendar);
    RotaTaskId task = calendar->task;

    calendar->task = 0;
    lock(calendar);
    Entry *entry = entries_first_due(&calendar->entries, now);
    RotaDuration lateness = entry ? entry_lateness(entry, now) : ROTA_NEVER;
    if (entry)
        fire_entry(calendar, entry, now);
    Plan plan = make_plan(&calendar->entries, now);
    unlock(calendar);

    /* The next entry has the same slot, so a new task would take this one's place in the queue. */
    if (plan.action == PLAN_FIRE && plan.lateness == lateness && !calendar->task) {
        calendar->task = task;
        return rota_task_continue(fire_next);
    }
    follow_plan(calendar, &plan);
    return rota_task_done();
}

/* The public interface */

RotaCalendar *rota_calendar_new(RotaScheduler *scheduler, const char *zone, GError **error)
{
    g_return_val_if_fail(scheduler, NULL);

    RotaZone *found = rota_zone_get(zone, error);
    if (!found)
        return NULL;

    RotaCalendar *calendar = g_new0(RotaCalendar, 1);
    calendar->scheduler = scheduler;
    calendar->zone = found;
    calendar->schedules =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rota_schedule_unref);
    pthread_mutex_init(&calendar->lock, NULL);
    pthread_cond_init(&calendar->workers_left, NULL);
    entries_init(&calendar->entries, read_clocks(scheduler));
    rota_timer_init(&calendar->uptime_timer, scheduler, on_timer, calendar);
    rota_timer_init(&calendar->wall_timer, scheduler, on_timer, calendar);
    rota_scheduler_watch_clock(scheduler, on_clock_set, calendar);
    return calendar;
}

static void remove_all(RotaCalendar *calendar)
{
    HOLD_LOCK(calendar);
    const Pool *pool = &calendar->entries.pool;

    while (calendar->workers > 0)
        pthread_cond_wait(&calendar->workers_left, &calendar->lock);
    entries_stop(&calendar->entries);
    for (uint32_t index = 1; index <= pool->last_index; index++)
        if (pool_id(pool, index))
            dispose_of(calendar, pool_at(pool, index));
}

void rota_calendar_free(RotaCalendar *calendar)
{
    if (!calendar)
        return;

    remove_all(calendar);
    follow_plan(calendar, &(Plan){ .action = PLAN_REST });
    rota_scheduler_unpost(calendar->scheduler, on_post, calendar);
    rota_scheduler_unwatch_clock(calendar->scheduler, on_clock_set, calendar);
    pool_clear(&calendar->entries.pool);
    g_hash_table_unref(calendar->schedules);
    pthread_cond_destroy(&calendar->workers_left);
    pthread_mutex_destroy(&calendar->lock);
    rota_zone_unref(calendar->zone);
    g_free(calendar);
}

/* The caller owns a reference to the result. */
static RotaSchedule *schedule_for(RotaCalendar *calendar, const char *expression, GError **error)
{
    HOLD_LOCK(calendar);
    RotaSchedule *schedule = g_hash_table_lookup(calendar->schedules, expression);

    if (schedule)
        return rota_schedule_ref(schedule);
    schedule = rota_schedule_parse_in(expression, calendar->zone, error);
    if (!schedule)
        return NULL;
    if (g_hash_table_size(calendar->schedules) == SHARED_SCHEDULES)
        g_hash_table_remove_all(calendar->schedules);
    g_hash_table_insert(calendar->schedules, g_strdup(expression), rota_schedule_ref(schedule));
    return schedule;
}

RotaEntryId rota_calendar_add(RotaCalendar *calendar, const char *expression, RotaEntryFlags flags,
                              RotaEntryFunc func, gpointer data, GDestroyNotify destroy,
                              GError **error)
{
    g_return_val_if_fail(calendar && expression, 0);

    g_autoptr(RotaSchedule) schedule = schedule_for(calendar, expression, error);
    if (!schedule)
        return 0;
    return rota_calendar_add_schedule(calendar, schedule, flags, func, data, destroy);
}

RotaEntryId rota_calendar_add_schedule(RotaCalendar *calendar, RotaSchedule *schedule,
                                       RotaEntryFlags flags, RotaEntryFunc func, gpointer data,
                                       GDestroyNotify destroy)
{
    g_return_val_if_fail(calendar && schedule && func, 0);

    Entry model = { .schedule = rota_schedule_ref(schedule),
                    .func = func,
                    .data = data,
                    .destroy = destroy,
                    .blocks = (flags & ROTA_ENTRY_BLOCKS) != 0 };
    HOLD_LOCK(calendar);

    if (calendar->entries.is_running)
        ask_to_plan_again(calendar);
    return entries_add(&calendar->entries, &model, read_clocks(calendar->scheduler));
}

bool rota_calendar_remove(RotaCalendar *calendar, RotaEntryId id)
{
    HOLD_LOCK(calendar);
    Entry *entry = entries_find(&calendar->entries, id);

    if (!entry)
        return false;
    entries_retire(&calendar->entries, entry);
    if (calendar->entries.is_running)
        ask_to_plan_again(calendar);
    if (!entry->is_firing)
        dispose_of(calendar, entry);
    return true;
}

void rota_calendar_start(RotaCalendar *calendar)
{
    HOLD_LOCK(calendar);

    entries_start(&calendar->entries, read_clocks(calendar->scheduler));
    ask_to_plan_again(calendar);
}

void rota_calendar_stop(RotaCalendar *calendar)
{
    HOLD_LOCK(calendar);

    entries_stop(&calendar->entries);
    ask_to_plan_again(calendar);
}

static int compare_entries(gconstpointer first, gconstpointer second)
{
    const RotaEntry *a = first, *b = second;

    if (a->next != b->next)
        return a->next < b->next ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

RotaEntry *rota_calendar_entries(RotaCalendar *calendar, size_t *count)
{
    lock(calendar);
    GArray *list = entries_list(&calendar->entries);
    unlock(calendar);

    g_array_sort(list, compare_entries);
    *count = list->len;
    return (RotaEntry *)g_array_free(list, false);
}
