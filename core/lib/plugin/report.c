/* Takes what a run says of itself, by rota_result() or by the lines of $ROTA_REPORT. */

#include "lib/plugin/report.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/quantity.h"
#include "lib/plugin/run-private.h"

#define FOLDER_PREFIX "/dev/shm/rota-"
#define FILE_NAME "/report"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { LONGEST_LINE = ROTA_LARGEST_RESULT + 64 };

bool rota_result_check(const char *name, const char *value, GError **error)
{
    if (!value_name_is_valid(name))
        return rota_invalid(error, "its name will not do; " VALUE_NAME_RULE);
    if (strlen(name) + strlen(value) > ROTA_LARGEST_RESULT)
        return rota_invalid(error, "it is larger than 64 KiB; pass the name of a file instead");
    return g_utf8_validate(value, -1, NULL) || rota_invalid(error, "it is not text in UTF-8");
}

static bool set_result(RotaRun *run, const char *name, const char *value, GError **error)
{
    if (!rota_result_check(name, value, error))
        return false;

    g_autofree char *pair = g_strconcat(name, "=", value, NULL);
    if (run->host)
        run->host->send(run->host_data,
                        &(RotaMessage){ ROTA_MESSAGE_RESULT, .bytes = pair, .size = strlen(pair) });
    return true;
}

void rota_result(RotaRun *run, const char *name, const char *value)
{
    g_autoptr(GError) error = NULL;

    if (!name || !value)
        run_misuse(run, "gave rota_result() a null %s", name ? "value" : "name");
    else if (!set_result(run, name, value, &error))
        run_misuse(run, "cannot set the result \"%s\": %s", name, error->message);
}

/* Lines */

static bool take_result(RotaRun *run, const char *rest, GError **error)
{
    const char *equals = strchr(rest, '=');

    if (!equals)
        return rota_invalid(error, "write result NAME=VALUE");

    g_autofree char *name = g_strndup(rest, (size_t)(equals - rest));
    return set_result(run, name, equals + 1, error);
}

static bool take_progress(RotaRun *run, const char *rest, GError **error)
{
    char *after_done, *end;
    int64_t done = g_ascii_strtoll(rest, &after_done, 10);
    int64_t total = g_ascii_strtoll(after_done, &end, 10);

    if (after_done == rest || end[strspn(end, BLANKS)] || done < 0 || total < 0)
        return rota_invalid(error, "write whole numbers, as in progress 3 10");
    rota_progress(run, done, total);
    return true;
}

static bool take_checkpoint(RotaRun *run, const char *rest, GError **error G_GNUC_UNUSED)
{
    rota_checkpoint_save(run, rest, strlen(rest));
    return true;
}

/* NULL for none. */
static char *reason_in(const char *rest)
{
    return *rest ? g_strndup(rest, ROTA_LONGEST_MESSAGE) : NULL;
}

static bool take_skip(RotaRun *run, const char *rest, GError **error G_GNUC_UNUSED)
{
    run_intend(run, ENDING_SKIPPED, reason_in(rest), 0);
    return true;
}

static bool take_give_up(RotaRun *run, const char *rest, GError **error G_GNUC_UNUSED)
{
    run_intend(run, ENDING_GAVE_UP, reason_in(*rest ? rest : "it gave up"), 0);
    return true;
}

static bool take_defer(RotaRun *run, const char *rest, GError **error)
{
    g_autofree char *text = g_strchomp(g_strdup(rest));
    RotaDuration delay;

    if (!rota_duration_parse(text, &delay, error))
        return false;
    if (delay < 0 || delay > ROTA_LONGEST_DEFERRAL)
        return rota_invalid(error, "the time must be from 0 to 3650d");
    run_intend(run, ENDING_DEFERRED, NULL, delay);
    return true;
}

/* By a line's first word. `take` gets what follows that and its blanks. */
static const struct {
    const char *word;
    const char *form;
    bool (*take)(RotaRun *run, const char *rest, GError **error);
} line_kinds[] = {
    { "result", "result NAME=VALUE", take_result },
    { "progress", "progress DONE TOTAL", take_progress },
    { "checkpoint", "checkpoint TEXT", take_checkpoint },
    { "skip", "skip REASON", take_skip },
    { "give-up", "give-up REASON", take_give_up },
    { "defer", "defer DURATION", take_defer },
};

static bool take_line(RotaRun *run, const char *line, GError **error)
{
    size_t length = strcspn(line, BLANKS);

    for (size_t i = 0; i < G_N_ELEMENTS(line_kinds); i++) {
        if (strlen(line_kinds[i].word) == length && strncmp(line, line_kinds[i].word, length) == 0)
            return line_kinds[i].take(run, line + length + strspn(line + length, BLANKS), error);
    }

    g_autoptr(GString) forms = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(line_kinds); i++)
        g_string_append_printf(forms, "%s%s",
                               i == 0                             ? ""
                               : i + 1 < G_N_ELEMENTS(line_kinds) ? ", "
                                                                  : " or ",
                               line_kinds[i].form);
    return rota_invalid(error, "write %s", forms->str);
}

/* A quote that was cut short could show half a secret, which no mask would know. */
static void refuse_line(RotaRun *run, const char *line, const char *why)
{
    if (!run->has_failed)
        run_set_failure(run, g_strdup_printf("rota does not understand a line of $ROTA_REPORT "
                                             "(%s): \"%s\"",
                                             why, line));
}

static void end_line(GString *line, RotaRun *run)
{
    g_autoptr(GError) error = NULL;
    const char *text =
        line->str + (g_str_has_prefix(line->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);

    text += strspn(text, BLANKS);
    if (line->len >= LONGEST_LINE)
        run_set_failure(run, g_strdup("a line of $ROTA_REPORT is longer than 64 KiB; pass the name "
                                      "of a file instead"));
    else if (strlen(line->str) < line->len)
        run_set_failure(run,
                        g_strdup("a line of $ROTA_REPORT has a NUL byte; write text in UTF-8"));
    else if (*text && !take_line(run, text, &error))
        refuse_line(run, text, error->message);
    g_string_truncate(line, 0);
}

/* CRLF ends a line and then an empty one, which says nothing. NULL if no line ends there. */
static const char *find_line_end(const char *at, const char *end)
{
    while (at < end && *at != '\n' && *at != '\r')
        at++;
    return at < end ? at : NULL;
}

typedef struct {
    ChildReport *report;
    RotaRun *run;
} ReportReading;

/* What is past the bound is dropped, but still read, so that the child never waits. */
static void take_bytes(gpointer data, const RotaMessage *piece)
{
    ReportReading *reading = data;
    GString *line = reading->report->line;

    if (!line)
        line = reading->report->line = g_string_new(NULL);
    for (const char *at = piece->bytes, *end = at + piece->size; at < end;) {
        const char *newline = find_line_end(at, end);
        size_t size = (size_t)((newline ? newline : end) - at);

        g_string_append_len(line, at, (gssize)MIN(size, LONGEST_LINE + 1 - line->len));
        if (newline)
            end_line(line, reading->run);
        at += size + (newline != NULL);
    }
}

static void remove_file(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);

    unlink(path);
    rmdir(folder);
}

/* Our own descriptor can write too, so the pipe never reads as ended between two writers. */
bool report_open(ChildReport *report, const char *tag)
{
    g_autofree char *folder = g_strconcat(FOLDER_PREFIX, tag ? tag : "", "-XXXXXX", NULL);

    if (!g_mkdtemp(folder)) {
        report->path = g_strdup("/dev/null/rota-needs-a-writable-dev-shm");
        return true;
    }
    report->path = g_strconcat(folder, FILE_NAME, NULL);
    if (mkfifo(report->path, 0600) == 0)
        report->fd = open(report->path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (report->fd >= 0)
        return true;

    int failure = errno;
    remove_file(report->path);
    errno = failure;
    return false;
}

/* The folder stays ours, so that the user cannot put anything else in it. */
bool rota_report_give(const char *path, uid_t user)
{
    g_autofree char *folder = g_path_get_dirname(path);

    return !g_str_has_prefix(path, FOLDER_PREFIX) ||
           (lchown(path, user, (gid_t)-1) == 0 && chmod(folder, 0711) == 0);
}

/* Anyone can make a folder or a link of such a name, so each has to be ours. */
void rota_report_remove_all(const char *tag)
{
    g_autofree char *pattern = g_strconcat(FOLDER_PREFIX, tag, "-??????", NULL);
    glob_t found = { 0 };

    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autofree char *path = g_strconcat(found.gl_pathv[i], FILE_NAME, NULL);
        struct stat folder;

        if (lstat(found.gl_pathv[i], &folder) == 0 && S_ISDIR(folder.st_mode) &&
            folder.st_uid == geteuid())
            remove_file(path);
    }
    globfree(&found);
}

void report_read(ChildReport *report, RotaRun *run)
{
    rota_pipe_read(&report->fd, 0, take_bytes, &(ReportReading){ report, run });
}

void report_drain(ChildReport *report, RotaRun *run)
{
    rota_pipe_drain(&report->fd, 0, take_bytes, &(ReportReading){ report, run });
}

void report_end(ChildReport *report, RotaRun *run)
{
    report_drain(report, run);
    if (report->line)
        end_line(report->line, run);
    report_clear(report);
}

void report_clear(ChildReport *report)
{
    if (report->fd >= 0)
        remove_file(report->path);
    descriptor_close(&report->fd);
    g_clear_pointer(&report->path, g_free);
    if (report->line)
        g_string_free(g_steal_pointer(&report->line), TRUE);
}
