/* A library to preload, which counts a process's disk syncs. At its exit it adds their number, as a
 * line, to the file that $SYNCS names. */

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long count;

__attribute__((visibility("default"))) int fsync(int fd)
{
    count++;
    return (int)syscall(SYS_fsync, fd);
}

__attribute__((visibility("default"))) int fdatasync(int fildes)
{
    count++;
    return (int)syscall(SYS_fdatasync, fildes);
}

__attribute__((destructor)) static void report(void)
{
    const char *path = getenv("SYNCS");
    FILE *file = path ? fopen(path, "ae") : NULL;

    if (!file)
        return;
    fprintf(file, "%ld\n", (long)count);
    fclose(file);
}
