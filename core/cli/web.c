/* rota web: the link that signs in to a live daemon's dashboard. */

#include <stdio.h>
#include <string.h>

#include "cli/ask.h"

static void show_link(json_t *answer, gpointer data G_GNUC_UNUSED)
{
    puts(json_text_of(answer, "link"));
}

static void show_token(json_t *answer, gpointer data G_GNUC_UNUSED)
{
    g_autofree char *token =
        g_uri_unescape_string(strrchr(json_text_of(answer, "link"), '=') + 1, NULL);

    puts(token);
}

static ExitStatus run(const Invocation *invocation)
{
    bool wants_token = invocation_flag(invocation, "token");

    return ask(invocation, &(Question){ "web", .show = wants_token ? show_token : show_link });
}

static const Flag web_flags[] = {
    { "token", 0, NULL, "Print the token alone, for the API" },
    FLAG_STATE,
    { 0 },
};

const Command command_web = {
    .name = "web",
    .summary = "Print a link that signs in to the dashboard",
    .flags = web_flags,
    .run = run,
};
