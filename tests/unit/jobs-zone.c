/* Tests which slots run when the machine is given another zone. Slots are told in UTC. */

#include "jobs-rig.h"

/* Makes the machine's zone so many hours east of UTC, and has a running daemon follow it. */
static void set_zone(Rig *rig, int hours)
{
    g_autofree char *path = g_strdup_printf("/usr/share/zoneinfo/Etc/GMT%+d", -hours);

    g_setenv("TZ", path, TRUE);
    if (!rig->jobs)
        return;

    Config *config = jobs_config(rig->jobs);
    g_autoptr(RotaZone) zone = rota_zone_get(NULL, NULL);
    g_autoptr(Config) moved = config_new_in_zone(config, config->machine_zone, zone);
    job_changes_free(jobs_apply(rig->jobs, moved, NULL));
    rig_settle(rig);
}

static void start_in_utc(Rig *rig, const char *jobs)
{
    set_zone(rig, 0);
    rig_start(rig, jobs);
}

/* An empty `timezone` takes back the rig's UTC. */
#define EACH_KIND                                                                                  \
    "daily: {timezone: '', schedule: '30 3 * * *'}\n"                                              \
    "once: {timezone: '', at: 2027-01-05 03:30}\n"                                                 \
    "wild: {timezone: '', schedule: '0 */6 * * *'}\n"                                              \
    "own: {timezone: '', schedule: 'TZ=UTC 30 5 * * *', at: '2027-01-05T06:30:00Z'}\n"             \
    "named: {timezone: UTC, schedule: '30 5 * * *'}\n"                                             \
    "interval: {timezone: '', every: 5h}\n"                                                        \
    "follower: {timezone: '', after: daily}"

static void assert_others_kept_their_slots(Rig *rig)
{
    ASSERT_SLOTS("own", "05:30 ok, 06:30 ok");
    ASSERT_SLOTS("named", "05:30 ok");
    ASSERT_SLOTS("interval", "05:00 ok, 10:00 ok");
}

TEST(a_time_of_day_that_the_clock_jumps_over_runs_at_once)
{
    start_in_utc(rig, EACH_KIND);
    rig_pass(rig, "3h");
    set_zone(rig, 5);
    rig_pass(rig, "11h");
    ASSERT_SLOTS("daily", "03:00 ok");
    ASSERT_SLOTS("once", "03:00 ok");
    ASSERT_SLOTS("follower", "03:00 ok");
    ASSERT_SLOTS("wild", "07:00 ok, 13:00 ok");
    assert_others_kept_their_slots(rig);
    rig_pass(rig, "9h");
    ASSERT_SLOTS("daily", "03:00 ok, 22:30 ok");
}

TEST(a_time_of_day_that_the_clock_shows_again_does_not_run_again)
{
    start_in_utc(rig, EACH_KIND);
    rig_pass(rig, "4h");
    set_zone(rig, -8);
    rig_pass(rig, "10h");
    ASSERT_SLOTS("daily", "03:30 ok");
    ASSERT_SLOTS("once", "03:30 ok");
    ASSERT_SLOTS("wild", "08:00 ok, 14:00 ok");
    assert_others_kept_their_slots(rig);
    rig_pass(rig, "22h");
    ASSERT_STARTS("daily", "3h30m, 1d11h30m");
}

TEST(a_time_of_day_that_is_still_ahead_runs_by_the_new_clock)
{
    start_in_utc(rig, EACH_KIND);
    rig_pass(rig, "1h");
    set_zone(rig, -2);
    rig_pass(rig, "13h");
    ASSERT_SLOTS("daily", "05:30 ok");
    ASSERT_SLOTS("once", "05:30 ok");
}

TEST(changing_back_and_forth_runs_a_time_of_day_once)
{
    static const int hours[] = { 5, -8, 0, 5, -3, 0 };

    start_in_utc(rig, EACH_KIND);
    for (size_t i = 0; i < G_N_ELEMENTS(hours); i++) {
        rig_pass(rig, "1h");
        set_zone(rig, hours[i]);
    }
    rig_pass(rig, "8h");
    ASSERT_SLOTS("daily", "01:00 ok");
    ASSERT_SLOTS("once", "01:00 ok");
    assert_others_kept_their_slots(rig);
}

TEST(a_slot_that_waits_out_its_jitter_runs_once)
{
    start_in_utc(rig, "a: {timezone: '', schedule: '30 3 * * *', jitter: 10h}");
    rig_pass(rig, "3h30m");
    ASSERT_SLOTS("a", "");
    set_zone(rig, -2);
    rig_pass(rig, "20h");
    ASSERT_SLOTS("a", "03:30 ok");
}

TEST(catching_up_goes_on_with_the_same_times_of_day)
{
    start_in_utc(rig,
                 "a: {timezone: '', schedule: '0 1-5 * * *', catch-up: all, with: {takes: 1m}}");
    rig_suspend(rig, "3h30m");
    set_zone(rig, 1);
    rig_pass(rig, "10h");
    ASSERT_SLOTS("a", "01:00 ok, 01:00 ok, 02:00 ok, 03:00 ok, 04:00 ok");
}

TEST(a_paused_job_does_not_run_for_a_jump)
{
    start_in_utc(rig, EACH_KIND);
    rig_act(rig, ACTION_PAUSE, "daily");
    set_zone(rig, 5);
    rig_act(rig, ACTION_RESUME, "daily");
    rig_pass(rig, "1h");
    ASSERT_SLOTS("daily", "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD("zone", a_time_of_day_that_the_clock_jumps_over_runs_at_once);
    ADD("zone", a_time_of_day_that_the_clock_shows_again_does_not_run_again);
    ADD("zone", a_time_of_day_that_is_still_ahead_runs_by_the_new_clock);
    ADD("zone", changing_back_and_forth_runs_a_time_of_day_once);
    ADD("zone", a_slot_that_waits_out_its_jitter_runs_once);
    ADD("zone", catching_up_goes_on_with_the_same_times_of_day);
    ADD("zone", a_paused_job_does_not_run_for_a_jump);
    return g_test_run();
}
