/* Loads one of the daemon's modules. */

#include "lib/base/module.h"

#include <dlfcn.h>

#include "lib/base/error.h"
#include "lib/base/optional.h"
#include "lib/base/paths.h"

char *rota_module_find(const char *name, GError **error)
{
    g_autofree char *file = g_strconcat(name, ".so", NULL);
    g_autofree char *path = rota_path_of_helper(file);

    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&path);

    g_autofree char *advice = rota_optional_explain(name, "module");
    rota_error_set(error, ROTA_ERROR_NOT_FOUND, "%s", advice);
    return NULL;
}

const void *rota_module_load(const char *name, GError **error)
{
    g_autofree char *path = rota_module_find(name, error);

    if (!path)
        return NULL;

    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const RotaModule *module = handle ? dlsym(handle, "rota_module") : NULL;
    if (module && g_str_equal(module->version, PACKAGE_VERSION))
        return module->functions;

    rota_error_set(error, ROTA_ERROR_FAILED, "the %s module does not fit rota %s: %s", name,
                   PACKAGE_VERSION, module ? "it is of another version" : dlerror());
    return NULL;
}
