/* The mail plugin: sends one mail, to an SMTP server or through the system's sendmail. */

#include <netdb.h>
#include <sys/wait.h>

#include "../common/blocking-call.h"
#include "../common/failure.h"
#include "mail.h"

/* How long an abandoned exchange is given to hang up. */
#define HANG_UP_TIME (2 * ROTA_SECOND)

/* rota_wait_child() has no timeout, so sendmail is polled this often instead. */
#define SENDMAIL_POLL_TIME (20 * ROTA_MILLISECOND)

/* A resolver that is down must not use up the mail's time: it gets a tenth. */
enum { LOOKUP_SHARE = 10 };

typedef struct {
    Email *email;
    gint64 began; /* by g_get_monotonic_time() */
    RotaChild *sendmail;
    BlockingCall *lookup;
    char *host; /* the lookup's */
    BlockingCall *call;
    Smtp *smtp; /* the call's */
} Mail;

static RotaStep report(RotaRun *run, const char *way)
{
    Mail *mail = rota_run_state(run);
    g_autofree char *recipients = g_strjoinv(", ", mail->email->recipients);

    rota_log(run, ROTA_LOG_INFO, "sent to %s through %s", recipients, way);
    return rota_done(run);
}

static RotaStep judge_smtp(RotaRun *run)
{
    Mail *mail = rota_run_state(run);
    const Remote *remote = smtp_remote(mail->smtp);

    if (!mail->call->is_over)
        return rota_fail(run, "%s: timed out, with no answer", remote->name);
    if (mail->call->error)
        return end_run(run, mail->call->error);
    return report(run, remote->name);
}

/* On a stop as on a timeout. The mail may have gone already, and then the run says so. */
static RotaStep hang_up(RotaRun *run)
{
    Mail *mail = rota_run_state(run);

    if (!mail->call)
        return rota_done(run);
    smtp_abandon(mail->smtp);
    return blocking_call_wait(run, mail->call, HANG_UP_TIME, judge_smtp);
}

static RotaStep send_by_smtp(RotaRun *run)
{
    Mail *mail = rota_run_state(run);
    const char *host = mail->lookup->is_over ? mail->host : g_get_host_name();
    g_autoptr(GError) error = NULL;

    mail->smtp = smtp_new(run, mail->email, host, mail->began, &error);
    if (!mail->smtp)
        return end_run(run, error);
    mail->call = blocking_call_start(smtp_send, mail->smtp, smtp_free);
    return blocking_call_wait(run, mail->call, remote_time_left(smtp_remote(mail->smtp)), hang_up);
}

/* Where /etc/hosts lists the host after localhost, that is its canonical name. */
static bool is_full_name(const char *name)
{
    return name && strchr(name, '.') && !g_str_has_prefix(name, "localhost.");
}

/* It blocks. `data` is NI_MAXHOST bytes that hold the host's name. If that has no domain, it gets
 * the one that `hostname --fqdn` would print, where there is one. */
static bool hostname_qualify(gpointer data, GError **error G_GNUC_UNUSED)
{
    char *name = data;
    struct addrinfo hints = { .ai_flags = AI_CANONNAME, .ai_socktype = SOCK_STREAM };
    struct addrinfo *found;

    if (is_full_name(name) || getaddrinfo(name, NULL, &hints, &found) != 0)
        return true;
    if (is_full_name(found->ai_canonname))
        g_strlcpy(name, found->ai_canonname, NI_MAXHOST);
    freeaddrinfo(found);
    return true;
}

static RotaStep look_up_own_name(RotaRun *run, Mail *mail)
{
    mail->host = g_strndup(g_get_host_name(), NI_MAXHOST);
    mail->lookup = blocking_call_start(hostname_qualify, mail->host, g_free);
    return blocking_call_wait(run, mail->lookup,
                              rota_option_duration(run, "timeout") / LOOKUP_SHARE, send_by_smtp);
}

/* rota stops a sendmail that is still running when the run ends. */
static RotaStep await_sendmail(RotaRun *run)
{
    Mail *mail = rota_run_state(run);
    const char *program = rota_option_path(run, "sendmail");
    RotaDuration timeout = rota_option_duration(run, "timeout");
    int status = rota_child_status(run, mail->sendmail);

    if (status == -1 && (g_get_monotonic_time() - mail->began) * 1000 < timeout)
        return rota_sleep(run, SENDMAIL_POLL_TIME, await_sendmail);
    if (status == -1)
        return rota_fail(run, "%s: timed out after %gs", program, (double)timeout / ROTA_SECOND);
    if (WIFSIGNALED(status))
        return rota_fail(run, "%s was killed by signal %d", program, WTERMSIG(status));
    if (WEXITSTATUS(status) != 0)
        return rota_fail(run, "%s ended with exit status %d", program, WEXITSTATUS(status));
    return report(run, program);
}

/* Without "from", sendmail knows best whom bounces should go to. */
static GStrv sendmail_argv(RotaRun *run, const Email *email)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    g_strv_builder_add_many(words, rota_option_path(run, "sendmail"), "-i", NULL);
    if (rota_option_is_set(run, "from"))
        g_strv_builder_add_many(words, "-f", email->sender, NULL);
    g_strv_builder_add(words, "--");
    g_strv_builder_addv(words, (const char **)email->recipients);
    return g_strv_builder_end(words);
}

static RotaStep send_by_sendmail(RotaRun *run, Mail *mail)
{
    g_auto(GStrv) argv = sendmail_argv(run, mail->email);
    RotaSpawn spawn = {
        .argv = (const char *const *)argv,
        .input = mail->email->text->str,
        .input_size = mail->email->text->len,
    };

    mail->sendmail = rota_spawn(run, &spawn);
    if (!mail->sendmail)
        return rota_fail(run, "%s; install a sendmail, or name an SMTP server in \"url\"",
                         rota_spawn_error(run));
    return await_sendmail(run);
}

static RotaStep start(RotaRun *run)
{
    Mail *mail = rota_run_state(run);
    g_autoptr(GError) error = NULL;

    mail->email = email_new(run, &error);
    if (!mail->email)
        return end_run(run, error);
    mail->began = g_get_monotonic_time();
    if (rota_option_is_set(run, "url"))
        return look_up_own_name(run, mail);
    return send_by_sendmail(run, mail);
}

static void cleanup(RotaRun *run)
{
    Mail *mail = rota_run_state(run);

    g_clear_pointer(&mail->lookup, blocking_call_free);
    g_clear_pointer(&mail->call, blocking_call_free);
    g_clear_pointer(&mail->email, email_free);
}

static RotaStep check(RotaRun *run)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Email) email = email_new(run, &error);

    if (!rota_option_is_set(run, "url") &&
        (rota_option_is_set(run, "user") || rota_option_is_set(run, "ca-file")))
        return rota_fail(run,
                         "\"user\" and \"ca-file\" are for an SMTP server; name it in \"url\"");
    if (email)
        remote_check(run, rota_option_string(run, "url"), "smtp", &error);
    return end_run(run, error);
}

static const RotaOption options[] = {
    { .name = "to", .type = ROTA_OPTION_LIST, .help = "The recipients", .required = true },
    { .name = "from", .type = ROTA_OPTION_STRING, .help = "The sender; rota@HOST if left out" },
    { .name = "subject",
      .type = ROTA_OPTION_STRING,
      .help = "The subject; what failed if left out" },
    { .name = "body",
      .type = ROTA_OPTION_STRING,
      .help = "The text; a report if left out",
      .hidden = true },
    { .name = "sendmail",
      .type = ROTA_OPTION_PATH,
      .fallback = "/usr/sbin/sendmail",
      .help = "The program that sends the mail if there is no url" },
    { .name = "url",
      .type = ROTA_OPTION_STRING,
      .help = "An SMTP server, as smtp://HOST:PORT or smtps://HOST:PORT",
      .secret = true },
    { .name = "starttls",
      .type = ROTA_OPTION_BOOL,
      .fallback = "true",
      .help = "Require encryption of an smtp:// server" },
    REMOTE_OPTIONS,
    { 0 },
};

ROTA_PLUGIN(.name = "mail", .summary = "Sends a mail", .options = options,
            .state_size = sizeof(Mail), .start = start, .check = check, .stop = hang_up,
            .cleanup = cleanup, .load = remote_load);
