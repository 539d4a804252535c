/* Lists the subcommands, and looks the words of a command line up among them. */

#include "cli/command.h"

extern const Command command_agenda, command_backfill, command_cancel, command_check,
    command_checkpoint, command_complete, command_history, command_import, command_logs,
    command_new_plugin, command_next, command_nodes, command_once, command_pause, command_plugins,
    command_reload, command_restart, command_resume, command_run, command_status, command_test,
    command_trace, command_trigger, command_web;

const Command *const commands[] = {
    &command_run,     &command_check,      &command_once,       &command_test,
    &command_next,    &command_agenda,     &command_status,     &command_history,
    &command_logs,    &command_trigger,    &command_backfill,   &command_cancel,
    &command_pause,   &command_resume,     &command_checkpoint, &command_reload,
    &command_restart, &command_nodes,      &command_web,        &command_trace,
    &command_plugins, &command_new_plugin, &command_import,     NULL,
};

const Command *commands_find(const char *name)
{
    for (const Command *const *command = commands; *command; command++) {
        if (g_str_equal((*command)->name, name))
            return *command;
    }
    return g_str_equal(name, command_complete.name) ? &command_complete : NULL;
}

static const Flag *find_valued(const char *word, const Flag *flags)
{
    const Flag *flag = flags_find(flags, word);

    return flag && flag->value ? flag : NULL;
}

const Flag *commands_find_valued_flag(const char *word)
{
    const Flag *flag = find_valued(word, common_flags);

    for (const Command *const *command = commands; *command && !flag; command++)
        flag = find_valued(word, (*command)->flags);
    return flag;
}

char **commands_skip_flags(char **words)
{
    for (; *words && **words == '-'; words++) {
        if (words[1] && commands_find_valued_flag(*words))
            words++;
    }
    return words;
}
