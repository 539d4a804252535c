/* What the parts of config_load() share while they read. It is private to this folder. */

#pragma once

#include <sys/types.h>

#include "config/config.h"
#include "config/keys.h"
#include "model/filter.h"
#include "model/params.h"
#include "model/trigger.h"

/* A Config, with all that it owns. */
typedef struct {
    Config config;
    Config *original; /* if it is a copy in another zone: a reference to what it borrows from */
    RotaArena arena;
    uint64_t bytes_digest; /* of its files */
    GHashTable *jobs_by_name;
    GHashTable *readers;  /* as in ChainSpec; NULL if no job follows another */
    GHashTable *regexes;  /* by the pattern of a param */
    GHashTable *day_sets; /* by their schedule */
    GPtrArray *values;    /* the defaults of params */
    GArray *pools, *warnings;
    GArray *plugin_folders; /* of text in the arena; it ends with NULL as it grows */
    GPtrArray *files, *patterns, *plugin_paths; /* of text in the arena */
    GPtrArray *plugins, *schedules, *zones;     /* a reference to each */
} Loaded;

/* config.c: the days of a plugin's schedule, which last as long as the Config. */
DaySet *loaded_day_set(Loaded *loaded, RotaSchedule *schedule);

/* One YAML file. Its place in ConfigReader.files is the `file` of its FilePlaces. */
typedef struct ConfigFile ConfigFile;

struct ConfigFile {
    const char *dir; /* absolute */
    const ConfigFile *includer;
    const Node *values[FILE_KEY_COUNT];
    const Node *defaults[MOST_KEYS]; /* its own, over its includer's */
    TreeSize defaults_size;
};

typedef struct JobLink JobLink;
typedef struct Reference Reference;

/* What is known of a job only while the files are read. */
typedef struct {
    const Node *body;
    const JobLink *links; /* to the jobs that the end of its run can start */
    const void *last_in;  /* the last list that named it, so that none names it twice */
    const Node *params;
    const Reference *references; /* the params and results that its options name */
} JobEntry;

/* The job that is being read. A key that is left out or null has NULL for its value. */
typedef struct {
    JobSpec *spec;
    JobSpec *watcher; /* NULL for none */
    const Node *name; /* NULL while `defaults` is tried out as a job */
    const Node *own[MOST_KEYS];
    const Node *values[MOST_KEYS]; /* its own, over the defaults */
} JobDraft;

struct ConfigReader {
    Loaded *loaded;
    const PluginLookup *lookup;
    Snapshot *snapshot; /* NULL for none */
    Problems *problems;
    RotaArena scratch;
    TreeStore trees;
    bool is_root;
    bool lacks_a_file; /* so a name that seems unknown may be defined after all */
    bool reviews;
    RotaInstant now; /* when it reviews */

    GPtrArray *files;
    JobSpec *jobs;
    JobEntry *entries; /* by a job's index */
    JobDraft job;

    GHashTable *files_by_inode;
    GHashTable *pools_by_name;
    GHashTable *plugins_by_name; /* and by path */
    GHashTable *zones_by_name;
    GHashTable *schedules_by_text; /* NULL until triggers/calendar.c needs it */
    GHashTable *plugin_schedules;  /* by all that makes one differ from another, as text */
    GHashTable *reviewed;          /* the users and programs that have been looked for */
};

/* values.c: plain values, and maps of keys */

ReadValue read_text, read_truth, read_count, read_factor, read_size, read_duration, read_limit,
    read_choice, read_section, read_retry;

/* A scalar's text without the blanks around it. For another node: reports it, and is NULL. */
const char *reader_word(ConfigReader *reader, const char *key, const Node *value);

/* Whether the node is a map; reports it if not. `example` shows what the map should look like. */
bool reader_expect_map(ConfigReader *reader, const char *key, const Node *value,
                       const char *example);

/* Reports an error about the value of `key`. */
void reader_refuse(ConfigReader *reader, const char *key, const Node *value, const char *format,
                   ...) G_GNUC_PRINTF(4, 5);

/* False once searching so many names for each error's "did you mean" would take too long. */
bool reader_can_suggest_among(const ConfigReader *reader, size_t names);

/* Finds each key's value in a map, and reports keys that the table lacks. `job` is the name of the
 * job that the map is, or else `owner` names the map. */
void reader_gather(ConfigReader *reader, const Key *keys, const Node *map, const char *owner,
                   const char *job, const Node **values);

/* Fills `target` from the values that were gathered, or from the keys' fallbacks. */
void reader_fill(ConfigReader *reader, const Key *keys, const Node *const *values, void *target);
void reader_fill_fallbacks(ConfigReader *reader, const Key *keys, void *target);

/* files.c */

/* Parses a file and all that it includes into ConfigReader.files. */
void reader_add_files(ConfigReader *reader, const char *path);

/* A path as it was written at `node`, made absolute. It lasts as long as the Config. */
const char *reader_path(ConfigReader *reader, const Node *node, const char *written);

/* The end of a message about a missing path that was written for a shell; NULL for any other. */
const char *expansion_hint(const char *written);

/* jobs.c */

ReadValue read_job_names, read_pools, read_pool;

/* Makes room for the jobs of all files. False if there are too many. */
bool reader_count_jobs(ConfigReader *reader);

/* Reads the jobs that read_job_names() has found. */
void reader_read_jobs(ConfigReader *reader);

/* triggers.c */

ReadValue read_zone, read_trigger;

/* The job's trigger of that kind, which is added with a value of zero if it has none yet. The
 * pointer is good until the next call. */
Trigger *reader_trigger(ConfigReader *reader, const TriggerKind *kind);

/* The job's zone, which becomes the machine's if it has none yet. */
RotaZone *reader_settle_zone(ConfigReader *reader);

/* filter.c: once the job's triggers are read */
void reader_read_filter(ConfigReader *reader);

/* limits.c: once the job's plugin and mode are known */
void reader_settle_limits(ConfigReader *reader);

/* links.c */

ReadValue read_job_list;

void reader_refuse_cycles(ConfigReader *reader);
void reader_list_followers(ConfigReader *reader);

/* chains.c: gives each job its ChainSpec and its Inputs, once followers are listed. */
void reader_place_followers(ConfigReader *reader);

/* params.c */

/* Whether a param or a result may have that name; reports it at `node` if not. */
bool reader_expect_value_name(ConfigReader *reader, const char *key, const Node *node,
                              const char *name);

/* With those params, which must last as long as the Config, and no results. */
Inputs *reader_new_inputs(ConfigReader *reader, const ParamSpec *params, size_t count);

/* references.c */

/* Whether it is {param: NAME} or {result: JOB.NAME}. */
bool node_is_reference(const Node *node);

/* Reads such a map into one of an option's items. Those before it have been read. */
void reader_read_reference(ConfigReader *reader, const RotaOption *option, const Node *map,
                           RotaText *items, size_t index);

/* Notes each {{param.NAME}} and {{result.JOB.NAME}} in a text, if the option fills them in. */
void reader_read_placeholders(ConfigReader *reader, const RotaOption *option, const Node *text);

/* Completes the job's Inputs, and refuses those that nothing supplies. Its leaders come first. */
void reader_supply_inputs(ConfigReader *reader, JobSpec *job);

/* cluster.c */

ReadValue read_cluster, read_database_url, read_lease, read_nodes;

/* plugins.c */

ReadValue read_plugin_path, read_plugin_list, read_plugin;

/* Reports it if this rota lacks the module that the key of `value` asks for. */
void reader_need_module(ConfigReader *reader, const Key *key, const Node *value,
                        const char *module);

/* The plugin of that name or path, which `node` asks for. If there is none: reports it, and is
 * NULL. */
RotaPluginInfo *reader_find_plugin(ConfigReader *reader, const Node *node, const char *name);

/* options.c */

/* Each gives the job, whose plugin is known, its settings. */
void reader_read_options(ConfigReader *reader);
void reader_read_command(ConfigReader *reader);

/* The same for a schedule or a watcher, whose "with" is a map if it is there. */
RotaSettings reader_read_map_options(ConfigReader *reader, const RotaPluginInfo *plugin,
                                     const Node *map, const char *noun);

/* The value of one of a command's keys, beside "run" or under the exec plugin's "with". */
const Node *job_draft_command_value(const JobDraft *job, size_t key);

/* Whether the job's plugin is known, and declares that name. */
bool reader_job_uses(const ConfigReader *reader, const char *plugin);

/* condition.c */
void reader_read_condition(ConfigReader *reader);

/* plugin-maps.c */

/* What a plugin is named for. */
typedef struct {
    const char *key, *noun; /* "events" and "watcher" */
    size_t ability;         /* the offset of the flag in RotaPluginInfo that it needs */
    const char *inability;  /* the rest of a sentence about one that lacks it */
    bool takes_secrets;
} PluginRole;

/* False after an error. */
bool reader_read_plugin_map(ConfigReader *reader, const PluginRole *role, const Node *map,
                            RotaPluginInfo **plugin, RotaSettings *settings);

/* Reports what the plugin's .check has said, at the option that it blames. */
void reader_refuse_plugin_map(ConfigReader *reader, const Node *map, const RotaPluginInfo *plugin,
                              const char *message);

/* schedule-plugins.c */

/* Reads {plugin: NAME, with: {...}}. The result lasts as long as the Config. It is NULL after an
 * error, and while `defaults` is tried out. */
RotaSchedule *reader_read_plugin_schedule(ConfigReader *reader, const char *key, const Node *map);

/* web.c */

ReadValue read_web, read_address, read_file_path, read_hosts, read_tokens;

/* review.c: these do nothing unless the reader reviews */

/* `known` keeps the schedule's warnings for the next job that has it. */
void review_schedule(ConfigReader *reader, const Node *node, const RotaSchedule *schedule,
                     const char *const **known);
void review_plugin_schedule(ConfigReader *reader, const Node *node, const RotaSchedule *schedule);
void review_excepted_days(ConfigReader *reader, const Node *node, const RotaSchedule *schedule);
void review_instant(ConfigReader *reader, const Node *node, RotaInstant instant);
void review_path(ConfigReader *reader, const Node *node, const char *path);
void review_env_file(ConfigReader *reader, const Node *node, const char *item);
void review_refusal(ConfigReader *reader, const char *cause);
void review_job(ConfigReader *reader);

/* triggers/: what one kind hands over to another */

/* Adds to the job's schedules, which must last as long as the Config. */
void calendar_add(ConfigReader *reader, RotaSchedule *const *schedules, size_t count);

/* Has the job's interval, if it has one, count from there. */
void interval_anchor(ConfigReader *reader, Bound from);

/* The interval that has no such anchor; 0 for none. */
RotaDuration interval_of(const Triggers *when);

/* "@every 1h". `is_first` is false if the same list has had an interval already. */
void interval_read_item(ConfigReader *reader, const Node *item, RotaDuration every, bool is_first);

/* "@reboot" under `schedule`, and "startup" or "boot" under `at`. False for any other word. */
bool startup_read_item(ConfigReader *reader, const Key *key, const char *word);
