/* Searches, counts and orders jobs, a few at a time. */

#include "control/selection.h"

#include <string.h>

enum { JOBS_A_STEP = 256 };

const char *const show_names[] = { "all", "failing", "running", "paused", NULL };

/* Unicode's folding takes ten times as long, and few names need it. The caller frees the result. */
static char *fold(const char *text)
{
    return g_str_is_ascii(text) ? g_ascii_strdown(text, -1) : g_utf8_casefold(text, -1);
}

Selection *selection_new(Config *config, const char *search, Show show)
{
    Selection *selection = g_new(Selection, 1);
    g_autofree char *folded = fold(search ? search : "");

    *selection = (Selection){
        .config = config_ref(config),
        .words = g_strsplit(g_strstrip(folded), " ", 0),
        .show = show,
        .failing = g_ptr_array_new(),
        .others = g_ptr_array_new(),
    };
    return selection;
}

void selection_free(Selection *selection)
{
    config_unref(selection->config);
    g_strfreev(selection->words);
    g_ptr_array_unref(selection->failing);
    g_ptr_array_unref(selection->others);
    g_free(selection);
}

static bool has_words(const JobSpec *job, char **words)
{
    if (!*words)
        return true;

    g_autofree char *name = fold(job->name);
    g_autofree char *description = fold(job->description ? job->description : "");
    while (*words && (strstr(name, *words) || strstr(description, *words)))
        words++;
    return !*words;
}

/* While a failed attempt waits for its retry, only the last run shows the failure. */
bool job_is_failing(const JobView *view)
{
    return view->state->failing || (view->last && rota_status_is_failure(view->last->status));
}

static void consider(const JobView *view, gpointer data)
{
    Selection *selection = data;
    const JobSpec *job = &selection->config->jobs[selection->next];
    bool is_found = has_words(job, selection->words);
    const bool shows[SHOW_COUNT] = {
        [SHOW_ALL] = true,
        [SHOW_FAILING] = job_is_failing(view),
        [SHOW_RUNNING] = view->run_count > 0,
        [SHOW_PAUSED] = view->paused || !job->when.enabled,
    };

    for (Show show = 0; show < SHOW_COUNT; show++) {
        selection->in_file[show] += shows[show];
        selection->found[show] += shows[show] && is_found;
    }
    if (is_found && shows[selection->show])
        g_ptr_array_add(shows[SHOW_FAILING] ? selection->failing : selection->others,
                        (gpointer)job);
}

bool selection_step(Selection *selection, Jobs *jobs)
{
    const Config *config = selection->config;
    size_t end = MIN(selection->next + JOBS_A_STEP, config->job_count);

    for (; selection->next < end; selection->next++)
        jobs_view(jobs, config->jobs[selection->next].name, consider, selection, NULL);
    return selection->next < config->job_count;
}

const JobSpec *selection_get(const Selection *selection, size_t index)
{
    if (index < selection->failing->len)
        return selection->failing->pdata[index];
    index -= selection->failing->len;
    return index < selection->others->len ? selection->others->pdata[index] : NULL;
}
