/* Judges each {param: NAME} and {result: JOB.NAME}: where it stands, and what supplies it. */

#include <string.h>

#include "config/reader.h"
#include "lib/base/suggest.h"
#include "model/params.h"

struct Reference {
    const Reference *next; /* of the same job */
    const char *name;      /* "param.NAME" or "result.JOB.NAME" */
    const Node *node;
    const RotaOption *option; /* that takes the value whole; NULL for a placeholder */
};

/* Where it stands */

static bool is_listed(const char *list, const char *word)
{
    g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);

    return strstr(list, spaced) != NULL;
}

/* These decide what code a program loads, or what a shell runs. */
static bool is_steering_variable(const char *name)
{
    return g_str_has_prefix(name, "LD_") || g_str_has_prefix(name, "BASH_FUNC_") ||
           is_listed(
               " PATH HOME SHELL ENV BASH_ENV BASHOPTS SHELLOPTS IFS CDPATH GLOBIGNORE PS4"
               " PROMPT_COMMAND BASH_LOADABLES_PATH ZDOTDIR FPATH GCONV_PATH GLIBC_TUNABLES"
               " LOCPATH NLSPATH PYTHONPATH PYTHONHOME PYTHONSTARTUP PERL5LIB PERLLIB PERL5OPT"
               " RUBYLIB RUBYOPT NODE_PATH NODE_OPTIONS CLASSPATH JAVA_TOOL_OPTIONS ",
               name);
}

/* As in [sh, -c, HERE] and [sudo, bash, -ec, HERE]. */
static bool follows_shell_flag(const RotaText *words, size_t index)
{
    const char *flag = words[index - 1].text;

    if (!flag || flag[0] != '-' || flag[1] == '-' || !strchr(flag, 'c'))
        return false;
    for (size_t i = 0; i < index; i++) {
        g_autofree char *program = g_path_get_basename(words[i].text ? words[i].text : "");

        if (is_listed(" sh ash dash bash ksh mksh zsh csh tcsh fish su ", program))
            return true;
    }
    return false;
}

/* The rest of a sentence about what the item may not be; NULL if a value may stand there. */
static const char *find_danger(const ConfigReader *reader, const char *option,
                               const RotaText *items, size_t index)
{
    bool is_argv = g_str_equal(option, "argv");

    if (reader_job_uses(reader, "mail") && g_str_equal(option, "sendmail"))
        return "a program; write its path out";
    if (!reader_job_uses(reader, "exec"))
        return NULL;
    if (g_str_equal(option, "command") || (is_argv && index && follows_shell_flag(items, index)))
        return "a shell command; give it to the command in a variable, under \"env\"";
    if (is_argv && index == 0)
        return "a program; write the program out, and give the value as an argument";
    if (g_str_equal(option, "shell") || g_str_equal(option, "user"))
        return "the shell or the user; write that out";
    if (g_str_equal(option, "env-file"))
        return "a file of variables; write its path out";
    if (items[index].key && is_steering_variable(items[index].key))
        return "a variable that steers the loader or the shell; choose another name";
    return NULL;
}

static bool takes_placeholders(const ConfigReader *reader, const RotaOption *option)
{
    return (reader_job_uses(reader, "http") &&
            is_listed(" url headers body form ", option->name)) ||
           (reader_job_uses(reader, "mail") && is_listed(" subject body ", option->name));
}

/* Takes `name`, and returns a copy that lasts as long as the Config. */
static const char *add_reference(ConfigReader *reader, char *name, const Node *node,
                                 const RotaOption *option)
{
    JobEntry *entry = &reader->entries[reader->job.spec->index];
    Reference reference = { entry->references, rota_arena_take(&reader->loaded->arena, name), node,
                            option };
    bool is_param = g_str_has_prefix(reference.name, VALUE_PARAM);
    const char *rest = reference.name + strlen(is_param ? VALUE_PARAM : VALUE_RESULT);
    const char *dot = is_param ? NULL : strrchr(rest, '.');

    if (!is_param && !dot)
        reader_refuse(reader, "result", node,
                      "\"%s\" does not say whose result it is; write JOB.NAME", rest);
    else if (reader_expect_value_name(reader, is_param ? "param" : "result", node,
                                      dot ? dot + 1 : rest))
        entry->references = rota_arena_copy(&reader->scratch, &reference, sizeof reference);
    return reference.name;
}

bool node_is_reference(const Node *node)
{
    const char *key = node->kind == NODE_MAP && node->count == 1 ? node->items->text : "";

    return g_str_equal(key, "param") || g_str_equal(key, "result");
}

void reader_read_reference(ConfigReader *reader, const RotaOption *option, const Node *map,
                           RotaText *items, size_t index)
{
    const Node *value = node_value(map, 0);
    const char *kind = node_key_of(value)->text;
    const char *name = reader_word(reader, kind, value);
    const char *danger = find_danger(reader, option->name, items, index);

    if (danger)
        problems_add(reader->problems, map->place, "a %s may not be %s", kind, danger);
    if (!name)
        return;
    items[index].source =
        takes_placeholders(reader, option) ? ROTA_TEXT_VALUE_IN_TEMPLATE : ROTA_TEXT_VALUE;
    items[index].text = add_reference(reader, g_strconcat(kind, ".", name, NULL), value, option);
}

void reader_read_placeholders(ConfigReader *reader, const RotaOption *option, const Node *text)
{
    for (const char *at = text->text; (at = strstr(at, "{{"));) {
        const char *name = at + 2 + strspn(at + 2, " ");
        size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-");

        if ((g_str_has_prefix(name, VALUE_PARAM) || g_str_has_prefix(name, VALUE_RESULT)) &&
            g_str_has_prefix(name + length + strspn(name + length, " "), "}}") &&
            takes_placeholders(reader, option))
            add_reference(reader, g_strndup(name, length), text, NULL);
        at += g_str_has_prefix(at, "{{{{") ? 4 : 1;
    }
}

/* What supplies it */

typedef bool JobTest(const JobSpec *job, const char *name);

/* The nearest job above that passes the test, or NULL. */
static const JobSpec *find_above(const JobSpec *job, JobTest *test, const char *name)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GQueue) unvisited = g_queue_new();

    for (; job; job = g_queue_pop_head(unvisited)) {
        for (size_t i = 0; i < job->when.after.count; i++) {
            const JobSpec *leader = job->when.after.items[i];

            if (test(leader, name))
                return leader;
            if (g_hash_table_add(seen, (gpointer)leader))
                g_queue_push_tail(unvisited, (gpointer)leader);
        }
    }
    return NULL;
}

static bool has_watcher(const JobSpec *job, const char *name G_GNUC_UNUSED)
{
    return job->when.watcher != NULL;
}

static bool has_param(const JobSpec *job, const char *name)
{
    return job->inputs && params_find(job, name);
}

/* A job that names the same result is below its source too, which keeps a long chain quick. */
static bool has_result(const JobSpec *job, const char *name)
{
    const char *dot = value_name_after(value_name_after(name, VALUE_RESULT), job->name);

    return dot == strrchr(name, '.') ||
           (job->inputs && g_strv_contains(job->inputs->results, name));
}

/* "on a schedule" or the like, if the job can run with no leader and unasked; otherwise NULL. */
static const char *how_it_runs_alone(const JobSpec *job)
{
    if (job->when.count > (job->when.after.count ? 1U : 0) + (job->when.watcher ? 1 : 0))
        return "on its own schedule";
    return job->is_handler ? "as a handler" : NULL;
}

static void check_required(ConfigReader *reader, const JobSpec *job, const ParamSpec *param,
                           const Node *name)
{
    const char *how = how_it_runs_alone(job);

    if (how)
        problems_add(reader->problems, name->place,
                     "job \"%s\" runs %s, when nobody can give the param \"%s\"; give it a default",
                     job->name, how, param->name);
    else if (job->when.after.count && !find_above(job, has_param, param->name) &&
             !find_above(job, has_watcher, NULL))
        problems_add(reader->problems, name->place,
                     "no job above \"%s\" has the param \"%s\" to pass on; declare it in one of "
                     "them, or give it a default",
                     job->name, param->name);
}

static void offer_params(RotaSuggestion *suggestion, const JobSpec *job)
{
    for (size_t i = 0; job->inputs && i < job->inputs->param_count; i++)
        rota_suggestion_offer(suggestion, job->inputs->params[i].name);
}

static void refuse_param(ConfigReader *reader, const JobSpec *job, const char *name,
                         const Node *node)
{
    RotaSuggestion suggestion = { .typed = name };

    offer_params(&suggestion, job);
    for (size_t i = 0; i < job->when.after.count; i++)
        offer_params(&suggestion, job->when.after.items[i]);

    g_autofree char *hint = rota_suggestion_hint(&suggestion, "; declare it under \"params\"");
    reader_refuse(reader, "param", node, "job \"%s\" has no param \"%s\"%s%s", job->name, name,
                  job->when.after.count ? ", nor has any job above it" : "", hint);
}

static void check_suits_option(ConfigReader *reader, const ParamSpec *param,
                               const Reference *reference)
{
    const char *const *text =
        param->choices ? param->choices : (const char *const[]){ param->fallback, NULL };
    g_autoptr(GError) error = NULL;

    while (*text && rota_option_accepts(reference->option, *text, &error))
        text++;
    if (error)
        reader_refuse(reader, reference->option->name, reference->node,
                      "the param \"%s\" can have a value that will not do here: %s", param->name,
                      error->message);
}

static bool is_among(const GArray *params, const char *name)
{
    for (unsigned i = 0; i < params->len; i++) {
        if (g_str_equal(g_array_index(params, ParamSpec, i).name, name))
            return true;
    }
    return false;
}

/* A follower that only names a param has it as the nearest job above declares it. One that none
 * declares may be an event's. */
static void supply_param(ConfigReader *reader, const JobSpec *job, const Reference *reference,
                         GArray *params)
{
    const char *name = value_name_after(reference->name, VALUE_PARAM);
    const JobSpec *owner = has_param(job, name) ? job : find_above(job, has_param, name);
    const ParamSpec *param = owner ? params_find(owner, name) : &(ParamSpec){ .name = name };
    const char *how = how_it_runs_alone(job);

    if (!owner && !job->when.watcher && !find_above(job, has_watcher, NULL)) {
        refuse_param(reader, job, name, reference->node);
        return;
    }
    if (owner != job && how)
        reader_refuse(reader, "param", reference->node,
                      "job \"%s\" also runs %s, when no %s gives it \"%s\"; declare that "
                      "under its \"params\", with a default",
                      job->name, how, job->when.watcher ? "event" : "job above", name);
    if (reference->option)
        check_suits_option(reader, param, reference);
    if (!is_among(params, name))
        g_array_append_vals(params, param, 1);
}

static void refuse_source(ConfigReader *reader, const JobSpec *job, const Reference *reference)
{
    const char *whole = value_name_after(reference->name, VALUE_RESULT);
    g_autofree char *name = g_strndup(whole, (size_t)(strrchr(whole, '.') - whole));
    g_autoptr(GError) error = NULL;

    if (config_find_job(&reader->loaded->config, name, &error))
        reader_refuse(reader, "result", reference->node,
                      "job \"%s\" is not above \"%s\", which gets results only from the jobs that "
                      "it is \"after\", and from theirs",
                      name, job->name);
    else
        reader_refuse(reader, "result", reference->node, "%s", error->message);
}

static void supply_result(ConfigReader *reader, const JobSpec *job, const Reference *reference,
                          GPtrArray *results)
{
    const char *how = job->when.watcher ? "on events" : how_it_runs_alone(job);

    if (!find_above(job, has_result, reference->name))
        refuse_source(reader, job, reference);
    else if (how)
        reader_refuse(reader, "result", reference->node,
                      "job \"%s\" also runs %s, when it has no results from above; make it two "
                      "jobs",
                      job->name, how);
    else if (!g_ptr_array_find_with_equal_func(results, reference->name, g_str_equal, NULL))
        g_ptr_array_insert(results, 0, (gpointer)reference->name);
}

static void supply_references(ConfigReader *reader, JobSpec *job, const Reference *reference)
{
    g_autoptr(GArray) params = g_array_new(TRUE, FALSE, sizeof(ParamSpec));
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    RotaArena *arena = &reader->loaded->arena;

    if (job->inputs)
        g_array_append_vals(params, job->inputs->params, (guint)job->inputs->param_count);
    for (; reference; reference = reference->next) {
        if (g_str_has_prefix(reference->name, VALUE_PARAM))
            supply_param(reader, job, reference, params);
        else
            supply_result(reader, job, reference, results);
        if (params->len > MOST_VALUES || results->len > MOST_VALUES) {
            problems_add(reader->problems, reference->node->place,
                         "job \"%s\" takes more than %d params or results; pass the name of a file "
                         "instead",
                         job->name, MOST_VALUES);
            return;
        }
    }
    g_ptr_array_add(results, NULL);

    Inputs *inputs = reader_new_inputs(
        reader, rota_arena_copy(arena, params->data, params->len * sizeof(ParamSpec)), params->len);
    inputs->results = rota_arena_copy(arena, results->pdata, results->len * sizeof(char *));
    job->inputs = inputs;
}

void reader_supply_inputs(ConfigReader *reader, JobSpec *job)
{
    const JobEntry *entry = &reader->entries[job->index];

    if (problems_are_too_many(reader->problems))
        return;
    for (size_t i = 0; job->inputs && i < job->inputs->param_count; i++) {
        if (!job->inputs->params[i].fallback)
            check_required(reader, job, &job->inputs->params[i],
                           node_key_of(node_value(entry->params, i)));
    }
    if (entry->references)
        supply_references(reader, job, entry->references);
}
