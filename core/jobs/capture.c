/* Keeps the two ends of a run's output. */

#include "jobs/capture.h"

#include <inttypes.h>
#include <string.h>

void capture_add(Capture *capture, const char *bytes, size_t size)
{
    if (capture->limit == 0 || size == 0)
        return;
    if (!capture->kept)
        capture->kept = g_string_new(NULL);

    GString *kept = g_string_append_len(capture->kept, bytes, (gssize)size);
    capture->total += size;

    /* The middle goes only once it is as long as both ends, so each byte is moved about once. */
    if (kept->len > 2 * capture->limit)
        g_string_erase(kept, (gssize)(capture->limit / 2), (gssize)(kept->len - capture->limit));
}

void capture_add_line(Capture *capture, const char *text)
{
    if (capture->kept && capture->kept->str[capture->kept->len - 1] != '\n')
        capture_add(capture, "\n", 1);
    capture_add(capture, text, strlen(text));
    capture_add(capture, "\n", 1);
}

GBytes *capture_bytes(const Capture *capture)
{
    const GString *kept = capture->kept;

    if (!kept)
        return NULL;
    if (capture->total <= capture->limit)
        return g_bytes_new(kept->str, kept->len);

    size_t head = capture->limit / 2;
    size_t tail = capture->limit - head;
    GString *ends = g_string_new_len(kept->str, (gssize)head);

    g_string_append_printf(ends, "\n[%" PRIu64 " bytes left out]\n",
                           capture->total - capture->limit);
    g_string_append_len(ends, kept->str + kept->len - tail, (gssize)tail);
    return g_string_free_to_bytes(ends);
}

void capture_clear(Capture *capture)
{
    if (capture->kept)
        g_string_free(g_steal_pointer(&capture->kept), TRUE);
}
