/* Reads the structs that a plugin fills, whichever release of the header it was built with. */

#pragma once

#include <rota/rota.h>

/* Copies a struct, with zeros for the fields that an older one lacks. False if a newer one uses
 * fields that ours lacks. */
bool layout_read(void *ours, size_t our_size, const void *theirs, size_t their_size);

/* The caller frees `ours->options`. The error goes on from the plugin's path, as a sentence. */
bool layout_read_plugin(const RotaPlugin *theirs, RotaPlugin *ours, GError **error);
