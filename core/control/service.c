/* Sends datagrams to $NOTIFY_SOCKET. */

#include "control/service.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/base/quantity.h"
#include "lib/base/thread.h"

/* While it starts, reloads or drains, the daemon asks this often for another minute. */
#define REPRIEVE_PERIOD (10 * ROTA_SECOND)

/* A start or a reload is slow from this time on. */
#define SLOW_TIME ROTA_SECOND

/* A start that takes longer has hung, and must not hold up the machine's boot for ever. */
#define LONGEST_START ROTA_HOUR

struct Service {
    int fd; /* negative if nobody listens */
    struct sockaddr_un address;
    socklen_t address_size;
    RotaTimer watchdog;
    RotaTimer reprieve;
    GThread *start_thread;   /* NULL once the start is over */
    GAsyncQueue *start_over; /* gets one item, which ends that thread */
    bool is_stopping;
};

static void tell(Service *service, const char *message)
{
    if (service->fd >= 0)
        sendto(service->fd, message, strlen(message), MSG_DONTWAIT | MSG_NOSIGNAL,
               (const struct sockaddr *)&service->address, service->address_size);
}

static void feed_watchdog(RotaTimer *timer G_GNUC_UNUSED, gpointer service)
{
    tell(service, "WATCHDOG=1");
}

static void ask_for_time(RotaTimer *timer G_GNUC_UNUSED, gpointer service)
{
    tell(service, "EXTEND_TIMEOUT_USEC=60000000");
}

/* The main loop does not turn during the start, which may have a large file to read or a database
 * to migrate. So a thread asks for time. */
static gpointer extend_start(gpointer data)
{
    Service *service = data;
    RotaDuration wait = SLOW_TIME;

    for (RotaDuration spent = 0; spent < LONGEST_START; spent += wait) {
        if (g_async_queue_timeout_pop(service->start_over, (guint64)wait / 1000))
            break;
        ask_for_time(NULL, service);
        wait = REPRIEVE_PERIOD;
    }
    return NULL;
}

static void end_start(Service *service)
{
    if (service->start_thread)
        g_async_queue_push(service->start_over, service);
    g_clear_pointer(&service->start_thread, g_thread_join);
    g_clear_pointer(&service->start_over, g_async_queue_unref);
}

static int64_t number_in(const char *variable, int64_t otherwise)
{
    const char *text = g_getenv(variable);
    int64_t number;

    return text && rota_int_parse(text, &number, NULL) ? number : otherwise;
}

static void start_watchdog(Service *service)
{
    int64_t microseconds = number_in("WATCHDOG_USEC", 0);

    if (microseconds <= 0 || number_in("WATCHDOG_PID", getpid()) != getpid())
        return;

    RotaDuration half = MIN(microseconds, ROTA_NEVER / 1000) * 1000 / 2;
    rota_timer_start(&service->watchdog, half, half);
}

Service *service_new(RotaScheduler *scheduler)
{
    Service *service = g_new0(Service, 1);
    const char *path = g_getenv("NOTIFY_SOCKET");
    size_t length = path ? strlen(path) : 0;

    service->fd = -1;
    rota_timer_init(&service->watchdog, scheduler, feed_watchdog, service);
    rota_timer_init(&service->reprieve, scheduler, ask_for_time, service);
    if (length == 0 || length >= sizeof service->address.sun_path)
        return service;

    service->address.sun_family = AF_UNIX;
    g_strlcpy(service->address.sun_path, path, sizeof service->address.sun_path);
    if (path[0] == '@')
        service->address.sun_path[0] = '\0'; /* the abstract namespace */
    service->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    service->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    start_watchdog(service);
    service->start_over = g_async_queue_new();
    service->start_thread = rota_thread_start("rota-start", extend_start, service, NULL);
    return service;
}

void service_free(Service *service)
{
    end_start(service);
    rota_timer_stop(&service->watchdog);
    rota_timer_stop(&service->reprieve);
    if (service->fd >= 0)
        close(service->fd);
    g_free(service);
}

void service_ready(Service *service)
{
    end_start(service);
    if (service->is_stopping)
        return;
    rota_timer_stop(&service->reprieve);
    tell(service, "READY=1");
}

void service_reloading(Service *service)
{
    g_autofree char *message =
        g_strdup_printf("RELOADING=1\nMONOTONIC_USEC=%" G_GINT64_FORMAT, g_get_monotonic_time());

    if (service->is_stopping || service->fd < 0)
        return;
    tell(service, message);
    rota_timer_start(&service->reprieve, SLOW_TIME, REPRIEVE_PERIOD);
}

void service_stopping(Service *service)
{
    if (service->is_stopping || service->fd < 0)
        return;
    service->is_stopping = true;
    tell(service, "STOPPING=1");
    rota_timer_start(&service->reprieve, 0, REPRIEVE_PERIOD);
}
