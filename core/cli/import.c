/* rota import: prints the jobs of crontabs as YAML. */

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "import/crontab.h"
#include "lib/base/error.h"

/* Reads at most one byte past the limit, so that an endless input ends too. */
static bool read_input(const char *path, GString *bytes, GError **error)
{
    FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "re");

    g_string_set_size(bytes, MOST_CRONTAB_BYTES + 1);
    g_string_truncate(bytes, file ? fread(bytes->str, 1, bytes->len, file) : 0);

    int cause = !file || ferror(file) ? errno : 0;
    if (file && file != stdin)
        fclose(file);
    return !cause || rota_throw(error, ROTA_ERROR_FAILED, "cannot read %s: %s%s", path,
                                g_strerror(cause), cause == EISDIR ? "; name the files in it" : "");
}

/* A file in cron's spool is named after its user, whose jobs must not become another's. */
static char *owner_of(const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);

    if (g_str_equal(path, "-") || !strstr(absolute, "/spool/cron/"))
        return NULL;
    return g_path_get_basename(absolute);
}

/* A glob of cron.d also finds what was switched off by a name such as backup.dpkg-old. */
static bool is_passed_over(const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    const char *name = strrchr(absolute, '/') + 1;

    return g_str_has_suffix(folder, "/cron.d") &&
           name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_")] != '\0';
}

static bool read_crontab(Crontabs *crontabs, const char *path, bool is_system, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);

    if (!read_input(path, bytes, error))
        return false;

    g_autofree char *owner = owner_of(path);
    g_autofree char *user = owner ? g_utf8_make_valid(owner, -1) : NULL;
    g_autofree char *home = g_utf8_make_valid(g_get_home_dir(), -1);
    CrontabOrigin origin = { g_str_equal(path, "-") ? "<stdin>" : path, is_system, user, home,
                             is_passed_over(path) };
    crontabs_read(crontabs, &origin, bytes->str, bytes->len);
    return true;
}

static ExitStatus run_import(const Invocation *invocation)
{
    g_autoptr(Crontabs) crontabs = crontabs_new();
    g_autoptr(GError) error = NULL;
    char *standard_input[] = { "-", NULL };

    if (invocation->count == 0 && isatty(STDIN_FILENO))
        return complain(STATUS_USAGE, "name a crontab, or pipe one in: crontab -l | rota import");
    for (char **path = invocation->count ? invocation->arguments : standard_input; *path; path++) {
        if (!read_crontab(crontabs, *path, invocation_flag(invocation, "system"), &error))
            return complain(STATUS_USAGE, "%s", error->message);
    }
    if (crontabs->errors->len > 0) {
        fputs(crontabs->errors->str, stderr);
        return STATUS_USAGE;
    }

    g_autofree char *yaml = crontabs_to_yaml(crontabs, &error);
    if (!yaml)
        return complain(STATUS_USAGE, "%s", error->message);
    fputs(crontabs->warnings->str, stderr);
    fputs(yaml, stdout);
    if (crontabs->jobs->len == 0)
        return complain(STATUS_OK, "warning: there are no jobs to import");
    return STATUS_OK;
}

static const Flag flags[] = {
    { "system", 0, NULL, "Each line names a user, as in /etc/crontab and /etc/cron.d" },
    { 0 },
};

const Command command_import = {
    .name = "import",
    .arguments = "CRONTAB...",
    .most = G_MAXUINT,
    .summary = "Print the jobs of crontabs as YAML",
    .flags = flags,
    .run = run_import,
};
