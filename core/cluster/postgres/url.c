/* Reads a database's URL as libpq does. */

#include "cluster/postgres/url.h"

#include <libpq-fe.h>
#include <string.h>

#include "lib/base/error.h"

#define HOW_TO_ESCAPE "in a password, write / as %%2F, @ as %%40, %% as %%25 and a space as %%20"

/* The server cuts the name of a role or a database to so many bytes. */
enum { LONGEST_NAME = 63 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PQconninfoOption, PQconninfoFree)

/* The items of a parameter that has one for each host. The caller frees them. */
static GStrv list_of(const PQconninfoOption *options, const char *keyword)
{
    while (!g_str_equal(options->keyword, keyword))
        options++;
    return g_strsplit(options->val ? options->val : "", ",", 0);
}

/* libpq ends the password at its first @, and after a / it takes the user's name for a host. */
static bool has_unescaped_password(const char *url)
{
    return g_regex_match_simple("^\\w+://([^/@]*@[^/?]*@|[^/@:]*:[^/@]*/[^?]*@)", url, 0, 0);
}

static bool check_ports(const PQconninfoOption *options, GError **error)
{
    g_auto(GStrv) hosts = list_of(options, "host");
    g_auto(GStrv) ports = list_of(options, "port");

    for (char **port = ports; *port; port++) {
        if (**port && !g_ascii_string_to_unsigned(*port, 10, 1, UINT16_MAX, NULL, NULL))
            return rota_invalid(error, "a port is no number from 1 to 65535; " HOW_TO_ESCAPE);
    }
    if (*hosts && g_strv_length(ports) > 1 && g_strv_length(ports) != g_strv_length(hosts))
        return rota_invalid(error, "its ports do not match its hosts; give one, or one for each");
    return true;
}

/* libpq reads these only once it has a socket. */
static bool check_numbers(const PQconninfoOption *options, GError **error)
{
    for (const PQconninfoOption *option = options; option->keyword; option++) {
        bool is_number = g_str_has_prefix(option->keyword, "keepalives") ||
                         g_str_has_suffix(option->keyword, "_timeout");

        if (is_number && option->val && *option->val &&
            !g_ascii_string_to_signed(option->val, 10, INT_MIN, INT_MAX, NULL, NULL))
            return rota_invalid(error, "its %s is no whole number", option->keyword);
    }
    return true;
}

/* Whether libpq takes the options, less `omitted`, which may be NULL. It judges them before it
 * looks at the port, and at port 0 it gives up without a look-up or a socket. The service file may
 * be on another machine. */
static bool are_accepted(const PQconninfoOption *options, const PQconninfoOption *omitted)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_autoptr(GPtrArray) values = g_ptr_array_new();

    for (const PQconninfoOption *option = options; option->keyword; option++) {
        if (option == omitted || g_str_equal(option->keyword, "service"))
            continue;
        g_ptr_array_add(keys, option->keyword);
        g_ptr_array_add(values, g_str_equal(option->keyword, "port") ? (char *)"0" : option->val);
    }
    g_ptr_array_add(keys, NULL);
    return PQpingParams((const char *const *)keys->pdata, (const char *const *)values->pdata,
                        FALSE) != PQPING_NO_ATTEMPT;
}

static bool check_values(const PQconninfoOption *options, GError **error)
{
    if (are_accepted(options, NULL))
        return true;
    for (const PQconninfoOption *option = options; option->keyword; option++) {
        if (option->val && are_accepted(options, option))
            return rota_invalid(error, "libpq refuses the value of its %s", option->keyword);
    }
    return rota_invalid(error, "libpq refuses some of its parameters, or a PG* variable");
}

bool url_check(const char *url, GError **error)
{
    g_autoptr(PQconninfoOption) options = PQconninfoParse(url, NULL);

    if (has_unescaped_password(url))
        return rota_invalid(error, "it has an @ out of place; " HOW_TO_ESCAPE);
    if (!options)
        return rota_invalid(
            error, "libpq cannot read it; check the names of its parameters, and " HOW_TO_ESCAPE);
    return check_ports(options, error) && check_numbers(options, error) &&
           check_values(options, error);
}

/* Each value in every form that a message may have it in: whole, cut short, and word by word. */
static GPtrArray *list_values(const char *url)
{
    g_autoptr(PQconninfoOption) options = PQconninfoParse(url, NULL);
    GPtrArray *values = g_ptr_array_new_with_free_func(g_free);

    for (const PQconninfoOption *option = options; option && option->keyword; option++) {
        if (!option->val)
            continue;

        g_autofree GStrv words = g_strsplit_set(option->val, ", =", -1);
        g_ptr_array_add(values, g_strdup(option->val));
        g_ptr_array_add(values, g_strndup(option->val, LONGEST_NAME));
        for (char **word = words; *word; word++)
            g_ptr_array_add(values, *word);
    }
    return values;
}

static bool are_in_one_word(char first, char second)
{
    return (g_ascii_isalnum(first) || first == '_') && (g_ascii_isalnum(second) || second == '_');
}

/* The length of the longest value that `text` begins with, but not as part of a longer word. */
static size_t match_value(const GPtrArray *values, const char *text)
{
    size_t longest = 0;

    for (unsigned i = 0; i < values->len; i++) {
        size_t length = strlen(values->pdata[i]);

        if (length > longest && g_str_has_prefix(text, values->pdata[i]) &&
            !are_in_one_word(text[length - 1], text[length]))
            longest = length;
    }
    return longest;
}

char *url_mask(const char *url, const char *message)
{
    g_autoptr(GPtrArray) values = list_values(url);
    GString *masked = g_string_new(NULL);

    for (const char *at = message; *at;) {
        size_t length = at > message && are_in_one_word(at[-1], *at) ? 0 : match_value(values, at);

        if (length > 0)
            g_string_append(masked, "***");
        else
            g_string_append_c(masked, *at);
        at += MAX(length, 1);
    }
    return g_string_free(masked, FALSE);
}
