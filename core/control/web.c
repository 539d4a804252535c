/* The operations for the web module: `web` tells its link, and `refresh` precedes a scrape. */

#include "control/operation.h"
#include "lib/base/error.h"

static void tell_link(Call *call, gpointer state G_GNUC_UNUSED)
{
    const char *link = call_daemon(call)->web_link;
    g_autoptr(GError) error = NULL;

    if (!link) {
        rota_error_set(&error, ROTA_ERROR_FAILED,
                       "this daemon serves no dashboard; start it with `rota run --web 8080`, or "
                       "with `web: {listen: 8080}` in its file");
        call_end(call, error);
        return;
    }

    Json *json = json_begin();
    json_put_text(json, "link", link);
    call_answer(call, json);
}

const Operation operation_web = { .name = "web", .begin = tell_link };

static void begin_refresh(Call *call, gpointer state G_GNUC_UNUSED)
{
    call_wake_when_fresh(call);
}

static bool end_refresh(Call *call, gpointer state G_GNUC_UNUSED)
{
    call_end(call, NULL);
    return false;
}

const Operation operation_refresh = { "refresh", .begin = begin_refresh, .more = end_refresh };
