/* Reads the `web` key. */

#include <arpa/inet.h>
#include <string.h>

#include "config/reader.h"
#include "lib/base/error.h"

#define ADDRESS_EXAMPLES "8080, 0.0.0.0:8080 or \"[::1]:8080\""

static bool parse_host(const char *text, size_t length, WebAddress *address)
{
    bool is_bracketed = length >= 2 && text[0] == '[' && text[length - 1] == ']';
    g_autofree char *host =
        is_bracketed ? g_strndup(text + 1, length - 2) : g_strndup(text, length);
    int family = is_bracketed ? AF_INET6 : AF_INET;
    struct in6_addr bytes;

    if (g_ascii_strcasecmp(host, "localhost") == 0)
        return true;
    return inet_pton(family, host, &bytes) == 1 &&
           inet_ntop(family, &bytes, address->host, sizeof address->host);
}

bool web_address_parse(const char *text, WebAddress *address, GError **error)
{
    const char *colon = strrchr(text, ':');
    WebAddress parsed = { .host = "127.0.0.1" };
    guint64 port;

    if (!g_ascii_string_to_unsigned(colon ? colon + 1 : text, 10, 0, UINT16_MAX, &port, NULL))
        return rota_invalid(error,
                            "\"%s\" does not end with a port from 0 to 65535; write it like %s",
                            text, ADDRESS_EXAMPLES);
    if (colon && !parse_host(text, (size_t)(colon - text), &parsed))
        return rota_invalid(error, "\"%s\" has no IP address before its port; write it like %s",
                            text, ADDRESS_EXAMPLES);
    parsed.port = (uint16_t)port;
    *address = parsed;
    return true;
}

bool web_spec_equal(const WebSpec *a, const WebSpec *b)
{
    bool same_hosts =
        a->hosts && b->hosts ? g_strv_equal(a->hosts, b->hosts) : a->hosts == b->hosts;

    return same_hosts && g_str_equal(a->listen.host, b->listen.host) &&
           a->listen.port == b->listen.port && a->public_metrics == b->public_metrics &&
           g_strcmp0(a->token_file, b->token_file) == 0 &&
           g_strcmp0(a->tls_certificate, b->tls_certificate) == 0 &&
           g_strcmp0(a->tls_key, b->tls_key) == 0;
}

void read_address(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const char *text = reader_word(reader, key->name, value);
    g_autoptr(GError) error = NULL;

    if (text && !web_address_parse(text, field, &error))
        reader_refuse(reader, key->name, value, "%s", error->message);
}

void read_file_path(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const char *text = reader_word(reader, key->name, value);

    if (text && *text)
        *(const char **)field = reader_path(reader, value, text);
}

static bool is_host_name(const char *text)
{
    return *text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_")];
}

void read_hosts(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    size_t count = node_item_count(value);
    const char **hosts = rota_arena_new(&reader->loaded->arena, const char *, count + 1);

    for (size_t i = 0; i < count; i++) {
        hosts[i] = reader_word(reader, key->name, node_item(value, i));
        if (hosts[i] && !is_host_name(hosts[i]))
            reader_refuse(reader, key->name, node_item(value, i),
                          "\"%s\" is not a host's name; write it like rota.example.org, with no "
                          "scheme, port or wildcard",
                          hosts[i]);
    }
    *(const char *const **)field = hosts;
}

void read_web(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const WebSpec *web = field;

    if (!reader_expect_map(reader, key->name, value, "{listen: 8080}"))
        return;
    read_section(reader, key, value, field);
    reader_need_module(reader, key, value, "web");
    if (!web->tls_certificate != !web->tls_key)
        reader_refuse(reader, key->name, node_key_of(value),
                      "TLS needs both tls-certificate and tls-key; add %s",
                      web->tls_key ? "tls-certificate" : "tls-key");
}
