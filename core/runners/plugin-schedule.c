/* Asks a helper process for a plugin's slots. The rules cannot go on without the answer, so this
 * blocks; in a process of its own, a .next that hangs can be killed, and a crash harms no other. */

#include "runners/plugin-schedule.h"

#include "lib/base/error.h"
#include "lib/base/paths.h"
#include "lib/base/time.h"
#include "runners/mask.h"
#include "supervisor/helper.h"

#define CHECK_TIME_LIMIT (10 * ROTA_SECOND) /* with the plugin's .load */
#define NEXT_TIME_LIMIT (2 * ROTA_SECOND)
#define EXIT_TIME_LIMIT (100 * ROTA_MILLISECOND)

/* For how long a failure stands for the answer. A job tries again after longer than this. */
#define FAILURE_LIFETIME (5 * ROTA_MINUTE)

struct ScheduleHelper {
    RotaPluginInfo *plugin;
    GMutex lock;     /* guards the process, and what its schedules have to change */
    Helper *process; /* NULL while there is none */
};

typedef struct {
    RotaSlotSource source;
    ScheduleHelper *helper;
    RotaRunInput *input;
    RotaZone *zone;
    GBytes *packed; /* the input, with that zone */

    /* The last question and its answer, since the rules ask the same many times over. */
    RotaInstant after, slot;
    char *failure;      /* NULL for none */
    bool is_broken;     /* the failure took the process with it, so it stands for any question */
    RotaUptime expires; /* of the answer */
} PluginSchedule;

ScheduleHelper *schedule_helper_new(RotaPluginInfo *plugin)
{
    ScheduleHelper *helper = g_atomic_rc_box_new0(ScheduleHelper);

    helper->plugin = rota_plugin_info_ref(plugin);
    g_mutex_init(&helper->lock);
    return helper;
}

void schedule_helper_rest(ScheduleHelper *helper)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&helper->lock);

    if (helper->process)
        helper_dismiss(helper->process, rota_clock_uptime() + EXIT_TIME_LIMIT);
    g_clear_pointer(&helper->process, helper_free);
}

static void clear_helper(gpointer data)
{
    ScheduleHelper *helper = data;

    schedule_helper_rest(helper);
    rota_plugin_info_unref(helper->plugin);
    g_mutex_clear(&helper->lock);
}

void schedule_helper_unref(ScheduleHelper *helper)
{
    g_atomic_rc_box_release_full(helper, clear_helper);
}

static bool start_process(ScheduleHelper *helper, GError **error)
{
    g_autofree char *program = rota_path_of_helper(HELPER_PROGRAM);

    helper->process = helper_new(program, helper->plugin->path,
                                 rota_image_fd(helper->plugin->image), OUTPUT_DROPPED, NULL, error);
    return helper->process != NULL;
}

/* After a failure there is no process. */
static bool exchange(ScheduleHelper *helper, const RotaMessage *request, RotaDuration limit,
                     RotaMessage *answer, GError **error)
{
    if (!helper->process && !start_process(helper, error))
        return false;
    wire_send(&helper->process->wire, request);
    if (helper_await(helper->process, limit, answer, error))
        return true;
    g_clear_pointer(&helper->process, helper_free);
    g_prefix_error(error, "its %s ", request->kind == WIRE_CHECK ? ".load or .check" : ".next");
    return false;
}

/* A process that dies may have been killed from outside, so a new one gets the same request. */
static bool exchange_twice(ScheduleHelper *helper, const RotaMessage *request, RotaMessage *answer,
                           GError **error)
{
    RotaDuration limit = request->kind == WIRE_CHECK ? CHECK_TIME_LIMIT : NEXT_TIME_LIMIT;
    RotaUptime deadline = rota_clock_uptime() + limit;

    if (exchange(helper, request, limit, answer, error))
        return true;
    if (rota_clock_uptime() >= deadline)
        return false;
    g_clear_error(error);
    return exchange(helper, request, limit, answer, error);
}

/* `kind` is WIRE_CHECK or WIRE_NEXT. The error is the plugin's own, or says what became of it. */
static bool ask(PluginSchedule *self, unsigned kind, RotaMessage *answer, GError **error)
{
    RotaMessage request = message_of_bytes(kind, self->after, self->packed);

    if (!exchange_twice(self->helper, &request, answer, error))
        return false;
    if (answer->first == ENDING_DONE)
        return true;

    g_autofree char *text = message_text(answer);
    g_autofree char *masked = mask_text(self->input->secrets, text ? text : "it failed");
    return rota_invalid(error, "%s", masked);
}

static void set_zone(PluginSchedule *self, RotaZone *zone)
{
    g_clear_pointer(&self->zone, rota_zone_unref);
    g_bytes_unref(self->packed);
    self->zone = rota_zone_ref(zone);
    self->input->facts[ROTA_FACT_TIMEZONE] =
        rota_input_keep(self->input, rota_zone_identifier(zone));
    self->packed = pack_input(self->input);
}

/* Slots are stored and shown in milliseconds. The slot is rounded up, and the question down, so
 * that none is found twice or passed over. */
static RotaInstant round_down(RotaInstant instant)
{
    return MAX(instant, 0) / ROTA_MILLISECOND * ROTA_MILLISECOND;
}

static RotaInstant round_up(RotaInstant instant)
{
    return instant > ROTA_NEVER - ROTA_MILLISECOND ? ROTA_NEVER
                                                   : round_down(instant + ROTA_MILLISECOND - 1);
}

static void find_slot(PluginSchedule *self, RotaZone *zone, RotaInstant after)
{
    g_autoptr(GError) error = NULL;
    RotaMessage answer;

    if (zone != self->zone)
        set_zone(self, zone);
    self->after = after;
    g_clear_pointer(&self->failure, g_free);
    self->slot = ask(self, WIRE_NEXT, &answer, &error) ? round_up(answer.second) : ROTA_NEVER;
    self->is_broken = !self->helper->process;
    self->expires = error ? rota_clock_uptime() + FAILURE_LIFETIME : ROTA_NEVER;
    if (error)
        self->failure = g_strdup_printf("schedule plugin \"%s\": %s", self->helper->plugin->name,
                                        error->message);
}

static RotaInstant next(RotaSlotSource *source, RotaZone *zone, RotaInstant after, GError **error)
{
    PluginSchedule *self = (PluginSchedule *)source;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->helper->lock);
    bool is_known = self->is_broken || (zone == self->zone && round_down(after) == self->after);

    if (round_up(after) == ROTA_NEVER)
        return ROTA_NEVER;
    if (!is_known || rota_clock_uptime() >= self->expires)
        find_slot(self, zone, round_down(after));
    if (self->failure)
        rota_error_set(error, ROTA_ERROR_FAILED, "%s", self->failure);
    return self->slot > after ? self->slot : ROTA_NEVER;
}

static void clear_schedule(gpointer data)
{
    PluginSchedule *self = data;

    schedule_helper_unref(self->helper);
    rota_input_free(self->input);
    rota_zone_unref(self->zone);
    g_bytes_unref(self->packed);
    g_free(self->failure);
}

static bool check(PluginSchedule *self, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->helper->lock);
    RotaMessage answer;

    return ask(self, WIRE_CHECK, &answer, error);
}

RotaSlotSource *plugin_schedule_open(ScheduleHelper *helper, const ScheduleSpec *spec,
                                     GError **error)
{
    PluginSchedule *self = g_atomic_rc_box_new0(PluginSchedule);

    self->source = (RotaSlotSource){ .next = next, .clear = clear_schedule };
    self->helper = g_atomic_rc_box_acquire(helper);
    self->input = rota_input_new(helper->plugin, &(RotaRunFacts){ .dir = spec->dir });

    bool is_resolved = rota_input_resolve(self->input, &spec->settings, error);
    set_zone(self, spec->zone);
    if (is_resolved && (spec->skips_check || check(self, error)))
        return &self->source;
    rota_slot_source_unref(&self->source);
    return NULL;
}
