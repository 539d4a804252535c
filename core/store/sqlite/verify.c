/* Reads a whole database through a connection of its own, with what time the jobs leave. */

#include "store/sqlite/verify.h"

#include <sys/resource.h>
#include <unistd.h>

#include "store/sqlite/read.h"
#include "store/sqlite/schema.h"

typedef struct {
    char *path;
    VerifiedFunc func;
    gpointer data;
    GError *error;
} Verification;

static void read_whole(gpointer data)
{
    Verification *self = data;
    g_autoptr(Database) database = open_for_reading(self->path);

    setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MAX);
    schema_verify(database);
    database_check(database, &self->error);
}

static void report(gpointer data, const GError *no_thread)
{
    Verification *self = data;

    self->func(no_thread ? no_thread : self->error, self->data);
}

static void verification_free(gpointer data)
{
    Verification *self = data;

    g_clear_error(&self->error);
    g_free(self->path);
    g_free(self);
}

RotaWorkQueue *verify_folder(RotaScheduler *scheduler, const char *folder, VerifiedFunc func,
                             gpointer data)
{
    static const RotaWorkKind kind = { read_whole, report, verification_free };
    RotaWorkQueue *queue = rota_work_queue_new(scheduler, "rota-verify");
    Verification self = { database_path(folder), func, data, NULL };

    rota_work_submit(queue, &kind, g_memdup2(&self, sizeof self));
    return queue;
}
