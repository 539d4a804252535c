/* The parts of rota that a build or an installation may lack. */

#pragma once

/* For a module or a plugin that was not found: that this rota lacks it, and how to get it. NULL if
 * `name` is no optional part of that `kind`, which is "module" or "plugin". The caller frees it. */
char *rota_optional_explain(const char *name, const char *kind);
