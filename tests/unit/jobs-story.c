/* Notes what the rig's jobs do, and tells it as text. */

#include <inttypes.h>

#include "jobs-rig.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/sched/host.h"

static int compare_ids(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return GPOINTER_TO_INT(a) - GPOINTER_TO_INT(b);
}

static void free_seen(gpointer data)
{
    rota_record_free(((Seen *)data)->record);
    g_free(data);
}

GTree *story_new(void)
{
    return g_tree_new_full(compare_ids, NULL, NULL, free_seen);
}

static Seen *find_or_add(Rig *rig, const RotaRecord *run)
{
    Seen *seen = g_tree_lookup(rig->seen, GINT_TO_POINTER(run->id));

    if (seen)
        return seen;
    seen = g_new(Seen, 1);
    *seen = (Seen){ rota_record_copy(run), ROTA_NEVER, ROTA_NEVER, ROTA_NEVER, 0 };
    g_tree_insert(rig->seen, GINT_TO_POINTER(run->id), seen);
    return seen;
}

static void note_end(Seen *seen, const RotaEvent *event, RotaUptime now)
{
    if (seen->ended != ROTA_NEVER) {
        g_assert_true(event->run->status == ROTA_STATUS_SKIPPED ||
                      event->run->status == ROTA_STATUS_MISSED);
        g_assert_cmpint(seen->record->status, ==, event->run->status);
        g_assert_cmpint(event->run->count, ==, seen->record->count + event->added);
    }
    g_assert_cmpint(event->run->status, !=, ROTA_STATUS_RUNNING);
    seen->ended = MIN(seen->ended, now);
    rota_record_free(seen->record);
    seen->record = rota_record_copy(event->run);
}

void story_hear(const RotaEvent *event, gpointer data)
{
    Rig *rig = data;
    Seen *seen = find_or_add(rig, event->run);
    RotaUptime now = rota_scheduler_uptime(rig->scheduler);

    g_assert_cmpstr(seen->record->job, ==, event->run->job);
    if (event->kind == ROTA_EVENT_ENDED) {
        note_end(seen, event, now);
        return;
    }
    g_assert_cmpint(seen->ended, ==, ROTA_NEVER);
    g_assert_true((event->kind == ROTA_EVENT_STARTED) == (seen->began == ROTA_NEVER));
    seen->began = MIN(seen->began, now);
    if (event->kind != ROTA_EVENT_LOGGED)
        return;
    seen->stepped = MIN(seen->stepped, now);
    if (g_str_equal(event->text, "computing")) {
        rota_virtual_spend(rig->scheduler, WORK_UNIT);
        seen->computed += WORK_UNIT;
    }
}

GPtrArray *rig_seen(Rig *rig, const char *job)
{
    GPtrArray *all = g_ptr_array_new();

    for (GTreeNode *node = g_tree_node_first(rig->seen); node; node = g_tree_node_next(node)) {
        Seen *seen = g_tree_node_value(node);

        if (g_str_equal(seen->record->job, job))
            g_ptr_array_add(all, seen);
    }
    return all;
}

static void tell_status(GString *text, const RotaRecord *record)
{
    g_string_append_printf(text, " %s", rota_status_name(record->status));
    if (record->count != 1)
        g_string_append_printf(text, " x%" PRId64, record->count);
}

static void tell_start(GString *text, const Seen *seen)
{
    g_string_append(text, rota_duration_format(seen->began).text);
}

static void tell_times(GString *text, const Seen *seen)
{
    if (seen->began != ROTA_NEVER)
        g_string_append_printf(text, "%s-", rota_duration_format(seen->began).text);
    if (seen->ended != ROTA_NEVER)
        g_string_append(text, rota_duration_format(seen->ended).text);
    tell_status(text, seen->record);
}

static void tell_slot(GString *text, const Seen *seen)
{
    static const char today[] = "2027-01-05T";
    RotaInstantText due = rota_instant_format(seen->record->due);

    g_string_append(text, due.text + (g_str_has_prefix(due.text, today) ? strlen(today) : 0));
    g_string_truncate(text, text->len - strlen(g_str_has_suffix(due.text, ":00Z") ? ":00Z" : "Z"));
    tell_status(text, seen->record);
}

static void tell_cause(GString *text, const Seen *seen)
{
    News news = news_from_values(seen->record->values);

    g_string_append(text, rota_cause_name(seen->record->cause));
    if (news.job)
        g_string_append_printf(text, " of %s %s", news.job, news.status);
}

static void tell_message(GString *text, const Seen *seen)
{
    g_string_append(text, seen->record->message ? seen->record->message : "-");
}

const char *rig_tell(Rig *rig, const char *job, Telling telling)
{
    static void (*const tellers[])(GString *, const Seen *) = {
        [TELL_TIMES] = tell_times,  [TELL_STARTS] = tell_start,     [TELL_SLOTS] = tell_slot,
        [TELL_CAUSES] = tell_cause, [TELL_MESSAGES] = tell_message,
    };
    g_autoptr(GPtrArray) all = rig_seen(rig, job);
    g_autoptr(GString) text = g_string_new(NULL);

    for (unsigned i = 0; i < all->len; i++) {
        const Seen *seen = all->pdata[i];

        if (telling != TELL_STARTS || seen->began != ROTA_NEVER)
            tellers[telling](g_string_append(text, text->len ? ", " : ""), seen);
    }
    return g_string_chunk_insert(rig->texts, text->str);
}
