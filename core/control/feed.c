/* Gathers each followed run's events into one piece of news. */

#include "control/feed.h"

#include "control/job-json.h"
#include "jobs/capture.h"
#include "lib/base/text.h"

/* In bytes: of one run's output, of all, and what a run counts as without any. */
enum { MOST_OF_A_RUN = 512 * 1024, MOST_IN_ALL = 4 * 1024 * 1024, WEIGHT_OF_A_RUN = 512 };

typedef struct {
    int64_t id;
    RotaRecord *record;
    Capture output; /* not yet taken */
    bool has_start;
    bool is_mid_line;
    bool is_news; /* it is in the feed's queue */
} Followed;

struct Feed {
    GHashTable *runs; /* of Followed, by id: until its end has been taken */
    GQueue news;      /* of Followed */
    size_t weight;    /* of the news */
};

static void free_followed(gpointer data)
{
    Followed *run = data;

    rota_record_free(run->record);
    capture_clear(&run->output);
    g_free(run);
}

Feed *feed_new(void)
{
    Feed *feed = g_new0(Feed, 1);

    feed->runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_followed);
    return feed;
}

void feed_free(Feed *feed)
{
    g_queue_clear(&feed->news);
    g_hash_table_unref(feed->runs);
    g_free(feed);
}

static size_t weight_of(const Followed *run)
{
    return run->is_news ? WEIGHT_OF_A_RUN + (size_t)MIN(run->output.total, MOST_OF_A_RUN) : 0;
}

static Followed *find_or_add(Feed *feed, const RotaRecord *record)
{
    Followed *run = g_hash_table_lookup(feed->runs, &record->id);

    if (run)
        return run;
    run = g_new(Followed, 1);
    *run = (Followed){ record->id, rota_record_copy(record), .output.limit = MOST_OF_A_RUN };
    g_hash_table_insert(feed->runs, &run->id, run);
    return run;
}

static void add_output(Followed *run, const char *bytes, size_t size)
{
    capture_add(&run->output, bytes, size);
    if (size > 0)
        run->is_mid_line = bytes[size - 1] != '\n';
}

static void add_event(Followed *run, const RotaEvent *event)
{
    if (event->kind == ROTA_EVENT_STARTED || event->kind == ROTA_EVENT_ENDED) {
        rota_record_free(run->record);
        run->record = rota_record_copy(event->run);
        run->has_start |= event->kind == ROTA_EVENT_STARTED;
    } else if (event->kind == ROTA_EVENT_PRINTED) {
        add_output(run, event->text, event->size);
    } else {
        add_output(run, "\n", run->is_mid_line);
        add_output(run, event->text, strlen(event->text));
        add_output(run, "\n", 1);
    }
}

/* What the history keeps of a run is also what its followers see. */
static bool is_shown(const RotaEvent *event)
{
    if (event->kind == ROTA_EVENT_LOGGED)
        return event->level > ROTA_LOG_DEBUG;
    return event->kind == ROTA_EVENT_STARTED || event->kind == ROTA_EVENT_PRINTED ||
           event->kind == ROTA_EVENT_ENDED;
}

bool feed_hear(Feed *feed, const RotaEvent *event)
{
    if (!is_shown(event))
        return true;

    Followed *run = find_or_add(feed, event->run);
    feed->weight -= weight_of(run);
    add_event(run, event);
    if (!run->is_news)
        g_queue_push_tail(&feed->news, run);
    run->is_news = true;
    feed->weight += weight_of(run);
    return feed->weight <= MOST_IN_ALL;
}

bool feed_has_start_of(const Feed *feed, int64_t id)
{
    const Followed *run = g_hash_table_lookup(feed->runs, &id);

    return run && run->has_start;
}

/* A character that is cut through waits for its other half, so that text stays text. */
static void take_output(Followed *run, Json *json)
{
    g_autoptr(GBytes) output = capture_bytes(&run->output);
    size_t size = 0;
    const char *bytes = output ? g_bytes_get_data(output, &size) : "";
    size_t whole =
        run->record->status == ROTA_STATUS_RUNNING ? rota_text_whole_size(bytes, size) : size;

    put_output(json, bytes, whole);
    capture_clear(&run->output);
    run->output.total = 0;
    capture_add(&run->output, bytes + whole, size - whole);
}

Json *feed_take(Feed *feed, RotaStatus *status)
{
    Followed *run = g_queue_pop_head(&feed->news);

    if (!run)
        return NULL;
    feed->weight -= weight_of(run);
    run->is_news = false;

    Json *json = json_begin();
    put_run(json, run->record);
    take_output(run, json);
    *status = run->record->status;
    if (*status != ROTA_STATUS_RUNNING)
        g_hash_table_remove(feed->runs, &run->id);
    return json;
}
