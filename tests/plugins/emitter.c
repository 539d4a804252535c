/* A watcher that does as the lines of a file say, and keeps its place in them as its cursor. */

#include <glib.h>
#include <rota/plugin.h>
#include <unistd.h>

static RotaStep watch(RotaRun *run);

/* "fire KEY NAME=value...", where the key - stands for none; or one word. */
static RotaStep obey(RotaRun *run, char **words)
{
    if (g_str_equal(words[0], "fire"))
        return rota_fire(run, g_str_equal(words[1], "-") ? NULL : words[1],
                         (const char *const *)words + 2, watch);
    if (g_str_equal(words[0], "sync"))
        return rota_checkpoint_sync(run, watch);
    if (g_str_equal(words[0], "end"))
        return rota_done(run);
    rota_log(run, ROTA_LOG_INFO, "at %s, in process %d", words[0], getpid());
    while (g_str_equal(words[0], "hang"))
        pause();
    return rota_yield(run, watch);
}

static RotaStep watch(RotaRun *run)
{
    const unsigned *saved = rota_checkpoint_load(run, NULL);
    unsigned place = saved ? *saved : 0;
    g_autofree char *text = NULL;

    if (!g_file_get_contents(rota_option_path(run, "script"), &text, NULL, NULL))
        return rota_fail(run, "there is no script");

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    if (place + 1 >= g_strv_length(lines))
        return rota_sleep(run, 20 * ROTA_MILLISECOND, watch);

    g_auto(GStrv) words = g_strsplit(lines[place++], " ", -1);
    rota_checkpoint_save(run, &place, sizeof place);
    return obey(run, words);
}

static RotaStep fire_in_job(RotaRun *run)
{
    return rota_fire(run, "key", NULL, watch);
}

static const RotaOption options[] = { { "script", ROTA_OPTION_PATH, .fallback = "script" }, { 0 } };

ROTA_PLUGIN(.name = "emitter", .options = options, .start = fire_in_job, .events = watch);
