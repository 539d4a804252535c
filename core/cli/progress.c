/* Draws a progress bar in plain characters. */

#include "cli/progress.h"

#include <glib.h>
#include <inttypes.h>

static const char full_bar[] = "########################";

int progress_percent(int64_t done, int64_t total)
{
    return (int)((double)MIN(done, total) * 100 / (double)total);
}

ProgressText progress_format(int64_t done, int64_t total)
{
    int width = (int)sizeof full_bar - 1;
    ProgressText out;

    if (!total) {
        g_snprintf(out.text, sizeof out.text, "%" PRId64 " so far", done);
        return out;
    }

    int percent = progress_percent(done, total);
    g_snprintf(out.text, sizeof out.text, "[%-*.*s] %3d%%  %" PRId64 " of %" PRId64, width,
               percent * width / 100, full_bar, percent, done, total);
    return out;
}
