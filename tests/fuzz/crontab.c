/* Fuzzes `rota import`. An input is read in every format. */

#include <string.h>

#include "fuzz.h"
#include "import/import.h"

static const char *option_text(const JobSpec *job, const char *name)
{
    for (size_t i = 0; i < job->settings.count; i++) {
        if (g_str_equal(job->settings.items[i].option->name, name))
            return job->settings.items[i].items[0].text;
    }
    return NULL;
}

/* Whatever is imported without an error loads, and its commands are what they were. */
static void check_yaml(const Import *import)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *yaml = import_to_yaml(import, NULL);

    if (!yaml)
        return;

    g_autofree char *path = scratch_write("rota.yaml", yaml, strlen(yaml));
    g_autoptr(Config) config = config_load(path, stand_in_plugins(), &error);
    g_assert_no_error(error);
    check_printable(yaml);
    g_assert_cmpuint(config->job_count, ==, import->jobs->len + import->mailers->len);
    for (unsigned i = 0; i < import->jobs->len; i++) {
        const ImportJob *read = &g_array_index(import->jobs, ImportJob, i);
        const JobSpec *loaded = config_find_job(config, read->name, &error);

        g_assert_no_error(error);
        g_assert_cmpstr(option_text(loaded, "command"), ==, read->keys[KEY_RUN]);
        g_assert_cmpstr(option_text(loaded, "stdin"), ==, read->keys[KEY_STDIN]);
    }
}

static void check_format(ImportFormat format, bool is_system, GBytes *bytes)
{
    g_autoptr(Import) import = import_new();

    import_read(import, &(ImportOrigin){ "-", format, is_system }, bytes);
    check_printable(import->errors->str);
    check_printable(import->warnings->str);
    if (import->errors->len == 0)
        check_yaml(import);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(GBytes) file = g_bytes_new(bytes, size);

    check_format(FROM_UNNAMED, true, file);
    for (ImportFormat format = FROM_UNNAMED; format <= FROM_SYSTEMD; format++)
        check_format(format, false, file);
    return 0;
}
