/* Checks a run's values against what its job declares. */

#include "model/params.h"

#include <string.h>

#include "lib/base/error.h"
#include "lib/base/suggest.h"

/* How many characters of a value a message repeats. */
enum { LONGEST_QUOTE = 60 };

const ParamSpec *params_find(const JobSpec *job, const char *name)
{
    for (size_t i = 0; job->inputs && i < job->inputs->param_count; i++) {
        if (g_str_equal(job->inputs->params[i].name, name))
            return &job->inputs->params[i];
    }
    return NULL;
}

static bool is_plain(const char *value)
{
    for (const char *at = value; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);

        if (!g_unichar_isalnum(letter) && !g_unichar_ismark(letter) && !strchr("-_./:,+=@%", *at))
            return false;
    }
    return *value && *value != '-' && *value != '/' && !strstr(value, "..");
}

static char *find_mismatch(const ParamSpec *param, const char *value)
{
    g_autoptr(GError) error = NULL;

    if (g_regex_match_full(param->regex, value, -1, 0, 0, NULL, &error))
        return NULL;
    return g_strconcat("a text that matches ", param->pattern,
                       error ? ", which takes too long to try on this one" : NULL, NULL);
}

/* What the param may be, if `value` is not that; otherwise NULL. The caller frees the result. */
static char *find_misfit(const ParamSpec *param, const char *value)
{
    if (param->choices) {
        g_autofree char *choices = g_strjoinv(", ", (char **)param->choices);

        return g_strv_contains(param->choices, value) ? NULL
                                                      : g_strconcat("one of: ", choices, NULL);
    }
    if (param->regex)
        return find_mismatch(param, value);
    if (is_plain(value) || g_strcmp0(value, param->fallback) == 0)
        return NULL;
    return g_strdup("one plain word or relative path, with no space, quote, shell sign, leading - "
                    "or /, or ..; to allow more, give the param a \"pattern\"");
}

bool param_check(const ParamSpec *param, const char *value, GError **error)
{
    if (!g_utf8_validate(value, -1, NULL))
        return rota_invalid(error, "the param \"%s\" is not text in UTF-8", param->name);

    g_autofree char *wanted = find_misfit(param, value);
    if (!wanted)
        return true;

    bool is_long = g_utf8_strlen(value, -1) > LONGEST_QUOTE;
    g_autofree char *start = is_long ? g_utf8_substring(value, 0, LONGEST_QUOTE) : g_strdup(value);
    return rota_invalid(error, "the param \"%s\" cannot be \"%s%s\"; it must be %s", param->name,
                        start, is_long ? "..." : "", wanted);
}

Values *params_add_defaults(const JobSpec *job, Values *values)
{
    Values *defaults = job->inputs ? job->inputs->defaults : NULL;

    if (!defaults || !values)
        return values_ref(values ? values : defaults);

    ValuesBuilder *all = values_builder_new();
    values_builder_add(all, defaults);
    values_builder_add(all, values);
    return values_builder_end(all);
}

static bool refuse_undeclared(const JobSpec *job, const char *name, GError **error)
{
    RotaSuggestion suggestion = { .typed = name };
    g_autoptr(GString) known = g_string_new(NULL);

    for (size_t i = 0; job->inputs && i < job->inputs->param_count; i++) {
        rota_suggestion_offer(&suggestion, job->inputs->params[i].name);
        g_string_append_printf(known, "%s%s", i ? ", " : "; it has ", job->inputs->params[i].name);
    }

    g_autofree char *hint = rota_suggestion_hint(
        &suggestion, known->len ? known->str : "; declare it under the job's \"params\"");
    return rota_invalid(error, "job \"%s\" has no param \"%s\"%s", job->name, name, hint);
}

static bool check_size(const Values *values, GError **error)
{
    size_t size = values_size(values, VALUE_PARAM);

    return size <= MOST_VALUE_BYTES ||
           rota_invalid(error,
                        "the params have %zu bytes, and a run may have 64 KiB; pass the name of a "
                        "file instead",
                        size);
}

bool params_check_given(const JobSpec *job, const Values *values, GError **error)
{
    if (!check_size(values, error))
        return false;
    for (const char *const *pair = values_pairs(values); *pair; pair += 2) {
        const char *name = value_name_after(pair[0], VALUE_PARAM);
        const ParamSpec *param = name ? params_find(job, name) : NULL;
        ParamSpec undeclared = { .name = name };

        if (name && !param && job->when.watcher && value_name_is_valid(name))
            param = &undeclared;
        if (name &&
            !(param ? param_check(param, pair[1], error) : refuse_undeclared(job, name, error)))
            return false;
    }
    return true;
}

/* What may have come from a watcher need not be a plain word: the operator has chosen that plugin.
 */
static bool check_present(const JobSpec *job, const ParamSpec *param, const Values *values,
                          GError **error)
{
    const char *conflict = values_get_in(values, VALUE_CONFLICT, param->name);
    const char *value = values_get_in(values, VALUE_PARAM, param->name);

    if (conflict)
        return rota_invalid(error, "the runs above it disagree on the param \"%s\": %s",
                            param->name, conflict);
    if (!value)
        return rota_invalid(error, "the param \"%s\" has no default; give it by --set %s=VALUE",
                            param->name, param->name);
    return (job_has_events(job) && !param->choices && !param->regex) ||
           param_check(param, value, error);
}

bool params_check_whole(const JobSpec *job, const Values *values, GError **error)
{
    if (!job->inputs)
        return true;
    for (size_t i = 0; i < job->inputs->param_count; i++) {
        if (!check_present(job, &job->inputs->params[i], values, error))
            return false;
    }
    for (const char *const *name = job->inputs->results; *name; name++) {
        if (!values_get(values, *name))
            return rota_throw(error, ROTA_ERROR_NOT_FOUND, "the result %s was not set",
                              value_name_after(*name, VALUE_RESULT));
    }
    return check_size(values, error);
}
