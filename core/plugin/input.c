/* Gathers a run's input from its job's settings, its secrets and its facts. */

#include "plugin/input.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/time.h"

enum { LARGEST_SECRET = 1 << 20 };

const RotaFactName rota_fact_names[ROTA_FACT_COUNT] = {
    [ROTA_FACT_JOB] = { "job", "ROTA_JOB" },
    [ROTA_FACT_RUN] = { "run", "ROTA_RUN" },
    [ROTA_FACT_ATTEMPT] = { "attempt", "ROTA_ATTEMPT" },
    [ROTA_FACT_DUE] = { "due", "ROTA_DUE" },
    [ROTA_FACT_CAUSE] = { "cause", "ROTA_CAUSE" },
    [ROTA_FACT_DIR] = { "dir", "ROTA_DIR" },
    [ROTA_FACT_NODE] = { "node", "ROTA_NODE" },
    [ROTA_FACT_FENCE] = { "fence", "ROTA_FENCE" },
    [ROTA_FACT_FAILED_JOB] = { "failed.job", "ROTA_FAILED_JOB" },
    [ROTA_FACT_FAILED_RUN] = { "failed.run", "ROTA_FAILED_RUN" },
    [ROTA_FACT_FAILED_STATUS] = { "failed.status", "ROTA_FAILED_STATUS" },
    [ROTA_FACT_FAILED_MESSAGE] = { "failed.message", "ROTA_FAILED_MESSAGE" },
    [ROTA_FACT_FAILED_OUTPUT] = { "failed.output", "ROTA_FAILED_OUTPUT" },
    [ROTA_FACT_TAG] = { NULL, "ROTA_TAG" },
};

/* These all count from 1, so 0 means that one does not apply. */
static char *spell_number(int64_t number)
{
    char text[24];

    if (!number)
        return NULL;
    g_snprintf(text, sizeof text, "%" PRId64, number);
    return g_strdup(text);
}

static void spell_facts(char **texts, const RotaRunFacts *facts)
{
    bool has_due = facts->due != 0 && facts->due != ROTA_NEVER;

    texts[ROTA_FACT_JOB] = g_strdup(facts->job);
    texts[ROTA_FACT_RUN] = spell_number(facts->run);
    texts[ROTA_FACT_ATTEMPT] = spell_number(facts->attempt);
    texts[ROTA_FACT_DUE] = has_due ? g_strdup(rota_instant_format(facts->due).text) : NULL;
    texts[ROTA_FACT_CAUSE] = g_strdup(facts->cause);
    texts[ROTA_FACT_DIR] = g_strdup(facts->dir);
    texts[ROTA_FACT_NODE] = g_strdup(facts->node);
    texts[ROTA_FACT_FENCE] = spell_number(facts->fence);
    texts[ROTA_FACT_FAILED_JOB] = g_strdup(facts->failed.job);
    texts[ROTA_FACT_FAILED_RUN] = spell_number(facts->failed.run);
    texts[ROTA_FACT_FAILED_STATUS] = g_strdup(facts->failed.status);
    texts[ROTA_FACT_FAILED_MESSAGE] = g_strdup(facts->failed.message);
    texts[ROTA_FACT_FAILED_OUTPUT] = g_strdup(facts->failed.output);
    texts[ROTA_FACT_TAG] = g_strdup(facts->tag);
}

RotaRunInput *rota_input_new(RotaPluginInfo *plugin, const RotaRunFacts *facts)
{
    RotaRunInput *input = g_new0(RotaRunInput, 1);

    input->plugin = rota_plugin_info_ref(plugin);
    input->values = g_new0(RotaValue, plugin->option_count);
    if (facts)
        spell_facts(input->facts, facts);
    return input;
}

void rota_input_free(RotaRunInput *input)
{
    for (size_t i = 0; i < input->plugin->option_count; i++) {
        g_strfreev(input->values[i].items);
        g_strfreev(input->values[i].keys);
    }
    for (size_t i = 0; i < ROTA_FACT_COUNT; i++)
        g_free(input->facts[i]);
    g_clear_pointer(&input->secrets, g_ptr_array_unref);
    g_clear_pointer(&input->checkpoint, g_bytes_unref);
    rota_plugin_info_unref(input->plugin);
    g_free(input->values);
    g_free(input);
}

/* A pipe or a device could hold the loop for ever. */
static bool check_secret_file(const char *path, GError **error)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return rota_invalid(error, "cannot read %s: %s", path, g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return rota_invalid(error, "%s is not a regular file", path);
    return status.st_size <= LARGEST_SECRET || rota_invalid(error, "%s is larger than 1 MB", path);
}

/* Leaves out what an editor adds unasked: a byte order mark, and the end of the last line. */
static bool read_secret_file(const char *path, char **text, GError **error)
{
    g_autofree char *bytes = NULL;
    size_t size;

    if (!check_secret_file(path, error) || !g_file_get_contents(path, &bytes, &size, error))
        return false;
    if (strlen(bytes) != size)
        return rota_invalid(error, "%s is not text: it holds a NUL byte", path);
    if (g_str_has_suffix(bytes, "\n"))
        bytes[size - (g_str_has_suffix(bytes, "\r\n") ? 2 : 1)] = '\0';
    *text = g_strdup(bytes + (g_str_has_prefix(bytes, "\xef\xbb\xbf") ? 3 : 0));
    return true;
}

static bool read_text(const RotaText *source, char **text, GError **error)
{
    if (source->source == ROTA_TEXT_FILE)
        return read_secret_file(source->text, text, error);

    *text = g_strdup(source->source == ROTA_TEXT_ENV ? g_getenv(source->text) : source->text);
    return *text || rota_invalid(error, "the variable %s is not set", source->text);
}

static void make_absolute(char **path, const char *dir)
{
    g_autofree char *given = *path;

    *path = g_path_is_absolute(given) ? g_strdup(given) : g_canonicalize_filename(given, dir);
}

static bool resolve_item(RotaRunInput *input, const RotaOption *option, const RotaText *source,
                         char **item, GError **error)
{
    bool is_deferred = source->source != ROTA_TEXT_LITERAL;
    RotaOption hushed = *option;

    hushed.secret = true;
    if (!read_text(source, item, error) ||
        (is_deferred && !rota_option_accepts(&hushed, *item, error)))
        return false;
    if (option->type == ROTA_OPTION_PATH)
        make_absolute(item, input->facts[ROTA_FACT_DIR]);

    input->needs_check |= is_deferred && input->plugin->has_check;
    if ((is_deferred || option->secret) && **item) {
        if (!input->secrets)
            input->secrets = g_ptr_array_new();
        g_ptr_array_add(input->secrets, *item);
    }
    return true;
}

static bool resolve_setting(RotaRunInput *input, const RotaSetting *setting, GError **error)
{
    const RotaOption *option = setting->option;
    RotaValue *value = &input->values[option - input->plugin->options];

    value->count = setting->count;
    value->items = g_new0(char *, setting->count + 1);
    if (option->type == ROTA_OPTION_MAP)
        value->keys = g_new0(char *, setting->count + 1);
    for (size_t i = 0; i < setting->count; i++) {
        if (value->keys)
            value->keys[i] = g_strdup(setting->items[i].key);
        if (!resolve_item(input, option, &setting->items[i], &value->items[i], error)) {
            g_prefix_error(error, "option \"%s\": ", option->name);
            return false;
        }
    }
    return true;
}

/* It cannot fail, since the fallback was judged when the plugin was described. */
static void resolve_fallback(RotaRunInput *input, const RotaOption *option)
{
    if (option->type != ROTA_OPTION_MAP && option->fallback[0] != '[') {
        RotaText whole = { .text = option->fallback };

        resolve_setting(input, &(RotaSetting){ option, &whole, 1 }, NULL);
        return;
    }

    g_auto(GStrv) parts = rota_option_split_fallback(option, NULL);
    bool is_map = option->type == ROTA_OPTION_MAP;
    size_t count = g_strv_length(parts) / (is_map ? 2 : 1);
    g_autofree RotaText *items = g_new0(RotaText, count);

    for (size_t i = 0; i < count; i++) {
        items[i].key = is_map ? parts[2 * i] : NULL;
        items[i].text = is_map ? parts[2 * i + 1] : parts[i];
    }
    resolve_setting(input, &(RotaSetting){ option, items, count }, NULL);
}

bool rota_input_resolve(RotaRunInput *input, const RotaSettings *settings, GError **error)
{
    for (size_t i = 0; i < settings->count; i++) {
        if (!resolve_setting(input, &settings->items[i], error))
            return false;
    }
    for (size_t i = 0; i < input->plugin->option_count; i++) {
        if (!input->values[i].items && input->plugin->options[i].fallback)
            resolve_fallback(input, &input->plugin->options[i]);
    }
    return true;
}
