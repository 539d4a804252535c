/* Tells from a crontab's place whose it is, and whether cron reads it at all. */

#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "import/cron/crontab.h"

static const char *base_of(const char *path)
{
    return strrchr(path, '/') + 1;
}

const char *crontab_owner(const char *path)
{
    bool is_in_spool = strstr(path, "/spool/cron/") || strstr(path, "/etc/crontabs/");

    return is_in_spool && g_utf8_validate(base_of(path), -1, NULL) ? base_of(path) : NULL;
}

static bool is_installed(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);

    return crontab_owner(path) || g_str_has_suffix(folder, "/cron.d") ||
           g_str_has_suffix(path, "/etc/crontab");
}

static bool has_ignored_name(ImportFormat format, const char *path)
{
    const char *pattern = format == FROM_CRONIE    ? "^[.#]|(~|\\.rpm(save|orig|new))$"
                          : format == FROM_BUSYBOX ? "\\."
                          : crontab_owner(path)    ? "^\\."
                                                   : "[^a-zA-Z0-9_-]";

    return g_regex_match_simple(pattern, base_of(path), G_REGEX_RAW, 0);
}

static bool has_ignored_mode(ImportFormat format, bool is_in_spool, mode_t mode)
{
    if (format == FROM_CRONIE)
        return (mode & ALLPERMS & ~(mode_t)(S_IWUSR | S_IRGRP | S_IROTH)) != S_IRUSR;
    if (format == FROM_BUSYBOX)
        return false;
    return is_in_spool ? (mode & ALLPERMS) != (S_IRUSR | S_IWUSR) : mode & (S_IWGRP | S_IWOTH);
}

/* A copy belongs to whoever has made it, so that owner says nothing. */
static bool has_ignored_owner(ImportFormat format, const char *owner, uid_t uid)
{
    const struct passwd *entry = owner && format != FROM_BUSYBOX ? getpwnam(owner) : NULL;

    return uid != 0 && uid != geteuid() && !(entry && entry->pw_uid == uid);
}

static bool lacks_last_newline(GBytes *bytes)
{
    size_t size;
    const char *text = g_bytes_get_data(bytes, &size);
    size_t start = size;

    while (start > 0 && text[start - 1] != '\n')
        start--;
    while (start < size && g_ascii_isspace(text[start]))
        start++;
    return start < size && text[start] != '#';
}

const char *crontab_why_ignored(const ImportPlace *place, const ImportOrigin *origin, GBytes *bytes)
{
    g_autofree char *path = g_canonicalize_filename(origin->path, NULL);
    ImportFormat format = crontab_format(origin);
    const char *owner = crontab_owner(path);
    struct stat status;

    if (format > FROM_BUSYBOX || g_str_equal(origin->path, "-") || !is_installed(path) ||
        stat(path, &status) != 0)
        return NULL;
    if (has_ignored_name(format, path))
        return "of its name";
    if (has_ignored_mode(format, owner, status.st_mode))
        return import_printf(place, "its mode is %03o", status.st_mode & ALLPERMS);
    if (has_ignored_owner(format, owner, status.st_uid))
        return "of its owner";
    if (status.st_nlink > 1 && (format == FROM_CRON || (format == FROM_CRONIE && owner)))
        return "it has a second hard link";
    return format == FROM_CRON && lacks_last_newline(bytes) ? "its last line has no newline" : NULL;
}

void crontab_note_rejected(CrontabReader *reader, const char *why)
{
    if (reader->format != FROM_CRON || reader->why_ignored || !is_installed(reader->path))
        return;
    reader->why_ignored = import_printf(&reader->place, "in line %u %s", reader->place.line, why);
    reader->ignored_line = reader->place.line;
}
