/* Seeded random programs, which must do the same on the scheduler as on a plain model of it. */

#include <inttypes.h>

#include "lib/sched/host.h"
#include "model.h"

enum { PROGRAMS = 150, CALLS = 600, CALLBACKS = 3000 };

/* The scheduler, as a subject */

static RotaScheduler *sched;
static RotaTimer timers[MODEL_TIMERS];
static GArray *ids; /* by task */

static RotaNext on_step(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer task)
{
    return rota_task_continue(program_step(GPOINTER_TO_INT(task)) ? on_step : NULL);
}

static void on_destroy(gpointer task)
{
    if (sched)
        program_destroy(GPOINTER_TO_INT(task));
}

static void on_timer(RotaTimer *timer, gpointer data G_GNUC_UNUSED)
{
    program_timer((int)(timer - timers));
}

static void begin(void)
{
    sched = rota_virtual_new(0);
    ids = g_array_new(false, false, sizeof(RotaTaskId));
    for (int i = 0; i < MODEL_TIMERS; i++)
        rota_timer_init(&timers[i], sched, on_timer, NULL);
}

static void end(void)
{
    g_clear_pointer(&sched, rota_scheduler_free);
    g_array_unref(ids);
}

static void add(int task, RotaPriority priority, RotaDuration delay, RotaDuration timeout,
                bool is_fair)
{
    RotaTaskId id = rota_task_add_full(sched, priority, delay, timeout,
                                       is_fair ? ROTA_TASK_FAIR : ROTA_TASK_DEFAULT, on_step,
                                       GINT_TO_POINTER(task), on_destroy);
    g_array_append_val(ids, id);
}

static bool cancel(int task)
{
    return rota_task_cancel(sched, g_array_index(ids, RotaTaskId, task));
}

static int first_task(void)
{
    RotaTaskId first = rota_scheduler_first_task(sched);
    int task = (int)ids->len - 1;

    while (task >= 0 && g_array_index(ids, RotaTaskId, task) != first)
        task--;
    return task;
}

static bool is_overdue(void)
{
    return rota_task_is_overdue(sched);
}

static void request_yield(void)
{
    rota_scheduler_request_yield(sched);
}

static void set_paused(bool is_paused)
{
    (is_paused ? rota_scheduler_pause : rota_scheduler_continue)(sched);
}

static void start(int timer, RotaDuration timeout, RotaDuration repeat)
{
    rota_timer_start(&timers[timer], timeout, repeat);
}

static void start_at(int timer, RotaInstant instant)
{
    rota_timer_start_at(&timers[timer], instant);
}

static void stop(int timer)
{
    rota_timer_stop(&timers[timer]);
}

static bool again(int timer)
{
    return rota_timer_again(&timers[timer]);
}

static RotaDuration time_left(int timer)
{
    return rota_timer_time_left(&timers[timer]);
}

static RotaUptime uptime(void)
{
    return rota_scheduler_uptime(sched);
}

static RotaInstant wall_time(void)
{
    return rota_scheduler_wall_time(sched);
}

static void set_wall_time(RotaInstant instant)
{
    rota_virtual_set_wall_time(sched, instant);
}

static void spend(RotaDuration time)
{
    rota_virtual_spend(sched, time);
}

static void advance(RotaDuration time)
{
    rota_virtual_advance(sched, time);
}

static const Subject rota = {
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

/* The program. It draws its calls as it goes, so two runs agree until their subjects do not. */

typedef struct {
    const char *what;
    int64_t value;
    RotaUptime time;
} Event;

static struct Program {
    const Subject *subject;
    GRand *random;
    GArray *events;
    int tasks, timers;
    int callbacks_left; /* after these, callbacks only wind down */
    int longest_scale;
} program;

static int draw(int limit)
{
    return g_rand_int_range(program.random, 0, limit);
}

/* From nanoseconds to months, for every level of the wheel, in few values, for ties. */
static RotaDuration draw_duration(void)
{
    static const RotaDuration scales[] = { 1,
                                           70000,
                                           1 << 20,
                                           7 * ROTA_MILLISECOND,
                                           250 * ROTA_MILLISECOND,
                                           5 * ROTA_SECOND,
                                           ROTA_HOUR,
                                           30 * ROTA_DAY };
    RotaDuration scale = scales[draw(program.longest_scale + 1)];

    return scale * draw(8);
}

static void record(const char *what, int64_t value)
{
    Event event = { what, value, program.subject->uptime() };

    g_array_append_val(program.events, event);
}

static void add_task(void)
{
    RotaPriority priority = (RotaPriority)(ROTA_PRIORITY_IMMEDIATE + draw(5));
    RotaDuration delay = draw(3) ? 0 : draw_duration();
    RotaDuration timeout = draw(3) ? ROTA_TIMEOUT_DEFAULT : draw_duration();

    program.subject->add(program.tasks++, priority, delay, timeout, draw(2));
}

/* Enough of them to crowd a bucket. */
static void start_all_timers(void)
{
    RotaDuration timeout = draw_duration();

    for (int timer = 0; timer < program.timers; timer++)
        program.subject->start(timer, timeout + draw(50) * 30000, 0);
}

static void make_call(void)
{
    const Subject *subject = program.subject;
    int kind = draw(16), timer = draw(program.timers), age = draw(20);
    RotaDuration time = draw_duration();

    if (kind < 5)
        add_task();
    else if (kind < 7 && age < program.tasks)
        record("cancel", subject->cancel(program.tasks - 1 - age));
    else if (kind < 10)
        subject->start(timer, time, draw(4) ? 0 : draw_duration());
    else if (kind == 10)
        subject->start_at(timer, subject->wall_time() + (draw(5) ? time : -time));
    else if (kind == 11)
        subject->stop(timer);
    else if (kind == 12)
        record("again", subject->again(timer));
    else if (kind == 13)
        record("time left", subject->time_left(timer));
    else if (kind == 14)
        record("first task", subject->first_task());
    else
        subject->request_yield();
}

/* False once the program winds down. */
static bool make_calls_from_callback(void)
{
    if (program.callbacks_left-- <= 0)
        return false;
    for (int calls = draw(3); calls > 0; calls--)
        make_call();
    return true;
}

bool program_step(int task)
{
    record(program.subject->is_overdue() ? "overdue step" : "step", task);
    if (draw(4) == 0)
        program.subject->spend(draw(4) * ROTA_MILLISECOND);
    return make_calls_from_callback() && draw(3) == 0;
}

void program_destroy(int task)
{
    record("destroy", task);
}

void program_timer(int timer)
{
    record("timer", timer);
    if (!make_calls_from_callback() || draw(4) == 0)
        program.subject->stop(timer);
}

static void make_outer_call(void)
{
    const Subject *subject = program.subject;
    int kind = draw(100);
    RotaDuration time = draw_duration();

    if (kind < 12)
        subject->advance(time);
    else if (kind < 15)
        subject->spend(time);
    else if (kind < 17)
        subject->set_wall_time(subject->wall_time() + (draw(2) ? time : -time));
    else if (kind < 19)
        subject->set_paused(draw(3) == 0);
    else if (kind == 19 && draw(4) == 0)
        start_all_timers();
    else
        make_call();
}

static GArray *run_program(const Subject *subject, guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);

    program = (struct Program){ .subject = subject,
                                .random = random,
                                .events = g_array_new(false, false, sizeof(Event)),
                                .callbacks_left = CALLBACKS };
    program.timers = draw(3) ? 1 + draw(30) : MODEL_TIMERS;
    program.longest_scale = draw(8);
    subject->begin();
    subject->set_wall_time(draw(2) * 20000 * ROTA_DAY);
    for (int call = 0; call < CALLS; call++)
        make_outer_call();
    subject->set_paused(false);
    subject->advance(1000 * ROTA_DAY);
    record("end", 0);
    subject->end();
    return program.events;
}

static void compare_runs(guint32 seed)
{
    g_autoptr(GArray) expected = run_program(&model, seed);
    g_autoptr(GArray) actual = run_program(&rota, seed);

    g_assert_cmpuint(expected->len, >, CALLS / 2);
    for (guint i = 0; i < MIN(expected->len, actual->len); i++) {
        Event a = g_array_index(actual, Event, i), b = g_array_index(expected, Event, i);

        if (!g_str_equal(a.what, b.what) || a.value != b.value || a.time != b.time)
            g_error("program %u, event %u: %s %" PRId64 " at %" PRId64
                    ", but the model has %s %" PRId64 " at %" PRId64,
                    seed, i, a.what, a.value, a.time, b.what, b.value, b.time);
    }
}

/* With `-m slow`, many more programs, from GTest's seed. */
static void test_random_programs_match_the_model(void)
{
    for (guint32 i = 0; i < (g_test_slow() ? 20 * PROGRAMS : PROGRAMS); i++)
        compare_runs(g_test_slow() ? (guint32)g_test_rand_int() : i);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/model/random_programs_match_the_model", test_random_programs_match_the_model);
    return g_test_run();
}
