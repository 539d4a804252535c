/* Seeded random programs, which must run in the same order on rota as on React's scheduler.
 *
 * A program is a list of calls: add a task, cancel one, or let time pass and flush. Each step of a
 * task is another such list, but for the flushes. No task is fair or cancels itself. */

#include <glib/gstdio.h>
#include <unistd.h>

#include "journal.h"

enum { PROGRAMS = 200, TASKS = 150, STEPS = 3, STEP_CALLS = 2, OUTER_CALLS = 120 };

/* React numbers its priorities from 1. */
enum { REACT_OFFSET = 1 - ROTA_PRIORITY_IMMEDIATE };

typedef struct {
    enum { CALL_NONE, CALL_ADD, CALL_CANCEL, CALL_FLUSH } kind;
    int argument; /* a task, or the milliseconds that pass before a flush */
} Call;

typedef struct {
    RotaPriority priority;
    int delay, timeout; /* in milliseconds; a timeout below 0 is the priority's */
    int step_count, next_step;
    Call steps[STEPS][STEP_CALLS];
    RotaTaskId id;
} Task;

static struct Program {
    Task tasks[TASKS];
    int task_count;
    Call calls[OUTER_CALLS];
} program;

/* Drawing a program */

/* Sums of these often equal the differences between the priorities' timeouts. */
static int draw_milliseconds(GRand *random)
{
    static const int choices[] = { 0, 1, 2, 10, 249, 250, 251, 4750, 5000, 9750 };

    return choices[g_rand_int_range(random, 0, G_N_ELEMENTS(choices))];
}

static Call draw_call(GRand *random, int caller)
{
    int kind = g_rand_int_range(random, 0, 10);
    int victim = program.task_count - g_rand_int_range(random, 1, 30);

    if (kind < (caller < 0 ? 6 : 2) && program.task_count < TASKS)
        return (Call){ CALL_ADD, program.task_count++ };
    if (kind >= 8 && caller < 0)
        return (Call){ CALL_FLUSH, draw_milliseconds(random) };
    if (kind == 7 && caller >= 0)
        victim = (caller + g_rand_int_range(random, -5, 6)) % TASKS;
    if ((kind == 6 || kind == 7) && victim >= 0 && victim != caller)
        return (Call){ CALL_CANCEL, victim };
    return (Call){ CALL_NONE, 0 };
}

static void draw_task(GRand *random, int number)
{
    Task *task = &program.tasks[number];

    task->priority = (RotaPriority)(ROTA_PRIORITY_IMMEDIATE + g_rand_int_range(random, 0, 5));
    task->delay = g_rand_boolean(random) ? draw_milliseconds(random) : 0;
    task->timeout = g_rand_int_range(random, 0, 4) ? -1 : draw_milliseconds(random);
    task->step_count = g_rand_int_range(random, 1, STEPS + 1);
    for (int step = 0; step < task->step_count; step++)
        for (int call = 0; call < STEP_CALLS; call++)
            task->steps[step][call] = draw_call(random, number);
}

static void draw_program(guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);

    program = (struct Program){ 0 };
    for (int call = 0; call < OUTER_CALLS - 1; call++)
        program.calls[call] = draw_call(random, -1);
    program.calls[OUTER_CALLS - 1] = (Call){ CALL_FLUSH, 100000 };
    for (int task = 0; task < program.task_count; task++)
        draw_task(random, task);
}

/* Writing it as JSON */

static void write_calls(GString *json, const Call *calls, int count)
{
    static const char *const names[] = { NULL, "add", "cancel", "flush" };
    const char *comma = "";

    g_string_append_c(json, '[');
    for (const Call *call = calls; call < calls + count; call++) {
        if (call->kind == CALL_NONE)
            continue;
        g_string_append_printf(json, "%s[\"%s\",%d]", comma, names[call->kind], call->argument);
        comma = ",";
    }
    g_string_append_c(json, ']');
}

static void write_task(GString *json, const Task *task)
{
    g_string_append_printf(json, "{\"priority\":%d,\"delay\":%d,", task->priority + REACT_OFFSET,
                           task->delay);
    if (task->timeout >= 0)
        g_string_append_printf(json, "\"timeout\":%d,", task->timeout);
    for (int step = 0; step < task->step_count; step++) {
        g_string_append(json, step ? "," : "\"steps\":[");
        write_calls(json, task->steps[step], STEP_CALLS);
    }
    g_string_append(json, "]}");
}

static void write_program(GString *json)
{
    for (int task = 0; task < program.task_count; task++) {
        g_string_append(json, task ? "," : "{\"tasks\":[");
        write_task(json, &program.tasks[task]);
    }
    g_string_append(json, "],\"calls\":");
    write_calls(json, program.calls, OUTER_CALLS);
    g_string_append_c(json, '}');
}

/* Running it */

static void perform(const Call *calls, int count);

static RotaNext run_step(RotaScheduler *scheduler, gpointer data)
{
    Task *task = data;
    int step = task->next_step++;

    note("%d.%d/%d%s", (int)(task - program.tasks), step,
         rota_scheduler_priority(scheduler) + REACT_OFFSET,
         rota_task_is_overdue(scheduler) ? "!" : "");
    perform(task->steps[step], STEP_CALLS);
    return rota_task_continue(task->next_step < task->step_count ? run_step : NULL);
}

static void add_task(Task *task)
{
    RotaDuration timeout = task->timeout < 0 ? ROTA_TIMEOUT_DEFAULT : task->timeout * MS;

    task->id = rota_task_add_full(sched, task->priority, task->delay * MS, timeout,
                                  ROTA_TASK_DEFAULT, run_step, task, NULL);
}

static void perform(const Call *calls, int count)
{
    for (const Call *call = calls; call < calls + count; call++) {
        if (call->kind == CALL_ADD) {
            add_task(&program.tasks[call->argument]);
        } else if (call->kind == CALL_CANCEL) {
            rota_task_cancel(sched, program.tasks[call->argument].id);
        } else if (call->kind == CALL_FLUSH) {
            rota_virtual_spend(sched, call->argument * MS);
            rota_virtual_flush(sched);
            note("|");
        }
    }
}

/* A line of steps for each program. The caller owns them. */
static char **run_on_react(void)
{
    g_autoptr(GString) json = g_string_new(NULL);
    g_autofree char *path = NULL, *output = NULL;
    int status;

    for (guint32 seed = 0; seed < PROGRAMS; seed++) {
        g_string_append_c(json, seed ? ',' : '[');
        draw_program(seed);
        write_program(json);
    }
    g_string_append_c(json, ']');
    close(g_file_open_tmp("rota-programs-XXXXXX", &path, NULL));
    g_assert_true(g_file_set_contents(path, json->str, -1, NULL));

    const char *argv[] = { "node", g_test_get_filename(G_TEST_DIST, "tests/react/run.js", NULL),
                           path, NULL };
    g_assert_true(g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output,
                               NULL, &status, NULL));
    g_unlink(path);
    g_assert_cmpint(status, ==, 0);
    return g_strsplit(g_strchomp(output), "\n", -1);
}

static void test_random_programs_run_in_the_order_of_react(void)
{
    g_autofree char *node = g_find_program_in_path("node");
    const char *package =
        g_test_get_filename(G_TEST_DIST, "tests/react/node_modules/scheduler", NULL);

    if (!node || !g_file_test(package, G_FILE_TEST_IS_DIR)) {
        g_test_skip(node ? "React's scheduler is missing: run npm ci in tests/react"
                         : "node is not installed");
        return;
    }

    g_auto(GStrv) expected = run_on_react();
    g_assert_cmpuint(g_strv_length(expected), ==, PROGRAMS);
    for (guint32 seed = 0; seed < PROGRAMS; seed++) {
        rota_scheduler_free(sched);
        sched = rota_virtual_new(NEW_YEAR);
        draw_program(seed);
        perform(program.calls, OUTER_CALLS);
        assert_journal(expected[seed]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST("react", random_programs_run_in_the_order_of_react);
    return g_test_run();
}
