/* A plugin's description and a run's input, as the bytes of a message. */

#pragma once

#include "lib/plugin/input.h"
#include "runners/wire.h"

/* Each sends one message. */
void send_description(Wire *wire, const RotaPluginInfo *plugin);
void send_input(Wire *wire, WireKind kind, int64_t first, const RotaRunInput *input);

/* Any bytes may come. The caller owns a reference. */
RotaPluginInfo *unpack_description(const Message *message, const char *path, RotaImage *image,
                                   GError **error);

/* NULL unless the input was made for a plugin with as many options. The caller owns it. */
RotaRunInput *unpack_input(const Message *message, RotaPluginInfo *plugin);
