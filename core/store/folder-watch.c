/* Watches the state folder by inotify(7), which wakes nobody while files are only written. */

#include "store/folder-watch.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/inotify.h>

#include "lib/base/log.h"
#include "lib/sched/host.h"

#define EVENTS (IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR)

/* `rm -r` would fail if files came back while it was at work. */
#define SETTLING_TIME (200 * ROTA_MILLISECOND)

#define RETRY_TIME (4 * ROTA_SECOND)

struct FolderWatch {
    const char *path;
    RotaScheduler *scheduler;
    RotaFunc func;
    gpointer data;
    int fd;
    GSource *source; /* NULL if `fd` could not be had */
    int watch;
    RotaTimer timer;
};

static void on_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    FolderWatch *self = data;

    self->func(self->scheduler, self->data);
}

static gboolean on_events(int fd, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    FolderWatch *self = data;
    char events[4096];

    if (read(fd, events, sizeof events) > 0 && !rota_timer_is_active(&self->timer))
        rota_timer_start(&self->timer, SETTLING_TIME, 0);
    return G_SOURCE_CONTINUE;
}

FolderWatch *folder_watch_new(const char *path, RotaScheduler *scheduler, RotaFunc func,
                              gpointer data)
{
    FolderWatch *self = g_new(FolderWatch, 1);

    *self = (FolderWatch){ path, scheduler, func, data, .watch = -1 };
    rota_timer_init(&self->timer, scheduler, on_timer, self);
    rota_timer_unref(&self->timer);
    self->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (self->fd < 0) {
        rota_log_about(ROTA_LOG_WARNING, NULL, 0, "cannot watch the state folder: inotify: %s",
                       g_strerror(errno));
        return self;
    }
    self->source = g_unix_fd_source_new(self->fd, G_IO_IN);
    g_source_set_callback(self->source, G_SOURCE_FUNC(on_events), self, NULL);
    g_source_attach(self->source, rota_scheduler_context(scheduler));
    return self;
}

void folder_watch_free(FolderWatch *self)
{
    rota_timer_stop(&self->timer);
    if (self->source) {
        g_source_destroy(self->source);
        g_source_unref(self->source);
        close(self->fd);
    }
    g_free(self);
}

void folder_watch_renew(FolderWatch *self, bool is_held)
{
    int watch = is_held ? inotify_add_watch(self->fd, self->path, EVENTS) : -1;

    if (!is_held || (watch < 0 && errno == ENOENT))
        rota_timer_start(&self->timer, RETRY_TIME, 0);
    if (self->watch >= 0 && self->watch != watch)
        inotify_rm_watch(self->fd, self->watch);
    self->watch = watch;
}
