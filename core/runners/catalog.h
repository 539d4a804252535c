/* The plugins that this process knows, which it describes and checks for the YAML reader. */

#pragma once

#include "config/config.h"
#include "runners/quarantine.h"

typedef struct Catalog Catalog;

typedef enum {
    CATALOG_COPIES,   /* load private copies, so that a file may be rebuilt under the daemon */
    CATALOG_IN_PLACE, /* load the files themselves, where a debugger finds their symbols */
} CatalogKind;

/* The caller owns it. One thread at a time may use it, and plugins may outlive it. */
Catalog *catalog_new(CatalogKind kind);
void catalog_free(Catalog *catalog);

/* Has the plugins in it run in process mode. It must outlast the catalog, and may be NULL. */
void catalog_set_quarantine(Catalog *catalog, const Quarantine *quarantine);

/* What config_load() wants. It lasts as long as the catalog. */
const PluginLookup *catalog_lookup(Catalog *catalog);

/* Call it after each config_load(). It ends the helpers that took .check for process jobs, and
 * forgets unused plugins whose files are gone or changed. */
void catalog_end_load(Catalog *catalog);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)
