/* Reads the tokens and the certificate, all or none of them. */

#include "web/credentials.h"

#include "web/listener.h"

static bool read_pem(const char *key, const char *path, char **pem, GError **error)
{
    if (!path || g_file_get_contents(path, pem, NULL, error))
        return true;
    g_prefix_error(error, "web.%s: ", key);
    return false;
}

/* All but the daemon's own token. */
static bool read_others(WebCredentials *self, const WebSpec *spec, GError **error)
{
    self->guard = guard_new(spec, self->token ? self->token->text : "", error);
    return self->guard &&
           read_pem("tls-certificate", spec->tls_certificate, &self->certificate, error) &&
           read_pem("tls-key", spec->tls_key, &self->key, error) &&
           (!self->key || listener_check_tls(self->certificate, self->key, error));
}

WebCredentials *credentials_read(const WebSpec *spec, const char *folder, Token *former,
                                 GError **error)
{
    WebCredentials *self = g_new0(WebCredentials, 1);

    self->token = token_get(spec->token_file, folder, former, error);
    if (self->token && read_others(self, spec, error))
        return self;
    credentials_free(self);
    return NULL;
}

bool credentials_check(const WebSpec *spec, GError **error)
{
    WebCredentials *self = g_new0(WebCredentials, 1);
    bool is_sound =
        (!spec->token_file || (self->token = token_get(spec->token_file, NULL, NULL, error))) &&
        read_others(self, spec, error);

    credentials_free(self);
    return is_sound;
}

void credentials_free(WebCredentials *credentials)
{
    g_clear_pointer(&credentials->token, token_unref);
    g_clear_pointer(&credentials->guard, guard_free);
    g_free(credentials->certificate);
    g_free(credentials->key);
    g_free(credentials);
}
