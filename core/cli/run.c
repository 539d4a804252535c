/* rota run: reads the daemon's options, and runs it. */

#include "cli/command.h"
#include "daemon/daemon.h"
#include "lib/base/error.h"

static bool read_choice(const Invocation *invocation, const char *name, const char *const *choices,
                        int *choice, GError **error)
{
    const char *text = invocation_flag(invocation, name);

    for (int i = 0; text && choices[i]; i++) {
        if (g_ascii_strcasecmp(text, choices[i]) == 0) {
            *choice = i;
            return true;
        }
    }

    g_autofree char *known = g_strjoinv(", ", (char **)choices);
    return !text || rota_invalid(error, "--%s: \"%s\" is not one of %s", name, text, known);
}

static bool read_web(const Invocation *invocation, WebAddress *address, GError **error)
{
    const char *text = invocation_flag(invocation, "web");

    if (!text || web_address_parse(text, address, error))
        return true;
    g_prefix_error(error, "--web: ");
    return false;
}

static bool looks_like_job_name(const char *argument)
{
    return could_name_job(argument) && (!g_file_test(argument, G_FILE_TEST_EXISTS) ||
                                        g_file_test(argument, G_FILE_TEST_IS_DIR));
}

static bool check_node(const DaemonOptions *options, GError **error)
{
    if (!g_utf8_validate(options->node, -1, NULL))
        return rota_invalid(error, "--node: a name is some UTF-8 text, such as web-1");
    for (const char *const *label = options->labels; *label; label++) {
        if (!g_utf8_validate(*label, -1, NULL) || !is_label(*label))
            return rota_invalid(
                error,
                "--label: \"%s\" is no label; give one word to each --label, as in --label gpu",
                *label);
    }
    return true;
}

static bool read_flags(const Invocation *invocation, DaemonOptions *options, GError **error)
{
    static const char *const formats[] = { "text", "json", NULL };
    static const char *const levels[] = { "debug", "info", "warning", "error", NULL };
    const char *argument = invocation->arguments[0];
    const char *node = invocation_flag(invocation, "node");

    *options = (DaemonOptions){
        .words = invocation->words,
        .node = node ? node : g_get_host_name(),
        .labels = invocation_flags(invocation, "label"),
        .duration = ROTA_NEVER,
        .watches = invocation_flag(invocation, "watch") != NULL,
        .log_format = LOG_FORMAT_TEXT,
        .log_level = ROTA_LOG_INFO,
    };
    if (looks_like_job_name(argument))
        return rota_invalid(error, "there is no file \"%s\"; did you mean `rota once %s`?",
                            argument, argument);
    if (!invocation_duration(invocation, "for", &options->duration, error) ||
        !check_node(options, error) || !read_web(invocation, &options->web, error) ||
        !read_choice(invocation, "log-format", formats, &options->log_format, error) ||
        !read_choice(invocation, "log-level", levels, &options->log_level, error) ||
        !(options->file = where_is_file(invocation, argument, error)))
        return false;
    options->folder = where_is_state(invocation, argument);
    if (g_str_equal(options->folder, "none"))
        g_clear_pointer(&options->folder, g_free);
    return true;
}

static GStrv list_found(const Invocation *invocation, const DaemonOptions *options)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    if (!invocation->arguments[0] && !invocation_flag(invocation, "file"))
        g_strv_builder_add_many(words, "--file", options->file, NULL);
    if (!invocation_flag(invocation, "state"))
        g_strv_builder_add_many(words, "--state", options->folder ? options->folder : "none", NULL);
    if (!invocation_flag(invocation, "node"))
        g_strv_builder_add_many(words, "--node", options->node, NULL);
    return g_strv_builder_end(words);
}

static ExitStatus run(const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    DaemonOptions options;

    if (!read_flags(invocation, &options, &error))
        return complain(STATUS_USAGE, "%s", error->message);

    options.found = list_found(invocation, &options);

    ExitStatus status = daemon_run(&options);
    g_strfreev(options.found);
    g_free(options.file);
    g_free(options.folder);

    /* A job is often named after its script, which has then been read as the file. */
    const char *argument = invocation->arguments[0];
    if (status == STATUS_USAGE && could_name_job(argument) &&
        g_file_test(argument, G_FILE_TEST_IS_EXECUTABLE))
        complain(status, "did you mean `rota once %s`?", argument);
    return status;
}

const Command command_run = {
    .name = "run",
    .arguments = "[FILE]",
    .most = 1,
    .summary = "Run the daemon, in the foreground",
    .flags =
        (const Flag[]){
            { "for", 0, "DURATION", "Stop after this long, and print a summary" },
            { "watch", 0, NULL, "Reload when the file, an include or a plugin changes" },
            { "state", 0, "DIR", "The state folder, or `none` to keep nothing" },
            { "web", 0, "[ADDRESS:]PORT", "Serve the dashboard, the API and the metrics" },
            { "log-format", 0, "text|json", "Aligned text (the default), or a JSON object a line" },
            { "log-level", 0, "LEVEL",
              "The least that is logged: debug, info (default), warning, error" },
            { "node", 0, "NAME", "This node's name in its cluster (default: the host's name)" },
            { "label", 0, "LABEL", "Take the jobs whose `nodes` ask for it; may be repeated" },
            { 0 },
        },
    .run = run,
};
