/* Turns cron's mail into handlers for a job's output. */

#include <string.h>

#include "import/cron/crontab.h"

#define SENDMAIL "/usr/sbin/sendmail"

enum { LONGEST_ADDRESSES = 1000 }; /* bytes, once they are expanded */

static const char *user_of(const ImportJob *job)
{
    return job->keys[KEY_USER] ? job->keys[KEY_USER] : g_get_user_name();
}

static const char *look_up(CrontabReader *reader, const ImportJob *job, const char *name)
{
    const char *value = import_variable(job->variables, name);

    if (g_str_equal(name, "USER") || g_str_equal(name, "LOGNAME"))
        return user_of(job);
    if (!value && import_is_first(&reader->place, "unset", name))
        import_warn(&reader->place,
                    "the file does not set %s, so it is left out of the mail's address", name);
    return value ? value : "";
}

/* cronie expands $NAME and ${NAME} in an address. */
static const char *expand(CrontabReader *reader, const ImportJob *job, const char *text)
{
    /* The parts are in turn plain text and a name. */
    g_auto(GStrv) parts = g_regex_split_simple("\\$(?|([a-zA-Z_]\\w*)|\\{(\\w+)\\})", text, 0, 0);
    g_autoptr(GString) expanded = g_string_new(NULL);

    for (size_t i = 0; parts[i] && expanded->len <= LONGEST_ADDRESSES; i++)
        g_string_append(expanded, i % 2 ? look_up(reader, job, parts[i]) : parts[i]);
    if (expanded->len <= LONGEST_ADDRESSES)
        return import_keep(&reader->place, expanded->str);
    import_error(&reader->place,
                 "with its variables, the mail's address is past the limit of %d bytes",
                 LONGEST_ADDRESSES);
    return NULL;
}

/* NULL if the variable is empty or not set, or if cron would not use it. */
static const char *read_address(CrontabReader *reader, const ImportJob *job, const char *name)
{
    const char *text = crontab_variable(reader, name);

    if (!text || !strchr(text, '$'))
        return text;
    if (reader->origin->format != FROM_CRON && crontab_allow_cronie(reader, "$ in an address"))
        return expand(reader, job, text);
    if (import_is_first(&reader->place, name, text))
        import_warn(&reader->place,
                    "Debian's cron does not use a %s with a $ in it, so neither does this job; "
                    "cronie expands it, with --from cronie",
                    name);
    return NULL;
}

/* People separate bare addresses with blanks and semicolons too. */
static const char *list_recipients(const ImportPlace *place, const char *to)
{
    g_auto(GStrv) parts = g_strsplit_set(to, strchr(to, '<') ? "," : BLANKS ",;", -1);
    g_autoptr(GString) lines = g_string_new(NULL);

    for (char **part = parts; *part; part++) {
        if (*g_strstrip(*part))
            g_string_append_printf(lines, "%s%s", lines->len > 0 ? "\n" : "", *part);
    }
    return import_keep(place, lines->str);
}

/* The name of such a job, which is added if there is none. */
static const char *find_mailer(const ImportPlace *place, ImportMailer mailer)
{
    GArray *mailers = place->import->mailers;

    for (unsigned i = 0; i < mailers->len; i++) {
        const ImportMailer *known = &g_array_index(mailers, ImportMailer, i);

        if (known->to == mailer.to && known->from == mailer.from &&
            known->only_failures == mailer.only_failures)
            return known->name;
    }

    g_autofree char *wanted =
        g_strdup_printf("mail-%.*s%s", (int)MIN(strcspn(mailer.to, "@\n "), 40), mailer.to,
                        mailer.only_failures ? "-failures" : "");
    mailer.name =
        import_take_name(place, g_strcanon(wanted, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '-'));
    g_array_append_val(mailers, mailer);
    return mailer.name;
}

/* Without a sendmail cron discards the output, where a handler would fail for each run. */
static const char *local_recipient(CrontabReader *reader, const ImportJob *job)
{
    if (g_file_test(SENDMAIL, G_FILE_TEST_IS_EXECUTABLE))
        return user_of(job);
    if (import_is_first(&reader->place, "sendmail", ""))
        import_warn(&reader->place,
                    "with no MAILTO, a job's output was mailed to its user; this machine has no "
                    "sendmail, so for all such jobs rota only keeps it for `rota logs`");
    return NULL;
}

void mail_set(CrontabReader *reader, ImportJob *job, bool only_failures)
{
    const char *to = import_variable(reader->variables, "MAILTO")
                         ? read_address(reader, job, "MAILTO")
                     : only_failures ? user_of(job)
                                     : local_recipient(reader, job);
    ImportMailer mailer = { .to = list_recipients(&reader->place, to ? to : ""),
                            .from = read_address(reader, job, "MAILFROM"),
                            .only_failures = only_failures };

    job->keys[KEY_ON_OUTPUT] = *mailer.to ? find_mailer(&reader->place, mailer) : "";
}
