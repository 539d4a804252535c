/* Questions about one job of a Config. Any thread may ask them. */

#pragma once

#include "config/config.h"
#include "model/params.h"

/* Whether two jobs, of the same Config or of two, are set up alike. A rebuilt plugin differs. */
bool job_spec_equal(const JobSpec *a, const JobSpec *b);

/* Whether two lists name the same jobs, in the same order. */
bool job_list_equal(const JobList *a, const JobList *b);

/* A hash of the job's cron expressions and instants. It is stored, so it never changes. */
uint64_t triggers_schedule_digest(const Triggers *when);

/* The digest that a store of format 1 holds. It does not tell nameless zones apart. */
uint64_t triggers_format_1_digest(const Triggers *when);

/* A hash of what a checkpoint depends on: the plugin's name, its checkpoint version, and the
 * settings that are no secrets, in any order. It is stored, so it never changes. */
uint64_t job_spec_work_digest(const JobSpec *job);

/* The zone to show a slot in: the job's, unless the expression that has the slot names its own. */
const RotaZone *job_spec_zone_at(const JobSpec *job, RotaInstant slot);

/* All of the job's triggers in words; "when asked for" if it has none. The caller frees it. */
char *job_spec_describe(const JobSpec *job);

/* Its default and what it may be, as "full (one of full, quick)". The caller frees it. */
char *param_describe(const ParamSpec *param);

/* One of a setting's texts. A path counts from `dir`, which need not be the same on every node. */
const char *setting_text(const RotaSetting *setting, size_t index, const char *dir);

/* Appends "sun, event sunset, latitude 52.52", without secrets. */
void settings_describe(const RotaPluginInfo *plugin, const RotaSettings *settings, const char *dir,
                       GString *words);
