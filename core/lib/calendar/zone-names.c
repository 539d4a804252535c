/* Judges a zone's name against those of the database. */

#include "lib/calendar/zone-names.h"

#include <glib.h>
#include <string.h>

#include "lib/base/suggest.h"

/* America/Argentina/Salta has the most parts. */
enum { MOST_PARTS = 3 };

const char *zone_database(void)
{
    const char *folder = g_getenv("TZDIR");

    return folder && *folder ? folder : "/usr/share/zoneinfo";
}

/* Each part begins with a capital, which also leaves out the database's other files: its tables,
 * its copies under posix/ and right/, and its link to the machine's zone. */
bool zone_name_is_well_formed(const char *name)
{
    for (const char *part = name; g_ascii_isupper(*part); part++) {
        part += strspn(part, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_+-");
        if (*part != '/')
            return *part == '\0';
    }
    return false;
}

static void list_names(GPtrArray *names, const char *prefix, unsigned parts)
{
    g_autofree char *folder = g_build_filename(zone_database(), prefix, NULL);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);

    if (!dir && parts > 0)
        g_ptr_array_add(names, g_strdup(prefix));
    for (const char *entry; dir && parts < MOST_PARTS && (entry = g_dir_read_name(dir));) {
        g_autofree char *name = g_build_filename(prefix, entry, NULL);
        if (zone_name_is_well_formed(name))
            list_names(names, name, parts + 1);
    }
}

static const char *city_of(const char *name)
{
    const char *slash = strrchr(name, '/');

    return slash ? slash + 1 : name;
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The city alone counts too, for "Berlin" and "Europe/New_York". */
static char *hint_for(const char *name, GPtrArray *names)
{
    RotaSuggestion whole = { .typed = name };
    RotaSuggestion city = { .typed = city_of(name) };
    const char *with_city = NULL;

    g_ptr_array_sort(names, compare_names);
    for (unsigned i = 0; i < names->len; i++) {
        const char *known = names->pdata[i];

        rota_suggestion_offer(&whole, known);
        rota_suggestion_offer(&city, city_of(known));
        if (city.nearest == city_of(known))
            with_city = known;
    }
    if (with_city && (!whole.nearest || city.distance < whole.distance))
        whole.nearest = with_city;
    return rota_suggestion_hint(&whole, "; use a name such as Europe/Berlin or UTC");
}

char *zone_name_explain_unknown(const char *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    list_names(names, "", 0);
    if (names->len == 0)
        return g_strdup_printf("the time zone \"%s\" needs the zone database, and %s has none; "
                               "install tzdata, or use UTC",
                               name, zone_database());

    g_autofree char *hint = hint_for(name, names);
    return g_strdup_printf("unknown time zone \"%s\"%s", name, hint);
}
