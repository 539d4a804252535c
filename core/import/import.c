/* Keeps what the files have given so far: jobs, texts and problems. */

#include "import/import.h"

#include <string.h>

#include "lib/base/text.h"

static void clear_job(gpointer job)
{
    g_array_unref(((ImportJob *)job)->variables);
}

Import *import_new(void)
{
    Import *import = g_new(Import, 1);

    *import = (Import){
        .jobs = g_array_new(FALSE, FALSE, sizeof(ImportJob)),
        .mailers = g_array_new(FALSE, FALSE, sizeof(ImportMailer)),
        .preamble = g_string_new(NULL),
        .comments = g_string_new(NULL),
        .warnings = g_string_new(NULL),
        .errors = g_string_new(NULL),
        .strings = g_string_chunk_new(4096),
        .names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .said = g_hash_table_new(NULL, NULL),
    };
    g_array_set_clear_func(import->jobs, clear_job);
    return import;
}

void import_free(Import *import)
{
    g_array_unref(import->jobs);
    g_array_unref(import->mailers);
    g_string_free(import->preamble, TRUE);
    g_string_free(import->comments, TRUE);
    g_string_free(import->warnings, TRUE);
    g_string_free(import->errors, TRUE);
    g_string_chunk_free(import->strings);
    g_hash_table_unref(import->names);
    g_hash_table_unref(import->said);
    g_free(import);
}

/* Problems */

void import_report(const ImportPlace *place, bool is_error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    bool is_fatal = is_error && !place->is_unused;
    GString *out = is_fatal ? place->import->errors : place->import->warnings;
    g_autofree char *line =
        g_strdup_printf("%s:%u: %s%s", place->file, place->line, is_fatal ? "" : "warning: ", what);

    rota_text_append_printable(out, line, strlen(line));
    g_string_append_c(out, '\n');
}

bool import_is_first(const ImportPlace *place, const char *topic, const char *subject)
{
    return g_hash_table_add(place->import->said,
                            (gpointer)import_printf(place, "%s %s", topic, subject));
}

/* Texts */

const char *import_keep(const ImportPlace *place, const char *text)
{
    return text ? g_string_chunk_insert_const(place->import->strings, text) : NULL;
}

const char *import_printf(const ImportPlace *place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    return import_keep(place, text);
}

/* Jobs */

const char *import_take_name(const ImportPlace *place, const char *wanted)
{
    GHashTable *names = place->import->names;
    const char *name = import_keep(place, wanted);
    unsigned *uses = g_hash_table_lookup(names, name);

    while (uses && g_hash_table_contains(names, name))
        name = import_printf(place, "%s-%u", wanted, ++*uses);
    g_hash_table_insert(names, (gpointer)name, g_memdup2(&(unsigned){ 1 }, sizeof(unsigned)));
    return name;
}

/* A path or an account's entry may be any bytes, which YAML cannot hold. */
static const char *keep_valid(const ImportPlace *place, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    return import_keep(place, valid);
}

void import_add_job(const ImportPlace *place, ImportJob *job, const char *wanted)
{
    for (size_t key = 0; key < KEY_COUNT; key++)
        job->keys[key] = keep_valid(place, job->keys[key]);
    job->name = import_take_name(place, wanted);
    job->comments = import_keep(place, place->import->comments->str);
    g_string_truncate(place->import->comments, 0);
    g_array_append_vals(place->import->jobs, job, 1);
}

void import_append(const ImportPlace *place, ImportJob *job, ImportKey key, const char *item)
{
    enum { LONGEST_LIST = 10000 }; /* bytes; each longer one is another copy */
    const char *list = job->keys[key];

    if (list && strlen(list) > LONGEST_LIST) {
        import_error(place, "the job has too many of these; split it");
        return;
    }
    job->keys[key] = list ? import_printf(place, "%s\n%s", list, item) : import_keep(place, item);
}

void import_disable(const ImportPlace *place, ImportJob *job, const char *reason)
{
    g_autofree char *printable = rota_text_printable(reason);

    job->keys[KEY_ENABLED] = "false";
    job->comments = import_printf(place, "%s# Disabled, since %s.\n", job->comments, printable);
}

/* Variables */

static unsigned find_variable(const GArray *variables, const char *name)
{
    unsigned i = 0;

    while (i < variables->len &&
           !g_str_equal(g_array_index(variables, ImportVariable, i).name, name))
        i++;
    return i;
}

const char *import_variable(const GArray *variables, const char *name)
{
    unsigned i = find_variable(variables, name);

    return i < variables->len ? g_array_index(variables, ImportVariable, i).value : NULL;
}

void import_set_variable(const ImportPlace *place, GArray *variables, const char *name,
                         const char *value)
{
    ImportVariable variable = { import_keep(place, name), keep_valid(place, value) };
    unsigned i = find_variable(variables, name);

    if (i < variables->len && value)
        g_array_index(variables, ImportVariable, i) = variable;
    else if (i < variables->len)
        g_array_remove_index(variables, i);
    else if (value && i < MOST_VARIABLES)
        g_array_append_val(variables, variable);
    else if (value)
        import_error(place, "the file is past the limit of %d variables", MOST_VARIABLES);
}
