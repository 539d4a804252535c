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

/* Loads NAME.so for good, and returns its table. `needs` is the library without which it is not
 * built. It blocks. */
const void *rota_module_load(const char *name, const char *needs, GError **error);
