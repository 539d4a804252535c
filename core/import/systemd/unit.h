/* What the readers of systemd's timers and services share. */

#pragma once

#include "import/import.h"

typedef struct {
    ImportPlace place;
    const char *key; /* with its section: "Timer.OnCalendar" */
    const char *value;
    bool is_read; /* someone has asked for it, and so has dealt with it */
} Setting;

/* A unit's file and its drop-ins. */
typedef struct {
    ImportPlace place; /* the start of its file */
    const char *name;  /* such as "backup@home.service" */
    bool is_users;     /* it belongs to a user's manager, and not to the system's */
    GArray *settings;  /* of Setting, in the order in which systemd reads them */
    bool has_own_path; /* its job's PATH need not hold the system's programs */
} UnitFile;

/* timer.c */

/* Adds the job of a timer, whose file has those lines. */
void timer_read(const ImportPlace *place, const char *path, const GArray *lines, GBytes *bytes);

/* unit.c */

/* The caller owns the result, which has no settings yet. */
UnitFile *unit_new(const ImportPlace *place, const char *name, bool is_users);
void unit_free(UnitFile *unit);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(UnitFile, unit_free)

void unit_add_lines(UnitFile *unit, ImportPlace place, const GArray *lines);

/* The settings whose whole key matches a regular expression, since the last that is empty. The
 * caller frees the array. */
GPtrArray *unit_all(UnitFile *unit, const char *keys);

/* The last of those; NULL if there is none. */
const Setting *unit_last(UnitFile *unit, const char *keys);

/* The value of the last; empty if there is none. */
const char *unit_value(UnitFile *unit, const char *keys);

bool unit_is_true(UnitFile *unit, const char *keys);

/* The key without its section. */
const char *setting_name(const Setting *setting);

/* Warns of the settings that no one has asked for. Those that may confine a service disable its
 * job, which has been added. */
void unit_review(const UnitFile *unit, ImportJob *job);

/* search.c */

/* Where systemd looks for what goes with a timer in that folder, with the most important first. */
GStrv search_folders(const char *folder);

/* The file of a unit, or of its template; NULL if there is none. The caller frees it. */
char *search_unit(GStrv folders, const char *name);

/* Adds the settings of a file. False after an error. */
bool search_add_file(UnitFile *unit, const char *path);

void search_add_drop_ins(UnitFile *unit, GStrv folders);

/* Whether some unit in those folders wants this one. */
bool search_is_enabled(GStrv folders, const char *name);

/* stream.c */

/* The UnitFiles of a text that may have several, which the caller frees. The first is "job.timer",
 * and has whatever is above the first path. */
GPtrArray *stream_split(ImportPlace place, const GArray *lines, GBytes *bytes);

/* values.c. These report a bad value at its line. */

/* The text with %i and the like filled in. */
const char *value_expand(const UnitFile *unit, const Setting *setting, const char *text);

/* The value without its escapes. */
const char *value_unescape(const Setting *setting);

/* A text's words, without their quotes and escapes. A ; that had either is \;. The caller frees
 * them. */
GStrv value_split(const Setting *setting, const char *text);

/* The same for a setting's value, with each word expanded. */
GStrv value_words(const UnitFile *unit, const Setting *setting);

/* ROTA_NEVER for "infinity", and 0 for a NULL setting. */
RotaDuration value_span(const Setting *setting);

/* A number that may end in K, M, G or T; negative for anything else. */
int64_t value_size(const char *text);

/* The word as a shell needs it. */
const char *value_quote(const ImportPlace *place, const char *word);

/* The same for a program. systemd looks for that in the system's folders, whatever the PATH. */
const char *value_program(const UnitFile *unit, const char *name);

/* calendar.c */

typedef struct {
    const char *schedule;
    const char *zone;   /* NULL for the machine's */
    const char *except; /* the weekdays on which the schedule does not hold, as a list; or NULL */
} TimerCalendar;

/* Converts the value of OnCalendar=. */
bool calendar_convert(const ImportPlace *place, const char *text, TimerCalendar *calendar);

/* service.c */

/* Sets how the job runs. If the job must not run as it is, returns the reason. */
const char *service_convert(UnitFile *service, ImportJob *job);

/* script.c */

/* Sets `if`, `run` and `ok-exit`, for a job that has its variables. */
void script_convert(UnitFile *timer, UnitFile *service, ImportJob *job);

/* process.c */

/* Appends the shell's lines that give a process what the service sets for it, such as a umask. */
void process_write_setup(UnitFile *service, const char *user, GString *script);

/* conditions.c */

/* Adds the tests of a family, which is "Condition" or "Assert". Each line has to succeed. */
void conditions_add(UnitFile *unit, const char *family, GPtrArray *lines);
