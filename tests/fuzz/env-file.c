/* Fuzzes the files of `env-file`. An input is such a file. */

#include "config/env-file.h"

#include <string.h>

#include "fuzz.h"

/* Each CR stands in quotes of its own, or it would be dropped before an LF. */
static void write_variable(GString *text, const EnvVariable *variable)
{
    g_string_append_printf(text, "%s=\"", variable->name);
    for (const char *at = variable->value; *at; at++) {
        if (*at == '"' || *at == '\\')
            g_string_append_c(text, '\\');
        g_string_append_c(text, *at);
        if (*at == '\r')
            g_string_append(text, "\"\"");
    }
    g_string_append(text, "\"\n");
}

static void check_reads_back(const GArray *variables)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (unsigned i = 0; i < variables->len; i++)
        write_variable(text, &g_array_index(variables, EnvVariable, i));

    g_autoptr(EnvFile) again = env_file_parse("again", text->str, text->len, NULL);
    g_assert_nonnull(again);
    g_assert_cmpuint(again->variables->len, ==, variables->len);
    for (unsigned i = 0; i < variables->len; i++) {
        const EnvVariable *first = &g_array_index(variables, EnvVariable, i);
        const EnvVariable *second = &g_array_index(again->variables, EnvVariable, i);

        g_assert_cmpstr(first->name, ==, second->name);
        g_assert_cmpstr(first->value, ==, second->value);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    GError *error = NULL;
    g_autoptr(EnvFile) file = env_file_parse("file", size ? (const char *)bytes : "", size, &error);

    if (check_verdict(file != NULL, &error))
        check_reads_back(file->variables);
    return 0;
}
