/* Collects the results that a run sets. They are judged here, since a helper may send anything. */

#include <string.h>

#include "lib/base/error.h"
#include "lib/plugin/report.h"
#include "model/params.h"
#include "runners/execution.h"

static void begin(Execution *execution)
{
    Results *results = &execution->results;

    results->all = values_builder_new();
    values_builder_add(results->all, execution->params.results);
    results->size = values_size(execution->params.values, VALUE_PARAM) +
                    values_size(execution->params.results, "");
}

static bool add(Results *results, const char *name, const char *value, GError **error)
{
    const char *earlier = g_tree_lookup(results->all, name);
    size_t size = results->size + strlen(value) + (earlier ? 0 : strlen(name)) -
                  (earlier ? strlen(earlier) : 0);

    if (!rota_result_check(name, value, error))
        return false;
    if (!earlier && g_tree_nnodes(results->all) >= MOST_VALUES)
        return rota_invalid(error, "a run may have %d results; pass the name of a file instead",
                            MOST_VALUES);
    if (size > MOST_VALUE_BYTES)
        return rota_invalid(error,
                            "the params and results would have %zu bytes, and a run may have 64 "
                            "KiB; pass the name of a file instead",
                            size);
    values_builder_set(results->all, "", name, value);
    results->size = size;
    results->have_changed = true;
    return true;
}

static bool has_guess(const Execution *execution, const char *value)
{
    const GPtrArray *own = execution->input ? execution->input->guesses : NULL;

    for (unsigned i = 0; own && i < own->len; i++) {
        if (strstr(value, own->pdata[i]))
            return true;
    }
    for (GStrv guess = execution->results.guesses; guess && *guess; guess++) {
        if (strstr(value, *guess))
            return true;
    }
    return false;
}

/* Much of an `env-file` is masked that is no secret, and a follower would get a wrong value. */
static bool check_masked(const Execution *execution, const char *value, const char *masked,
                         GError **error)
{
    return !has_guess(execution, value) ||
           rota_invalid(error,
                        "it would become \"%.200s\", since it has a value that may be a "
                        "secret; if that is none, move it from \"env-file\" to \"env\"",
                        masked);
}

void results_take(Execution *execution, const RotaMessage *message)
{
    Results *results = &execution->results;
    g_autofree char *name = message_text(message);
    char *equals = name ? strchr(name, '=') : NULL;
    g_autoptr(GError) error = NULL;

    if (!equals || results->refusal)
        return;
    if (!results->all)
        begin(execution);
    *equals = '\0';

    g_autofree char *value = mask_whole(&execution->mask, equals + 1);
    if (!check_masked(execution, equals + 1, value, &error) || !add(results, name, value, &error))
        results->refusal =
            g_strdup_printf("cannot set the result \"%.200s\": %s", name, error->message);
}

Values *results_get(const Results *results)
{
    return results->all ? values_builder_end(g_tree_ref(results->all)) : NULL;
}

void results_restore(Execution *execution, const char *json, const char *refusal)
{
    g_autoptr(Values) values = values_from_json(json);

    if (values)
        begin(execution);
    for (const char *const *pair = values_pairs(values); *pair; pair += 2)
        add(&execution->results, pair[0], pair[1], NULL);
    execution->results.refusal = g_strdup(refusal);
}

void results_tell(Execution *execution)
{
    Results *results = &execution->results;

    if (!results->have_changed || !execution->listener->results)
        return;
    results->have_changed = false;

    g_autoptr(Values) values = results_get(results);
    execution->listener->results(execution->data, values);
}

void results_clear(Results *results)
{
    g_clear_pointer(&results->all, g_tree_unref);
    g_strfreev(results->guesses);
    g_free(results->refusal);
}
