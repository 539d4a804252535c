/* Gathers the main file and those that it includes. */

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/bounds.h"
#include "config/reader.h"
#include "lib/base/digest.h"
#include "lib/base/error.h"

/* A file that is to be read. */
typedef struct {
    const char *name; /* as messages call it */
    const char *path; /* absolute */
    const ConfigFile *includer;
    const Node *item; /* of the includer's `include` */
    TrustKind trust;
} FileRequest;

static void add_file(ConfigReader *reader, const FileRequest *request);

const char *expansion_hint(const char *written)
{
    return *written == '~' || strchr(written, '$')
               ? "; rota expands neither ~ nor $VARIABLES, so write the path out"
               : NULL;
}

static const ConfigFile *file_of(const ConfigReader *reader, const Node *node)
{
    return reader->files->pdata[node->place.file];
}

const char *reader_path(ConfigReader *reader, const Node *node, const char *written)
{
    if (g_path_is_absolute(written))
        return written;
    return rota_arena_take(&reader->loaded->arena,
                           g_canonicalize_filename(written, file_of(reader, node)->dir));
}

static bool refuse_size(GError **error)
{
    return rota_invalid(error, "it is larger than the limit of %d MB; split it, with \"include\"",
                        MOST_FILE_BYTES / MEGABYTE);
}

static bool refuse_errno(GError **error)
{
    const char *hint = errno == EACCES ? "let this user read it" : "check the path";

    return rota_invalid(error, "%s; %s", g_strerror(errno),
                        errno == EMFILE ? "raise `ulimit -n`" : hint);
}

/* A pipe does not tell its size, so the limit is kept here too. */
static bool read_bytes(const char *path, GString *bytes, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    char buffer[16 * 1024];
    ssize_t got;

    if (fd < 0)
        return refuse_errno(error);
    while ((got = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer))) > 0) {
        if (g_string_append_len(bytes, buffer, got)->len > MOST_FILE_BYTES)
            break;
    }

    bool is_read = got == 0 || (got < 0 ? refuse_errno(error) : refuse_size(error));
    close(fd);
    return is_read;
}

static bool check_file(const ConfigReader *reader, const FileRequest *request, struct stat *status,
                       GError **error)
{
    if (stat(request->path, status) != 0)
        return refuse_errno(error);
    if (S_ISDIR(status->st_mode))
        return rota_invalid(error, "it is a folder; name %s",
                            request->includer ? "its files, as in folder/*.yaml" : "a YAML file");
    if (request->includer && !S_ISREG(status->st_mode))
        return rota_invalid(error, "it is not a regular file; leave it out");
    if (status->st_size > MOST_FILE_BYTES)
        return refuse_size(error);
    return !reader->is_root || trust_check(request->path, request->trust, error);
}

static void refuse_file(ConfigReader *reader, const FileRequest *request, const char *cause)
{
    reader->lacks_a_file = true;
    if (request->item)
        reader_refuse(reader, "include", request->item, "cannot use %s: %s", request->name, cause);
    else
        problems_add(reader->problems, problems_add_file(reader->problems, request->name),
                     "cannot use this file: %s", cause);
}

/* Whether the request is for a file that may be read and has not been. `known` is the file that it
 * names, if that has been read. Two globs may well match one file, but none may lead back. */
static bool is_new(ConfigReader *reader, const FileRequest *request, const ConfigFile *known)
{
    unsigned depth = 0;

    for (const ConfigFile *above = request->includer; above; above = above->includer) {
        if (above == known) {
            reader_refuse(reader, "include", request->item,
                          "%s would include itself, which is a cycle; leave it out here",
                          request->name);
            return false;
        }
        depth++;
    }
    if (!known && depth > MOST_LEVELS) {
        g_autofree char *cause = g_strdup_printf(
            "includes are nested past the limit of %d levels; include it from higher up",
            MOST_LEVELS);
        refuse_file(reader, request, cause);
        return false;
    }
    return !known;
}

/* The name of an included file, which begins as its includer's does. The caller frees it. */
static char *name_of_match(const ConfigReader *reader, const Node *item, const char *path)
{
    const char *dir = file_of(reader, item)->dir;
    const char *includer = problems_file_name(reader->problems, item->place.file);
    const char *slash = strrchr(includer, '/');

    if (!g_str_has_prefix(path, dir) || path[strlen(dir)] != '/')
        return g_strdup(path);
    return g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - includer) : 0, includer,
                           path + strlen(dir) + 1);
}

static void include_path(ConfigReader *reader, const Node *item, const char *path, TrustKind trust)
{
    g_autofree char *name = name_of_match(reader, item, path);

    add_file(reader, &(FileRequest){ name, path, file_of(reader, item), item, trust });
}

/* The absolute glob for a written one. Wildcards in the file's own folder are escaped. */
static const char *make_pattern(ConfigReader *reader, const Node *item, const char *written)
{
    g_autoptr(GString) dir = g_string_new(NULL);

    for (const char *at = file_of(reader, item)->dir; *at; at++)
        g_string_append_printf(dir, strchr(WILDCARDS "\\", *at) ? "\\%c" : "%c", *at);
    return rota_arena_take(&reader->loaded->arena, g_canonicalize_filename(written, dir->str));
}

/* An empty folder may stay unused for years, so it is judged before any file is in it. */
static bool check_glob_folder(ConfigReader *reader, const Node *item, const char *written)
{
    g_autofree char *fixed = g_strndup(written, strcspn(written, WILDCARDS));
    g_autofree char *named = g_path_get_dirname(fixed);
    g_autofree char *folder = g_canonicalize_filename(named, file_of(reader, item)->dir);
    g_autoptr(GError) error = NULL;

    if (reader->is_root && !trust_check(folder, TRUST_NAMED, &error))
        refuse_file(reader, &(FileRequest){ .name = folder, .item = item }, error->message);
    return !error;
}

static int is_fatal_to_glob(const char *path G_GNUC_UNUSED, int code)
{
    return code != ENOENT && code != ENOTDIR;
}

/* Appends the files that match, each followed by a NUL. */
static void find_matches(ConfigReader *reader, const Node *item, const char *written,
                         const char *pattern, GString *matches)
{
    glob_t found = { 0 };
    int outcome = glob(pattern, GLOB_MARK, is_fatal_to_glob, &found);
    const char *cause = errno == EACCES
                            ? "a folder on its way cannot be listed; let this user read it"
                            : g_strerror(errno);

    if (outcome == GLOB_NOMATCH && expansion_hint(written))
        reader_refuse(reader, "include", item, "nothing matches %s%s", written,
                      expansion_hint(written));
    else if (outcome != 0 && outcome != GLOB_NOMATCH)
        refuse_file(reader, &(FileRequest){ .name = written, .item = item }, cause);
    for (size_t i = 0; outcome == 0 && i < found.gl_pathc; i++) {
        if (!g_str_has_suffix(found.gl_pathv[i], "/"))
            g_string_append_c(g_string_append(matches, found.gl_pathv[i]), '\0');
    }
    globfree(&found);
    snapshot_record(reader->snapshot, SNAPSHOT_MATCHES, pattern, matches);
}

static void include_glob(ConfigReader *reader, const Node *item, const char *written)
{
    const char *pattern = make_pattern(reader, item, written);
    g_autoptr(GString) matches = g_string_new(NULL);

    g_ptr_array_add(reader->loaded->patterns, (gpointer)pattern);
    if (!snapshot_replay(reader->snapshot, SNAPSHOT_MATCHES, pattern, matches) &&
        check_glob_folder(reader, item, written))
        find_matches(reader, item, written, pattern, matches);
    for (size_t at = 0; at < matches->len; at += strlen(matches->str + at) + 1)
        include_path(reader, item, matches->str + at, TRUST_SEARCHED);
}

static void include_item(ConfigReader *reader, const Node *item)
{
    const char *written = reader_word(reader, "include", item);

    if (!written || !*written)
        return;

    const char *path = reader_path(reader, item, written);
    if (strpbrk(written, WILDCARDS))
        include_glob(reader, item, written);
    else if (expansion_hint(written) && !g_file_test(path, G_FILE_TEST_EXISTS))
        reader_refuse(reader, "include", item, "there is no %s%s", path, expansion_hint(written));
    else
        include_path(reader, item, path, TRUST_NAMED);
}

static void parse_file(ConfigReader *reader, ConfigFile *file, const GString *bytes,
                       FilePlace start)
{
    Node root;

    if (!document_parse(&reader->trees, bytes, start, &root))
        reader->lacks_a_file = true;
    else if (root.kind == NODE_MAP)
        reader_gather(reader, file_keys, &root, "the file", NULL, file->values);
    else if (root.kind != NODE_NULL)
        problems_add(reader->problems, root.place,
                     "the file holds %s, where a map is wanted; begin it with \"jobs:\"",
                     node_kind_name(&root));
    else if (!file->includer) /* such as one caught half saved, which must not remove every job */
        problems_add(reader->problems, start, "the file is empty; begin it with \"jobs:\"");

    const Node *include = file->values[FILE_INCLUDE];
    for (size_t i = 0; include && i < node_item_count(include); i++)
        include_item(reader, node_item(include, i));
}

static bool find_inode(const ConfigReader *reader, const FileRequest *request, GString *inode,
                       GError **error)
{
    struct stat status;

    if (snapshot_replay(reader->snapshot, SNAPSHOT_INODE, request->path, inode))
        return true;
    if (!check_file(reader, request, &status, error))
        return false;
    g_string_printf(inode, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    snapshot_record(reader->snapshot, SNAPSHOT_INODE, request->path, inode);
    return true;
}

static bool find_bytes(const ConfigReader *reader, const char *path, GString *bytes, GError **error)
{
    if (snapshot_replay(reader->snapshot, SNAPSHOT_BYTES, path, bytes))
        return true;
    if (!read_bytes(path, bytes, error))
        return false;
    snapshot_record(reader->snapshot, SNAPSHOT_BYTES, path, bytes);
    return true;
}

static void add_file(ConfigReader *reader, const FileRequest *request)
{
    g_autoptr(GString) inode = g_string_new(NULL);
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    if (find_inode(reader, request, inode, &error) &&
        !is_new(reader, request, g_hash_table_lookup(reader->files_by_inode, inode->str)))
        return;
    if (error || !find_bytes(reader, request->path, bytes, &error)) {
        refuse_file(reader, request, error->message);
        return;
    }

    RotaArena *arena = &reader->loaded->arena;
    ConfigFile *file = rota_arena_new(&reader->scratch, ConfigFile, 1);
    char *path = rota_arena_take(arena, g_canonicalize_filename(request->path, NULL));
    file->dir = rota_arena_take(arena, g_path_get_dirname(path));
    file->includer = request->includer;
    reader->loaded->bytes_digest =
        rota_digest_bytes(reader->loaded->bytes_digest, bytes->str, bytes->len);
    g_ptr_array_add(reader->files, file);
    g_ptr_array_add(reader->loaded->files, path);
    g_hash_table_insert(reader->files_by_inode, g_strdup(inode->str), file);
    parse_file(reader, file, bytes, problems_add_file(reader->problems, request->name));
}

void reader_add_files(ConfigReader *reader, const char *path)
{
    g_autofree char *here = g_get_current_dir();
    g_autoptr(GString) absolute = g_string_new(NULL);

    if (!snapshot_replay(reader->snapshot, SNAPSHOT_MAIN, "", absolute)) {
        g_autofree char *built =
            g_build_filename(g_path_is_absolute(path) ? "/" : here, path, NULL);

        snapshot_record(reader->snapshot, SNAPSHOT_MAIN, "", g_string_assign(absolute, built));
    }
    add_file(reader, &(FileRequest){ .name = path, .path = absolute->str, .trust = TRUST_NAMED });
}
