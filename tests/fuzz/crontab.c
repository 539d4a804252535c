/* Fuzzes `rota import`. An input is read both as a user's crontab and as the system's. */

#include <string.h>

#include "fuzz.h"
#include "import/crontab.h"

static const char *option_text(const JobSpec *job, const char *name)
{
    for (size_t i = 0; i < job->settings.count; i++) {
        if (g_str_equal(job->settings.items[i].option->name, name))
            return job->settings.items[i].items[0].text;
    }
    return NULL;
}

/* Whatever is imported without an error loads, and its commands are what they were. */
static void check_yaml(const Crontabs *crontabs)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *yaml = crontabs_to_yaml(crontabs, NULL);

    if (!yaml)
        return;

    g_autofree char *path = scratch_write("rota.yaml", yaml, strlen(yaml));
    g_autoptr(Config) config = config_load(path, stand_in_plugins(), &error);
    g_assert_no_error(error);
    check_printable(yaml);
    g_assert_cmpuint(config->job_count, ==, crontabs->jobs->len + crontabs->mailers->len);
    for (unsigned i = 0; i < crontabs->jobs->len; i++) {
        const CrontabJob *read = &g_array_index(crontabs->jobs, CrontabJob, i);
        const JobSpec *loaded = config_find_job(config, read->name, &error);

        g_assert_no_error(error);
        g_assert_cmpstr(option_text(loaded, "command"), ==, read->command);
        g_assert_cmpstr(option_text(loaded, "stdin"), ==, read->input);
    }
}

static void check_crontab(const CrontabOrigin *origin, const uint8_t *bytes, size_t size)
{
    g_autoptr(Crontabs) crontabs = crontabs_new();

    crontabs_read(crontabs, origin, (const char *)bytes, size);
    check_printable(crontabs->errors->str);
    check_printable(crontabs->warnings->str);
    if (crontabs->errors->len == 0)
        check_yaml(crontabs);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    check_crontab(&(CrontabOrigin){ .name = "mine", .home = scratch_folder() }, bytes, size);
    check_crontab(&(CrontabOrigin){ .name = "system", .is_system = true }, bytes, size);
    return 0;
}
