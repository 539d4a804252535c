/* Commands and process mode: the supervisor executes the run, and it goes on without this daemon.
 */

#include <errno.h>
#include <fcntl.h>

#include "lib/base/error.h"
#include "lib/base/paths.h"
#include "runners/execution.h"
#include "supervisor/helper.h"

/* The listener's note, the run's own secrets, and the guesses among them. */
#define NOTE_TYPE "(ayaayaay)"

/* What the listener has saved, what the mask holds back of each stream, the results as JSON, and
 * why one was refused. */
#define SUMMARY_TYPE "(ayayaymaymay)"

/* The supervisor keeps a run's messages until it gets a summary of them. One is made after so many
 * bytes, and after more if it is large itself. */
enum { SUMMARY_SPACING = 256 << 10, MESSAGE_OVERHEAD = 100 };

/* A log that is further behind than this drops lines anyway. */
enum { MOST_UNLOGGED = 4 << 20 };

struct Supervised {
    Runners *runners;
    GList link; /* in Runners.supervised */
    int64_t id;

    /* It has the first until the run finishes, and then the second if there may be more output. */
    Execution *execution;
    Background *background;
    bool may_print;
    int64_t helper_key; /* 0 for none */

    size_t unsummarized;
    GVariant *summary; /* not yet sent; NULL for none */
    int64_t summary_sequence;
    int64_t must_be_logged; /* the sequence for which it waits; 0 until that is known */
};

static void send_order(const Supervised *self, RotaMessage order)
{
    link_send(self->runners->link, self->id, &order, -1);
}

static void supervised_free(Supervised *self)
{
    link_unlisten(self->runners->link, self->id);
    g_queue_unlink(&self->runners->supervised, &self->link);
    g_clear_pointer(&self->summary, g_variant_unref);
    g_free(self);
}

/* Summaries */

static GVariant *variant_of_held(const GString *held)
{
    return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, held ? held->str : NULL,
                                     held ? held->len : 0, 1);
}

static GVariant *summarize(const Supervised *self)
{
    const Execution *execution = self->execution;
    const Mask *mask = execution ? &execution->mask : NULL;
    g_autoptr(GBytes) saved = execution ? execution->listener->save(execution->data)
                                        : background_save(self->background, &mask);
    g_autoptr(Values) results = execution ? results_get(&execution->results) : NULL;

    return g_variant_ref_sink(g_variant_new("(@ay@ay@aym^aym^ay)", variant_of_bytes(saved),
                                            variant_of_held(mask->held[0]),
                                            variant_of_held(mask->held[1]), values_json(results),
                                            execution ? execution->results.refusal : NULL));
}

static void send_summary(const Supervised *self, GVariant *summary, int64_t sequence)
{
    RotaMessage order = message_of_variant(ORDER_SUMMARY, summary);

    order.first = sequence;
    send_order(self, order);
}

static void renew_summary(Supervised *self, int64_t sequence)
{
    if (self->summary)
        send_summary(self, self->summary, self->summary_sequence);
    g_clear_pointer(&self->summary, g_variant_unref);
    self->summary = summarize(self);
    self->summary_sequence = sequence;
}

/* A summary is sent only once the log has got well past it. So the next daemon hears all that the
 * log lacks, from the start of a line. A private supervisor has no next daemon. */
static void count_message(Supervised *self, const RotaMessage *message, int64_t sequence)
{
    const SupervisorLink *link = self->runners->link;
    size_t spacing =
        MAX(SUMMARY_SPACING, self->summary ? 2 * g_variant_get_size(self->summary) : 0);

    self->unsummarized += message->size + MESSAGE_OVERHEAD;
    if (self->unsummarized < spacing)
        return;
    if (!self->must_be_logged)
        self->must_be_logged = sequence;
    if (link_is_private(link))
        send_order(self, (RotaMessage){ ORDER_SUMMARY, .first = sequence });
    else if (link_is_logged(link, self->must_be_logged) ||
             self->unsummarized > spacing + MOST_UNLOGGED)
        renew_summary(self, sequence);
    else
        return;
    self->unsummarized = 0;
    self->must_be_logged = 0;
}

/* The helper that a job's next run may have, as job state. */
typedef struct {
    SupervisorLink *link;
    int64_t key;
} KeptHelper;

static void dismiss_helper(gpointer data)
{
    const KeptHelper *kept = data;

    link_send(kept->link, 0, &(RotaMessage){ ORDER_DISMISS, .first = kept->key }, -1);
}

static void keep_helper(const Supervised *self)
{
    KeptHelper kept = { self->runners->link, self->helper_key };

    job_cache_keep(self->execution,
                   &(RotaJobState){ g_memdup2(&kept, sizeof kept), dismiss_helper });
}

/* Reports */

static void take_stopping(Execution *execution, const RotaMessage *message)
{
    g_autofree char *reason = message_text(message);
    RotaStatus status = (RotaStatus)message->first;

    if (!execution->stop && execution->listener->stopping)
        execution->listener->stopping(execution->data, status, reason);
    execution_stop(execution, status, reason);
}

static void take_end(Supervised *self, const RotaMessage *message)
{
    Execution *execution = self->execution;

    report_message(execution, message);
    if (self->helper_key)
        keep_helper(self);
    if (link_is_private(self->runners->link))
        send_order(self, (RotaMessage){ .kind = ORDER_CONFIRM });
    else if (execution->listener->ended_at)
        execution->listener->ended_at(execution->data, message->second);
    execution_finish(execution);
}

static void end_background(Supervised *self, const char *why_early)
{
    background_end(self->background, why_early);
    supervised_free(self);
}

static void take_loss(Supervised *self)
{
    static const char why[] = SUPERVISOR_PROGRAM " has ended";

    if (!self->execution) {
        end_background(self, why);
        return;
    }
    self->may_print = false;
    execution_conclude(self->execution, ENDING_FAILED, why);
    execution_finish(self->execution);
}

static void take_report(Supervised *self, const RotaMessage *message)
{
    Execution *execution = self->execution;
    g_autofree char *why_early = message->kind == REPORT_CLOSED ? message_text(message) : NULL;

    if (message->kind == REPORT_LEFT)
        self->may_print = message->first;
    if (!execution &&
        (message->kind == REPORT_CLOSED || (message->kind == WIRE_END && !self->may_print)))
        end_background(self, why_early);
    else if (!execution && message->kind == WIRE_END)
        background_end_line(self->background);
    else if (execution && message->kind == REPORT_LEFT)
        report_message(execution, &(RotaMessage){ ROTA_MESSAGE_LEFT, .fd = -1 });
    else if (execution && message->kind == REPORT_STOPPING)
        take_stopping(execution, message);
    else if (execution && message->kind == WIRE_END)
        take_end(self, message);
}

static void on_message(gpointer data, const RotaMessage *message, int64_t sequence)
{
    Supervised *self = data;

    if (!message) {
        take_loss(self);
    } else if (message->kind >= ROTA_MESSAGE_KINDS) {
        take_report(self, message);
    } else {
        if (self->execution)
            report_message(self->execution, message);
        else
            background_take(self->background, message);
        count_message(self, message, sequence);
    }
}

bool supervised_may_print(const Supervised *self)
{
    return self && self->may_print;
}

void supervised_go_on(Supervised *self, Background *background)
{
    self->background = background;
}

/* The runner */

static Supervised *supervised_new(Runners *runners, int64_t id, Execution *execution)
{
    Supervised *self = g_new(Supervised, 1);

    *self = (Supervised){ runners, { .data = self }, .execution = execution };
    self->id = link_listen(runners->link, id, on_message, self);
    g_queue_push_tail_link(&runners->supervised, &self->link);
    if (execution)
        execution->supervised = self;
    return self;
}

static GVariant *variant_of_texts(const GPtrArray *texts)
{
    return g_variant_new_bytestring_array(texts ? (const char *const *)texts->pdata : NULL,
                                          texts ? texts->len : 0);
}

static GBytes *make_note(const Supervised *self)
{
    const Execution *execution = self->execution;
    const RotaRunInput *input = execution->input;

    if (link_is_private(self->runners->link))
        return NULL;

    g_autoptr(GBytes) note = execution->listener->held(execution->data, self->id);
    g_autoptr(GVariant) both = g_variant_ref_sink(
        g_variant_new("(@ay@aay@aay)", variant_of_bytes(note), variant_of_texts(input->secrets),
                      variant_of_texts(input->guesses)));
    return g_variant_get_data_as_bytes(both);
}

/* `order` has only what is particular to a helper. It takes `image_fd`, which is -1 unless that is
 * attached. */
static void send_start(const Supervised *self, Order order, GBytes *work, ImageSource image,
                       int image_fd)
{
    const Execution *execution = self->execution;
    const RunParams *params = &execution->params;
    g_autoptr(GBytes) note = make_note(self);

    order.timeout = params->job->policy.timeout;
    order.began = execution->began;
    order.grace = params->job->policy.grace;
    order.safe_until = params->is_leased ? params->safe_until : ROTA_NEVER;
    order.limits = params->job->policy.limits;
    order.split_output = params->split_output;
    order.tag = execution->input->facts[ROTA_FACT_TAG];
    order.dir = execution->input->facts[ROTA_FACT_DIR];
    order.work = work;
    order.note = note;

    g_autoptr(GBytes) packed = order_pack(&order);
    RotaMessage message = message_of_bytes(ORDER_START, image, packed);
    link_send(self->runners->link, self->id, &message, image_fd);
}

/* The plugin's own steps may have had something to say. */
static void start_command(Execution *execution)
{
    Supervised *self = supervised_new(execution->runners, 0, execution);

    send_start(self, (Order){ 0 }, execution->command, IMAGE_NONE, -1);
    if (execution->has_reported && !link_is_private(self->runners->link)) {
        g_autoptr(GVariant) summary = summarize(self);

        send_summary(self, summary, 0);
    }
}

/* What a run leaves in its helper must not count against another job's limits, nor print a secret
 * where that is not masked. */
static bool may_share_helper(const Execution *execution)
{
    return execution->params.cache && !execution->input->secrets &&
           !limits_are_set(&execution->params.job->policy.limits);
}

static ImageSource find_image(const Runners *runners, const RotaPluginInfo *plugin)
{
    if (rota_image_fd(plugin->image) < 0)
        return IMAGE_NONE;
    return runners->attached_plugin == plugin->id ? IMAGE_LAST_ATTACHED : IMAGE_ATTACHED;
}

static bool start_in_helper(Execution *execution, GError **error)
{
    const RotaPluginInfo *plugin = execution->input->plugin;
    ImageSource image = find_image(execution->runners, plugin);
    int image_fd = -1;

    if (image == IMAGE_ATTACHED) {
        if ((image_fd = fcntl(rota_image_fd(plugin->image), F_DUPFD_CLOEXEC, 0)) < 0)
            return rota_throw(error, ROTA_ERROR_FAILED, "cannot start a helper: %s",
                              g_strerror(errno));
        execution->runners->attached_plugin = plugin->id;
    }

    Supervised *self = supervised_new(execution->runners, 0, execution);
    g_autofree KeptHelper *kept = job_cache_take(execution).bytes;
    g_autofree char *helper = rota_path_of_helper(HELPER_PROGRAM);
    g_autoptr(GBytes) input = pack_input(execution->input);

    self->helper_key = kept ? kept->key : self->id;
    send_start(self,
               (Order){ .helper = helper,
                        .plugin_path = plugin->path,
                        .plugin_name = plugin->name,
                        .helper_key = self->helper_key,
                        .plugin_key = may_share_helper(execution) ? plugin->id : 0,
                        .expires = execution->expires },
               input, image, image_fd);
    return true;
}

static bool start(Execution *execution, GError **error)
{
    Runners *runners = execution->runners;

    if (!runners->link && !(runners->link = link_new_private(runners->scheduler, error)))
        return false;
    if (!execution->command)
        return start_in_helper(execution, error);
    start_command(execution);
    return true;
}

/* The link's turns do the work. */
static RotaPause turn(Execution *execution G_GNUC_UNUSED)
{
    return pause_for(NULL, 0, ROTA_NEVER);
}

static void stop(Execution *execution)
{
    const char *reason = execution->stop_reason;
    RotaDuration grace = execution->stop == STOP_ASKED ? execution->params.job->policy.grace : 0;

    send_order(execution->supervised, (RotaMessage){ ORDER_STOP,
                                                     { execution->stop_status },
                                                     { grace },
                                                     reason,
                                                     reason ? strlen(reason) : 0 });
}

static void confirm_sync(Execution *execution, int64_t number)
{
    send_order(execution->supervised, (RotaMessage){ ORDER_SYNCED, .first = number });
}

static void clear(Execution *execution)
{
    Supervised *self = g_steal_pointer(&execution->supervised);

    if (self && self->background)
        self->execution = NULL;
    else if (self)
        supervised_free(self);
}

const Runner supervised_runner = { sizeof(Execution), start, turn, stop, confirm_sync, clear };

void execution_set_safe_until(Execution *execution, RotaUptime time)
{
    execution->params.safe_until = time;
    if (execution->supervised)
        send_order(execution->supervised, (RotaMessage){ ORDER_SAFE_UNTIL, .first = time });
}

void supervised_leave_all(Runners *runners)
{
    for (Supervised *self; (self = g_queue_peek_head(&runners->supervised));) {
        if (self->execution) {
            execution_free(self->execution);
        } else {
            background_leave(self->background);
            supervised_free(self);
        }
    }
}

/* Taking over from the last daemon */

static void free_inherited(gpointer data)
{
    InheritedRun *run = data;

    g_bytes_unref(run->note);
    g_bytes_unref(run->saved);
    g_variant_unref(run->whole_note);
    g_variant_unref(run->summary);
    g_free(run);
}

/* No bytes give a variant of empty members. */
static GVariant *unpack_member(GVariant *tuple, size_t index, const char *type)
{
    g_autoptr(GBytes) bytes = bytes_in_variant(tuple, index);

    return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, FALSE));
}

static InheritedRun *inherit(const HeldReport *held)
{
    g_autoptr(GVariant) note = unpack_member(held->report, 3, NOTE_TYPE);
    GVariant *summary = unpack_member(held->report, 4, SUMMARY_TYPE);
    gboolean has_ended, is_confirmed, has_late_output;

    g_variant_get(held->report, HELD_TYPE, &has_ended, &is_confirmed, &has_late_output, NULL, NULL);

    InheritedRun run = { held->id,
                         has_ended,
                         is_confirmed,
                         has_late_output,
                         bytes_in_variant(note, 0),
                         bytes_in_variant(summary, 0),
                         g_variant_ref(note),
                         summary };
    return g_memdup2(&run, sizeof run);
}

GPtrArray *runners_inherit(Runners *runners)
{
    GPtrArray *runs = g_ptr_array_new_with_free_func(free_inherited);
    g_autoptr(GArray) held = runners->link ? link_take_held(runners->link) : NULL;

    for (unsigned i = 0; held && i < held->len; i++)
        g_ptr_array_add(runs, inherit(&g_array_index(held, HeldReport, i)));
    return runs;
}

static void restore_mask(Mask *mask, const InheritedRun *run)
{
    g_autoptr(GVariant) list = g_variant_get_child_value(run->whole_note, 1);
    g_autofree const char **texts = g_variant_get_bytestring_array(list, NULL);
    g_autoptr(GPtrArray) secrets = g_ptr_array_new();

    for (const char **text = texts; *text; text++)
        g_ptr_array_add(secrets, (gpointer)*text);
    mask_set_own(mask, secrets->len ? secrets : NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(mask->held); i++) {
        g_autoptr(GVariant) held = g_variant_get_child_value(run->summary, 1 + i);

        if (g_variant_get_size(held))
            mask->held[i] =
                g_string_new_len(g_variant_get_data(held), (gssize)g_variant_get_size(held));
    }
}

Execution *runners_adopt(Runners *runners, const InheritedRun *run, const RunParams *params,
                         const RunListener *listener, gpointer data)
{
    Execution *execution = execution_new(runners, &supervised_runner, params, listener, data);
    const char *results, *refusal;

    execution->has_started = true;
    poll_task_wake(&execution->task, ROTA_PRIORITY_NORMAL);
    supervised_new(runners, run->id, execution);
    restore_mask(&execution->mask, run);
    g_variant_get(run->summary, "(ayayaym^&aym^&ay)", NULL, NULL, NULL, &results, &refusal);
    g_variant_get_child(run->whole_note, 2, "^aay", &execution->results.guesses);
    results_restore(execution, results, refusal);
    return execution;
}

void runners_adopt_background(Runners *runners, const InheritedRun *run,
                              const BackgroundListener *listener, gpointer data)
{
    Mask mask = { .shared = runners->secrets };

    restore_mask(&mask, run);
    supervised_new(runners, run->id, NULL)->background = background_new(&mask, listener, data);
}

void runners_confirm(Runners *runners, int64_t id)
{
    link_send(runners->link, id, &(RotaMessage){ .kind = ORDER_CONFIRM }, -1);
}

void runners_discard(Runners *runners, const InheritedRun *run)
{
    link_send(runners->link, run->id, &(RotaMessage){ ORDER_STOP, .first = ROTA_STATUS_CANCELLED },
              -1);
    runners_confirm(runners, run->id);
}
