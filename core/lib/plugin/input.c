/* Gathers a run's input from its job's settings, its secrets and its facts. */

#include "lib/plugin/input.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/digest.h"
#include "lib/base/digits.h"
#include "lib/base/error.h"
#include "lib/base/time.h"

enum { LARGEST_SECRET = 1 << 20 };

const RotaFactName fact_names[ROTA_FACT_COUNT] = {
    [ROTA_FACT_JOB] = { "job", "ROTA_JOB" },
    [ROTA_FACT_RUN] = { "run", "ROTA_RUN" },
    [ROTA_FACT_ATTEMPT] = { "attempt", "ROTA_ATTEMPT" },
    [ROTA_FACT_DUE] = { "due", "ROTA_DUE" },
    [ROTA_FACT_DATE] = { "date", "ROTA_DATE" },
    [ROTA_FACT_TIMEZONE] = { "timezone", NULL },
    [ROTA_FACT_CAUSE] = { "cause", "ROTA_CAUSE" },
    [ROTA_FACT_DIR] = { "dir", "ROTA_DIR" },
    [ROTA_FACT_NODE] = { "node", "ROTA_NODE" },
    [ROTA_FACT_FENCE] = { "fence", "ROTA_FENCE" },
    [ROTA_FACT_ABOUT_JOB] = { "about.job", "ROTA_ABOUT_JOB" },
    [ROTA_FACT_ABOUT_RUN] = { "about.run", "ROTA_ABOUT_RUN" },
    [ROTA_FACT_ABOUT_STATUS] = { "about.status", "ROTA_ABOUT_STATUS" },
    [ROTA_FACT_ABOUT_MESSAGE] = { "about.message", "ROTA_ABOUT_MESSAGE" },
    [ROTA_FACT_ABOUT_OUTPUT] = { "about.output", "ROTA_ABOUT_OUTPUT" },
    [ROTA_FACT_ABOUT_DUE] = { "about.due", "ROTA_ABOUT_DUE" },
    [ROTA_FACT_ABOUT_DATE] = { "about.date", "ROTA_ABOUT_DATE" },
    [ROTA_FACT_FAILED_JOB] = { "failed.job", "ROTA_FAILED_JOB" },
    [ROTA_FACT_FAILED_RUN] = { "failed.run", "ROTA_FAILED_RUN" },
    [ROTA_FACT_FAILED_STATUS] = { "failed.status", "ROTA_FAILED_STATUS" },
    [ROTA_FACT_FAILED_MESSAGE] = { "failed.message", "ROTA_FAILED_MESSAGE" },
    [ROTA_FACT_FAILED_OUTPUT] = { "failed.output", "ROTA_FAILED_OUTPUT" },
    [ROTA_FACT_FAILED_DUE] = { "failed.due", "ROTA_FAILED_DUE" },
    [ROTA_FACT_FAILED_DATE] = { "failed.date", "ROTA_FAILED_DATE" },
    [ROTA_FACT_TAG] = { NULL, "ROTA_TAG" },
};

char *rota_input_keep(RotaRunInput *input, const char *text)
{
    return text ? rota_arena_text(&input->arena, text, strlen(text)) : NULL;
}

GStrv rota_input_new_list(RotaRunInput *input, size_t count)
{
    return rota_arena_alloc(&input->arena, (count + 1) * sizeof(char *));
}

GStrv rota_input_keep_list(RotaRunInput *input, GStrv texts)
{
    GStrv items = texts ? rota_input_new_list(input, g_strv_length(texts)) : NULL;

    for (size_t i = 0; texts && texts[i]; i++)
        items[i] = rota_input_keep(input, texts[i]);
    return items;
}

void rota_input_add_secret(RotaRunInput *input, char *text)
{
    if (!input->secrets)
        input->secrets = g_ptr_array_new();
    g_ptr_array_add(input->secrets, text);
}

/* These all count from 1, so 0 means that one does not apply. */
static char *spell_number(RotaRunInput *input, int64_t number)
{
    char text[ROTA_DIGITS_SIZE];

    if (!number)
        return NULL;
    rota_digits(text, (uint64_t)number, 1);
    return rota_input_keep(input, text);
}

static void spell_facts(RotaRunInput *input, const RotaRunFacts *facts)
{
    char **texts = input->facts;
    bool has_due = facts->due != 0 && facts->due != ROTA_NEVER;

    texts[ROTA_FACT_JOB] = rota_input_keep(input, facts->job);
    texts[ROTA_FACT_RUN] = spell_number(input, facts->run);
    texts[ROTA_FACT_ATTEMPT] = spell_number(input, facts->attempt);
    texts[ROTA_FACT_DUE] =
        has_due ? rota_input_keep(input, rota_instant_format(facts->due).text) : NULL;
    texts[ROTA_FACT_DATE] = rota_input_keep(input, facts->date);
    texts[ROTA_FACT_TIMEZONE] = rota_input_keep(input, facts->timezone);
    texts[ROTA_FACT_CAUSE] = rota_input_keep(input, facts->cause);
    texts[ROTA_FACT_DIR] = rota_input_keep(input, facts->dir);
    texts[ROTA_FACT_NODE] = rota_input_keep(input, facts->node);
    texts[ROTA_FACT_FENCE] = spell_number(input, facts->fence);
    texts[ROTA_FACT_ABOUT_JOB] = rota_input_keep(input, facts->about.job);
    texts[ROTA_FACT_ABOUT_RUN] = spell_number(input, facts->about.run);
    texts[ROTA_FACT_ABOUT_STATUS] = rota_input_keep(input, facts->about.status);
    texts[ROTA_FACT_ABOUT_MESSAGE] = rota_input_keep(input, facts->about.message);
    texts[ROTA_FACT_ABOUT_OUTPUT] = rota_input_keep(input, facts->about.output);
    texts[ROTA_FACT_ABOUT_DUE] = rota_input_keep(input, facts->about.due);
    texts[ROTA_FACT_ABOUT_DATE] = rota_input_keep(input, facts->about.date);
    if (facts->about.is_failure)
        memcpy(&texts[ROTA_FACT_FAILED_JOB], &texts[ROTA_FACT_ABOUT_JOB],
               (ROTA_FACT_FAILED_JOB - ROTA_FACT_ABOUT_JOB) * sizeof *texts);
    texts[ROTA_FACT_TAG] = rota_input_keep(input, facts->tag);
}

static void keep_given(RotaRunInput *input, const char *const *values)
{
    GStrv kept = input->given = rota_input_new_list(input, g_strv_length((char **)values));

    for (const char *const *pair = values; *pair; pair += 2) {
        if (!rota_is_given_name(*pair))
            continue;
        *kept++ = rota_input_keep(input, pair[0]);
        *kept++ = rota_input_keep(input, pair[1]);
    }
}

const char *rota_input_find_given(const RotaRunInput *input, const char *name)
{
    for (GStrv pair = input->given; pair && *pair; pair += 2) {
        if (g_str_equal(pair[0], name))
            return pair[1];
    }
    return NULL;
}

RotaRunInput *rota_input_new(RotaPluginInfo *plugin, const RotaRunFacts *facts)
{
    RotaRunInput *input = g_new(RotaRunInput, 1);

    *input = (RotaRunInput){ .plugin = rota_plugin_info_ref(plugin) };
    input->values = rota_arena_alloc(&input->arena, plugin->option_count * sizeof(RotaValue));
    if (facts)
        spell_facts(input, facts);
    if (facts && facts->values && *facts->values)
        keep_given(input, facts->values);
    return input;
}

void rota_input_free(RotaRunInput *input)
{
    rota_arena_clear(&input->arena);
    g_clear_pointer(&input->secrets, g_ptr_array_unref);
    g_clear_pointer(&input->guesses, g_ptr_array_unref);
    g_clear_pointer(&input->unread, g_array_unref);
    g_clear_pointer(&input->checkpoint, g_bytes_unref);
    g_clear_pointer(&input->command, g_bytes_unref);
    rota_plugin_info_unref(input->plugin);
    g_free(input);
}

/* A pipe or a device could hold its reader for ever. */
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
static bool read_secret_file(RotaRunInput *input, const char *path, char **text, GError **error)
{
    g_autofree char *bytes = NULL;
    size_t size;

    if (!check_secret_file(path, error) || !g_file_get_contents(path, &bytes, &size, error))
        return false;
    if (strlen(bytes) != size)
        return rota_invalid(error, "%s is not text: it holds a NUL byte", path);
    if (g_str_has_suffix(bytes, "\n"))
        bytes[size - (g_str_has_suffix(bytes, "\r\n") ? 2 : 1)] = '\0';
    *text = rota_input_keep(input, bytes + (g_str_has_prefix(bytes, "\xef\xbb\xbf") ? 3 : 0));
    return true;
}

static void make_absolute(RotaRunInput *input, char **path)
{
    g_autofree char *absolute = g_canonicalize_filename(*path, input->facts[ROTA_FACT_DIR]);

    *path = rota_input_keep(input, absolute);
}

/* `is_deferred` is for a value that came from a file or a variable, and was not checked on loading.
 */
static bool accept_item(RotaRunInput *input, const RotaOption *option, char **item,
                        bool is_deferred, GError **error)
{
    RotaOption as_secret = *option;

    as_secret.secret = true;
    if (is_deferred && !rota_option_accepts(&as_secret, *item, error))
        return false;
    if (option->type == ROTA_OPTION_PATH && !g_path_is_absolute(*item))
        make_absolute(input, item);

    input->needs_check |= is_deferred && input->plugin->has_check;
    if ((is_deferred || option->secret) && **item)
        rota_input_add_secret(input, *item);
    return true;
}

/* A param or a result is no secret, whatever option it stands in. */
static bool resolve_given(RotaRunInput *input, const RotaOption *option, const RotaText *source,
                          char **item, GError **error)
{
    const char *given = rota_input_find_given(input, source->text);

    if (!given)
        return rota_invalid(error, "the run has no %s", source->text);
    if (!rota_option_accepts(option, given, error)) {
        g_prefix_error(error, "%s: ", source->text);
        return false;
    }

    g_autoptr(GString) text = g_string_new(given);
    if (source->source == ROTA_TEXT_VALUE_IN_TEMPLATE)
        g_string_replace(text, "{{", "{{{{", 0);
    *item = rota_input_keep(input, text->str);
    if (option->type == ROTA_OPTION_PATH)
        make_absolute(input, item);
    input->needs_check |= input->plugin->has_check;
    input->given_digest = rota_digest_text(input->given_digest ^ ROTA_DIGEST_START, given);
    return true;
}

static bool resolve_item(RotaRunInput *input, const RotaOption *option, const RotaText *source,
                         char **item, GError **error)
{
    bool is_variable = source->source == ROTA_TEXT_ENV;
    bool is_env_file = source->source == ROTA_TEXT_ENV_FILE;

    if (rota_text_is_value(source))
        return resolve_given(input, option, source, item, error);
    *item = rota_input_keep(input, is_variable ? g_getenv(source->text) : source->text);
    if (!*item)
        return rota_invalid(error, "the variable %s is not set", source->text);
    if (source->source != ROTA_TEXT_FILE && !is_env_file)
        return accept_item(input, option, item, is_variable, error);
    if (!input->unread)
        input->unread = g_array_new(FALSE, FALSE, sizeof(RotaUnreadFile));
    g_array_append_val(input->unread, ((RotaUnreadFile){ option, item, is_env_file }));
    return true;
}

static bool resolve_setting(RotaRunInput *input, const RotaSetting *setting, GError **error)
{
    const RotaOption *option = setting->option;
    RotaValue *value = &input->values[option - input->plugin->options];

    value->count = setting->count;
    value->items = rota_input_new_list(input, setting->count);
    if (option->type == ROTA_OPTION_MAP)
        value->keys = rota_input_new_list(input, setting->count);
    for (size_t i = 0; i < setting->count; i++) {
        if (value->keys)
            value->keys[i] = rota_input_keep(input, setting->items[i].key);
        if (!resolve_item(input, option, &setting->items[i], &value->items[i], error)) {
            g_prefix_error(error, ROTA_OPTION_PREFIX, option->name);
            return false;
        }
    }
    return true;
}

/* It cannot fail, since the fallback was judged when the plugin was described. */
static void resolve_fallback(RotaRunInput *input, size_t index)
{
    const RotaOption *option = &input->plugin->options[index];
    GStrv parts = input->plugin->fallbacks[index];
    bool is_map = option->type == ROTA_OPTION_MAP;
    size_t count = g_strv_length(parts) / (is_map ? 2 : 1);

    /* Plain words need no copy, as the input holds a reference to their plugin. */
    if (!is_map && option->type != ROTA_OPTION_PATH && !option->secret) {
        input->values[index] = (RotaValue){ .items = parts, .count = count };
        return;
    }

    RotaText *items = rota_arena_alloc(&input->arena, count * sizeof *items);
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
            resolve_fallback(input, i);
    }
    return true;
}

bool rota_input_read_files(RotaRunInput *input, GError **error)
{
    g_autoptr(GArray) unread = g_steal_pointer(&input->unread);

    for (unsigned i = 0; unread && i < unread->len; i++) {
        RotaUnreadFile file = g_array_index(unread, RotaUnreadFile, i);

        if (file.is_env_file)
            continue;
        if (!read_secret_file(input, *file.item, file.item, error) ||
            !accept_item(input, file.option, file.item, true, error)) {
            g_prefix_error(error, ROTA_OPTION_PREFIX, file.option->name);
            return false;
        }
    }
    return true;
}
