/* Takes one look at a time, on behalf of all who had asked when it began. */

#include "control/lookout.h"

#include "lib/base/thread.h"
#include "lib/sched/host.h"

#define PATIENCE ROTA_SECOND

typedef struct {
    LookedFunc func;
    gpointer data;
} Asker;

struct Lookout {
    RotaScheduler *scheduler;
    const char *path;
    Config *config;
    uint64_t seen;

    GArray *askers;   /* of Asker, oldest first */
    unsigned covered; /* how many of them the look under way answers */
    RotaTimer patience;

    /* While there is a thread, it has what follows to itself. */
    GThread *thread;
    SourceWatch *watch;
    Config *looked_at;
    uint64_t found;
};

static void answer(Lookout *lookout, unsigned count, bool is_fresh)
{
    g_autoptr(GArray) answered = g_array_copy(lookout->askers);

    g_array_remove_range(lookout->askers, 0, count);
    lookout->covered = 0;
    if (lookout->askers->len == 0)
        rota_timer_stop(&lookout->patience);
    for (unsigned i = 0; i < count; i++) {
        const Asker *asker = &g_array_index(answered, Asker, i);

        asker->func(is_fresh, asker->data);
    }
}

static void on_out_of_patience(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Lookout *lookout = data;

    answer(lookout, lookout->askers->len, false);
}

static void look_if_asked(Lookout *lookout);

static void on_looked(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Lookout *lookout = data;
    g_autoptr(Config) looked_at = g_steal_pointer(&lookout->looked_at);

    g_thread_join(g_steal_pointer(&lookout->thread));

    /* Otherwise a reload came between, and these were the wrong files. */
    if (looked_at == lookout->config) {
        lookout->seen = lookout->found;
        answer(lookout, lookout->covered, true);
    }
    look_if_asked(lookout);
}

static gpointer look_on_thread(gpointer data)
{
    Lookout *lookout = data;

    if (lookout->watch)
        source_watch_follow(lookout->watch, lookout->looked_at);
    lookout->found = sources_fingerprint(lookout->path, lookout->looked_at);
    rota_scheduler_post(lookout->scheduler, on_looked, lookout);
    return NULL;
}

static void look_if_asked(Lookout *lookout)
{
    if (lookout->thread || lookout->askers->len == 0)
        return;

    g_clear_pointer(&lookout->looked_at, config_unref);
    lookout->looked_at = config_ref(lookout->config);
    lookout->covered = lookout->askers->len;
    lookout->thread = rota_thread_start("rota-look", look_on_thread, lookout, NULL);
    rota_timer_start(&lookout->patience, lookout->thread ? PATIENCE : 0, 0);
}

void lookout_look(Lookout *lookout, LookedFunc func, gpointer data)
{
    g_array_append_vals(lookout->askers, &(Asker){ func, data }, 1);
    if (!rota_timer_is_active(&lookout->patience))
        rota_timer_start(&lookout->patience, PATIENCE, 0);
    look_if_asked(lookout);
}

uint64_t lookout_seen(const Lookout *lookout)
{
    return lookout->seen;
}

void lookout_set_config(Lookout *lookout, Config *config, uint64_t fingerprint)
{
    g_clear_pointer(&lookout->config, config_unref);
    lookout->config = config_ref(config);
    lookout->seen = fingerprint;
}

void lookout_set_watch(Lookout *lookout, SourceWatch *watch)
{
    lookout->watch = watch;
}

Lookout *lookout_new(RotaScheduler *scheduler, const char *path)
{
    Lookout *lookout = g_new0(Lookout, 1);

    lookout->scheduler = scheduler;
    lookout->path = path;
    lookout->askers = g_array_new(FALSE, FALSE, sizeof(Asker));
    rota_timer_init(&lookout->patience, scheduler, on_out_of_patience, lookout);
    return lookout;
}

void lookout_free(Lookout *lookout)
{
    if (lookout->thread)
        g_thread_join(lookout->thread);
    rota_timer_stop(&lookout->patience);
    g_clear_pointer(&lookout->watch, source_watch_free);
    g_clear_pointer(&lookout->looked_at, config_unref);
    g_clear_pointer(&lookout->config, config_unref);
    g_array_unref(lookout->askers);
    g_free(lookout);
}
