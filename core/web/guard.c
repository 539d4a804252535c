/* Checks Host, Origin, the token and the pass. */

#include "web/guard.h"

#include <string.h>

/* The caller frees the result. */
static char *derive(const char *token, const char *purpose)
{
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)token, strlen(token),
                                     purpose, -1);
}

Guard *guard_new(const WebSpec *spec, const char *token)
{
    Guard *guard = g_new(Guard, 1);
    g_autofree char *tag = derive(token, "name");

    guard->hosts = spec->hosts ? g_strdupv((char **)spec->hosts) : g_new0(char *, 1);
    guard->token = g_strdup(token);
    guard->pass = derive(token, "pass");

    /* Two daemons on one host must not overwrite each other's cookie. */
    guard->pass_name = g_strdup_printf("rota-%.8s", tag);
    guard->pass_header = g_strdup_printf("%s=%s; SameSite=Lax%s", guard->pass_name, guard->pass,
                                         spec->tls_key ? "; Secure" : "");
    return guard;
}

void guard_free(Guard *guard)
{
    g_strfreev(guard->hosts);
    g_free(guard->token);
    g_free(guard->pass);
    g_free(guard->pass_name);
    g_free(guard->pass_header);
    g_free(guard);
}

/* The name in "name:port" or "[address]:port"; NULL if it is neither. The caller frees it. */
static char *name_in(const char *authority)
{
    char *name = NULL;

    if (authority && !strpbrk(authority, "/?#@%")) {
        g_autofree char *uri = g_strconcat("http://", authority, NULL);
        g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &name, NULL, NULL);
    }
    return name;
}

static bool is_listed(const Guard *guard, const char *name)
{
    for (char **host = guard->hosts; *host; host++) {
        if (g_ascii_strcasecmp(*host, name) == 0)
            return true;
    }
    return false;
}

bool guard_knows_host(const Guard *guard, const char *host)
{
    g_autofree char *name = name_in(host);

    return name && (g_hostname_is_ip_address(name) || g_ascii_strcasecmp(name, "localhost") == 0 ||
                    g_ascii_strcasecmp(name, g_get_host_name()) == 0 || is_listed(guard, name));
}

/* Behind a proxy the scheme may differ from the server's, and Host from what the browser saw. */
bool guard_knows_origin(const Guard *guard, const char *origin, const char *host)
{
    if (!origin)
        return true;
    if (!g_str_has_prefix(origin, "http://") && !g_str_has_prefix(origin, "https://"))
        return false;

    const char *authority = strchr(origin, '/') + 2;
    g_autofree char *name = name_in(authority);
    return name && (g_ascii_strcasecmp(authority, host) == 0 || is_listed(guard, name));
}

/* Its time does not tell how much of a guess was right. */
static bool is_secret(const char *secret, const char *guess)
{
    size_t length = strlen(secret);
    volatile int difference = 0;

    if (strlen(guess) != length)
        return false;
    for (size_t i = 0; i < length; i++)
        difference |= secret[i] ^ guess[i];
    return difference == 0;
}

bool guard_accepts_token(const Guard *guard, const char *authorization)
{
    static const char scheme[] = "Bearer ";

    if (!authorization || g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;

    const char *guess = authorization + strlen(scheme);
    return is_secret(guard->token, guess + strspn(guess, " "));
}

bool guard_accepts_pass(const Guard *guard, const char *pass)
{
    return pass && is_secret(guard->pass, pass);
}
