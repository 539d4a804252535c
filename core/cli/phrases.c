/* Words that several of the live commands print. */

#include "cli/phrases.h"

#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "lib/calendar/instant.h"

RotaInstant instant_of(json_t *object, const char *key)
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

char *phrase_duration(json_t *run)
{
    bool is_running = g_strcmp0(json_text_of(run, "status"), "running") == 0;
    RotaInstant started = instant_of(run, "started");
    RotaInstant finished = is_running ? rota_clock_wall() : instant_of(run, "finished");

    if (started == ROTA_NEVER || finished == ROTA_NEVER)
        return g_strdup("-");
    return g_strdup(rota_duration_format_rough(MAX(finished - started, 0)).text);
}

char *phrase_outcome(json_t *run)
{
    g_autofree char *duration = phrase_duration(run);
    const char *node = json_text_of(run, "node");
    const char *message = json_text_of(run, "message");
    GString *words = g_string_new(NULL);

    g_string_printf(words, "run %" G_GINT64_FORMAT " %s", json_number_of(run, "id"),
                    json_text_of(run, "status"));
    if (node)
        g_string_append_printf(words, " on %s", node);
    if (!g_str_equal(duration, "-"))
        g_string_append_printf(words, " after %s", duration);
    if (message)
        g_string_append_printf(words, ": %s", message);
    return g_string_free(words, FALSE);
}

/* As text if it is text, and otherwise in hexadecimal. */
static void append_head(GString *words, const char *encoded, int64_t whole_size)
{
    enum { MOST_IN_HEX = 32 };
    size_t size;
    g_autofree guchar *bytes = g_base64_decode(encoded, &size);
    size_t shown = rota_text_whole_size((const char *)bytes, size);

    if (shown > 0 && g_utf8_validate_len((const char *)bytes, shown, NULL)) {
        g_string_append_printf(words, ": \"%.*s\"", (int)shown, bytes);
    } else {
        shown = MIN(size, MOST_IN_HEX);
        for (size_t i = 0; i < shown; i++)
            g_string_append_printf(words, "%s%02x", i ? " " : ": ", bytes[i]);
    }
    if ((int64_t)shown < whole_size)
        g_string_append(words, "...");
}

char *phrase_checkpoint(json_t *answer)
{
    json_t *checkpoint = json_object_of(answer, "checkpoint");

    if (!checkpoint)
        return g_strdup("none");

    int64_t size = json_number_of(checkpoint, "size");
    GString *words = g_string_new(NULL);

    g_string_printf(words, "%" G_GINT64_FORMAT " byte%s from run %" G_GINT64_FORMAT, size,
                    size == 1 ? "" : "s", json_number_of(checkpoint, "run"));
    append_head(words, json_text_of(answer, "head_base64"), size);
    if (json_truth_of(checkpoint, "in_doubt"))
        g_string_append(words, " (saved under other options; see `rota checkpoint --help`)");
    return g_string_free(words, FALSE);
}
