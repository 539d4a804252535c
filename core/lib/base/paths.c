/* Finds rota's own files relative to librota, so that no prefix is compiled in. */

#include "lib/base/paths.h"

#include <dlfcn.h>
#include <glib.h>

/* The path below the library's folder: `built` in libtool's .libs, `installed` anywhere else. */
static char *beside_library(const char *built, const char *installed)
{
    static const char anchor = 0;
    Dl_info library;

    dladdr(&anchor, &library);
    g_autofree char *named = g_path_get_dirname(library.dli_fname);
    g_autofree char *folder = g_canonicalize_filename(named, NULL);
    return g_canonicalize_filename(g_str_has_suffix(folder, "/.libs") ? built : installed, folder);
}

char *rota_path_of_plugins(void)
{
    return beside_library("../plugins/.libs", "rota/plugins");
}

char *rota_path_of_helper(const char *name)
{
    g_autofree char *folder = beside_library(".", "rota");

    return g_build_filename(folder, name, NULL);
}
