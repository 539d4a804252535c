/* Starts the command that a step asks for, naming the true cause when it cannot run. */

#include "lib/plugin/command.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/paths.h"
#include "lib/base/thread.h"
#include "lib/plugin/cgroup-files.h"
#include "lib/plugin/run-private.h"

#define PARAM_PREFIX "ROTA_PARAM_"
#define CHECKPOINT_VARIABLE "ROTA_CHECKPOINT"

/* The kernel refuses a variable of 128 KiB. */
enum { LONGEST_FACT = 100000 };

/* Whether a NAME=value pair is about `name`, which ends at its own "=" if it has one. */
static bool is_about(const char *pair, const char *name)
{
    if (*pair != *name)
        return false;

    size_t length = strcspn(name, "=");
    return strncmp(pair, name, length) == 0 && pair[length] == '=';
}

static bool any_is_about(char *const *pairs, const char *name)
{
    while (*pairs && !is_about(*pairs, name))
        pairs++;
    return *pairs != NULL;
}

/* A daemon that another rota started has that run's facts, which would pass for this run's. */
static bool is_withheld(const char *pair)
{
    for (size_t i = 0; i < ROTA_FACT_COUNT; i++) {
        if (fact_names[i].variable && is_about(pair, fact_names[i].variable))
            return true;
    }
    return g_str_has_prefix(pair, PARAM_PREFIX) || is_about(pair, "ROTA_REPORT") ||
           is_about(pair, CHECKPOINT_VARIABLE) || is_about(pair, "NOTIFY_SOCKET") ||
           g_str_has_prefix(pair, "WATCHDOG_");
}

char **rota_command_environment(char *const *base, char *const *additions)
{
    GPtrArray *pairs = g_ptr_array_sized_new(64);

    for (; base && *base; base++) {
        if (!is_withheld(*base) && !any_is_about(additions, *base))
            g_ptr_array_add(pairs, *base);
    }
    for (; *additions; additions++) {
        if (!any_is_about(additions + 1, *additions))
            g_ptr_array_add(pairs, *additions);
    }
    g_ptr_array_add(pairs, NULL);
    return (char **)g_ptr_array_free(pairs, FALSE);
}

/* 0 if it is a folder or a program, as wanted, that we may use; otherwise an errno value. */
static int obstacle(const char *path, bool wants_folder)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode) != wants_folder)
        return wants_folder ? ENOTDIR : EISDIR;
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

static char *below(const char *dir, const char *path)
{
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(dir, path, NULL);
}

static char *refuse(const char *program, int failure, GError **error)
{
    const char *hint = failure == EACCES ? "; is it executable (chmod +x)?" : "";

    rota_error_set(error, ROTA_ERROR_FAILED, "cannot run %s: %s%s", program, g_strerror(failure),
                   hint);
    return NULL;
}

static char *search(const char *name, const char *path, const char *dir, GError **error)
{
    g_auto(GStrv) folders = g_strsplit(path, ":", -1);
    g_autofree char *forbidden = NULL;

    for (char **folder = folders; *folder; folder++) {
        g_autofree char *absolute = below(dir, *folder);
        g_autofree char *file = g_build_filename(absolute, name, NULL);
        int failure = obstacle(file, false);

        if (!failure)
            return g_steal_pointer(&file);
        if (failure == EACCES && !forbidden && g_file_test(file, G_FILE_TEST_EXISTS))
            forbidden = g_steal_pointer(&file);
    }
    if (forbidden)
        return refuse(forbidden, EACCES, error);
    rota_error_set(error, ROTA_ERROR_NOT_FOUND,
                   "cannot run \"%s\": there is no such program in PATH (%s)", name, path);
    return NULL;
}

char *rota_command_find(const char *name, char **environment, const char *dir, GError **error)
{
    const char *path = g_environ_getenv(environment, "PATH");
    int failure = obstacle(dir, true);

    if (failure) {
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot enter the folder %s: %s", dir,
                       g_strerror(failure));
        return NULL;
    }
    if (!strchr(name, '/'))
        return search(name, path ? path : ROTA_DEFAULT_PATH, dir, error);

    g_autofree char *file =
        below(dir, g_str_has_prefix(name, "./") && name[2] != '/' ? name + 2 : name);
    failure = obstacle(file, false);
    return failure ? refuse(file, failure, error) : g_steal_pointer(&file);
}

bool rota_command_explain(const char *program, int failure, GError **error)
{
    const char *cause = rota_start_strerror(failure);

    if (failure == ENOENT)
        cause = "its interpreter is missing; look at its #! line, and for Windows line endings";
    else if (failure == ENOEXEC)
        cause = "it is no program for this machine; a script needs a first line such as #!/bin/sh";
    return rota_throw(error, ROTA_ERROR_FAILED, "cannot run %s: %s", program, cause);
}

/* A child that is being started. It owns every descriptor in it. */
typedef struct {
    RotaLaunch launch;
    RotaChild *child;
} PendingChild;

static void start_clear(PendingChild *start)
{
    for (int i = 0; i < ROTA_LAUNCH_FDS; i++)
        descriptor_close(&start->launch.fds[i]);
    g_clear_pointer(&start->child, child_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PendingChild, start_clear)

static bool opened(bool is_open, GError **error)
{
    return is_open ||
           rota_throw(error, ROTA_ERROR_FAILED, "cannot start a process: %s", g_strerror(errno));
}

/* Opening /dev/stderr checks the pipe's own mode, which would refuse a child of another user. That
 * name leads through /proc/PID/fd, where only the child's own user has access. */
static bool open_output(int *ours, int *theirs, GError **error)
{
    return opened(rota_pipe_open(ours, theirs) && fchmod(*theirs, DEFFILEMODE) == 0, error);
}

static bool open_copy(int fd, int *copy, GError **error)
{
    *copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return opened(*copy >= 0, error);
}

static bool open_streams(PendingChild *start, const RotaSpawn *spec, bool split, GError **error)
{
    int *fds = start->launch.fds;
    ChildOutput *outputs = start->child->outputs;

    if (spec->input_size) {
        fds[0] = rota_descriptor_of_bytes("standard input", spec->input, spec->input_size, error);
        if (fds[0] < 0)
            return false;
    }
    if (!open_output(&outputs[split].fd, &fds[2], error))
        return false;
    if (spec->stdout_fd > 0)
        return open_copy(spec->stdout_fd, &fds[1], error);
    return split ? open_output(&outputs[0].fd, &fds[1], error) : open_copy(fds[2], &fds[1], error);
}

static void add_params(GPtrArray *pairs, GStrv given)
{
    for (GStrv pair = given; pair && *pair; pair += 2) {
        if (!g_str_has_prefix(*pair, "param."))
            continue;

        g_autofree char *name = g_ascii_strup(*pair + strlen("param."), -1);
        g_ptr_array_add(pairs, g_strconcat(PARAM_PREFIX, name, "=", pair[1], NULL));
    }
}

/* A plugin's may be any bytes, which no variable can hold. */
static void add_checkpoint(GPtrArray *pairs, GBytes *checkpoint)
{
    size_t size = 0;
    const char *bytes = checkpoint ? g_bytes_get_data(checkpoint, &size) : NULL;

    if (size > 0 && size <= LONGEST_FACT && !memchr(bytes, '\0', size))
        g_ptr_array_add(pairs, g_strdup_printf(CHECKPOINT_VARIABLE "=%.*s", (int)size, bytes));
}

GStrv run_list_variables(const RotaRun *run, const RotaSpawn *spec, const char *report)
{
    GPtrArray *pairs = g_ptr_array_new();

    for (size_t i = 0; i < ROTA_FACT_COUNT; i++) {
        const char *text = run->input->facts[i];

        if (!text || !fact_names[i].variable)
            continue;
        text += strlen(text) - MIN(strlen(text), LONGEST_FACT);
        g_ptr_array_add(pairs, g_strconcat(fact_names[i].variable, "=", text, NULL));
    }
    if (report)
        g_ptr_array_add(pairs, g_strconcat("ROTA_REPORT=", report, NULL));
    add_params(pairs, run->input->given);
    add_checkpoint(pairs, run->checkpoint);
    for (const char *const *pair = spec->env; pair && *pair; pair++)
        g_ptr_array_add(pairs, g_strdup(*pair));
    g_ptr_array_add(pairs, NULL);
    return (GStrv)g_ptr_array_free(pairs, FALSE);
}

static bool launch(PendingChild *start, const char *program, char *const *argv,
                   char *const *environment, GError **error)
{
    RotaLaunch whole = start->launch;

    whole.program = program;
    whole.argv = argv;
    whole.environment = environment;

    int failure = rota_process_start(&start->child->process, &whole);
    return !failure || rota_command_explain(program, failure, error);
}

static bool launch_directly(PendingChild *start, const RotaSpawn *spec, GStrv additions,
                            GError **error)
{
    g_autofree char **environment = rota_command_environment(environ, additions);
    g_autofree char *program = rota_command_find(spec->argv[0], environment, spec->dir, error);

    start->launch.dir = spec->dir;
    start->launch.fd_count = 3;
    return program && launch(start, program, (char *const *)spec->argv, environment, error);
}

/* The request goes by descriptor: arguments would show secrets, and the job's variables must not
 * act on a helper that is still root. */
static bool launch_through_helper(PendingChild *start, const RotaSpawn *spec, GStrv additions,
                                  GError **error)
{
    g_autofree char *path = rota_path_of_helper("rota-exec");
    g_autofree char *program = rota_command_find(path, NULL, "/", error);
    g_autoptr(GVariant) request = g_variant_ref_sink(g_variant_new(
        "(^ay^ay^ayi^aay^aay)", spec->user ? spec->user : "", spec->dir ? spec->dir : "",
        start->child->report.path, spec->nice, spec->argv, additions));
    int *fds = start->launch.fds;

    if (!program ||
        !opened(rota_pipe_open(&start->child->failure_fd, &fds[ROTA_EXEC_FAILURE_FD]), error))
        return false;
    fds[ROTA_EXEC_REQUEST_FD] = rota_descriptor_of_bytes("a command", g_variant_get_data(request),
                                                         g_variant_get_size(request), error);
    start->launch.fd_count = ROTA_EXEC_FAILURE_FD + 1;
    return fds[ROTA_EXEC_REQUEST_FD] >= 0 &&
           launch(start, program, (char *[]){ program, NULL }, environ, error);
}

/* Niceness ranks a process only among those of its cgroup, so the cgroup needs it too. */
static void choose_cgroup(PendingChild *start, const Children *children, int nice)
{
    start->launch.cgroup_fd = children->is_in_cgroup ? 0 : children->cgroup_fd;
    if (start->launch.cgroup_fd && nice)
        rota_cgroup_write(start->launch.cgroup_fd, "cpu.weight.nice", "%d", CLAMP(nice, -20, 19));
}

static RotaChild *start_child(RotaRun *run, RotaSpawn spec, GError **error)
{
    RotaChild child = {
        .process.pidfd = -1, .outputs = { { -1, 0 }, { -1, 0 } }, .report.fd = -1, .failure_fd = -1
    };
    g_auto(PendingChild)
        start = { { .fds = { -1, -1, -1, -1, -1 } }, g_memdup2(&child, sizeof child) };

    g_autofree char *dir = NULL;

    /* With a user and no folder it starts in that user's home, which only the helper looks up. */
    if (spec.dir || !spec.user) {
        dir = g_canonicalize_filename(spec.dir ? spec.dir : ".", run->input->facts[ROTA_FACT_DIR]);
        spec.dir = dir;
    }
    choose_cgroup(&start, &run->children, spec.nice);
    if (!open_streams(&start, &spec, run->input->split_output, error) ||
        !opened(report_open(&start.child->report, run->children.tag), error))
        return NULL;

    g_auto(GStrv) additions = run_list_variables(run, &spec, start.child->report.path);
    bool has_started = spec.user || spec.nice
                           ? launch_through_helper(&start, &spec, additions, error)
                           : launch_directly(&start, &spec, additions, error);
    return has_started ? children_add(&run->children, g_steal_pointer(&start.child)) : NULL;
}

static const char *find_mistake(const RotaRun *run, const RotaSpawn *spec)
{
    if (run->phase != PHASE_STEPPING)
        return "from its .check, .next or .cleanup, where nothing can wait for a child";
    if (!spec->argv || !spec->argv[0])
        return "with no program in .argv";
    if (spec->input_size && !spec->input)
        return "with an .input_size, but no .input";
    if (spec->user && !*spec->user)
        return "with an empty .user";
    for (const char *const *pair = spec->env; pair && *pair; pair++) {
        if (!strchr(*pair, '='))
            return "with an item of .env that is not NAME=value";
    }
    return NULL;
}

static bool refuse_spawn(RotaRun *run, const char *why)
{
    run->spawn_error = run_lend(run, g_bytes_new(why, strlen(why) + 1));
    return false;
}

bool run_read_spawn(RotaRun *run, const RotaSpawn *spec, size_t spec_size, const char *caller,
                    RotaSpawn *known)
{
    *known = (RotaSpawn){ 0 };
    if (spec && !layout_read(known, sizeof *known, spec, spec_size))
        return refuse_spawn(run,
                            "the plugin needs a newer rota: this one lacks a field of RotaSpawn");

    const char *mistake = find_mistake(run, known);
    if (mistake)
        run_misuse(run, "called %s() %s", caller, mistake);
    if (run->was_misused)
        return refuse_spawn(run, run->message);
    return !run->kill_asked || refuse_spawn(run, "the run was stopped, and its grace is over");
}

RotaChild *rota_spawn_sized(RotaRun *run, const RotaSpawn *spec, size_t spec_size)
{
    g_autoptr(GError) error = NULL;
    RotaSpawn known;

    if (!run_read_spawn(run, spec, spec_size, "rota_spawn", &known))
        return NULL;

    RotaChild *child = start_child(run, known, &error);
    run->spawn_error = NULL;
    if (error)
        refuse_spawn(run, error->message);
    return child;
}

const char *rota_spawn_error(RotaRun *run)
{
    return run->spawn_error;
}

int rota_child_status(RotaRun *run, RotaChild *child)
{
    if (!children_contain(&run->children, child)) {
        run_misuse(run, "gave rota_child_status() no child of this run; did rota_spawn() fail?");
        return -1;
    }
    if (!child_has_ended(child))
        children_attend(&run->children);
    if (run->children.failure)
        run_set_failure(run, g_strdup(run->children.failure));
    return child_has_ended(child) ? child->process.status : -1;
}
