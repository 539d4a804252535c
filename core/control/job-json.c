/* Spells runs and jobs in JSON. These names are promised to scripts. */

#include "control/operation.h"

#include "config/keys.h"
#include "config/spec.h"
#include "control/waits.h"
#include "model/fields.h"
#include "rules/rules.h"

/* Those whose names begin so, by the rest of their names. */
static void put_values(Json *json, const char *key, const Values *values, const char *prefix)
{
    json_open_object(json, key);
    for (const char *const *pair = values_pairs(values); *pair; pair += 2) {
        const char *name = value_name_after(pair[0], prefix);

        if (name)
            json_put_text(json, name, pair[1]);
    }
    json_close_object(json);
}

static void put_leaders(Json *json, const RotaRecord *run)
{
    const char *ids = values_get(run->values, VALUE_LEADERS);

    json_open_array(json, "leaders");
    for (char *end = NULL; ids; ids = *end == ' ' ? end + 1 : NULL)
        json_put_number(json, NULL, g_ascii_strtoll(ids, &end, 10));
    json_close_array(json);
}

/* A follower's own slots have no kind, nor have those of format 1. */
static bool has_slot(const RotaRecord *run)
{
    return run->slot_kind != SLOT_NONE || record_is_for_slot(run);
}

static void put_usage(Json *json, const RotaRecord *run)
{
    char seconds[G_ASCII_DTOSTR_BUF_SIZE] = "null";

    if (run->cpu > 0)
        g_ascii_formatd(seconds, sizeof seconds, "%.6f", (double)run->cpu / ROTA_SECOND);
    json_put_raw(json, "cpu_seconds", seconds);
    if (run->peak_memory > 0)
        json_put_number(json, "peak_memory", run->peak_memory);
    else
        json_put_text(json, "peak_memory", NULL);
}

void put_run(Json *json, const RotaRecord *run)
{
    FOR_EACH_FIELD (field, FIELDS_SHOWN) {
        FieldValue value = field_get(field, run);

        if (value.is_null || field->type == FIELD_TEXT)
            json_put_text(json, field->name, value.text);
        else if (field->type == FIELD_VALUES)
            json_put_raw(json, field->name, value.text);
        else if (field->type == FIELD_CHOICE)
            json_put_text(json, field->name, field->choices[value.number]);
        else if (field->type == FIELD_INSTANT)
            json_put_instant(json, field->name, value.number);
        else if (field->type == FIELD_TRUTH)
            json_put_truth(json, field->name, value.number);
        else
            json_put_number(json, field->name, value.number);
    }
    json_put_truth(json, "has_slot", has_slot(run));
    json_put_instant(json, "ready", record_ready(run));
    json_put_text(json, "by", values_get(run->values, VALUE_BY));
    put_values(json, "params", run->values, VALUE_PARAM);
    put_values(json, "results", run->results, "");
    put_leaders(json, run);
    put_usage(json, run);
}

void put_output(Json *json, const char *bytes, size_t size)
{
    json_put_bytes(json, "output", bytes, size);
    if (size > 0 && !g_utf8_validate_len(bytes, size, NULL)) {
        g_autofree char *encoded = g_base64_encode((const guchar *)bytes, size);
        json_put_text(json, "output_base64", encoded);
    }
}

static void put_progress(Json *json, const RunView *run)
{
    if (!run->done && !run->total) {
        json_put_raw(json, "progress", "null");
        return;
    }
    json_open_object(json, "progress");
    json_put_number(json, "done", run->done);
    if (run->total)
        json_put_number(json, "total", run->total);
    else
        json_put_raw(json, "total", "null");
    json_close_object(json);
}

static void put_live_run(Json *json, const RunView *run)
{
    static const char *const phases[] = {
        [PHASE_DELAYED] = "delayed",   [PHASE_CLAIMING] = "starting", [PHASE_QUEUED] = "queued",
        [PHASE_WAITING] = "waiting",   [PHASE_RUNNING] = "running",   [PHASE_STOPPING] = "stopping",
        [PHASE_ORPHANED] = "orphaned", [PHASE_HELD] = "held",
    };

    json_open_object(json, NULL);
    put_run(json, run->record);
    json_put_text(json, "phase", phases[run->phase]);
    json_put_instant(json, "not_before",
                     run->phase == PHASE_DELAYED ? run->not_before : ROTA_NEVER);
    put_progress(json, run);
    json_close_object(json);
}

static const char *state_of(const JobView *view)
{
    bool is_held = view->paused || !view->spec->when.enabled;

    if (view->removed)
        return "removed";
    for (size_t i = 0; i < view->run_count; i++) {
        if (view->runs[i].record->started != ROTA_NEVER)
            return "running";
        is_held &= view->runs[i].phase == PHASE_HELD;
    }
    if (view->run_count > 0 && !is_held)
        return "waiting";
    if (view->paused)
        return "paused";
    return view->spec->when.enabled ? "idle" : "disabled";
}

static void put_pause(Json *json, const JobView *view)
{
    const Values *note = view->chain ? view->chain->pause : NULL;
    RotaInstant until = view->state->paused_until;

    json_put_truth(json, "paused", view->paused);
    json_put_instant(json, "paused_until", until ? until : ROTA_NEVER);
    json_put_text(json, "paused_by", values_get(note, VALUE_BY));
    json_put_text(json, "pause_reason", values_get(note, VALUE_REASON));
}

void put_job(Json *json, Jobs *jobs, const JobView *view)
{
    g_autofree char *schedule = job_spec_describe(view->spec);

    json_put_text(json, "job", view->spec->name);
    json_put_text(json, "description", view->spec->description);
    json_put_text(json, "plugin", view->spec->plugin->name);
    json_put_text(json, "schedule", schedule);
    json_put_text(json, "state", state_of(view));
    json_put_truth(json, "enabled", view->spec->when.enabled);
    put_pause(json, view);
    json_put_truth(json, "late", view->state->late);
    json_put_truth(json, "locked", view->locked);
    json_put_text(json, "watcher", view->watcher);
    json_put_text(json, "watcher_error", view->watcher_error);
    put_blocker(json, jobs, view);
    json_put_instant(json, "next", view->next);
    if (view->last) {
        json_open_object(json, "last");
        put_run(json, view->last);
        json_close_object(json);
    } else {
        json_put_raw(json, "last", "null");
    }
    json_open_array(json, "runs");
    for (size_t i = 0; i < view->run_count; i++)
        put_live_run(json, &view->runs[i]);
    json_close_array(json);
}

/* Details */

/* `mode` is the one in force, which may not be the file's. */
static void put_settings(Json *json, JobSpec job, Mode mode)
{
    job.policy.mode = mode;
    json_open_object(json, "settings");
    keys_show(job_keys, &job, json);
    json_close_object(json);
}

/* People write passwords into `env` and `stdin` without marking them, so those count as secret. */
static const char *shown_text(const RotaOption *option, const RotaText *item)
{
    const Key *key = keys_find(job_keys, option->name);
    bool is_fetched = item->source == ROTA_TEXT_FILE || item->source == ROTA_TEXT_ENV;
    bool is_secret =
        option->secret || option->hidden || is_fetched || (key && key->may_hold_secrets);

    return is_secret ? "***" : item->text;
}

static void put_item(Json *json, const char *key, const RotaOption *option, const RotaText *item)
{
    const char *dot = rota_text_is_value(item) ? strchr(item->text, '.') : NULL;
    g_autofree char *reference =
        dot ? g_strdup_printf("{%.*s: %s}", (int)(dot - item->text), item->text, dot + 1) : NULL;

    json_put_text(json, key, reference ? reference : shown_text(option, item));
}

static void put_option(Json *json, const RotaSetting *setting)
{
    const RotaOption *option = setting->option;

    if (option->type == ROTA_OPTION_LIST)
        json_open_array(json, option->name);
    if (option->type == ROTA_OPTION_MAP)
        json_open_object(json, option->name);

    bool is_single = option->type != ROTA_OPTION_LIST && option->type != ROTA_OPTION_MAP;
    for (const RotaText *item = setting->items; item < setting->items + setting->count; item++)
        put_item(json, is_single ? option->name : item->key, option, item);

    if (option->type == ROTA_OPTION_LIST)
        json_close_array(json);
    if (option->type == ROTA_OPTION_MAP)
        json_close_object(json);
}

static void put_names(Json *json, const char *key, const JobList *jobs)
{
    json_open_array(json, key);
    for (size_t i = 0; i < jobs->count; i++)
        json_put_text(json, NULL, jobs->items[i]->name);
    json_close_array(json);
}

static bool has_handler(const JobSpec *job, const JobSpec *handler)
{
    for (HandlerKind kind = 0; kind < HANDLER_KINDS; kind++) {
        for (size_t i = 0; i < job->policy.handlers[kind].count; i++) {
            if (job->policy.handlers[kind].items[i] == handler)
                return true;
        }
    }
    return false;
}

static void put_handled(Json *json, const JobSpec *handler, const Config *config)
{
    json_open_array(json, "handles");
    for (const JobSpec *job = config->jobs; job < config->jobs + config->job_count; job++) {
        if (has_handler(job, handler))
            json_put_text(json, NULL, job->name);
    }
    json_close_array(json);
}

void put_checkpoint(Json *json, const JobView *view)
{
    if (!view->checkpoint->bytes) {
        json_put_raw(json, "checkpoint", "null");
        return;
    }
    json_open_object(json, "checkpoint");
    json_put_number(json, "run", view->checkpoint->run);
    json_put_number(json, "size", (int64_t)view->checkpoint_size);
    json_put_truth(json, "in_doubt", checkpoint_is_in_doubt(view->checkpoint, view->spec));
    json_close_object(json);
}

void put_job_details(Json *json, const JobView *view, const Config *config)
{
    const JobSpec *job = view->spec;

    json_put_text(json, "isolation", view->isolation);
    put_settings(json, *job, view->isolation ? MODE_PROCESS : job->policy.mode);
    json_open_object(json, "options");
    for (size_t i = 0; i < job->settings.count; i++)
        put_option(json, &job->settings.items[i]);
    json_close_object(json);
    put_names(json, "after", &job->when.after);
    put_names(json, "followers", &job->followers);
    put_names(json, "on_failure", &job->policy.handlers[ON_FAILURE]);
    put_names(json, "on_success", &job->policy.handlers[ON_SUCCESS]);
    put_names(json, "on_output", &job->policy.handlers[ON_OUTPUT]);
    put_names(json, "on_late", &job->policy.handlers[ON_LATE]);
    put_handled(json, job, config);
}
