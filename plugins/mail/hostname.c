/* Asks the resolver for the host's canonical name. */

#include "hostname.h"

#include <netdb.h>

/* Where /etc/hosts lists the host after localhost, that is its canonical name. */
static bool is_full_name(const char *name)
{
    return name && strchr(name, '.') && !g_str_has_prefix(name, "localhost.");
}

bool hostname_qualify(gpointer data, GError **error G_GNUC_UNUSED)
{
    GString *name = data;
    struct addrinfo hints = { .ai_flags = AI_CANONNAME, .ai_socktype = SOCK_STREAM };
    struct addrinfo *found;

    if (is_full_name(name->str) || getaddrinfo(name->str, NULL, &hints, &found) != 0)
        return true;
    if (is_full_name(found->ai_canonname))
        g_string_assign(name, found->ai_canonname);
    freeaddrinfo(found);
    return true;
}
