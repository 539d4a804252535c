/* Reads the kinds of value that a unit has: words, specifiers, spans of time and sizes. */

#include <string.h>
#include <unistd.h>

#include "import/systemd/unit.h"
#include "lib/plugin/command.h"

/* Specifiers */

/* The reverse of systemd-escape. */
static const char *unescape_name(const ImportPlace *place, const char *name)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (; *name; name++) {
        if (g_str_has_prefix(name, "\\x") && g_ascii_isxdigit(name[2]) &&
            g_ascii_isxdigit(name[3])) {
            g_string_append_c(
                text, (char)(16 * g_ascii_xdigit_value(name[2]) + g_ascii_xdigit_value(name[3])));
            name += 3;
        } else {
            g_string_append_c(text, *name == '-' ? '/' : *name);
        }
    }
    return import_keep(place, text->str);
}

/* Those that stand for a part of the unit's name; NULL for any other. */
static const char *name_specifier(const UnitFile *unit, char letter)
{
    const ImportPlace *place = &unit->place;
    const char *stem =
        import_printf(place, "%.*s", (int)(strrchr(unit->name, '.') - unit->name), unit->name);
    const char *prefix = import_printf(place, "%.*s", (int)strcspn(stem, "@"), stem);
    const char *instance = strchr(stem, '@') ? strchr(stem, '@') + 1 : "";
    const char *last = strchr(prefix, '-') ? strrchr(prefix, '-') + 1 : prefix;
    const char *parts[128] = {
        ['n'] = unit->name,
        ['N'] = stem,
        ['p'] = prefix,
        ['P'] = unescape_name(place, prefix),
        ['i'] = instance,
        ['I'] = unescape_name(place, instance),
        ['j'] = last,
        ['J'] = unescape_name(place, last),
        ['f'] = import_printf(place, "/%s", unescape_name(place, *instance ? instance : prefix)),
    };

    return parts[letter & 127];
}

/* Those that depend on the manager, and not on the service's User=. NULL for any other. */
static const char *manager_specifier(const UnitFile *unit, char letter)
{
    const char *state = import_printf(&unit->place, "%s/.local/state", g_get_home_dir());
    const struct {
        char letter;
        const char *system, *user;
    } rows[] = {
        { '%', "%", "%" },
        { 'C', "/var/cache", g_get_user_cache_dir() },
        { 'E', "/etc", g_get_user_config_dir() },
        { 'H', g_get_host_name(), g_get_host_name() },
        { 'L', "/var/log", import_printf(&unit->place, "%s/log", state) },
        { 'S', "/var/lib", state },
        { 'T', "/tmp", "/tmp" },
        { 'U', "0", import_printf(&unit->place, "%u", getuid()) },
        { 'V', "/var/tmp", "/var/tmp" },
        { 'h', "/root", g_get_home_dir() },
        { 't', "/run", import_printf(&unit->place, "/run/user/%u", getuid()) },
        { 'u', "root", g_get_user_name() },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (rows[i].letter == letter)
            return unit->is_users ? rows[i].user : rows[i].system;
    }
    return NULL;
}

const char *value_expand(const UnitFile *unit, const Setting *setting, const char *text)
{
    g_autoptr(GString) expanded = g_string_new(NULL);

    for (; *text; text++) {
        if (*text != '%' || !(g_ascii_isalnum(text[1]) || text[1] == '%')) {
            g_string_append_c(expanded, *text);
            continue;
        }

        const char *value = name_specifier(unit, *++text);
        value = value ? value : manager_specifier(unit, *text);
        if (value)
            g_string_append(expanded, value);
        else
            import_error(&setting->place,
                         "rota cannot fill in %%%c; write its value, or %%%% for a %%", *text);
    }

    g_autofree char *valid = g_utf8_make_valid(expanded->str, -1);
    return import_keep(&setting->place, valid);
}

/* Words */

/* Appends what the escape at the cursor stands for, and returns its length. An unknown one stays.
 */
static size_t append_escape(GString *word, const char *at)
{
    static const char letters[] = "abfnrstv\\\"'", meanings[] = "\a\b\f\n\r \t\v\\\"'";
    const char *letter = at[1] ? strchr(letters, at[1]) : NULL;
    bool is_octal = g_ascii_isdigit(at[1]);
    size_t digits = is_octal ? 3 : at[1] == 'x' ? 2 : at[1] == 'u' ? 4 : at[1] == 'U' ? 8 : 0;
    g_autofree char *number = g_strndup(at + (digits && !is_octal ? 2 : 1), digits);
    guint64 code;

    if (letter) {
        g_string_append_c(word, meanings[letter - letters]);
        return 2;
    }
    if (strlen(number) < digits ||
        !g_ascii_string_to_unsigned(number, is_octal ? 8 : 16, 1, digits > 3 ? 0x10ffff : 0xff,
                                    &code, NULL)) {
        g_string_append_len(word, at, at[1] ? 2 : 1);
        return at[1] ? 2 : 1;
    }
    if (digits > 3)
        g_string_append_unichar(word, (gunichar)code);
    else
        g_string_append_c(word, (char)code);
    return digits + (is_octal ? 1 : 2);
}

const char *value_unescape(const Setting *setting)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (const char *at = setting->value; *at;) {
        if (*at == '\\')
            at += append_escape(text, at);
        else
            g_string_append_c(text, *at++);
    }
    return import_keep(&setting->place, text->str);
}

/* Unlike a shell, systemd reads escapes in both kinds of quote. The caller frees the result. */
static char *take_word(const Setting *setting, const char **cursor)
{
    GString *word = g_string_new(NULL);
    const char *at = *cursor;
    char quote = '\0';

    while (*at && (quote || !strchr(BLANKS, *at))) {
        if (*at == '\\')
            at += append_escape(word, at);
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = (char)(quote ^ *at++);
        else
            g_string_append_c(word, *at++);
    }
    if (quote)
        import_error(&setting->place, "a %c is not closed; add the second", quote);
    if (g_str_equal(word->str, ";") && **cursor != ';')
        g_string_prepend_c(word, '\\');
    *cursor = at + strspn(at, BLANKS);
    return g_string_free(word, FALSE);
}

GStrv value_split(const Setting *setting, const char *text)
{
    GPtrArray *words = g_ptr_array_new();

    for (text += strspn(text, BLANKS); *text;)
        g_ptr_array_add(words, take_word(setting, &text));
    g_ptr_array_add(words, NULL);
    return (GStrv)g_ptr_array_free(words, FALSE);
}

GStrv value_words(const UnitFile *unit, const Setting *setting)
{
    GStrv words = value_split(setting, setting->value);

    for (char **word = words; *word; word++) {
        g_autofree char *written = *word;

        *word = g_strdup(value_expand(unit, setting, written));
    }
    return words;
}

const char *value_quote(const ImportPlace *place, const char *word)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_";
    g_autofree char *quoted = g_shell_quote(word);

    return import_keep(place, *word && !word[strspn(word, plain)] ? word : quoted);
}

const char *value_program(const UnitFile *unit, const char *name)
{
    if (!unit->has_own_path || strchr(name, '/'))
        return value_quote(&unit->place, name);

    g_auto(GStrv) folders = g_strsplit(ROTA_DEFAULT_PATH, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);

        if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            return value_quote(&unit->place, path);
    }
    return value_quote(&unit->place, name);
}

/* Quantities */

static double seconds_of(const char *unit)
{
    static const struct {
        const char *names;
        double seconds;
    } units[] = {
        { " us usec µs μs ", 1e-6 },      { " ms msec ", 1e-3 },
        { "  s sec second seconds ", 1 }, { " m min minute minutes ", 60 },
        { " h hr hour hours ", 3600 },    { " d day days ", 86400 },
        { " w week weeks ", 604800 },     { " M month months ", 2629800 },
        { " y year years ", 31557600 },
    };
    g_autofree char *word = g_strdup_printf(" %s ", unit);

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (strstr(units[i].names, word))
            return units[i].seconds;
    }
    return G_MAXFLOAT;
}

RotaDuration value_span(const Setting *setting)
{
    const double most_seconds = 100 * seconds_of("y");
    double seconds = 0;

    if (!setting)
        return 0;
    if (g_str_equal(setting->value, "infinity"))
        return ROTA_NEVER;

    /* After what is before the first number, the parts are in turn a number and its unit. */
    g_auto(GStrv) parts = g_regex_split_simple("([0-9]*\\.?[0-9]+)", setting->value, 0, 0);
    for (size_t i = 1; parts[i] && parts[i + 1]; i += 2)
        seconds += g_ascii_strtod(parts[i], NULL) * seconds_of(g_strstrip(parts[i + 1]));
    if (!*parts[0] && seconds <= most_seconds)
        return (RotaDuration)(seconds * 1000 + 0.999) * ROTA_MILLISECOND;
    import_error(&setting->place, "%s= is no span of up to 100 years; write one such as 1h 30min",
                 setting_name(setting));
    return 0;
}

int64_t value_size(const char *text)
{
    static const char suffixes[] = "KMGT";
    char *end;
    double size = g_ascii_strtod(text, &end);

    if (!g_regex_match_simple("^[0-9]{1,18}(\\.[0-9]+)? ?[KMGT]?$", text, 0, 0))
        return -1;
    end += *end == ' ';
    if (*end)
        size *= (double)(INT64_C(1024) << 10 * (strchr(suffixes, *end) - suffixes));
    return size < 1e18 ? (int64_t)size : -1;
}
