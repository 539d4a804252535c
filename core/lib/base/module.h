/* The daemon's optional parts, each a shared object that keeps a heavy library out of `rota`.
 *
 * A module calls the daemon's own functions, so it fits only the version that it was built with. */

#pragma once

#include <rota/rota.h>

typedef struct {
    const char *version;
    const void *functions; /* a table whose type the module's header declares */
} RotaModule;

/* Stands once in each module. */
#define ROTA_MODULE(table) const RotaModule rota_module = { PACKAGE_VERSION, table }

/* For a module or a plugin that was not found: that this rota lacks it, and how to get it. NULL if
 * `name` is no optional part of that `kind`, which is "module" or "plugin". The caller frees it. */
char *rota_optional_explain(const char *name, const char *kind);

/* The path of NAME.so, if it is installed; `name` has a row in module.c. The caller frees it. */
char *rota_module_find(const char *name, GError **error);

/* Loads NAME.so for good, and returns its table. It blocks. */
const void *rota_module_load(const char *name, GError **error);
