/* A plugin described as plain data, which a process can hold without loading the plugin. */

#pragma once

#include "lib/plugin/image.h"

/* Immutable and counted, so any thread may use it. */
typedef struct {
    uint64_t id; /* random, and not 0: it tells this one from others in another process too */
    char *path;  /* the file as it was found */
    char *name;
    char *summary; /* empty if it has none */
    RotaOption *options;
    size_t option_count;
    GStrv *fallbacks; /* each option's, as rota_option_split_fallback() gives it; or NULL */
    uint32_t flags;
    uint32_t checkpoint_version;
    bool has_start, has_check, has_next, has_events;
    bool mentions_context; /* as context_is_mentioned() */
    GStrv libraries;       /* as a helper's image_list_libraries() gave them */
    RotaImage *image;      /* the same pointer until the file's contents, or a library, change */
} RotaPluginInfo;

/* Validates a declaration that is in this version's layout, and copies it. `image` may be NULL. The
 * caller owns a reference. */
RotaPluginInfo *rota_plugin_info_new(const char *path, const RotaPlugin *declared, RotaImage *image,
                                     GError **error);

/* NULL if the plugin has no such option. */
const RotaOption *rota_plugin_info_find(const RotaPluginInfo *info, const char *name);

/* The option that a message begins by naming, with ROTA_OPTION_PREFIX, or NULL. `reason` is set to
 * the rest of the message. */
const RotaOption *rota_plugin_info_find_blamed(const RotaPluginInfo *info, const char *message,
                                               const char **reason);

RotaPluginInfo *rota_plugin_info_ref(RotaPluginInfo *info);
void rota_plugin_info_unref(RotaPluginInfo *info);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaPluginInfo, rota_plugin_info_unref)
