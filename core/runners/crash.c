/* Catches fatal signals and exit(). Whatever runs after one takes no lock and allocates nothing. */

#include "runners/crash.h"

#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/bounds.h"
#include "lib/base/digits.h"
#include "lib/base/print.h"
#include "runners/std-streams.h"

enum {
    SIGNAL_STACK_SIZE = 64 << 10,
    MOST_FRAMES = 64,
    REPORT_TIMEOUT = 5, /* seconds; the log's reader may have stalled */
};

static const int fatal_signals[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP };

/* A plugin that this process has mapped. Like its code, it is never freed. */
typedef struct LoadedPlugin {
    struct LoadedPlugin *next;
    uintptr_t start, end;
    char *name;
    uint64_t digest;
    char job[4 * LONGEST_JOB_NAME + 1]; /* of its latest run, in UTF-8 */
    int64_t run;
} LoadedPlugin;

/* Signal handlers can be handed nothing. */
static struct {
    pid_t pid; /* a child that a plugin forks inherits the handlers, which must ignore it */
    CrashFunc func;
    gpointer data;
    struct sigaction previous[NSIG];
    LoadedPlugin *_Atomic plugins;
    atomic_bool is_reporting;
} handler;

static _Thread_local const PluginCall *current_call;

static const LoadedPlugin *find_plugin_on_stack(void)
{
    void *frames[MOST_FRAMES];
    int count = handler.plugins ? backtrace(frames, MOST_FRAMES) : 0;

    for (int i = 0; i < count; i++) {
        for (const LoadedPlugin *plugin = handler.plugins; plugin; plugin = plugin->next) {
            if ((uintptr_t)frames[i] > plugin->start && (uintptr_t)frames[i] <= plugin->end)
                return plugin;
        }
    }
    return NULL;
}

static Crash blame(const char *cause)
{
    const PluginCall *call = current_call;

    if (call)
        return (Crash){ call->plugin->name, rota_image_digest(call->plugin->image), call->job,
                        call->run, cause };

    const LoadedPlugin *plugin = find_plugin_on_stack();
    return plugin ? (Crash){ plugin->name, plugin->digest, plugin->job, plugin->run, cause }
                  : (Crash){ .cause = cause };
}

void crash_describe(const Crash *crash, char *text, size_t size)
{
    g_strlcat(text, crash->plugin ? "plugin \"" : "a plugin's library ", size);
    if (crash->plugin) {
        g_strlcat(text, crash->plugin, size);
        g_strlcat(text, "\" ", size);
    }
    g_strlcat(text, crash->cause, size);
}

void crash_report_plainly(const Crash *crash, gpointer data G_GNUC_UNUSED)
{
    char text[1024];

    g_strlcpy(text, crash->job ? crash->job : "rota", sizeof text);
    g_strlcat(text, ": error: ", sizeof text);
    crash_describe(crash, text, sizeof text);
    g_strlcat(text, "\n", sizeof text);
    write_all(STDERR_FILENO, text, strlen(text));
}

static bool is_watching(void)
{
    return handler.func && getpid() == handler.pid;
}

/* Of threads that fail together the first reports, and the others wait for the end. */
static void begin_report(void)
{
    alarm(REPORT_TIMEOUT);
    if (atomic_exchange(&handler.is_reporting, true))
        sleep(REPORT_TIMEOUT);
    std_streams_rescue();
}

static void report_signal(int number)
{
    char cause[32];

    g_stpcpy(g_stpcpy(cause, "crashed with SIG"), sigabbrev_np(number));
    begin_report();

    Crash crash = blame(cause);
    if (crash.plugin)
        handler.func(&crash, handler.data);
}

/* A signal from outside is no plugin's fault, but for the SIGABRT with which systemd's watchdog
 * ends a step that is stuck. The one that is raised here arrives on return, so a core dump shows
 * the place of the fault. */
static void on_signal(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    bool is_from_outside = info->si_code <= 0 && info->si_pid != getpid();

    if (is_watching() && (!is_from_outside || number == SIGABRT))
        report_signal(number);
    sigaction(number, &handler.previous[number], NULL);
    raise(number);
}

static void fail_exit(const char *cause)
{
    if (!is_watching() || (!current_call && !handler.plugins))
        return;
    begin_report();

    Crash crash = blame(cause);
    handler.func(&crash, handler.data);
    fflush(stdout);
    _exit(EXIT_FAILURE);
}

static void on_exit_call(int status, void *data G_GNUC_UNUSED)
{
    char cause[32];

    g_stpcpy(rota_digits(g_stpcpy(cause, "called exit("), (uint8_t)status, 1), ")");
    fail_exit(cause);
}

static void on_quick_exit_call(void)
{
    fail_exit("called quick_exit()");
}

void crash_set_handler(CrashFunc func, gpointer data)
{
    struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK };

    handler.func = func;
    handler.data = data;
    if (handler.pid)
        return;
    handler.pid = getpid();
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &handler.previous[fatal_signals[i]]);
    on_exit(on_exit_call, NULL);
    at_quick_exit(on_quick_exit_call);
}

static void free_signal_stack(gpointer memory)
{
    sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
    g_free(memory);
}

/* After a stack overflow the handler needs a stack of its own. A sanitizer brings one. */
static void provide_signal_stack(void)
{
    static GPrivate memory = G_PRIVATE_INIT(free_signal_stack);
    static _Thread_local bool is_provided;
    stack_t present;

    if (is_provided)
        return;
    is_provided = true;
    if (sigaltstack(NULL, &present) != 0 || !(present.ss_flags & SS_DISABLE))
        return;

    stack_t stack = { .ss_sp = g_malloc(SIGNAL_STACK_SIZE), .ss_size = SIGNAL_STACK_SIZE };
    g_private_set(&memory, stack.ss_sp);
    sigaltstack(&stack, NULL);
}

const PluginCall *crash_enter(const PluginCall *call)
{
    const PluginCall *outer = current_call;

    provide_signal_stack();
    current_call = call;
    return outer;
}

void crash_leave(const PluginCall *outer)
{
    current_call = outer;
}

/* Widens the plugin's range from one address to the segment that holds it. */
static int find_segment(struct dl_phdr_info *object, size_t size G_GNUC_UNUSED, void *data)
{
    LoadedPlugin *plugin = data;

    for (unsigned i = 0; i < object->dlpi_phnum; i++) {
        uintptr_t start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
        uintptr_t end = start + object->dlpi_phdr[i].p_memsz;

        if (object->dlpi_phdr[i].p_type == PT_LOAD && plugin->start >= start &&
            plugin->start < end) {
            plugin->start = start;
            plugin->end = end;
            return true;
        }
    }
    return false;
}

static void set_latest(LoadedPlugin *plugin, const PluginCall *call)
{
    g_strlcpy(plugin->job, call->job, sizeof plugin->job);
    plugin->run = call->run;
}

void crash_add_plugin(const PluginCall *call, uintptr_t address)
{
    LoadedPlugin *plugin = g_new0(LoadedPlugin, 1);
    void *frame;

    /* Its first call loads the unwinder, which a signal handler must not. */
    backtrace(&frame, 1);

    plugin->start = address;
    dl_iterate_phdr(find_segment, plugin);
    plugin->name = g_strdup(call->plugin->name);
    plugin->digest = rota_image_digest(call->plugin->image);
    set_latest(plugin, call);
    plugin->next = handler.plugins;
    handler.plugins = plugin;
}

void crash_set_latest_run(const PluginCall *call)
{
    uint64_t digest = rota_image_digest(call->plugin->image);

    for (LoadedPlugin *plugin = handler.plugins; plugin; plugin = plugin->next) {
        if (plugin->digest == digest)
            set_latest(plugin, call);
    }
}
