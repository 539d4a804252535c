/* What a test asks of a site, whichever kind it is. */

#include "site.h"

#include <inttypes.h>
#include <stdio.h>

#include "model/trigger.h"

static void await(Rig *rig, const bool *has_come)
{
    int64_t deadline = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;

    for (rig_settle(rig); !*has_come; rig_settle(rig)) {
        g_assert_cmpint(g_get_monotonic_time(), <, deadline);
        g_usleep(100);
    }
}

typedef struct {
    Rig *rig;
    ActionResult result;
    const char *refusal;
    GPtrArray *runs;
    bool has_come;
} SiteReply;

static void on_acted(const ActionResult *result, const GError *error, gpointer data)
{
    SiteReply *reply = data;

    if (error)
        reply->refusal = g_string_chunk_insert(reply->rig->texts, error->message);
    else
        reply->result = *result;
    reply->has_come = true;
}

const char *site_ask(Rig *rig, const char *job, ActionRequest asked, ActionResult *result)
{
    SiteReply reply = { .rig = rig };
    Jobs *jobs;

    site_pick(rig, &jobs);
    jobs_act(jobs, &asked, job, on_acted, &reply);
    await(rig, &reply.has_come);
    if (result)
        *result = reply.result;
    return reply.refusal;
}

void site_rerun(Rig *rig, const char *job, const char *slot)
{
    ActionRequest asked = { ACTION_TRIGGER, .slot = instant_of(slot) };

    g_assert_cmpstr(site_ask(rig, job, asked, NULL), ==, NULL);
}

void site_backfill(Rig *rig, const char *job, const char *first, const char *last)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(TimeRange));

    g_array_append_vals(ranges, &(TimeRange){ instant_of(first), instant_of(last) }, 1);
    g_assert_cmpstr(site_ask(rig, job,
                             (ActionRequest){ ACTION_BACKFILL, .ranges = ranges, .slots = 1000 },
                             NULL),
                    ==, NULL);
}

void site_break(Rig *rig, const char *job, bool is_broken)
{
    g_autofree char *path = g_strdup_printf("%s/%s.broken", rig->dir, job);

    remove(path);
    if (is_broken)
        g_assert_true(g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

static void on_read(GPtrArray *runs, const GError *error, gpointer data)
{
    SiteReply *reply = data;

    g_assert_no_error(error);
    for (unsigned i = runs->len; i-- > 0;)
        g_ptr_array_add(reply->runs, rota_record_copy(((PastRun *)runs->pdata[i])->record));
    reply->has_come = true;
}

GPtrArray *site_history(Rig *rig, const char *job)
{
    SiteReply reply = { .runs = g_ptr_array_new_with_free_func((GDestroyNotify)rota_record_free) };
    Jobs *jobs;

    store_read(site_pick(rig, &jobs)->store, &(HistoryQuery){ .job = job, .limit = INT32_MAX },
               on_read, &reply);
    await(rig, &reply.has_come);
    return reply.runs;
}

int64_t *record_leaders(const RotaRecord *run)
{
    const char *text = values_get(run->values, VALUE_LEADERS);
    g_auto(GStrv) words = g_strsplit(text ? text : "", " ", 0);
    int64_t *ids = g_new0(int64_t, g_strv_length(words) + 1);

    for (size_t i = 0; words[i]; i++)
        ids[i] = g_ascii_strtoll(words[i], NULL, 10);
    return ids;
}

static void append_time(GString *text, const char *before, RotaInstant instant)
{
    int64_t seconds = (instant - instant_of("00:00")) / ROTA_SECOND;

    g_string_append_printf(text, "%s%" PRId64 ":%02" PRId64, before, seconds / 60, seconds % 60);
}

static void append_leaders(GString *text, const RotaRecord *run, const GPtrArray *all)
{
    g_autofree int64_t *ids = record_leaders(run);

    for (const int64_t *id = ids; *id; id++) {
        for (unsigned i = 0; i < all->len; i++) {
            const RotaRecord *leader = all->pdata[i];

            if (leader->id == *id)
                append_time(text, id == ids ? " <" : " ", leader->due);
        }
    }
    g_string_append(text, *ids ? ">" : "");
}

const char *site_tell(Rig *rig, const char *job)
{
    g_autoptr(GPtrArray) all = site_history(rig, NULL);
    g_autoptr(GString) text = g_string_new(NULL);

    for (unsigned i = 0; i < all->len; i++) {
        const RotaRecord *run = all->pdata[i];

        if (!g_str_equal(run->job, job))
            continue;
        append_time(text, text->len ? ", " : "", run->due);
        g_string_append_printf(text, " %s", rota_status_name(run->status));
        append_leaders(text, run, all);
    }
    return g_string_chunk_insert(rig->texts, text->str);
}

const char *site_tell_starts(Rig *rig, const char *job)
{
    g_autoptr(GPtrArray) runs = site_history(rig, job);
    g_autoptr(GString) text = g_string_new(NULL);

    for (unsigned i = 0; i < runs->len; i++) {
        const RotaRecord *run = runs->pdata[i];

        if (run->started != ROTA_NEVER)
            append_time(text, text->len ? ", " : "", run->started);
    }
    return g_string_chunk_insert(rig->texts, text->str);
}
