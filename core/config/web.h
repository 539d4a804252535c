/* How the daemon serves HTTP, as the `web` key and the --web flag say it. */

#pragma once

#include <netinet/in.h>
#include <rota/rota.h>

typedef struct {
    char host[INET6_ADDRSTRLEN]; /* an IP address; empty if none was given */
    uint16_t port;               /* 0 for any that is free */
} WebAddress;

/* Paths are absolute, and NULL if they were not given. */
typedef struct {
    WebAddress listen;
    const char *token_file;
    bool public_metrics;
    const char *const *hosts; /* ends with NULL; NULL for none */
    const char *tls_certificate;
    const char *tls_key;
} WebSpec;

/* Reads "[ADDRESS:]PORT", where the address is 127.0.0.1 unless it is given. */
bool web_address_parse(const char *text, WebAddress *address, GError **error);

bool web_spec_equal(const WebSpec *a, const WebSpec *b);
