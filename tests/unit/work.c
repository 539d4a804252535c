/* Work that goes to a thread and is reported back. */

#include "lib/sched/work.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef struct {
    RotaScheduler *scheduler;
    RotaWorkQueue *queue;
    GAsyncQueue *permits; /* each `run` takes one before it returns */
    atomic_int begun, freed, heard;
    int done, failed;
    int watched_fd;
    bool frees_when_done;
} Rig;

typedef struct {
    Rig *rig;
    int number;
} Piece;

#define WAIT_UNTIL(condition)                                                                      \
    for (gint64 deadline = g_get_monotonic_time() + 30 * G_TIME_SPAN_SECOND; !(condition);         \
         g_usleep(100)) {                                                                          \
        g_assert_cmpint(g_get_monotonic_time(), <, deadline);                                      \
        g_main_context_iteration(NULL, FALSE);                                                     \
    }

static void run(gpointer data)
{
    Piece *piece = data;

    g_assert_cmpint(gettid(), !=, getpid());
    g_assert_cmpint(piece->rig->begun++ + piece->rig->failed, ==, piece->number);
    g_async_queue_pop(piece->rig->permits);
}

static void done(gpointer data, const GError *error)
{
    Piece *piece = data;
    Rig *rig = piece->rig;

    g_assert_cmpint(gettid(), ==, getpid());
    g_assert_cmpint(rig->done++, ==, piece->number);
    if (error)
        rig->failed++;
    if (rig->frees_when_done)
        rota_work_queue_free(rig->queue, ROTA_WORK_FINISH_CURRENT);
}

static void piece_free(gpointer data)
{
    g_autofree Piece *piece = data;

    piece->rig->freed++;
}

static void submit(Rig *rig, int first, int count)
{
    static const RotaWorkKind kind = { run, done, piece_free };

    for (int i = first; i < first + count; i++)
        rota_work_submit(rig->queue, &kind, g_memdup2(&(Piece){ rig, i }, sizeof(Piece)));
}

static void permit(Rig *rig, int count)
{
    while (count-- > 0)
        g_async_queue_push(rig->permits, rig);
}

static void set_up(Rig *rig, gconstpointer data G_GNUC_UNUSED)
{
    rig->scheduler = rota_scheduler_new(NULL, NULL);
    rig->queue = rota_work_queue_new(rig->scheduler, "test");
    rig->permits = g_async_queue_new();
}

static void tear_down(Rig *rig, gconstpointer data G_GNUC_UNUSED)
{
    int done_before = rig->done;

    while (g_main_context_iteration(NULL, FALSE))
        continue;
    g_assert_cmpint(rig->done, ==, done_before);
    rota_scheduler_free(rig->scheduler);
    g_async_queue_unref(rig->permits);
}

static void test_order(Rig *rig, gconstpointer data G_GNUC_UNUSED)
{
    permit(rig, 1000);
    for (int i = 0; i < 1000; i += 10) {
        submit(rig, i, 10);
        WAIT_UNTIL(rig->done >= i + i % 20);
    }
    WAIT_UNTIL(rig->done == 1000);
    g_assert_cmpint(rig->freed, ==, 1000);
    rota_work_queue_free(rig->queue, ROTA_WORK_FINISH_CURRENT);
}

static void test_finish_all(Rig *rig, gconstpointer data G_GNUC_UNUSED)
{
    g_assert_true(rota_work_queue_start(rig->queue, NULL, NULL, NULL));
    permit(rig, 50);
    submit(rig, 0, 50);
    rota_work_queue_free(rig->queue, ROTA_WORK_FINISH_ALL);
    g_assert_cmpint(rig->begun, ==, 50);
    g_assert_cmpint(rig->freed, ==, 50);
    g_assert_cmpint(rig->done, ==, 0);
}

static void test_free_when_done(Rig *rig, gconstpointer data G_GNUC_UNUSED)
{
    rig->frees_when_done = true;
    permit(rig, 50);
    submit(rig, 0, 50);
    WAIT_UNTIL(rig->done > 0);
    g_assert_cmpint(rig->done, ==, 1);
    g_assert_cmpint(rig->freed, ==, 50);
}

static void test_abandon(Rig *rig, gconstpointer data G_GNUC_UNUSED)
{
    submit(rig, 0, 3);
    WAIT_UNTIL(rig->begun == 1);
    rota_work_queue_free(rig->queue, ROTA_WORK_ABANDON);
    g_assert_cmpint(rig->freed, ==, 2);
    permit(rig, 1);
    WAIT_UNTIL(rig->freed == 3);
    g_assert_cmpint(rig->begun, ==, 1);
    g_assert_cmpint(rig->done, ==, 0);
}

static void test_cancel(Rig *rig, gconstpointer data G_GNUC_UNUSED)
{
    static const RotaWorkKind kind = { run, done, NULL };
    Piece first = { rig, 0 }, cancelled = { rig, -1 };

    rota_work_submit(rig->queue, &kind, &first);
    rota_work_submit(rig->queue, &kind, &cancelled);
    submit(rig, 1, 1);
    WAIT_UNTIL(rig->begun == 1);
    g_assert_false(rota_work_cancel(rig->queue, &first));
    g_assert_true(rota_work_cancel(rig->queue, &cancelled));
    permit(rig, 2);
    WAIT_UNTIL(rig->done == 2);
    rota_work_queue_free(rig->queue, ROTA_WORK_FINISH_CURRENT);
}

static int watch(gpointer data)
{
    Rig *rig = data;
    eventfd_t count;

    if (eventfd_read(rig->watched_fd, &count) == 0)
        rig->heard++;
    return rig->watched_fd;
}

static void test_watch(Rig *rig, gconstpointer data G_GNUC_UNUSED)
{
    rig->watched_fd = eventfd(0, EFD_NONBLOCK);
    g_assert_true(rota_work_queue_start(rig->queue, watch, rig, NULL));
    permit(rig, 20);
    for (int i = 0; i < 20; i++) {
        eventfd_write(rig->watched_fd, 1);
        WAIT_UNTIL(rig->heard == i + 1);
        submit(rig, i, 1);
        WAIT_UNTIL(rig->done == i + 1);
    }
    rota_work_queue_free(rig->queue, ROTA_WORK_FINISH_CURRENT);
    close(rig->watched_fd);
}

/* No thread can have a stack that is larger than the address space. */
static void submit_without_threads(Rig *rig)
{
    pthread_attr_t usual, huge;

    pthread_getattr_default_np(&usual);
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, SIZE_MAX / 4 * 3);
    pthread_setattr_default_np(&huge);
    submit(rig, 0, 1);
    pthread_setattr_default_np(&usual);
    pthread_attr_destroy(&huge);
    pthread_attr_destroy(&usual);
}

static void test_no_thread(Rig *rig, gconstpointer data G_GNUC_UNUSED)
{
    submit_without_threads(rig);
    g_assert_cmpint(rig->done, ==, 0);
    WAIT_UNTIL(rig->failed == 1);
    permit(rig, 1);
    submit(rig, 1, 1);
    WAIT_UNTIL(rig->done == 2);
    g_assert_cmpint(rig->failed, ==, 1);
    rota_work_queue_free(rig->queue, ROTA_WORK_FINISH_CURRENT);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*func)(Rig *rig, gconstpointer data);
    } tests[] = {
        { "/work/runs-and-is-reported-in-order", test_order },
        { "/work/can-all-be-finished-without-reports", test_finish_all },
        { "/work/may-free-its-queue-when-done", test_free_when_done },
        { "/work/that-hangs-can-be-abandoned", test_abandon },
        { "/work/can-be-cancelled-until-it-begins", test_cancel },
        { "/work/takes-turns-with-a-watched-descriptor", test_watch },
        { "/work/fails-alone-when-no-thread-can-start", test_no_thread },
    };

    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        g_test_add(tests[i].name, Rig, NULL, set_up, tests[i].func, tear_down);
    return g_test_run();
}
