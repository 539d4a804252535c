/* A plugin with an option of every type, for the tests of the YAML reader. */

#include <rota/plugin.h>

static RotaStep check(RotaRun *run)
{
    if (rota_option_int(run, "count") < 0)
        return rota_fail(run, "\"count\" is below zero");
    return rota_done(run);
}

static const char *const colours[] = { "red", "green", NULL };

static const RotaOption options[] = {
    { .name = "label", .type = ROTA_OPTION_STRING, .required = true },
    { .name = "count", .type = ROTA_OPTION_INT, .fallback = "1" },
    { .name = "loud", .type = ROTA_OPTION_BOOL },
    { .name = "wait", .type = ROTA_OPTION_DURATION },
    { .name = "room", .type = ROTA_OPTION_SIZE },
    { .name = "where", .type = ROTA_OPTION_PATH },
    { .name = "items", .type = ROTA_OPTION_LIST },
    { .name = "pairs", .type = ROTA_OPTION_MAP },
    { .name = "colour", .type = ROTA_OPTION_STRING, .choices = colours },
    { .name = "password", .type = ROTA_OPTION_STRING, .secret = true },
    { .name = "pin", .type = ROTA_OPTION_INT, .secret = true },
    { 0 },
};

ROTA_PLUGIN(.name = "typed", .options = options, .start = check, .check = check);
