/* Holds the settings of a unit, and knows which of them have been dealt with. */

#include "import/systemd/unit.h"

#include <string.h>

/* These change nothing that a job does, or are about units that rota does not have. */
#define HARMLESS                                                                                   \
    "^(Install\\..*|X-.*|.*\\.X-.*|Timer\\.(AccuracySec|FixedRandomDelay|RemainAfterElapse)|"      \
    "Unit\\.(Description|Documentation|After|Before|DefaultDependencies|RefuseManual.*|"           \
    "StartLimit.*|IgnoreOnIsolate|CollectMode)|"                                                   \
    "Service\\.(Syslog.*|Log(Level|Rate|Extra).*|.*Accounting|KillMode|IgnoreSIGPIPE|RestartSec|"  \
    "StartLimit.*|NotifyAccess|PIDFile|GuessMainPID|ExecReload|Timeout(Start|Abort)Sec|"           \
    "RuntimeMaxSec|TimerSlackNSec))$"

/* These do not confine a service. Any other of its settings may, also one that is newer than this
 * list. */
#define UNCONFINING                                                                                \
    "^((Unit|Timer)\\..*|Service\\.(OOM.*|.*(Weight|Shares)|Memory(High|Low|Min|SwapMax)|Slice|"   \
    "CPU(Affinity|QuotaPeriodSec|Scheduling.*)|IO.*Max|.*KillSignal|SendSIG.*|WatchdogSec|"        \
    "(Load|Set|Import)Credential.*|PassEnvironment|Restart.*|BusName))$"

UnitFile *unit_new(const ImportPlace *place, const char *name, bool is_users)
{
    UnitFile unit = { *place, import_keep(place, name), is_users,
                      .settings = g_array_new(FALSE, FALSE, sizeof(Setting)) };

    return g_memdup2(&unit, sizeof unit);
}

void unit_free(UnitFile *unit)
{
    g_array_unref(unit->settings);
    g_free(unit);
}

void unit_add_lines(UnitFile *unit, ImportPlace place, const GArray *lines)
{
    const char *section = NULL;

    for (unsigned i = 0; i < lines->len; i++) {
        g_autofree char *text = g_strstrip(g_strdup(g_array_index(lines, ImportLine, i).text));
        char *equals = strchr(text, '=');

        place.line = g_array_index(lines, ImportLine, i).number;
        if (*text == '[' && g_str_has_suffix(text, "]")) {
            section = import_printf(&place, "%.*s", (int)strlen(text) - 2, text + 1);
        } else if (equals && section) {
            *equals = '\0';

            Setting setting = { place, import_printf(&place, "%s.%s", section, g_strchomp(text)),
                                .value = import_keep(&place, g_strchug(equals + 1)) };
            g_array_append_val(unit->settings, setting);
        } else if (*text) {
            import_warn(&place, "this is no Key=value in a section, so systemd ignores it, and "
                                "so does this job");
        }
    }
}

GPtrArray *unit_all(UnitFile *unit, const char *keys)
{
    g_autofree char *pattern = g_strdup_printf("^(%s)$", keys);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    GPtrArray *found = g_ptr_array_new();

    for (unsigned i = 0; i < unit->settings->len; i++) {
        Setting *setting = &g_array_index(unit->settings, Setting, i);

        if (!g_regex_match(regex, setting->key, 0, NULL))
            continue;
        setting->is_read = true;
        if (*setting->value)
            g_ptr_array_add(found, setting);
        else
            g_ptr_array_set_size(found, 0);
    }
    return found;
}

const Setting *unit_last(UnitFile *unit, const char *keys)
{
    g_autoptr(GPtrArray) all = unit_all(unit, keys);

    return all->len > 0 ? all->pdata[all->len - 1] : NULL;
}

const char *unit_value(UnitFile *unit, const char *keys)
{
    const Setting *setting = unit_last(unit, keys);

    return setting ? setting->value : "";
}

bool unit_is_true(UnitFile *unit, const char *keys)
{
    return g_regex_match_simple("^(1|y|yes|t|true|on)$", unit_value(unit, keys), G_REGEX_CASELESS,
                                0);
}

const char *setting_name(const Setting *setting)
{
    return strchr(setting->key, '.') + 1;
}

/* Most settings do nothing when they are empty, 0 or off. But an empty set of capabilities takes
 * all of them away, and no swap is a limit. */
static bool has_effect(const Setting *setting)
{
    if (g_regex_match_simple("^Unit\\.(Wants|Requires|Conflicts|PartOf)$", setting->key, 0, 0))
        return !g_regex_match_simple("^(\\S+\\.target\\s*)*$", setting->value, 0, 0);
    if (g_str_equal(setting->key, "Service.CapabilityBoundingSet"))
        return true;
    if (g_regex_match_simple("^Service\\.(MemorySwapMax|CPUAffinity|SendSIGKILL)$", setting->key, 0,
                             0))
        return !g_regex_match_simple("^(|infinity|yes|true|on)$", setting->value, G_REGEX_CASELESS,
                                     0);
    return !g_regex_match_simple("^(|0|n|no|f|false|off|default)$", setting->value,
                                 G_REGEX_CASELESS, 0);
}

/* The last of each key that is unread and has an effect, in their order. The caller frees it. */
static GSList *list_unread(const UnitFile *unit)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GRegex) harmless = g_regex_new(HARMLESS, 0, 0, NULL);
    GSList *unread = NULL;

    for (unsigned i = unit->settings->len; i-- > 0;) {
        Setting *setting = &g_array_index(unit->settings, Setting, i);

        if (!setting->is_read && g_hash_table_add(seen, (gpointer)setting->key) &&
            !g_regex_match(harmless, setting->key, 0, NULL) && has_effect(setting))
            unread = g_slist_prepend(unread, setting);
    }
    return unread;
}

void unit_review(const UnitFile *unit, ImportJob *job)
{
    g_autoptr(GSList) unread = list_unread(unit);
    g_autoptr(GString) names = g_string_new(NULL);
    const Setting *first = NULL;

    for (const GSList *link = unread; link; link = link->next) {
        const Setting *setting = link->data;

        if (g_regex_match_simple(UNCONFINING, setting->key, 0, 0)) {
            import_warn(&setting->place, "%s= is not carried over", setting_name(setting));
            continue;
        }
        g_string_append_printf(names, "%s%s=", first ? ", " : "", setting_name(setting));
        first = first ? first : setting;
    }
    if (!first)
        return;

    const char *reason = import_printf(
        &first->place, "rota has no sandbox, and the job would run without %s", names->str);
    import_warn(&first->place, "%s is disabled, since %s; enable it if it may", job->name, reason);
    import_disable(&first->place, job, reason);
}
