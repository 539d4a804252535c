/* Filters the JSON of an answer, whichever operation has made it.
 *
 * A job can tell of another in three ways: it lists it, it follows it, or it is its handler. What
 * rota writes about a job names only the jobs above it and those that it handles: its sources. */

#include "control/redact.h"

#include "config/keys.h"
#include "model/chain.h"

#define WITHHELD "the reason concerns a job that this token may not see"

struct Redactor {
    Rights *rights;
    Config *config;
    GHashTable *sources; /* of Sources, by the name of a job that the token sees */
};

typedef struct {
    GPtrArray *hidden; /* the names of a job's sources that the token may not see */
    bool handles_hidden;
    bool sees_leaders; /* it has some, and the token sees every job above it */
} Sources;

static void sources_free(gpointer sources)
{
    g_ptr_array_unref(((Sources *)sources)->hidden);
    g_free(sources);
}

static Sources *sources_of(Redactor *self, const char *name)
{
    Sources *sources = g_hash_table_lookup(self->sources, name);

    if (sources)
        return sources;
    sources = g_new0(Sources, 1);
    sources->hidden = g_ptr_array_new();
    g_hash_table_insert(self->sources, g_strdup(name), sources);

    const JobSpec *job = config_find_job(self->config, name, NULL);
    g_autofree const char **above = job ? chain_list_jobs(job, CHAIN_ABOVE) : NULL;
    for (const char **each = above; each && *each; each++) {
        if (!rights_see(self->rights, *each))
            g_ptr_array_add(sources->hidden, (gpointer)*each);
    }
    sources->sees_leaders = above && *above && sources->hidden->len == 0;
    return sources;
}

static void note_handlers(Redactor *self, const JobSpec *job, const JobList *handlers)
{
    for (size_t i = 0; i < handlers->count; i++) {
        if (!rights_see(self->rights, handlers->items[i]->name) ||
            rights_see(self->rights, job->name))
            continue;

        Sources *sources = sources_of(self, handlers->items[i]->name);
        sources->handles_hidden = true;
        g_ptr_array_add(sources->hidden, (gpointer)job->name);
    }
}

Redactor *redactor_new(Rights *rights, Config *config)
{
    Redactor *self = g_new(Redactor, 1);

    *self = (Redactor){ rights_ref(rights), config_ref(config),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sources_free) };
    for (const Key *key = job_keys; key->name; key++) {
        for (size_t i = 0; key->type == &type_jobs && i < config->job_count; i++)
            note_handlers(self, &config->jobs[i],
                          G_STRUCT_MEMBER_P(&config->jobs[i], (glong)key->offset));
    }
    return self;
}

void redactor_free(Redactor *self)
{
    g_hash_table_unref(self->sources);
    config_unref(self->config);
    rights_unref(self->rights);
    g_free(self);
}

/* Texts */

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strstr(at, word)); at++) {
        if ((at == text || !g_ascii_isalnum(at[-1])) && !g_ascii_isalnum(at[strlen(word)]))
            return true;
    }
    return false;
}

static bool names_hidden(const Sources *sources, const char *text)
{
    for (unsigned i = 0; text && i < sources->hidden->len; i++) {
        if (has_word(text, sources->hidden->pdata[i]))
            return true;
    }
    return false;
}

const char *redact_text(Redactor *self, const char *job, const char *text)
{
    return names_hidden(sources_of(self, job), text) ? WITHHELD : text;
}

static void replace_text(json_t *object, const char *key, const char *text)
{
    if (json_text_of(object, key))
        json_object_set_new(object, key, text ? json_string(text) : json_null());
}

/* Runs, and jobs */

/* A run's own values hold for as long as the history does, whatever the file has become. */
static void redact_run(json_t *run, const Sources *sources)
{
    bool follows = json_array_size(json_object_get(run, "leaders")) > 0 ||
                   g_strcmp0(json_text_of(run, "cause"), "after") == 0;

    if (follows && !sources->sees_leaders) {
        json_array_clear(json_object_get(run, "leaders"));
        json_object_clear(json_object_get(run, "params"));
        replace_text(run, "by", NULL);
        if (!json_text_of(run, "started"))
            replace_text(run, "message", WITHHELD);
    }

    /* All that a handler says may be about the run that it was called for. */
    if (sources->handles_hidden && !json_text_of(run, "by")) {
        json_object_clear(json_object_get(run, "params"));
        json_object_clear(json_object_get(run, "results"));
        json_object_del(run, "output_base64");
        json_object_del(run, "output_digest");
        json_object_del(run, "left_out");
        replace_text(run, "output", "");
        replace_text(run, "message", WITHHELD);
    }
}

/* Options and settings may refer to results of the jobs above. */
static void mask_references(json_t *value, const Sources *sources)
{
    if (names_hidden(sources, json_string_value(value)))
        json_string_set(value, "***");
    for (size_t i = 0; i < json_array_size(value); i++)
        mask_references(json_array_get(value, i), sources);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        mask_references(json_object_iter_value(at), sources);
}

static bool keep(Redactor *self, json_t *object, const char *job);

/* The texts that an answer has in arrays are names of jobs. */
static void filter_array(Redactor *self, json_t *array, const char *job)
{
    for (size_t i = json_array_size(array); i-- > 0;) {
        json_t *item = json_array_get(array, i);

        if (json_is_string(item) ? !rights_see(self->rights, json_string_value(item))
                                 : json_is_object(item) && !keep(self, item, job))
            json_array_remove(array, i);
    }
}

static bool is_among(const char *key, const char *const *keys)
{
    return g_strv_contains(keys, key);
}

#define IS_AMONG(key, ...) is_among(key, (const char *const[]){ __VA_ARGS__, NULL })

static void filter_member(Redactor *self, json_t *object, const char *key, const char *job)
{
    json_t *value = json_object_get(object, key);
    const Sources *sources = sources_of(self, job);

    if (IS_AMONG(key, "params", "results", "declared", "slots", "labels"))
        return;
    if (IS_AMONG(key, "options", "settings"))
        mask_references(value, sources);
    else if (json_is_array(value))
        filter_array(self, value, job);
    else if (json_is_object(value) && !keep(self, value, job))
        json_object_set_new(object, key, json_null());
    else if (IS_AMONG(key, "message", "reason", "remark", "repair", "schedule") &&
             names_hidden(sources, json_string_value(value)))
        replace_text(object, key,
                     g_str_equal(key, "schedule")        ? "after other jobs"
                     : IS_AMONG(key, "remark", "repair") ? NULL
                                                         : WITHHELD);
}

/* False if all of it is to go. `job` is the one that the object around it is about. */
static bool keep(Redactor *self, json_t *object, const char *job)
{
    const char *own = json_text_of(object, "job"), *leader = json_text_of(object, "leader");

    if ((own && !rights_see(self->rights, own)) || (leader && !rights_see(self->rights, leader)))
        return false;
    if (own && json_object_get(object, "cause"))
        redact_run(object, sources_of(self, own));
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        filter_member(self, object, json_object_iter_key(at), own ? own : job);
    return true;
}

/* Counts that have the hidden jobs in them */

static void redact_daemon(const Redactor *self, json_t *daemon)
{
    json_object_set_new(daemon, "jobs", json_integer(g_hash_table_size(self->rights->jobs)));
    json_object_set_new(daemon, "file_changed", json_false());
    replace_text(daemon, "reload_error", NULL);
}

static void redact_counts(const Redactor *self, json_t *object)
{
    json_t *backfill = json_object_of(object, "backfill");

    if (json_object_get(object, "daemon_pid"))
        redact_daemon(self, object);
    if (json_object_get(object, "file_digest"))
        json_object_set_new(object, "running", json_null());
    if (backfill)
        json_object_set_new(
            backfill, "failures",
            json_integer((json_int_t)json_array_size(json_object_get(backfill, "failed"))));
}

char *redact_object(Redactor *self, const char *json)
{
    g_autoptr(json_t) object = json_parse_object(json, NULL);

    if (!object || !keep(self, object, ""))
        return NULL;
    redact_counts(self, object);
    return json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
}
