/* Turns a job's values into settings for its plugin's options. No message here shows a value,
 * which may be a secret: rota_option_accepts() knows when one may be shown. */

#include <string.h>

#include "config/reader.h"
#include "lib/base/suggest.h"

static bool takes_any_text(const RotaOption *option)
{
    return option->type == ROTA_OPTION_STRING || option->type == ROTA_OPTION_LIST ||
           option->type == ROTA_OPTION_MAP;
}

/* {file: PATH} or {env: NAME} */
static void read_secret(ConfigReader *reader, const char *key, const Node *map, RotaText *text)
{
    const Node *value = map->count == 1 ? node_value(map, 0) : NULL;
    const char *source = value ? node_key_of(value)->text : "";
    bool is_file = g_str_equal(source, "file");

    if (!is_file && !g_str_equal(source, "env")) {
        reader_refuse(reader, key, map,
                      "this is a map, where text is wanted; write {file: PATH} or {env: NAME}, "
                      "{param: NAME} or {result: JOB.NAME}, or quote text that begins with { or "
                      "holds \": \"");
        return;
    }

    const char *name = reader_word(reader, source, value);
    if (!name)
        return;
    if (!*name || (!is_file && strpbrk(name, "$=")))
        reader_refuse(reader, source, value, "write %s here",
                      is_file ? "the path of a file" : "a variable's bare name");
    text->source = is_file ? ROTA_TEXT_FILE : ROTA_TEXT_ENV;
    text->text = is_file ? reader_path(reader, value, name) : name;
    if (is_file)
        review_path(reader, value, text->text);
}

static void read_path(ConfigReader *reader, const RotaOption *option, const Node *value,
                      RotaText *text)
{
    if (value->kind == NODE_NULL)
        reader_refuse(reader, option->name, value, "this ~ is no home folder%s",
                      expansion_hint("~"));
    text->text = reader_path(reader, value, text->text);
    if (!option->secret)
        review_path(reader, value, text->text);
}

/* The variables go into "env", which another plugin of that name might lack. */
static bool is_env_file(const ConfigReader *reader, const RotaOption *option)
{
    if (!g_str_equal(option->name, "env-file") || !reader_job_uses(reader, "exec"))
        return false;

    const RotaOption *env = rota_plugin_info_find(reader->job.spec->plugin, "env");
    return env && env->type == ROTA_OPTION_MAP;
}

static void read_env_file(ConfigReader *reader, const char *key, const Node *value, RotaText *text)
{
    const char *item = node_is_scalar(value) ? reader_word(reader, key, value) : "";
    bool is_optional = *item == '-';
    const char *written = item + is_optional;
    const char *wildcard = strpbrk(written, WILDCARDS);

    if (!*written || g_ascii_isspace(*written) || value->kind == NODE_NULL) {
        reader_refuse(reader, key, value,
                      "write the path of a file here, such as app.env or -optional.env");
        return;
    }
    if (wildcard && strchr(wildcard, '/'))
        reader_refuse(reader, key, value,
                      "a wildcard may stand only in the last part of the path; list each folder");

    const char *path = reader_path(reader, value, written);
    text->source = ROTA_TEXT_ENV_FILE;
    text->text =
        is_optional ? rota_arena_take(&reader->loaded->arena, g_strconcat("-", path, NULL)) : path;
    review_env_file(reader, value, text->text);
}

static void read_item(ConfigReader *reader, const char *key, const RotaOption *option,
                      const Node *value, RotaText *text)
{
    bool is_free = takes_any_text(option) && !option->choices;
    g_autoptr(GError) error = NULL;

    if (value->kind == NODE_MAP && takes_any_text(option)) {
        read_secret(reader, key, value, text);
        return;
    }
    text->text = is_free && node_is_scalar(value) ? value->text : reader_word(reader, key, value);
    if (!text->text)
        return;
    if (!rota_option_accepts(option, text->text, &error))
        reader_refuse(reader, key, value, "%s", error->message);
    else if (option->type == ROTA_OPTION_PATH)
        read_path(reader, option, value, text);
    else
        reader_read_placeholders(reader, option, value);
}

static RotaSetting read_setting(ConfigReader *reader, const RotaOption *option, const Node *value)
{
    const char *key = node_key_of(value)->text;
    bool is_map = option->type == ROTA_OPTION_MAP;
    bool is_list = option->type == ROTA_OPTION_LIST;

    if (is_map && !reader_expect_map(reader, key, value, "{NAME: value}"))
        return (RotaSetting){ .option = option };

    size_t count = is_map ? value->count : is_list ? node_item_count(value) : 1;
    RotaText *items = rota_arena_new(&reader->loaded->arena, RotaText, count);
    for (size_t i = 0; i < count; i++) {
        const Node *item = is_map ? node_value(value, i) : is_list ? node_item(value, i) : value;

        items[i].key = is_map ? node_key_of(item)->text : NULL;
        if (node_is_reference(item))
            reader_read_reference(reader, option, item, items, i);
        else if (is_env_file(reader, option))
            read_env_file(reader, key, item, &items[i]);
        else
            read_item(reader, key, option, item, &items[i]);
    }
    return (RotaSetting){ option, items, count };
}

/* The settings of one plugin, while they are read. `items` has room for them all. */
typedef struct {
    const RotaPluginInfo *plugin;
    RotaSetting *items;
    size_t count;
} SettingList;

/* Returns the option that was probably meant, or NULL. */
static const RotaOption *refuse_option(ConfigReader *reader, const RotaPluginInfo *plugin,
                                       const Node *key, const char *name)
{
    RotaSuggestion suggestion = { .typed = name };
    g_autoptr(GString) all = g_string_new(plugin->option_count ? "; it has " : "; it takes none");

    for (size_t i = 0; i < plugin->option_count; i++) {
        rota_suggestion_offer(&suggestion, plugin->options[i].name);
        g_string_append_printf(all, "%s%s", i ? ", " : "", plugin->options[i].name);
    }

    g_autofree char *hint = rota_suggestion_hint(&suggestion, all->str);
    problems_add(reader->problems, key->place, "plugin \"%s\" has no option \"%s\"%s", plugin->name,
                 name, hint);
    return suggestion.nearest ? rota_plugin_info_find(plugin, suggestion.nearest) : NULL;
}

static void add_setting(ConfigReader *reader, SettingList *list, const char *name,
                        const Node *value)
{
    const RotaOption *option = rota_plugin_info_find(list->plugin, name);

    /* An option that is misspelt is not reported as missing too. */
    if (!option)
        list->items[list->count++].option =
            refuse_option(reader, list->plugin, node_key_of(value), name);
    else if (value->kind != NODE_NULL || (option->type == ROTA_OPTION_PATH && *value->text == '~'))
        list->items[list->count++] = read_setting(reader, option, value);
}

static SettingList make_room(ConfigReader *reader, const RotaPluginInfo *plugin, size_t count)
{
    return (SettingList){ plugin, rota_arena_new(&reader->loaded->arena, RotaSetting, count), 0 };
}

/* `with` is a map, or NULL. The list has room for one more. */
static SettingList read_with(ConfigReader *reader, const RotaPluginInfo *plugin, const Node *with)
{
    size_t count = with ? with->count : 0;
    SettingList list = make_room(reader, plugin, count + 1);

    for (size_t i = 0; i < count && !problems_are_too_many(reader->problems); i++)
        add_setting(reader, &list, node_key_of(node_value(with, i))->text, node_value(with, i));
    return list;
}

static bool is_set(const SettingList *list, const RotaOption *option)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].option == option)
            return true;
    }
    return false;
}

/* `owner` is the job's name; or else a map, which is of a `noun`. */
static void refuse_missing(ConfigReader *reader, const SettingList *list, const Node *owner,
                           const char *noun)
{
    for (const RotaOption *option = list->plugin->options; option->name; option++) {
        if (!option->required || is_set(list, option))
            continue;

        g_autofree char *subject =
            noun ? g_strconcat("this ", noun, NULL) : g_strdup_printf("job \"%s\"", owner->text);
        problems_add(reader->problems, owner->place,
                     "%s lacks \"%s\" (%s), which plugin \"%s\" requires; add it under \"with\"",
                     subject, option->name, rota_option_type_name(option->type),
                     list->plugin->name);
    }
}

bool reader_job_uses(const ConfigReader *reader, const char *plugin)
{
    return reader->job.spec->plugin && g_str_equal(reader->job.spec->plugin->name, plugin);
}

/* A default shell is for all shell text, whether "run" or the exec plugin's "command" has it. */
static bool takes_default_shell(const ConfigReader *reader)
{
    const Node *with = reader->job.values[JOB_WITH];

    return reader->job.values[JOB_SHELL] && reader_job_uses(reader, "exec") &&
           node_find(with, "command") && !node_find(with, "shell");
}

void reader_read_options(ConfigReader *reader)
{
    const Node *with = reader->job.values[JOB_WITH];

    if (with && !reader_expect_map(reader, "with", with, "{option: value}"))
        return;

    SettingList list = read_with(reader, reader->job.spec->plugin, with);
    if (takes_default_shell(reader))
        add_setting(reader, &list, "shell", reader->job.values[JOB_SHELL]);
    refuse_missing(reader, &list, reader->job.name, NULL);
    reader->job.spec->settings = (RotaSettings){ list.items, list.count };
}

RotaSettings reader_read_map_options(ConfigReader *reader, const RotaPluginInfo *plugin,
                                     const Node *map, const char *noun)
{
    SettingList list = read_with(reader, plugin, node_find(map, "with"));

    refuse_missing(reader, &list, map, noun);
    return (RotaSettings){ list.items, list.count };
}

void reader_read_command(ConfigReader *reader)
{
    const Node *const *values = reader->job.values;
    const Node *run = values[JOB_RUN];
    bool is_argv = run->kind == NODE_LIST;
    size_t count = 1;

    for (size_t i = JOB_ENV; i <= JOB_OK_EXIT; i++)
        count += values[i] != NULL;
    if (run->count == 0)
        reader_refuse(reader, "run", run, "the command is empty; write one");

    SettingList list = make_room(reader, reader->job.spec->plugin, count);
    add_setting(reader, &list, is_argv ? "argv" : "command", run);
    for (size_t i = JOB_ENV; i <= JOB_OK_EXIT; i++) {
        /* A default shell is for the commands that need one. */
        if (values[i] && !(i == JOB_SHELL && is_argv && !reader->job.own[i]))
            add_setting(reader, &list, job_keys[i].name, values[i]);
    }
    reader->job.spec->settings = (RotaSettings){ list.items, list.count };
}

const Node *job_draft_command_value(const JobDraft *job, size_t key)
{
    const Node *with = job->values[JOB_WITH];

    if (job->values[JOB_RUN])
        return job->values[key];
    if (key == JOB_RUN)
        return node_find(with, "command") ? node_find(with, "command") : node_find(with, "argv");

    const Node *value = node_find(with, job_keys[key].name);
    return !value && key == JOB_SHELL ? job->values[key] : value;
}
