/* Answers the probes from the main loop, so that a stuck loop fails both. */

#include "web/handlers.h"

static NextTurn write_health(Reply *reply G_GNUC_UNUSED, gpointer state G_GNUC_UNUSED,
                             ReplyPart *part)
{
    g_string_append(part->text, "ok\n");
    return TURN_WAS_LAST;
}

static NextTurn write_readiness(Reply *reply, gpointer state, ReplyPart *part)
{
    const Daemon *daemon = state;
    const char *reason = jobs_are_stopping(daemon->jobs) ? "the daemon is stopping\n"
                         : store_trouble(daemon->store)  ? "the store is failing\n"
                                                         : NULL;

    if (!reason)
        return write_health(reply, state, part);
    part->status = MHD_HTTP_SERVICE_UNAVAILABLE;
    g_string_append(part->text, reason);
    return TURN_WAS_LAST;
}

void serve_health(WebRequest *request)
{
    static const ReplyKind kind = { TEXT_TYPE, .turn = write_health };

    http_defer(request, &kind, NULL);
}

void serve_readiness(WebRequest *request)
{
    static const ReplyKind kind = { TEXT_TYPE, .turn = write_readiness };

    http_defer(request, &kind, (gpointer)request->site->daemon);
}
