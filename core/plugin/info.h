/* A plugin described as plain data, which a process can hold without loading the plugin. */

#pragma once

#include <rota/rota.h>

/* The private copy of a shared object's contents. */
typedef struct RotaImage RotaImage;

/* Immutable and counted, so any thread may use it. */
typedef struct {
    char *path; /* the file as it was found */
    char *name;
    char *summary;
    RotaOption *options;
    size_t option_count;
    uint32_t flags;
    uint32_t checkpoint_version;
    RotaImage *image; /* the same pointer for as long as the file's contents stay the same */
} RotaPluginInfo;

RotaPluginInfo *rota_plugin_info_ref(RotaPluginInfo *info);
void rota_plugin_info_unref(RotaPluginInfo *info);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaPluginInfo, rota_plugin_info_unref)
