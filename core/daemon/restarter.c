/* Runs the daemon's own command line again, with a variable that makes it only read the file. */

#include "daemon/restarter.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "daemon/limit-check.h"
#include "daemon/supervision.h"
#include "lib/base/digest.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/module.h"
#include "lib/base/thread.h"
#include "lib/plugin/process.h"
#include "runners/catalog.h"
#include "supervisor/poll-task.h"
#include "web/web.h"

/* The protocol's version, a digest of the cluster's URL and Daemon.web_port, with spaces between.
 */
#define CHECK_VARIABLE "ROTA_RESTART_CHECK"

enum { LONGEST_COMPLAINT = 64 << 10 };

typedef struct {
    RestartFunc func;
    gpointer data;
} RestartWaiter;

struct Restarter {
    const Daemon *daemon;
    char **words;
    RotaFunc on_sound;
    gpointer data;

    GArray *waiters; /* empty unless a check is under way */
    RotaProcess process;
    int output_fd;
    GString *output;
    struct pollfd watched[2];
    PollTask task;
};

static uint64_t digest_of_url(const Config *config)
{
    return rota_digest_text(ROTA_DIGEST_START, config->cluster.url ? config->cluster.url : "");
}

/* The running daemon's end */

static void answer(Restarter *self, const GError *error)
{
    if (error)
        rota_log_about(ROTA_LOG_ERROR, NULL, 0, "not restarted: %s", error->message);
    else
        self->on_sound(self->daemon->scheduler, self->data);
    for (unsigned i = 0; i < self->waiters->len; i++) {
        const RestartWaiter *waiter = &g_array_index(self->waiters, RestartWaiter, i);

        waiter->func(error, waiter->data);
    }
    g_array_set_size(self->waiters, 0);
}

static void judge(Restarter *self, GError **error)
{
    int status = self->process.status;
    g_autofree char *end = rota_process_describe_end(status);
    const char *complaint = g_strchomp(self->output->str);

    if (jobs_are_stopping(self->daemon->jobs))
        rota_error_set(error, ROTA_ERROR_FAILED, "the daemon is stopping");
    else if (status == W_EXITCODE(STATUS_USAGE, 0))
        rota_error_set(error, ROTA_ERROR_INVALID, "%s", complaint);
    else if (status == W_EXITCODE(STATUS_FAILED, 0) && g_str_has_prefix(complaint, "rota: "))
        rota_error_set(error, ROTA_ERROR_FAILED, "%s", complaint + strlen("rota: "));
    else if (status != 0)
        rota_error_set(error, ROTA_ERROR_FAILED, "the installed rota %s%s%s", end,
                       *complaint ? ": " : "", complaint);
}

static void keep_output(gpointer data, const RotaMessage *output)
{
    GString *kept = data;

    if (kept->len < LONGEST_COMPLAINT)
        g_string_append_len(kept, output->bytes, (gssize)output->size);
}

static RotaPause take_turn(gpointer data)
{
    Restarter *self = data;
    g_autoptr(GError) error = NULL;
    bool has_exited = rota_process_reap(&self->process, false);

    rota_pipe_drain(&self->output_fd, STDERR_FILENO, keep_output, self->output);
    if (!has_exited) {
        self->watched[0] = (struct pollfd){ .fd = self->process.pidfd, .events = POLLIN };
        self->watched[1] = (struct pollfd){ .fd = self->output_fd, .events = POLLIN };
        return pause_for(self->watched, G_N_ELEMENTS(self->watched),
                         rota_scheduler_now(self->daemon->scheduler) + ROTA_PROCESS_POLL);
    }
    descriptor_close(&self->output_fd);
    judge(self, &error);
    answer(self, error);
    poll_task_clear(&self->task);
    return PAUSE_END;
}

static bool start_check(Restarter *self, GError **error)
{
    g_auto(GStrv) command = supervision_command(self->words);
    g_autofree char *value =
        g_strdup_printf("%d %" PRIu64 " %u", PROTOCOL_VERSION,
                        digest_of_url(jobs_config(self->daemon->jobs)), self->daemon->web_port);
    g_auto(GStrv) variables = g_environ_setenv(g_get_environ(), CHECK_VARIABLE, value, TRUE);
    g_auto(Descriptor) write_end = -1;
    int failure = rota_pipe_open(&self->output_fd, &write_end) ? 0 : errno;
    RotaLaunch launch = { command[0], command, variables, .fds = { -1, -1, write_end },
                          .fd_count = 3 };

    g_string_truncate(self->output, 0);
    if (!failure && !(failure = rota_process_start(&self->process, &launch)))
        return true;
    descriptor_close(&self->output_fd);
    return rota_throw(error, ROTA_ERROR_FAILED, "cannot start %s: %s", command[0],
                      rota_start_strerror(failure));
}

void restarter_ask(Restarter *self, RestartFunc func, gpointer data)
{
    g_autoptr(GError) error = NULL;

    g_array_append_val(self->waiters, ((RestartWaiter){ func, data }));
    if (self->waiters->len > 1)
        return;
    if (start_check(self, &error))
        poll_task_wake(&self->task, ROTA_PRIORITY_NORMAL);
    else
        answer(self, error);
}

Restarter *restarter_new(const Daemon *daemon, char **words, RotaFunc on_sound, gpointer data)
{
    Restarter *self = g_new(Restarter, 1);

    *self = (Restarter){ daemon,
                         words,
                         on_sound,
                         data,
                         g_array_new(FALSE, FALSE, sizeof(RestartWaiter)),
                         .output_fd = -1,
                         .output = g_string_new(NULL) };
    poll_task_init(&self->task, daemon->scheduler, ROTA_PRIORITY_NORMAL, take_turn, self);
    return self;
}

void restarter_free(Restarter *self)
{
    if (self->waiters->len) {
        rota_process_signal(&self->process, SIGKILL);
        rota_process_reap(&self->process, true);
    }
    poll_task_clear(&self->task);
    descriptor_close(&self->output_fd);
    g_string_free(self->output, TRUE);
    g_array_unref(self->waiters);
    g_free(self);
}

/* The installed rota's end */

bool restart_check_is_wanted(void)
{
    return g_getenv(CHECK_VARIABLE) != NULL;
}

static bool check_cluster(const Config *config, uint64_t url_digest, GError **error)
{
    return digest_of_url(config) == url_digest ||
           rota_invalid(error,
                        "%s: the \"url\" of \"cluster\" has changed, and runs cannot move to "
                        "another store; stop rota and start it again",
                        config->path);
}

/* The running daemon has its own port, so all else is tried on any that is free. */
static bool check_web(WebSpec spec, uint64_t own_port, GError **error)
{
    const WebModule *module = *spec.listen.host ? rota_module_load("web", error) : NULL;

    if (spec.listen.port == own_port)
        spec.listen.port = 0;
    return !*spec.listen.host || (module && module->check(&spec, error));
}

ExitStatus restart_check(const DaemonOptions *options)
{
    g_autoptr(GError) error = NULL;
    char *rest;

    if (!supervision_check_version(g_ascii_strtoll(g_getenv(CHECK_VARIABLE), &rest, 10), &error))
        return complain(STATUS_FAILED, "%s", error->message);

    g_autoptr(Quarantine) quarantine = quarantine_new(options->folder);
    g_autoptr(Catalog) catalog = catalog_new(CATALOG_COPIES);
    catalog_set_quarantine(catalog, quarantine);

    g_autoptr(Config) config =
        config_load_to_run(options->file, catalog_lookup(catalog), NULL, &error);
    if (config && check_cluster(config, g_ascii_strtoull(rest, &rest, 10), &error))
        check_web(daemon_web_spec(options, config), g_ascii_strtoull(rest, NULL, 10), &error);
    return error ? complain_of_file(error) : STATUS_OK;
}
