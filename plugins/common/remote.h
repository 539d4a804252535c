/* A server that libcurl talks to, as the options that http and mail have in common describe it. */

#pragma once

#include <curl/curl.h>
#include <glib.h>
#include <rota/plugin.h>

/* Rows for a plugin's table of options, beside its own "url". */
/* clang-format off */
#define REMOTE_OPTIONS                                                                             \
    { .name = "user", .type = ROTA_OPTION_STRING, .help = "The name to log in with" },             \
    { .name = "password", .type = ROTA_OPTION_STRING, .help = "The password to log in with",       \
      .secret = true },                                                                            \
    { .name = "timeout", .type = ROTA_OPTION_DURATION, .fallback = "30s",                          \
      .help = "How long the whole exchange may take", .min = "1ms" },                              \
    { .name = "verify-tls", .type = ROTA_OPTION_BOOL, .fallback = "true",                          \
      .help = "Check the server's certificate" },                                                  \
    { .name = "ca-file", .type = ROTA_OPTION_PATH,                                                 \
      .help = "Certificates to trust in place of the system's" }
/* clang-format on */

typedef struct {
    CURL *easy;
    char *name; /* the URL's scheme, host and port: the only parts of it that may be shown */
    RotaDuration timeout;
    gint64 began;     /* what the timeout counts from, by g_get_monotonic_time() */
    int socket_errno; /* why the last socket could not be made, or 0 */
    char detail[CURL_ERROR_SIZE];
} Remote;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

/* As curl_url_get() gives it, or NULL if the URL lacks it. The caller frees it with g_free(). */
char *url_part(CURLU *url, CURLUPart which, unsigned flags);

/* For a plugin's .load. */
const char *remote_load(void);

/* `url` must have the given scheme, or its form with TLS. It is NULL if it is not known yet. */
bool remote_check(RotaRun *run, const char *url, const char *scheme, GError **error);

/* Makes the handle. `remote` must not move until remote_clear(). */
bool remote_init(Remote *remote, RotaRun *run, const char *url, const char *scheme, gint64 began,
                 GError **error);
void remote_clear(Remote *remote);

/* Never negative. */
RotaDuration remote_time_left(const Remote *remote);

/* Returns the truer code for a call that has just failed with `code`, going by errno. */
CURLcode remote_refine_result(Remote *remote, CURLcode code);

/* Says why a transfer ended with `code`, with no secret in the message. */
void remote_explain(const Remote *remote, CURLcode code, GError **error);
