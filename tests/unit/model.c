/* The model that the scheduler is compared with. */

#include "model.h"

#define SLICE (5 * ROTA_MILLISECOND)

typedef struct {
    bool is_active, is_on_wall_clock;
    int64_t deadline, order;
    RotaDuration repeat;
    int number; /* of the timer, or of the task that it delays */
    bool delays_task;
} Timer;

typedef struct {
    int number;
    bool is_fair, has_ended;
    RotaDuration timeout;
    int64_t expiration, order;
    Timer delay;
} Task;

static struct State {
    RotaUptime clock, now, step_began;
    RotaDuration wall_offset;
    int64_t last_order;
    bool is_paused, must_yield, is_dispatching;
    Timer timers[MODEL_TIMERS];
    GPtrArray *tasks;
    GList *ready, *armed;
    Task *running;
} m;

static RotaUptime due_at(const Timer *timer)
{
    return timer->deadline - (timer->is_on_wall_clock ? m.wall_offset : 0);
}

static int compare(int64_t time_a, int64_t order_a, int64_t time_b, int64_t order_b)
{
    return (time_a != time_b ? time_a < time_b : order_a < order_b) ? -1 : 1;
}

static int compare_timers(gconstpointer first, gconstpointer second)
{
    const Timer *a = first, *b = second;

    return compare(due_at(a), a->order, due_at(b), b->order);
}

static int compare_tasks(gconstpointer first, gconstpointer second)
{
    const Task *a = first, *b = second;

    return compare(a->expiration, a->order, b->expiration, b->order);
}

static void disarm(Timer *timer)
{
    m.armed = g_list_remove(m.armed, timer);
    timer->is_active = false;
}

static void arm(Timer *timer, bool is_on_wall_clock, int64_t deadline)
{
    disarm(timer);
    timer->is_active = true;
    timer->is_on_wall_clock = is_on_wall_clock;
    timer->deadline = deadline;
    timer->order = ++m.last_order;
    m.armed = g_list_insert_sorted(m.armed, timer, compare_timers);
}

static void make_ready(Task *task, RotaUptime start)
{
    task->expiration = start + task->timeout;
    m.ready = g_list_insert_sorted(m.ready, task, compare_tasks);
}

/* Running */

static void fire(Timer *timer)
{
    RotaUptime next = timer->deadline;

    if (timer->repeat > 0) {
        next += ((m.now - next) / timer->repeat + 1) * timer->repeat;
        arm(timer, false, next);
    } else {
        disarm(timer);
    }
    if (timer->delays_task)
        make_ready(m.tasks->pdata[timer->number], timer->deadline);
    else
        program_timer(timer->number);
}

static void run_round(void)
{
    int64_t last_order = m.last_order;
    GList *link = m.armed;

    m.now = m.clock;
    while (link && due_at(link->data) <= m.now) {
        bool was_there = ((Timer *)link->data)->order <= last_order;

        if (was_there)
            fire(link->data);
        link = was_there ? m.armed : link->next;
    }
    m.now = m.clock;
}

static void run_step(void)
{
    Task *task = m.running = m.ready->data;

    m.ready = g_list_remove(m.ready, task);
    m.step_began = m.now;
    bool continues = program_step(task->number);
    m.running = NULL;
    m.now = m.clock;
    if (!continues || task->has_ended) {
        task->has_ended = true;
        program_destroy(task->number);
    } else if (task->is_fair) {
        task->order = ++m.last_order;
        make_ready(task, m.now);
    } else {
        m.ready = g_list_insert_sorted(m.ready, task, compare_tasks);
    }
}

static void dispatch(RotaUptime limit)
{
    m.is_dispatching = true;
    run_round();
    m.must_yield = false;
    for (RotaUptime end = MIN(m.now + SLICE, limit); m.ready && !m.is_paused;) {
        run_step();
        if (m.now < end && !m.must_yield && !m.is_paused)
            run_round();
        if (m.now >= end || m.must_yield)
            break;
    }
    m.is_dispatching = false;
}

static void advance(RotaDuration time)
{
    for (RotaUptime end = m.clock + time; m.clock <= end; dispatch(end + 1)) {
        RotaUptime due = m.armed ? due_at(m.armed->data) : ROTA_NEVER;

        if (m.ready && !m.is_paused)
            continue;
        m.now = m.clock = CLAMP(due, m.clock, end);
        if (due > end)
            return;
    }
}

/* The other calls */

static void begin(void)
{
    m = (struct State){ .tasks = g_ptr_array_new_with_free_func(g_free) };
    for (int i = 0; i < MODEL_TIMERS; i++)
        m.timers[i].number = i;
}

static void end(void)
{
    g_list_free(m.ready);
    g_list_free(m.armed);
    g_ptr_array_unref(m.tasks);
}

static void add(int number, RotaPriority priority, RotaDuration delay, RotaDuration timeout,
                bool is_fair)
{
    static const int64_t milliseconds[] = { -1, 250, 5000, 10000, 1073741823 };
    Task *task = g_new(Task, 1);

    if (timeout == ROTA_TIMEOUT_DEFAULT)
        timeout = milliseconds[priority - ROTA_PRIORITY_IMMEDIATE] * ROTA_MILLISECOND;
    *task = (Task){ .number = number,
                    .is_fair = is_fair,
                    .timeout = timeout,
                    .order = ++m.last_order,
                    .delay = { .number = number, .delays_task = true } };
    g_ptr_array_add(m.tasks, task);
    if (delay > 0)
        arm(&task->delay, false, m.now + delay);
    else
        make_ready(task, m.now);
}

static bool cancel(int number)
{
    Task *task = m.tasks->pdata[number];

    if (task->has_ended)
        return false;
    task->has_ended = true;
    disarm(&task->delay);
    m.ready = g_list_remove(m.ready, task);
    if (task != m.running)
        program_destroy(number);
    return true;
}

static int first_task(void)
{
    return m.ready ? ((Task *)m.ready->data)->number : -1;
}

static bool is_overdue(void)
{
    return m.running && m.running->expiration <= m.step_began;
}

static void request_yield(void)
{
    m.must_yield = true;
}

static void set_paused(bool is_paused)
{
    m.is_paused = is_paused;
}

static void start(int timer, RotaDuration timeout, RotaDuration repeat)
{
    m.timers[timer].repeat = repeat;
    arm(&m.timers[timer], false, m.now + timeout);
}

static void start_at(int timer, RotaInstant instant)
{
    m.timers[timer].repeat = 0;
    arm(&m.timers[timer], true, instant);
}

static void stop(int timer)
{
    disarm(&m.timers[timer]);
}

static bool again(int timer)
{
    RotaDuration repeat = m.timers[timer].repeat;

    if (repeat > 0)
        start(timer, repeat, repeat);
    return repeat > 0;
}

static RotaDuration time_left(int number)
{
    const Timer *timer = &m.timers[number];
    RotaUptime now = timer->is_on_wall_clock ? m.clock : m.now;

    return timer->is_active ? MAX(due_at(timer) - now, 0) : 0;
}

static RotaUptime uptime(void)
{
    return m.clock;
}

static RotaInstant wall_time(void)
{
    return m.clock + m.wall_offset;
}

static void set_wall_time(RotaInstant instant)
{
    m.wall_offset = instant - m.clock;
    m.armed = g_list_sort(m.armed, compare_timers);
}

static void spend(RotaDuration time)
{
    m.clock += time;
    if (!m.is_dispatching)
        m.now = m.clock;
}

const Subject model = {
    .begin = begin,
    .end = end,
    .add = add,
    .cancel = cancel,
    .first_task = first_task,
    .is_overdue = is_overdue,
    .request_yield = request_yield,
    .set_paused = set_paused,
    .start = start,
    .start_at = start_at,
    .stop = stop,
    .again = again,
    .time_left = time_left,
    .uptime = uptime,
    .wall_time = wall_time,
    .set_wall_time = set_wall_time,
    .spend = spend,
    .advance = advance,
};
