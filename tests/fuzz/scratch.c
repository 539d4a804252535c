/* The one folder in which a target may touch files. */

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fuzz.h"

static char *folder;

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Explaining an unknown zone reads the whole database, which would take most of a fuzzer's time. */
static void copy_zones(void)
{
    static const char *const names[] = {
        "America/Sao_Paulo", "Australia/Lord_Howe", "Europe/Berlin", "Pacific/Apia", NULL,
    };
    g_autofree char *database = g_build_filename(folder, "zoneinfo", NULL);

    for (const char *const *name = names; *name; name++) {
        g_autofree char *original = g_build_filename("/usr/share/zoneinfo", *name, NULL);
        g_autofree char *copy = g_build_filename("zoneinfo", *name, NULL);
        g_autofree char *bytes = NULL;
        size_t size;

        g_assert_true(g_file_get_contents(original, &bytes, &size, NULL));
        g_free(scratch_write(copy, bytes, size));
    }
    g_setenv("TZDIR", database, TRUE);
    g_setenv("TZ", "UTC", TRUE);
}

const char *scratch_folder(void)
{
    if (folder)
        return folder;
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    folder = g_dir_make_tmp("rota-fuzz-XXXXXX", NULL);
    g_assert_nonnull(folder);
    g_assert_cmpint(atexit(remove_folder), ==, 0);
    copy_zones();
    return folder;
}

/* Overwritten in place: a file system may sync a file that is renamed over another, or emptied. */
char *scratch_write(const char *name, const void *bytes, size_t size)
{
    char *path = g_build_filename(scratch_folder(), name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);

    g_mkdir_with_parents(parent, 0700);

    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    g_assert_cmpint(write(fd, bytes, size), ==, (ssize_t)size);
    g_assert_no_errno(ftruncate(fd, (off_t)size));
    close(fd);
    return path;
}
