/* The floors of the benchmark: what the kernel and libyaml take with no scheduler on top. */

#include <errno.h>
#include <spawn.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include <yaml.h>

#include "side.h"

static void tick(Pass *pass)
{
    int fd = timerfd_create(CLOCK_BOOTTIME, 0);
    Ticks ticks = ticks_start(read_clock(CLOCK_BOOTTIME));
    struct itimerspec setting = { .it_interval.tv_nsec = TICK_PERIOD,
                                  .it_value = { ticks.due / SECOND, ticks.due % SECOND } };
    uint64_t expirations;

    timerfd_settime(fd, TFD_TIMER_ABSTIME, &setting, NULL);
    while (ticks.lateness->len < pass->count && read(fd, &expirations, sizeof expirations) > 0)
        ticks_note(&ticks);
    close(fd);
    ticks_report(&ticks, pass);
}

/* The arguments are the command. The time is elapsed time, since the children do the work. */
static void spawn(Pass *pass)
{
    int64_t start = read_clock(CLOCK_MONOTONIC);

    for (size_t i = 0; i < pass->count; i++) {
        pid_t child;
        int status;

        if (posix_spawn(&child, pass->arguments[0], NULL, NULL, pass->arguments, environ) == 0 &&
            waitpid(child, &status, 0) == child)
            pass->work += status == 0;
    }
    report("time", (double)(read_clock(CLOCK_MONOTONIC) - start) / (double)pass->count);
}

/* A job is a map in the map under `jobs`. */
static uint64_t count_jobs(yaml_parser_t *parser)
{
    enum { JOB_DEPTH = 3 };
    uint64_t jobs = 0;
    int depth = 0;
    yaml_event_t event;

    while (yaml_parser_parse(parser, &event) && event.type != YAML_STREAM_END_EVENT) {
        jobs += event.type == YAML_MAPPING_START_EVENT && ++depth == JOB_DEPTH;
        depth -= event.type == YAML_MAPPING_END_EVENT;
        yaml_event_delete(&event);
    }
    return jobs;
}

/* The argument is the file. Events are all that is asked for: no document is built.
 * The time is elapsed time, as the daemon's is. */
static void parse_yaml(Pass *pass)
{
    int64_t start = read_clock(CLOCK_MONOTONIC);
    FILE *file = fopen(pass->arguments[0], "r");
    yaml_parser_t parser;

    if (!file)
        g_error("%s: %s", pass->arguments[0], g_strerror(errno));
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_file(&parser, file);
    pass->work = count_jobs(&parser);
    yaml_parser_delete(&parser);
    fclose(file);
    report("time", (double)(read_clock(CLOCK_MONOTONIC) - start));
}

int main(int argc, char **argv)
{
    static const Workload workloads[] = {
        { "tick", tick }, { "spawn", spawn }, { "yaml", parse_yaml }, { 0 }
    };

    return side_main(argc, argv, workloads);
}
