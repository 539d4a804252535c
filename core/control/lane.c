/* Merges what a screen could not tell apart, so that a lane is small however often its job runs. */

#include "control/lane.h"

#include "lib/base/time.h"
#include "rules/slots.h"

/* How many places a span has. */
enum { PLACES = 400 };

/* Runs of one status that follow each other closely. */
typedef struct {
    const RotaRecord *newest; /* NULL while it has none */
    RotaInstant from, until;
    int64_t count;
    bool is_fine;   /* none of them is long enough to be seen by itself */
    int64_t oldest; /* the id of the first */
} Bar;

static RotaDuration grain_of(TimeSpan span)
{
    return (span.until - span.from) / PLACES;
}

static void put_bar(Json *json, const Bar *bar)
{
    if (!bar->newest)
        return;
    json_open_object(json, NULL);
    json_put_number(json, "id", bar->newest->id);
    json_put_number(json, "oldest", bar->oldest);
    json_put_text(json, "status", rota_status_name(bar->newest->status));
    json_put_text(json, "node", bar->newest->node);
    json_put_number(json, "from", bar->from / ROTA_MILLISECOND);
    json_put_number(json, "until", bar->until / ROTA_MILLISECOND);
    json_put_number(json, "count", bar->count);
    json_close_object(json);
}

static Bar bar_of(const RotaRecord *run, RotaDuration grain, RotaInstant now)
{
    RotaInstant from = run->started != ROTA_NEVER ? run->started : record_ready(run);
    RotaInstant until = run->finished != ROTA_NEVER ? run->finished : now;

    if (until < from || (run->started == ROTA_NEVER && run->count == 1))
        until = from;
    return (Bar){ run, from, until, run->count, until - from < grain, run->id };
}

/* Long runs keep a bar each, so that their overlap shows. */
static bool joins(const Bar *bar, const Bar *run, RotaDuration grain)
{
    return bar->is_fine && run->is_fine && run->from - bar->until < grain;
}

void put_bars(Json *json, const GPtrArray *runs, TimeSpan span, RotaInstant now)
{
    Bar open[ROTA_STATUS_COUNT] = { 0 };

    json_open_array(json, "bars");
    for (unsigned i = runs->len; i > 0; i--) {
        Bar run = bar_of(((const PastRun *)runs->pdata[i - 1])->record, grain_of(span), now);
        Bar *bar = &open[run.newest->status];

        if (record_ready(run.newest) > span.until)
            continue;
        if (joins(bar, &run, grain_of(span))) {
            *bar = (Bar){ run.newest,
                          MIN(bar->from, run.from),
                          MAX(bar->until, run.until),
                          bar->count + run.count,
                          true,
                          bar->oldest };
        } else {
            put_bar(json, bar);
            *bar = run;
        }
    }
    for (RotaStatus status = 0; status < ROTA_STATUS_COUNT; status++)
        put_bar(json, &open[status]);
    json_close_array(json);
}

/* The start of the first run after an instant. */
static RotaInstant pass_to(const JobView *view, JobState *state, RotaInstant instant)
{
    slots_pass(state, instant - view->jitter);
    return rota_time_add(slots_next(&view->spec->when, state), view->jitter);
}

void put_coming(Json *json, const JobView *view, TimeSpan span)
{
    JobState state = *view->state;
    bool resumes = state.paused_until && view->spec->when.enabled && !view->removed;
    RotaInstant start = resumes ? pass_to(view, &state, state.paused_until) : view->next;

    json_open_array(json, "coming");
    while (start <= span.until) {
        if (start >= span.from)
            json_put_number(json, NULL, start / ROTA_MILLISECOND);
        start = pass_to(view, &state, MAX(start + grain_of(span), span.from));
    }
    json_close_array(json);
}
