/* Sends datagrams to $NOTIFY_SOCKET. */

#include "daemon/systemd.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/base/quantity.h"
#include "lib/base/thread.h"

/* While it starts, reloads or drains, the daemon asks this often for another minute. */
#define EXTEND_PERIOD (10 * ROTA_SECOND)

/* A start or a reload is slow from this time on. */
#define SLOW_TIME ROTA_SECOND

/* A start that takes longer has hung, and must not hold up the machine's boot for ever. */
#define LONGEST_START ROTA_HOUR

struct Systemd {
    int fd; /* negative if nobody listens */
    struct sockaddr_un address;
    socklen_t address_size;
    RotaTimer watchdog;
    RotaTimer extend;
    GThread *start_thread;   /* NULL once the start is over */
    GAsyncQueue *start_over; /* gets one item, which ends that thread */
    bool is_stopping;
};

static void notify(Systemd *systemd, const char *message)
{
    if (systemd->fd >= 0)
        sendto(systemd->fd, message, strlen(message), MSG_DONTWAIT | MSG_NOSIGNAL,
               (const struct sockaddr *)&systemd->address, systemd->address_size);
}

static void feed_watchdog(RotaTimer *timer G_GNUC_UNUSED, gpointer systemd)
{
    notify(systemd, "WATCHDOG=1");
}

static void ask_for_time(RotaTimer *timer G_GNUC_UNUSED, gpointer systemd)
{
    notify(systemd, "EXTEND_TIMEOUT_USEC=60000000");
}

/* The main loop does not turn during the start, which may have a large file to read or a database
 * to migrate. So a thread asks for time. */
static gpointer extend_start(gpointer data)
{
    Systemd *systemd = data;
    RotaDuration wait = SLOW_TIME;

    for (RotaDuration spent = 0; spent < LONGEST_START; spent += wait) {
        if (g_async_queue_timeout_pop(systemd->start_over, (guint64)wait / 1000))
            break;
        ask_for_time(NULL, systemd);
        wait = EXTEND_PERIOD;
    }
    return NULL;
}

static void end_start(Systemd *systemd)
{
    if (systemd->start_thread)
        g_async_queue_push(systemd->start_over, systemd);
    g_clear_pointer(&systemd->start_thread, g_thread_join);
    g_clear_pointer(&systemd->start_over, g_async_queue_unref);
}

static int64_t number_in(const char *variable, int64_t otherwise)
{
    const char *text = g_getenv(variable);
    int64_t number;

    return text && rota_int_parse(text, &number, NULL) ? number : otherwise;
}

static void start_watchdog(Systemd *systemd)
{
    int64_t microseconds = number_in("WATCHDOG_USEC", 0);

    if (microseconds <= 0 || number_in("WATCHDOG_PID", getpid()) != getpid())
        return;

    RotaDuration half = MIN(microseconds, ROTA_NEVER / 1000) * 1000 / 2;
    rota_timer_start(&systemd->watchdog, half, half);
}

Systemd *systemd_new(RotaScheduler *scheduler)
{
    Systemd *systemd = g_new0(Systemd, 1);
    const char *path = g_getenv("NOTIFY_SOCKET");
    size_t length = path ? strlen(path) : 0;

    systemd->fd = -1;
    rota_timer_init(&systemd->watchdog, scheduler, feed_watchdog, systemd);
    rota_timer_init(&systemd->extend, scheduler, ask_for_time, systemd);
    if (length == 0 || length >= sizeof systemd->address.sun_path)
        return systemd;

    systemd->address.sun_family = AF_UNIX;
    g_strlcpy(systemd->address.sun_path, path, sizeof systemd->address.sun_path);
    if (path[0] == '@')
        systemd->address.sun_path[0] = '\0'; /* the abstract namespace */
    systemd->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    systemd->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    start_watchdog(systemd);
    systemd->start_over = g_async_queue_new();
    systemd->start_thread = rota_thread_start("rota-start", extend_start, systemd, NULL);
    return systemd;
}

void systemd_free(Systemd *systemd)
{
    end_start(systemd);
    rota_timer_stop(&systemd->watchdog);
    rota_timer_stop(&systemd->extend);
    if (systemd->fd >= 0)
        close(systemd->fd);
    g_free(systemd);
}

void systemd_ready(Systemd *systemd)
{
    end_start(systemd);
    if (systemd->is_stopping)
        return;
    rota_timer_stop(&systemd->extend);
    notify(systemd, "READY=1");
}

void systemd_reloading(Systemd *systemd)
{
    g_autofree char *message =
        g_strdup_printf("RELOADING=1\nMONOTONIC_USEC=%" G_GINT64_FORMAT, g_get_monotonic_time());

    if (systemd->is_stopping || systemd->fd < 0)
        return;
    notify(systemd, message);
    rota_timer_start(&systemd->extend, SLOW_TIME, EXTEND_PERIOD);
}

void systemd_stopping(Systemd *systemd)
{
    if (systemd->is_stopping || systemd->fd < 0)
        return;
    systemd->is_stopping = true;
    notify(systemd, "STOPPING=1");
    rota_timer_start(&systemd->extend, 0, EXTEND_PERIOD);
}
