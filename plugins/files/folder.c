/* Follows the files of one folder by inotify and by scans, and tells when each is whole. */

#include "folder.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "../common/failure.h"

#define ARRIVALS (IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_MOVED_TO)
#define DEPARTURES (IN_DELETE | IN_MOVED_FROM)
#define LOSSES (IN_Q_OVERFLOW | IN_IGNORED | IN_MOVE_SELF)

/* A file whose name matches. A version is a digest of its key, and 0 stands for none. */
typedef struct {
    GList link; /* in WatchedFolder.settling, while its data is set */
    gint64 settles_at;
    guint64 seen;    /* its version when it was looked at, since its last change */
    guint64 done;    /* the version that has had its event */
    gint64 modified; /* by which a scan orders what it finds */
    gint64 touched;  /* its time of last change when it had its event; or 0 */
    bool is_written; /* since then */
    guint32 change;  /* the last of ARRIVALS */
    unsigned scan;   /* the last that found it */
    char name[];
} File;

struct WatchedFolder {
    const char *path;
    const char *const *patterns;
    gint64 settle;
    int inotify, watch;
    unsigned scans;

    GHashTable *files; /* by name */
    GQueue settling;   /* oldest first */
    GHashTable *done;  /* the versions of the cursor */
    bool has_new_cursor;

    /* Of the file that was last looked at. */
    GString *file_path, *key, *version;
    File *taken;
};

static gint64 nanoseconds_of(struct statx_timestamp time)
{
    return (gint64)((guint64)time.tv_sec * 1000000000 + time.tv_nsec);
}

static void set_done(WatchedFolder *folder, File *file, guint64 version)
{
    folder->has_new_cursor |= file->done != version;
    g_hash_table_remove(folder->done, &file->done);
    file->done = version;
    if (version)
        g_hash_table_add(folder->done, g_memdup2(&version, sizeof version));
}

static void stop_settling(WatchedFolder *folder, File *file)
{
    if (g_steal_pointer(&file->link.data))
        g_queue_unlink(&folder->settling, &file->link);
}

static void begin_settling(WatchedFolder *folder, File *file)
{
    stop_settling(folder, file);
    file->link.data = file;
    file->settles_at = g_get_monotonic_time() + folder->settle;
    g_queue_push_tail_link(&folder->settling, &file->link);
}

static void forget(WatchedFolder *folder, File *file)
{
    stop_settling(folder, file);
    set_done(folder, file, 0);
    g_hash_table_remove(folder->files, file->name);
}

/* NULL unless the name matches. */
static File *find_or_add(WatchedFolder *folder, const char *name)
{
    File *file = g_hash_table_lookup(folder->files, name);

    for (const char *const *pattern = folder->patterns; !file && *pattern; pattern++) {
        if (fnmatch(*pattern, name, FNM_PERIOD) == 0) {
            file = g_malloc0(sizeof *file + strlen(name) + 1);
            g_hash_table_insert(folder->files, memcpy(file->name, name, strlen(name)), file);
        }
    }
    return file;
}

/* Fills in the folder's `file_path` and `key`, and returns the file's version: 0 unless it is a
 * regular file. Its owner and mode are no part of that. Inode numbers are reused at once, and some
 * file systems change them at each mount, so the time of birth serves where there is one. */
static guint64 look_at(WatchedFolder *folder, const File *file, struct statx *status)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    guint64 digest[4];

    g_string_printf(folder->file_path, "%s/%s", folder->path, file->name);
    if (statx(AT_FDCWD, folder->file_path->str, AT_SYMLINK_NOFOLLOW,
              STATX_BASIC_STATS | STATX_BTIME, status) != 0 ||
        !S_ISREG(status->stx_mode))
        return 0;

    bool has_birth = status->stx_mask & STATX_BTIME;
    g_string_printf(folder->key, "%llu %lld.%u %lld.%u %s", status->stx_size,
                    status->stx_mtime.tv_sec, status->stx_mtime.tv_nsec,
                    has_birth ? status->stx_btime.tv_sec : (long long)status->stx_ino,
                    has_birth ? status->stx_btime.tv_nsec : 0, file->name);
    g_checksum_update(sum, (const guchar *)folder->key->str, -1);
    g_checksum_get_digest(sum, (guint8 *)digest, &(gsize){ sizeof digest });
    return digest[0] | 1;
}

/* Changes */

static void take_change(WatchedFolder *folder, const struct inotify_event *event)
{
    File *file = event->len && event->wd == folder->watch ? find_or_add(folder, event->name) : NULL;

    if (file && event->mask & DEPARTURES) {
        forget(folder, file);
    } else if (file) {
        file->change = event->mask;
        file->is_written |= (event->mask & IN_MODIFY) != 0;
        file->seen = 0;
        begin_settling(folder, file);
    }
}

int folder_fd(const WatchedFolder *folder)
{
    return folder->inotify;
}

static void forget_change(gpointer name G_GNUC_UNUSED, gpointer file, gpointer data G_GNUC_UNUSED)
{
    ((File *)file)->change = 0;
}

/* A writer could keep it busy for ever, so it takes no more than the kernel holds by default. */
bool folder_read_changes(WatchedFolder *folder)
{
    _Alignas(struct inotify_event) char bytes[32 << 10];
    bool is_whole = true;
    ssize_t size;

    for (int left = 150; left > 0 && (size = read(folder->inotify, bytes, sizeof bytes)) > 0;
         left--) {
        for (const char *at = bytes; at < bytes + size;) {
            const struct inotify_event *event = (const void *)at;

            take_change(folder, event);
            if (event->mask & IN_Q_OVERFLOW)
                g_hash_table_foreach(folder->files, forget_change, NULL);
            is_whole &= !(event->mask & LOSSES);
            at += sizeof *event + event->len;
        }
    }
    return is_whole;
}

/* Scans */

static bool watch(WatchedFolder *folder, GError **error)
{
    int watch =
        inotify_add_watch(folder->inotify, folder->path,
                          ARRIVALS | DEPARTURES | IN_MOVE_SELF | IN_ONLYDIR | IN_EXCL_UNLINK);

    if (watch < 0 && errno == ENOSPC)
        return failure(error, "cannot watch %s; raise the sysctl fs.inotify.max_user_watches",
                       folder->path);
    if (watch < 0)
        return system_failure(error, "cannot watch %s", folder->path);
    if (folder->watch >= 0 && folder->watch != watch)
        inotify_rm_watch(folder->inotify, folder->watch);
    folder->watch = watch;
    return true;
}

static void scan_file(WatchedFolder *folder, File *file, GPtrArray *arrivals)
{
    struct statx status;
    guint64 version = look_at(folder, file, &status);

    file->scan = folder->scans;
    if (g_hash_table_contains(folder->done, &version)) {
        file->done = version;
    } else if (version && !file->link.data) {
        file->seen = version;
        file->modified = status.stx_mtime.tv_sec * G_USEC_PER_SEC + status.stx_mtime.tv_nsec / 1000;
        g_ptr_array_add(arrivals, file);
    }
}

static int compare_ages(gconstpointer left, gconstpointer right)
{
    const File *a = *(File *const *)left, *b = *(File *const *)right;

    return a->modified == b->modified  ? strcmp(a->name, b->name)
           : a->modified < b->modified ? -1
                                       : 1;
}

/* The cursor becomes that of the files which the last scan has found. */
static void forget_missing(WatchedFolder *folder)
{
    g_autoptr(GList) files = g_hash_table_get_values(folder->files);
    unsigned before = g_hash_table_size(folder->done);

    g_hash_table_remove_all(folder->done);
    for (const GList *each = files; each; each = each->next) {
        File *file = each->data;

        if (file->scan == folder->scans)
            set_done(folder, file, file->done);
        else
            forget(folder, file);
    }
    folder->has_new_cursor |= g_hash_table_size(folder->done) != before;
}

/* An empty folder may be one whose disk is not mounted just now, so it makes nothing forgotten. */
bool folder_scan(WatchedFolder *folder, GError **error)
{
    g_autoptr(GDir) dir = watch(folder, error) ? g_dir_open(folder->path, 0, error) : NULL;
    g_autoptr(GPtrArray) arrivals = g_ptr_array_new();
    bool is_empty = true;

    if (!dir)
        return false;
    folder->scans++;
    for (const char *name; (name = g_dir_read_name(dir)); is_empty = false) {
        File *file = find_or_add(folder, name);

        if (file)
            scan_file(folder, file, arrivals);
    }
    g_ptr_array_sort(arrivals, compare_ages);
    for (unsigned i = 0; i < arrivals->len; i++)
        begin_settling(folder, arrivals->pdata[i]);
    if (!is_empty)
        forget_missing(folder);
    return true;
}

/* Files that have settled */

/* There a lease is refused for other reasons too. */
static bool is_on_network(int fd)
{
    enum { CIFS = (int)0xff534d42, SMB2 = (int)0xfe534d42 };
    struct statfs disk = { 0 };

    fstatfs(fd, &disk);
    return disk.f_type == NFS_SUPER_MAGIC || (int)disk.f_type == CIFS || (int)disk.f_type == SMB2;
}

/* The kernel refuses a lease on a file that is open for writing. It tells only the file's owner and
 * root, so others go by the last change. The holder of a lease may get a signal, so that is set to
 * one which does nothing. */
static bool is_being_written(const char *path, const File *file, const struct statx *status)
{
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool is_open = file->change == IN_MODIFY || (file->change == IN_CREATE && !status->stx_size);

    if (fd < 0)
        return is_open;
    if (!is_on_network(fd) && fcntl(fd, F_SETSIG, SIGURG) == 0) {
        bool has_lease = fcntl(fd, F_SETLEASE, F_RDLCK) == 0;

        is_open = !has_lease && (is_open || errno == EAGAIN);
        fcntl(fd, F_SETLEASE, F_UNLCK);
    }
    close(fd);
    return is_open;
}

gint64 folder_next_time(const WatchedFolder *folder)
{
    return folder->settling.head ? ((const File *)folder->settling.head->data)->settles_at
                                 : G_MAXINT64;
}

static void describe_version(GString *text, const struct statx *status)
{
    g_string_printf(text, "%llu %lld.%09u", status->stx_size, status->stx_mtime.tv_sec,
                    status->stx_mtime.tv_nsec);
    if (status->stx_mask & STATX_BTIME)
        g_string_append_printf(text, " %lld.%09u", status->stx_btime.tv_sec,
                               status->stx_btime.tv_nsec);
}

/* A file that is still open waits for its close, or for a scan. The kernel tells of a close just
 * before it takes effect, so after a change the file gets a second look. */
bool folder_take_next(WatchedFolder *folder, Arrival *arrival)
{
    File *file = folder->settling.head->data;
    struct statx status;
    guint64 version = look_at(folder, file, &status);
    guint64 seen = file->seen;

    /* `cp -p` may leave the size and the time as they were. */
    bool is_rewritten = version && version == file->done && file->is_written &&
                        file->touched != nanoseconds_of(status.stx_ctime);

    stop_settling(folder, file);
    if (!version || (version == file->done && !is_rewritten))
        return false;
    file->seen = version;
    if ((seen && seen != version) || is_being_written(folder->file_path->str, file, &status)) {
        if (seen != version)
            begin_settling(folder, file);
        return false;
    }
    folder->taken = file;
    file->touched = nanoseconds_of(status.stx_ctime);
    file->is_written = false;
    if (is_rewritten)
        g_string_append_printf(folder->key, "/%" G_GINT64_FORMAT, file->touched);
    describe_version(folder->version, &status);
    *arrival = (Arrival){ folder->file_path->str, folder->key->str, folder->version->str };
    return true;
}

void folder_confirm(WatchedFolder *folder)
{
    set_done(folder, folder->taken, folder->taken->seen);
}

/* The cursor */

unsigned folder_count_done(const WatchedFolder *folder)
{
    return g_hash_table_size(folder->done);
}

bool folder_has_new_cursor(const WatchedFolder *folder)
{
    return folder->has_new_cursor;
}

static void append_version(gpointer version, gpointer value G_GNUC_UNUSED, gpointer bytes)
{
    g_byte_array_append(bytes, version, sizeof(guint64));
}

GBytes *folder_take_cursor(WatchedFolder *folder)
{
    GByteArray *bytes = g_byte_array_new();

    g_hash_table_foreach(folder->done, append_version, bytes);
    folder->has_new_cursor = false;
    return g_byte_array_free_to_bytes(bytes);
}

WatchedFolder *folder_new(const char *path, const char *const *patterns, gint64 settle,
                          GBytes *cursor, GError **error)
{
    int inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    size_t size;
    const guint64 *versions = g_bytes_get_data(cursor, &size);

    if (inotify < 0) {
        set_system_failure(error, "cannot use inotify, for which the sysctl "
                                  "fs.inotify.max_user_instances sets a limit");
        return NULL;
    }

    WatchedFolder *folder = g_new(WatchedFolder, 1);
    *folder =
        (WatchedFolder){ path,
                         patterns,
                         settle,
                         inotify,
                         .watch = -1,
                         .files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                         .done = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
                         .file_path = g_string_new(NULL),
                         .key = g_string_new(NULL),
                         .version = g_string_new(NULL) };
    for (size_t i = 0; i < size / sizeof *versions; i++)
        g_hash_table_add(folder->done, g_memdup2(&versions[i], sizeof *versions));
    return folder;
}

void folder_free(WatchedFolder *folder)
{
    close(folder->inotify);
    g_hash_table_unref(folder->files);
    g_hash_table_unref(folder->done);
    g_string_free(folder->file_path, TRUE);
    g_string_free(folder->key, TRUE);
    g_string_free(folder->version, TRUE);
    g_free(folder);
}
