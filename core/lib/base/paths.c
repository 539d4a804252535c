/* Finds rota's own files relative to librota, so that no prefix is compiled in. */

#include "lib/base/paths.h"

#include <dlfcn.h>
#include <glib.h>

char *rota_path_of_helper(const char *name)
{
    static const char anchor = 0;
    Dl_info library;

    dladdr(&anchor, &library);
    g_autofree char *named = g_path_get_dirname(library.dli_fname);
    g_autofree char *folder = g_canonicalize_filename(named, NULL);
    return g_build_filename(folder, "rota", name, NULL);
}
