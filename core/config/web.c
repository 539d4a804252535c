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
           !a->tls_key == !b->tls_key;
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

static void read_token_jobs(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    size_t count = node_item_count(value);
    const char **names = rota_arena_new(&reader->loaded->arena, const char *, count + 1);

    /* Outside a job, this only reports the names that stand for none. */
    read_job_list(reader, key, value, &(JobList){ 0 });
    for (size_t i = 0; i < count && node_is_scalar(node_item(value, i)); i++) {
        const Node *item = node_item(value, i);

        names[i] = g_hash_table_contains(reader->loaded->jobs_by_name, item->text)
                       ? item->text
                       : reader_word(reader, key->name, item);
    }
    *(const char *const **)field = names;
}

const char *const token_access_names[] = { "read", "trigger", "all", NULL };

/* clang-format off */
const Key token_keys[] = {
    { "file", &(const KeyType){ .read = read_file_path }, "text", offsetof(TokenSpec, file),
      "A file that holds the token", .mistaken_for = " token token-file secret path " },
    { "access", &type_choice, NULL, offsetof(TokenSpec, access),
      "What it may do: read, also trigger, or all", .fallback = "read",
      .choices = token_access_names, .mistaken_for = " role scope permissions " },
    { "jobs", &(const KeyType){ .read = read_token_jobs }, "texts", offsetof(TokenSpec, jobs),
      "The only jobs that it sees; by default, every job", .mistaken_for = " only allow " },
    { 0 },
};
/* clang-format on */

/* An empty `jobs` would otherwise count as left out, and so open every job. */
static void refuse_empty_jobs(ConfigReader *reader, const Node *token)
{
    for (size_t i = 0; i < token->count; i++) {
        const Node *value = node_value(token, i);

        if (g_str_equal(node_key_of(value)->text, "jobs") &&
            (value->kind == NODE_NULL || node_item_count(value) == 0))
            reader_refuse(reader, "jobs", node_key_of(value),
                          "this names no job; list some, or leave the key out for every job");
    }
}

static void read_token(ConfigReader *reader, const Node *value, TokenSpec *token)
{
    const Node *values[MOST_KEYS] = { 0 }, *name = node_key_of(value);

    token->name = name->text;
    if (!is_host_name(token->name) || g_str_equal(token->name, "web"))
        reader_refuse(reader, "tokens", name,
                      "a token cannot be called \"%s\"; use letters, digits, dots, dashes and "
                      "underscores, and any name but \"web\"",
                      token->name);
    if (!reader_expect_map(reader, token->name, value, "{file: ci.token, access: trigger}"))
        return;
    reader_gather(reader, token_keys, value, "a token", NULL, values);
    reader_fill(reader, token_keys, values, token);
    refuse_empty_jobs(reader, value);
    if (!token->file)
        reader_refuse(reader, token->name, name,
                      "add \"file\", the path of a file that holds the token");
}

void read_tokens(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    if (!reader_expect_map(reader, key->name, value, "{colleague: {file: colleague.token}}"))
        return;

    TokenSpec *tokens = rota_arena_new(&reader->loaded->arena, TokenSpec, value->count);
    for (size_t i = 0; i < value->count; i++)
        read_token(reader, node_value(value, i), &tokens[i]);
    *(TokenList *)field = (TokenList){ tokens, value->count };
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
