/* Turns a timer and its service into a job. */

#include <string.h>

#include "import/systemd/unit.h"
#include "lib/base/quantity.h"

#define HOW_TO_GIVE_UNITS                                                                          \
    "name the file NAME.timer, or pipe in `systemctl cat NAME.timer NAME.service`"

/* When it runs */

/* A job has one `except`, which goes by its one `timezone`. */
static void add_calendars(const GPtrArray *settings, const GArray *calendars, ImportJob *job,
                          bool has_interval)
{
    const TimerCalendar *all = &g_array_index(calendars, TimerCalendar, 0);
    bool has_one_zone = true;

    for (unsigned i = 0; i < calendars->len; i++)
        has_one_zone &= all[i].zone == all[0].zone;
    job->keys[KEY_TIMEZONE] = has_one_zone ? all[0].zone : NULL;
    job->keys[KEY_EXCEPT] = all[0].except;
    for (unsigned i = 0; i < calendars->len; i++) {
        const ImportPlace *place = &((const Setting *)settings->pdata[i])->place;

        if (all[i].except != all[0].except || (all[i].except && (has_interval || !has_one_zone)))
            import_error(place, "days of the month that must also be certain weekdays need "
                                "`except`, which holds for all of a job's times; give them a "
                                "timer of their own");
        import_append(place, job, KEY_SCHEDULE,
                      has_one_zone || !all[i].zone
                          ? all[i].schedule
                          : import_printf(place, "TZ=%s %s", all[i].zone, all[i].schedule));
    }
}

static void convert_calendars(const UnitFile *timer, const GPtrArray *times, ImportJob *job)
{
    g_autoptr(GPtrArray) settings = g_ptr_array_new();
    g_autoptr(GArray) calendars = g_array_new(FALSE, FALSE, sizeof(TimerCalendar));

    for (unsigned i = 0; i < times->len; i++) {
        const Setting *setting = times->pdata[i];
        TimerCalendar calendar;

        if (g_str_equal(setting->key, "Timer.OnCalendar") &&
            calendar_convert(&setting->place, value_expand(timer, setting, setting->value),
                             &calendar)) {
            g_array_append_val(calendars, calendar);
            g_ptr_array_add(settings, (gpointer)setting);
        }
    }
    if (calendars->len > 0)
        add_calendars(settings, calendars, job, job->keys[KEY_EVERY]);
}

/* Of the settings whose key matches a regular expression, the one with the shortest span; or NULL.
 */
static const Setting *find_soonest(const GPtrArray *times, const char *keys, RotaDuration *span)
{
    const Setting *soonest = NULL;

    *span = ROTA_NEVER;
    for (unsigned i = 0; i < times->len; i++) {
        const Setting *setting = times->pdata[i];
        RotaDuration own =
            g_regex_match_simple(keys, setting->key, 0, 0) ? value_span(setting) : ROTA_NEVER;

        if (soonest && own != ROTA_NEVER && own != *span)
            import_warn(&setting->place,
                        "a job has one such span, so it gets the shorter of this "
                        "and the %s= before it",
                        setting_name(soonest));
        if (own < *span) {
            soonest = setting;
            *span = own;
        }
    }
    return soonest;
}

static void convert_monotonic(const GPtrArray *times, ImportJob *job)
{
    RotaDuration delay, every;
    const Setting *first = find_soonest(times, "On(Boot|Startup|Active)Sec", &delay);
    const Setting *again = find_soonest(times, "OnUnit", &every);

    if (first) {
        job->keys[KEY_AT] = g_str_equal(first->key, "Timer.OnActiveSec") ? "startup" : "boot";
        job->keys[KEY_DELAY] = import_keep(&first->place, rota_duration_format(delay).text);
    }
    if (!again)
        return;
    job->keys[KEY_EVERY] = import_keep(&again->place, rota_duration_format(every).text);
    if (every == 0)
        import_error(&again->place, "a job's interval cannot be 0; write a longer one");
    if (times->len == 1)
        import_warn(&again->place, "alone, this waits until the service has been started once; "
                                   "the job starts without that");
    if (g_str_equal(again->key, "Timer.OnUnitInactiveSec")) {
        job->keys[KEY_OVERLAP] = NULL;
        import_warn(&again->place, "`every` counts from start to start, and not from a run's end");
    }
}

/* A timer that elapses while its service runs starts that again as soon as it has ended. */
static void convert_times(UnitFile *timer, ImportJob *job)
{
    g_autoptr(GPtrArray) times =
        unit_all(timer, "Timer.On(Calendar|(Boot|Startup|Active|UnitActive|UnitInactive)Sec)");
    RotaDuration jitter = value_span(unit_last(timer, "Timer.Randomized(Delay|Offset)Sec"));

    if (times->len == 0)
        import_error(&timer->place, "the timer has no OnCalendar= and no On...Sec=; add one");
    job->keys[KEY_OVERLAP] = unit_is_true(timer, "Timer.DeferReactivation") ? NULL : "queue";
    convert_monotonic(times, job);
    convert_calendars(timer, times, job);
    if (unit_is_true(timer, "Timer.Persistent") && job->keys[KEY_SCHEDULE])
        job->keys[KEY_CATCH_UP] = "latest";
    if (jitter > 0 && jitter != ROTA_NEVER)
        job->keys[KEY_JITTER] = import_keep(&timer->place, rota_duration_format(jitter).text);
}

/* The job */

static const char *stem_of(const UnitFile *unit)
{
    return import_printf(&unit->place, "%.*s", (int)(strrchr(unit->name, '.') - unit->name),
                         unit->name);
}

static void add_job(UnitFile *timer, UnitFile *service)
{
    const ImportPlace *place = &timer->place;
    GArray *jobs = place->import->jobs;
    ImportJob job = { .variables = g_array_new(FALSE, FALSE, sizeof(ImportVariable)) };
    const Setting *description = unit_last(service, "Unit.Description");

    if (description)
        job.keys[KEY_DESCRIPTION] = value_expand(service, description, description->value);
    convert_times(timer, &job);

    const char *why_disabled = service_convert(service, &job);
    script_convert(timer, service, &job);

    g_autofree char *name = import_name_like(stem_of(timer));
    import_add_job(place, &job, name);

    ImportJob *added = &g_array_index(jobs, ImportJob, jobs->len - 1);
    if (why_disabled)
        import_disable(place, added, why_disabled);
    unit_review(timer, added);
    unit_review(service, added);
}

/* Its files */

static const char *name_service(UnitFile *timer)
{
    const Setting *unit = unit_last(timer, "Timer.Unit");
    const char *name = unit ? value_expand(timer, unit, unit->value)
                            : import_printf(&timer->place, "%s.service", stem_of(timer));

    if (!unit || (g_str_has_suffix(name, ".service") && !strchr(name, '/')))
        return name;
    import_error(&unit->place, "only a service can become a job, and %s is none", name);
    return NULL;
}

/* A unit that is masked is a link to /dev/null. */
static bool is_masked(const UnitFile *unit)
{
    if (unit->settings->len == 0)
        import_warn(&unit->place, "%s is masked or empty, so it is left out", unit->name);
    return unit->settings->len == 0;
}

static bool load_service(UnitFile *service, GStrv folders)
{
    g_autofree char *path = search_unit(folders, service->name);

    if (!path)
        return import_refuse(&service->place, "the timer starts %s; put that file beside it",
                             service->name);
    service->place.file = import_keep(&service->place, path);
    if (!search_add_file(service, path) || is_masked(service))
        return false;
    search_add_drop_ins(service, folders);
    return true;
}

static void read_with_service(UnitFile *timer, GStrv folders)
{
    const char *name = name_service(timer);
    g_autoptr(UnitFile) service = name ? unit_new(&timer->place, name, timer->is_users) : NULL;

    if (service && load_service(service, folders))
        add_job(timer, service);
}

static bool is_template(const UnitFile *timer)
{
    if (!g_str_has_suffix(timer->name, "@.timer"))
        return false;
    import_warn(&timer->place,
                "a template is left out; name its instances, in timers.target.wants");
    return true;
}

/* systemd takes the first file of that name, which need not be the one that was named. */
static bool load_timer(UnitFile *timer, GStrv folders, const char *path, const GArray *lines)
{
    g_autofree char *found = search_unit(folders, timer->name);

    if (!found || g_str_equal(found, path))
        unit_add_lines(timer, timer->place, lines);
    else if (!search_add_file(timer, found))
        return false;
    if (is_masked(timer))
        return false;
    search_add_drop_ins(timer, folders);
    if (folders[1] && !search_is_enabled(folders, timer->name))
        import_warn(&timer->place,
                    "%s is not enabled, but its job is; remove the job if the "
                    "timer was not in use",
                    timer->name);
    return true;
}

static void read_file(const ImportPlace *place, const char *path, const GArray *lines)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *folder =
        g_canonicalize_filename(g_str_has_suffix(parent, ".wants") ? ".." : ".", parent);
    g_auto(GStrv) folders = search_folders(folder);
    g_autoptr(UnitFile) timer = unit_new(place, name, g_str_has_suffix(folder, "/systemd/user"));

    if (!is_template(timer) && import_is_first(place, *folders, name) &&
        load_timer(timer, folders, path, lines))
        read_with_service(timer, folders);
}

/* Units in one text */

static bool is_in_section(const UnitFile *unit, unsigned index, const char *section)
{
    return g_str_has_prefix(g_array_index(unit->settings, Setting, index).key, section);
}

/* Where no path parts them, the service is all that follows the last setting of the timer's own. */
static void take_service(UnitFile *timer, UnitFile *service)
{
    GArray *all = timer->settings;
    unsigned start = all->len;

    while (start > 0 && !is_in_section(timer, start - 1, "Timer."))
        start--;
    for (unsigned i = start; i < all->len; i++)
        g_array_append_val(service->settings, g_array_index(all, Setting, i));
    g_array_set_size(all, start);
}

static bool has_section(const UnitFile *unit, const char *section)
{
    for (unsigned i = 0; i < unit->settings->len; i++) {
        if (is_in_section(unit, i, section))
            return true;
    }
    return false;
}

static UnitFile *find_unit(const GPtrArray *units, const char *name)
{
    for (unsigned i = 0; i < units->len; i++) {
        UnitFile *unit = units->pdata[i];

        if (g_str_equal(unit->name, name))
            return unit;
    }
    return NULL;
}

static void read_from_stream(UnitFile *timer, const GPtrArray *units)
{
    const char *name = name_service(timer);

    if (!name)
        return;

    g_autoptr(UnitFile) joined = unit_new(&timer->place, name, timer->is_users);
    UnitFile *service = has_section(timer, "Service.") ? joined : find_unit(units, name);

    if (service == joined)
        take_service(timer, joined);
    if (!service || !has_section(service, "Service."))
        import_error(&timer->place, "no service follows the timer; " HOW_TO_GIVE_UNITS);
    else if (has_section(timer, "Service."))
        import_error(&timer->place, "these units cannot be told apart; " HOW_TO_GIVE_UNITS);
    else
        add_job(timer, service);
}

static void read_stream(const ImportPlace *place, const GArray *lines, GBytes *bytes)
{
    g_autoptr(GPtrArray) units = stream_split(*place, lines, bytes);
    bool has_timer = false;

    for (unsigned i = 0; i < units->len; i++) {
        UnitFile *unit = units->pdata[i];

        if (!has_section(unit, "Timer."))
            continue;
        has_timer = true;
        if (!g_str_has_suffix(unit->name, ".timer"))
            import_error(&unit->place, "these units cannot be told apart; " HOW_TO_GIVE_UNITS);
        else if (!is_template(unit))
            read_from_stream(unit, units);
    }
    if (!has_timer)
        import_error(place, "there is no timer here; " HOW_TO_GIVE_UNITS
                            "; for a crontab, leave out --from systemd");
}

void timer_read(const ImportPlace *place, const char *path, const GArray *lines, GBytes *bytes)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);

    if (g_str_has_suffix(path, ".timer"))
        read_file(place, absolute, lines);
    else if (g_str_has_suffix(path, ".service"))
        import_warn(place, "a service comes with its timer, so it is not read by itself");
    else
        read_stream(place, lines, bytes);
}
