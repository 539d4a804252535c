/* The journal of the scheduler's tests. */

#include "journal.h"

RotaScheduler *sched;

static GString *journal;
static char *taken;

static void run_test(gconstpointer test)
{
    sched = rota_virtual_new(NEW_YEAR);
    journal = g_string_new(NULL);
    ((GTestFunc)test)();
    g_clear_pointer(&sched, rota_scheduler_free);
    g_clear_pointer(&taken, g_free);
    g_string_free(journal, true);
}

void journal_add_test(const char *path, GTestFunc test)
{
    g_test_add_data_func(path, (gconstpointer)test, run_test);
}

void note(const char *format, ...)
{
    va_list arguments;

    if (journal->len > 0)
        g_string_append_c(journal, ' ');
    va_start(arguments, format);
    g_string_append_vprintf(journal, format, arguments);
    va_end(arguments);
}

const char *journal_take(void)
{
    g_free(taken);
    taken = g_strdup(journal->str);
    g_string_truncate(journal, 0);
    return taken;
}

static void note_at(const char *word)
{
    note("%s@%" G_GINT64_FORMAT, word, rota_scheduler_uptime(sched) / MS);
}

RotaNext note_step(RotaScheduler *scheduler, gpointer word)
{
    note_call(scheduler, word);
    return rota_task_done();
}

RotaNext note_step_at(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer word)
{
    note_at(word);
    return rota_task_done();
}

void note_timer_at(RotaTimer *timer G_GNUC_UNUSED, gpointer word)
{
    note_at(word);
}

void note_call(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer word)
{
    note("%s", (const char *)word);
}
