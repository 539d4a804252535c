/* A command that is the rest of its run, and so can be run by another process. */

#pragma once

#include <rota/plugin.h>

/* Its one step runs RotaRunInput.command, as rota_exec() would have. */
extern const RotaPlugin rota_command_plugin;
