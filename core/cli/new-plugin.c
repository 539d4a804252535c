/* rota new-plugin: writes the folder of a new plugin from the template that is compiled in. */

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "lib/base/error.h"
#include "lib/base/paths.h"

/* What the template calls its plugin. */
#define STAND_IN "myplugin"

enum { LONGEST_NAME = 64 };

typedef struct {
    const char *name, *text;
} TemplateFile;

static const TemplateFile job_template[] = {
#include "job-template.inc"
    { 0 },
};

static const TemplateFile schedule_template[] = {
#include "schedule-template.inc"
    { 0 },
};

static const TemplateFile events_template[] = {
#include "events-template.inc"
    { 0 },
};

#define KIND_NAMES "job|schedule|events"

/* The first is the default. */
static const struct {
    const char *name;
    const TemplateFile *template;
} kinds[] = { { "job", job_template },
              { "schedule", schedule_template },
              { "events", events_template } };

/* `kind` may be NULL. */
static const TemplateFile *find_template(const char *kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!kind || g_ascii_strcasecmp(kind, kinds[i].name) == 0)
            return kinds[i].template;
    }
    return NULL;
}

/* The name goes into C, make and YAML as it is. */
static bool check_name(const char *name, GError **error)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_");

    if (g_ascii_isalpha(*name) && !name[length] && length <= LONGEST_NAME)
        return true;
    return rota_invalid(error,
                        "\"%s\" cannot name a plugin; begin with a letter, and use up to %d "
                        "letters, digits, - and _",
                        name, LONGEST_NAME);
}

static char *replace(const char *text, const char *old, const char *new)
{
    GString *result = g_string_new(text);

    g_string_replace(result, old, new, 0);
    return g_string_free(result, FALSE);
}

static bool write_file(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return g_file_set_contents(path, text, -1, error);
}

static bool write_template(const TemplateFile *template, const char *name, GError **error)
{
    for (size_t i = 0; template[i].name; i++) {
        /* Under its real name, that file would act on the template itself. */
        bool is_hidden = g_str_equal(template[i].name, "gitignore");
        g_autofree char *file =
            replace(is_hidden ? ".gitignore" : template[i].name, STAND_IN, name);
        g_autofree char *text = replace(template[i].text, STAND_IN, name);

        if (!write_file(name, file, text, error))
            return false;
    }
    return true;
}

/* Points make at this very rota, so that a private prefix or a build folder needs no setting. */
static bool write_local_paths(const char *name, GError **error)
{
    g_autofree char *helpers = rota_path_of_helper(".");
    g_autofree char *pkgconfig = g_canonicalize_filename("../pkgconfig", helpers);
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *text = g_strdup_printf("# The rota that wrote this folder.\n"
                                            "ROTA ?= %s\nROTA_PKG_CONFIG_PATH ?= %s\n",
                                            program ? program : "rota", pkgconfig);

    return write_file(name, "local.mk", text, error);
}

static ExitStatus new_plugin(const Invocation *invocation)
{
    const char *name = invocation->arguments[0];
    const char *kind = invocation_flag(invocation, "kind");
    const TemplateFile *template = find_template(kind);
    g_autoptr(GError) error = NULL;

    if (!template)
        return complain(STATUS_USAGE, "--kind: \"%s\" is not one of " KIND_NAMES, kind);
    if (!check_name(name, &error))
        return complain(STATUS_USAGE, "%s", error->message);
    if (mkdir(name, 0777) < 0) {
        if (errno == EEXIST)
            return complain(STATUS_FAILED, "%s exists already; move it, or choose another name",
                            name);
        return complain(STATUS_FAILED, "cannot make the folder %s: %s", name, g_strerror(errno));
    }
    if (!write_template(template, name, &error) || !write_local_paths(name, &error))
        return complain(STATUS_FAILED, "%s", error->message);
    printf("Wrote %s/. Its code is %s/%s.c. Next:\n\n"
           "  cd %s\n"
           "  make check    # build it and test it\n"
           "  rota run      # run it in a daemon\n",
           name, name, name, name);
    return STATUS_OK;
}

const Command command_new_plugin = {
    .name = "new-plugin",
    .arguments = "NAME",
    .fewest = 1,
    .most = 1,
    .summary = "Write the folder of a new plugin, ready to build and test",
    .flags =
        (const Flag[]){ { "kind", 0, KIND_NAMES, "What the plugin is for (default: job)" }, { 0 } },
    .run = new_plugin,
};
