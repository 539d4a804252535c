/* The trigger that runs a job when the daemon starts: each time, or once for each boot. */

#include "config/reader.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "rules/rules.h"

extern const TriggerKind trigger_startup;

/* The bits of Trigger.number. */
enum { AT_STARTUP = 1, AT_BOOT = 2 };

bool startup_read_item(ConfigReader *reader, const Key *key, const char *word)
{
    bool is_at = key == &job_keys[JOB_AT];

    if (is_at && g_ascii_strcasecmp(word, "startup") == 0)
        reader_trigger(reader, &trigger_startup)->number |= AT_STARTUP;
    else if (g_ascii_strcasecmp(word, is_at ? "boot" : "@reboot") == 0)
        reader_trigger(reader, &trigger_startup)->number |= AT_BOOT;
    else
        return false;
    return true;
}

static bool equal(const Trigger *a, const Trigger *b)
{
    return a->number == b->number;
}

static void describe(const Trigger *trigger, const Triggers *when, GString *words)
{
    static const char *const events[] = {
        [AT_STARTUP] = "startup",
        [AT_BOOT] = "boot",
        [AT_STARTUP | AT_BOOT] = "startup and boot",
    };

    if (when->delay > 0)
        g_string_append_printf(words, "%s after ", rota_duration_format(when->delay).text);
    else
        g_string_append(words, "at ");
    g_string_append(words, events[trigger->number]);
}

static bool owes_boot_run(const Trigger *trigger, const Job *job)
{
    return trigger->number & AT_BOOT && job->state.boot != job->context->boot;
}

static RotaCause cause(const Trigger *trigger, const Job *job)
{
    return owes_boot_run(trigger, job) ? ROTA_CAUSE_BOOT : ROTA_CAUSE_STARTUP;
}

/* A daemon that follows a restart or a crash owes only what was not yet due under the last. */
static bool owes_startup_run(const Trigger *trigger, const Job *job, RotaDuration delay)
{
    RotaDuration served = job->context->served;

    return trigger->number & AT_STARTUP && (!served || rota_time_add(delay, job->jitter) > served);
}

/* The run is owed only to the jobs that the daemon starts with. A job that gets none has had its
 * chance for this boot. */
static bool start(const Trigger *trigger, Job *job, bool at_startup, RotaInstant now)
{
    RotaDuration delay = MAX(job->spec->when.delay, 0);
    bool is_owed = owes_startup_run(trigger, job, delay) || owes_boot_run(trigger, job);

    /* `delay` also gives an interval its first slot, on a whole millisecond. The two make one run
     * only if they are the same instant. */
    if (job->spec->when.delay >= 0)
        now = rota_time_add(now, (ROTA_MILLISECOND - now % ROTA_MILLISECOND) % ROTA_MILLISECOND);
    if (at_startup)
        job->startup = is_owed && job_is_ticking(job)
                           ? rota_time_add(now, MAX(delay - job->context->served, 0))
                           : ROTA_NEVER;
    if (job->startup != ROTA_NEVER || !owes_boot_run(trigger, job))
        return false;
    job->state.boot = job->context->boot;
    return true;
}

/* A boot run may be a server, which would otherwise stay down until the next boot. */
static bool interrupted(const Trigger *trigger, Job *job, const RotaRecord *run, bool may_start)
{
    if (!(trigger->number & AT_BOOT) || run->cause != ROTA_CAUSE_BOOT)
        return false;
    job->state.boot = 0;
    if (may_start && job_is_ticking(job))
        job->startup = job_now(job);
    return true;
}

static void stop(Job *job)
{
    job->startup = ROTA_NEVER;
}

const TriggerKind trigger_startup = {
    .equal = equal,
    .describe = describe,
    .start = start,
    .stop = stop,
    .interrupted = interrupted,
    .startup_cause = cause,
    .takes_delay = true,
    .takes_jitter = true,
};
