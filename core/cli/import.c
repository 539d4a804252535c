/* rota import: prints the jobs of crontabs and timers as YAML. */

#include "import/import.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "lib/base/error.h"

static bool read_files(const Invocation *invocation, Import *import, GError **error)
{
    char *standard_input[] = { "-", NULL };
    const char *from = invocation_flag(invocation, "from");
    ImportOrigin origin = { .is_system = invocation_flag(invocation, "system") };

    if (from && !import_format_parse(from, &origin.format, error))
        return false;
    if (origin.is_system && origin.format > FROM_CRONIE)
        return rota_invalid(error, "the lines of %s name no user; leave out --system", from);
    for (char **path = invocation->count ? invocation->arguments : standard_input; *path; path++) {
        g_autoptr(GBytes) bytes = import_read_bytes(*path, error);

        if (!bytes)
            return false;
        origin.path = *path;
        import_read(import, &origin, bytes);
    }
    return true;
}

static ExitStatus run_import(const Invocation *invocation)
{
    g_autoptr(Import) import = import_new();
    g_autoptr(GError) error = NULL;

    if (invocation->count == 0 && isatty(STDIN_FILENO))
        return complain(STATUS_USAGE, "name a crontab, or pipe one in: crontab -l | rota import");
    if (!read_files(invocation, import, &error))
        return complain(STATUS_USAGE, "%s", error->message);
    if (import->errors->len > 0) {
        fputs(import->errors->str, stderr);
        return STATUS_USAGE;
    }

    g_autofree char *yaml = import_to_yaml(import, &error);
    if (!yaml)
        return complain(STATUS_USAGE, "%s", error->message);
    fputs(import->warnings->str, stderr);
    fputs(yaml, stdout);
    if (import->jobs->len == 0)
        return complain(STATUS_OK, "warning: there are no jobs to import");
    return STATUS_OK;
}

static const Flag flags[] = {
    { "from", 0, "cron|cronie|busybox|supercronic|anacron|systemd", "Whose files they are" },
    { "system", 0, NULL, "Each line names a user, as in /etc/crontab and /etc/cron.d" },
    { 0 },
};

const Command command_import = {
    .name = "import",
    .arguments = "FILE...",
    .most = G_MAXUINT,
    .summary = "Print the jobs of crontabs or systemd timers as YAML",
    .flags = flags,
    .run = run_import,
};
