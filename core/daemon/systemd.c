/* Decides what systemd is told, and when. */

#include "daemon/systemd.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/thread.h"
#include "supervisor/protocol.h"

/* While it starts, reloads or drains, the daemon asks this often for another minute. */
#define EXTEND_PERIOD (10 * ROTA_SECOND)

/* A start or a reload is slow from this time on. */
#define SLOW_TIME ROTA_SECOND

/* A start that takes longer has hung, and must not hold up the machine's boot for ever. */
#define LONGEST_START ROTA_HOUR

struct Systemd {
    int fd; /* negative if nobody listens */
    RotaTimer watchdog;
    RotaTimer extend;
    GThread *start_thread;   /* NULL once the start is over */
    GAsyncQueue *start_over; /* gets one item, which ends that thread */
    bool is_stopping;
};

static void notify(Systemd *systemd, const char *message)
{
    if (systemd->fd >= 0)
        send(systemd->fd, message, strlen(message), MSG_DONTWAIT | MSG_NOSIGNAL);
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

Systemd *systemd_new(RotaScheduler *scheduler, int fd)
{
    Systemd *systemd = g_new0(Systemd, 1);
    RotaDuration period = watchdog_time(getppid()) / 2;

    systemd->fd = fd;
    rota_timer_init(&systemd->watchdog, scheduler, feed_watchdog, systemd);
    rota_timer_init(&systemd->extend, scheduler, ask_for_time, systemd);
    if (fd < 0)
        return systemd;
    if (period > 0)
        rota_timer_start(&systemd->watchdog, period, period);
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
