/* Fuzzes the YAML reader. An input is rota.yaml, then perhaps a form feed and more.yaml. */

#include <string.h>

#include "config/node.h"
#include "fuzz.h"
#include "rules/slots.h"

#define NEW_YEAR_2027 (1798761600 * ROTA_SECOND)

/* Whether no text of the tree can lead out of the scratch folder. An include may have no slash at
 * all, for a glob has many ways to spell "..". */
static bool stays_inside(const Node *node, bool is_included)
{
    if (node_is_scalar(node))
        return *node->text != '/' && !strstr(node->text, "..") &&
               !(is_included && strchr(node->text, '/'));

    for (size_t i = 0; i < (node->kind == NODE_MAP ? 2u : 1u) * node->count; i++) {
        const Node *item = &node->items[i];
        bool is_value = node->kind == NODE_MAP && i % 2;

        if (!stays_inside(item,
                          is_value ? g_str_equal(node_key_of(item)->text, "include") : is_included))
            return false;
    }
    return true;
}

static bool is_confined(const char *bytes, size_t size)
{
    g_autoptr(GString) text = g_string_new_len(bytes, (gssize)size);
    RotaArena arena = { 0 };
    TreeStore trees = { &arena, &arena, problems_new(), { 0 } };
    Node root;
    bool confined = !document_parse(&trees, text, problems_add_file(trees.problems, ""), &root) ||
                    stays_inside(&root, false);

    problems_free(trees.problems);
    rota_arena_clear(&arena);
    return confined;
}

static void check_places(const char *message)
{
    g_auto(GStrv) lines = g_strsplit(message, "\n", 0);

    check_printable(message);
    g_assert_true(g_str_has_prefix(message, scratch_folder()));
    for (char **line = lines; *line && line[1]; line++)
        g_assert_true(g_str_has_prefix(*line, scratch_folder()));
}

static bool lists(JobList list, const JobSpec *job)
{
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i] == job)
            return true;
    }
    return false;
}

/* What the rest of the daemon takes for granted. */
static void check_job(const Config *config, const JobSpec *job)
{
    const Policy *policy = &job->policy;

    g_assert_true(config_find_job(config, job->name, NULL) == job);
    g_assert_true(&config->jobs[job->index] == job);
    check_printable(job->name);
    g_assert_nonnull(job->plugin);
    g_assert_false(job->plugin->flags & ROTA_PLUGIN_BLOCKS && policy->mode == MODE_LOOP);
    g_assert_true(forecast_begin(job, NEW_YEAR_2027).state.every >= 0 && job->when.jitter >= 0 &&
                  job->when.zone);
    g_assert_true(policy->timeout > 0 && policy->grace >= 0);
    g_assert_true(policy->retry.attempts >= 1 && policy->retry.backoff >= 1);
    g_assert_true(!policy->pool || policy->pool->limit > 0);
    g_assert_false(lists(job->when.after, job));
    for (size_t i = 0; i < job->when.after.count; i++)
        g_assert_true(lists(job->when.after.items[i]->followers, job));
    for (size_t i = 0; i < triggers_schedules(&job->when).count; i++)
        check_walk(triggers_schedules(&job->when).items[i], NEW_YEAR_2027);
}

static void check_file(const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_review(path, stand_in_plugins(), NEW_YEAR_2027, &error);

    if (!config) {
        check_places(error->message);
        return;
    }
    for (const char *const *file = config->files; *file; file++)
        g_assert_true(g_str_has_prefix(*file, scratch_folder()));
    for (size_t i = 0; i < config->job_count; i++)
        check_job(config, &config->jobs[i]);
    for (size_t i = 0; i < config->warning_count; i++)
        check_places(config->warnings[i].text);

    /* What `rota check` passes, the daemon loads. */
    g_autoptr(Config) loaded = config_load(path, stand_in_plugins(), &error);
    g_assert_no_error(error);
    g_assert_cmpuint(loaded->job_count, ==, config->job_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *first = (const char *)bytes, *end = first + size;
    const char *feed = memchr(first, '\f', size);
    const char *second = feed ? feed + 1 : end;
    size_t first_size = feed ? (size_t)(feed - first) : size;

    if (!is_confined(first, first_size) || !is_confined(second, (size_t)(end - second)))
        return 0;

    g_autofree char *path = scratch_write("rota.yaml", first, first_size);
    g_free(scratch_write("more.yaml", second, (size_t)(end - second)));
    check_file(path);
    return 0;
}
