/* The trigger that runs a job when other jobs have succeeded. rules/ tells it of each success. */

#include "config/reader.h"
#include "config/spec.h"

extern const TriggerKind trigger_after;

static void read_leaders(ConfigReader *reader, const Key *key, const Node *value)
{
    JobList *leaders = &reader->job.spec->when.after;

    read_job_list(reader, key, value, leaders);
    if (leaders->count > 0)
        reader_trigger(reader, &trigger_after)->data = leaders;
}

static bool equal(const Trigger *a, const Trigger *b)
{
    return job_list_equal(a->data, b->data);
}

static void describe(const Trigger *trigger, const Triggers *when G_GNUC_UNUSED, GString *words)
{
    const JobList *leaders = trigger->data;

    for (size_t i = 0; i < leaders->count; i++) {
        const char *joint = i == 0 ? "after " : i + 1 < leaders->count ? ", " : " and ";
        g_string_append_printf(words, "%s%s", joint, leaders->items[i]->name);
    }
}

const TriggerKind trigger_after = {
    .keys = (const char *const[]){ "after", NULL },
    .read = read_leaders,
    .equal = equal,
    .describe = describe,
};
