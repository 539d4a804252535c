/* Every plugin that a job could name: those of a YAML file, then those on the search path. */

#pragma once

#include "runners/catalog.h"

typedef struct Inventory Inventory;

/* `file` may be NULL. A file with errors gives the plugins that it got as far as naming, and
 * `complete` is then false. The caller owns the result. */
Inventory *inventory_take(const char *file, bool *complete);
void inventory_free(Inventory *inventory);

/* What jobs would call them, sorted. The caller frees the array. */
GStrv inventory_names(const Inventory *inventory);

/* Describes the plugin of a name or a path. The caller owns a reference. */
RotaPluginInfo *inventory_describe(Inventory *inventory, const char *name, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inventory, inventory_free)
