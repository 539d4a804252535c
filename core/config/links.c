/* Joins jobs to the jobs that they name, in a graph that must have no cycle. */

#include <string.h>

#include "config/reader.h"
#include "lib/base/suggest.h"

/* The end of one job's run can start another's. */
struct JobLink {
    const JobLink *next; /* of the same job */
    size_t to;
    const Key *key;
    const Node *item;
};

typedef enum { UNSEEN, ON_THE_PATH, FINISHED } SearchState;

/* A job on the path of the search, with those of its links that are still to follow. */
typedef struct {
    size_t job;
    const JobLink *rest;
} Visit;

static void refuse_name(ConfigReader *reader, const Key *key, const Node *item, const char *name)
{
    size_t count = reader->loaded->config.job_count;
    RotaSuggestion suggestion = { .typed = name };

    for (size_t i = 0; i < count && reader_can_suggest_among(reader, count); i++)
        rota_suggestion_offer(&suggestion, reader->jobs[i].name);

    g_autofree char *hint = rota_suggestion_hint(
        &suggestion, strchr(name, ',') ? "; write a list as [a, b]" : "; add it under \"jobs\"");
    reader_refuse(reader, key->name, item, "there is no job \"%s\"%s", name, hint);
}

static const JobSpec *find_job(ConfigReader *reader, const Key *key, const Node *item)
{
    const char *name = reader_word(reader, key->name, item);
    GHashTable *jobs = reader->loaded->jobs_by_name;

    if (!name)
        return NULL;

    const JobSpec *job = g_hash_table_lookup(jobs, item->text);
    if (!job && !(job = g_hash_table_lookup(jobs, name)) && !reader->lacks_a_file)
        refuse_name(reader, key, item, name);
    return job;
}

static void add_link(ConfigReader *reader, const JobSpec *from, const JobSpec *to, const Key *key,
                     const Node *item)
{
    JobEntry *entry = &reader->entries[from->index];
    JobLink link = { entry->links, to->index, key, item };

    entry->links = rota_arena_copy(&reader->scratch, &link, sizeof link);
}

static bool names_this_job(const ConfigReader *reader, const Node *list)
{
    for (size_t i = 0; list && i < node_item_count(list); i++) {
        const Node *item = node_item(list, i);

        if (node_is_scalar(item) && g_str_equal(item->text, reader->job.spec->name))
            return true;
    }
    return false;
}

/* The jobs that a default names do not take that default: each would name itself and the rest. So a
 * default handler of any kind takes no default handlers at all. */
static bool is_spared_default(const ConfigReader *reader, const Key *key, const Node *value)
{
    const JobDraft *job = &reader->job;
    const ConfigFile *file = reader->files->pdata[job->name->place.file];
    bool is_named = names_this_job(reader, value);

    for (size_t i = JOB_ON_FAILURE; key != &job_keys[JOB_AFTER] && i <= JOB_ON_LATE; i++)
        is_named |= names_this_job(reader, file->defaults[i]);
    return is_named && !job->own[key - job_keys];
}

void read_job_list(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const JobSpec *self = reader->job.name ? reader->job.spec : NULL;
    bool is_after = key == &job_keys[JOB_AFTER];
    JobList *list = field;

    if (self && is_spared_default(reader, key, value))
        return;

    const JobSpec **jobs =
        rota_arena_new(&reader->loaded->arena, const JobSpec *, node_item_count(value));
    for (size_t i = 0; i < node_item_count(value); i++) {
        const Node *item = node_item(value, i);
        const JobSpec *job = find_job(reader, key, item);

        if (!job || !self || reader->entries[job->index].last_in == list)
            continue;
        reader->entries[job->index].last_in = list;
        reader->jobs[job->index].is_handler |= !is_after;
        jobs[list->count++] = job;
        add_link(reader, is_after ? job : self, is_after ? self : job, key, item);
    }
    list->items = jobs;
}

/* `path` is the whole cycle, and `link` leads from its last job back to its first. */
static void refuse_cycle(ConfigReader *reader, const Visit *path, size_t length,
                         const JobLink *link)
{
    enum { MOST_NAMED = 6 };
    g_autoptr(GString) names = g_string_new(NULL);
    const ConfigFile *file = reader->files->pdata[link->item->place.file];
    const Node *inherited = file->defaults[link->key - job_keys];
    bool is_default = false;

    for (size_t i = 0; i < MIN(length, MOST_NAMED); i++)
        g_string_append_printf(names, "%s -> ", reader->jobs[path[i].job].name);
    if (length > MOST_NAMED)
        g_string_append_printf(names, "(%zu more) -> ", length - MOST_NAMED);
    for (size_t i = 0; inherited && i < node_item_count(inherited); i++)
        is_default = is_default || node_item(inherited, i) == link->item;
    reader_refuse(reader, link->key->name, link->item,
                  "these jobs would start each other in a cycle: %s%s; %s", names->str,
                  reader->jobs[link->to].name,
                  is_default ? "give one of them [] in place of this default"
                             : "take one of the links out");
}

/* Depth first, with a stack of its own: a chain may be as long as there are jobs. */
static void search_from(ConfigReader *reader, size_t start, Visit *path, size_t *depths,
                        SearchState *states)
{
    size_t length = 0;

    path[length++] = (Visit){ start, reader->entries[start].links };
    states[start] = ON_THE_PATH;
    while (length > 0 && !problems_are_too_many(reader->problems)) {
        Visit *visit = &path[length - 1];
        const JobLink *link = visit->rest;

        if (!link) {
            states[path[--length].job] = FINISHED;
            continue;
        }
        visit->rest = link->next;
        if (states[link->to] == ON_THE_PATH) {
            refuse_cycle(reader, path + depths[link->to], length - depths[link->to], link);
        } else if (states[link->to] == UNSEEN) {
            states[link->to] = ON_THE_PATH;
            depths[link->to] = length;
            path[length++] = (Visit){ link->to, reader->entries[link->to].links };
        }
    }
}

void reader_refuse_cycles(ConfigReader *reader)
{
    size_t count = reader->loaded->config.job_count;
    Visit *path = rota_arena_new(&reader->scratch, Visit, count);
    size_t *depths = rota_arena_new(&reader->scratch, size_t, count);
    SearchState *states = rota_arena_new(&reader->scratch, SearchState, count);

    for (size_t i = 0; i < count; i++) {
        if (reader->entries[i].links && states[i] == UNSEEN)
            search_from(reader, i, path, depths, states);
    }
}

/* A job's links stand newest first, so its list is filled from the end. */
void reader_list_followers(ConfigReader *reader)
{
    const Key *after = &job_keys[JOB_AFTER];

    for (size_t i = 0; i < reader->loaded->config.job_count; i++) {
        size_t count = 0;

        for (const JobLink *link = reader->entries[i].links; link; link = link->next)
            count += link->key == after;
        if (count == 0)
            continue;

        const JobSpec **followers = rota_arena_new(&reader->loaded->arena, const JobSpec *, count);
        reader->jobs[i].followers = (JobList){ followers, count };
        for (const JobLink *link = reader->entries[i].links; link; link = link->next) {
            if (link->key == after)
                followers[--count] = &reader->jobs[link->to];
        }
    }
}
