/* A site that is one daemon with SQLite. */

#include <sqlite3.h>
#include <stdio.h>

#include "jobs/live.h"
#include "site.h"

const unsigned site_programs = 12;

void site_add(const char *name, RigTest test, gconstpointer data)
{
    rig_add_with(name, test, data);
}

void site_start(Rig *rig, const char *jobs)
{
    rig_keep_state(rig);
    rig_start(rig, jobs);
}

void site_reload(Rig *rig, const char *jobs)
{
    rig_reload(rig, jobs);
}

void site_restart(Rig *rig, const char *downtime)
{
    rig_restart(rig, downtime, NULL);
}

static void copy_database(const char *path, const char *copy)
{
    g_autofree char *sql = g_strdup_printf("VACUUM INTO '%s'", copy);
    sqlite3 *database;

    g_assert_cmpint(sqlite3_open_v2(path, &database, SQLITE_OPEN_READONLY, NULL), ==, SQLITE_OK);
    sqlite3_busy_timeout(database, 60000);
    g_assert_cmpint(sqlite3_exec(database, sql, NULL, NULL, NULL), ==, SQLITE_OK);
    sqlite3_close(database);
}

/* What is committed at this moment is put back once the daemon has stopped. Nobody hears of what
 * it does meanwhile. The ids that were lost may be given out again. */
void site_crash(Rig *rig)
{
    g_autofree char *path = g_build_filename(rig->folder, "state.db", NULL);
    g_autofree char *copy = g_build_filename(rig->dir, "crashed.db", NULL);
    RotaEvents *events = rig->jobs->setup.events = rota_events_new();

    copy_database(path, copy);
    rig_stop(rig);
    rota_events_free(events);
    g_assert_no_errno(rename(copy, path));
    g_tree_remove_all(rig->seen);
    rig_start(rig, NULL);
}

const JobsSetup *site_pick(Rig *rig, Jobs **jobs)
{
    *jobs = rig->jobs;
    return &rig->jobs->setup;
}
