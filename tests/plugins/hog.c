/* A plugin that uses as much memory and processor time as the file "plan" says. It has no options
 * for that, since a run with other options gets another helper. */

#include <rota/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    size_t memory;
    RotaDuration cpu;
    char then[8];
} Plan;

static RotaDuration cpu_time(void)
{
    struct timespec used;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * ROTA_SECOND + used.tv_nsec;
}

static void use_memory(size_t size, bool keeps)
{
    char *bytes = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (bytes == MAP_FAILED)
        return;
    memset(bytes, 1, size);
    if (!keeps)
        munmap(bytes, size);
}

static RotaStep wait_for_stop(RotaRun *run)
{
    return rota_sleep(run, ROTA_MINUTE, wait_for_stop);
}

/* The file has MiB, milliseconds, and what to do then: free or keep the memory, exit, or wait. */
static bool read_plan(const char *path, Plan *plan)
{
    FILE *file = fopen(path, "r");
    char line[64] = "", *at = line;

    if (!file)
        return false;

    bool has_line = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    plan->memory = strtoul(at, &at, 10) << 20;
    plan->cpu = strtol(at, &at, 10) * ROTA_MILLISECOND;
    return has_line && sscanf(at, "%7s", plan->then) == 1;
}

static RotaStep start(RotaRun *run)
{
    const char *command = rota_option_string(run, "system");
    RotaDuration began = cpu_time();
    Plan plan;

    if (!read_plan(rota_option_path(run, "plan"), &plan))
        return rota_fail(run, "there is no plan");
    rota_log(run, ROTA_LOG_INFO, "process %d", getpid());
    use_memory(plan.memory, strcmp(plan.then, "keep") == 0);
    while (cpu_time() - began < plan.cpu)
        continue;
    if (command && system(command) != 0) /* NOLINT(cert-env33-c) */
        return rota_fail(run, "the command failed");
    if (strcmp(plan.then, "exit") == 0)
        _exit(3);
    return strcmp(plan.then, "wait") == 0 ? wait_for_stop(run) : rota_done(run);
}

static const RotaOption options[] = {
    { .name = "plan", .type = ROTA_OPTION_PATH, .fallback = "plan" },
    { .name = "system", .help = "a command to run without rota's help" },
    { 0 },
};

ROTA_PLUGIN(.name = "hog", .options = options, .start = start);
