/* Finding zones, and reading their files. */

#include <glib/gstdio.h>
#include <unistd.h>

#include "lib/calendar/tzif.h"
#include "schedules.h"

enum { HOUR = 3600 };

/* A file of version 2 with one offset, no changes, and this footer. */
static GString *make_tzif(int32_t offset, const char *footer)
{
    const char header[44] = { 'T', 'Z', 'i', 'f', '2', [39] = 1, [43] = 1 };
    uint32_t big_endian = GUINT32_TO_BE((uint32_t)offset);
    GString *file = g_string_new(NULL);

    for (int block = 0; block < 2; block++) {
        g_string_append_len(file, header, sizeof header);
        g_string_append_len(file, (const char *)&big_endian, 4);
        g_string_append_len(file, "\0\0", 3);
    }
    g_string_append_printf(file, "\n%s\n", footer);
    return file;
}

static int offset_at(const RotaZone *zone, const char *instant)
{
    return rota_zone_offset(zone, instant_of(instant));
}

static void assert_no_zone(const char *name, const char *cause)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(rota_zone_get(name, &error));
    assert_holds(error->message, cause);
}

static void test_unknown_names_get_the_nearest(void)
{
    static const char *const cases[][2] = {
        { "Europe/Berlni", "did you mean \"Europe/Berlin\"?" },
        { "europe/berlin", "did you mean \"Europe/Berlin\"?" },
        { "America/New York", "did you mean \"America/New_York\"?" },
        { "Berlin", "did you mean \"Europe/Berlin\"?" },
        { "America/Sydney", "did you mean \"Australia/Sydney\"?" },
        { "utc", "did you mean \"UTC\"?" },
        { "+02:00", "use a name such as" },
        { "", "unknown time zone" },
        { "Europe", "unknown time zone" },
        { "Europe/../UTC", "unknown time zone" },
        { "/usr/share/zoneinfo/Asia/Tokyo", "unknown time zone" },
        { "right/UTC", "unknown time zone" },
        { "zone.tab", "unknown time zone" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_no_zone(cases[i][0], cases[i][1]);
}

static void test_the_variable_names_the_default(void)
{
    static const char *const cases[][2] = {
        { "Asia/Tokyo", "Asia/Tokyo" },
        { ":Europe/Berlin", "Europe/Berlin" },
        { ":/usr/share/zoneinfo/Asia/Tokyo", "Asia/Tokyo" },
        { "", "UTC" },
        { "UTC0", "UTC" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_setenv("TZ", cases[i][0], TRUE);

        g_autoptr(RotaZone) zone = rota_zone_get(NULL, NULL);
        g_assert_cmpstr(rota_zone_name(zone), ==, cases[i][1]);
    }
    g_setenv("TZ", "Mars/Olympus", TRUE);
    assert_no_zone(NULL, "$TZ: unknown time zone \"Mars/Olympus\"");
}

static void test_without_the_variable_the_machine_decides(void)
{
    time_t summer = (time_t)(instant_of("2027-07-01") / ROTA_SECOND);
    struct tm local;

    g_unsetenv("TZ");
    tzset();

    g_autoptr(RotaZone) zone = rota_zone_get(NULL, NULL);
    g_assert_cmpint(offset_at(zone, "2027-07-01"), ==, localtime_r(&summer, &local)->tm_gmtoff);
}

/* An empty database of the test's own. */
static void enter_database(char **folder, gconstpointer data G_GNUC_UNUSED)
{
    *folder = g_dir_make_tmp("rota-zones-XXXXXX", NULL);
    g_setenv("TZDIR", *folder, TRUE);
    g_assert_no_errno(g_chdir(*folder));
    rota_zone_forget_all();
}

static void leave_database(char **folder, gconstpointer data G_GNUC_UNUSED)
{
    g_unlink("Here");
    g_assert_no_errno(g_chdir("/"));
    g_assert_no_errno(g_rmdir(*folder));
    g_free(*folder);
    g_unsetenv("TZDIR");
    rota_zone_forget_all();
}

static void install_here(int32_t offset)
{
    g_autoptr(GString) file = make_tzif(offset, "");

    g_assert_true(g_file_set_contents("Here", file->str, (gssize)file->len, NULL));
}

static void test_only_utc_needs_no_database(char **folder, gconstpointer data G_GNUC_UNUSED)
{
    g_autoptr(RotaZone) utc = rota_zone_get("UTC", NULL);
    g_autofree char *link = g_build_filename(*folder, "Here", NULL);

    g_assert_cmpint(offset_at(utc, "2027-07-01"), ==, 0);
    assert_no_zone("Europe/Berlin", "install tzdata");
    g_setenv("TZ", "Asia/Tokyo", TRUE);
    assert_no_zone(NULL, "install tzdata");

    /* As /etc/localtime is left when tzdata is removed. */
    g_assert_no_errno(symlink("gone/zoneinfo/Asia/Tokyo", link));
    g_setenv("TZ", link, TRUE);
    assert_no_zone(NULL, "\"Asia/Tokyo\" needs the zone database");
}

static void test_an_update_shows_once_the_cache_is_emptied(char **folder G_GNUC_UNUSED,
                                                           gconstpointer data G_GNUC_UNUSED)
{
    install_here(HOUR);
    g_autoptr(RotaZone) before = rota_zone_get("Here", NULL);
    install_here(2 * HOUR);
    g_autoptr(RotaZone) cached = rota_zone_get("Here", NULL);
    rota_zone_forget_all();
    g_autoptr(RotaZone) after = rota_zone_get("Here", NULL);

    g_assert_true(cached == before);
    g_assert_cmpint(offset_at(before, "2027-01-01"), ==, HOUR);
    g_assert_cmpint(offset_at(after, "2027-01-01"), ==, 2 * HOUR);
}

static void test_a_damaged_file_is_named(char **folder G_GNUC_UNUSED,
                                         gconstpointer data G_GNUC_UNUSED)
{
    install_here(30 * HOUR);
    assert_no_zone("Here", "/Here: it has an offset of 26 hours or more; reinstall tzdata");
}

static RotaZone *zone_with_footer(const char *footer)
{
    g_autoptr(GString) file = make_tzif(0, footer);

    return rota_zone_from_tzif("Here", file->str, file->len, NULL);
}

static void test_each_form_of_footer_gives_its_changes(void)
{
    static const struct {
        const char *footer, *change;
        int before, after;
    } cases[] = {
        { "CET-1CEST,M3.5.0,M10.5.0/3", "2200-03-30 01:00", HOUR, 2 * HOUR },
        { "IST-1GMT0,M10.5.0,M3.5.0/1", "2039-10-30 01:00", HOUR, 0 },
        { "<-02>2<-01>,M3.5.0/-1,M10.5.0/0", "2040-03-25 01:00", -2 * HOUR, -HOUR },
        { "IST-2IDT,M3.4.4/26,M10.5.0", "2040-03-23 00:00", 2 * HOUR, 3 * HOUR },
        { "AAA0BBB-0:30:15,J60/0,J300", "2040-03-01 00:00", 0, 1815 },
        { "AAA0BBB,59/0,300", "2040-02-29 00:00", 0, HOUR },
        { "EST5EDT,0/0,J365/25", "2040-01-01 05:00", -4 * HOUR, -4 * HOUR },
        { "<+0545>-5:45", "2040-01-01 00:00", 20700, 20700 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RotaZone) zone = zone_with_footer(cases[i].footer);
        RotaInstant change = instant_of(cases[i].change);

        g_assert_cmpint(rota_zone_offset(zone, change - 1), ==, cases[i].before);
        g_assert_cmpint(rota_zone_offset(zone, change), ==, cases[i].after);
    }
}

static void test_malformed_footers_are_refused(void)
{
    static const char *const footers[] = {
        "CET",        "<CET-1",         "CET-99",        "A0B",
        "A0B,M3.5.0", "A0B,M13.5.0,J1", "A0B,M3.0.0,J1", "A0B,M3.5.7,J1",
        "A0B,J0,J1",  "A0B,366,J1",     "A0B,J1/168,J2", "A0B,J1,J2,",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(footers); i++)
        g_assert_null(zone_with_footer(footers[i]));
}

static char *read_real_file(size_t *size)
{
    char *bytes = NULL;

    g_assert_true(g_file_get_contents("/usr/share/zoneinfo/Europe/Dublin", &bytes, size, NULL));
    return bytes;
}

static void test_a_file_cut_anywhere_is_refused(void)
{
    size_t size;
    g_autofree char *bytes = read_real_file(&size);

    while (--size > 0) {
        g_autofree char *part = g_memdup2(bytes, size);
        g_assert_null(rota_zone_from_tzif("Cut", part, size, NULL));
    }
}

static void test_a_changed_byte_is_refused_or_leaves_a_usable_zone(void)
{
    size_t size;
    g_autofree char *bytes = read_real_file(&size);
    RotaInstant now = instant_of("2027-01-01");

    for (size_t i = 0; i < size; i++) {
        g_autofree guchar *damaged = g_memdup2(bytes, size);

        damaged[i] ^= (guchar)(1 << i % 8);
        g_autoptr(RotaZone) zone = rota_zone_from_tzif("Damaged", damaged, size, NULL);
        g_autoptr(RotaSchedule) daily = zone ? rota_schedule_parse_in("@daily", zone, NULL) : NULL;
        if (daily)
            g_assert_cmpuint((uint64_t)(rota_schedule_next(daily, now) - now - 1), <, 4 * ROTA_DAY);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_unsetenv("TZDIR");
    g_test_add_func("/zone/unknown-names-get-the-nearest", test_unknown_names_get_the_nearest);
    g_test_add_func("/zone/the-variable-names-the-default", test_the_variable_names_the_default);
    g_test_add_func("/zone/without-the-variable-the-machine-decides",
                    test_without_the_variable_the_machine_decides);
    g_test_add("/zone/only-utc-needs-no-database", char *, NULL, enter_database,
               test_only_utc_needs_no_database, leave_database);
    g_test_add("/zone/an-update-shows-once-the-cache-is-emptied", char *, NULL, enter_database,
               test_an_update_shows_once_the_cache_is_emptied, leave_database);
    g_test_add("/zone/a-damaged-file-is-named", char *, NULL, enter_database,
               test_a_damaged_file_is_named, leave_database);
    g_test_add_func("/zone/each-form-of-footer-gives-its-changes",
                    test_each_form_of_footer_gives_its_changes);
    g_test_add_func("/zone/malformed-footers-are-refused", test_malformed_footers_are_refused);
    g_test_add_func("/zone/a-file-cut-anywhere-is-refused", test_a_file_cut_anywhere_is_refused);
    g_test_add_func("/zone/a-changed-byte-is-refused-or-leaves-a-usable-zone",
                    test_a_changed_byte_is_refused_or_leaves_a_usable_zone);
    return g_test_run();
}
