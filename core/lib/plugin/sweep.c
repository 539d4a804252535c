/* Serves all sweeps from one thread, which lives while any of them has processes left. They share
 * each walk of /proc, so a thousand runs that stop together cost little more than one. */

#include "lib/plugin/sweep.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/time.h"
#include "lib/plugin/cgroup-files.h"
#include "lib/plugin/input.h"
#include "lib/plugin/process.h"

typedef struct {
    pid_t pid;
    RotaProcessStat stat;
    pid_t parent_session;
    char *tag; /* the ROTA_TAG that it began with; NULL if it has none, or that was not read */
} ProcessEntry;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static char *read_tag(pid_t pid)
{
    g_autofree char *prefix = g_strconcat(fact_names[ROTA_FACT_TAG].variable, "=", NULL);
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    g_autofree char *pairs = NULL;
    size_t size = 0;

    g_file_get_contents(path, &pairs, &size, NULL);
    for (size_t at = 0; at < size; at += strlen(pairs + at) + 1) {
        if (g_str_has_prefix(pairs + at, prefix))
            return g_strdup(pairs + at + strlen(prefix));
    }
    return NULL;
}

/* False if the process may be there, but could not be read. */
static bool add_entry(GArray *table, pid_t pid, RotaUptime since)
{
    ProcessEntry entry = { .pid = pid };

    if (!rota_process_stat(pid, &entry.stat))
        return errno != EMFILE && errno != ENFILE && errno != ENOMEM;

    /* kill(2) reads the groups 0 and 1 as "my own" and "every process". */
    if (!entry.stat.is_alive || entry.stat.group <= 1 || entry.stat.session <= 1 ||
        entry.stat.session == getsid(0))
        return true;

    /* The time of a start is rounded down to a tick of the clock. */
    if (entry.stat.started > since - ROTA_SECOND)
        entry.tag = read_tag(pid);
    entry.parent_session = getsid(entry.stat.parent);
    g_array_append_val(table, entry);
    return true;
}

static void clear_entry(gpointer entry)
{
    g_free(((ProcessEntry *)entry)->tag);
}

/* Every living process outside this one's session, with the tags of those that started at `since`
 * or later. NULL if descriptors or memory ran out. The caller owns the array, of ProcessEntry. */
static GArray *process_table_read(RotaUptime since)
{
    g_autoptr(GArray) table = g_array_new(FALSE, FALSE, sizeof(ProcessEntry));
    g_autoptr(DIR) proc = opendir("/proc");

    if (!proc)
        return NULL;
    g_array_set_clear_func(table, clear_entry);
    for (const struct dirent *file; (file = readdir(proc));) {
        pid_t pid = (pid_t)g_ascii_strtoll(file->d_name, NULL, 10);

        if (pid > 1 && !add_entry(table, pid, since))
            return NULL;
    }
    return g_steal_pointer(&table);
}

/* Between two walks; each pause is twice as long as the last. */
#define FIRST_PAUSE G_TIME_SPAN_MILLISECOND
#define LONGEST_PAUSE (50 * G_TIME_SPAN_MILLISECOND)

/* A process shows no environment while it is in exec, so one walk may miss it. */
enum { EMPTY_WALKS_NEEDED = 2 };

typedef struct {
    pid_t id;
    RotaUptime seen; /* ROTA_NEVER if the last walk found it to be the run's */
    RotaSweep *sweep;
} SweepSession;

struct RotaSweep {
    char *tag;
    RotaUptime since, created;
    GArray *sessions;
    int cgroup_fd;          /* 0 for none */
    bool has_members;       /* the last walk found processes of the run in that */
    GHashTable *terminated; /* the groups that have had SIGTERM */
    int signal;             /* for the next walk to send */
    RotaUptime started;
    unsigned empty_walks; /* in a row */
    bool has_killed;
    GList link; /* in sweeper.active, while its data is set */
};

static struct {
    GMutex walking; /* held through a walk, and taken before `lock` */
    GMutex lock;    /* guards the rest, and every sweep */
    GCond changed;
    GQueue active;
    GTimeSpan pause;
    bool has_thread;
} sweeper;

/* The tables of one walk. All but `by_tag` have a session's id as their key. */
typedef struct {
    GHashTable *by_tag;  /* RotaSweep */
    GHashTable *known;   /* Session */
    GHashTable *leaders; /* the RotaProcessStat of its leader, if that lives */
    GHashTable *owners;  /* RotaSweep */
} SweepIndex;

static gpointer lookup(GHashTable *table, pid_t session)
{
    return g_hash_table_lookup(table, GINT_TO_POINTER(session));
}

static void index_sweep(gpointer data, gpointer index_data)
{
    RotaSweep *sweep = data;
    SweepIndex *index = index_data;

    if (sweep->tag)
        g_hash_table_insert(index->by_tag, sweep->tag, sweep);
    for (unsigned i = 0; i < sweep->sessions->len; i++) {
        SweepSession *session = &g_array_index(sweep->sessions, SweepSession, i);
        const SweepSession *rival = lookup(index->known, session->id);

        if (!rival || rival->seen < session->seen)
            g_hash_table_insert(index->known, GINT_TO_POINTER(session->id), session);
    }
}

/* A session from before the run is that of a service, such as atd, which was handed the run's
 * variables. A start time is rounded down to a tick of the clock. */
static bool believes_tag(const RotaSweep *sweep, const RotaProcessStat *leader)
{
    if (!leader)
        return true;
    if (leader->started + ROTA_SECOND / sysconf(_SC_CLK_TCK) <= sweep->since)
        return false;
    return sweep->signal == SIGKILL || leader->parent != getpid();
}

static RotaSweep *owner_of(const SweepIndex *index, const ProcessEntry *process)
{
    const SweepSession *known = lookup(index->known, process->stat.session);
    RotaSweep *sweep = process->tag ? g_hash_table_lookup(index->by_tag, process->tag) : NULL;

    if (known && process->stat.started <= known->seen)
        return known->sweep;
    if (sweep && believes_tag(sweep, lookup(index->leaders, process->stat.session)))
        return sweep;
    return lookup(index->owners, process->parent_session);
}

/* False if no further session was found to have an owner. */
static bool find_more_owners(SweepIndex *index, const GArray *table)
{
    unsigned before = g_hash_table_size(index->owners);

    for (unsigned i = 0; i < table->len; i++) {
        const ProcessEntry *process = &g_array_index(table, ProcessEntry, i);
        pid_t session = process->stat.session;
        RotaSweep *sweep = lookup(index->owners, session) ? NULL : owner_of(index, process);

        if (sweep)
            g_hash_table_insert(index->owners, GINT_TO_POINTER(session), sweep);
    }
    return g_hash_table_size(index->owners) > before;
}

/* Says which of the sweeps each session belongs to. The caller owns the result. */
static GHashTable *find_owners(GPtrArray *sweeps, const GArray *table)
{
    g_autoptr(GHashTable) by_tag = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) leaders = g_hash_table_new(NULL, NULL);
    SweepIndex index = { by_tag, known, leaders, g_hash_table_new(NULL, NULL) };

    g_ptr_array_foreach(sweeps, index_sweep, &index);
    for (unsigned i = 0; i < table->len; i++) {
        const ProcessEntry *process = &g_array_index(table, ProcessEntry, i);

        if (process->pid == process->stat.session)
            g_hash_table_insert(leaders, GINT_TO_POINTER(process->pid), (gpointer)&process->stat);
    }
    while (find_more_owners(&index, table))
        continue;
    return index.owners;
}

/* A group, unlike a list of pids, includes what has been forked since the walk. */
static void signal_group(RotaSweep *sweep, pid_t group)
{
    if (sweep->signal == SIGKILL) {
        sweep->has_killed |= kill(-group, SIGKILL) == 0;
    } else if (sweep->signal && g_hash_table_add(sweep->terminated, GINT_TO_POINTER(group))) {
        kill(-group, SIGTERM);
        kill(-group, SIGCONT); /* a suspended process cannot act on TERM */
    }
}

/* When /proc cannot be read, the leaders' own groups are still within reach. */
static void signal_leaders(gpointer data, gpointer unused G_GNUC_UNUSED)
{
    RotaSweep *sweep = data;

    for (unsigned i = 0; i < sweep->sessions->len; i++) {
        SweepSession *session = &g_array_index(sweep->sessions, SweepSession, i);

        if (session->seen < sweep->created)
            continue;
        if (kill(-session->id, 0) == 0)
            signal_group(sweep, session->id);
        else
            session->seen = 0;
    }
}

static void deactivate(RotaSweep *sweep)
{
    if (sweep->link.data)
        g_queue_unlink(&sweeper.active, &sweep->link);
    sweep->link.data = NULL;
}

static void remember_session(gpointer id, gpointer owner, gpointer unused G_GNUC_UNUSED)
{
    SweepSession session = { GPOINTER_TO_INT(id), ROTA_NEVER, owner };

    g_array_append_val(session.sweep->sessions, session);
}

/* What a process starts in order to clean up after TERM is left to do that. */
static void end_walk(gpointer data, gpointer unused G_GNUC_UNUSED)
{
    RotaSweep *sweep = data;

    sweep->empty_walks = sweep->sessions->len || sweep->has_members ? 0 : sweep->empty_walks + 1;
    if (sweep->signal == SIGTERM && sweep->sessions->len)
        sweep->signal = 0;
    if (sweep->empty_walks == EMPTY_WALKS_NEEDED)
        deactivate(sweep);
}

/* cgroup.kill, from Linux 5.14, also catches a process that forks and exits faster than /proc is
 * read. But it would not spare this one. */
static void add_cgroup_sessions(gpointer data, gpointer unused G_GNUC_UNUSED)
{
    RotaSweep *sweep = data;
    g_autoptr(GArray) pids = sweep->cgroup_fd ? rota_cgroup_processes(sweep->cgroup_fd) : NULL;
    bool is_inside = false;

    sweep->has_members = false;
    for (unsigned i = 0; pids && i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        pid_t session = pid ? getsid(pid) : -1;

        is_inside |= session == getsid(0);
        sweep->has_members |= session != getsid(0);
        if (session > 0)
            remember_session(GINT_TO_POINTER(session), sweep, NULL);
    }
    if (sweep->signal == SIGKILL && sweep->has_members && !is_inside)
        sweep->has_killed |= rota_cgroup_write(sweep->cgroup_fd, "cgroup.kill", "1");
}

static void signal_processes(GPtrArray *sweeps, const GArray *table)
{
    g_ptr_array_foreach(sweeps, add_cgroup_sessions, NULL);

    g_autoptr(GHashTable) owners = find_owners(sweeps, table);

    for (unsigned i = 0; i < table->len; i++) {
        const RotaProcessStat *stat = &g_array_index(table, ProcessEntry, i).stat;
        RotaSweep *sweep = lookup(owners, stat->session);

        if (sweep)
            signal_group(sweep, stat->group);
    }
    for (unsigned i = 0; i < sweeps->len; i++)
        g_array_set_size(((RotaSweep *)sweeps->pdata[i])->sessions, 0);
    g_hash_table_foreach(owners, remember_session, NULL);
    g_ptr_array_foreach(sweeps, end_walk, NULL);
}

static RotaUptime oldest_tag(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sweeper.lock);
    RotaUptime since = ROTA_NEVER;

    for (const GList *link = sweeper.active.head; link; link = link->next) {
        const RotaSweep *sweep = link->data;

        since = sweep->tag ? MIN(since, sweep->since) : since;
    }
    return since;
}

/* A sweep that is started during the walk waits for the next, as this one may lack its processes.
 */
void rota_sweep_flush(void)
{
    g_autoptr(GMutexLocker) walking = g_mutex_locker_new(&sweeper.walking);
    RotaUptime began = rota_clock_uptime();
    g_autoptr(GArray) table = process_table_read(oldest_tag());
    g_autoptr(GPtrArray) sweeps = g_ptr_array_new();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sweeper.lock);

    for (const GList *link = sweeper.active.head; link; link = link->next) {
        if (((const RotaSweep *)link->data)->started <= began)
            g_ptr_array_add(sweeps, link->data);
    }
    if (table)
        signal_processes(sweeps, table);
    else
        g_ptr_array_foreach(sweeps, signal_leaders, NULL);
}

/* False when the thread has no more to do, and must end. */
static bool await_next_walk(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sweeper.lock);
    GTimeSpan pause = sweeper.pause;

    sweeper.pause = CLAMP(2 * pause, FIRST_PAUSE, LONGEST_PAUSE);
    if (pause && sweeper.active.length)
        g_cond_wait_until(&sweeper.changed, &sweeper.lock, g_get_monotonic_time() + pause);
    sweeper.has_thread = sweeper.active.length > 0;
    return sweeper.has_thread;
}

static gpointer walk_while_needed(gpointer unused G_GNUC_UNUSED)
{
    while (await_next_walk())
        rota_sweep_flush();
    return NULL;
}

static bool start_thread(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sweeper.lock);

    if (!sweeper.has_thread && sweeper.active.length) {
        g_autoptr(GThread) thread = g_thread_try_new("rota-sweep", walk_while_needed, NULL, NULL);

        sweeper.has_thread = thread != NULL;
    }
    return sweeper.has_thread || !sweeper.active.length;
}

/* The run's processes may be why no thread can be had. The caller then has to do the walk. */
static void keep_walking(void)
{
    if (!start_thread())
        rota_sweep_flush();
}

RotaSweep *rota_sweep_new(const char *tag, RotaUptime since)
{
    RotaSweep *sweep = g_new0(RotaSweep, 1);

    sweep->tag = g_strdup(tag);
    sweep->since = since;
    sweep->created = rota_clock_uptime();
    sweep->sessions = g_array_new(FALSE, FALSE, sizeof(SweepSession));
    sweep->terminated = g_hash_table_new(NULL, NULL);
    return sweep;
}

void rota_sweep_free(RotaSweep *sweep)
{
    g_mutex_lock(&sweeper.lock);
    deactivate(sweep);
    g_mutex_unlock(&sweeper.lock);
    g_array_unref(sweep->sessions);
    g_hash_table_unref(sweep->terminated);
    g_free(sweep->tag);
    g_free(sweep);
}

void rota_sweep_add_session(RotaSweep *sweep, pid_t leader, RotaUptime seen)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sweeper.lock);

    sweep->started = rota_clock_uptime();
    g_array_append_val(sweep->sessions, ((SweepSession){ leader, seen, sweep }));
}

void rota_sweep_set_cgroup(RotaSweep *sweep, int fd)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sweeper.lock);

    sweep->cgroup_fd = fd;
}

void rota_sweep_start(RotaSweep *sweep, int signal)
{
    g_mutex_lock(&sweeper.lock);
    sweep->signal = sweep->signal == SIGKILL ? SIGKILL : signal;
    sweep->started = rota_clock_uptime();
    sweep->empty_walks = 0;
    deactivate(sweep);
    sweep->link.data = sweep;
    g_queue_push_tail_link(&sweeper.active, &sweep->link);
    sweeper.pause = 0;
    g_cond_signal(&sweeper.changed);
    g_mutex_unlock(&sweeper.lock);
    keep_walking();
}

bool rota_sweep_is_done(RotaSweep *sweep)
{
    keep_walking();

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sweeper.lock);
    return !sweep->link.data;
}

bool sweep_has_killed(RotaSweep *sweep)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sweeper.lock);

    return sweep->has_killed;
}
