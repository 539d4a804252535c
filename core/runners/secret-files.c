/* Reads a run's {file:} secrets and its `env-file` on a thread, since their disk may hang. Runs
 * that need the same files share a work queue, so a file that hangs delays only them, and holds one
 * thread however many of them time out. */

#include "lib/sched/work.h"
#include "runners/execution.h"

typedef struct {
    GHashTable *table; /* which has it by its paths, while it has reads */
    char *paths;
    RotaWorkQueue *work;
    unsigned reads;
} FileQueue;

struct SecretRead {
    FileQueue *queue;
    RotaRunInput *input;
    GError *error;
    SecretReadFunc func; /* NULL once it is cancelled */
    gpointer data;
};

static void queue_free(gpointer data)
{
    FileQueue *queue = data;

    rota_work_queue_free(queue->work, ROTA_WORK_ABANDON);
    g_free(queue->paths);
    g_free(queue);
}

static FileQueue *join_queue(Runners *runners, const GArray *unread)
{
    g_autoptr(GString) paths = g_string_new(NULL);

    if (!runners->secret_queues)
        runners->secret_queues = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, queue_free);
    for (unsigned i = 0; i < unread->len; i++)
        g_string_append_printf(paths, "%s\n", *g_array_index(unread, RotaUnreadFile, i).item);

    FileQueue *queue = g_hash_table_lookup(runners->secret_queues, paths->str);
    if (!queue) {
        queue = g_new(FileQueue, 1);
        *queue = (FileQueue){ runners->secret_queues, g_strdup(paths->str),
                              rota_work_queue_new(runners->scheduler, "rota-secrets"), 0 };
        g_hash_table_insert(runners->secret_queues, queue->paths, queue);
    }
    queue->reads++;
    return queue;
}

static void leave_queue(FileQueue *queue)
{
    if (--queue->reads == 0)
        g_hash_table_remove(queue->table, queue->paths);
}

static void read_files(gpointer data)
{
    SecretRead *read = data;
    g_autoptr(GArray) unread = g_array_ref(read->input->unread);

    if (rota_input_read_files(read->input, &read->error))
        variables_read(read->input, unread, &read->error);
}

static void on_read(gpointer data, const GError *error)
{
    SecretRead *read = data;

    leave_queue(read->queue);
    if (read->func)
        read->func(read->data, g_steal_pointer(&read->input), error ? error : read->error);
}

static void read_free(gpointer data)
{
    SecretRead *read = data;

    g_clear_pointer(&read->input, rota_input_free);
    g_clear_error(&read->error);
    g_free(read);
}

SecretRead *secret_files_read(Runners *runners, RotaRunInput *input, SecretReadFunc func,
                              gpointer data)
{
    static const RotaWorkKind kind = { read_files, on_read, read_free };
    SecretRead *read = g_new(SecretRead, 1);

    *read = (SecretRead){ join_queue(runners, input->unread), input, .func = func, .data = data };
    rota_work_submit(read->queue->work, &kind, read);
    return read;
}

void secret_read_cancel(SecretRead *read)
{
    FileQueue *queue = read->queue;

    read->func = NULL;
    if (rota_work_cancel(queue->work, read))
        leave_queue(queue);
}
