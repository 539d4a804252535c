/* Declares every key of the file. */

#include "config/keys.h"

#include <string.h>

#include "config/reader.h"

#define CHOICES(...) .choices = ((const char *const[]){ __VA_ARGS__, NULL })

/* The type of a key that is only read, and never compared or shown. */
#define READ(function) (&(const KeyType){ .read = (function) })

/* clang-format off */

static const Key retry_keys[] = {
    { "attempts", &type_count, "count", offsetof(Retry, attempts),
      "How many attempts a run gets in all, the first included", .fallback = "1", .least = 1,
      .mistaken_for = " count times tries max-attempts " },
    { "delay", &type_duration, "duration", offsetof(Retry, delay),
      "The wait before the second attempt", .fallback = "10s" },
    { "backoff", &type_factor, "factor", offsetof(Retry, backoff),
      "What each further wait is multiplied by", .fallback = "2" },
    { "max-delay", &type_duration, "duration", offsetof(Retry, max_delay),
      "The longest wait between two attempts", .fallback = "1h" },
    { 0 },
};

static const Key limits_keys[] = {
    { "memory", &type_memory, "size", offsetof(Limits, memory),
      "The memory above which the run is killed, such as 2GiB", .mistaken_for = " mem ram " },
    { "cpu", &type_cpu, "percentage", offsetof(Limits, cpu),
      "The share of one processor that the run is slowed to, such as 50% or 200%",
      .mistaken_for = " cpus cpu-quota " },
    { "processes", &type_processes, "count", offsetof(Limits, processes),
      "How many processes and threads the run may have at once",
      .mistaken_for = " pids tasks nproc threads " },
    { 0 },
};

static const Key history_keys[] = {
    { "runs", &type_count, "count", offsetof(HistoryLimits, runs),
      "How many failures each job keeps, and how many other runs", .fallback = "1000", .least = 1 },
    { "age", &type_limit, "limit", offsetof(HistoryLimits, age),
      "How long a run is kept, or none", .fallback = "90d" },
    { "output", READ(read_size), "size", offsetof(HistoryLimits, output),
      "How much of a run's output is kept: half from its head, half from its tail",
      .fallback = "64KiB" },
    { 0 },
};

static const Key cluster_keys[] = {
    { "url", READ(read_database_url), "text", offsetof(ClusterSpec, url),
      "The PostgreSQL database that the nodes share", .mistaken_for = " dsn database " },
    { "lease", READ(read_lease), "duration", offsetof(ClusterSpec, lease),
      "How long a node may be silent before its runs go to others", .fallback = "30s" },
    { 0 },
};

static const Key web_keys[] = {
    { "listen", READ(read_address), "text", offsetof(WebSpec, listen),
      "Where to serve, as [ADDRESS:]PORT; on loopback unless an address is given",
      .mistaken_for = " port address bind " },
    { "token-file", READ(read_file_path), "text", offsetof(WebSpec, token_file),
      "A file that holds the token; by default the daemon makes one", .mistaken_for = " token " },
    { "tokens", READ(read_tokens), "tokens", offsetof(WebSpec, tokens),
      "Further tokens by name, each with what it may do", .mistaken_for = " users api-keys " },
    { "public-metrics", &type_truth, "truth", offsetof(WebSpec, public_metrics),
      "Whether /metrics needs no token", .fallback = "false",
      .mistaken_for = " metrics open-metrics " },
    { "hosts", READ(read_hosts), "texts", offsetof(WebSpec, hosts),
      "The names that the daemon is reached by, beyond localhost and the machine's own",
      .mistaken_for = " allowed-hosts " },
    { "tls-certificate", READ(read_file_path), "text", offsetof(WebSpec, tls_certificate),
      "A PEM file of the certificate and its chain, for HTTPS",
      .mistaken_for = " tls cert certificate tls-cert " },
    { "tls-key", READ(read_file_path), "text", offsetof(WebSpec, tls_key),
      "A PEM file of the certificate's private key", .mistaken_for = " key " },
    { 0 },
};

const Key plugin_map_keys[] = {
    [MAP_PLUGIN] = { "plugin", NULL, "text", 0, "The plugin that says when, by name or path" },
    [MAP_WITH] = { "with", NULL, "options", 0,
      "The plugin's options", .mistaken_for = " options ", .may_hold_secrets = true },
    { 0 },
};

const Key file_keys[] = {
    [FILE_INCLUDE] = { "include", NULL, "texts", 0,
      "More files of jobs, as paths or globs", .mistaken_for = " import " },
    [FILE_PLUGIN_PATH] = { "plugin-path", READ(read_plugin_path), "texts", 0,
      "Folders in which a plugin's name is looked up first" },
    [FILE_PLUGINS] = { "plugins", READ(read_plugin_list), "texts", 0,
      "Plugins to load, as paths or names" },
    [FILE_POOLS] = { "pools", READ(read_pools), "pools", 0,
      "How many runs of each pool may go at once" },
    [FILE_JOBS] = { "jobs", READ(read_job_names), "jobs", 0,
      "The jobs, by name", .mistaken_for = " tasks " },
    [FILE_TIMEZONE] = { "timezone", NULL, "text", 0,
      "The zone of this file's schedules; by default $TZ, then the machine's",
      .mistaken_for = " tz zone " },
    [FILE_DEFAULTS] = { "defaults", NULL, "job", 0,
      "Job keys for every job that does not set them itself" },
    [FILE_MAX_RUNNING] = { "max-running", &type_count, "count", offsetof(Config, max_running),
      "How many runs may go at once in all", .least = 1, .main_file_only = true },
    [FILE_DRAIN] = { "drain", &type_duration, "duration", offsetof(Config, drain),
      "How long running jobs are left alone after SIGTERM", .fallback = "1m",
      .main_file_only = true },
    [FILE_HISTORY] = { "history", &type_section, NULL, offsetof(Config, history),
      "What each job keeps of its past", .keys = history_keys, .main_file_only = true },
    [FILE_CLUSTER] = { "cluster", READ(read_cluster), NULL, offsetof(Config, cluster),
      "Share the jobs with other machines", .keys = cluster_keys, .main_file_only = true },
    [FILE_WEB] = { "web", READ(read_web), NULL, offsetof(Config, web),
      "The dashboard, the API, the metrics and the probes", .keys = web_keys,
      .mistaken_for = " dashboard http ", .main_file_only = true },
    { 0 },
};

#define WHEN(field) offsetof(JobSpec, when.field)
#define POLICY(field) offsetof(JobSpec, policy.field)

/* A new key is a row at the end, and a field of JobSpec. The key of a trigger has no field. */
const Key job_keys[] = {
    [JOB_DESCRIPTION] = { "description", &type_text, "text", offsetof(JobSpec, description),
      "What the job is for, in your own words", .mistaken_for = " name comment ",
      .is_no_setting = true },

    [JOB_TIMEZONE] = { "timezone", &type_zone, "text", WHEN(zone),
      "The zone of the job's schedules, such as Europe/Berlin", .mistaken_for = " tz zone " },
    [JOB_EVERY] = { "every", &type_trigger, "limit", 0,
      "Run at this interval, such as 90s or 1h30m", .mistaken_for = " interval period " },
    [JOB_SCHEDULE] = { "schedule", &type_trigger, "schedules", 0,
      "Run on a cron expression or when a plugin says, or on each of a list", .mistaken_for = " cron when " },
    [JOB_AT] = { "at", &type_trigger, "texts", 0,
      "Run at an instant, at startup or at boot, or at each of a list" },
    [JOB_AFTER] = { "after", &type_trigger, "texts", 0,
      "Run when all of these jobs have succeeded",
      .mistaken_for = " needs depends-on depends_on " },
    [JOB_EVENTS] = { "events", &type_trigger, "plugin-map", 0,
      "Run for each event that a plugin sees, such as a new file",
      .mistaken_for = " event watch watcher ", .may_hold_secrets = true },
    [JOB_EXCEPT] = { "except", NULL, "schedules", 0,
      "Weekdays, dates, ranges and calendars whose slots are left out",
      .mistaken_for = " exclude excludes holidays blackout skip not-on " },
    [JOB_SHIFT] = { "shift", NULL, NULL, 0,
      "Move such a slot to the nearest day that is left", .least = SHIFT_EARLIER,
      CHOICES("earlier", "none", "later") },
    [JOB_FROM] = { "from", NULL, "text", 0,
      "The first date or instant that may have a slot; every counts from here",
      .mistaken_for = " start start-date start_date since not-before " },
    [JOB_UNTIL] = { "until", NULL, "text", 0,
      "The last date or instant that may have a slot",
      .mistaken_for = " end end-date end_date to not-after " },
    [JOB_DELAY] = { "delay", &type_duration, "duration", WHEN(delay),
      "The wait before the first every, startup or boot run", .is_no_setting = true },
    [JOB_JITTER] = { "jitter", &type_duration, "duration", WHEN(jitter),
      "Start late by up to this much, the same amount each time", .fallback = "0" },
    [JOB_ENABLED] = { "enabled", &type_truth, "truth", WHEN(enabled),
      "Whether the job runs by itself", .fallback = "true", .is_no_setting = true },

    [JOB_PLUGIN] = { "plugin", &type_plugin, "text", offsetof(JobSpec, plugin),
      "The plugin that does the work, by name or path" },
    [JOB_WITH] = { "with", NULL, "options", 0,
      "The plugin's options", .mistaken_for = " options ", .may_hold_secrets = true },
    [JOB_RUN] = { "run", NULL, "words", 0,
      "A command: text for the shell, or a list of a program and its arguments",
      .mistaken_for = " command cmd script exec " },
    [JOB_ENV] = { "env", NULL, "variables", 0,
      "Variables for the command", .mistaken_for = " environment ", .may_hold_secrets = true },
    [JOB_ENV_FILE] = { "env-file", NULL, "texts", 0,
      "Files of NAME=value lines, read at each run; a - before a path makes it optional",
      .mistaken_for = " environment-file EnvironmentFile dotenv " },
    [JOB_DIR] = { "dir", NULL, "text-or-value", 0,
      "The folder that the command starts in", .mistaken_for = " cwd workdir directory " },
    [JOB_USER] = { "user", NULL, "word", 0,
      "The user that the command runs as" },
    [JOB_SHELL] = { "shell", NULL, "words", 0,
      "The shell for a command that is text, such as /bin/sh; bash -eo pipefail if left out" },
    [JOB_STDIN] = { "stdin", NULL, "word", 0,
      "The command's standard input", .mistaken_for = " input ", .may_hold_secrets = true },
    [JOB_NICE] = { "nice", NULL, "integer-or-value", 0,
      "What is added to the command's niceness" },
    [JOB_OK_EXIT] = { "ok-exit", NULL, "texts", 0,
      "The exit statuses that count as success" },
    [JOB_IF] = { "if", NULL, "texts", 0,
      "A command that runs first; the run is skipped unless it succeeds",
      .mistaken_for = " condition only-if guard " },

    [JOB_PRIORITY] = { "priority", &type_choice, NULL, POLICY(priority),
      "Whose turn comes first", .fallback = "normal", .least = ROTA_PRIORITY_IMMEDIATE,
      CHOICES("immediate", "high", "normal", "low", "idle") },
    [JOB_MODE] = { "mode", &type_choice, NULL, POLICY(mode),
      "Where the plugin's steps execute; thread by default for one that blocks",
      .fallback = "loop", CHOICES("loop", "thread", "process") },
    [JOB_TIMEOUT] = { "timeout", &type_limit, "limit", POLICY(timeout),
      "How long each attempt may take, or none", .fallback = "none" },
    [JOB_GRACE] = { "grace", &type_duration, "duration", POLICY(grace),
      "How long a run gets to end once it is told to stop", .fallback = "10s" },
    [JOB_OVERLAP] = { "overlap", &type_choice, NULL, POLICY(overlap),
      "What a due run does while an earlier one is still going; for a follower the default is queue", .fallback = "skip",
      CHOICES("skip", "queue", "replace", "allow"), .mistaken_for = " concurrency " },
    [JOB_POOL] = { "pool", &type_pool, "text", POLICY(pool),
      "The pool that limits the job's runs, or none", .fallback = "none" },
    [JOB_RETRY] = { "retry", &type_retry, "count", POLICY(retry),
      "How a failed run is tried again; a number is the attempts in all", .keys = retry_keys,
      .mistaken_for = " retries attempts " },
    [JOB_CATCH_UP] = { "catch-up", &type_choice, NULL, POLICY(catch_up),
      "Which missed slots still run", .fallback = "none", CHOICES("none", "latest", "all"),
      .mistaken_for = " persistent " },
    [JOB_ON_FAILURE] = { "on-failure", &type_jobs, "texts", POLICY(handlers[ON_FAILURE]),
      "Jobs to run when this one has failed", .mistaken_for = " on-error " },
    [JOB_ON_SUCCESS] = { "on-success", &type_jobs, "texts", POLICY(handlers[ON_SUCCESS]),
      "Jobs to run when this one has succeeded" },
    [JOB_ON_OUTPUT] = { "on-output", &type_jobs, "texts", POLICY(handlers[ON_OUTPUT]),
      "Jobs to run when a run has printed anything, as cron mails it", .mistaken_for = " mailto " },
    [JOB_ON_LATE] = { "on-late", &type_jobs, "texts", POLICY(handlers[ON_LATE]),
      "Jobs to run when this one becomes late; by default, those of on-failure" },
    [JOB_WARN_AFTER] = { "warn-after", &type_limit, "limit", POLICY(warn_after),
      "A run that lasts longer makes the job late, and goes on", .mistaken_for = " sla " },
    [JOB_EXPECT_SUCCESS] = { "expect-success", &type_limit, "limit", POLICY(expect_success),
      "So long without a success makes the job late", .fallback = "none",
      .mistaken_for = " heartbeat deadman " },
    [JOB_NOTIFY] = { "notify", &type_choice, NULL, POLICY(notify),
      "Call the handlers on every failure, or on the first and on recovery", .fallback = "always",
      CHOICES("always", "change") },
    [JOB_NODES] = { "nodes", &type_nodes, "texts", POLICY(nodes),
      "Where in a cluster it runs: on any one node, on all, or on one with these labels",
      .fallback = "any", .mistaken_for = " labels hosts runs-on " },
    [JOB_LIMITS] = { "limits", &type_limits, "none", POLICY(limits),
      "What the processes of one run may use together, or none", .keys = limits_keys,
      .mistaken_for = " resources memory cpu ulimit " },
    [JOB_PARAMS] = { "params", &type_params, "params", offsetof(JobSpec, inputs),
      "The values that a run may be given: each name, and its default",
      .mistaken_for = " parameters inputs args arguments vars " },
    { 0 },
};

/* clang-format on */

/* It is called for every key of every job, and two letters rule out most rows without a call. */
const Key *keys_find(const Key *keys, const char *name)
{
    for (; keys->name; keys++) {
        if (keys->name[0] == name[0] && keys->name[1] == name[1] && strcmp(keys->name, name) == 0)
            return keys;
    }
    return NULL;
}
