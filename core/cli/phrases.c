/* Words that several of the live commands print. */

#include "cli/phrases.h"

#include "base/quantity.h"
#include "calendar/instant.h"

RotaInstant instant_of(JsonObject *object, const char *key)
{
    const char *text = json_text_of(object, key);
    g_autoptr(RotaZone) utc = rota_zone_get("UTC", NULL);
    RotaInstant instant;

    return text && rota_instant_parse(text, utc, &instant, NULL) ? instant : ROTA_NEVER;
}

/* A zone that cannot be read must not keep anyone from looking, so UTC stands in for it. */
RotaInstantText local_time(RotaInstant instant)
{
    if (instant == ROTA_NEVER)
        return (RotaInstantText){ "-" };

    g_autoptr(RotaZone) zone = rota_zone_get(NULL, NULL);
    return rota_instant_format_at(rota_floor_div(instant, ROTA_SECOND) * ROTA_SECOND,
                                  zone ? rota_zone_offset(zone, instant) : 0);
}

char *phrase_span(RotaInstant from, RotaInstant to)
{
    RotaDuration span = MAX(to - from, 0) / ROTA_SECOND * ROTA_SECOND;

    if (span < ROTA_MINUTE)
        return g_strdup_printf("%ds", (int)(span / ROTA_SECOND));
    return g_strdup(rota_duration_format_rough(span).text);
}

char *phrase_duration(JsonObject *run)
{
    bool is_running = g_strcmp0(json_text_of(run, "status"), "running") == 0;
    RotaInstant started = instant_of(run, "started");
    RotaInstant finished = is_running ? rota_clock_wall() : instant_of(run, "finished");

    if (started == ROTA_NEVER || finished == ROTA_NEVER)
        return g_strdup("-");
    return g_strdup(rota_duration_format_rough(MAX(finished - started, 0)).text);
}

char *phrase_outcome(JsonObject *run)
{
    g_autofree char *duration = phrase_duration(run);
    const char *node = json_text_of(run, "node");
    const char *message = json_text_of(run, "message");
    GString *words = g_string_new(NULL);

    g_string_printf(words, "run %" G_GINT64_FORMAT " %s", json_object_get_int_member(run, "id"),
                    json_text_of(run, "status"));
    if (node)
        g_string_append_printf(words, " on %s", node);
    if (!g_str_equal(duration, "-"))
        g_string_append_printf(words, " after %s", duration);
    if (message)
        g_string_append_printf(words, ": %s", message);
    return g_string_free(words, FALSE);
}
