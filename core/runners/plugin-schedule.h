/* Schedules whose slots come from a plugin's .next, which is called in a helper process. */

#pragma once

#include "config/config.h"

/* One process for all the schedules that a plugin gives to one Config. It is started when it is
 * needed, and again if it has died. It is counted, and any thread may use it. */
typedef struct ScheduleHelper ScheduleHelper;

ScheduleHelper *schedule_helper_new(RotaPluginInfo *plugin);
void schedule_helper_unref(ScheduleHelper *helper);

/* Ends the process, until it is next needed. */
void schedule_helper_rest(ScheduleHelper *helper);

/* As PluginLookup.open_schedule, for the helper's plugin. */
RotaSlotSource *plugin_schedule_open(ScheduleHelper *helper, const ScheduleSpec *spec,
                                     GError **error);
