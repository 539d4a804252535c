/* Turns a plugin's declaration into data that is known to be sound. */

#include "lib/plugin/info.h"

#include <string.h>

#include "lib/base/error.h"
#include "lib/base/random.h"
#include "lib/plugin/context.h"
#include "lib/plugin/settings.h"

enum { KNOWN_FLAGS = ROTA_PLUGIN_BLOCKS | ROTA_PLUGIN_KEEPS_CHECKPOINT };

/* A name stands in YAML, in tables and in the log as it is. */
static bool is_name(const char *text)
{
    return text && *text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.")];
}

static bool validate_choices(const RotaOption *option, GError **error)
{
    if (!option->choices[0])
        return rota_invalid(error, "there are none; leave .choices out to allow any value");
    for (const char *const *choice = option->choices; *choice; choice++) {
        if (!rota_option_accepts(option, *choice, error))
            return false;
    }
    return true;
}

static bool validate_fallback(const RotaOption *option, GError **error)
{
    g_auto(GStrv) items = rota_option_split_fallback(option, error);
    size_t stride = option->type == ROTA_OPTION_MAP ? 2 : 1;

    if (!items)
        return false;
    if (option->required)
        return rota_invalid(error, "a required option has no use for one");
    for (char **item = items; *item; item += stride) {
        if (!rota_option_accepts(option, item[stride - 1], error))
            return false;
    }
    return true;
}

static bool validate_option(const RotaPluginInfo *info, const RotaOption *option, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const char *name = option->name;

    if (!is_name(name))
        return rota_invalid(error, "names an option \"%s\"; use letters, digits, - and _", name);
    if (rota_plugin_info_find(info, name) != option)
        return rota_invalid(error, "declares the option \"%s\" twice", name);
    if ((unsigned)option->type > ROTA_OPTION_REAL)
        return rota_invalid(error, "needs a newer rota: this one lacks the type of option \"%s\"",
                            name);
    if (!option_validate_bounds(option, &cause))
        return rota_invalid(error, "has bad bounds for \"%s\": %s", name, cause->message);
    if (option->choices && !validate_choices(option, &cause))
        return rota_invalid(error, "has bad choices for \"%s\": %s", name, cause->message);
    if (option->fallback && !validate_fallback(option, &cause))
        return rota_invalid(error, "has a bad fallback for \"%s\": %s", name, cause->message);
    return true;
}

static bool validate(const RotaPluginInfo *info, GError **error)
{
    if (info->flags & ~(uint32_t)KNOWN_FLAGS)
        return rota_invalid(error, "needs a newer rota: it sets flags (%#x) that this one lacks",
                            info->flags & ~(uint32_t)KNOWN_FLAGS);
    if (!is_name(info->name))
        return rota_invalid(error, "needs a .name made of letters, digits, - and _");
    for (size_t i = 0; i < info->option_count; i++) {
        if (!validate_option(info, &info->options[i], error))
            return false;
    }
    return true;
}

static void copy_options(RotaPluginInfo *info, const RotaOption *options)
{
    size_t count = 0;

    while (options && options[count].name)
        count++;
    info->option_count = count;
    info->options = g_new0(RotaOption, count + 1);
    for (size_t i = 0; i < count; i++) {
        RotaOption *copy = &info->options[i];

        *copy = options[i];
        copy->name = g_strdup(copy->name);
        copy->fallback = g_strdup(copy->fallback);
        copy->help = g_strdup(copy->help);
        copy->min = g_strdup(copy->min);
        copy->max = g_strdup(copy->max);
        copy->choices = (const char *const *)g_strdupv((char **)copy->choices);
    }
}

RotaPluginInfo *rota_plugin_info_new(const char *path, const RotaPlugin *declared, RotaImage *image,
                                     GError **error)
{
    g_autoptr(RotaPluginInfo) info = g_atomic_rc_box_new0(RotaPluginInfo);

    info->id = random_id() | 1;
    info->path = g_strdup(path);
    info->name = g_strdup(declared->name);
    info->summary = g_strdup(declared->summary ? declared->summary : "");
    info->flags = declared->flags;
    info->checkpoint_version = declared->checkpoint_version;
    info->has_start = declared->start != NULL;
    info->has_check = declared->check != NULL;
    info->has_next = declared->next != NULL;
    info->has_events = declared->events != NULL;
    info->libraries = image ? image_list_libraries(image) : g_new0(char *, 1);
    info->mentions_context = context_is_mentioned(image, path);
    info->image = image ? image_ref(image) : NULL;
    copy_options(info, declared->options);
    info->fallbacks = g_new0(GStrv, info->option_count);
    for (size_t i = 0; i < info->option_count; i++) {
        if (info->options[i].fallback)
            info->fallbacks[i] = rota_option_split_fallback(&info->options[i], NULL);
    }
    if (validate(info, error))
        return g_steal_pointer(&info);
    g_prefix_error(error, "%s ", path);
    return NULL;
}

const RotaOption *rota_plugin_info_find(const RotaPluginInfo *info, const char *name)
{
    for (size_t i = 0; i < info->option_count; i++) {
        const RotaOption *option = &info->options[i];

        if (*option->name == *name && strcmp(option->name, name) == 0)
            return option;
    }
    return NULL;
}

const RotaOption *rota_plugin_info_find_blamed(const RotaPluginInfo *info, const char *message,
                                               const char **reason)
{
    for (const RotaOption *option = info->options; option->name; option++) {
        g_autofree char *prefix = g_strdup_printf(ROTA_OPTION_PREFIX, option->name);

        if (g_str_has_prefix(message, prefix)) {
            *reason = message + strlen(prefix);
            return option;
        }
    }
    return NULL;
}

RotaPluginInfo *rota_plugin_info_ref(RotaPluginInfo *info)
{
    return g_atomic_rc_box_acquire(info);
}

static void clear(gpointer data)
{
    RotaPluginInfo *info = data;

    for (size_t i = 0; i < info->option_count; i++) {
        g_free((char *)info->options[i].name);
        g_free((char *)info->options[i].fallback);
        g_free((char *)info->options[i].help);
        g_free((char *)info->options[i].min);
        g_free((char *)info->options[i].max);
        g_strfreev((char **)info->options[i].choices);
        g_strfreev(info->fallbacks[i]);
    }
    g_free(info->fallbacks);
    g_free(info->options);
    g_free(info->path);
    g_free(info->name);
    g_free(info->summary);
    g_strfreev(info->libraries);
    g_clear_pointer(&info->image, rota_image_unref);
}

void rota_plugin_info_unref(RotaPluginInfo *info)
{
    g_atomic_rc_box_release_full(info, clear);
}
