/* Looks at the files that a run needs before its start: its {file:} secrets, its `env-file` and the
 * file of its event. That is done on a thread, since their disk may hang. Runs that need the same
 * files share a work queue, so a file that hangs delays only them, and holds one thread however
 * many of them time out. */

#include <fcntl.h>
#include <sys/stat.h>

#include "lib/sched/work.h"
#include "runners/execution.h"

typedef struct {
    GHashTable *table; /* which has it by its paths, while it has reads */
    char *paths;
    RotaWorkQueue *work;
    unsigned reads;
} FileQueue;

struct InputRead {
    FileQueue *queue;
    RotaRunInput *input;
    const char *event_file; /* the input's; NULL if none is to be looked at */
    FileChange change;
    GError *error;
    InputReadFunc func; /* NULL once it is cancelled */
    gpointer data;
};

static void queue_free(gpointer data)
{
    FileQueue *queue = data;

    rota_work_queue_free(queue->work, ROTA_WORK_ABANDON);
    g_free(queue->paths);
    g_free(queue);
}

static FileQueue *join_queue(Runners *runners, const GArray *unread, const char *event_file)
{
    g_autofree char *folder = event_file ? g_path_get_dirname(event_file) : NULL;
    g_autoptr(GString) paths = g_string_new(folder);

    if (!runners->file_queues)
        runners->file_queues = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, queue_free);
    for (unsigned i = 0; unread && i < unread->len; i++)
        g_string_append_printf(paths, "\n%s", *g_array_index(unread, RotaUnreadFile, i).item);

    FileQueue *queue = g_hash_table_lookup(runners->file_queues, paths->str);
    if (!queue) {
        queue = g_new(FileQueue, 1);
        *queue = (FileQueue){ runners->file_queues, g_strdup(paths->str),
                              rota_work_queue_new(runners->scheduler, "rota-secrets"), 0 };
        g_hash_table_insert(runners->file_queues, queue->paths, queue);
    }
    queue->reads++;
    return queue;
}

static void leave_queue(FileQueue *queue)
{
    if (--queue->reads == 0)
        g_hash_table_remove(queue->table, queue->paths);
}

static bool is_time(const char *text, struct statx_timestamp time)
{
    g_autofree char *spelt = g_strdup_printf("%lld.%09u", time.tv_sec, time.tv_nsec);

    return g_str_equal(text, spelt);
}

/* One that is missing has not changed. No event would follow for it, so its run has to be seen to
 * fail: its disk may only be unmounted, or on another node. */
static FileChange find_change(const char *path, const char *version)
{
    g_auto(GStrv) then = g_strsplit(version, " ", 3);
    struct statx now;

    if (g_strv_length(then) < 2 || statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW,
                                         STATX_SIZE | STATX_MTIME | STATX_BTIME, &now) != 0)
        return FILE_UNCHANGED;

    bool knows_birth = then[2] && now.stx_mask & STATX_BTIME;
    if (knows_birth && !is_time(then[2], now.stx_btime))
        return FILE_REPLACED;
    if (g_ascii_strtoull(then[0], NULL, 10) == now.stx_size && is_time(then[1], now.stx_mtime))
        return FILE_UNCHANGED;
    return knows_birth ? FILE_REWRITTEN : FILE_REPLACED;
}

static void read_files(gpointer data)
{
    InputRead *read = data;
    g_autoptr(GArray) unread = read->input->unread ? g_array_ref(read->input->unread) : NULL;

    if (unread && rota_input_read_files(read->input, &read->error))
        variables_read(read->input, unread, &read->error);
    if (read->event_file)
        read->change =
            find_change(read->event_file, rota_input_find_given(read->input, VALUE_FILE_VERSION));
}

static void on_read(gpointer data, const GError *error)
{
    InputRead *read = data;

    leave_queue(read->queue);
    if (read->func)
        read->func(read->data, g_steal_pointer(&read->input), read->change,
                   error ? error : read->error);
}

static void read_free(gpointer data)
{
    InputRead *read = data;

    g_clear_pointer(&read->input, rota_input_free);
    g_clear_error(&read->error);
    g_free(read);
}

InputRead *input_files_read(Runners *runners, RotaRunInput *input, const char *event_file,
                            InputReadFunc func, gpointer data)
{
    static const RotaWorkKind kind = { read_files, on_read, read_free };
    InputRead *read = g_new(InputRead, 1);

    *read = (InputRead){ join_queue(runners, input->unread, event_file), input, event_file,
                         .func = func, .data = data };
    rota_work_submit(read->queue->work, &kind, read);
    return read;
}

void input_read_cancel(InputRead *read)
{
    FileQueue *queue = read->queue;

    read->func = NULL;
    if (rota_work_cancel(queue->work, read))
        leave_queue(queue);
}
