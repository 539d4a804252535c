/* Writes a unit's conditions and assertions as commands for a shell. */

#include <string.h>

#include "import/systemd/unit.h"

/* systemd itself judges those that `test` cannot. */
static const char *format_test(const UnitFile *unit, const Setting *setting, const char *kind)
{
    static const char *const tests[][3] = {
        { "PathExists", "test", "-e" },         { "PathIsDirectory", "test", "-d" },
        { "PathIsSymbolicLink", "test", "-L" }, { "PathIsMountPoint", "mountpoint", "-q" },
        { "FileNotEmpty", "test", "-s" },       { "FileIsExecutable", "test", "-x" },
    };
    const ImportPlace *place = &setting->place;
    const char *value = value_expand(unit, setting, setting->value + (*setting->value == '|'));

    value += strspn(value, BLANKS);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        const char *path = *value == '!' ? value + 1 + strspn(value + 1, BLANKS) : value;

        if (g_str_equal(kind, tests[i][0]))
            return import_printf(place, "%s%s %s %s", *value == '!' ? "! " : "",
                                 value_program(unit, tests[i][1]), tests[i][2],
                                 value_quote(place, path));
    }

    /* It would fill in specifiers again. */
    g_autoptr(GString) condition =
        g_string_new(import_printf(place, "Condition%s=%s", kind, value));
    g_string_replace(condition, "%", "%%", 0);
    return import_printf(place, "%s condition %s &>/dev/null",
                         value_program(unit, "systemd-analyze"),
                         value_quote(place, condition->str));
}

/* All must hold, but of those that begin with | only one. */
void conditions_add(UnitFile *unit, const char *family, GPtrArray *lines)
{
    g_autoptr(GPtrArray) settings =
        unit_all(unit, import_printf(&unit->place, "Unit.%s\\w+", family));
    g_autoptr(GString) any = g_string_new(NULL);

    for (unsigned i = 0; i < settings->len; i++) {
        const Setting *setting = settings->pdata[i];
        const char *test = format_test(unit, setting, setting_name(setting) + strlen(family));

        if (*setting->value == '|')
            g_string_append_printf(any, "%s%s", any->len > 0 ? " || " : "", test);
        else
            g_ptr_array_add(lines, (gpointer)test);
    }
    if (any->len > 0)
        g_ptr_array_add(lines, (gpointer)import_keep(&unit->place, any->str));
}
