/* Tests what a file's keys become in a Config, with real plugins. */

#include <glib/gstdio.h>

#include "config/keys.h"
#include "config/spec.h"
#include "lib/base/json.h"
#include "model/trigger.h"
#include "runners/catalog.h"

typedef struct {
    char *dir;
    Catalog *catalog;
    GPtrArray *configs;
} Scene;

static void set_up(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    scene->dir = g_dir_make_tmp("rota-config-XXXXXX", NULL);
    scene->catalog = catalog_new(CATALOG_COPIES);
    scene->configs = g_ptr_array_new_with_free_func((GDestroyNotify)config_unref);
    g_assert_cmpint(g_chdir(scene->dir), ==, 0);
}

static void tear_down(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    static const char *const made[] = { "rota.yaml", "sub/more.yaml", "sub/link.yaml", "sub" };

    for (size_t i = 0; i < G_N_ELEMENTS(made); i++)
        g_remove(made[i]);
    g_assert_cmpint(g_chdir("/") | g_rmdir(scene->dir), ==, 0);
    g_ptr_array_unref(scene->configs);
    catalog_free(scene->catalog);
    g_free(scene->dir);
}

static void write_file(const char *path, const char *yaml)
{
    g_remove(path);
    g_assert_true(g_file_set_contents_full(path, yaml, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

static const Config *load_path(Scene *scene, const char *path)
{
    g_autoptr(GError) error = NULL;
    Config *config = config_load(path, catalog_lookup(scene->catalog), &error);

    g_assert_no_error(error);
    g_ptr_array_add(scene->configs, config);
    return config;
}

static const Config *load(Scene *scene, const char *yaml)
{
    write_file("rota.yaml", yaml);
    return load_path(scene, "rota.yaml");
}

/* A job with these keys, in a file that also has a job `b` and a pool `p`. */
static const JobSpec *load_job(Scene *scene, const char *keys)
{
    g_autofree char *yaml = g_strdup_printf("{pools: {p: 1}, jobs: {a: {%s}, b: {run: x}}}", keys);

    return load(scene, yaml)->jobs;
}

/* Compares with the settings written as option=item,key:item, with . for the scene's folder. */
static void assert_settings(const Scene *scene, const JobSpec *job, const char *expected)
{
    static const char *const sources[] = { "", "<file>", "<env>" };
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < job->settings.count; i++) {
        const RotaSetting *setting = &job->settings.items[i];

        g_string_append_printf(text, "%s%s=", i ? " " : "", setting->option->name);
        for (const RotaText *item = setting->items; item < setting->items + setting->count; item++)
            g_string_append_printf(text, "%s%s%s%s%s", item > setting->items ? "," : "",
                                   item->key ? item->key : "", item->key ? ":" : "",
                                   sources[item->source], item->text);
    }
    g_string_replace(text, scene->dir, ".", 0);
    g_assert_cmpstr(text->str, ==, expected);
}

extern const TriggerKind trigger_interval, trigger_startup;

/* 0 for a job that has no interval. */
static RotaDuration every(const Triggers *when)
{
    const Trigger *interval = triggers_find(when, &trigger_interval);

    return interval ? interval->number : 0;
}

static bool is_at_startup_and_boot(const Triggers *when)
{
    g_autoptr(GString) words = g_string_new(NULL);

    trigger_startup.describe(triggers_find(when, &trigger_startup), when, words);
    return g_str_has_suffix(words->str, "startup and boot");
}

static void test_fallbacks(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    const Config *config = load(scene, "jobs: {a: {run: x}}");
    const Policy *policy = &config->jobs->policy;
    const Triggers *when = &config->jobs->when;

    g_assert_true(policy->priority == ROTA_PRIORITY_NORMAL && policy->mode == MODE_LOOP);
    g_assert_true(policy->timeout == ROTA_NEVER && policy->grace == 10 * ROTA_SECOND);
    g_assert_true(policy->overlap == OVERLAP_SKIP && policy->catch_up == CATCH_UP_NONE);
    g_assert_true(policy->notify == NOTIFY_ALWAYS && !policy->pool);
    g_assert_true(policy->retry.attempts == 1 && policy->retry.delay == 10 * ROTA_SECOND);
    g_assert_true(policy->retry.backoff == 2 && policy->retry.max_delay == ROTA_HOUR);
    g_assert_true(when->enabled && when->delay < 0 && !every(when) && !when->jitter && when->zone);
    g_assert_true(config->drain == ROTA_MINUTE && config->max_running == 0);
    g_assert_true(config->history.runs == 1000 && config->history.age == 90 * ROTA_DAY);
    g_assert_cmpuint(config->history.output, ==, 65536);
}

static void test_keys(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    const Config *config = load(
        scene, "{max-running: 7, drain: 2s, history: {runs: 5, age: none, output: 1kB},"
               " pools: {o: 1, p: 3}, jobs: {b: {run: x}, a: {run: x, description: hi, every: 2m,"
               " schedule: ['@daily', '@reboot'], at: [Startup, 2100-01-01], after: [b, b],"
               " delay: 0, jitter: 3s, enabled: off, timezone: Asia/Tokyo, priority: Immediate,"
               " mode: thread, timeout: 4s, grace: 5s, overlap: replace, pool: p, catch-up: all,"
               " retry: {attempts: 6, delay: 7s, backoff: 1.5, max-delay: 8s}, notify: change,"
               " on-failure: c}, c: {run: x, priority: idle, retry: 3, schedule: '@every 9s'}}}");
    const JobSpec *a = config_find_job(config, "a", NULL), *c = &config->jobs[2];
    const Policy *policy = &a->policy;
    const Triggers *when = &a->when;

    g_assert_true(config->max_running == 7 && config->drain == 2 * ROTA_SECOND);
    g_assert_true(config->history.runs == 5 && config->history.age == ROTA_NEVER);
    g_assert_true(config->history.output == 1000 && a->index == 1);
    g_assert_cmpstr(a->description, ==, "hi");
    g_assert_cmpstr(rota_zone_name(when->zone), ==, "Asia/Tokyo");
    g_assert_true(every(when) == 2 * ROTA_MINUTE && triggers_schedules(when).count == 2);
    g_assert_true(is_at_startup_and_boot(when) && !when->enabled);
    g_assert_true(when->delay == 0 && when->jitter == 3 * ROTA_SECOND);
    g_assert_true(when->after.count == 1 && when->after.items[0] == config->jobs);
    g_assert_true(policy->priority == ROTA_PRIORITY_IMMEDIATE && policy->mode == MODE_THREAD);
    g_assert_true(policy->timeout == 4 * ROTA_SECOND && policy->grace == 5 * ROTA_SECOND);
    g_assert_true(policy->overlap == OVERLAP_REPLACE && policy->catch_up == CATCH_UP_ALL);
    g_assert_true(policy->pool == &config->pools[1] && policy->pool->limit == 3);
    g_assert_true(policy->retry.attempts == 6 && policy->retry.delay == 7 * ROTA_SECOND);
    g_assert_true(policy->retry.backoff == 1.5 && policy->retry.max_delay == 8 * ROTA_SECOND);
    g_assert_true(policy->notify == NOTIFY_CHANGE && policy->handlers[ON_FAILURE].items[0] == c);
    g_assert_true(c->policy.priority == ROTA_PRIORITY_IDLE && c->policy.retry.attempts == 3);
    g_assert_true(every(&c->when) == 9 * ROTA_SECOND && triggers_schedules(&c->when).count == 0);
}

static void test_settings(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    static const char *const rows[][2] = {
        { "run: echo $HOME ~", "command=echo $HOME ~" },
        { "run: [a, 010, no, '12:30', ~, null, '']", "argv=a,010,no,12:30,~,null," },
        { "ok-exit: 3, nice: 5, dir: a/../b, run: x", "command=x dir=./b nice=5 ok-exit=3" },
        { "run: x, env: {B: , A: {file: s}, C: {env: D}}",
          "command=x env=B:,A:<file>./s,C:<env>D" },
        { "run: x, env: {file: s}, stdin: \"a\\n\"", "command=x env=file:s stdin=a\n" },
        { "plugin: typed, with: {label: ' a ', count: , wait: \"1h\\n\", items: one, where: ~/a}",
          "label= a  wait=1h items=one where=./~/a" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        assert_settings(scene, load_job(scene, rows[i][0]), rows[i][1]);
}

static void test_defaults(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    const JobSpec *jobs =
        load(scene, "pools: {p: 1}\n"
                    "defaults: {env: {A: 1, B: 2}, shell: bash, retry: {attempts: 3, delay: 1s},"
                    " pool: p, timeout: 1h, run: x}\n"
                    "jobs: {a: {env: {B: 3, C: 4}, timeout: }, b: {run: [y], retry: 2, pool: none,"
                    " timeout: none}, c: {plugin: typed, with: {label: z}}}")
            ->jobs;

    assert_settings(scene, &jobs[0], "command=x env=B:3,C:4,A:1 shell=bash");
    assert_settings(scene, &jobs[1], "argv=y env=A:1,B:2");
    assert_settings(scene, &jobs[2], "label=z");
    g_assert_true(jobs[0].policy.retry.delay == ROTA_SECOND && jobs[0].policy.pool);
    g_assert_true(jobs[1].policy.retry.delay == 10 * ROTA_SECOND && !jobs[1].policy.pool);
    g_assert_true(jobs[0].policy.timeout == ROTA_HOUR && jobs[1].policy.timeout == ROTA_NEVER);
}

static void test_handlers(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    const JobSpec *jobs =
        load(scene, "{defaults: {run: x, on-failure: [b, c]}, jobs: {a: , b: , c: }}")->jobs;

    g_assert_cmpuint(jobs[0].policy.handlers[ON_FAILURE].count, ==, 2);
    g_assert_cmpuint(jobs[1].policy.handlers[ON_FAILURE].count, ==, 0);
    g_assert_cmpuint(jobs[2].policy.handlers[ON_FAILURE].count, ==, 0);
}

static void test_includes(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    g_assert_cmpint(g_mkdir("sub", 0755), ==, 0);
    write_file("sub/more.yaml", "{timezone: Asia/Tokyo, defaults: {env: {B: {file: b}}},"
                                " jobs: {b: {run: x}}}");

    const Config *config = load(scene, "{include: sub/*.yaml, timezone: UTC,"
                                       " defaults: {dir: d, env: {A: 1}}, jobs: {a: {run: x}}}");
    assert_settings(scene, &config->jobs[0], "command=x env=A:1 dir=./d");
    assert_settings(scene, &config->jobs[1], "command=x env=B:<file>./sub/b,A:1 dir=./d");
    g_assert_cmpstr(rota_zone_name(config->jobs[0].when.zone), ==, "UTC");
    g_assert_cmpstr(rota_zone_name(config->jobs[1].when.zone), ==, "Asia/Tokyo");
    g_assert_true(g_str_has_suffix(config->jobs[1].dir, "/sub"));
    g_assert_true(g_str_has_suffix(config->files[1], "/sub/more.yaml") && !config->files[2]);
    g_assert_true(g_str_has_suffix(config->patterns[0], "/sub/*.yaml") && !config->patterns[1]);
    g_assert_true(g_str_has_suffix(config->plugins[0], "/exec.so") && !config->plugins[1]);
}

static void test_links(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    write_file("rota.yaml", "jobs: {a: {run: x, dir: d}}");
    g_assert_cmpint(g_mkdir("sub", 0755), ==, 0);
    g_assert_cmpint(symlink("../rota.yaml", "sub/link.yaml"), ==, 0);
    assert_settings(scene, load_path(scene, "sub/link.yaml")->jobs, "command=x dir=./sub/d");
}

static void test_equality(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    static const char *const changes[] = {
        "description: a",
        "timezone: Asia/Tokyo",
        "every: 1h",
        "schedule: '@daily'",
        "schedule: '@hourly'",
        "at: boot",
        "at: startup",
        "after: b",
        "delay: 1s",
        "jitter: 1s",
        "enabled: no",
        "env: {A: B}",
        "env: {B: B}",
        "env: {A: {env: B}}",
        "nice: 1",
        "nice: 2",
        "priority: low",
        "mode: thread",
        "timeout: 1s",
        "grace: 1s",
        "overlap: allow",
        "pool: p",
        "retry: 2",
        "retry: {delay: 1s}",
        "retry: {backoff: 3}",
        "retry: {max-delay: 1s}",
        "catch-up: all",
        "on-failure: b",
        "notify: change",
        "x-nothing: 0",
    };
    const JobSpec *jobs[G_N_ELEMENTS(changes)];

    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_autofree char *keys = g_strconcat("run: x, ", changes[i], NULL);

        jobs[i] = load_job(scene, keys);
        g_assert_true(job_spec_equal(jobs[i], load_job(scene, keys)));
        for (size_t j = 0; j < i; j++)
            g_assert_false(job_spec_equal(jobs[i], jobs[j]));
    }
}

/* A value that the key does not have by default. Most keys get one from their row alone. */
static const char *other_value(const Key *key)
{
    static const char *const by_name_or_schema[][2] = {
        { "events", "{plugin: files, with: {dir: .}}" },
        { "except", "sat" },
        { "from", "2027-01-05" },
        { "until", "2027-01-05" },
        { "timezone", "Asia/Tokyo" },
        { "schedule", "'@daily'" },
        { "at", "boot" },
        { "pool", "p" },
        { "env-file", "a.env" },
        { "ok-exit", "3" },
        { "user", "root" },
        { "plugin", "typed" },
        { "options", "{command: y}" },
        { "variables", "{A: b}" },
        { "params", "{a: b}" },
        { "duration", "7s" },
        { "limit", "7s" },
        { "count", "7" },
        { "nice", "7" },
        { "factor", "7" },
        { "limits", "{cpu: 7%}" },
        { "percentage", "7%" },
        { "size", "7MiB" },
    };

    if (key->choices)
        return key->choices[g_strcmp0(key->choices[0], key->fallback) == 0];
    if (key->type == &type_truth)
        return g_strcmp0(key->fallback, "true") == 0 ? "false" : "true";
    for (size_t i = 0; i < G_N_ELEMENTS(by_name_or_schema); i++) {
        if (g_str_equal(by_name_or_schema[i][0], key->name) ||
            g_strcmp0(by_name_or_schema[i][0], key->schema) == 0)
            return by_name_or_schema[i][1];
    }
    return "b";
}

static const JobSpec *load_with_key(Scene *scene, const char *work, const char *key_and_value)
{
    g_autofree char *yaml = g_strdup_printf(
        "{pools: {p: 1}, defaults: {%s}, jobs: {a: {%s}, b: {run: x}}}", work, key_and_value);

    return load(scene, yaml)->jobs;
}

static void assert_change_is_seen(Scene *scene, const char *work, const char *change)
{
    const JobSpec *changed = load_with_key(scene, work, change);

    g_test_message("%s", change);
    g_assert_false(job_spec_equal(load_with_key(scene, work, ""), changed));
    g_assert_false(job_spec_equal(changed, load_with_key(scene, work, "")));
    g_assert_true(job_spec_equal(changed, load_with_key(scene, work, change)));
}

static void test_every_key(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    for (const Key *key = job_keys; key->name; key++) {
        g_autofree char *change = g_strdup_printf("%s: %s", key->name, other_value(key));
        const char *work = key == &job_keys[JOB_WITH]     ? "plugin: exec, with: {command: x}"
                           : key == &job_keys[JOB_PLUGIN] ? "run: x, with: {label: a}"
                           : key == &job_keys[JOB_SHIFT]  ? "run: x, every: 1h, except: sun"
                           : key >= &job_keys[JOB_EXCEPT] && key <= &job_keys[JOB_UNTIL]
                               ? "run: x, every: 1h"
                               : "run: x";

        assert_change_is_seen(scene, work, change);
        for (const Key *inner = key->keys; inner && inner->name; inner++) {
            g_autofree char *nested =
                g_strdup_printf("%s: {%s: %s}", key->name, inner->name, other_value(inner));

            assert_change_is_seen(scene, work, nested);
        }
    }
}

static void test_shown_settings(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    Json *json = json_begin();

    keys_show(job_keys, load_job(scene, "run: x, every: 1h, delay: 1s, pool: p, retry: 3"), json);

    g_autofree char *shown = g_strdelimit(json_finish(json), "\"", '\'');
    g_assert_cmpstr(shown, ==,
                    "{'timezone':'UTC','jitter':'0s','priority':'normal','mode':'loop',"
                    "'timeout':'none','grace':'10s','overlap':'skip','pool':'p',"
                    "'retry':{'attempts':3,'delay':'10s','backoff':2,'max-delay':'1h'},"
                    "'catch-up':'none','expect-success':'none','notify':'always'}");
}

static void assert_limits(const JobSpec *job, const char *expected)
{
    Json *json = json_begin();

    type_limits.show(&job_keys[JOB_LIMITS], &job->policy.limits, json);

    g_autofree char *shown = g_strdelimit(json_finish(json), "\"", '\'');
    g_assert_cmpstr(shown, ==, expected);
}

static void test_default_limits(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    const JobSpec *jobs = load(scene, "defaults: {limits: {memory: 1.5GiB, processes: 9}}\n"
                                      "jobs:\n"
                                      "  command: {run: x}\n"
                                      "  helper: {plugin: typed, with: {label: a}, mode: process}\n"
                                      "  inside: {plugin: typed, with: {label: a}}\n"
                                      "  own: {run: x, limits: {cpu: 50%, memory: 2GB}}\n"
                                      "  free: {run: x, limits: none}\n")
                              ->jobs;

    assert_limits(&jobs[0], "{'limits':{'memory':'1536MiB','processes':9}}");
    assert_limits(&jobs[1], "{'limits':{'memory':'1536MiB','processes':9}}");
    assert_limits(&jobs[2], "{}");
    assert_limits(&jobs[3], "{'limits':{'memory':'2GB','cpu':'50%'}}");
    assert_limits(&jobs[4], "{}");
}

static uint64_t work_digest(Scene *scene, const char *options)
{
    g_autofree char *keys = g_strdup_printf("plugin: typed, with: {%s}", options);

    return job_spec_work_digest(load_job(scene, keys));
}

static uint64_t job_spec_schedule_digest(const JobSpec *job)
{
    return triggers_schedule_digest(&job->when);
}

static void test_digests(Scene *scene, gconstpointer data G_GNUC_UNUSED)
{
    uint64_t work = work_digest(scene, "label: a, items: [b, c], pairs: {d: 1, e: 2}");
    uint64_t slots = job_spec_schedule_digest(
        load_job(scene, "run: x, timezone: UTC, schedule: ['@daily', '0 1 * * *']"));

    g_assert_cmphex(work, ==,
                    work_digest(scene, "password: z, pairs: {e: 2, d: 1, f: {env: F}}, "
                                       "items: [b, c], label: a"));
    g_assert_cmphex(work, !=, work_digest(scene, "label: a, items: [c, b], pairs: {d: 1, e: 2}"));
    g_assert_cmphex(work, !=, work_digest(scene, "label: a, items: [b, c], pairs: {d: 2, e: 1}"));
    g_assert_cmphex(slots, ==,
                    job_spec_schedule_digest(load_job(
                        scene, "run: y, timezone: UTC, schedule: ['0 1 * * *', '0 0 * * *']")));

    /* State folders hold these. */
    g_assert_cmphex(work, ==, UINT64_C(0xf1de33d539851e54));
    g_assert_cmphex(slots, ==, UINT64_C(0x1f5c8f1cc701db17));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(Scene *scene, gconstpointer data);
    } tests[] = {
        { "/config/keys-left-out-have-their-defaults", test_fallbacks },
        { "/config/each-key-reaches-its-field", test_keys },
        { "/config/text-stays-as-written-and-paths-become-absolute", test_settings },
        { "/config/own-keys-replace-defaults-whole-but-env-merges", test_defaults },
        { "/config/default-handlers-call-neither-themselves-nor-each-other", test_handlers },
        { "/config/an-included-file-has-its-own-folder-and-defaults", test_includes },
        { "/config/paths-start-from-the-file-as-it-was-named", test_links },
        { "/config/jobs-are-equal-only-if-every-key-is", test_equality },
        { "/config/a-change-of-any-key-in-the-table-changes-the-job", test_every_key },
        { "/config/the-settings-are-shown-in-the-order-of-the-table", test_shown_settings },
        { "/config/default-limits-pass-over-jobs-inside-the-daemon", test_default_limits },
        { "/config/digests-ignore-order-and-secrets-and-never-change", test_digests },
    };

    g_test_init(&argc, &argv, NULL);
    g_setenv("TZ", "UTC", TRUE);

    g_autofree char *plugins = g_test_build_filename(G_TEST_BUILT, "tests/plugins/.libs", NULL);
    g_setenv("ROTA_PLUGIN_PATH", plugins, TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        g_test_add(tests[i].name, Scene, NULL, set_up, tests[i].run, tear_down);
    return g_test_run();
}
