/* The plugin code that this process has loaded for good, and whether more can go beside it. */

#pragma once

#include "lib/plugin/info.h"

/* A plugin together with its libraries, as their files were at one moment. */
typedef struct Build Build;

/* The caller owns it, and keeps the plugin for as long. */
Build *build_new(const RotaPluginInfo *plugin);
void build_free(Build *build);

/* Whether none of those files has changed. */
bool build_is_current(const Build *build);

typedef struct Residents Residents;

Residents *residents_new(void);
void residents_free(Residents *residents);

void residents_add(Residents *residents, const Build *build);

/* Why the build would meet older code if it were loaded here; NULL if it would not. The caller
 * frees it. */
char *residents_find_conflict(const Residents *residents, const Build *build);
