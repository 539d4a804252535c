/* myplugin: a rota watcher. It asks for a run for each line that is added to a file; put your own
 * source of events in its place. `man rota-plugin` lists all that it may call. */

#include <glib.h>
#include <rota/plugin.h>
#include <stdio.h>
#include <string.h>

/* Gives the next line as an event, or waits for one. */
static RotaStep watch(RotaRun *run)
{
    const long *saved = rota_checkpoint_load(run, NULL);
    long offset = saved ? *saved : 0;
    g_autofree char *line = NULL;
    FILE *file = fopen(rota_option_path(run, "file"), "re");

    if (!file)
        return rota_fail(run, "cannot read %s", rota_option_path(run, "file"));

    /* A file that has become shorter is read from its start. */
    if (fseek(file, 0, SEEK_END) == 0 && ftell(file) < offset) {
        offset = 0;
        rota_checkpoint_save(run, &offset, sizeof offset);
    }
    if (fseek(file, offset, SEEK_SET) != 0 || getline(&line, &(size_t){ 0 }, file) < 0 ||
        feof(file)) {
        fclose(file);
        return rota_sleep(run, ROTA_SECOND / 4, watch);
    }
    offset = ftell(file);
    fclose(file);
    line[strcspn(line, "\r\n")] = '\0';

    /* After a crash, rota may begin from an earlier checkpoint. A key keeps its event from running
     * twice: here, the same line at the same place. */
    g_autofree char *key = g_strdup_printf("%ld %s", offset, line);
    g_autofree char *param = g_strconcat("line=", line, NULL);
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
