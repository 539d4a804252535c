/* Watches the file of the machine's zone, and moves a Config into the zone that it then holds. */

#include "daemon/zone-watch.h"

#include "daemon/sources.h"
#include "lib/base/error.h"
#include "lib/base/log.h"

struct ZoneWatch {
    const char *path;    /* NULL if $TZ names the zone, which then never changes */
    SourceWatch *source; /* NULL if there is no path, or it cannot be watched */
    char *last_warning;  /* the last, so that it is not repeated */
};

ZoneWatch *zone_watch_new(RotaScheduler *scheduler, RotaTimer *settle)
{
    ZoneWatch *watch = g_new(ZoneWatch, 1);
    g_autoptr(GError) error = NULL;

    *watch = (ZoneWatch){ .path = rota_zone_machine_file() };
    if (watch->path && !(watch->source = source_watch_new(scheduler, settle, &error)))
        rota_log_about(ROTA_LOG_WARNING, NULL, 0, "a change of %s will take a reload: %s",
                       watch->path, error->message);
    return watch;
}

void zone_watch_free(ZoneWatch *watch)
{
    g_clear_pointer(&watch->source, source_watch_free);
    g_free(watch->last_warning);
    g_free(watch);
}

void zone_watch_renew(ZoneWatch *watch)
{
    if (watch->source)
        source_watch_follow_file(watch->source, watch->path);
}

/* A missing file means UTC at the start. Later it is more likely about to be replaced, and a spell
 * in UTC would start jobs hours early. */
static RotaZone *read_zone(const ZoneWatch *watch, GError **error)
{
    if (!g_file_test(watch->path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK)) {
        rota_error_set(error, ROTA_ERROR_NOT_FOUND, "there is no %s", watch->path);
        return NULL;
    }
    rota_zone_forget_all();
    return rota_zone_get(NULL, error);
}

static bool are_alike(const RotaZone *a, const RotaZone *b)
{
    return rota_zone_equal(a, b) && g_str_equal(rota_zone_name(a), rota_zone_name(b));
}

Config *zone_watch_update(ZoneWatch *watch, Config *config)
{
    RotaZone *former = config->machine_zone;
    g_autoptr(GError) error = NULL;

    if (!former)
        return NULL;
    zone_watch_renew(watch);

    g_autoptr(RotaZone) zone = read_zone(watch, &error);
    bool is_missing_as_ever =
        !zone && error->code == ROTA_ERROR_NOT_FOUND && g_str_equal(rota_zone_name(former), "UTC");
    if (!zone && !is_missing_as_ever && g_strcmp0(error->message, watch->last_warning) != 0)
        rota_log_about(ROTA_LOG_WARNING, NULL, 0, "the time zone stays %s: %s",
                       rota_zone_name(former), error->message);
    g_free(watch->last_warning);
    watch->last_warning = zone ? NULL : g_strdup(error->message);
    return zone && !are_alike(zone, former) ? config_new_in_zone(config, former, zone) : NULL;
}

void zone_record_change(const Config *previous, Config **config)
{
    RotaZone *former = previous->machine_zone, *zone = (*config)->machine_zone;

    if (!former || !zone || are_alike(former, zone))
        return;

    g_autoptr(Config) plain = *config;
    *config = config_new_in_zone(plain, former, zone);
}
