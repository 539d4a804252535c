/* Lets a host wait for a run's GMainContext, as it does for the run's descriptors. */

#include "lib/plugin/context.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct RunContext {
    GMainContext *main;
    gpointer waker; /* its key in `wakers`; NULL until it is asked for */
    atomic_bool is_woken;
};

/* A waker is a number that is never used again, so one that outlasts its run finds nothing here. */
static struct {
    GMutex lock;
    GHashTable *contexts;
    gsize last;
} wakers;

bool context_is_mentioned(const RotaImage *image, const char *path)
{
    static const char *const names[] = { "_thread_default", "_async", "g_task_new" };
    g_autoptr(GMappedFile) file =
        !image                     ? NULL
        : rota_image_fd(image) < 0 ? g_mapped_file_new(path, FALSE, NULL)
                                   : g_mapped_file_new_from_fd(rota_image_fd(image), FALSE, NULL);

    for (size_t i = 0; file && i < G_N_ELEMENTS(names); i++) {
        if (memmem(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), names[i],
                   strlen(names[i])))
            return true;
    }
    return image && !file;
}

RunContext *context_new(void)
{
    /* GLib aborts if it cannot have its own. */
    int spare = eventfd(0, EFD_CLOEXEC);

    if (spare < 0)
        return NULL;
    close(spare);

    RunContext *context = g_new0(RunContext, 1);
    context->main = g_main_context_new_with_flags(G_MAIN_CONTEXT_FLAGS_OWNERLESS_POLLING);
    return context;
}

void context_free(RunContext *context)
{
    if (context->waker) {
        g_mutex_lock(&wakers.lock);
        g_hash_table_remove(wakers.contexts, context->waker);
        g_mutex_unlock(&wakers.lock);
    }
    g_main_context_unref(context->main);
    g_free(context);
}

void context_enter(RunContext *context)
{
    if (context)
        g_main_context_push_thread_default(context->main);
}

void context_leave(RunContext *context)
{
    if (context)
        g_main_context_pop_thread_default(context->main);
}

void context_dispatch(RunContext *context)
{
    context_enter(context);
    g_main_context_iteration(context->main, FALSE);
    context_leave(context);
}

G_STATIC_ASSERT(sizeof(GPollFD) == sizeof(struct pollfd));

RotaDuration context_watch(RunContext *context, GArray *fds)
{
    unsigned first = fds->len;
    int priority, milliseconds, count = 1, room;

    g_main_context_acquire(context->main);
    g_main_context_prepare(context->main, &priority);
    do {
        g_array_set_size(fds, first + (unsigned)(room = count));
        count = g_main_context_query(context->main, priority, &milliseconds,
                                     &g_array_index(fds, GPollFD, first), room);
    } while (count > room);
    g_main_context_release(context->main);
    g_array_set_size(fds, first + (unsigned)count);
    return milliseconds < 0 ? ROTA_NEVER : milliseconds * ROTA_MILLISECOND;
}

RotaWaker *context_waker(RunContext *context)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&wakers.lock);

    if (!wakers.contexts)
        wakers.contexts = g_hash_table_new(NULL, NULL);
    if (!context->waker) {
        context->waker = GSIZE_TO_POINTER(++wakers.last);
        g_hash_table_insert(wakers.contexts, context->waker, context);
    }
    return context->waker;
}

void rota_wake(RotaWaker *waker)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&wakers.lock);
    RunContext *context = wakers.contexts ? g_hash_table_lookup(wakers.contexts, waker) : NULL;

    if (!context)
        return;
    context->is_woken = true;
    g_main_context_wakeup(context->main);
}

bool context_take_wake(RunContext *context)
{
    return atomic_exchange(&context->is_woken, false);
}
