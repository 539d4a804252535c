/* Schedules put into words, for people to check. Any thread may call these. */

#pragma once

#include <rota/rota.h>

/* A phrase such as "at 02:30, Monday to Friday (Europe/Berlin)". The caller frees it. */
char *rota_schedule_describe(const RotaSchedule *schedule);

/* A sentence for each way in which the schedule probably misleads, in the year after `now`. The
 * caller frees the array, which may be empty. */
GStrv rota_schedule_warnings(const RotaSchedule *schedule, RotaInstant now);
