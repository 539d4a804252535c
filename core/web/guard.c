/* Recognises tokens by their digests, so that the time of a comparison tells nothing of them. */

#include "web/guard.h"

#include "lib/base/error.h"
#include "web/token.h"

/* The caller frees the result. */
static char *derive(const char *token, const char *purpose)
{
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)token, strlen(token),
                                     purpose, -1);
}

static bool add_named(Guard *guard, const TokenSpec *spec, GError **error)
{
    g_autofree char *key = g_strconcat("web.tokens.", spec->name, NULL);
    g_autoptr(Token) token = token_read(key, spec->file, error);

    if (!token)
        return false;

    g_autofree char *digest = derive(token->text, "rights");
    const Rights *other = g_hash_table_lookup(guard->rights, digest);
    if (other)
        return rota_invalid(error, "%s: %s holds the same token as %s; give each one of its own",
                            key, spec->file, other->name ? other->name : "the daemon's own");
    return g_hash_table_insert(guard->rights, g_steal_pointer(&digest), rights_new(spec));
}

Guard *guard_new(const WebSpec *spec, const char *token, GError **error)
{
    Guard *guard = g_new(Guard, 1);
    g_autofree char *tag = derive(token, "name");

    guard->rights =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rights_unref);
    guard->pass = derive(token, "pass");

    /* Two daemons on one host must not overwrite each other's cookie. */
    guard->pass_name = g_strdup_printf("rota-%.8s", tag);
    guard->pass_header = g_strdup_printf("%s=%s; SameSite=Lax%s", guard->pass_name, guard->pass,
                                         spec->tls_key ? "; Secure" : "");
    g_hash_table_insert(guard->rights, derive(token, "rights"), rights_new(NULL));
    for (size_t i = 0; i < spec->tokens.count; i++) {
        if (!add_named(guard, &spec->tokens.items[i], error)) {
            guard_free(guard);
            return NULL;
        }
    }
    return guard;
}

void guard_free(Guard *guard)
{
    g_hash_table_unref(guard->rights);
    g_free(guard->pass);
    g_free(guard->pass_name);
    g_free(guard->pass_header);
    g_free(guard);
}

Rights *guard_find_rights(const Guard *guard, const char *authorization)
{
    static const char scheme[] = "Bearer ";

    if (!authorization || g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return NULL;

    const char *guess = authorization + strlen(scheme);
    g_autofree char *digest = derive(guess + strspn(guess, " "), "rights");
    return g_hash_table_lookup(guard->rights, digest);
}

bool guard_accepts_pass(const Guard *guard, const char *pass)
{
    g_autofree char *right = derive(guard->pass, "check");
    g_autofree char *given = derive(pass ? pass : "", "check");

    return g_str_equal(right, given);
}
