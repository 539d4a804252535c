/* Runs one check at a time, which answers all who had asked when it began. */

#include "daemon/source-check.h"

#include "lib/sched/work.h"

#define CHECK_TIMEOUT ROTA_SECOND

typedef struct {
    CheckedFunc func;
    gpointer data;
} CheckWaiter;

struct SourceCheck {
    RotaWorkQueue *queue;
    const char *path;
    Config *config;
    uint64_t seen;

    GArray *waiters;  /* of CheckWaiter, oldest first */
    unsigned covered; /* how many of them the check under way answers */
    RotaTimer timeout;

    /* During a check, the queue's thread has what follows to itself. */
    SourceWatch *watch;
    Config *checked; /* NULL unless a check is under way */
    uint64_t found;
};

static void answer(SourceCheck *check, unsigned count, bool is_fresh)
{
    g_autoptr(GArray) answered = g_array_copy(check->waiters);

    g_array_remove_range(check->waiters, 0, count);
    check->covered = 0;
    if (check->waiters->len == 0)
        rota_timer_stop(&check->timeout);
    for (unsigned i = 0; i < count; i++) {
        const CheckWaiter *waiter = &g_array_index(answered, CheckWaiter, i);

        waiter->func(is_fresh, waiter->data);
    }
}

static void on_timeout(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    SourceCheck *check = data;

    answer(check, check->waiters->len, false);
}

static void check_if_asked(SourceCheck *check);

static void take_fingerprint(gpointer data)
{
    SourceCheck *check = data;

    if (check->watch)
        source_watch_follow(check->watch, check->checked);
    check->found = sources_fingerprint(check->path, check->checked);
}

static void on_checked(gpointer data, const GError *error)
{
    SourceCheck *check = data;
    g_autoptr(Config) checked = g_steal_pointer(&check->checked);

    /* If a reload came between, these were the wrong files: nobody is answered yet. */
    if (error) {
        answer(check, check->waiters->len, false);
    } else if (checked == check->config) {
        check->seen = check->found;
        answer(check, check->covered, true);
    }
    check_if_asked(check);
}

static void check_if_asked(SourceCheck *check)
{
    static const RotaWorkKind checking = { take_fingerprint, .done = on_checked };

    if (check->checked || check->waiters->len == 0)
        return;

    check->checked = config_ref(check->config);
    check->covered = check->waiters->len;
    rota_timer_start(&check->timeout, CHECK_TIMEOUT, 0);
    rota_work_submit(check->queue, &checking, check);
}

void source_check_request(SourceCheck *check, CheckedFunc func, gpointer data)
{
    g_array_append_vals(check->waiters, &(CheckWaiter){ func, data }, 1);
    if (!rota_timer_is_active(&check->timeout))
        rota_timer_start(&check->timeout, CHECK_TIMEOUT, 0);
    check_if_asked(check);
}

uint64_t source_check_seen(const SourceCheck *check)
{
    return check->seen;
}

void source_check_set_config(SourceCheck *check, Config *config, uint64_t fingerprint)
{
    g_clear_pointer(&check->config, config_unref);
    check->config = config_ref(config);
    check->seen = fingerprint;
}

void source_check_set_watch(SourceCheck *check, SourceWatch *watch)
{
    check->watch = watch;
}

SourceCheck *source_check_new(RotaScheduler *scheduler, const char *path)
{
    SourceCheck *check = g_new0(SourceCheck, 1);

    check->queue = rota_work_queue_new(scheduler, "rota-check");
    check->path = path;
    check->waiters = g_array_new(FALSE, FALSE, sizeof(CheckWaiter));
    rota_timer_init(&check->timeout, scheduler, on_timeout, check);
    return check;
}

void source_check_free(SourceCheck *check)
{
    rota_work_queue_free(check->queue, ROTA_WORK_FINISH_CURRENT);
    rota_timer_stop(&check->timeout);
    g_clear_pointer(&check->watch, source_watch_free);
    g_clear_pointer(&check->checked, config_unref);
    g_clear_pointer(&check->config, config_unref);
    g_array_unref(check->waiters);
    g_free(check);
}
