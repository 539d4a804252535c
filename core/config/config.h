/* A YAML file once it has been read and checked. It is immutable, so any thread may use it. */

#pragma once

#include <netinet/in.h>

#include "config/snapshot.h"
#include "model/spec.h"

/* What each job keeps of its past. */
typedef struct {
    unsigned runs;
    RotaDuration age;
    size_t output; /* bytes a run: half from the head, half from the tail */
} HistoryLimits;

typedef struct {
    const char *url; /* NULL for no cluster; it may hold a password */
    RotaDuration lease;
} ClusterSpec;

/* Fails for a URL that libpq would refuse or misread. The message repeats no part of it. The table
 * of postgres.so, which alone has libpq, begins with it. */
typedef bool (*UrlCheck)(const char *url, GError **error);

typedef struct {
    char host[INET6_ADDRSTRLEN]; /* an IP address; empty if none was given */
    uint16_t port;               /* 0 for any that is free */
} WebAddress;

/* Each allows all that those before it do. */
typedef enum { TOKEN_READ, TOKEN_TRIGGER, TOKEN_ALL } TokenAccess;

extern const char *const token_access_names[]; /* ends with NULL */

typedef struct {
    const char *name;
    const char *file; /* absolute */
    TokenAccess access;
    const char *const *jobs; /* ends with NULL; NULL for every job */
} TokenSpec;

typedef struct {
    const TokenSpec *items;
    size_t count;
} TokenList;

/* Paths are absolute, and NULL if they were not given. */
typedef struct {
    WebAddress listen;
    const char *token_file;
    TokenList tokens;
    bool public_metrics;
    const char *const *hosts; /* ends with NULL; NULL for none */
    const char *tls_certificate;
    const char *tls_key;
} WebSpec;

/* Something that is allowed, but is probably not what was meant. */
typedef struct {
    const JobSpec *job;
    const char *text; /* one printable line: "file:line:column: warning: what" */
} ConfigWarning;

typedef struct {
    const char *path;    /* the file, as it was named */
    const JobSpec *jobs; /* in the order of the files */
    size_t job_count;
    const PoolSpec *pools;
    size_t pool_count;
    RotaZone *zone;         /* the main file's `timezone`; NULL if not given */
    RotaZone *machine_zone; /* that of the jobs with no `timezone`; NULL if there are none */
    unsigned max_running;   /* 0 if not given */
    RotaDuration drain;
    HistoryLimits history;
    ClusterSpec cluster;
    uint64_t digest; /* of the bytes of its files, and the machine's zone if a schedule is in it */
    WebSpec web;

    /* Absolute paths, with links left as they are; each array ends with NULL. */
    const char *const *files;       /* every YAML file that was read */
    const char *const *patterns;    /* every include glob */
    const char *const *plugins;     /* every plugin that is listed or used, and what it reads */
    const char *const *plugin_path; /* the folders of that key */

    /* In the order of the jobs. Only config_review() looks for them. */
    const ConfigWarning *warnings;
    size_t warning_count;
} Config;

/* The domain of a check's error, if the plugin was shown a value from a file or a variable. That
 * may be the cause, and may change before the job runs, so the error is not the file's. */
#define CONFIG_FETCHED_ERROR g_quark_from_static_string("rota-fetched-error")

/* A schedule that a plugin gives. Its settings are all literal. */
typedef struct {
    RotaPluginInfo *plugin;
    RotaSettings settings;
    const char *dir;
    RotaZone *zone;

    /* An earlier daemon has accepted it. If a file that it reads has gone bad since, that is to
     * fail its jobs, and not to keep this daemon from taking over. */
    bool skips_check;
} ScheduleSpec;

/* How the reader learns about plugins, which it never loads itself. These may block. */
typedef struct {
    /* Describes a shared object. The caller owns a reference. */
    RotaPluginInfo *(*describe)(gpointer data, const char *path, GError **error);

    /* Makes the job's plugin ready for its mode, and runs the plugin's .check on its settings. */
    bool (*check)(gpointer data, const JobSpec *job, GError **error);

    /* Why the plugin has to run in process mode, or NULL. It lasts until the next call, and the
     * function may be NULL too. */
    const char *(*isolation)(gpointer data, const RotaPluginInfo *plugin);

    /* Runs the plugin's .check on a schedule, and gives a reference to the source of its slots, for
     * the caller to name. If the function is NULL, such schedules are left out. */
    RotaSlotSource *(*open_schedule)(gpointer data, const ScheduleSpec *spec, GError **error);

    gpointer data;
} PluginLookup;

/* Reads a file and all that it includes. It blocks, and any thread may call it. The caller owns a
 * reference. On failure the message holds every error, one "file:line:column: what" a line.
 *
 * Time zones are read afresh. As root, a file or a plugin that any user could overwrite or replace
 * is an error, and such a plugin never reaches `lookup`. */
Config *config_load(const char *path, const PluginLookup *lookup, GError **error);

/* The same, recording in a snapshot or replaying one. */
Config *config_load_with(const char *path, const PluginLookup *lookup, Snapshot *snapshot,
                         GError **error);

/* The same, and slower: it also looks for warnings, as they apply at `now`. */
Config *config_review(const char *path, const PluginLookup *lookup, RotaInstant now,
                      GError **error);

/* The names under `jobs` in a file and its includes, whatever else is wrong with them. No plugin is
 * loaded, so it is safe on a stranger's file. The caller frees the array. */
GStrv config_job_names(const char *path);

/* Likewise "NAME=" for each param of a job, and "NAME=CHOICE" for each of its choices. */
GStrv config_param_words(const char *path, const char *job);

/* A copy in which the machine's zone is `zone`, and has just been `former`. It reads no file. The
 * caller owns a reference. */
Config *config_new_in_zone(Config *config, RotaZone *former, RotaZone *zone);

Config *config_ref(Config *config);
void config_unref(Config *config);

/* The job of that name. The error for an unknown one suggests the nearest. */
const JobSpec *config_find_job(const Config *config, const char *name, GError **error);

/* Where a plugin's name is looked up, in order, given a Config's `plugin_path` or NULL. The caller
 * frees the array. */
GStrv config_plugin_folders(const char *const *plugin_path);

/* Reads "[ADDRESS:]PORT", where the address is 127.0.0.1 unless it is given. */
bool web_address_parse(const char *text, WebAddress *address, GError **error);

/* Whether they differ in nothing but the tokens and the certificate, which a reload applies. */
bool web_spec_equal(const WebSpec *a, const WebSpec *b);

/* Whether a node may be given this label. */
bool is_label(const char *text);

/* Whether a node with these labels, which end with NULL, may run the job. */
bool placement_allows(const Placement *nodes, const char *const *labels);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_unref)

/* What makes a path a glob. */
#define WILDCARDS "*?["

/* Whether root may rely on a file: it may not if any user at all could put theirs in its place. */

typedef enum {
    TRUST_NAMED,    /* someone wrote this very path */
    TRUST_SEARCHED, /* a glob or a search found it, so a file added to its folder would do too */
} TrustKind;

/* Judges a file or a folder, by an absolute path. The error says how to mend it. */
bool trust_check(const char *path, TrustKind kind, GError **error);
