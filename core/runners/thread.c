/* Thread mode: a run has a thread to itself, and only so many runs have one at a time. */

#include <errno.h>
#include <pthread.h>

#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/thread.h"
#include "runners/crash.h"
#include "runners/execution.h"
#include "supervisor/worker.h"

/* A run that sleeps or waits keeps its thread, but does not count as busy. A watcher never ends, so
 * it counts for neither. */
enum { MOST_BUSY = 32, MOST_THREADS = 256 };

/* How often to ask whether a thread that has sent WIRE_END has exited. */
#define EXIT_POLL (ROTA_MILLISECOND / 5)

/* What the thread uses. It stands apart, so that it can be left to a step that never returns. */
typedef struct {
    pthread_t id;
    Wire wire;
    Worker worker;
    RotaJobState job_state;
    PluginCall call;
    gpointer execution; /* only as a name for what the thread prints */
} RunThread;

typedef struct {
    Execution execution;
    GList *queued;  /* its place in ThreadPool.waiting */
    bool has_place; /* it counts in ThreadPool.threads */
    bool is_sleeping;
    RunThread *thread; /* NULL unless it is yet to be joined */
    Wire wire;
    struct pollfd watched;
} ThreadRun;

static void admit(ThreadPool *pool)
{
    while (pool->waiting.head && pool->threads < MOST_THREADS &&
           pool->threads - pool->sleeping < MOST_BUSY) {
        ThreadRun *self = g_queue_pop_head(&pool->waiting);

        self->queued = NULL;
        self->has_place = true;
        pool->threads++;
        poll_task_wake(&self->execution.task, self->execution.task.priority);
    }
}

static void set_sleeping(ThreadRun *self, bool is_sleeping)
{
    ThreadPool *pool = &self->execution.runners->threads;

    pool->sleeping = pool->sleeping - self->is_sleeping + is_sleeping;
    self->is_sleeping = is_sleeping;
    admit(pool);
}

static bool enqueue(Execution *execution, GError **error G_GNUC_UNUSED)
{
    ThreadPool *pool = &execution->runners->threads;
    GList *before = pool->waiting.tail;

    if (execution->params.is_watcher)
        return true;
    while (before && ((Execution *)before->data)->expires > execution->expires)
        before = before->prev;
    g_queue_insert_after(&pool->waiting, before, execution);
    ((ThreadRun *)execution)->queued = before ? before->next : pool->waiting.head;
    admit(pool);
    return true;
}

static void *work(void *data)
{
    RunThread *thread = data;
    const PluginCall *outer = crash_enter(&thread->call);

    std_streams_set_thread_run(thread->execution);
    RotaMessage ending = worker_drive(&thread->worker);
    std_streams_set_thread_run(NULL);
    crash_leave(outer);
    wire_send(&thread->wire, &ending);
    return NULL;
}

static void free_thread(ThreadRun *self, RunThread *thread)
{
    job_cache_keep(&self->execution, &thread->job_state);
    worker_clear(&thread->worker);
    wire_clear(&thread->wire);
    g_free(thread);
}

static bool create(RunThread *thread, GError **error)
{
    int failure = pthread_create(&thread->id, NULL, work, thread);

    return !failure || rota_throw(error, ROTA_ERROR_FAILED, "cannot start a thread: %s",
                                  rota_start_strerror(failure));
}

static bool launch(ThreadRun *self, GError **error)
{
    Execution *execution = &self->execution;
    const RotaPlugin *plugin = rota_image_load(execution->input->plugin->image, error);
    int other_end;

    if (!plugin || !wire_open(&self->wire, &other_end, error))
        return false;

    RunThread *thread = g_new0(RunThread, 1);
    wire_init(&thread->wire, other_end, WIRE_WORKER);
    thread->worker = (Worker){ .wire = &thread->wire, .expires = execution->expires };
    thread->job_state = job_cache_take(execution);
    thread->call = (PluginCall){ execution->input->plugin, execution->input->facts[ROTA_FACT_JOB],
                                 execution->params.facts.run };
    thread->execution = execution;
    crash_set_latest_run(&thread->call);
    if (!worker_begin(&thread->worker, plugin, execution->input, &thread->job_state, error) ||
        !create(thread, error)) {
        free_thread(self, thread);
        return false;
    }
    self->thread = thread;
    return true;
}

static RotaPause await_place(ThreadRun *self)
{
    g_autoptr(GError) error = NULL;

    if (self->execution.stop)
        execution_conclude(&self->execution, ENDING_STOPPED, NULL);
    else if (self->queued)
        return pause_for(NULL, 0, ROTA_NEVER);
    else if (launch(self, &error))
        return PAUSE_YIELD;
    else
        execution_conclude(&self->execution, ENDING_FAILED, error->message);
    return PAUSE_END;
}

/* A plugin's thread-local destructors run after WIRE_END, so even this join could block. */
static RotaPause join(ThreadRun *self)
{
    RotaScheduler *scheduler = self->execution.runners->scheduler;

    if (pthread_tryjoin_np(self->thread->id, NULL) == EBUSY)
        return pause_for(NULL, 0, rota_scheduler_update_now(scheduler) + EXIT_POLL);
    free_thread(self, g_steal_pointer(&self->thread));
    return PAUSE_END;
}

static RotaPause turn(Execution *execution)
{
    ThreadRun *self = (ThreadRun *)execution;
    RotaMessage message;

    if (!self->thread)
        return await_place(self);
    if (execution->has_concluded)
        return join(self);

    Received received = wire_receive(&self->wire, &message);
    if (received == RECEIVED_NOTHING) {
        self->watched = wire_watch(&self->wire);
        return pause_for(&self->watched, 1, ROTA_NEVER);
    }
    if (received != RECEIVED_MESSAGE)
        execution_conclude(execution, ENDING_FAILED, "the plugin misused a descriptor of rota's");
    else if (message.kind == WIRE_WAITING)
        set_sleeping(self, self->has_place && message.first);
    else
        report_message(execution, &message);
    return PAUSE_YIELD;
}

static void stop(Execution *execution)
{
    ThreadRun *self = (ThreadRun *)execution;
    const JobSpec *job = execution->params.job;

    if (!self->thread)
        return;
    worker_interrupt(&self->thread->worker, execution->stop == STOP_ASKED ? WIRE_STOP : WIRE_KILL);
    if (execution->stop == STOP_OVERDUE && !self->is_sleeping && !execution->has_concluded)
        rota_log_about(ROTA_LOG_WARNING, job->name, execution->params.facts.run,
                       "a step has outlasted the grace of %s, and counts as running until it "
                       "returns; have the plugin ask rota_should_yield(), or give the job "
                       "`mode: process`, which can end it",
                       rota_duration_format(job->policy.grace).text);
}

static void confirm_sync(Execution *execution, int64_t number)
{
    RunThread *thread = ((ThreadRun *)execution)->thread;

    if (thread)
        worker_confirm_sync(&thread->worker, number);
}

static void clear(Execution *execution)
{
    ThreadRun *self = (ThreadRun *)execution;
    ThreadPool *pool = &execution->runners->threads;

    if (self->thread) {
        worker_interrupt(&self->thread->worker, WIRE_KILL);
        pthread_detach(self->thread->id);
        execution->input = NULL; /* the thread still reads it */
    }
    if (self->queued)
        g_queue_delete_link(&pool->waiting, self->queued);
    wire_clear(&self->wire);
    pool->threads -= self->has_place;
    set_sleeping(self, false);
}

const Runner thread_runner = { sizeof(ThreadRun), enqueue, turn, stop, confirm_sync, clear };
