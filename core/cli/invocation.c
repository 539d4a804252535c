/* Parses a command line by a subcommand's table of flags.
 *
 * GOption would refuse -n5 and take --wait=no for yes, and getopt_long() would make a promise of
 * every abbreviation. */

#include "cli/command.h"

#include "lib/base/error.h"
#include "lib/base/quantity.h"
#include "lib/base/suggest.h"

const Flag common_flags[] = {
    { "file", 'f', "FILE", "The YAML file (default: $ROTA_FILE, ./rota.yaml, ...)" },
    { "help", 'h', NULL, "Show this help" },
    { 0 },
};

const Flag *flags_find(const Flag *flags, const char *name)
{
    for (; flags && flags->name; flags++) {
        bool is_letter = name[0] == '-' && flags->letter && name[1] == flags->letter && !name[2];

        if (is_letter || (g_str_has_prefix(name, "--") && g_str_equal(name + 2, flags->name)))
            return flags;
    }
    return NULL;
}

static const Flag *find_flag(const Command *command, const char *name)
{
    const Flag *flag = flags_find(command->flags, name);

    return flag ? flag : flags_find(common_flags, name);
}

/* Whether a word such as -follow or -node=a is a flag's long name after a single dash. */
static bool lacks_a_dash(const Command *command, const char *word)
{
    g_autofree char *mended = g_strdup_printf("-%.*s", (int)strcspn(word, "="), word);

    return find_flag(command, mended) != NULL;
}

static void offer_flags(RotaSuggestion *suggestion, const Flag *flags)
{
    for (; flags && flags->name; flags++)
        rota_suggestion_offer(suggestion, flags->name);
}

static bool refuse_flag(const Command *command, const char *word, GError **error)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    RotaSuggestion suggestion = { .typed = name + strspn(name, "-") };

    offer_flags(&suggestion, command->flags);
    offer_flags(&suggestion, common_flags);
    if (suggestion.nearest)
        return rota_invalid(error, "%s has no option %s; did you mean --%s?", command->name, name,
                            suggestion.nearest);
    return rota_invalid(error, "%s has no option %s; see `rota %s --help`", command->name, name,
                        command->name);
}

/* For those who come from `tail -f`. */
static const char *follow_hint(const Command *command)
{
    return find_flag(command, "--follow") ? "; -f is short for --file, and not for --follow" : "";
}

static void add_value(Invocation *invocation, const Flag *flag, const char *value)
{
    GPtrArray *values = g_hash_table_lookup(invocation->flags, flag->name);

    if (!values) {
        values = g_ptr_array_new();
        g_ptr_array_add(values, NULL);
        g_hash_table_insert(invocation->flags, (gpointer)flag->name, values);
    }
    g_ptr_array_insert(values, (int)values->len - 1, (gpointer)value);
}

/* Takes the flag at the cursor, and leaves the cursor on its last word. An empty value is refused:
 * it comes of an unset variable, and the default in its place could be another daemon's. */
static bool take_flag(Invocation *invocation, char ***at, GError **error)
{
    const Command *command = invocation->command;
    const char *word = **at, *next = (*at)[1];
    g_autofree char *name = g_strndup(word, word[1] == '-' ? strcspn(word, "=") : 2);
    const char *rest = word + strlen(name);
    const char *value = rest + (*rest == '=');
    const Flag *flag = find_flag(command, name);

    if (!flag || lacks_a_dash(command, word) || (!flag->value && *rest && *rest != '='))
        return refuse_flag(command, word, error);
    if (!flag->value && *rest)
        return rota_invalid(error, "%s takes no value; give it alone, or leave it out", name);
    if (flag->value && !*rest && next && !g_str_has_prefix(next, "--"))
        value = *++*at;
    if (flag->value && !*value)
        return rota_invalid(error, "%s needs a value: %s %s%s", name, name, flag->value,
                            g_str_equal(name, "-f") ? follow_hint(command) : "");
    add_value(invocation, flag, value);
    return true;
}

static bool take_words(Invocation *invocation, char **words, char **name, GError **error)
{
    bool only_arguments = false;

    for (char **at = words; *at; at++) {
        const char *word = *at;
        bool is_flag = word[0] == '-' && (word[1] == '-' || g_ascii_isalpha(word[1]));

        if (at == name)
            continue;
        if (only_arguments || !is_flag)
            invocation->arguments[invocation->count++] = *at;
        else if (g_str_equal(word, "--"))
            only_arguments = true;
        else if (!take_flag(invocation, &at, error))
            return false;
    }
    return true;
}

static bool check_count(const Invocation *invocation, GError **error)
{
    const Command *command = invocation->command;

    if (invocation->count < command->fewest)
        return rota_invalid(error, "%s needs an argument: rota %s %s%s", command->name,
                            command->name, command->arguments,
                            invocation_flag(invocation, "file") ? follow_hint(command) : "");
    if (invocation->count > command->most)
        return rota_invalid(error, "%s has no use for \"%s\"; see `rota %s --help`", command->name,
                            invocation->arguments[command->most], command->name);
    return true;
}

Invocation *invocation_parse(const Command *command, char **words, char **name, GError **error)
{
    Invocation *invocation = g_new0(Invocation, 1);

    invocation->command = command;
    invocation->words = words;
    invocation->arguments = g_new0(char *, g_strv_length(words) + 1);
    invocation->flags =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    if (take_words(invocation, words + 1, name, error) &&
        (invocation_flag(invocation, "help") || check_count(invocation, error)))
        return invocation;
    invocation_free(invocation);
    return NULL;
}

void invocation_free(Invocation *invocation)
{
    g_free(invocation->arguments);
    g_hash_table_unref(invocation->flags);
    g_free(invocation);
}

const char *const *invocation_flags(const Invocation *invocation, const char *name)
{
    static const char *const none[] = { NULL };
    const GPtrArray *values = g_hash_table_lookup(invocation->flags, name);

    return values ? (const char *const *)values->pdata : none;
}

const char *invocation_flag(const Invocation *invocation, const char *name)
{
    const char *last = NULL;

    for (const char *const *value = invocation_flags(invocation, name); *value; value++)
        last = *value;
    return last;
}

bool invocation_duration(const Invocation *invocation, const char *name, RotaDuration *duration,
                         GError **error)
{
    const char *text = invocation_flag(invocation, name);

    if (!text || rota_duration_parse(text, duration, error))
        return true;
    g_prefix_error(error, "--%s: ", name);
    return false;
}

bool invocation_count(const Invocation *invocation, const char *name, int64_t *count,
                      GError **error)
{
    const char *text = invocation_flag(invocation, name);

    if (!text || (rota_int_parse(text, count, NULL) && *count > 0))
        return true;
    return rota_invalid(error, "--%s: \"%s\" is not a whole number above zero", name, text);
}

bool invocation_params(const Invocation *invocation, Values **params, GError **error)
{
    ValuesBuilder *values = values_builder_new();
    const char *const *each = invocation_flags(invocation, "set");

    for (; *each && strchr(*each, '=') && g_utf8_validate(*each, -1, NULL); each++) {
        g_autofree char *name = g_strndup(*each, strcspn(*each, "="));

        values_builder_set(values, VALUE_PARAM, name, strchr(*each, '=') + 1);
    }
    *params = values_builder_end(values);
    return !*each ||
           rota_invalid(error, "--set takes NAME=VALUE in UTF-8, and \"%s\" is not that", *each);
}
