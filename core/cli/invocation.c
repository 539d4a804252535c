/* Parses a command line with GOption, from a subcommand's table of flags. */

#include "cli/invocation.h"

#include "base/error.h"
#include "base/quantity.h"
#include "base/suggest.h"

enum { MOST_FLAGS = 24 };

const Flag common_flags[] = {
    { "file", 'f', "FILE", "The YAML file (default: $ROTA_FILE, ./rota.yaml, ...)" },
    { "help", 'h', NULL, "Show this help" },
    { 0 },
};

/* GOption's table, and the places that it writes to. */
typedef struct {
    GOptionEntry entries[MOST_FLAGS + 1];
    char **values[MOST_FLAGS];
    gboolean switches[MOST_FLAGS];
    size_t count;
} FlagTable;

/* Values are read as file names, which GOption leaves as they are in any locale. */
static void add_flags(FlagTable *table, const Flag *flags)
{
    for (; flags && flags->name; flags++) {
        size_t i = table->count++;

        g_assert(i < MOST_FLAGS);
        table->entries[i] = (GOptionEntry){
            .long_name = flags->name,
            .short_name = flags->letter,
            .arg = flags->value ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_NONE,
            .arg_data = flags->value ? (gpointer)&table->values[i] : &table->switches[i],
        };
    }
}

static bool refuse_flag(const Command *command, const FlagTable *table, const char *word,
                        GError **error)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    RotaSuggestion suggestion = { .typed = name + strspn(name, "-") };

    for (size_t i = 0; i < table->count; i++)
        rota_suggestion_offer(&suggestion, table->entries[i].long_name);
    if (suggestion.nearest)
        return rota_invalid(error, "%s has no option %s; did you mean --%s?", command->name, name,
                            suggestion.nearest);
    return rota_invalid(error, "%s has no option %s; see `rota %s --help`", command->name, name,
                        command->name);
}

/* Takes what GOption left: arguments, unknown flags, and perhaps a "--" between them. */
static bool take_arguments(Invocation *invocation, const FlagTable *table, char **words,
                           GError **error)
{
    bool only_arguments = false;

    invocation->arguments = g_new0(char *, g_strv_length(words) + 1);
    for (; *words; words++) {
        const char *word = *words;
        bool is_flag = word[0] == '-' && (word[1] == '-' || g_ascii_isalpha(word[1]));

        if (only_arguments || !is_flag)
            invocation->arguments[invocation->count++] = g_strdup(word);
        else if (g_str_equal(word, "--"))
            only_arguments = true;
        else
            return refuse_flag(invocation->command, table, word, error);
    }
    return true;
}

static bool check_count(const Invocation *invocation, GError **error)
{
    const Command *command = invocation->command;

    if (invocation->count < command->fewest)
        return rota_invalid(error, "%s needs an argument: rota %s %s", command->name, command->name,
                            command->arguments);
    if (invocation->count > command->most)
        return rota_invalid(error, "%s has no use for \"%s\"; see `rota %s --help`", command->name,
                            invocation->arguments[command->most], command->name);
    return true;
}

static GStrv copy_without(char **words, char **left_out)
{
    g_autoptr(GStrvBuilder) copy = g_strv_builder_new();

    for (; *words; words++) {
        if (words != left_out)
            g_strv_builder_add(copy, *words);
    }
    return g_strv_builder_end(copy);
}

Invocation *invocation_parse(const Command *command, char **words, char **name, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_auto(GStrv) rest = copy_without(words, name);
    FlagTable table = { 0 };

    add_flags(&table, command->flags);
    add_flags(&table, common_flags);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_ignore_unknown_options(context, TRUE);
    g_option_context_add_main_entries(context, table.entries, NULL);
    if (!g_option_context_parse_strv(context, &rest, error))
        return NULL;

    Invocation *invocation = g_new0(Invocation, 1);
    invocation->command = command;
    invocation->flags =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_strfreev);
    for (size_t i = 0; i < table.count; i++) {
        GStrv value = table.switches[i] ? g_strdupv((char *[]){ "", NULL }) : table.values[i];
        if (value)
            g_hash_table_insert(invocation->flags, (gpointer)table.entries[i].long_name, value);
    }

    if (take_arguments(invocation, &table, rest + 1, error) &&
        (invocation_flag(invocation, "help") || check_count(invocation, error)))
        return invocation;
    invocation_free(invocation);
    return NULL;
}

void invocation_free(Invocation *invocation)
{
    g_strfreev(invocation->arguments);
    g_hash_table_unref(invocation->flags);
    g_free(invocation);
}

const char *const *invocation_flags(const Invocation *invocation, const char *name)
{
    static const char *const none[] = { NULL };
    const char *const *values = g_hash_table_lookup(invocation->flags, name);

    return values ? values : none;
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
