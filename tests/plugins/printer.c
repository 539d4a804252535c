/* A plugin that prints its option "text" without rota's help, in the way that "by" names. */

#include <pthread.h>
#include <rota/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TEXT_SIZE = 64 };

static bool is_by(RotaRun *run, const char *way)
{
    return strcmp(rota_option_string(run, "by"), way) == 0;
}

static void *print_line(void *text)
{
    printf("out %s\n", (const char *)text);
    return NULL;
}

static RotaStep print_more(RotaRun *run)
{
    int64_t *count = rota_run_state(run);
    const char *text = rota_option_string(run, "text");

    print_line((void *)text);
    for (const char *at = text; *at; at++)
        fputc(*at, stderr);
    fputs(" err\n", stderr);
    if (++*count < rota_option_int(run, "times"))
        return rota_sleep(run, ROTA_MILLISECOND, print_more);
    return rota_done(run);
}

static void *print_after_go(void *text)
{
    while (access("go", F_OK) != 0)
        usleep(20000);
    printf("thread %s\n", (const char *)text);
    if (fork() == 0) {
        execlp("echo", "echo", "child", text, NULL);
        _exit(1);
    }
    return NULL;
}

static RotaStep leave_printers(RotaRun *run)
{
    static char text[TEXT_SIZE];
    pthread_t thread;

    snprintf(text, sizeof text, "%s", rota_option_string(run, "text"));
    memcpy(rota_job_state(run), text, sizeof text);
    if (pthread_create(&thread, NULL, print_after_go, text) == 0)
        pthread_detach(thread);
    return rota_done(run);
}

static void close_job(void *state)
{
    if (*(const char *)state)
        fprintf(stderr, "closing %s\n", (const char *)state);
}

static RotaStep start(RotaRun *run)
{
    const char *text = rota_option_string(run, "text");
    pthread_t thread;

    if (is_by(run, "afterwards"))
        return leave_printers(run);
    if (is_by(run, "stdio"))
        return print_more(run);
    if (is_by(run, "own-thread") && pthread_create(&thread, NULL, print_line, (void *)text) == 0)
        pthread_join(thread, NULL);
    for (int64_t i = 0; !is_by(run, "own-thread") && i < rota_option_int(run, "times"); i++)
        dprintf(fileno(stdout), "out %s\n", text);
    if (is_by(run, "last-words"))
        abort();
    return rota_done(run);
}

static RotaStep check(RotaRun *run)
{
    if (rota_option_bool(run, "in-check"))
        print_line((void *)rota_option_string(run, "text"));
    return rota_done(run);
}

static const RotaOption options[] = {
    { .name = "text", .required = true },
    { .name = "by", .fallback = "stdio" },
    { .name = "times", .type = ROTA_OPTION_INT, .fallback = "1" },
    { .name = "in-check", .type = ROTA_OPTION_BOOL },
    { 0 },
};

ROTA_PLUGIN(.name = "printer", .options = options, .state_size = sizeof(int64_t), .start = start,
            .check = check, .job_state_size = TEXT_SIZE, .close = close_job);
