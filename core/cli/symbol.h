/* The names of functions in this process, static ones too. */

#pragma once

#include <glib.h>

/* NULL if its file has been stripped, or cannot be read. The caller frees it. */
char *symbol_name(gconstpointer function);
