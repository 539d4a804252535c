/* Fuzzes the control socket of a daemon inside this process. An input is a client's request. */

#include <glib-unix.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/socket.h"
#include "daemon/reloader.h"
#include "fuzz.h"
#include "lib/base/json.h"
#include "lib/base/log.h"
#include "lib/base/paths.h"

/* None of them does anything: their plugin only looks at its options. */
static const char jobs_yaml[] =
    "history: {runs: 5}\n"
    "defaults: {plugin: typed}\n"
    "jobs:\n"
    "  first: {schedule: '0 0 0 1 1 * 2199', with: {label: a, password: b}}\n"
    "  second: {after: first, mode: thread, with: {label: b}}\n";

static Daemon live;
static Systemd *systemd;

static void drop_line(const RotaLogLine *line G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
}

static void on_stopped(bool clean G_GNUC_UNUSED, gpointer has_stopped)
{
    *(bool *)has_stopped = true;
}

static void stop_daemon(void)
{
    bool has_stopped = false;

    jobs_stop(live.jobs, 0, on_stopped, &has_stopped);
    while (!has_stopped)
        g_main_context_iteration(NULL, TRUE);
    jobs_free(live.jobs);
    store_close(live.store);
}

static Config *load_jobs(void)
{
    g_autofree char *plugins = rota_path_of_helper("../../tests/plugins/.libs");
    g_autofree char *path = scratch_write("rota.yaml", jobs_yaml, strlen(jobs_yaml));
    g_autoptr(GError) error = NULL;

    g_setenv("ROTA_PLUGIN_PATH", plugins, TRUE);

    Config *config = reloader_load(live.reloader, path, &error);
    g_assert_no_error(error);
    return config;
}

static void start_daemon(void)
{
    g_unsetenv("NOTIFY_SOCKET");
    rota_log_set_handler(drop_line, NULL);
    live = (Daemon){
        .folder = scratch_folder(),
        .scheduler = rota_scheduler_new(NULL, NULL),
        .events = rota_events_new(),
        .node = "fuzz",
        .abandoned = abandoned_calls_new(),
    };
    systemd = systemd_new(live.scheduler, -1);
    live.reloader = reloader_new(live.scheduler, systemd, NULL);

    g_autoptr(Config) config = load_jobs();
    StoreSetup store = { .folder = live.folder, .limits = config->history };
    live.store = store_open(&store, live.scheduler, live.events, NULL);

    JobsSetup jobs = { live.scheduler, live.events, live.store, live.node, .max_running = 4 };
    live.jobs = jobs_new(&jobs, config);
    reloader_attach(live.reloader, &live);
    g_assert_cmpint(atexit(stop_daemon), ==, 0);
}

/* Whether the daemon may rightly keep a client waiting. */
static bool may_be_endless(const char *line)
{
    g_autoptr(json_t) request = json_parse_object(line, NULL);
    json_t *arguments = request ? json_object_of(request, "arguments") : NULL;

    return arguments && (json_object_get(arguments, "follow") ||
                         g_strcmp0(json_text_of(request, "operation"), "trace") == 0);
}

static gboolean gather(int fd, GIOCondition condition G_GNUC_UNUSED, gpointer answer)
{
    char bytes[4096];
    ssize_t size = read(fd, bytes, sizeof bytes);

    g_string_append_len(answer, bytes, MAX(size, 0));
    return G_SOURCE_CONTINUE;
}

/* Sends the request, and gathers the answer until the daemon hangs up or the client has to. */
static char *ask(const GString *request, bool is_endless)
{
    GString *answer = g_string_new(NULL);
    GQueue connections = G_QUEUE_INIT;
    int ends[2];

    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
    g_assert_no_errno((int)write(ends[1], request->str, request->len));
    connection_open(&live, ends[0], "fuzzer", &connections);

    unsigned reader = g_unix_fd_add(ends[1], G_IO_IN, gather, answer);
    while (connections.length && (!is_endless || g_main_context_pending(NULL)))
        g_main_context_iteration(NULL, TRUE);
    if (connections.length)
        connection_close(connections.head->data);
    for (size_t had = SIZE_MAX; had != answer->len; gather(ends[1], G_IO_IN, answer))
        had = answer->len;
    g_source_remove(reader);
    close(ends[1]);
    return g_string_free(answer, FALSE);
}

/* A greeting, any number of objects, and one end or error. */
static void check_answer(const char *answer, bool is_endless)
{
    g_auto(GStrv) lines = g_strsplit(answer, "\n", 0);
    char **line = lines + 1;

    check_printable(answer);
    g_assert_true(*answer == PREFIX_GREETING);
    for (; **line == PREFIX_OBJECT; line++)
        json_decref(json_parse_object(*line + 1, NULL));
    if (**line == PREFIX_ERROR) {
        g_autoptr(json_t) error = json_parse_object(*line++ + 1, NULL);
        g_assert_nonnull(json_text_of(error, "message"));
    } else if (**line || !is_endless) {
        g_assert_true(**line == PREFIX_END);
        line++;
    }
    g_assert_true(**line == '\0' && !line[1]);
}

/* What a socket takes in one write. */
#define MOST_AT_ONCE ((size_t)16 << 10)

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(GString) request =
        g_string_new_len((const char *)bytes, (gssize)MIN(size, MOST_AT_ONCE));

    if (!live.jobs)
        start_daemon();
    g_string_append_c(request, '\n');

    bool is_endless = may_be_endless(request->str);
    g_autofree char *answer = ask(request, is_endless);
    check_answer(answer, is_endless);
    return 0;
}
