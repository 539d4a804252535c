/* myplugin: a rota watcher. It asks for a run for each line that is added to a file; put your own
 * source of events in its place. `man rota-plugin` lists all that it may call. */

#include <rota/plugin.h>
#include <stdio.h>
#include <string.h>

/* Gives the next line as an event, or waits for one. */
static RotaStep watch(RotaRun *run)
{
    const long *saved = rota_checkpoint_load(run, NULL);
    long offset = saved ? *saved : 0;
    char line[1000] = "", key[1100], param[1100];
    FILE *file = fopen(rota_option_path(run, "file"), "re");

    if (!file)
        return rota_fail(run, "cannot read %s", rota_option_path(run, "file"));
    if (fseek(file, offset, SEEK_SET) != 0 || !fgets(line, sizeof line, file) || feof(file)) {
        fclose(file);
        return rota_sleep(run, ROTA_SECOND / 4, watch);
    }
    offset = ftell(file);
    fclose(file);
    line[strcspn(line, "\r\n")] = '\0';

    /* After a crash, rota may begin from an earlier checkpoint. A key keeps its event from running
     * twice. */
    snprintf(key, sizeof key, "%ld %s", offset, line);
    snprintf(param, sizeof param, "line=%s", line);
    rota_checkpoint_save(run, &offset, sizeof offset);
    return rota_fire(run, key, (const char *[]){ param, NULL }, watch);
}

/* rota checks these when it reads the YAML file, so a mistake shows before any job starts. */
static const RotaOption options[] = {
    { .name = "file", .type = ROTA_OPTION_PATH, .help = "The file to follow", .required = true },
    { 0 },
};

ROTA_PLUGIN(.name = "myplugin", .summary = "An event for each new line of a file",
            .options = options, .events = watch);
