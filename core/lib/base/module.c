/* Loads one of the daemon's modules, or says how to get a part that was left out. */

#include "lib/base/module.h"

#include <dlfcn.h>

#include "lib/base/error.h"
#include "lib/base/paths.h"

typedef struct {
    const char *name, *kind;
    const char *package; /* in contrib/debian/control */
    const char *library;
} OptionalPart;

static const OptionalPart parts[] = {
    { "http", "plugin", "rota-curl", "libcurl" },
    { "ical", "plugin", "rota-ical", "libical" },
    { "mail", "plugin", "rota-curl", "libcurl" },
    { "postgres", "module", "rota-postgres", "libpq" },
    { "web", "module", "rota-web", "libmicrohttpd" },
};

char *rota_optional_explain(const char *name, const char *kind)
{
    for (const OptionalPart *part = parts; part < parts + G_N_ELEMENTS(parts); part++) {
        if (g_str_equal(part->name, name) && g_str_equal(part->kind, kind))
            return g_strdup_printf(
                "this rota has no %s %s; install the package %s, or build rota with %s", name, kind,
                part->package, part->library);
    }
    return NULL;
}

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
