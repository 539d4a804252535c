/* rota checkpoint: shows what a job has saved to go on from, and keeps or clears it. */

#include <stdio.h>

#include "cli/ask.h"
#include "lib/base/text.h"

static void show(json_t *answer, gpointer data G_GNUC_UNUSED)
{
    const char *verb = json_object_of(answer, "checkpoint") ? "kept " : "cleared, leaving ";
    g_autofree char *checkpoint = phrase_checkpoint(answer);
    g_autofree char *line =
        g_strdup_printf("%s: %s%s", json_text_of(answer, "job"),
                        json_truth_of(answer, "changed") ? verb : "", checkpoint);
    g_autofree char *printable = rota_text_printable(line);

    puts(printable);
}

static ExitStatus run(const Invocation *invocation)
{
    Json *arguments = job_arguments(invocation);

    json_put_truth(arguments, "keep", invocation_flag(invocation, "keep") != NULL);
    json_put_truth(arguments, "clear", invocation_flag(invocation, "clear") != NULL);
    return ask(invocation, &(Question){ "checkpoint", arguments, .show = show });
}

const Command command_checkpoint = {
    .name = "checkpoint",
    .arguments = "JOB",
    .fewest = 1,
    .most = 1,
    .summary = "Show a job's checkpoint, or settle it after a change of options",
    .flags =
        (const Flag[]){
            { "keep", 0, NULL, "It still suits the job: go on from it" },
            { "clear", 0, NULL, "Discard it: the next run starts from the beginning" },
            FLAG_JSON,
            FLAG_STATE,
            { 0 },
        },
    .run = run,
};
