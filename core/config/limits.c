/* The key `limits` of a job. */

#include <string.h>

#include "config/reader.h"
#include "lib/base/quantity.h"

/* No program starts in less. A smaller number has most likely lost its unit. */
enum { LEAST_MEMORY = 1 << 20 };

/* The kernel takes no more processes than this, and has fewer processors than this. */
enum { MOST_PROCESSES = 1 << 22, MOST_CPU = 10000 * 100 };

static void read_memory(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const char *text = reader_word(reader, key->name, value);
    g_autoptr(GError) error = NULL;

    if (!text)
        return;
    if (!rota_size_parse(text, field, &error))
        reader_refuse(reader, key->name, value, "%s", error->message);
    else if (*(int64_t *)field < LEAST_MEMORY)
        reader_refuse(reader, key->name, value,
                      "%s is too little; write at least 1MiB, with its unit, or leave the key out",
                      text);
}

/* A bare number is refused: elsewhere it counts processors, or shares, or thousandths. */
static void read_cpu(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const char *text = reader_word(reader, key->name, value);
    guint64 percent;

    if (!text)
        return;

    g_autofree char *number = g_strndup(text, g_str_has_suffix(text, "%") ? strlen(text) - 1 : 0);
    if (g_ascii_string_to_unsigned(g_strchomp(number), 10, 1, MOST_CPU, &percent, NULL))
        *(unsigned *)field = (unsigned)percent;
    else
        reader_refuse(reader, key->name, value,
                      "\"%s\" is not a whole percentage from 1%% to %d%%; write 50%% for half of "
                      "one processor, or 200%% for two",
                      text, MOST_CPU);
}

static void read_processes(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const char *text = reader_word(reader, key->name, value);
    guint64 count;

    if (!text)
        return;
    if (g_ascii_string_to_unsigned(text, 10, 1, MOST_PROCESSES, &count, NULL))
        *(unsigned *)field = (unsigned)count;
    else
        reader_refuse(reader, key->name, value,
                      "\"%s\" is not a number from 1 to %d; write one, or leave the key out", text,
                      MOST_PROCESSES);
}

static void read_limits(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    if (node_is_scalar(value) && g_ascii_strcasecmp(value->text, "none") == 0)
        return;
    if (reader_expect_map(reader, key->name, value, "{memory: 2GiB, cpu: 50%}, or none"))
        read_section(reader, key, value, field);
}

static void show_limits(const Key *key, const void *field, Json *json)
{
    const Limits *limits = field;
    char cpu[16];

    if (!limits_are_set(limits))
        return;
    g_snprintf(cpu, sizeof cpu, "%u%%", limits->cpu);
    json_open_object(json, key->name);
    if (limits->memory)
        json_put_text(json, "memory", limits_format_memory(limits->memory).text);
    if (limits->cpu)
        json_put_text(json, "cpu", cpu);
    if (limits->processes)
        json_put_number(json, "processes", limits->processes);
    json_close_object(json);
}

const KeyType type_limits = { read_limits, sizeof(Limits), .show = show_limits };
const KeyType type_memory = { .read = read_memory };
const KeyType type_cpu = { .read = read_cpu };
const KeyType type_processes = { .read = read_processes };

/* Like a default `env`, default limits pass over the jobs that cannot have them. */
void reader_settle_limits(ConfigReader *reader)
{
    JobSpec *spec = reader->job.spec;
    const Node *own = reader->job.own[JOB_LIMITS];

    if (!spec->plugin || !limits_are_set(&spec->policy.limits) || reader_job_uses(reader, "exec") ||
        spec->policy.mode == MODE_PROCESS)
        return;
    spec->policy.limits = (Limits){ 0 };
    if (own)
        problems_add(reader->problems, node_key_of(own)->place,
                     "job \"%s\" has \"limits\", but its steps execute inside the daemon; give it "
                     "\"mode: process\"",
                     spec->name);
}
