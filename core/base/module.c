/* Loads one of the daemon's modules. */

#include "base/module.h"

#include <dlfcn.h>

#include "base/error.h"
#include "base/paths.h"

const void *rota_module_load(const char *name, const char *needs, GError **error)
{
    g_autofree char *file = g_strconcat(name, ".so", NULL);
    g_autofree char *path = rota_path_of_helper(file);

    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        rota_error_set(error, ROTA_ERROR_NOT_FOUND,
                       "this rota has no %s module (%s); install the package rota-%s, or build "
                       "rota with %s",
                       name, path, name, needs);
        return NULL;
    }

    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const RotaModule *module = handle ? dlsym(handle, "rota_module") : NULL;
    if (module && g_str_equal(module->version, PACKAGE_VERSION))
        return module->functions;

    rota_error_set(error, ROTA_ERROR_FAILED, "the %s module does not fit rota %s: %s", name,
                   PACKAGE_VERSION, module ? "it is of another version" : dlerror());
    return NULL;
}
