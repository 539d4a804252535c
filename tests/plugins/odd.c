/* A plugin that makes up its declaration as it is loaded, with the oddity that $ODDITY names. */

#include <rota/plugin.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As a later release might have them. */
typedef struct {
    RotaOption known;
    void *added;
} LongerOption;

typedef struct {
    RotaPlugin known;
    void *added;
} LongerPlugin;

static LongerOption options[3] = {
    { .known = { .name = "first", .type = ROTA_OPTION_INT } },
    { .known = { .name = "second" } },
};

__attribute__((visibility("default")))
LongerPlugin rota_plugin = { .known = { .size = sizeof(LongerPlugin),
                                        .option_size = sizeof(LongerOption),
                                        .name = "odd",
                                        .options = &options[0].known,
                                        .start = rota_done } };

static const char *refuse_to_load(void)
{
    return "no licence";
}

static bool is(const char *oddity)
{
    const char *chosen = getenv("ODDITY");

    return chosen && strcmp(chosen, oddity) == 0;
}

__attribute__((constructor)) static void become_odd(void)
{
    RotaPlugin *plugin = &rota_plugin.known;

    if (is("crash"))
        abort();
    while (is("hang"))
        pause();
    if (is("older")) {
        plugin->size = offsetof(RotaPlugin, check);
        plugin->flags = UINT32_MAX; /* past its end, so not to be read */
    }
    if (is("new-field"))
        rota_plugin.added = plugin;
    if (is("new-option-field"))
        options[1].added = plugin;
    if (is("new-flag"))
        plugin->flags = 1 << 20;
    if (is("new-type"))
        options[0].known.type = (RotaOptionType)(ROTA_OPTION_REAL + 1);
    if (is("bad-fallback"))
        options[0].known.fallback = "many";
    if (is("repeated"))
        options[1].known.name = "first";
    if (is("no-start"))
        plugin->start = NULL;
    if (is("no-name"))
        plugin->name = NULL;
    if (is("refuses"))
        plugin->load = refuse_to_load;
}
