/* Makes each job from its own keys and the defaults. */

#include <string.h>

#include "config/bounds.h"
#include "config/reader.h"
#include "lib/base/suggest.h"
#include "lib/base/text.h"

void read_pools(ConfigReader *reader, const Key *key, const Node *value, void *field G_GNUC_UNUSED)
{
    GArray *pools = reader->loaded->pools;

    if (!reader_expect_map(reader, key->name, value, "{database: 1}"))
        return;
    for (size_t i = 0; i < value->count; i++) {
        const Node *name = node_key_of(node_value(value, i));
        PoolSpec pool = { name->text, 1 };

        read_count(reader, &(Key){ pool.name, .least = 1 }, node_value(value, i), &pool.limit);
        if (g_ascii_strcasecmp(pool.name, "none") == 0)
            reader_refuse(reader, key->name, name, "\"none\" means no pool; choose another name");
        else if (!g_hash_table_insert(reader->pools_by_name, (gpointer)pool.name,
                                      GUINT_TO_POINTER(pools->len)))
            reader_refuse(reader, key->name, name,
                          "\"%s\" is defined in another file too; remove or rename one", pool.name);
        g_array_append_val(pools, pool);
    }
}

void read_pool(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    RotaSuggestion suggestion = { .typed = reader_word(reader, key->name, value) };
    GArray *pools = reader->loaded->pools;
    gpointer index;

    if (!suggestion.typed || g_ascii_strcasecmp(suggestion.typed, "none") == 0)
        return;
    if (g_hash_table_lookup_extended(reader->pools_by_name, suggestion.typed, NULL, &index)) {
        *(const PoolSpec **)field = &g_array_index(pools, PoolSpec, GPOINTER_TO_UINT(index));
        return;
    }
    if (reader->lacks_a_file)
        return;
    for (unsigned i = 0; i < pools->len && reader_can_suggest_among(reader, pools->len); i++)
        rota_suggestion_offer(&suggestion, g_array_index(pools, PoolSpec, i).name);

    g_autofree char *hint = rota_suggestion_hint(&suggestion, "; give it a limit under \"pools\"");
    reader_refuse(reader, key->name, value, "there is no pool \"%s\"%s", suggestion.typed, hint);
}

bool reader_count_jobs(ConfigReader *reader)
{
    size_t count = 0;

    for (unsigned i = 0; i < reader->files->len; i++) {
        const Node *jobs = ((const ConfigFile *)reader->files->pdata[i])->values[FILE_JOBS];

        if (!jobs || jobs->kind != NODE_MAP)
            continue;
        if (count + jobs->count > MOST_JOBS) {
            problems_add(reader->problems, node_key_of(node_value(jobs, MOST_JOBS - count))->place,
                         "this job is past the limit of %d,000 jobs; give the rest to a second "
                         "daemon",
                         MOST_JOBS / 1000);
            return false;
        }
        count += jobs->count;
    }
    reader->jobs = rota_arena_new(&reader->loaded->arena, JobSpec, count);
    reader->entries = rota_arena_new(&reader->scratch, JobEntry, count);
    reader->loaded->config.jobs = reader->jobs;
    return true;
}

static void check_name(ConfigReader *reader, const Node *name)
{
    if (name->count == 0)
        problems_add(reader->problems, name->place, "this job has no name; give it one");
    else if (name->count > LONGEST_JOB_NAME && g_utf8_strlen(name->text, -1) > LONGEST_JOB_NAME)
        problems_add(reader->problems, name->place,
                     "this job's name is longer than the limit of %d characters; shorten it, and "
                     "say the rest in its description",
                     LONGEST_JOB_NAME);
    else if (!rota_text_is_printable(name->text))
        problems_add(reader->problems, name->place,
                     "the name of job \"%s\" has a character that cannot be printed; remove it",
                     name->text);
}

static void add_job(ConfigReader *reader, const Node *body)
{
    const Node *name = node_key_of(body);
    const JobSpec *first = g_hash_table_lookup(reader->loaded->jobs_by_name, name->text);
    size_t index = reader->loaded->config.job_count++;

    check_name(reader, name);
    reader->entries[index].body = body;
    reader->jobs[index] = (JobSpec){ .index = index, .name = name->text };
    if (!first) {
        g_hash_table_insert(reader->loaded->jobs_by_name, (gpointer)name->text,
                            &reader->jobs[index]);
        return;
    }

    FilePlace place = node_key_of(reader->entries[first->index].body)->place;
    g_autofree char *where = problems_name_place(reader->problems, place);
    problems_add(reader->problems, name->place,
                 "job \"%s\" is defined twice, first at %s; remove or rename one", name->text,
                 where);
}

void read_job_names(ConfigReader *reader, const Key *key, const Node *value,
                    void *field G_GNUC_UNUSED)
{
    if (!reader_expect_map(reader, key->name, value, "{backup: {every: 1h, run: ./backup.sh}}"))
        return;
    for (size_t i = 0; i < value->count; i++)
        add_job(reader, node_value(value, i));
}

/* A value for `env` that has the variables of both, as if `own` merged `inherited` in. */
static const Node *merge_variables(ConfigReader *reader, const Node *own, const Node *inherited)
{
    if (own->kind != NODE_MAP || inherited->kind != NODE_MAP)
        return own->kind != NODE_MAP ? own : inherited;

    const Node sources[] = { *own, *inherited };
    const Node merge[] = { { .kind = NODE_TEXT, .count = 2, .text = "<<" },
                           { .kind = NODE_LIST, .count = 2, .items = sources } };
    Node *pair = rota_arena_copy(&reader->scratch, node_key_of(own), 2 * sizeof *own);
    node_fill_map(&pair[1], merge, 1, &reader->scratch, reader->problems);
    return &pair[1];
}

/* Lays a job's own values over the defaults that are in `values`. */
static void overlay(ConfigReader *reader, const Node **values, const Node *const *own)
{
    const Node *variables = values[JOB_ENV];

    if (own[JOB_RUN])
        values[JOB_PLUGIN] = values[JOB_WITH] = NULL;
    if (own[JOB_PLUGIN])
        values[JOB_RUN] = NULL;
    for (size_t i = 0; job_keys[i].name; i++)
        values[i] = own[i] ? own[i] : values[i];
    if (own[JOB_ENV] && variables)
        values[JOB_ENV] = merge_variables(reader, own[JOB_ENV], variables);
}

/* They are tried out on a job of their own, so that an error shows even if no job takes them. */
static void add_defaults(ConfigReader *reader, ConfigFile *file)
{
    const Node *zone = file->values[FILE_TIMEZONE];
    const Node *map = file->values[FILE_DEFAULTS];
    JobSpec trial = { 0 };

    reader->job = (JobDraft){ .spec = &trial };
    if (file->includer)
        memcpy(file->defaults, file->includer->defaults, sizeof file->defaults);
    if (zone) {
        read_zone(reader, &file_keys[FILE_TIMEZONE], zone, &trial.when.zone);
        file->defaults[JOB_TIMEZONE] = zone;
    }
    if (!file->includer)
        reader->loaded->config.zone = trial.when.zone;
    if (map && reader_expect_map(reader, "defaults", map, "{timeout: 1h}"))
        reader_gather(reader, job_keys, map, "\"defaults\"", NULL, reader->job.own);
    overlay(reader, file->defaults, reader->job.own);
    reader_fill(reader, job_keys, file->defaults, &trial);
    reader_read_filter(reader);
    reader->job.spec = NULL;

    for (size_t i = 0; job_keys[i].name; i++) {
        if (file->defaults[i])
            node_measure(file->defaults[i], &file->defaults_size);
    }
}

/* Reports the job's own keys from `first` to `last`, which do not go with what it runs. */
static void refuse_unused_keys(ConfigReader *reader, size_t first, size_t last, const char *why)
{
    for (size_t i = first; i <= last; i++) {
        if (reader->job.own[i])
            problems_add(reader->problems, node_key_of(reader->job.own[i])->place,
                         "job \"%s\" has \"%s\", which %s", reader->job.spec->name,
                         job_keys[i].name, why);
    }
}

static void read_work(ConfigReader *reader, bool has_unknown_keys)
{
    JobDraft *job = &reader->job;
    const Node *run = job->values[JOB_RUN];

    if (run && job->values[JOB_PLUGIN]) {
        problems_add(reader->problems, node_key_of(run)->place,
                     "job \"%s\" has both \"run\" and \"plugin\"; keep one", job->spec->name);
    } else if (run) {
        refuse_unused_keys(reader, JOB_WITH, JOB_WITH,
                           "goes only with \"plugin\"; write a command's options beside \"run\"");
        if ((job->spec->plugin = reader_find_plugin(reader, run, "exec")))
            reader_read_command(reader);
    } else if (job->values[JOB_PLUGIN]) {
        refuse_unused_keys(reader, JOB_ENV, JOB_OK_EXIT,
                           "goes only with \"run\"; write a plugin's options under \"with\"");
        if (job->spec->plugin && !job->spec->plugin->has_start)
            reader_refuse(
                reader, "plugin", job->values[JOB_PLUGIN],
                "\"%s\" %s, and does no work; write %s: {plugin: %s}", job->spec->plugin->name,
                job->spec->plugin->has_next ? "says when a job runs" : "gives events",
                job->spec->plugin->has_next ? "schedule" : "events", job->spec->plugin->name);
        else if (job->spec->plugin)
            reader_read_options(reader);
    } else if (!has_unknown_keys) {
        problems_add(reader->problems, job->name->place,
                     "job \"%s\" has nothing to run; give it \"run\" or \"plugin\"%s",
                     job->spec->name, keys_find(job_keys, job->spec->name) ? ", or indent it" : "");
    }
}

/* A leader's success that comes while its follower runs is not dropped. */
static void settle_overlap(ConfigReader *reader)
{
    if (reader->job.spec->when.after.count > 0 && !reader->job.values[JOB_OVERLAP])
        reader->job.spec->policy.overlap = OVERLAP_QUEUE;
}

/* A default is for the jobs that run again and again by themselves. A handler seldom runs at all.
 */
static void settle_expectation(ConfigReader *reader)
{
    JobSpec *spec = reader->job.spec;
    bool recurs = spec->when.after.count || spec->when.watcher ||
                  (job_spec_clock(spec) &&
                   (reader->job.values[JOB_EVERY] || reader->job.values[JOB_SCHEDULE]));

    if (!recurs && !reader->job.own[JOB_EXPECT_SUCCESS])
        spec->policy.expect_success = ROTA_NEVER;
}

static void settle_mode(ConfigReader *reader)
{
    JobSpec *spec = reader->job.spec;

    if (!spec->plugin || !(spec->plugin->flags & ROTA_PLUGIN_BLOCKS) ||
        spec->policy.mode != MODE_LOOP)
        return;
    spec->policy.mode = MODE_THREAD;

    const Node *mode = reader->job.own[JOB_MODE];
    if (mode && node_is_scalar(mode) &&
        g_ascii_strcasecmp(reader_word(reader, "mode", mode), "loop") == 0)
        reader_refuse(reader, "mode", mode,
                      "plugin \"%s\" blocks, so it would hold up the loop; write thread or process",
                      spec->plugin->name);
}

static void isolate_if_needed(ConfigReader *reader, JobSpec *spec)
{
    const PluginLookup *lookup = reader->lookup;

    if (!spec->plugin || spec->policy.mode == MODE_PROCESS || !lookup->isolation)
        return;

    const char *reason = lookup->isolation(lookup->data, spec->plugin);
    if (!reason)
        return;
    spec->isolation = rota_arena_text(&reader->loaded->arena, reason, strlen(reason));
    spec->policy.mode = MODE_PROCESS;
}

/* NULL if the job leaves the option out. A command's options are keys of the job. */
static const Node *find_option_value(const JobDraft *job, const char *option)
{
    const Key *key = keys_find(job_keys, option);

    if (!job->values[JOB_RUN])
        return node_find(job->values[JOB_WITH], option);
    return job->values[key ? key - job_keys : JOB_RUN];
}

static void ask_plugin(ConfigReader *reader)
{
    const JobDraft *job = &reader->job;
    g_autoptr(GError) error = NULL;

    if (!job->spec->plugin || reader->lookup->check(reader->lookup->data, job->spec, &error))
        return;
    if (error->domain == CONFIG_FETCHED_ERROR) {
        review_refusal(reader, error->message);
        return;
    }

    const char *reason;
    const RotaOption *option =
        rota_plugin_info_find_blamed(job->spec->plugin, error->message, &reason);
    const Node *value = option ? find_option_value(job, option->name) : NULL;
    if (value)
        reader_refuse(reader, node_key_of(value)->text, value, "%s", reason);
    else
        problems_add(reader->problems, job->name->place, "job \"%s\": %s", job->spec->name,
                     error->message);
}

/* It has the job's mode, unless its own plugin needs another. */
static void settle_watcher(ConfigReader *reader)
{
    const Policy *policy = &reader->job.spec->policy;
    JobSpec *watcher = reader->job.watcher;
    bool blocks = watcher->plugin->flags & ROTA_PLUGIN_BLOCKS;
    g_autoptr(GError) error = NULL;

    watcher->when.zone = reader->job.spec->when.zone;
    watcher->policy =
        (Policy){ policy->priority, blocks ? MAX(policy->mode, MODE_THREAD) : policy->mode,
                  .timeout = ROTA_NEVER, .grace = policy->grace };
    isolate_if_needed(reader, watcher);
    if (reader->lookup->check(reader->lookup->data, watcher, &error))
        return;
    if (error->domain == CONFIG_FETCHED_ERROR)
        review_refusal(reader, error->message);
    else
        reader_refuse_plugin_map(reader, reader->job.values[JOB_EVENTS], watcher->plugin,
                                 error->message);
}

static void read_job(ConfigReader *reader, JobSpec *spec, const Node *body, const ConfigFile *file)
{
    size_t problems = problems_count(reader->problems);
    JobDraft *job = &reader->job;

    *job = (JobDraft){ .spec = spec, .name = node_key_of(body) };
    if (body->kind != NODE_NULL &&
        reader_expect_map(reader, spec->name, body, "{every: 1h, run: ./backup.sh}"))
        reader_gather(reader, job_keys, body, NULL, spec->name, job->own);

    bool has_unknown_keys = problems_count(reader->problems) > problems;
    memcpy(job->values, file->defaults, sizeof job->values);
    overlay(reader, job->values, job->own);
    reader_fill(reader, job_keys, job->values, spec);
    reader->entries[spec->index].params = job->values[JOB_PARAMS];
    reader_settle_zone(reader);
    reader_read_filter(reader);
    read_work(reader, has_unknown_keys);
    reader_read_condition(reader);
    settle_mode(reader);
    settle_expectation(reader);
    settle_overlap(reader);
    reader_settle_limits(reader);
    if (problems_count(reader->problems) > problems)
        return;
    if (job->watcher)
        settle_watcher(reader);
    isolate_if_needed(reader, spec);
    ask_plugin(reader);
    review_job(reader);
}

void reader_read_jobs(ConfigReader *reader)
{
    JobSpec blank = { .when.delay = -1 };

    reader_fill_fallbacks(reader, job_keys, &blank);
    for (unsigned i = 0; i < reader->files->len; i++)
        add_defaults(reader, reader->files->pdata[i]);

    for (size_t i = 0; i < reader->loaded->config.job_count; i++) {
        const Node *body = reader->entries[i].body;
        const ConfigFile *file = reader->files->pdata[body->place.file];
        JobSpec *spec = &reader->jobs[i];

        if (problems_are_too_many(reader->problems) ||
            !tree_size_add(&reader->trees.size, file->defaults_size, body->place, reader->problems))
            return;
        blank.index = i;
        blank.name = spec->name;
        blank.is_handler = spec->is_handler; /* by the jobs above it */
        blank.dir = file->dir;
        *spec = blank;
        read_job(reader, spec, body, file);
    }
}
