/* Answers the probes from the main loop, so that a stuck loop fails both. */

#include "web/probes.h"

static NextTurn tell_health(Errand *errand G_GNUC_UNUSED, gpointer state G_GNUC_UNUSED, Part *part)
{
    g_string_append(part->text, "ok\n");
    return TURN_WAS_LAST;
}

static NextTurn tell_readiness(Errand *errand, gpointer state, Part *part)
{
    const Daemon *daemon = state;
    const char *reason = jobs_are_stopping(daemon->jobs) ? "the daemon is stopping\n"
                         : store_trouble(daemon->store)  ? "the store is failing\n"
                                                         : NULL;

    if (!reason)
        return tell_health(errand, state, part);
    part->status = MHD_HTTP_SERVICE_UNAVAILABLE;
    g_string_append(part->text, reason);
    return TURN_WAS_LAST;
}

void serve_health(Request *request)
{
    static const ErrandKind kind = { TEXT_TYPE, .turn = tell_health };

    request_defer(request, &kind, NULL);
}

void serve_readiness(Request *request)
{
    static const ErrandKind kind = { TEXT_TYPE, .turn = tell_readiness };

    request_defer(request, &kind, (gpointer)request->site->daemon);
}
