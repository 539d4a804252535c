/* Says how to get a part that was left out. */

#include "lib/base/optional.h"

#include <glib.h>

typedef struct {
    const char *name, *kind;
    const char *package; /* in contrib/debian/control */
    const char *library;
} OptionalPart;

static const OptionalPart parts[] = {
    { "http", "plugin", "rota-curl", "libcurl" },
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
