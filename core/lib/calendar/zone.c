/* Finds zones by name, reading each from the database once. */

#include "lib/calendar/zone.h"

#include <string.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/calendar/spans.h"
#include "lib/calendar/tzif.h"
#include "lib/calendar/zone-names.h"

#define MACHINE_ZONE "/etc/localtime"
#define NO_NAME "local time"

typedef struct {
    GHashTable *zones;

    /* The last that was found. Most programs use one zone, and this spares them the hashing. */
    const char *recent_key;
    RotaZone *recent;
} Shelf;

static struct {
    GMutex lock;
    Shelf by_name, by_path;

    /* The last unknown name. Explaining one reads the whole database, and a file may repeat it. */
    char *unknown, *explanation;
} cache;

typedef RotaZone *(*Loader)(const char *key, GError **error);

static bool is_utc(const char *name)
{
    return g_str_equal(name, "UTC") || g_str_equal(name, "Etc/UTC");
}

static bool could_be_zone(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= LARGEST_TZIF;
}

static RotaZone *read_zone(const char *name, const char *path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *bytes = NULL;
    RotaZone *zone = NULL;
    size_t size;

    if (g_file_get_contents(path, &bytes, &size, &cause))
        zone = rota_zone_from_tzif(name, bytes, size, &cause);
    if (!zone)
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot use the time zone in %s: %s%s", path,
                       cause->message, cause->domain == ROTA_ERROR ? "; reinstall tzdata" : "");
    return zone;
}

static RotaZone *load_by_name(const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(zone_database(), name, NULL);

    if (is_utc(name))
        return zone_new(name, spans_new(0));
    if (zone_name_is_well_formed(name) && could_be_zone(path))
        return read_zone(name, path, error);

    if (g_strcmp0(cache.unknown, name) != 0) {
        g_free(cache.unknown);
        g_free(cache.explanation);
        cache.unknown = g_strdup(name);
        cache.explanation = zone_name_explain_unknown(name);
    }
    rota_error_set(error, ROTA_ERROR_NOT_FOUND, "%s", cache.explanation);
    return NULL;
}

/* A file has a name if it is in a database, or is a link into one. */
static RotaZone *load_by_path(const char *path, GError **error)
{
    static const char marker[] = "/zoneinfo/";
    g_autofree char *target = g_file_read_link(path, NULL);
    const char *inside = strstr(target ? target : path, marker);
    const char *name = inside ? inside + strlen(marker) : NULL;

    if (could_be_zone(path))
        return read_zone(name ? name : NO_NAME, path, error);
    if (name)
        return load_by_name(name, error);
    return load_by_name(g_str_equal(path, MACHINE_ZONE) ? "UTC" : path, error);
}

static RotaZone *find_or_load(Shelf *shelf, const char *key, Loader load, GError **error)
{
    gpointer stored_key, zone;

    if (shelf->recent && strcmp(shelf->recent_key, key) == 0)
        return shelf->recent;
    if (!shelf->zones)
        shelf->zones =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rota_zone_unref);
    if (!g_hash_table_lookup_extended(shelf->zones, key, &stored_key, &zone)) {
        zone = load(key, error);
        if (!zone)
            return NULL;
        stored_key = g_strdup(key);
        g_hash_table_insert(shelf->zones, stored_key, zone);
    }
    shelf->recent_key = stored_key;
    shelf->recent = zone;
    return zone;
}

static RotaZone *get_cached(Shelf *shelf, const char *key, Loader load, GError **error)
{
    g_mutex_lock(&cache.lock);

    RotaZone *zone = find_or_load(shelf, key, load, error);
    if (zone)
        rota_zone_ref(zone);
    g_mutex_unlock(&cache.lock);
    return zone;
}

/* As in the C library, $TZ may begin with a colon, may be a path, and means UTC when empty. */
static RotaZone *get_from_variable(const char *value, GError **error)
{
    value += *value == ':';
    if (*value == '/')
        return get_cached(&cache.by_path, value, load_by_path, error);
    if (*value == '\0' || g_str_equal(value, "UTC0"))
        value = "UTC";
    return get_cached(&cache.by_name, value, load_by_name, error);
}

RotaZone *rota_zone_get(const char *name, GError **error)
{
    if (name)
        return get_cached(&cache.by_name, name, load_by_name, error);

    const char *variable = g_getenv("TZ");
    RotaZone *zone = get_from_variable(variable ? variable : MACHINE_ZONE, error);
    if (!zone)
        g_prefix_error(error, "%s: ", variable ? "$TZ" : MACHINE_ZONE);
    return zone;
}

const char *rota_zone_machine_file(void)
{
    const char *value = g_getenv("TZ");

    if (!value)
        return MACHINE_ZONE;
    value += *value == ':';
    return *value == '/' ? value : NULL;
}

const char *rota_zone_identifier(const RotaZone *zone)
{
    return g_str_equal(zone->name, NO_NAME) ? rota_zone_machine_file() : zone->name;
}

uint64_t rota_zone_nameless_digest(const RotaZone *zone)
{
    return g_str_equal(zone->name, NO_NAME) ? zone->digest : 0;
}

static void clear_shelf(Shelf *shelf)
{
    g_clear_pointer(&shelf->zones, g_hash_table_unref);
    shelf->recent = NULL;
}

void rota_zone_forget_all(void)
{
    g_mutex_lock(&cache.lock);
    clear_shelf(&cache.by_name);
    clear_shelf(&cache.by_path);
    g_clear_pointer(&cache.unknown, g_free);
    g_clear_pointer(&cache.explanation, g_free);
    g_mutex_unlock(&cache.lock);
}
