/* Sends datagrams to $NOTIFY_SOCKET, as sd_notify(3) describes. */

#include "supervisor/notify.h"

#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/plugin/process.h"
#include "supervisor/protocol.h"

#define KEEP_ALIVE "WATCHDOG=1"

struct Notifier {
    RotaScheduler *scheduler;
    int fd, ends[2];
    struct sockaddr_un address;
    socklen_t address_size;
    guint source;

    RotaDuration longest_silence; /* 0 without a watchdog */
    RotaTimer silence;
    RotaFunc on_stuck;
    gpointer data;
};

static void notify(const Notifier *notifier, const char *message)
{
    sendto(notifier->fd, message, strlen(message), MSG_DONTWAIT | MSG_NOSIGNAL,
           (const struct sockaddr *)&notifier->address, notifier->address_size);
}

void notifier_reset(Notifier *notifier)
{
    if (!notifier || !notifier->longest_silence)
        return;
    notify(notifier, KEEP_ALIVE);
    rota_scheduler_update_now(notifier->scheduler);
    rota_timer_start(&notifier->silence, notifier->longest_silence, 0);
}

static void on_silence(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Notifier *notifier = data;

    notifier_reset(notifier);
    notifier->on_stuck(notifier->scheduler, notifier->data);
}

static bool pass_on(Notifier *notifier)
{
    char message[256] = "";

    if (recv(notifier->ends[0], message, sizeof message - 1, MSG_DONTWAIT) <= 0)
        return false;
    if (!g_str_equal(message, KEEP_ALIVE))
        notify(notifier, message);
    notifier_reset(notifier);
    return true;
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition events G_GNUC_UNUSED,
                            gpointer notifier)
{
    pass_on(notifier);
    return G_SOURCE_CONTINUE;
}

static void set_address(Notifier *notifier, const char *path)
{
    notifier->address.sun_family = AF_UNIX;
    g_strlcpy(notifier->address.sun_path, path, sizeof notifier->address.sun_path);
    if (path[0] == '@')
        notifier->address.sun_path[0] = '\0'; /* the abstract namespace */
    notifier->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
}

Notifier *notifier_new(RotaScheduler *scheduler, RotaFunc on_stuck, gpointer data)
{
    const char *path = g_getenv("NOTIFY_SOCKET");
    Notifier notifier = { scheduler, .on_stuck = on_stuck, .data = data };

    if (!path || !*path || strlen(path) >= sizeof notifier.address.sun_path ||
        socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, notifier.ends) != 0)
        return NULL;

    Notifier *self = g_memdup2(&notifier, sizeof notifier);
    set_address(self, path);
    self->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    self->source = g_unix_fd_add(self->ends[0], G_IO_IN, on_readable, self);
    self->longest_silence = watchdog_time(getpid()) / 10 * 9;
    rota_timer_init(&self->silence, scheduler, on_silence, self);
    return self;
}

void notifier_free(Notifier *notifier)
{
    while (pass_on(notifier))
        continue;
    rota_timer_stop(&notifier->silence);
    g_source_remove(notifier->source);
    descriptor_close(&notifier->fd);
    descriptor_close(&notifier->ends[0]);
    descriptor_close(&notifier->ends[1]);
    g_free(notifier);
}

int notifier_daemon_fd(const Notifier *notifier)
{
    return notifier ? notifier->ends[1] : -1;
}
